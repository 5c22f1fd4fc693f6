"""`pgokit doctor PROFILE`: each finding, and staleness between real builds."""
import gzip
import json
import re
import shlex
from importlib import import_module

import pytest

import kinds.pprof
from support.go import go
from support.programs import PROGRAMS, build, record_workload
from support.toolbox import branches, counters, finding_ids, report
from support.tools import PGOKIT, SHARED, convert, pgokit, run, shared
from support.toy import store

KINDS = ["bolt_fdata", "bolt_yaml", "gcc_afdo", "gcda", "iprof", "llvm_instr", "llvm_sample",
         "pprof"]
CAUSES = ["function_gone", "checksum_changed", "offsets_changed"]

SOURCE = """
#include <stdlib.h>
volatile unsigned sink;
static __attribute__((noinline)) void first(unsigned n) {
  for (unsigned i = 0; i < n; i++)
    if (i % 3) sink += i; else sink ^= n;
}
__attribute__((noinline)) void second(unsigned n) {
  /* edit */
  for (unsigned i = 0; i < n; i++)
    if (i % 5) sink -= i; else sink *= 3;
}
int main(int count, char **words) {
  unsigned turns = count > 1 ? 300 * atoi(words[1]) : 100;
  for (unsigned i = 0; i < turns; i++) {
    first(100 + i % 7);
    second(100 + i % 9);
  }
}
"""
EDITS = {
    "same": SOURCE,
    "moved": "\n" * 30 + SOURCE,
    "renamed": SOURCE.replace("first", "other"),
    "inlined": SOURCE.replace("static __attribute__((noinline))",
                              "static __attribute__((always_inline))"),
    "changed": SOURCE.replace("/* edit */", "\n" * 9 + "while (sink == n + 77) sink /= n - 3;"),
}


def doctor(path, *options):
    result = pgokit("doctor", path, *options, "--json", status=None)
    seen = json.loads(result.stdout)
    assert result.returncode == (seen["verdict"] == "unusable")
    return seen | {"ids": {each["id"]: each["severity"] for each in seen["findings"]}}


def compile_edit(folder, edit, *flags, compiler="clang"):
    (folder / edit).mkdir()
    store(folder / edit / "program.c", EDITS[edit])
    run(compiler, "-O2", *flags, "program.c", "-o", "program", cwd=folder / edit)
    return folder / edit / "program"


def assert_stale(seen, cause, name):
    """`first` and `second` each do about half of the work."""
    stale = seen["stale"]
    assert 10 < stale[cause] < 80 and "stale-profile" in seen["ids"]
    assert stale["share"] == pytest.approx(sum(stale[each] or 0 for each in CAUSES), abs=0.1)
    assert name in stale["worst"][0]["name"] and stale["worst"][0]["cause"] == cause


def assert_fresh(seen):
    assert seen["stale"]["share"] < 1 and seen["stale"]["unknown"] < 5
    assert not {"stale-profile", "staleness-unknown"} & set(seen["ids"])


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_is_recognised_and_agrees_with_show(tmp_path, kind):
    path = import_module(f"kinds.{kind}").make(tmp_path, 1)
    seen, shown = doctor(path), report("show", path)
    assert (seen["kind"], seen["samples"], seen["branch_entries"], seen["summary"]) == (
        shown["kind"], shown["total"], 0, shown["summary"])
    assert seen["readers"] not in ("", "not known") and "stale" not in seen
    assert set(seen["ids"]) <= {"too-few-samples"}


@pytest.mark.parametrize("content", [b"", gzip.compress(b"", mtime=0), b":ir\n",
                                     b"main:0:0\n 1: 0\n"])
def test_empty(tmp_path, content):
    seen = doctor(store(tmp_path / "profile", content))
    assert (seen["ids"], seen["samples"]) == ({"empty-profile": "error"}, 0)


def test_what_is_no_profile_file_goes_to_the_recording_reader(tmp_path):
    text = "main:9:0\n 1: 9\n"
    (tmp_path / "folder").mkdir()
    for path in (store(tmp_path / "text", "hello\n"), "-", "/dev/stdin", tmp_path / "folder"):
        seen = json.loads(pgokit("doctor", path, "--json", input=text, status=None).stdout)
        assert "funnel" in seen and "readers" not in seen


def test_damage_is_a_finding(tmp_path):
    seen = doctor(store(tmp_path / "profile", "main:9:0\n 1: 9\n 2: x\n"))
    assert list(seen["ids"].values()) == ["error"]


def test_density(tmp_path):
    thin = doctor(store(tmp_path / "thin", "main:20:0\n 1: 4\n 2: 1\n 3: leaf:15\n  1: 10\n"))
    assert (thin["density"], thin["samples_factor"], thin["verdict"]) == (5, 10, "weak")
    assert "about 10 times" in thin["findings"][0]["message"]
    lines = "".join(f" {line}: {50 - (line == 1)}\n" for line in range(1, 101))
    nearly = doctor(store(tmp_path / "nearly", f"main:4999:0\n{lines}"))
    assert "density is 49.9," in nearly["findings"][0]["message"]
    assert doctor(store(tmp_path / "dense", "main:100:0\n 1: 99\n 2: 1\n"))["ids"] == {}


@pytest.mark.parametrize("make, floor, severity", [
    (lambda path, n: branches(path, {"main": [n]}), 10000, "warning"),
    (lambda path, n: store(path, f"no_lbr\n1 main 0 {n}\n"), 1000, "warning"),
    (lambda path, n: store(path, kinds.pprof.encode({("main.a+1", "main.b+1"): n})), 1000,
     "warning"),
    (lambda path, n: counters(path, {("main", 1): [n]}), 1000, "note"),
])
def test_floors(tmp_path, make, floor, severity):
    assert doctor(make(tmp_path / "a", floor - 1))["ids"] == {"too-few-samples": severity}
    assert doctor(make(tmp_path / "b", floor))["ids"] == {}


@pytest.mark.parametrize("weight", [1000, 77])
@pytest.mark.parametrize("content", [
    "f:18:1\n 1: 7\n 2: 1\n 3: 10\ng:9:1\n 1: 3\n",
    "no_lbr\n1 f 0 70\n1 f 4 3\n1 g 0 20\n",
    "1 f 0 1 f 8 0 700\n1 f 4 1 f 8 0 31\n1 g 0 1 g 8 0 20\n",
    kinds.pprof.encode({("main.a+1",): 70, ("main.b+1",): 3, ("main.c+1",): 20})],
    ids=["llvm", "no_lbr", "bolt", "pprof"])
def test_a_weight_adds_no_samples(tmp_path, content, weight):
    thin = store(tmp_path / "thin", content)
    pgokit("merge", "-o", tmp_path / "heavy", f"-w{weight},{thin}")
    before, after = doctor(thin), doctor(tmp_path / "heavy")
    assert (after["verdict"], after["samples_factor"]) == ("weak", before["samples_factor"])
    assert "before it was weighted" in after["findings"][0]["message"]


def test_a_weight_on_one_input_adds_no_samples(tmp_path):
    thin = store(tmp_path / "thin", "f:18:1\n 1: 7\n 2: 1\n 3: 10\n")
    dense = store(tmp_path / "dense", "g:1:1\n 1: 101\n 2: 1000\n")
    pgokit("merge", "-o", tmp_path / "sum", f"-w1000,{thin}", dense)
    assert doctor(tmp_path / "sum")["density"] == 6


@pytest.mark.parametrize("counts", [[40, 60, 100], [5003, 3 * 5003], [5003, 4 * 5003, 8 * 5003]])
def test_a_factor_that_chance_or_unrolling_explains_is_no_weight(tmp_path, counts):
    lines = "".join(f" {line}: {count}\n" for line, count in enumerate(counts))
    assert doctor(store(tmp_path / "a", f"f:1:1\n{lines}"))["ids"] == {}


@pytest.mark.parametrize("option", ["--format=bolt", "--pid=1", "--ignore-build-id", "--dwp=x"])
def test_the_options_of_recordings_are_refused(tmp_path, option):
    result = pgokit("doctor", branches(tmp_path / "a", {"f": [1]}), option, status=2)
    assert option.partition("=")[0] in result.stderr and "Verdict" not in result.stdout
    assert pgokit("doctor", option, status=2).stdout == ""


def test_a_probe_profile_needs_probes(tmp_path):
    profile = store(tmp_path / "profile", "".join(
        f"{name}:1:0\n 1: {count}\n !CFGChecksum: 0\n"
        for name, count in [("main", 9000), ("apart", 1001)]))
    run("clang", "-c", "-xc", "-", "-o", tmp_path / "apart.o", input="void apart(void) {}")
    for edit, flags, share, severity in [
            ("same", [], "100.0%", "error"),
            ("moved", ["-fpseudo-probe-for-profiling"], "10.0%", "warning")]:
        seen = doctor(profile, "-b", compile_edit(tmp_path, edit, "-g", *flags,
                                                  tmp_path / "apart.o"))
        finding = seen["findings"][0]
        assert (finding["id"], finding["severity"]) == ("no-probes", severity)
        assert share in finding["message"] and "-fpseudo-probe-for-profiling" in finding["fix"]


@pytest.mark.parametrize("name", ["it's $(raw) \x1b[31m", "@list"])
def test_the_suggested_merge_gives_what_clang_reads(tmp_path, name):
    binary = compile_edit(tmp_path, "same", "-fprofile-generate")
    run(binary, env={"LLVM_PROFILE_FILE": str(tmp_path / name)})
    seen = json.loads(pgokit("doctor", name, "--json", cwd=tmp_path).stdout)
    assert seen["readers"].startswith("none")
    assert "\x1b" not in pgokit("doctor", name, cwd=tmp_path).stdout
    run("bash", "-c", seen["reencode"].replace("pgokit", shlex.quote(str(PGOKIT)), 1), cwd=tmp_path)
    compile_edit(tmp_path, "moved", f"-fprofile-use={tmp_path / name}.profdata", "-Werror")


@pytest.mark.parametrize("release", [14, 19, 22])
def test_readers_are_the_clangs_that_take_it(tmp_path, release):
    path = tmp_path / "indexed"
    pgokit("merge", "-f", "llvm-instr", "--llvm-version", release, "-o", path,
           counters(tmp_path / "text", {("f", 1): [5000]}))
    assert f"LLVM {release} or later" in doctor(path)["readers"]
    for clang in (14, 19, 22):
        result = run(f"clang-{clang}", f"-fprofile-use={path}", "-xc", "-S", "-o-", "-",
                     input="int x;", status=None)
        assert (result.returncode == 0) == (clang >= release)


def test_go_refusals(tmp_path):
    stacks = {("main.a+1", "main.b+1"): 5000}
    heap = kinds.pprof.encode(stacks, types=["alloc_objects/count", "alloc_space/bytes"])
    assert doctor(store(tmp_path / "heap", heap))["ids"] == {"not-a-cpu-profile": "error"}

    def without_start_lines(content, *functions):
        for function in functions:
            line = kinds.pprof.field(5, 100 * function)
            assert content.count(line) == 1
            content = content.replace(line, b"\x28\x80\x00")  # 0, at the same length
        return store(tmp_path / "cpu", content)

    both = kinds.pprof.encode(stacks | {("main.c+1", "main.parse+1"): 5000})
    assert doctor(without_start_lines(both))["ids"] == {}
    assert doctor(without_start_lines(both, 5, 6))["ids"] == {"no-start-lines": "warning"}
    assert doctor(without_start_lines(both, 5, 6, 7, 2))["ids"] == {"no-start-lines": "error"}


@pytest.mark.parametrize("make", [
    lambda path, n: branches(path, {"f": [n]}), lambda path, n: counters(path, {("f", 1): [n]}),
    lambda path, n: store(path, f"f:{n}:0\n 1: {n}\n")])
def test_counts_that_no_run_can_reach(tmp_path, make):
    for count in 2**63, 2**56 + 1:
        assert doctor(make(tmp_path / "a", count))["ids"] == {"huge-counts": "error"}
    assert finding_ids(report("merge", "-o", tmp_path / "sum", tmp_path / "a")) == ["huge-counts"]
    assert doctor(make(tmp_path / "b", 2**56))["ids"] == {}


def test_blank_tables(tmp_path):
    path = store(tmp_path / "blank.iprof", json.dumps({
        "version": "1.0.0", "types": [{"id": -1, "name": ""}],
        "methods": [{"id": -1, "name": "", "signature": []}],
        "callCountProfiles": [{"ctx": "7:0", "records": [5000]}]}))
    assert doctor(path)["ids"] == {"blank-tables": "error"}


def sample(folder, format, *flags):
    binary = compile_edit(folder, "same", *flags)
    convert(binary, format, folder / "profile", record_workload(folder / "perf.data", binary))
    assert_fresh(doctor(folder / "profile", "-b", binary))
    return folder / "profile"


@pytest.mark.parametrize("flag, cause", [("-fdebug-info-for-profiling", "offsets_changed"),
                                         ("-fpseudo-probe-for-profiling", "checksum_changed")])
def test_stale_samples(tmp_path, flag, cause):
    profile, hashed = sample(tmp_path, "llvm", "-g", flag), tmp_path / "md5"
    run("llvm-profdata", "merge", "--sample", "--extbinary", "--use-md5", profile, "-o", hashed)
    builds = {edit: compile_edit(tmp_path, edit, "-g", flag) for edit in EDITS if edit != "same"}
    for path in (profile, hashed):
        assert_fresh(doctor(path, "-b", builds["moved"]))
        assert doctor(path, "-b", builds["inlined"])["stale"]["function_gone"] == 0
        assert_stale(doctor(path, "-b", builds["changed"]), cause, "second")
        assert_stale(doctor(path, "-b", builds["renamed"]), "function_gone",
                     "first" if path == profile else "")


def test_the_three_severities(tmp_path):
    binary = compile_edit(tmp_path, "same", "-g", compiler="gcc")
    for gone, severity in [(0, None), (2, "note"), (10, "warning"), (60, "error")]:
        text = f"second:1:0\n 3: {100 - gone}000\nabsent:1:0\n 1: {gone}000\n"
        seen = doctor(store(tmp_path / "profile", text), "-b", binary)
        assert seen["stale"]["function_gone"] == gone
        assert seen["ids"].get("stale-profile") == severity


def test_what_was_not_looked_at_is_not_called_fresh(tmp_path):
    binary = compile_edit(tmp_path, "inlined")
    lines = store(tmp_path / "lines", "first:900:0\n 1: 900\nsecond:900:0\n 2: 900\n")
    iprof = import_module("kinds.iprof").make(tmp_path, 1)
    for path in (lines, iprof, kinds.pprof.make(tmp_path, 1)):
        seen = doctor(path, "-b", binary)
        assert [seen["stale"][key] for key in ["share", *CAUSES]] == [None] * 4
        assert seen["ids"]["staleness-unknown"] == "note"
        assert "not checked" in pgokit("doctor", path, "-b", binary).stdout


@pytest.mark.parametrize("compiler, flag", [
    ("clang", "-fprofile-generate"), ("clang", "-fprofile-instr-generate"),
    ("clang-14", "-fprofile-generate")])
def test_stale_counters(tmp_path, compiler, flag):
    builds = {edit: compile_edit(tmp_path, edit, flag, compiler=compiler)
              for edit in ("same", "moved", "renamed", "changed")}
    profile = tmp_path / "raw"
    run(builds["same"], env={"LLVM_PROFILE_FILE": str(profile)})
    assert_fresh(doctor(profile, "-b", builds["moved"]))
    assert_stale(doctor(profile, "-b", builds["renamed"]), "function_gone", "first")
    assert_stale(doctor(profile, "-b", builds["changed"]), "checksum_changed", "second")
    plain = doctor(profile, "-b", compile_edit(tmp_path, "inlined", "-g"))
    assert_fresh(plain)
    assert plain["stale"]["checksum_changed"] is None


def test_an_inlined_function_with_only_its_plain_name_is_not_gone(tmp_path):
    binary = compile_edit(tmp_path, "inlined", "-xc++", "-gline-tables-only")
    profile = counters(tmp_path / "text", {("program.c;_ZL5firstj", 1): [3000],
                                           ("_Z6absentj", 1): [1000]})
    stale = doctor(profile, "-b", binary)["stale"]
    assert (stale["function_gone"], stale["unknown"]) == (25, 75)


def test_another_variant_of_a_destructor_is_not_gone(tmp_path):
    source = store(tmp_path / "a.cc",
                   "volatile int n; struct T { ~T() { n++; } }; int main() { T t; }")
    run("g++", "-g", "-O2", source, "-o", tmp_path / "a")
    profile = counters(tmp_path / "text", {("_ZN1TD2Ev", 1): [3000], ("_ZN1UD2Ev", 1): [1000]})
    assert doctor(profile, "-b", tmp_path / "a")["stale"]["function_gone"] == 25


def test_bolts_edge_after_a_lock_prefix_is_not_stale(tmp_path):
    source = store(tmp_path / "f.s", ".type f, @function\nf: lock incl (%rdi)\n1: dec %esi\n"
                                     "jne 1b\nret\n.size f, . - f\n.globl f\n")
    run("gcc", "-nostdlib", "-Wl,-e,f", source, "-o", tmp_path / "f")
    for offset, share in (1, 0), (2, 100):
        profile = store(tmp_path / "fdata", f"1 f {offset} 1 f 3 0 50000\n")
        assert doctor(profile, "-b", tmp_path / "f")["stale"]["share"] == share


@pytest.mark.parametrize("format", ["llvm", "gcc"])
def test_a_static_function_that_is_inlined_twice_fits(tmp_path, format):
    source = store(tmp_path / "a.cc", EDITS["inlined"].replace("/* edit */", "first(n / 2);"))
    run("g++", "-g", "-O2", source, "-o", tmp_path / "a")
    convert(tmp_path / "a", format, tmp_path / "profile",
            record_workload(tmp_path / "perf.data", tmp_path / "a"))
    assert_fresh(doctor(tmp_path / "profile", "-b", tmp_path / "a"))


def test_a_function_that_is_now_inlined_into_unprofiled_code_is_not_gone(tmp_path):
    binary = compile_edit(tmp_path, "inlined", "-g")
    profile = store(tmp_path / "text", "first:9000:10\n 2: 900\nabsent:3000:10\n 2: 300\n")
    assert doctor(profile, "-b", binary)["stale"]["function_gone"] == 25


def test_stale_gcc_afdo(tmp_path):
    source = shared("samples/gcc-afdo/plain.c")
    for name, flags in ("same", []), ("renamed", ["-Dmain=other", "-shared"]):
        run("gcc", "-g", "-O0", *flags, source, "-o", tmp_path / name)
    for version in 2, 3:
        profile = source.with_suffix(f".v{version}.afdo")
        assert doctor(profile, "-b", tmp_path / "same")["stale"]["function_gone"] == 0
        assert doctor(profile, "-b", tmp_path / "renamed")["stale"]["function_gone"] == 100


def test_stale_gcda(tmp_path):
    binary = compile_edit(tmp_path, "same", "-g", "--coverage", compiler="gcc")
    run(binary)
    assert_fresh(doctor(binary.parent, "-b", compile_edit(tmp_path, "inlined", "-g",
                                                          compiler="gcc")))
    renamed = compile_edit(tmp_path, "renamed", "-g", compiler="gcc")
    assert_stale(doctor(binary.parent, "-b", renamed), "function_gone", "first")


def test_stale_bolt(tmp_path):
    flags = "-g", "-no-pie", "-Wl,-q"
    fdata, binary = sample(tmp_path, "bolt", *flags), tmp_path / "same/program"
    yaml, counted = tmp_path / "yaml", tmp_path / "counted"
    run("llvm-bolt", binary, "-data", fdata, "-w", yaml, "-o", tmp_path / "bolted")
    run("llvm-bolt", binary, "-instrument", f"-instrumentation-file={counted}", "-o",
        tmp_path / "counting")
    run(tmp_path / "counting")
    builds = {edit: compile_edit(tmp_path, edit, *flags) for edit in EDITS if edit != "same"}
    for path in (fdata, yaml, counted):
        assert_fresh(doctor(path, "-b", builds["moved"]))
        assert_stale(doctor(path, "-b", builds["renamed"]), "function_gone", "first")
        assert_stale(doctor(path, "-b", builds["changed"]), "offsets_changed", "second")
        assert doctor(path, "-b", builds["inlined"])["stale"]["function_gone"] == 0


@pytest.mark.parametrize("compiler, flags, format", [
    ("clang++", "-fdebug-info-for-profiling", "llvm"), ("clang++", "-gline-tables-only", "llvm"),
    ("clang++", "-fpseudo-probe-for-profiling", "llvm"), ("g++", "-O3", "llvm"),
    ("g++", "-O3", "bolt"), ("g++", "-O3", "gcc")])
def test_a_larger_program_fits_its_own_profile(tmp_path, compiler, flags, format):
    binary = build(tmp_path / "program", compiler, "-g", "-O2", flags, "-Wl,-q", "shapes.cpp")
    convert(binary, format, tmp_path / "profile", record_workload(tmp_path / "perf.data", binary))
    seen = doctor(tmp_path / "profile", "-b", binary)
    assert seen["stale"]["share"] < 0.1 and seen["stale"]["unknown"] < 5


def test_stale_go(tmp_path):
    program = tmp_path / "program"
    go("build", "-o", program, PROGRAMS / "choices.go")
    run(program, tmp_path / "real", 250)
    assert_fresh(doctor(tmp_path / "real", "-b", program))
    profile = store(tmp_path / "cpu", kinds.pprof.encode(
        {("main.main+1", "runtime.main+1"): 3000, ("main.b+1", "main.main+1"): 1000}))
    stale = doctor(profile, "-b", program)["stale"]
    assert (stale["function_gone"], stale["worst"][0]["name"]) == (25, "main.b")


def test_real_profiles():
    shared("corpus")
    endings = r"\.(prof|profdata|profraw|proftext|fdata|afdo|pprof|pgo|iprof|gcda|extbinary)(\.|$)"
    paths = [path for folder in ("corpus", "samples") for path in (SHARED / folder).rglob("*")
             if path.is_file() and re.search(endings, path.name) and path.suffix != ".txt"]
    assert paths
    for path in paths:
        result = pgokit("doctor", path, status=None)
        assert result.returncode in (0, 1), result.stderr
        assert "Verdict: " in result.stdout and len(result.stdout.splitlines()) <= 24
        assert "readers" in result.stdout or path.stat().st_size == 0, result.stdout


def test_a_profile_that_only_pgokit_cannot_read_gets_no_verdict():
    result = pgokit("doctor", shared("samples/memprof/v14.memprofraw"), status=2)
    assert "Verdict" not in result.stdout
