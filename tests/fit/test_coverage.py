"""`pgokit coverage`: the LCOV that it writes, and the kinds of profile that need the binary."""
import json
import re
import shutil
import struct
from collections import Counter

import pytest

from support.lcov import cover
from support.programs import build, record_workload, symbols
from support.tools import convert, pgokit, run

pytestmark = pytest.mark.xdist_group("coverage")

# A comment says how often its line runs in each round.
SOURCES = {
    "mix.h": """\
extern volatile unsigned sink;
static inline void mix(unsigned value)
{
    sink = sink * 3 + value; // 12
}
""",
    "main.c": """\
#include <stdlib.h>
#include "mix.h"
volatile unsigned sink, zero;
void other(void);
__attribute__((noinline)) void never(void)
{
    sink = 7; // 0
}
__attribute__((noinline)) static void step(unsigned i)
{
    if (i % 4 == 0) // 8
        mix(i); // 2
    if (zero) // 8
        never(); // 0
    mix(1); // 8
}
int main(int count, char **words)
{
    for (int round = atoi(words[count - 1]); round > 0; round--) {
        for (volatile unsigned i = 0; i < 8; i++)
            step(i); // 8
        other(); // 1
    }
    return 0;
}
""",
    "other.c": """\
#include "mix.h"
void other(void)
{
    mix(5); // 1
    sink++; // 1
    mix(6); // 1
}
""",
}
RUNS = {(name, number): int(found[1]) for name, text in SOURCES.items()
        for number, line in enumerate(text.splitlines(), 1)
        if (found := re.search(r"// (\d+)", line))}
CALLS = {"mix": 12, "never": 0, "step": 8, "other": 1}
ROUNDS = 100


def compile_program(folder, command, sources=SOURCES):
    folder.mkdir(exist_ok=True)
    for name, text in sources.items():
        (folder / name).write_text(text)
    return build(folder / "program", *command.split(), "-g", "-Wl,--emit-relocs",
                 *[folder / name for name in sources if name.endswith(".c")])


def lines_of(sources):
    return {(path.rsplit("/")[-1], line): count for path, source in sources.items()
            for line, count in source.lines.items()}


def functions_of(sources):
    """Pseudo probes give each copy of a static function a mangled name of its own."""
    counts = Counter()
    for source in sources.values():
        for name, count in source.functions.items():
            counts[re.sub(r"_ZL\d+(\w+)j\.__uniq\.\d+", r"\1", name)] += count
    return dict(counts)


def assert_exact(counts, each_round, slack=0):
    assert {key: counts[key] for key in each_round} == pytest.approx(
        {key: count * ROUNDS for key, count in each_round.items()}, abs=slack)


def assert_proportions(counts, each_round, tolerance=0.2):
    scale = sum(counts[key] for key in each_round) / sum(each_round.values())
    assert scale > 50
    assert {key: counts[key] / scale for key in each_round} == pytest.approx(
        each_round, rel=tolerance, abs=0)


def genhtml(profile, *options):
    result = run("genhtml", "--branch-coverage", "-o", profile.parent / "html", *options,
                 f"{profile}.info")
    assert "WARNING" not in result.stderr
    return result.stdout


def sample(folder, flags, call_chains=False):
    binary = compile_program(folder, f"clang -O1 -fno-omit-frame-pointer {flags}")
    return binary, record_workload(folder / "perf.data", binary, rounds=8_000_000,
                                   call_chains=call_chains)


@pytest.fixture(scope="module")
def sampled(tmp_path_factory):
    return sample(tmp_path_factory.mktemp("sampled"), "-fdebug-info-for-profiling", True)


def instrument_with_bolt(binary):
    profile = binary.parent / "fdata"
    run("llvm-bolt", binary, "-instrument", f"-instrumentation-file={profile}", "-o",
        binary.parent / "counting")
    run(binary.parent / "counting", ROUNDS)
    return profile


@pytest.mark.parametrize("command", ["gcc -O0", "gcc -O2", "clang -O0", "clang -O2"])
def test_bolt_instrumentation_gives_exact_counts(tmp_path, command):
    binary = compile_program(tmp_path, command)
    profile = instrument_with_bolt(binary)
    sources, findings = cover(profile, "-b", binary)
    assert not findings
    # BOLT infers some edges, and books the entry into this rotated loop as one more turn of it.
    assert_exact(lines_of(sources), RUNS, slack=int(command == "clang -O2"))
    assert_exact(functions_of(sources), CALLS)
    main = sources[str(tmp_path / "main.c")]
    assert (main.functions["main"], main.starts["main"]) == (1, 17)
    assert sorted(main.branches[11]) == [2 * ROUNDS, 6 * ROUNDS]
    assert sorted(main.branches[13]) == [0, 8 * ROUNDS]
    assert "branches...: " in genhtml(profile)


def test_bolt_agrees_with_gcov(tmp_path):
    run(compile_program(tmp_path / "gcov", "gcc --coverage"), ROUNDS)
    report = run("gcov", "--json-format", "--stdout", "-b", "program-main.gcda",
                 cwd=tmp_path / "gcov").stdout
    theirs, = [file["lines"] for file in json.loads(report)["files"]
               if file["file"].endswith("main.c")]
    binary = compile_program(tmp_path, "gcc")
    ours = cover(instrument_with_bolt(binary), "-b", binary)[0][str(tmp_path / "main.c")]
    # gcov counts the line of a function's name; its prologue is on that of the brace.
    lines = [line for line in theirs if line["line_number"] not in ours.starts.values()]
    assert len(lines) > 10
    for line in lines:
        assert ours.lines[line["line_number"]] == line["count"]
        assert sorted(ours.branches.get(line["line_number"], [])) == sorted(
            branch["count"] for branch in line["branches"])


def test_sampled_fdata(sampled, tmp_path):
    binary, recording = sampled
    convert(binary, "bolt", tmp_path / "fdata", recording)
    sources, findings = cover(tmp_path / "fdata", "-b", binary)
    assert not findings
    assert_proportions(lines_of(sources), RUNS)
    assert_proportions(functions_of(sources), CALLS)


def test_bolt_tells_static_namesakes_apart(tmp_path):
    body = "static int twin(void)\n{\n    return 1;\n}\nint %s(void) { return twin(); }\n"
    binary = compile_program(tmp_path, "gcc", {"a.c": body % "main", "b.c": body % "second"})
    (tmp_path / "fdata").write_text("no_lbr\n1 twin/2 0 5\n1 twin/a.c/1 0 3\n")
    sources, _ = cover(tmp_path / "fdata", "-b", binary)
    assert [source.functions["twin"] for source in sources.values()] == [3, 5]


def test_fdata_of_another_binary(sampled, tmp_path):
    binary, _ = sampled
    profile = tmp_path / "fdata"
    profile.write_text(f"no_lbr\n1 main 0 70\n1 absent 0 20\n"
                       f"1 other {len(symbols(binary)['other']):x} 5\n1 never 5 5\n")
    sources, findings = cover(profile, "-b", binary)
    assert re.search(r"30\.0% .* absent", findings["binary-mismatch"])
    assert functions_of(sources)["main"] == 70

    profile.write_text("no_lbr\n1 main 0 1\n1 absent 0 99\n")
    assert "99.0%" in cover(profile, "-b", binary, status=2)[1]["binary-mismatch"]


def test_output_does_not_depend_on_order(sampled, tmp_path):
    binary, recording = sampled
    convert(binary, "bolt", tmp_path / "fdata", recording)
    text = (tmp_path / "fdata").read_text()
    first, second = (pgokit("coverage", "-", "-b", binary, "-o", "-", input=lines).stdout
                     for lines in (text, "".join(reversed(text.splitlines(keepends=True)))))
    assert first == second
    paths = re.findall("^SF:(.*)", first, re.M)
    assert paths == sorted(set(paths)) and len(paths) >= 3


def test_names_and_paths_stay_text(tmp_path):
    binary = compile_program(tmp_path, "clang", {"a.c": """\
#line 1 "odd,\\nend_of_record\\nSF:x\\r.c"
int odd(void) __asm__("a,b\\rDA:9,9");
int odd(void) { return 0; }
int main(void) { return odd(); }
"""})
    (tmp_path / "fdata").write_text("no_lbr\n1 main 0 3\n")
    (path, source), = cover(tmp_path / "fdata", "-b", binary)[0].items()
    assert path.endswith(r"/odd,\x0aend_of_record\x0aSF:x\x0d.c")
    assert source.functions == {r"a\x2cb\x0dDA:9\x2c9": 0, "main": 3}
    assert "(1 of 2 functions)" in genhtml(tmp_path / "fdata", "--no-source")


@pytest.mark.parametrize("command", ["coverage", "merge", "report"])
@pytest.mark.parametrize("option", ["--debug-file", "--dwp"])
def test_no_output_replaces_a_debug_file(sampled, tmp_path, command, option):
    profile, debug = tmp_path / "profile", tmp_path / "debug"
    profile.write_text(MADE_UP)
    shutil.copy(sampled[0], debug)
    done = pgokit(command, profile, "-b", sampled[0], option, debug, "-o", debug, status=2)
    assert "is also an input" in done.stderr
    assert debug.read_bytes() == sampled[0].read_bytes()


def test_refusals(sampled, tmp_path):
    binary = shutil.copy(sampled[0], tmp_path / "program")
    profile = tmp_path / "fdata"
    profile.write_text("no_lbr\n1 main 0 3\n")
    assert list(cover(profile, status=2)[1]) == ["no-binary"]
    for output in (profile, binary):
        before = output.read_bytes()
        pgokit("coverage", profile, "-b", binary, "-o", output, status=2)
        assert output.read_bytes() == before
    assert "merge" in pgokit("coverage", profile, profile, "-o", "-", status=2).stderr
    profile.write_text("no_lbr\n")
    assert list(cover(profile, "-b", binary, status=2)[1]) == ["empty-coverage"]


def instrument_with_llvm(folder, flags, sources=SOURCES):
    binary = compile_program(folder, f"clang {flags}", sources)
    run(binary, ROUNDS, env={"LLVM_PROFILE_FILE": folder / "raw"})
    return binary, folder / "raw"


def test_front_end_instrumentation_agrees_with_llvm_cov(tmp_path):
    binary, raw = instrument_with_llvm(tmp_path, "-O2 -fprofile-instr-generate -fcoverage-mapping")
    run("llvm-profdata", "merge", raw, "-o", tmp_path / "indexed")
    export = run("llvm-cov", "export", binary, "-instr-profile", tmp_path / "indexed").stdout
    theirs = Counter()
    for function in json.loads(export)["data"][0]["functions"]:
        theirs[function["filenames"][0], function["name"].split(":")[-1]] += function["count"]

    for profile in (raw, tmp_path / "indexed"):
        sources, findings = cover(profile, "-b", binary)
        assert list(findings) == ["functions-only"]
        assert {(path, name): count for path, source in sources.items()
                for name, count in source.functions.items()} == dict(theirs)
        assert_exact(functions_of(sources), CALLS)
        for source in sources.values():
            assert not source.branches and set(source.lines) == set(source.starts.values())
    assert "(4 of 5 functions)" in genhtml(raw)


def test_ir_instrumentation_gives_entry_counts_only_if_it_has_them(tmp_path):
    binary, raw = instrument_with_llvm(tmp_path, "-fprofile-generate -mllvm -pgo-instrument-entry")
    sources, findings = cover(raw, "-b", binary)
    assert list(findings) == ["functions-only"]
    assert_exact(functions_of(sources), CALLS)

    binary, raw = instrument_with_llvm(tmp_path / "plain", "-fprofile-generate")
    sources, findings = cover(raw, "-b", binary)
    assert "no-entry-counts" in findings
    assert [functions_of(sources)[name] for name in ("main", "step", "never")] == [1, 1, 0]


def test_instrumentation_tells_static_namesakes_apart(tmp_path):
    twin = "static void twin(void) {}\n"
    binary, raw = instrument_with_llvm(tmp_path, "-fprofile-instr-generate", {
        "a.c": twin + "void b(void); int main(void) { twin(); b(); }",
        "b.c": twin + "void b(void) { twin(); twin(); }"})
    sources, _ = cover(raw, "-b", binary)
    assert [source.functions["twin"] for source in sources.values()] == [1, 2]

    _, foreign = instrument_with_llvm(tmp_path / "foreign", "-fprofile-instr-generate")
    assert "main.c:mix" in cover(foreign, "-b", binary)[1]["binary-mismatch"]


@pytest.mark.parametrize("options", [
    "llvm-text --ignore-call-chains", "llvm --ignore-call-chains --md5", "llvm",
    "llvm-text", "llvm --full-contexts --md5", "llvm-text --full-contexts --no-preinliner"])
def test_sample_profiles(sampled, tmp_path, options):
    binary, recording = sampled
    format, *more = options.split()
    convert(binary, format, tmp_path / "profile", *more, recording)
    sources, findings = cover(tmp_path / "profile", "-b", binary)
    assert not findings
    assert_proportions(lines_of(sources), RUNS)
    assert_proportions(functions_of(sources), CALLS)
    assert not any(source.branches for source in sources.values())
    genhtml(tmp_path / "profile")


def test_contexts_from_llvm_profgen_are_not_counted_twice(sampled, tmp_path):
    binary, recording = sampled
    run("llvm-profgen", "--binary", binary, "--perfdata", recording, "--output", tmp_path / "prof")
    assert_proportions(lines_of(cover(tmp_path / "prof", "-b", binary)[0]), RUNS)


def test_pseudo_probes(sampled, tmp_path):
    binary, recording = sample(tmp_path, "-fpseudo-probe-for-profiling", True)
    profile = tmp_path / "profile"
    for options in (["llvm", "--md5"], ["llvm", "--full-contexts", "--no-preinliner"],
                    ["llvm-text", "--ignore-call-chains"]):
        convert(binary, options[0], profile, *options[1:], recording)
        sources, findings = cover(profile, "-b", binary)
        assert not findings
        assert_proportions(lines_of(sources), RUNS)
        assert_proportions(functions_of(sources), CALLS)
    assert "no pseudo probes" in cover(profile, "-b", sampled[0], status=2)[1]["binary-mismatch"]

    profile.write_text(re.sub(r"Checksum: \d+", "Checksum: 1", profile.read_text()))
    assert "100.0%" in cover(profile, "-b", binary, status=2)[1]["binary-mismatch"]


MADE_UP = """\
step:1000:40
 2: 30
 2.1: 41
 6: mix:70
  2: 70
other:5:5
 2: mix:5
  2: 5
"""


def test_a_call_that_is_inlined_in_some_contexts_only(sampled, tmp_path):
    (tmp_path / "profile").write_text(
        "main:90:1\n 4: step:90\n  2: 40\n  3: mix:10\n   2: 10\nstep:9:8\n 2: 8\n 3: 2 mix:2\n")
    assert lines_of(cover(tmp_path / "profile", "-b", sampled[0])[0])["main.c", 12] == 12


def test_lines_count_from_each_function_s_first(sampled, tmp_path):
    (tmp_path / "profile").write_text(MADE_UP)
    sources, findings = cover(tmp_path / "profile", "-b", sampled[0])
    assert not findings
    assert {place: count for place, count in lines_of(sources).items() if count} == {
        ("main.c", 9): 40, ("main.c", 11): 41, ("main.c", 15): 70, ("other.c", 2): 5,
        ("other.c", 4): 5, ("mix.h", 2): 75, ("mix.h", 4): 75}
    assert functions_of(sources).items() >= {"step": 40, "other": 5, "mix": 75, "main": 0}.items()

    (tmp_path / "profile").write_text(MADE_UP + " 99: 100\nabsent:1:1\n 1: 16\n")
    message = cover(tmp_path / "profile", "-b", sampled[0])[1]["binary-mismatch"]
    assert re.search(r"50\.0% .* other", message)


def test_sampled_namesakes_are_reported(tmp_path):
    body = "static int twin(void)\n{\n    return 1;\n}\nint %s(void) { return twin(); }\n"
    binary = compile_program(tmp_path, "gcc", {"a.c": body % "main", "b.c": body % "second"})
    (tmp_path / "profile").write_text("twin:7:7\n 2: 7\n")
    sources, findings = cover(tmp_path / "profile", "-b", binary)
    assert "twin" in findings["ambiguous-name"]
    assert [(each.functions["twin"], each.lines[3]) for each in sources.values()] == [(7, 7)] * 2


def to_yaml(binary, fdata):
    run("llvm-bolt", binary, "-data", fdata, "-w", fdata.parent / "yaml", "-o", "/dev/null")
    return fdata.parent / "yaml"


@pytest.mark.parametrize("command", ["gcc -O0", "gcc -O2", "clang -Os"])
def test_yaml_gives_what_its_fdata_does(tmp_path, command):
    binary = compile_program(tmp_path, command)
    fdata = instrument_with_bolt(binary)
    yaml = to_yaml(binary, fdata)
    assert cover(yaml, "-b", binary) == cover(fdata, "-b", binary)

    yaml.write_text(re.sub(r"^        hash:.*\n", "", yaml.read_text(), flags=re.M))
    sources, findings = cover(yaml, "-b", binary)
    assert list(findings) == ["functions-only"]
    assert functions_of(sources)["step"] == 8 * ROUNDS
    assert ("main.c", 11) not in lines_of(sources)


def test_what_follows_a_conditional_tail_call(tmp_path):
    """BOLT's instrumentation has no edge for the arm that stays."""
    binary = compile_program(tmp_path, "clang -Os", {"a.c": """\
volatile int sink;
__attribute__((noinline)) void callee(void) { sink++; }
__attribute__((noinline)) void caller(int i) { if (i & 3) callee();
}
int main(void) { for (int i = 0; i < 100; i++) caller(i); }
"""})
    assert re.search(r"jne.*<callee>", run("llvm-objdump", "-d", binary).stdout)
    fdata = instrument_with_bolt(binary)
    for profile in (fdata, to_yaml(binary, fdata)):
        source, = cover(profile, "-b", binary)[0].values()
        assert (source.branches[3], source.lines[4]) == ([75, 25], 25)


def test_autofdo(tmp_path):
    """Version 2, with what MADE_UP says of `step`."""
    def words(*numbers):
        return struct.pack(f"<{len(numbers)}I", *numbers)

    def line(offset, discriminator, count):
        return words(offset << 16 | discriminator, 0, count, 0)

    names = words(2) + words(5) + b"step\0" + words(4) + b"mix\0"
    functions = (words(1, 40, 0, 0, 2, 1) + line(2, 0, 30) + line(2, 1, 41)
                 + words(6 << 16, 1, 1, 0) + line(2, 0, 70))
    (tmp_path / "afdo").write_bytes(
        b"adcg" + words(2, 0, 0xaa000000, len(names)) + names + words(0xac000000, len(functions))
        + functions + words(0xae000000, 4, 0))
    sources, findings = cover(tmp_path / "afdo", "-b", compile_program(tmp_path, "gcc -O2"))
    assert not findings
    assert {place: count for place, count in lines_of(sources).items() if count} == {
        ("main.c", 9): 40, ("main.c", 11): 41, ("main.c", 15): 70, ("mix.h", 2): 70,
        ("mix.h", 4): 70}
