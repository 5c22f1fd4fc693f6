"""Telling the recorded build from others, and finding it under other names and layouts."""
import os
import shutil
import struct
import sys

import pytest

from support import perfdata
from support.perfdata import EVENT
from support.programs import build, record
from support.toolbox import finding_ids, totals
from support.tools import convert, pgokit, run
from support.toy import BUILD_ID, OTHER_BUILD_ID, PAGE, PID, build_toy, store, turns

IGNORE = ("--ignore-build-id",)


@pytest.fixture
def nameless(tmp_path):
    """The toy without a build id."""
    return build_toy(tmp_path / "nameless", build_id=b"")


def test_a_file_that_was_replaced_is_not_the_recorded_one(nameless, tmp_path):
    data = perfdata.file([nameless.mmap(stamp=perfdata.stamp_of(nameless.path)), nameless.sample()])
    assert nameless.profile(data) == turns(1)
    copy = tmp_path / "toy"
    shutil.copy(nameless.path, copy)
    assert nameless.profile(data, binary=copy) == turns(1)
    copy.replace(nameless.path)
    assert "was replaced" in nameless.refusal("build-id-mismatch", data)
    assert nameless.profile(data, options=IGNORE) == turns(1)


def test_a_file_that_was_rewritten_after_its_recording(nameless, tmp_path):
    data = store(tmp_path / "data", perfdata.file(nameless.records(1)))
    text = store(tmp_path / "text", nameless.script(1))
    pgokit("convert", "-f", "counts", "-o", tmp_path / "counts", data)
    later = nameless.path.stat().st_mtime + 60
    os.utime(nameless.path, (later, later))
    for path in data, text, tmp_path / "counts":
        assert "last changed" in nameless.refusal("build-id-mismatch", path)
    found = pgokit("convert", "--all", "-f", "bolt", "-o", tmp_path / "all", data, status=2)
    assert "another build" in found.stderr


def test_counts_remember_when_they_were_recorded(nameless, tmp_path):
    data = store(tmp_path / "data", perfdata.file(nameless.records(1)))
    os.utime(data, (1e9, 1e9))
    pgokit("convert", "-f", "counts", "-o", tmp_path / "counts", data)
    pgokit("merge", "-o", tmp_path / "sum", tmp_path / "counts")
    assert "last changed" in nameless.refusal("build-id-mismatch", tmp_path / "sum")


def test_counts_know_the_code_of_a_file_that_was_still_there(nameless, tmp_path):
    data = store(tmp_path / "data", perfdata.file([
        nameless.mmap(stamp=perfdata.stamp_of(nameless.path)), nameless.sample()]))
    pgokit("convert", "-f", "counts", "-o", tmp_path / "counts", data)
    other = build_toy(tmp_path / "other", build_id=b"", PADDING=64)
    assert "other code" in other.refusal("build-id-mismatch", tmp_path / "counts")
    os.utime(nameless.path, (4e9, 4e9))
    assert nameless.profile(tmp_path / "counts") == turns(1)


def build_pair(path, *names):
    """Two functions of one size, of which `hot` does the work."""
    source = store(path.with_suffix(".c"), "#include <time.h>\nvolatile long sink;\n" + "".join(
        f"__attribute__((noinline)) void {name}(long n) {{ while (n--) sink += {len(name)}; }}\n"
        for name in names) + "int main(void) { while (clock() < 60000) hot(900000), cold(9); }\n")
    return build(path, "gcc", "-O1", "-g", "-Wl,--build-id=none", source)


def test_our_recorder_knows_a_build_by_its_code(tmp_path):
    app = build_pair(tmp_path / "app", "hot", "cold")
    data = record(tmp_path / "data", app)
    build_pair(app, "hot", "cold")
    assert convert(app, "bolt", tmp_path / "out", data)["samples_in_binary"] > 0
    (tmp_path / "elsewhere").mkdir()
    other = build_pair(tmp_path / "elsewhere" / "app", "cold", "hot")
    assert finding_ids(convert(other, "bolt", tmp_path / "out", data, status=2)) == [
        "build-id-mismatch"]

    both = data, record(tmp_path / "later", shutil.copy(other, app))
    pgokit("convert", "-f", "counts", "-o", tmp_path / "counts", *both)
    convert(app, "bolt", tmp_path / "direct", *both)
    assert "other-build" in finding_ids(convert(app, "bolt", tmp_path / "out", tmp_path / "counts"))
    assert (tmp_path / "out").read_text() == (tmp_path / "direct").read_text()


def test_a_real_program_in_a_memfd(tmp_path):
    """https://github.com/DataDog/ddprof/pull/66"""
    app = build_pair(tmp_path / "app", "hot", "cold")
    data = record(tmp_path / "data", sys.executable, "-Sc",
                  "import os, sys; fd = os.memfd_create('any'); "
                  "os.write(fd, open(sys.argv[1], 'rb').read()); os.execve(fd, ['app'], {})", app)
    pgokit("convert", "-f", "counts", "-o", tmp_path / "counts", data)
    convert(app, "bolt", tmp_path / "out", data)
    assert next(iter(totals(tmp_path / "out"))) == "hot"
    assert "/memfd:any" in pgokit("show", tmp_path / "counts").stdout


def test_a_memfd_goes_by_its_name(nameless):
    def run_as(name):
        return perfdata.file([nameless.mmap(path=f"/memfd:{name} (deleted)"), nameless.sample()])

    assert nameless.profile(run_as("toy")) == turns(1)
    assert "the memfd 'loader'" in nameless.refusal("binary-not-sampled", run_as("loader"))


def test_a_memfd_of_the_programs_name_may_be_a_copy_of_its_text(toy):
    start, size, _ = toy.text()
    copy = EVENT.mmap(PID, 2, start, size, 7 * PAGE, "/memfd:toy (deleted)")
    assert toy.profile(perfdata.file([toy.mmap(), copy, toy.sample(3)])) == turns(1)


def two_builds(toy, old, new):
    return [toy.mmap(1, 7, **old), *[toy.sample(2, 7)] * 3, toy.mmap(3, **new), toy.sample(4)]


def test_samples_of_another_build_are_counted_and_named(toy, tmp_path):
    records = two_builds(toy, {"build_id": OTHER_BUILD_ID}, {"build_id": BUILD_ID})
    data = store(tmp_path / "data", perfdata.file(records))
    pgokit("convert", "-f", "counts", "-o", tmp_path / "counts", data)
    text = run("perf", "script", "-i", data, "--show-mmap-events", "-F", "ip,brstack").stdout
    for result in (*map(toy.convert, (data, text, tmp_path / "counts")),
                   toy.convert(piped=perfdata.pipe(records))):
        assert (result.profile, result.findings) == (turns(1), ["other-build"])
        assert "3 samples of toy (75.0%)" in result.message
        assert OTHER_BUILD_ID.hex() in result.message


def test_perfs_list_has_only_the_last_build_at_a_path(toy, tmp_path):
    records = two_builds(toy, {"stamp": perfdata.stamp_of(toy.path, 1)},
                         {"stamp": perfdata.stamp_of(toy.path)})
    data = perfdata.file(records, build_ids=[perfdata.build_id_entry(toy.path, BUILD_ID)])
    result = toy.convert(data)
    assert (result.profile, result.findings) == (turns(1), ["other-build"])
    assert toy.convert(data, binary=shutil.copy(toy.path, tmp_path)).findings == [
        "ambiguous-binary"]


@pytest.mark.parametrize("flags", [["-no-pie"], []], ids=["fixed", "PIE"])
@pytest.mark.parametrize("shift", [PAGE, -PAGE, 64 * PAGE])
def test_code_that_was_moved_within_the_deployed_file(tmp_path, flags, shift):
    """https://github.com/NixOS/patchelf/issues/397"""
    toy = build_toy(tmp_path, *flags, PADDING=3 * PAGE)
    start, size, offset = toy.text()
    moved = EVENT.mmap(PID, 1, start, size, offset + shift, "/deployed/toy", BUILD_ID)
    data = store(tmp_path / "data", perfdata.file([moved, toy.sample()]))
    pgokit("convert", "-f", "counts", "-o", tmp_path / "counts", data)
    plain = toy.convert(perfdata.file(toy.records(1)), options=["--ip-samples"]).text
    for path in data, tmp_path / "counts":
        assert toy.profile(path) == turns(1)
        assert toy.convert(path, options=["--ip-samples"]).text == plain


def test_the_fingerprint_is_the_one_that_recordings_hold(nameless, tmp_path):
    """Worked out afresh, since a change would make old recordings seem to be of other builds."""
    run("llvm-objcopy", "-O", "binary", "--only-section=.text", nameless.path, tmp_path / "text")
    text = (tmp_path / "text").read_bytes()
    hash = len(text)
    for (word,) in struct.iter_unpack("<Q", perfdata.padded(text)):
        hash = (hash ^ word) * 0x9e37_79b9_7f4a_7c15 % 2**64
        hash ^= hash >> 32

    def stamped(hash):
        return perfdata.file([nameless.mmap(stamp=perfdata.words(0, 1, hash | 1 << 63)),
                              nameless.sample()])

    assert nameless.profile(stamped(hash)) == turns(1)
    assert "other code" in nameless.refusal("build-id-mismatch", stamped(hash ^ 1))
