"""Each cause that `memprof match` names, on a program where the true one is known."""
import gzip
import re
import shutil

import pytest

from support.memprof import Context, Frame, call_site_line, context_line, dump, yaml
from support.programs import PROGRAMS, build
from support.toolbox import report
from support.tools import pgokit, run
from support.toy import store
from support.variants import FRAMES

pytestmark = pytest.mark.xdist_group("memprof-causes")

SOURCES = PROGRAMS / "heap_causes"
DEBUG = "-O2", "-gmlt", "-fdebug-info-for-profiling"
# main's is fopen's: libc keeps no frame pointer, which hides from_libc().
UNCHANGED = {("from_malloc", "not-operator-new"), ("main", "allocated-in-callee"),
             ("by_tail_call", "allocated-in-callee"), ("by_pointer", "indirect-call"),
             ("merged", "merged-calls"), ("far_line", "line-offset"), ("wrapper", "not-compiled")}


class Program:
    def __init__(self, folder):
        self.folder, self.indexed = folder, folder / "indexed"
        library = build(folder / "no_frames.o", "clang++", "-O2", "-c", SOURCES / "no_frames.cpp")
        self.binary = build(folder / "program", "clang++", *DEBUG, *FRAMES.split(), library,
                            "-fmemory-profile", "-fno-optimize-sibling-calls", "-Wl,--build-id",
                            SOURCES / "main.cpp", SOURCES / "elsewhere.cpp")
        run(self.binary, cwd=folder)
        self.raw = next(folder.glob("memprof.profraw*"))
        pgokit("merge", "-o", self.indexed, "-b", self.binary, self.raw)
        self.main, self.other = (self.compile(SOURCES / name)
                                 for name in ("main.cpp", "elsewhere.cpp"))

    def compile(self, source, *flags):
        return run("clang++", *DEBUG, "-c", source, f"-fmemory-profile-use={self.indexed}", *flags,
                   "-mllvm", "-memprof-print-match-info", "-mllvm", "-memprof-print-function-guids",
                   cwd=self.folder).stderr

    def misses(self, log, *profile):
        return report("memprof", "match", *(profile or (self.indexed, "-b", self.binary)),
                      store(self.folder / "log", log))["unmatched"]

    def causes(self, log, *profile):
        return {((miss["demangled"] or "").split("(")[0], miss["cause"])
                for miss in self.misses(log, *profile)}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("causes"))


@pytest.fixture(scope="module")
def edited(program):
    """The log of main.cpp, with a line put before each that is marked."""
    source = shutil.copy(SOURCES / "main.cpp", program.folder / "edited.cpp")
    source.write_text(re.sub(r"(?m)^(?=.*// edit)", "\n", source.read_text()))
    return program.compile(source) + program.other


def unlisted(log):
    return re.sub(r"MemProf: Function GUID.*\n", "", log)


def drifted(causes):
    return {name for name, cause in causes if cause == "source-drift"}


def test_unchanged_source(program):
    log = program.main + program.other
    assert program.causes(log) == UNCHANGED
    assert program.causes(log, program.raw, "-b", program.binary) ^ UNCHANGED == {
        ("by_pointer", "indirect-call"), ("by_pointer", "not-operator-new")}
    assert program.causes(unlisted(log)) ^ UNCHANGED == {
        ("wrapper", "not-compiled"), ("wrapper", "unknown")}


def test_without_the_binary_no_allocator_is_guessed(program):
    for log in program.main + program.other, unlisted(program.main + program.other):
        misses = program.misses(log, program.indexed)
        assert [miss["cause"] for miss in misses if miss["kind"] == "allocation"] == ["unknown"] * 4
        assert "source-drift" not in {miss["cause"] for miss in misses}
    assert "allocation; cause not known" in pgokit(
        "memprof", "match", program.indexed, program.folder / "log").stdout


def test_edited_sites_are_drift(program, edited):
    expected = {"direct", "caller", "inliner"}
    assert program.causes(edited) == UNCHANGED | {(name, "source-drift") for name in expected}
    assert drifted(program.causes(unlisted(edited))) == expected
    assert drifted(program.causes(unlisted(edited), program.raw, "-b", program.binary)) == expected
    assert drifted(program.causes(edited, program.indexed)) == {"caller"}


def test_a_missing_log_is_not_drift(program):
    assert program.causes(program.main) - UNCHANGED == {("elsewhere", "not-compiled")}
    causes = program.causes(unlisted(program.main))
    assert ("elsewhere", "unknown") in causes and not drifted(causes)


def test_doubtful_logs_prove_no_drift(program, edited):
    garbled, foreign = "MemProf callsite match for inline call stack 1 x\n", call_site_line(5)
    cut = gzip.compress(edited.encode() + b"." * 999)[:-9]
    for log in edited + garbled, edited + foreign, cut:
        causes = program.causes(log)
        assert ("caller", "unknown") in causes and not drifted(causes)


def test_a_build_without_linkage_names(program):
    log = program.compile(SOURCES / "main.cpp", "-fno-debug-info-for-profiling")
    causes = program.causes(log)
    assert ("leaf", "no-debug-info") in causes and not drifted(causes)


def test_a_salvaged_call_is_drift(program, edited):
    log = program.compile(program.folder / "edited.cpp", "-mllvm", "-memprof-salvage-stale-profile")
    assert "caller" in drifted(program.causes(log + program.other))


@pytest.mark.parametrize(("names", "cause"), [
    (("_ZL1fv", "_ZL1gv"), "unknown"), (("_Z1fv", "_Z1gv"), "source-drift")])
def test_static_functions_may_all_have_been_renamed(tmp_path, names, cause):
    profile = store(tmp_path / "profile", yaml(
        Context([Frame("_Z3newv"), Frame(name, is_inlined=True), Frame("main", line)])
        for line, name in enumerate(names)))
    log = "".join(context_line(each["id"]) + call_site_line(each["frames"][-1]["stack_id"])
                  for each in dump(profile)["contexts"])
    misses = report("memprof", "match", profile, store(tmp_path / "log", log))["unmatched"]
    assert [miss["cause"] for miss in misses] == [cause] * 2
