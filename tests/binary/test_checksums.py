"""Damage that only a checksum shows. Such data decompresses, and looks like a profile."""
import gzip
import importlib
import pkgutil
import re

import pytest

import kinds
from support import perfdata
from support.toolbox import finding_ids, report
from support.tools import run
from support.toy import build_toy, store

USER_ATTRIBUTE, BLOCK = 0x3ff0, 0x04
GZIP_CHECKSUM = -8


def flipped(data, at):
    changed = bytearray(data)
    changed[at] ^= 4
    return bytes(changed)


def compressed_sections(binary):
    """Where each ends in the file."""
    listing = run("readelf", "--sections", "--wide", binary).stdout
    return {name: int(offset, 16) + int(size, 16) for name, offset, size, flags in re.findall(
        r"(\.z?debug_\w+) +PROGBITS +\w+ (\w+) (\w+) \w+ +([A-Z]*)", listing)
        if "C" in flags or name.startswith(".z")}


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu"])
@pytest.mark.parametrize("padding", [500, 3_000_000], ids=["read-whole", "read-in-part"])
def test_a_debug_section(toy, tmp_path, method, padding):
    """Nothing refers to the padding, so only the checksum is reason to read it."""
    padded = build_toy(tmp_path)
    for name in "abbrev", "line":
        part = tmp_path / name
        run("objcopy", f"--dump-section=.debug_{name}={part}", padded.path)
        store(part, part.read_bytes() + bytes(padding))
        run("objcopy", f"--update-section=.debug_{name}={part}", padded.path)
    run("objcopy", f"--compress-debug-sections={method}", padded.path)
    data, whole = perfdata.file(padded.records(3)), padded.path.read_bytes()
    assert (padded.convert(data, format="llvm-text").text
            == toy.convert(perfdata.file(toy.records(3)), format="llvm-text").text)

    ends = compressed_sections(padded.path)
    for name in "abbrev", "line":
        (end,) = (ends[each] for each in ends if each.endswith(name))
        store(padded.path, flipped(whole, end - 1))
        for format in "llvm", "pprof":
            assert f"debug_{name}" in padded.refusal("damaged-section", data, format=format)


@pytest.mark.parametrize("kind", [each.name for each in pkgutil.iter_modules(kinds.__path__)])
def test_a_compressed_profile(tmp_path, kind):
    path = importlib.import_module(f"kinds.{kind}").make(tmp_path, 1)
    data = (next(path.rglob("*.gcda")) if path.is_dir() else path).read_bytes()
    packed = data if data.startswith(b"\x1f\x8b") else gzip.compress(data)
    report("show", store(tmp_path / "whole", packed))
    damaged = store(tmp_path / "damaged", flipped(packed, GZIP_CHECKSUM))
    assert finding_ids(report("show", damaged, status=2)) == ["damaged"]


def test_a_compressed_recording(toy):
    """A perf.data file says where it ends, which can be long before the checksum."""
    for data in perfdata.file(toy.records(3)) + bytes(1 << 20), toy.script(3000).encode():
        assert toy.profile(gzip.compress(data))
        assert "corrupt" in toy.refusal("damaged", flipped(gzip.compress(data), GZIP_CHECKSUM))


def test_a_named_debug_file_without_a_build_id(tmp_path):
    """Its sections are where the binary's are, so only the link's checksum tells it apart."""
    toy = build_toy(tmp_path, build_id=b"")
    other = build_toy(tmp_path / "other", build_id=b"", values=".long 0",
                      abbreviations=f".uleb128 {USER_ATTRIBUTE}, {BLOCK}")
    unstripped = store(tmp_path / "unstripped", toy.path.read_bytes())
    right, wrong = tmp_path / "right.debug", tmp_path / "wrong.debug"
    run("objcopy", "--only-keep-debug", toy.path, right)
    run("objcopy", "--only-keep-debug", other.path, wrong)
    run("objcopy", "--strip-debug", f"--add-gnu-debuglink={right}", toy.path)

    data = perfdata.file(toy.records(3))
    for file in right, unstripped:
        assert "leaf:" in toy.convert(data, format="llvm-text", options=("--debug-file", file)).text
    assert ".gnu_debuglink" in toy.refusal("debug-file-mismatch", data, format="llvm",
                                           options=("--debug-file", wrong))
