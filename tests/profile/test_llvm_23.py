"""What conda-forge's clang 23 and its libLLVM write and read."""
import os
import re

import pytest

from kinds import llvm_sample
from support.conda import conda_tool
from support.exact import run_exactly
from support.memprof import dump
from support.programs import WORKLOAD, build, symbols
from support.toolbox import finding_ids, report
from support.tools import convert, pgokit, run, tool
from support.toy import store

pytestmark = pytest.mark.xdist_group("llvm-23")

FRONT_END = ["-fprofile-instr-generate", "-fcoverage-mapping", "-fcoverage-mcdc"]


@pytest.fixture
def clang():
    return conda_tool("clang-23")


@pytest.fixture(scope="module")
def llvm_writer(tmp_path_factory):
    libraries = conda_tool("clang-23").parent.parent / "lib"
    return build(tmp_path_factory.mktemp("llvm-23") / "llvm_writer", "g++", "llvm_writer.cpp",
                 libraries / "libLLVM-23.so", f"-Wl,-rpath,{libraries},--allow-shlib-undefined")


def as_text(*profiles, format="llvm-instr-text"):
    return pgokit("merge", "-o", "-", "-f", format, *profiles).stdout


def merged_text(folder, compiler, flags):
    folder.mkdir()
    program = build(folder / "program", compiler, *flags, *WORKLOAD)
    run(program, 5, env=os.environ | {"LLVM_PROFILE_FILE": str(folder / "raw")})
    pgokit("merge", "-o", folder / "sum", folder / "raw", folder / "raw")
    return as_text(folder / "sum")


@pytest.mark.parametrize(("flags", "use"), [(["-fprofile-generate"], "-fprofile-use"),
                                            (FRONT_END, "-fprofile-instr-use")])
def test_the_counts_are_clang_22s_and_clang_23_uses_them(clang, tmp_path, flags, use):
    text = merged_text(tmp_path / "new", clang, flags)
    assert (tmp_path / "new/raw").read_bytes()[8] == 11
    assert "run_workload" in text and text == merged_text(tmp_path / "old", "clang", flags)
    code = build(tmp_path / "code.ll", clang, "-S", "-emit-llvm", "-Werror",
                 f"{use}={tmp_path}/new/sum", "workload.c")
    assert '"function_entry_count", i64 2}' in code.read_text()


DECISIONS = """
static int odd(int n) { return n & 1; }
int (*volatile test)(int) = odd;
int few(int n) { return n > 3 && test(n); }
int many(int n) { return (n & 1 || n & 2) && (n & 4 || n & 8) && (n & 16 || n & 32) &&
                         (n & 64 || n & 128) && (n & 256 || n & 512) && (n & 1024 || test(n)); }
int main(void) { int sum = 0; for (int n = 0; n < 2048; n++) sum += few(n) + many(n); return !sum; }
"""


def test_indexed_version_14(clang, llvm_writer, tmp_path):
    """With bitmaps of less and more than a word, and call targets after them."""
    raw, theirs, ours = tmp_path / "raw", tmp_path / "theirs", tmp_path / "ours"
    program = build(tmp_path / "program", clang, *FRONT_END, "-mllvm", "-enable-value-profiling",
                    store(tmp_path / "a.c", DECISIONS))
    run(program, env=os.environ | {"LLVM_PROFILE_FILE": str(raw)})
    run(llvm_writer, "indexed", raw, theirs)
    assert theirs.read_bytes()[8] == 14
    text = as_text(theirs)
    small, large = sorted(map(int, re.findall(r"(?m)^\$(\d+)$", text)))
    assert small < 8 < large and "a.c:odd:2044" in text and text == as_text(raw)

    pgokit("merge", "-o", ours, theirs)
    for profile in ours, theirs:
        run(llvm_writer, "text", profile, profile.with_suffix(".txt"))
    assert ours.with_suffix(".txt").read_text() == theirs.with_suffix(".txt").read_text()
    assert as_text(ours.with_suffix(".txt")) == text


@pytest.mark.parametrize("version", [103, 104])
@pytest.mark.parametrize("sort", [{}, {"probes": True}, {"probes": True, "contexts": True}],
                         ids=["lines", "probes", "contexts"])
def test_sample_versions(llvm_writer, tmp_path, version, sort):
    text, theirs = store(tmp_path / "text", llvm_sample.text(1, **sort)), tmp_path / "theirs"
    run(llvm_writer, "sample", text, theirs, f"-sample-profile-format-version={version}")
    assert theirs.read_bytes()[9] == version
    assert as_text(theirs, format="llvm-text") == as_text(text, format="llvm-text")


def convert_a_run(folder, clang, format, *flags):
    binary = build(folder / "program", clang, *flags, *WORKLOAD)
    recording = run_exactly(binary, 1).save(folder / "run")
    assert finding_ids(convert(binary, format, folder / "profile", recording)) == []
    return folder / "profile"


@pytest.mark.parametrize("flag", ["-fdebug-info-for-profiling", "-fpseudo-probe-for-profiling"])
def test_clang_takes_converted_samples(clang, tmp_path, flag):
    profile = convert_a_run(tmp_path, clang, "llvm", "-O2", "-g", flag)
    assert ("by pseudo probe" in pgokit("show", profile).stdout) == ("probe" in flag)
    code = build(tmp_path / "code.ll", clang, "-O2", "-g", flag, "-S", "-emit-llvm", "-Werror",
                 f"-fprofile-sample-use={profile}", "-mllvm", "-persist-profile-staleness",
                 "workload.c").read_text()
    if "probe" in flag:
        figures = {name: int(value) for name, value in re.findall(r'!"(\w+)", i64 (\d+)', code)}
        assert figures["TotalProfiledCallsites"] > 0 == figures["NumMismatchedCallsites"]
        assert figures["TotalProfiledFunc"] > 0 == figures["NumStaleProfileFunc"]
    assert re.search(r'"function_entry_count", i64 [1-9]\d\d', code)


def test_clang_takes_clusters_from_its_map_of_blocks(clang, tmp_path):
    flags = "-O2", "-g", "-ffunction-sections", f"--ld-path={tool('ld.lld')}"
    convert_a_run(tmp_path, clang, "propeller", *flags, "-fbasic-block-address-map",
                  "-mllvm", "-emit-bb-hash", "-mllvm", "-pgo-analysis-map=all")
    clusters = tmp_path / "profile_cc_profile.txt"
    assert {line[0] for line in clusters.read_text().splitlines()} == set("vmfcgh")
    result = build(tmp_path / "result", clang, *flags, f"-fbasic-block-sections=list={clusters}",
                   "-Werror", *WORKLOAD)
    assert any(name.endswith(".cold") for name in symbols(result))
    assert run(result, 1).stdout == run(tmp_path / "program", 1).stdout


ALLOCATIONS = """
void *volatile kept;
[[gnu::noinline]] void *allocate(int size) { return kept = new char[size]; }
int main() { for (int i = 0; i < 3; i++) allocate(100); }
"""


@pytest.mark.parametrize("options", [(), ("--llvm-version", 23)], ids=["3", "4"])
def test_heap_profiles(clang, tmp_path, options):
    source, indexed = store(tmp_path / "a.cpp", ALLOCATIONS), tmp_path / "indexed"
    flags = "-O2", "-gmlt", "-fdebug-info-for-profiling", "-fno-omit-frame-pointer", source
    program = build(tmp_path / "program", clang, *flags, "-fmemory-profile", "-Wl,--build-id",
                    "--driver-mode=g++", "-nostdlib++",
                    run("g++", "-print-file-name=libstdc++.so").stdout.strip(),
                    "-Wl,--allow-shlib-undefined")
    run(program, cwd=tmp_path)
    report("merge", "-o", indexed, "-b", program, *options, *tmp_path.glob("memprof.profraw*"))
    [context] = dump(indexed)["contexts"]
    log = run(clang, *flags, "-c", f"-fmemory-profile-use={indexed}", "-mllvm",
              "-memprof-print-match-info", cwd=tmp_path).stderr
    assert f"context with id {context['id']} has total profiled size 300 is matched" in log


def test_dwarf_6_is_refused_by_name(clang, tmp_path):
    """Its standard is still a draft."""
    binary = build(tmp_path / "program", clang, "-O2", "-gdwarf-6", *WORKLOAD)
    [finding] = convert(binary, "llvm", tmp_path / "profile",
                        run_exactly(binary, 1).save(tmp_path / "run"), status=2)["findings"]
    assert "DWARF version 6" in finding["message"] and "-gdwarf-5" in finding["fix"]
