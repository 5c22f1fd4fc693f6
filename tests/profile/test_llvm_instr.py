"""LLVM instrumentation profiles, made up for exact figures, conflicts, refusals and damage."""
import json
from dataclasses import replace

import pytest
from support import instr
from support.instr import CALL, EXTERNAL, IR, MEMOP, VTABLE, Function, words
from support.tools import pgokit, run

LARGEST = 2**64 - 3
PROGRAM = [
    Function("a.c;f", 2, [3]),
    Function("main", 1, [1, 20, 0], {CALL: [[(EXTERNAL, 1), (EXTERNAL, 2), ("a.c;f", 3)], []],
                                     MEMOP: [[("16", 5), ("8", 2)]]}),
]
WITH_BITMAP = Function("mcdc", 3, [4, 5], bitmap=b"\x05\x00\x81")
WITH_VTABLE = Function("virtual", 4, [9], {VTABLE: [[("_ZTV1A", 7), ("_ZTV1B", 2)]]})


class Merger:
    def __init__(self, folder):
        self.folder, self.output = folder, folder / "out"

    def files(self, *contents):
        paths = [self.folder / f"in{number}" for number in range(len(contents))]
        for path, content in zip(paths, contents):
            path.write_bytes(content)
        return paths

    def __call__(self, *contents, options=(), format="llvm-instr-text", warnings=()):
        result = pgokit("merge", "--json", "-o", self.output, "-f", format, *options,
                        *self.files(*contents))
        self.report = json.loads(result.stdout)
        assert sorted(finding["id"] for finding in self.report["findings"]) == sorted(warnings)
        if format == "llvm-instr":
            return self.output.read_bytes()
        return instr.parse(self.output.read_text())[1]

    def refusal(self, *contents, options=()):
        self.output.unlink(missing_ok=True)
        message = pgokit("merge", "-o", self.output, *options, *self.files(*contents),
                         status=2).stderr
        assert "fix: " in message and not self.output.exists()
        return message

    def by_llvm(self, content, release=22):
        options = ["--keep-vtable-symbols"] * (release >= 19)
        result = run(f"llvm-profdata-{release}", "merge", "--text", *options, *self.files(content))
        return instr.parse(result.stdout)[1]


@pytest.fixture
def merge(tmp_path):
    return Merger(tmp_path)


@pytest.mark.parametrize("pointer_size", [4, 8])
@pytest.mark.parametrize("version, release", [(8, 14), (9, None), (10, 22)])
def test_raw_layouts(merge, version, release, pointer_size):
    functions = PROGRAM + [WITH_BITMAP, WITH_VTABLE][:version - 8]
    content = instr.raw(functions, version, pointer_size=pointer_size, compress=pointer_size == 8,
                        vtables=["_ZTV1A", "_ZTV1B"] * (version == 10))
    assert merge(content, warnings=["version-left-out"] * (version == 9)) == functions
    if release:
        assert merge.by_llvm(content, release) == functions


@pytest.mark.parametrize("version", range(1, 14))
def test_indexed_versions(merge, version):
    functions = [f if version >= 3 else replace(f, values={}) for f in PROGRAM]
    content = instr.indexed(functions, version)
    assert merge(content) == merge.by_llvm(content) == functions
    assert merge(content, format="llvm-instr")[8] == max(version, 7)


def test_indexed_version_14_is_written_as_13(merge):
    functions = [*PROGRAM, WITH_BITMAP]
    content = merge(instr.indexed(functions, 14), format="llvm-instr")
    assert content[8] == 13 and merge.by_llvm(content) == functions


def test_concatenated_profiles_add_up(merge):
    first, second = Function("f", 1, [1, 2], bitmap=b"\1"), Function("f", 1, [10, 20], bitmap=b"\4")
    content = instr.raw([first]) + bytes(16) + instr.raw([*PROGRAM, second])
    assert merge(content) == [PROGRAM[0], Function("f", 1, [11, 22], bitmap=b"\5"), PROGRAM[1]]
    assert "front-end" in merge.refusal(instr.raw([first]) + instr.raw([first], flags=0))


def test_a_new_target_gets_its_weight(merge):
    """llvm-profdata 14 to 22 add it unweighted."""
    def calling(*site):
        return Function("f", 1, [1], {CALL: [list(site)]})

    first, second = merge.files(instr.text([calling(("a", 9), ("c", 1))]),
                                instr.text([calling(("b", 9), ("c", 1))]))
    pgokit("merge", "-o", merge.output, "-w", f"10,{first}", "-w", f"10,{second}")
    [function] = instr.parse(merge.output.read_text())[1]
    assert function.values == {CALL: [[("a", 90), ("b", 90), ("c", 20)]]}


def test_unknown_targets_do_not_become_one_hot_target(merge):
    [_, main] = merge(instr.raw(PROGRAM), instr.text(PROGRAM))
    assert main.values[CALL][0] == [(EXTERNAL, 2), (EXTERNAL, 4), ("a.c;f", 6)]


def test_both_hashes_are_kept_and_reported(merge):
    old, new = Function("f", 1, [5]), Function("f", 2, [7, 8])
    content = merge(instr.text([new]), instr.text([old]), format="llvm-instr",
                    warnings=["conflicts"])
    [conflict] = merge.report["conflicts"]
    assert conflict["name"] == "f" and "0x1, 0x2" in conflict["outcome"]
    assert merge.by_llvm(content) == [old, new]


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (2, 0, 1)])
def test_the_heaviest_shape_in_sum_is_kept(merge, order):
    inputs = [instr.text([Function("f", 1, counters)]) for counters in ([6], [5, 5], [6])]
    assert merge(*(inputs[i] for i in order), warnings=["conflicts"]) == [Function("f", 1, [12])]
    assert "dropped that with 2 counters (total 10)" in merge.report["conflicts"][0]["outcome"]


def test_counts_saturate_below_the_marks(merge):
    big = instr.text([Function("f", 1, [2**63, 1], {MEMOP: [[("8", 2**63)]]})])
    assert merge(big, big, warnings=["saturated"]) == [
        Function("f", 1, [LARGEST, 2], {MEMOP: [[("8", LARGEST)]]})]


def test_marks_of_hot_and_warm_are_not_counts(merge):
    hot, warm = (instr.text([Function("f", 1, [2**64 - mark, 0]), Function("g", 1, [3])])
                 for mark in (1, 2))
    assert merge(warm, hot) == [Function("f", 1, [2**64 - 1, 0]), Function("g", 1, [6])]
    assert json.loads(pgokit("show", "--json", merge.output).stdout)["total"] == 6


def test_a_site_keeps_its_255_hottest_values(merge):
    site = [(str(size), size) for size in range(1, 301)]
    content = merge(instr.text([Function("f", 1, [1], {MEMOP: [site, [("7", 7)]]})]),
                    format="llvm-instr", warnings=["values-left-out"])
    assert merge.by_llvm(content)[0].values == {MEMOP: [sorted(site[45:]), [("7", 7)]]}


def local(separator, count=1):
    name = f"src/a.c{separator}f"
    return [Function("-[View x:y:]", 3, [count]),
            Function("main", 1, [count], {CALL: [[(name, count)]]}), Function(name, 2, [count])]


def test_local_names_suit_the_release(merge):
    assert merge(instr.text(local(";")), options=["--llvm-version", 17]) == local(":")
    assert merge(instr.text(local(":")), options=["--llvm-version", 18]) == local(";")
    assert merge(instr.text(local(":")), instr.text(local(";"))) == local(";", 2)
    assert merge(instr.text(local(":"), ":fe"), options=["--llvm-version", 22]) == local(":")


@pytest.mark.parametrize("release, version, lost", [
    (14, 7, ["traces", "bitmaps", "vtables"]), (15, 8, ["traces", "bitmaps", "vtables"]),
    (16, 9, ["traces", "bitmaps", "vtables"]), (17, 10, ["bitmaps", "vtables"]),
    (18, 11, ["bitmaps", "vtables"]), (19, 12, []), (21, 12, []), (22, 13, []), (30, 13, [])])
def test_what_a_release_cannot_hold_is_named(merge, release, version, lost):
    functions = [WITH_BITMAP, WITH_VTABLE]
    source = instr.text(functions, ":ir\n:temporal_prof_traces\n1\n1\n1\nvirtual,mcdc")
    content = merge(source, format="llvm-instr", options=["--llvm-version", release],
                    warnings=["vtables-dropped" if what == "vtables" else f"{what}-left-out"
                              for what in lost])
    assert content[8] == version
    assert merge.by_llvm(content) == [replace(f, values={}, bitmap=b"") if lost else f
                                      for f in functions]


def test_an_old_front_end_keeps_its_version(merge):
    """Clang chooses its hash function by the profile's version."""
    old = instr.indexed(PROGRAM, 5, flags=0)
    content = merge(old, format="llvm-instr", options=["--llvm-version", 22])
    assert content[8] == 5 and merge.by_llvm(content) == PROGRAM
    assert "indexed version 5" in merge.refusal(old, instr.indexed(PROGRAM, 7, flags=0))


@pytest.mark.parametrize("flags, cause", [
    (0, "front-end"), (IR | instr.BYTES, "coverage bytes"),
    (IR | instr.ENTRY_FIRST, "-pgo-instrument-entry"), (IR | 1 << 55, "loop-entries")])
def test_unlike_profiles_are_refused(merge, flags, cause):
    message = merge.refusal(instr.raw(PROGRAM), instr.raw(PROGRAM, flags=flags))
    assert cause in message and "in0" in message and "in1" in message


def patched(content, offset, number):
    return content[:offset] + words(number) + content[offset + 8:]


RAW, INDEXED = instr.raw(PROGRAM), instr.indexed(PROGRAM, 12)
REFUSALS = {
    "raw version 12 is not among 8 to 11": patched(RAW, 8, 12),
    "raw version 7": patched(RAW, 8, 7),
    "indexed version 0": patched(INDEXED, 8, 0),
    "offset 0x8: the version has unknown flags": patched(RAW, 8, 1 << 40 | 10),
    "big-endian": RAW[7::-1] + RAW[8:],
    "correlation with debug information": instr.raw(PROGRAM, flags=IR | instr.CORRELATED),
    "correlation with its binary": patched(RAW, 24, 0),
    "the section of counters is cut short": patched(RAW, 40, 2**61),
    "offset 0x80: a function's name is not among": patched(RAW, 0x80, 1),
    "offset 0x80: a function's counters lie outside": patched(RAW, 0x90, 0),
    "compressed data is corrupt": patched(RAW, 0x128, 0),
    "-disable-vp": RAW[:-len(instr.value_data(PROGRAM[1], {}))],
    "lacks the magic number": RAW + b"some trailing bytes",
    "name does not match its MD5": INDEXED.replace(b"main", b"mein"),
    "counts 3 names, but has 2": patched(INDEXED, len(INDEXED) - 32, 3),
    "line 6: expected a counter, found the end": b":ir\nf\n1\n2\n7\n",
    "line 5: expected a counter, found '18446744073709551616'": b":ir\nf\n1\n1\n%d\n" % 2**64,
    "line 1: expected a known flag": b":future\nf\n1\n1\n1\n",
    "line 10: expected SIZE:COUNT": b":ir\nf\n1\n1\n1\n1\n1\n1\n1\nbig:3\n",
    "line 6: expected a function's name": b":ir\nf\n1\n1\n1\n:fe\ng\n1\n1\n1\n",
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_refusals(merge, cause):
    message = merge.refusal(REFUSALS[cause])
    assert cause in message and "in0" in message


def test_what_cannot_be_written_is_refused(merge):
    assert "too old" in merge.refusal(RAW, options=["--llvm-version", 13])
    assert "would misread" in merge.refusal(instr.raw(PROGRAM, flags=IR | 1 << 55),
                                            options=["--llvm-version", 19])
    assert "as text" in merge.refusal(instr.raw([Function("two\nlines", 1, [1])]),
                                      options=["-f", "llvm-instr-text"])


def test_every_cut_is_noticed(merge):
    cuts = [content[:size] for content in (RAW, merge(RAW, format="llvm-instr"),
                                           instr.indexed([WITH_BITMAP], 14))
            for size in range(8, len(content))]
    result = pgokit("merge", "--json", "--keep-going", "-o", merge.output, *merge.files(RAW, *cuts))
    assert len(json.loads(result.stdout)["skipped"]) == len(cuts)


def test_text_as_editors_leave_it(merge):
    functions = [Function("$s4main3fooyyF", 9, [1]), *PROGRAM, WITH_BITMAP]
    content = instr.text(functions[::-1], "# no flags").rstrip()
    assert merge(b"\xef\xbb\xbf\r\n" + content.replace(b"\n", b"\r\n\r\n")) == functions


@pytest.mark.parametrize("header, entries", [(":fe", 3), (":ir\n:entry_first", 3), (":ir", None)])
def test_entry_counts_are_given_only_where_known(merge, header, entries):
    [path] = merge.files(instr.text([Function("f", 1, [3, 90])], header))
    [function] = json.loads(pgokit("show", "--json", path).stdout)["hottest"]
    assert function.get("entry_count") == entries
