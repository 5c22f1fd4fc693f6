"""MemProf from end to end: profile a program, index with pgokit, compile, audit."""
import os
import re
import shutil

import pytest

from support import memprof
from support.memprof import dump, guid
from support.programs import PROGRAMS, build, build_id
from support.toolbox import finding_ids, report
from support.tools import pgokit, run
from support.toy import store
from support.variants import FRAMES

pytestmark = pytest.mark.xdist_group("memprof")

SOURCES = ["main.cpp", "blocks.cpp", "tables.cpp"]
DEBUG = "-O2", "-gmlt", "-fdebug-info-for-profiling"
COLD = "--cold-lifetime", 1


def profile(folder, compiler, *flags):
    binary = build(folder / "program", compiler, "-fmemory-profile", "-Wl,--build-id", *flags,
                   *(f"heap/{name}" for name in SOURCES))
    run(binary, cwd=folder, env=os.environ | {"MEMPROF_OPTIONS": "malloc_context_size=200"})
    return binary, next(folder.glob("memprof.profraw*"))


def compile_with(compiler, profile, folder, sources=PROGRAMS / "heap", *flags):
    done = run(compiler, *DEBUG, "-c", *(sources / name for name in SOURCES), *flags,
               f"-fmemory-profile-use={profile}", "-mllvm", "-memprof-print-match-info",
               "-mllvm", "-memprof-ave-lifetime-cold-threshold=1", cwd=folder)
    (folder / "log").write_text(done.stderr)
    return folder / "log"


def doubts(result):
    """Less the note that libstdc++ earns, by allocating for itself at the start."""
    return [id for id in finding_ids(result) if id != "allocated-elsewhere"]


@pytest.fixture(scope="module")
def flow(tmp_path_factory):
    folder = tmp_path_factory.mktemp("memprof")
    binary, raw = profile(folder, "clang++", *DEBUG, *FRAMES.split())
    assert doubts(report("merge", "-o", folder / "ours", "-b", binary, raw)) == []
    return binary, raw, folder / "ours"


def misses(audit):
    return [(miss["demangled"].split("(")[0], miss["cause"], miss["cold_bytes"])
            for miss in audit["unmatched"]]


@pytest.mark.parametrize("options", [(), ("--llvm-version", 22)])
def test_clang_logs_the_same_as_with_llvm_profdata(flow, tmp_path, options):
    binary, raw, _ = flow
    pgokit("merge", "-o", tmp_path / "ours", "-b", binary, *options, raw)
    run("llvm-profdata", "merge", "-o", tmp_path / "theirs", "--profiled-binary", binary, raw)
    ours, theirs = (compile_with("clang++", tmp_path / name, tmp_path).read_text()
                    for name in ("ours", "theirs"))
    assert ours == theirs and ours.count("context with id") == 4
    assert dump(tmp_path / "ours") == dump(tmp_path / "theirs")


def test_every_logged_id_is_found(flow, tmp_path):
    binary, raw, indexed = flow
    log = compile_with("clang++", indexed, tmp_path)
    listed = dump(raw, "-b", binary, *COLD)
    contexts = {each["id"]: each for each in listed["contexts"]}
    stack_ids = {frame["stack_id"] for site in listed["call_sites"] for frame in site["frames"]}
    logged = re.findall(r"MemProf (\w+) context with id (\d+) .* size (\d+)", log.read_text())
    for type, id, size in logged:
        assert (contexts[id]["type"], contexts[id]["bytes"]) == (type, int(size))
    assert max(len(contexts[id]["frames"]) for _, id, _ in logged) == 103
    assert set(" ".join(re.findall(r"call stack (.*)", log.read_text())).split()) <= stack_ids

    for arguments in (raw, "-b", binary), (indexed, "-b", binary):
        audit = report("memprof", "match", *arguments, log, *COLD)
        assert doubts(audit) == []
        assert misses(audit) == [("from_malloc", "not-operator-new", 40000)]
        assert audit["call_sites"]["matched"] == audit["call_sites"]["total"] == 9
        assert audit["score"] == 60


@pytest.mark.parametrize(("name", "line", "lost"), [
    ("tables.cpp", "char *row =", ("make_row", "source-drift", 10000)),
    ("blocks.cpp", "char *block = new", ("allocate", "source-drift", 40000))])
def test_an_edit_loses_exactly_its_site(flow, tmp_path, name, line, lost):
    binary, raw, indexed = flow
    edited = shutil.copytree(PROGRAMS / "heap", tmp_path / "edited")
    (edited / name).write_text((edited / name).read_text().replace(line, f"// new\n\t{line}"))
    audit = report("memprof", "match", raw, compile_with("clang++", indexed, tmp_path, edited),
                   "-b", binary, *COLD)
    assert sorted(misses(audit)) == sorted([lost, ("from_malloc", "not-operator-new", 40000)])


def test_a_missing_log_is_told_from_drift(flow, tmp_path):
    log = compile_with("clang++", flow[2], tmp_path, PROGRAMS / "heap",
                       "-mllvm", "-memprof-print-function-guids")
    log.write_text(log.read_text().partition(f"MemProf: Function GUID {guid('_Z8make_rowj')}")[0])
    audit = report("memprof", "match", flow[2], log, "-b", flow[0], *COLD)
    assert ("make_row", "not-compiled", 10000) in misses(audit)


@pytest.mark.slow
def test_clang_19(flow, tmp_path):
    binary, raw = profile(tmp_path, "clang++-19", *DEBUG, *FRAMES.split(), "-no-pie",
                          "-mllvm", "-memprof-histogram")
    pgokit("merge", "-o", tmp_path / "sum", "--llvm-version", 19, "-b", binary, raw, flow[2])
    log = compile_with("clang++-19", tmp_path / "sum", tmp_path)
    audit = report("memprof", "match", tmp_path / "sum", log, *COLD)
    assert finding_ids(audit) == ["no-call-site-lines"] and audit["call_sites"]["matched"] is None
    allocations = audit["allocations"]
    assert (allocations["matched"], allocations["matched_cold_bytes"]) == (4, 120000)


@pytest.mark.slow
def test_histograms_and_a_build_without_frame_pointers(tmp_path):
    binary, raw = profile(tmp_path, "clang++", "-O2", "-g", "-gsplit-dwarf",
                          "-mllvm", "-memprof-histogram")
    listed = dump(raw, "-b", binary)
    assert sum(each["bytes"] for each in listed["contexts"]) == 100064
    assert doubts(listed) == ["no-frame-pointers"]


def test_runs_add_up_and_compare(flow, tmp_path):
    binary, raw, indexed = flow
    (tmp_path / "two").write_bytes(raw.read_bytes() * 2)
    pgokit("merge", "-o", tmp_path / "sum", "-b", binary, tmp_path / "two", f"-w2,{indexed}")
    assert report("show", tmp_path / "sum")["total"] == 4 * 100064
    assert report("overlap", raw, tmp_path / "sum", "-b", binary)["overlap"] == 100
    assert report("show", raw, "-b", binary)["hottest"][0]["name"] == "_Z8allocatej"
    assert "not symbolized" in pgokit("show", raw).stdout


def test_the_binary_must_be_the_right_one(flow, toy, tmp_path):
    binary, raw, indexed = flow
    for command in ("memprof", "dump"), ("merge", "-o", tmp_path / "out"), ("overlap", raw):
        assert "with -b; its build id is" in pgokit(*command, raw, status=2).stderr
        assert "-fmemory-profile" in pgokit(*command, raw, "-b", toy.path, status=2).stderr
    run("objcopy", "--strip-debug", binary, tmp_path / "stripped")
    assert "-gmlt" in pgokit("memprof", "dump", raw, "-b", tmp_path / "stripped", status=2).stderr
    assert finding_ids(dump(indexed, "-b", toy.path)) == ["binary-mismatch"]


def test_a_run_of_another_build_is_never_dropped_in_silence(flow, tmp_path):
    binary, raw, indexed = flow
    other = store(tmp_path / "other", memprof.raw({(0x1100, 0x1200): 7}))
    merge = "merge", "-o", tmp_path / "out", "-b", binary
    for inputs in (raw, other), (other, raw):
        (error,) = report(*merge, *inputs, status=2)["findings"]
        assert error["id"] == "build-id-mismatch" and str(other) in error["message"]
    assert "skipped" in finding_ids(report(*merge, "--keep-going", raw, other))
    assert (tmp_path / "out").read_bytes() == indexed.read_bytes()

    both = store(tmp_path / "both", raw.read_bytes() * 2 + other.read_bytes())
    for command in merge, ("memprof", "dump", "-b", binary), ("show", "-b", binary):
        assert "1 of the profile's 3 runs is of another" in pgokit(*command, both, status=2).stderr


def test_what_a_library_allocates_is_counted_and_named(tmp_path):
    flags = *DEBUG, *FRAMES.split(), "-fmemory-profile", "-Wl,--build-id"
    library = build(tmp_path / "libmake.so", "clang++", *flags, "-shared", "-fPIC", store(
        tmp_path / "make.cpp", "char *make() { return new char[3000](); }"))
    binary = build(tmp_path / "program", "clang++", *flags, store(
        tmp_path / "main.cpp", "char *make(); int main() { delete[] make(); }"), library)
    run(binary, cwd=tmp_path)
    raw = next(tmp_path.glob("memprof.profraw*"))
    (note,) = dump(raw, "-b", binary)["findings"]
    assert f"1 context with 3000 bytes in the binary with build id {build_id(library)}" in (
        note["message"])
    (context,) = dump(raw, "-b", library)["contexts"]
    assert (context["frames"][0]["name"], context["bytes"]) == ("_Z4makev", 3000)
