"""Each kind of profile is read in its newest known version, and refused by name in the next.

test_iprof.py and test_counts.py do that for theirs. For the sections of binaries, see
test_propeller.py, test_probe_sections.py, test_odd_binaries.py and test_debug_layouts.py.
"""
import re
import struct

import pytest

from kinds import bolt_yaml, gcc_afdo, gcda, llvm_sample
from support import instr, memprof
from support.memprof import Context, Frame
from support.programs import WORKLOAD, build
from support.toolbox import report
from support.tools import pgokit, run
from support.toy import store

COUNTERS = [instr.Function("main", 1, [1, 20], bitmap=b"\5")]
SUMMARY, NAMES, FUNCTIONS, SYMBOL_LIST = 0, 1, 4, 5  # rows of a sample profile's table of sections


def patched(content, offset, number, size="I"):
    changed = bytearray(content)
    struct.pack_into("<" + size, changed, offset, number)
    return bytes(changed)


def written(folder, text, *options):
    pgokit("merge", "-o", folder / "written", *options, store(folder / "text", text))
    return (folder / "written").read_bytes()


def samples(folder):
    return written(folder, llvm_sample.text(1), "-f", "llvm")


def with_flags(content, row, flags):
    return patched(content, 18 + 32 * row + 12, flags)


def with_symbol_list(folder):
    """The section is given the last byte of the file, so that it is not empty."""
    content = samples(folder)
    row = 18 + 32 * SYMBOL_LIST
    return patched(patched(content, row + 16, len(content)), row + 24, 8) + b"symbols\0"


def heap(folder):
    return written(folder, memprof.yaml([Context([Frame("f")])]), "--llvm-version", 22)


def heap_section(folder, version):
    content = heap(folder)
    return patched(content, struct.unpack_from("<Q", content, 40)[0], version)


def uniformity(size):
    """The size of those bits stands before the last record's empty value profile."""
    content = instr.indexed(COUNTERS, 14)
    return patched(content, content.rindex(struct.pack("<QII", 0, 8, 0)), size)


def clusters(version):
    return f"# made by a tool\r\nv{version}\r\nf main\r\nc0 1\r\n"


# How to make a file with a number in it; the newest known number; the next; and its refusal.
CASES = {
    "indexed": (lambda _, n: instr.indexed(COUNTERS, n), 14, 15, "indexed version 15"),
    "indexed-flag": (lambda _, n: instr.indexed(COUNTERS, 14, instr.IR | 1 << n), 55, 54,
                     "unknown flags 0x40000000000000"),
    "indexed-gpu": (lambda _, n: uniformity(n), 0, 1, "main has a GPU's uniformity bits"),
    "raw": (lambda _, n: patched(instr.raw(COUNTERS), 8, n), 10, 12, "raw version 12"),
    "raw-flag": (lambda _, n: instr.raw(COUNTERS, flags=instr.IR | 1 << n), 55, 54,
                 "unknown flags 0x40000000000000"),
    "sample": (lambda at, n: patched(samples(at), 9, n, "B"), 104, 105, "the version is 105"),
    "sample-flag": (lambda at, n: with_flags(samples(at), SUMMARY, n), 1, 64, "unknown flags"),
    "sample-names": (lambda at, n: with_flags(samples(at), NAMES, n), 0, 8, "MD5-indexed tables"),
    "sample-symbols": (lambda at, n: with_flags(with_symbol_list(at), SYMBOL_LIST, n), 0, 1,
                       "symbol list is of MD5 hashes"),
    "sample-section": (lambda at, n: patched(samples(at), 18 + 32 * FUNCTIONS, n), 32, 33,
                       "functions are in a section of the unknown type 33"),
    "heap-raw": (lambda _, n: memprof.raw({(0x1100,): 1}, version=n), 5, 6, "MemProf version 6"),
    "heap-section": (heap_section, 4, 5, "MemProf version 5"),
    "heap-indexed": (lambda at, n: patched(heap(at), 8, n), 14, 15, "indexed version 15"),
    "heap-flag": (lambda at, n: patched(heap(at), 12, 1 << 30 | n), 0, 1, "unknown flags"),
    "gcda": (lambda _, n: gcda.file(gcda.function(1, arcs=[1]), version=n), "B62*", "B70e",
             "GCC 17.0 (experimental)"),
    "afdo": (lambda _, n: patched(gcc_afdo.encode(gcc_afdo.program(1), 3), 4, n), 3, 4,
             "the version is 4"),
    "bolt-yaml": (lambda _, n: bolt_yaml.text(1).replace("version: 1", f"version: {n}"), 1, 2,
                  "profile-version is 2"),
    "clusters": (lambda _, n: clusters(n), 1, 2, "cluster file is of version 2"),
}


@pytest.mark.parametrize("case", CASES)
def test_what_is_too_new_is_refused_by_name(tmp_path, case):
    make, known, unknown, cause = CASES[case]
    assert report("show", store(tmp_path / "known", make(tmp_path, known)))["total"] > 0
    path, output = store(tmp_path / "unknown", make(tmp_path, unknown)), tmp_path / "out"
    for command in [["show"], ["merge", "-o", output], *[["memprof", "dump"]] * ("heap" in case)]:
        [finding] = report(*command, path, status=2)["findings"]
        assert finding["id"] == "unsupported" and finding["fix"]
        assert cause in finding["message"] and str(path) in finding["message"]
    assert not output.exists()


@pytest.mark.parametrize("case", ["indexed", "sample", "heap-indexed"])
def test_doctor_says_who_reads_the_newest_and_merge_writes_it_for_older_ones(tmp_path, case):
    make, newest, *_ = CASES[case]
    new, old = store(tmp_path / "new", make(tmp_path, newest)), tmp_path / "old"
    pgokit("merge", "--llvm-version", 19, "-o", old, new)
    assert "23 or later" in report("doctor", new)["readers"]
    assert re.search(r"\b1[49] (or later|to)", report("doctor", old)["readers"])


def test_notes_of_a_newer_gcc_are_refused_by_name(tmp_path):
    run(build(tmp_path / "program", "gcc", "--coverage", *WORKLOAD), 1)
    notes = tmp_path / "program-machine.gcno"
    notes.write_bytes(patched(notes.read_bytes(), 4, int.from_bytes(b"B71*", "big")))
    assert "GCC 17.1" in pgokit("coverage", notes.with_suffix(".gcda"), "-o", tmp_path / "out",
                                status=2).stderr


def test_a_link_order_may_start_with_a_name_like_a_version(tmp_path):
    assert report("show", store(tmp_path / "order", "v2\nf\nmain\n"))["functions"] == 3


@pytest.mark.parametrize(("text", "old", "new"), [
    ("no_lbr cycles:u instructions\n1 main 4 3\n", "no_lbr", "no_brstack"),
    (bolt_yaml.text(1), "lbr", "brstack")], ids=["fdata", "yaml"])
def test_bolts_new_words_are_read_and_its_old_ones_written(tmp_path, text, old, new):
    """Every release reads the old ones."""
    expected = written(tmp_path, text)
    assert old.encode() in expected and written(tmp_path, text.replace(old, new)) == expected
