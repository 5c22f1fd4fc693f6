"""LLVM's and BOLT's profiles that repeat themselves, are very wide, or are past a limit."""
import os
import random
import struct
import zlib
from pathlib import Path

import pytest
from kinds import llvm_sample
from support import instr
from support.instr import CALL, MEMOP, Function, uleb, words
from support.tools import PGOKIT, pgokit, run, save

EXTBINARY, BINARY = (uleb(0x5350524f46343200 | format) + uleb(103) for format in (4, 255))
SUMMARY, NAMES, SYMBOLS, FUNCTIONS = 1, 2, 3, 32
NO_SUMMARY, NAME_TABLE = bytes(6), b"\2f\0g\0"
# f has one line, which calls g; and g is inlined in it.
RECORD = bytes([1, 0, 5, 1, 1, 0, 2, 1, 1, 2, 1, 3, 0, 1, 3, 0, 0])
FUNCTION = Function("f" * 400, 1, [2, 3], {MEMOP: [[("8", 1)]]})

pytestmark = pytest.mark.usefixtures("in_scratch")


def repeated(head, unit, times, tail=b""):
    """As zstd frames, of which each holds a 64th of the repeats."""
    def pack(data):
        return run("zstd", "-q", input=data, text=False).stdout
    return save("in.zst", pack(head) + pack(unit * (times // 64)) * 64 + pack(tail))


def peak(*arguments, status=0):
    """In MiB. AddressSanitizer would otherwise hold on to what is freed."""
    options = os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0"
    result = run(Path("/usr/bin/time"), "-f", "%M", PGOKIT, *arguments, status=status,
                 env=os.environ | {"ASAN_OPTIONS": options})
    return int(result.stderr.split()[-1]) // 1024, result.stderr


def extbinary(*sections):
    """The header and the table, for sections given as (type, flags, size)."""
    offset, table = len(EXTBINARY) + 8 + 32 * len(sections), b""
    for kind, flags, size in sections:
        table += words(kind, flags, offset, size)
        offset += size
    return EXTBINARY + words(len(sections)) + table


def with_last_section(kind, size, flags=0):
    return (extbinary((SUMMARY, 0, 6), (NAMES, 0, 5), (kind, flags, size))
            + NO_SUMMARY + NAME_TABLE)


def deflated(times):
    packed = zlib.compress(RECORD * times, 1)
    section = uleb(len(RECORD) * times) + uleb(len(packed)) + packed
    return with_last_section(FUNCTIONS, len(section), flags=1) + section, b""


def sample_text(times):
    return f"f:{5 * times}:{times}\n 1: {2 * times} g:{2 * times}\n 3: g:{3 * times}\n"


def instr_text(times):
    return instr.text([Function(FUNCTION.name, 1, [2 * times, 3 * times],
                                {MEMOP: [[("8", times)]]})]).decode()


# How many times; the start of the file and what repeats; and a file that says the same once.
REPEATS = {
    "line": (2**20, lambda n: (b"f:1:1\n", b" 1: 1 g:1\n"), lambda n: f"f:1:1\n 1: {n} g:{n}\n"),
    "target": (2**21, lambda n: (b"f:1:1\n 1: 1", b" g:1"), lambda n: f"f:1:1\n 1: 1 g:{n}\n"),
    "vtable": (2**20, lambda n: (b"f:1:1\n", b" 1: vtables A:1 B:1\n"),
               lambda n: f"f:1:1\n 1: vtables A:{n} B:{n}\n"),
    "inlinee": (2**18, lambda n: (b"f:1:1\n", b" 1: g:1\n  1: 1\n"),
                lambda n: f"f:1:1\n 1: g:{n}\n  1: {n}\n"),
    "binary": (2**21, lambda n: (BINARY + NO_SUMMARY + NAME_TABLE, RECORD), sample_text),
    "extbinary": (2**21, lambda n: (with_last_section(FUNCTIONS, len(RECORD) * n), RECORD),
                  sample_text),
    "deflated": (2**21, deflated, sample_text),
    "raw": (2**17, lambda n: (b"", instr.raw([FUNCTION], compress=False)), instr_text),
    "instr-text": (2**16, lambda n: (b":ir", instr.text([FUNCTION], "")), instr_text),
    "fdata": (2**21, lambda n: (b"", b"1 f 0 1 g 0 0 1\n"), lambda n: f"1 f 0 1 g 0 0 {n}\n"),
}


@pytest.mark.parametrize("name", REPEATS)
def test_repeats_take_no_memory(name):
    times, parts, summed = REPEATS[name]
    head, unit = parts(times)
    many, once = repeated(head, unit, times), save("once", summed(times))
    form = ["-f", "text"] * (name != "fdata")
    least, _ = peak("merge", "-j1", *form, "-o", "expected", once, once)
    assert peak("merge", "-j1", *form, "-o", "sum", many, once)[0] < least + 28
    assert Path("sum").read_text() == Path("expected").read_text()


def test_a_repeated_symbol_is_listed_once():
    path = repeated(with_last_section(SYMBOLS, 2 * 2**16), b"s\0", 2**16)
    assert "a list of 1 symbol\n" in pgokit("show", path).stdout


@pytest.mark.parametrize("options", [[], ["--compress-all-sections"], ["--split-layout"]])
def test_llvms_sections_are_read_from_a_pipe(options):
    text = save("text", llvm_sample.text(1, probes=True))
    run("llvm-profdata", "merge", "--sample", "--extbinary", *options, text, "-o", "binary")
    piped = pgokit("merge", "-f", "text", "-o", "-", "-", "binary", text=False,
                   input=Path("binary").read_bytes())
    assert piped.stdout.decode() == pgokit("merge", "-o", "-", text, text).stdout


def raw_header(records):
    header = bytearray(instr.raw([FUNCTION])[:128])
    struct.pack_into("<Q", header, 24, records)
    return bytes(header)


PAST_LIMITS = {
    "names": (extbinary((NAMES, 0, 2**30)) + uleb(2**29), b"f\0",
              2**22, "more repeats than the limit of 1048576"),
    "name": (extbinary((NAMES, 0, 2**30)) + b"\1", b"f" * 64, 2**22, "limit of 64 MiB"),
    "sections": (EXTBINARY + words(2**40), bytes(32), 64, "more sections than the limit of 1024"),
    "section": (extbinary((FUNCTIONS, 0, 2**33)), RECORD, 64, "limit of 4 GiB"),
    "raw-size": (raw_header(2**40), bytes(64), 64, "limit of 2 GiB"),
    "raw-records": (raw_header(2**24), bytes(64), 2**21, "limit of 1000 times its size"),
    "counters": (b":ir\nf\n1\n16777217\n", b"1\n", 64, "limit of 16777216 counters"),
    "bitmap": (b":ir\nf\n1\n1\n1\n$67108865\n", b"0x1\n", 64, "67108864 bitmap bytes"),
    "values": (b":ir\nf\n1\n1\n1\n1\n0\n1\n4194305\n", b"g:1\n", 64, "4194304 values"),
    "traces": (b":ir\n:temporal_prof_traces\n9999999\n1\n", b"1\nf\n", 2**20 + 64,
               "traces than the limit of 1048576"),
}


@pytest.mark.parametrize("name", PAST_LIMITS)
def test_limits(name):
    head, unit, times, cause = PAST_LIMITS[name]
    message = pgokit("show", repeated(head, unit, times), status=2).stderr
    assert cause in message and "fix: " in message


WIDE = {
    "lines": ("f:1:1\n", " {0}: {1}\n"),
    "targets": ("f:1:1\n", " 1: {1} g{0}:{1}\n"),
    "vtables": ("f:1:1\n", " 1: vtables V{0}:{1}\n"),
    "inlinees": ("f:1:1\n", " 1: g{0}:{1}\n  1: {1}\n"),
    "contexts": ("", "[main:1 @ g{0}:2 @ leaf]:{1}:{1}\n 1: {1}\n"),
    "versions": ("", "f:{1}:{1}\n 1: {1}\n !CFGChecksum: {0}\n"),
}


@pytest.mark.parametrize("form", ["text", "binary"])
@pytest.mark.parametrize("name", WIDE)
def test_wide_functions_in_any_order(name, form):
    """Wide enough for an index. Three files with 1, 2 and 3 shares make one with 6."""
    head, entry = WIDE[name]
    keys = list(range(1, 3000))

    def write(path, share):
        entries = "".join(entry.format(key, key * share) for key in keys)
        return save(path, head.replace("1:1", f"{share}:{share}") + entries)

    expected = pgokit("merge", "-f", "text", "-o", "-", write("whole", 6)).stdout
    assert expected.count("\n") >= 3000 or name in ("targets", "vtables", "versions")
    for share in 1, 2, 3:
        random.Random(share).shuffle(keys)
        pgokit("merge", "-f", form, "-o", f"part{share}", write(f"text{share}", share))
    inputs = ["text1", "part2", "text3"] if name != "versions" else ["text1", "text2", "text3"]
    assert pgokit("merge", "-j3", "-f", "text", "-o", "-", *inputs).stdout == expected


def test_a_site_with_many_values_from_many_records():
    keys = list(range(2000)) * 2
    random.Random(1).shuffle(keys)
    records = [Function("f", 1, [1], {CALL: [[(f"g{key}", key + 1)]]}) for key in keys]
    path = save("values", instr.text(records))
    for inputs in [path], [path, path, path]:
        merged = pgokit("merge", "-o", "-", *inputs).stdout
        site = sorted((f"g{key}", 2 * len(inputs) * (key + 1)) for key in range(2000))
        assert instr.parse(merged)[1] == [Function("f", 1, [4000 * len(inputs)], {CALL: [site]})]
