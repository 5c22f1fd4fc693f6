"""Damaged and unsuitable input. Toy.refusal checks the exit status, remedy and earlier output."""
import gzip
import os
import resource
import shutil
import struct

import pytest

from support import perfdata
from support.perfdata import (EVENT, USUAL_FIELDS, Branch, Event, Field, Filter, Type,
                              build_id_entry, record, words)
from support.tools import convert, run
from support.toy import BASE, BUILD_ID, OTHER_BASE, OTHER_BUILD_ID, PAGE, PID, store, turns

FORMATS = ["bolt", "bolt-preagg", "llvm", "llvm-text"]


@pytest.fixture
def good(toy, tmp_path):
    return store(tmp_path / "good.data", perfdata.file(toy.records(3)))


@pytest.mark.parametrize("container", [perfdata.file, perfdata.pipe])
@pytest.mark.parametrize("lost", [1, 8, 115, 119])
def test_a_recording_cut_within_a_record(toy, container, lost):
    data = container(toy.records(3))[:-lost]
    for result in toy.convert(data), toy.convert(piped=data):
        assert (result.profile, result.findings) == (turns(2), ["truncated"])
        assert "2 samples are intact" in result.message


def test_a_file_cut_anywhere(toy):
    """Whatever the length, the result is a refusal, or a warning and exactly the whole samples."""
    entry = build_id_entry(toy.path, BUILD_ID)
    data = perfdata.file(toy.records(2), build_ids=[entry])
    first, size = data.index(toy.sample(2)), len(toy.sample())
    for length in range(0, len(data), 8):
        intact = min(max(length - first, 0) // size, 2)
        result = toy.convert(data[:length], status=0 if intact else 2)
        if intact:
            assert result.profile == turns(intact)
            assert result.findings == ["truncated" if intact < 2 else "damaged-build-ids"]


@pytest.mark.parametrize("pack", [
    pytest.param(lambda records: gzip.compress(perfdata.file(records)), id="gzip"),
    pytest.param(lambda records: perfdata.zstd(perfdata.pipe(records)), id="zstd"),
    pytest.param(lambda records: perfdata.file(perfdata.compressed(records, piece_size=500)),
                 id="records"),
])
def test_compressed_data_cut_short(toy, pack):
    data = pack(toy.records(4000))
    result = toy.convert(data[:len(data) * 3 // 4])
    assert result.findings == ["truncated"]
    assert 1000 < result.report["samples"] < 4000
    assert result.profile == turns(result.report["samples"])


@pytest.mark.parametrize("tail", [b"", b"\x09\0\0", bytes(5000), record(Type.SAMPLE, bytes(8)),
                                  record(Type.MMAP2, b"U" * 99)],
                         ids=["whole", "part of a header", "zeros", "bad sample", "bad mapping"])
def test_perf_was_killed(toy, tail):
    data = perfdata.file([*toy.records(3), tail], killed=True,
                         build_ids=[build_id_entry(toy.path, BUILD_ID)])
    for result in toy.convert(data), toy.convert(piped=data):
        assert (result.profile, result.findings) == (turns(3), ["truncated"])
        assert "killed" in result.message


def test_a_threads_file_cut_short(toy, tmp_path):
    result = toy.convert(perfdata.folder(tmp_path / "threads", [toy.mmap()],
                                         [toy.sample(), toy.sample()[:50]], [toy.sample()]))
    assert (result.profile, result.findings) == (turns(2), ["truncated"])


@pytest.mark.parametrize("bad", [
    pytest.param(bytes(8), id="size 0"),
    pytest.param(record(Type.SAMPLE, words(0, PID, 2, 1, 2**61)), id="branch count"),
    pytest.param(record(Type.MMAP2, b"U" * 99), id="endless path"),
    pytest.param(record(Type.FORK), id="empty fork"),
    pytest.param(record(Type.COMPRESSED, b"U" * 99), id="not zstd"),
    pytest.param(record(Type.COMPRESSED2, words(99)), id="compressed size"),
])
def test_damage_within_a_finished_recording_is_refused_by_place(toy, bad):
    """https://github.com/llvm/llvm-project/issues/62316"""
    start = len(perfdata.file(toy.records(2)))
    message = toy.refusal("damaged", perfdata.file([*toy.records(2), bad, toy.sample()]))
    name, place = message.split(": ")[:2]
    assert name.endswith("0.data")
    assert start <= int(place.removeprefix("offset "), 16) <= start + len(bad)


@pytest.mark.parametrize("offset", range(8, 48, 8),
                         ids=["size", "event size", "events", "size of events", "data"])
def test_a_damaged_header(toy, offset):
    data = bytearray(perfdata.file(toy.records(1)))
    struct.pack_into("<Q", data, offset, 2**62 if offset in (24, 32) else 3)
    toy.refusal("damaged", bytes(data))


def test_a_corrupt_gzip_checksum(toy):
    data = bytearray(gzip.compress(perfdata.file(toy.records(3))))
    data[-6] ^= 1
    assert "corrupt" in toy.refusal("damaged", bytes(data))


def test_files_that_are_no_recordings(toy, tmp_path):
    assert "empty" in toy.refusal("not-a-recording", b"")
    assert "-b" in toy.refusal("not-a-recording", toy.path)
    toy.refusal("not-a-recording", bytes(range(256)))
    assert "big-endian" in toy.refusal("unsupported-recording", b"2ELIFREP" + bytes(200))
    assert "absent" in toy.refusal("io", tmp_path / "absent")
    assert str(tmp_path) in toy.refusal("io", tmp_path)


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read anything")
def test_an_unreadable_recording(toy, good):
    good.chmod(0)
    assert "permissions" in toy.refusal("io", good)


def test_one_bad_recording_among_good_ones_fails_the_run(toy, good):
    toy.refusal("not-a-recording", good, b"", good)


@pytest.mark.parametrize(("event", "id", "words"), [
    (Event(USUAL_FIELDS & ~Field.BRANCH_STACK), "no-branch-stacks", "perf record -b"),
    (Event(USUAL_FIELDS & ~Field.BRANCH_STACK, is_software=True), "no-branch-stacks", "falls back"),
    (Event(branch_filter=Filter.CALL_STACK | Filter.USER), "call-stack-lbr", "--call-graph lbr"),
    (Event(branch_filter=Filter.ANY_CALL), "branch-filter", "perf record -b"),
], ids=["no -b", "software clock", "call stack", "calls only"])
def test_recordings_without_usable_branches(toy, event, id, words):
    """https://github.com/llvm/llvm-project/pull/139763
    https://github.com/google/autofdo/issues/144"""
    assert words in toy.refusal(id, perfdata.file(toy.records(3, event), [event]))


def test_no_samples_or_only_empty_stacks(toy):
    toy.refusal("no-samples", perfdata.file([toy.mmap()]))
    toy.refusal("no-branch-stacks", perfdata.file([toy.mmap(), EVENT.sample(PID, 2, [])]))


def test_an_undecoded_trace(toy):
    """https://github.com/llvm/llvm-project/issues/96204"""
    message = toy.refusal("undecoded-trace", perfdata.file([record(Type.AUXTRACE_INFO, words(1))]))
    assert "Intel PT" in message and "perf inject" in message


def test_another_build(toy):
    """https://github.com/llvm/llvm-project/pull/225219"""
    data = perfdata.file(toy.records(2), build_ids=[build_id_entry(toy.path, OTHER_BUILD_ID)])
    message = toy.refusal("build-id-mismatch", data)
    assert BUILD_ID.hex() in message and OTHER_BUILD_ID.hex() in message
    result = toy.convert(data, options=("--ignore-build-id",))
    assert (result.profile, result.findings) == (turns(2), ["build-id-ignored"])
    assert "error" not in result.stderr


@pytest.mark.parametrize("format", FORMATS)
def test_ignoring_the_build_id_of_other_code(toy, format):
    """https://github.com/llvm/llvm-project/issues/100705"""
    data = perfdata.file([toy.mmap(build_id=OTHER_BUILD_ID), toy.sample(base=BASE + 1)])
    result = toy.convert(data, options=("--ignore-build-id",), format=format, status=2)
    assert sorted(result.findings) == ["build-id-ignored", "code-mismatch"]


def test_the_files_that_were_sampled_are_listed(toy):
    """https://github.com/llvm/llvm-project/issues/56700
    https://github.com/google/llvm-propeller/issues/8"""
    records = [toy.mmap(path="/bin/java"), toy.sample(),
               toy.mmap(base=OTHER_BASE, path="/lib/libjvm.so", build_id=OTHER_BUILD_ID),
               *[toy.sample(base=OTHER_BASE)] * 3]
    assert (f"/lib/libjvm.so (build id {OTHER_BUILD_ID.hex()}) 75.0%, /bin/java 25.0%"
            in toy.refusal("binary-not-sampled", perfdata.file(records)))
    assert "/lib/libjvm.so" in toy.refusal("binary-not-sampled", piped=perfdata.pipe(records))


def test_a_recording_of_the_kernel_is_not_called_another_build(toy):
    """https://github.com/facebookarchive/BOLT/issues/88"""
    kernel = 0xffff_ffff_8100_0000
    sample = EVENT.sample(PID, 2, [Branch(kernel, kernel + 9)], mode=perfdata.KERNEL)
    message = toy.refusal("binary-not-sampled", perfdata.file([toy.mmap(), sample]))
    assert "though it was loaded" in message
    assert "[kernel] 100.0%" in message


def test_a_mapping_outside_the_code_is_given_as_the_reason(toy):
    """https://github.com/facebookarchive/BOLT/issues/65"""
    start, size, offset = toy.text()
    data = perfdata.file([EVENT.mmap(PID, 1, start, 2 * size, offset + 64 * PAGE, toy.path),
                          toy.sample()])
    message = toy.refusal("code-mismatch", data)
    assert f"{toy.addresses['again'] + 64 * PAGE:#x}" in message and f"{offset:#x}-" in message


def test_files_that_are_no_binaries(toy, good, tmp_path):
    image = toy.path.read_bytes()
    for id, content in [("not-elf", b"#!/bin/sh\n"), ("not-elf", b""), ("damaged", image[:40]),
                        ("damaged", image[:-100]),
                        ("unsupported-architecture", image[:18] + b"\xf3" + image[19:]),
                        ("unsupported-architecture", image[:4] + b"\x01" + image[5:]),
                        ("not-a-binary", image[:16] + b"\x01" + image[17:])]:
        assert str(tmp_path / "toy") in toy.refusal(id, good,
                                                    binary=store(tmp_path / "toy", content))
    toy.refusal("io", good, binary=tmp_path / "absent")
    toy.refusal("not-elf", good, binary=tmp_path)
    run("objcopy", "--only-keep-debug", toy.path, tmp_path / "toy")
    assert "--debug-file" in toy.refusal("not-a-binary", good, binary=tmp_path / "toy")


def test_a_stripped_binary(toy, good, tmp_path):
    """https://github.com/google/autofdo/issues/235"""
    stripped = tmp_path / "toy"
    run("strip", toy.path, "-o", stripped)
    assert "-g" in toy.refusal("no-debug-info", good, binary=stripped, format="llvm")
    toy.refusal("no-symbols", good, binary=stripped, format="bolt")
    assert toy.profile(good, binary=stripped) == turns(3)


@pytest.mark.parametrize("format", FORMATS)
def test_a_full_disk(toy, good, format):
    (finding,) = convert(toy.path, format, "/dev/full", good, status=2)["findings"]
    assert "No space left" in finding["message"] and "free some space" in finding["fix"]


@pytest.mark.parametrize("format", FORMATS)
def test_a_write_that_fails_halfway_leaves_the_earlier_output(toy, good, tmp_path, format):
    output = store(tmp_path / "out", "earlier")
    (finding,) = convert(
        toy.path, format, output, good, status=2,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20)))["findings"]
    assert "ulimit -f" in finding["fix"]
    assert output.read_text() == "earlier"
    assert set(tmp_path.iterdir()) == {good, output}


def test_outputs_that_cannot_be_written(toy, good, tmp_path):
    binary = shutil.copy(toy.path, tmp_path / "toy")
    threads = perfdata.folder(tmp_path / "threads", [toy.mmap()], [toy.sample()])
    before = {path: path.read_bytes() for path in (good, binary, *threads.iterdir())}
    for output in tmp_path / "absent" / "out", tmp_path, *before:
        (finding,) = convert(binary, "bolt", output, good, threads, status=2)["findings"]
        assert str(output) in finding["message"] and finding["fix"]
    assert {path: path.read_bytes() for path in before} == before


def test_names_from_a_recording_reach_neither_terminal_nor_json_raw(toy):
    name = '/a\x1b[2J\nb"\\\udcff\u009b\u00e9'
    for recording in (perfdata.file([toy.mmap(path=name), toy.sample()]),
                      name.replace("\n", "").encode(errors="surrogateescape") + b"\n"):
        result = toy.convert(recording, status=2)
        assert len(result.stderr.splitlines()) == 2
        assert all(line.isprintable() for line in result.stderr.splitlines())
        assert "\\x1b[2J" in result.stderr and 'b"\\\\xff\\xc2\\x9b\u00e9' in result.stderr
        assert 'b"\\' in result.message and "\u00e9" in result.message


def test_a_functions_name_cannot_break_a_text_profile(toy, good, tmp_path):
    binary = store(tmp_path / "toy", toy.path.read_bytes().replace(b"leaf\0", b"l\n \\\0"))
    assert "-f llvm" in toy.refusal("unwritable-name", good, binary=binary, format="llvm-text")
    binary = store(tmp_path / "toy", toy.path.read_bytes().replace(b"leaf\0", b"le \\\0"))
    assert toy.convert(good, binary=binary, format="bolt").text == toy.convert(
        good, format="bolt").text.replace("leaf", "le\\ \\\\")
