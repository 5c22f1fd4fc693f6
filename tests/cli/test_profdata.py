"""pgokit's llvm-profdata beside LLVM's: the same reports, and merges with the same content."""
import os
import random
import re

import pytest

from support import instr, memprof
from support.programs import PROGRAMS
from support.toolbox import report, totals
from support.tools import pgokit, run
from support.toy import store

ALONE = os.environ | {"PATH": ""}  # so that nothing is handed over
EVERYTHING = ("--all-functions --counts --ic-targets --memop-sizes --show-vtables --topn=4 "
              "--detailed-summary --binary-ids --profile-version")


def ours(*words, **options):
    return pgokit("llvm-profdata", *words, env=ALONE, **options)


def assert_same_report(*words):
    assert ours(*words).stdout == run("llvm-profdata", *words).stdout


def random_functions(seed):
    """Names and shapes mostly repeat from seed to seed. Counts tie often."""
    chance = random.Random(seed)
    names = [f"f{number}" for number in range(12)]

    def site(values):
        return [(value, chance.randrange(1, 5)) for value in chance.sample(values, seed % 4)]

    return [instr.Function(
        name, number + (chance.random() < .2) + (number % 5 == 4) * 2**60,
        [chance.choice([0, 0, 1, 7, 900]) for _ in range(1 + number % 3)],
        {instr.CALL: [site(names), [], site(names)], instr.MEMOP: [site(list("1248"))]}
        if number % 2 else {}) for number, name in enumerate(names) if chance.random() < .8]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("profdata")
    run("clang", "-O2", "-fno-rtti", "-fno-exceptions", "-fprofile-generate", "-Wl,--build-id",
        "-mllvm", "-enable-vtable-value-profiling", PROGRAMS / "instrumented.cpp",
        "-o", folder / "program")
    for mode in 0, 1:
        run(folder / "program", mode, env={"LLVM_PROFILE_FILE": folder / f"real{mode}"})
    run("llvm-profdata", "merge", "--keep-vtable-symbols", "real0", "-o", "indexed", cwd=folder)
    store(folder / "twice", instr.raw(random_functions(1)) + instr.raw(random_functions(2)))
    store(folder / "random", instr.raw(random_functions(3)))
    store(folder / "text", instr.text(random_functions(6), ":ir\n:entry_first"))
    store(folder / "front", instr.indexed(random_functions(7), 12, flags=0))
    store(folder / "marked", instr.text([instr.Function("hot", 1, [2**64 - 1, 0]),
                                         instr.Function("warm", 1, [2**64 - 2])]))
    store(folder / "idle", instr.text([instr.Function("f1", 1, [0, 0])]))
    return folder


@pytest.mark.parametrize("name, options", [
    *((name, EVERYTHING) for name in "real0 indexed twice text front marked idle".split()),
    ("indexed", ""), ("random", f"--showcs {EVERYTHING}"), ("front", "--showcs"),
    ("twice", "--covered"), ("random", "-function f1 -counts -topn 1000"),
    ("random", "--value-cutoff=7 --all-functions --topn=20"),
    ("random", "--value-cutoff=8 --list-below-cutoff")])
def test_show_is_llvms(files, name, options):
    assert_same_report("show", *options.split(), files / name)


@pytest.mark.parametrize("line", [
    "indexed real1", "real1 real0", "random twice", "twice text", "--cs twice random",
    "front random", "real0 random"])
def test_overlap_is_llvms(files, line):
    assert_same_report("overlap", *(word if word[0] == "-" else files / word
                                    for word in line.split()))


def test_overlap_names_a_profile_without_counts(files):
    """LLVM 22 has this line too, but exits before it has flushed it."""
    for pair in ("idle", "random"), ("random", "idle"):
        assert ours("overlap", *pair, cwd=files).stdout == (
            "Sum of edge counts for profile idle is 0.\n")


def test_a_report_goes_to_its_file_but_not_over_its_input(files, tmp_path):
    source = store(tmp_path / "in", (files / "text").read_bytes())
    assert not ours("show", source, "-o", tmp_path / "out").stdout
    assert (tmp_path / "out").read_text() == ours("show", source).stdout
    ours("show", source, "-o", source, status=2)
    assert source.read_bytes() == (files / "text").read_bytes()


@pytest.mark.parametrize("options, native, flags", [
    ("--use-md5", "--md5", "fixlenmd5"), ("--compress-all-sections", "--compress", "compressed"),
    ("--use-md5 --compress-all-sections", "--md5 --compress", "compressed,fixlenmd5")])
def test_md5_and_compression(tmp_path, options, native, flags):
    source = store(tmp_path / "in", "".join(
        f"function{number}:{number + 30}:1\n 1: {number} other:3\n 2: inner:30\n  1: 30\n"
        for number in range(200)))
    ours("merge", "--sample", *options.split(), source, "-o", tmp_path / "ours")
    run("llvm-profdata", "merge", "--sample", *options.split(), source, "-o", tmp_path / "theirs")
    pgokit("merge", "-f", "llvm", *native.split(), source, "-o", tmp_path / "native")
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "native").read_bytes()
    shown = [run("llvm-profdata", "show", "--sample", tmp_path / name).stdout
             for name in ("ours", "theirs")]
    assert shown[0] == shown[1] and totals(tmp_path / "ours") == totals(tmp_path / "theirs")
    sections = run("llvm-profdata", "show", "--sample", "--show-sec-info-only", tmp_path / "ours")
    assert re.search(rf"^NameTableSection .*{{{flags}}}", sections.stdout, re.M)
    assert "is for" in pgokit("merge", *native.split(), source, "-o", "-", status=2).stderr
    assert "ignored" in ours("merge", "--sample", "--text", *options.split(), source).stderr


@pytest.mark.parametrize("jobs", [1, 3])
def test_counters_and_a_heap_profile_share_an_output(files, tmp_path, jobs):
    heap = store(tmp_path / "heap", memprof.yaml([memprof.Context(
        [memprof.Frame("allocate"), memprof.Frame("main")], size=4242)]))
    counters, first, second = files / "real0", tmp_path / "first", tmp_path / "second"
    ours("merge", "-j", jobs, heap, counters, heap, "-o", first)
    pgokit("merge", counters, "-w", f"2,{heap}", "-o", second)
    assert first.read_bytes() == second.read_bytes()
    assert "TotalSize:       8484" in run("llvm-profdata", "show", "--memory", first).stdout
    kept, given = (instr.parse(run("llvm-profdata", "merge", "--text", "--keep-vtable-symbols",
                                   path).stdout) for path in (first, counters))
    assert kept == given
    assert "--normalize" in pgokit("merge", "--normalize", heap, counters, "-o", "-",
                                   status=2).stderr
    sample = store(tmp_path / "sample", "f:10:1\n 1: 10\n")
    assert "two kinds" in pgokit("merge", heap, sample, "-o", "-", status=2).stderr


@pytest.mark.parametrize("source, option, flags", [
    ("binary", "--binary-file", "-fprofile-instr-generate"),
    ("binary", "--binary-file", "-fprofile-generate -mllvm -pgo-block-coverage"),
    ("debug-info", "--debug-info", "-fprofile-generate -g"),
    ("debug-info", "--debug-info", "-fprofile-instr-generate -gdwarf-4 -gz")])
def test_correlation(files, tmp_path, source, option, flags):
    program, raw, debug = tmp_path / "program", tmp_path / "raw", tmp_path / "debug"
    run("clang", "-O1", "-fno-rtti", "-fno-exceptions", *flags.split(), "-Wl,--build-id",
        "-mllvm", "-disable-vp", "-mllvm", f"-profile-correlate={source}",
        PROGRAMS / "instrumented.cpp", "-o", program)
    run(program, 1, env={"LLVM_PROFILE_FILE": raw})
    line = "merge", "--text", f"{option}={program}", raw, raw
    expected = instr.parse(run("llvm-profdata", *line).stdout)
    assert instr.parse(ours(*line).stdout) == expected and len(expected[1]) > 3

    run("objcopy", "--only-keep-debug", program, debug)
    pgokit("merge", "--correlate", debug, raw, raw, "-o", tmp_path / "sum")
    assert instr.parse(run("llvm-profdata", "merge", "--text", tmp_path / "sum").stdout) == expected

    def refusal(*words):
        return pgokit("merge", *words, "-o", tmp_path / "out", status=2).stderr

    assert "--correlate BINARY" in refusal(raw)
    assert "describes no counters" in refusal("--correlate", files / "program", raw)
    content = bytearray(raw.read_bytes())
    content[16 * 8 + 8] ^= 1
    assert "another build id" in refusal("--correlate", program, store(raw, bytes(content)))


def test_correlation_and_bitmaps(tmp_path):
    """llvm-profdata drops them without a word, so a build without correlation is the measure."""
    def merged(source):
        program, raw = tmp_path / "program", tmp_path / f"{source}.raw"
        run("clang", "-g", "-fprofile-instr-generate", "-fcoverage-mapping", "-fcoverage-mcdc",
            *["-mllvm", f"-profile-correlate={source}"] * bool(source), "-xc", "-", "-o", program,
            input="int main(int count, char **words) { return count > 1 && words[1]; }")
        run(program, env={"LLVM_PROFILE_FILE": raw})
        return pgokit("merge", *["--correlate", program] * bool(source), "-f", "text", raw,
                      "-o", "-")

    plain = merged("").stdout
    assert merged("binary").stdout == plain and "Bitmap" in plain
    assert "MC/DC bitmaps are left out" in merged("debug-info").stderr


def traced(path, traces):
    names = sorted({name for trace in traces for name in trace})
    header = f":ir\n:temporal_prof_traces\n{len(traces)}\n{len(traces)}"
    return store(path, instr.text([instr.Function(name, 1, [1]) for name in names],
                                  header + "".join(f"\n1\n{','.join(each)}" for each in traces)))


def listed(order):
    return [line for line in order.splitlines() if not line.startswith("#")]


def page_faults(order, traces):
    """LLVM's measure: the pages that were touched so far, added up over each trace."""
    page = {name: place // 32 for place, name in enumerate(order)}
    area = 0
    for trace in traces:
        touched = set()
        for name in trace:
            touched.add(page[name])
            area += len(touched)
    return area


@pytest.mark.parametrize("seed", range(3))
def test_an_order_faults_as_few_pages_as_llvms(tmp_path, seed):
    chance = random.Random(seed)
    features = [[f"f{feature}_{step}" for step in range(chance.randrange(20, 120))]
                for feature in range(25)]
    traces = [[name for feature in [features[0], *chance.sample(features[1:], 5)]
               for name in feature if chance.random() < .9] for _ in range(20)]
    source = traced(tmp_path / "in", traces)
    order, theirs = listed(ours("order", source).stdout), listed(
        run("llvm-profdata", "order", source).stdout)
    assert sorted(order) == sorted(theirs)
    assert page_faults(order, traces) <= 1.05 * page_faults(theirs, traces)


def test_the_order_of_one_trace(files, tmp_path):
    source = traced(tmp_path / "in", [["main", "a.c;local", "b", "a"]])
    expected = "# Ordered 4 functions\nmain\n# a.c\nlocal\nb\na\n"
    assert pgokit("merge", "--order", source, "-o", "-").stdout == expected
    assert listed(run("llvm-profdata", "order", source).stdout) == listed(expected)
    ours("order", source, "-o", source, status=2)
    assert "no input has a temporal trace" in pgokit("merge", "--order", files / "text", "-o", "-",
                                                     status=2).stderr


def test_temporal_traces_are_shortened(tmp_path):
    source = traced(tmp_path / "in", ["cab"])
    line = "merge", "--temporal-profile-max-trace-length", 2, source, "-o"
    ours(*line, tmp_path / "ours")
    run("llvm-profdata", *line, tmp_path / "theirs")
    shown = [run("llvm-profdata", "show", "--temporal-profile-traces", tmp_path / name).stdout
             for name in ("ours", "theirs")]
    assert shown[0] == shown[1] and shown[0].endswith("    c\n    a\n")
    assert report("show", tmp_path / "ours")["functions"] == 3
