"""LLVM sample profiles, against llvm-profdata and three releases of clang."""
import json
import re
import struct

import pytest

from kinds.llvm_sample import text
from support.tools import pgokit, run, shared, save

SORTS = {"lines": {}, "probes": {"probes": True}, "contexts": {"contexts": True},
         "probe-contexts": {"probes": True, "contexts": True}}
SHARED_FILES = [
    *(f"corpus/llvm-sample/android-{name}.afdo" for name in ["keystore2", "libbinder", "liblog"]),
    *(f"samples/llvm-sample/{name}" for name in [
        "a.prof", "a10.prof", "b.prof", "p1.prof", "p2.prof", "merge.3a-b.prof", "a.binary",
        "a.extbinary"])]
VTABLES = "f:9:1\n 1: 4 g:4\n 1: vtables _ZTV1A:1 _ZTV1B:3\n 2: g:5\n  1: 5\n  1: vtables B:5\n"
WITH_VTABLES = "--extbinary-write-vtable-type-prof"
TABLE = 18  # where the table of sections starts
NAMES, MD5, UNIQUE_SUFFIX = 2, 3, 4  # a section, and its flags

pytestmark = pytest.mark.usefixtures("in_scratch")


def load(name):
    with open(name, "rb") as file:
        return file.read()


def profdata(*arguments):
    return run("llvm-profdata", "merge", "--sample", *arguments).stdout


def as_text(*arguments):
    return profdata("--text", *arguments)


def merged(*arguments):
    return pgokit("merge", "-f", "llvm-text", "-o", "-", *arguments).stdout


def refusal(*arguments):
    return pgokit("merge", "-o", "refused", *arguments, status=2).stderr


def sections(path):
    """The flags of each section that has any, less those of storage."""
    data = load(path)
    entries = (struct.unpack_from("<4Q", data, TABLE + 32 * i) for i in range(data[TABLE - 8]))
    return {kind: flags >> 32 for kind, flags, _, _ in entries if flags >> 32}


def summary_section(path):
    data = load(path)
    _, _, offset, size = struct.unpack_from("<4Q", data, TABLE)
    return data[offset:][:size]


def check_summary(path):
    """Ours, as shown and as stored, against the one that llvm-profdata computes."""
    profdata("--extbinary", path, "-o", "theirs")
    pgokit("merge", "-f", "llvm", "-o", "ours", path)
    numbers, number, shift = [], 0, 0
    for byte in summary_section("theirs"):
        number, shift = number | (byte & 127) << shift, shift + 7
        if byte < 128:
            numbers.append(number)
            number = shift = 0
    shown = json.loads(pgokit("show", "--json", path).stdout)
    assert (shown["total"], shown["functions"]) == (numbers[0], numbers[4])
    assert [row[key] for row in shown["summary"]
            for key in ["cutoff", "min_count", "sites"]] == numbers[6:]
    assert summary_section("ours") == summary_section("theirs")


@pytest.mark.parametrize("name", SHARED_FILES)
def test_shared_files(name):
    path = shared(name)
    check_summary(path)
    assert as_text("ours") == as_text(path) == merged(path)
    assert sections("ours") == sections("theirs")


@pytest.mark.parametrize("sort", SORTS)
def test_weighted_merge_equals_llvm_profdatas(sort):
    a, b = (save(f"{seed}.prof", text(seed, **SORTS[sort])) for seed in (1, 2))
    expected = as_text(f"--weighted-input=3,{a}", b)
    for format in ["llvm", "llvm-text"]:
        pgokit("merge", "-f", format, "-o", "sum", "-w", f"3,{a}", b)
        assert as_text("sum") == expected
    check_summary("sum")


@pytest.mark.parametrize("sort, options", [
    *((sort, options) for sort in SORTS
      for options in ["", "--compress-all-sections", "--use-md5", "--gen-partial-profile"]),
    ("lines", "--split-layout"), ("probes", "--split-layout --compress-all-sections"),
    ("probe-contexts", "--convert-sample-profile-layout=nest")])
def test_extbinary_round_trip(sort, options):
    profdata("--extbinary", *options.split(), save("a.prof", text(3, **SORTS[sort])), "-o", "a")
    pgokit("merge", "-o", "b", "a")
    assert as_text("b") == as_text("a")
    assert sections("b") == sections("a")


def test_counts_duplicated_into_the_base_count_once():
    check_summary(save("a", "f:9:1\n 1: 4\n 2: g:5\n  1: 5\n  !Attributes: 6\ng:5:1\n 1: 5\n"))
    assert as_text("ours") == as_text("a")


def test_symbol_lists_are_united():
    for name, symbols in [("a", "x\ny\n"), ("b", "y\nz\n")]:
        profdata("--extbinary", "--compress-all-sections", "--prof-sym-list", save("list", symbols),
                 save("text", text(1)), "-o", name)
    pgokit("merge", "-o", "sum", "a", "b")
    shown = run("llvm-profdata", "show", "--sample", "--show-prof-sym-list", "sum").stdout
    assert shown.endswith("=\nx\ny\nz\n")
    assert "the symbol list" in pgokit("merge", "-f", "llvm-text", "-o", "text", "sum").stderr


def test_vtables():
    profdata("--extbinary", WITH_VTABLES, save("a.prof", VTABLES), "-o", "a")
    assert merged("a") == VTABLES
    pgokit("merge", "-o", "sum", "-w", "2,a", "a.prof")
    assert as_text("sum") == as_text("--weighted-input=3,a.prof") and "B:15" in as_text("sum")
    assert "left out" in pgokit("merge", "--llvm-version", 19, "-o", "old", "a").stderr
    assert merged("old") == re.sub(r".*vtables.*\n", "", VTABLES)


@pytest.mark.parametrize("sort", ["lines", "probe-contexts"])
def test_named_inputs_join_md5_inputs(sort):
    """llvm-profdata keeps an inlinee or a target twice, once by name and once by hash."""
    a, b = (save(f"{seed}.prof", text(seed, **SORTS[sort])) for seed in (1, 2))
    profdata("--extbinary", "--use-md5", a, "-o", "hashed")
    profdata("--extbinary", "--use-md5", a, b, "-o", "expected")
    pgokit("merge", "-o", "one", "hashed", b)
    pgokit("merge", "-o", "other", b, "hashed")
    assert load("one") == load("other")
    assert as_text("one") == as_text("expected")
    # It also omits the flag without which clang strips .__uniq.N from a name before hashing it.
    assert sections("one") == sections("expected") | {NAMES: MD5 | UNIQUE_SUFFIX}
    assert "MD5" in refusal("-f", "llvm-text", "one")


@pytest.mark.parametrize("first, second", [
    ("lines", "probes"), ("probes", "probe-contexts"), ("contexts", "lines")])
def test_unlike_sorts_do_not_mix(first, second):
    texts = [text(1, **SORTS[sort]) for sort in (first, second)]
    said = refusal(save("one.prof", texts[0]), save("other.prof", texts[1]))
    assert "one.prof" in said and "other.prof" in said
    assert "only some functions have" in refusal(save("both", "".join(texts)))


@pytest.mark.parametrize("template", [
    "f:{n}:0\n 1: {n}\n !CFGChecksum: {sum}\n",
    "main:{n}:0\n 1: f:{n}\n  1: {n}\n  !CFGChecksum: {sum}\n !CFGChecksum: 9\n",
    "[f]:{n}:0\n 1: {n}\n !CFGChecksum: {sum}\n"])
def test_the_heaviest_checksum_wins_in_any_order(template):
    """llvm-profdata keeps the first."""
    for name, n, checksum in [("a", 5, 1), ("b", 3, 2), ("c", 4, 2)]:
        save(name, template.format(n=n, sum=checksum))
    for order in ["abc", "bac", "cba"]:
        report = json.loads(pgokit("merge", "--json", "-o", "sum", *order).stdout)
        assert [conflict["name"] for conflict in report["conflicts"]] == ["f"]
        assert load("sum").decode() == template.format(n=7, sum=2)


def test_a_dropped_context_keeps_the_contexts_that_it_calls():
    inner = "[f:1 @ g]:1:0\n 1: 1\n !CFGChecksum: 3\n"
    light, heavy = (f"[f]:{n}:0\n 1: {n}\n !CFGChecksum: {n}\n" for n in (2, 8))
    a, b = save("a", light + inner), save("b", heavy)
    assert merged(a, b) == merged(b, a) == heavy + inner


def test_saturation():
    save("a", "f:{0}:{0}\n 1: {0} g:{0}\n".format(2**63))
    result = pgokit("merge", "-o", "-", "a", "a")
    assert result.stdout == "f:{0}:{0}\n 1: {0} g:{0}\n".format(2**64 - 1)
    assert "warning" in result.stderr


def test_untidy_text():
    untidy = "\ufeff# note\r\n\r\nf:3:1\r\n 2: 1 a::b c:1  d:2\r\n\r\n 1: 1\r\n 2: 1 d:1\r\nf:1:0"
    assert merged(save("a", untidy)) == "f:4:1\n 1: 1\n 2: 2 d:3 a::b c:1\n"
    assert "lone carriage return" in refusal(save("a", "f:1:1\r 1: 1\r"))


@pytest.mark.parametrize("line, message", [
    (" 1: 5 g", "a target"), (" x: 5", "a location"), ("   1: 5", "one blank"),
    (f" 1: {2**64}", "a count"), (f" {2**32}: 1", "a location"), ("g:1", "a function"),
    (" !New: 1", "!CFGChecksum"), (" 1: g", "an inlinee")])
def test_damaged_text(line, message):
    assert re.search(f"a: line 2: expected .*{message}", refusal(save("a", f"f:1:1\n{line}\n")))


def test_nesting_limit():
    def nested(depth):
        return "f:1:1\n" + "".join(" " * level + "1: f:1\n" for level in range(1, depth))
    pgokit("merge", "-f", "llvm", "-o", "b", save("a", nested(4096)))
    assert merged("b") == nested(4096)
    assert "limit of 4096" in refusal(save("a", nested(4097)))


@pytest.mark.parametrize("options", ["--binary", "--extbinary", "--compress-all-sections"])
def test_cut_files(options):
    profdata(options, save("a.prof", "f:2:1\n 1: 2 g:2\ng:1:1\n 1: 1\n"), "-o", "whole")
    data = load("whole")
    for size in [*range(9, len(data), 23), *range(len(data) - 12, len(data))]:
        assert re.search(r"cut: .*offset 0x\w+: .*cut short", refusal(save("cut", data[:size])))


@pytest.mark.parametrize("offset, byte, message", [
    (9, 102, "the version is 102"), (TABLE + 15, 1, "summary section has the unknown flags"),
    (0, 0x82, "compact binary")])
def test_unknown_binary(offset, byte, message):
    profdata("--extbinary", save("a.prof", text(1)), "-o", "a")
    data = bytearray(load("a"))
    data[offset] = byte
    assert message in refusal(save("a", data))


def test_an_unknown_section_is_reported_with_its_file():
    profdata("--extbinary", save("a.prof", text(1)), "-o", "a")
    data = bytearray(load("a"))
    data[TABLE] = 19
    assert "odd: a section of the unknown type 19" in pgokit("show", save("odd", data)).stderr


@pytest.mark.parametrize("release", [14, 19, 22])
@pytest.mark.parametrize("format", ["llvm", "llvm-text", "md5"])
def test_clang_takes_the_merged_counts(release, format):
    save("a.c", "void g(void);\nvoid f(void) {\n  g();\n}\n")
    save("a", "f:100:100\n 1: 100\n 1: vtables _ZTV1A:1\n")
    profdata("--extbinary", *["--use-md5"] * (format == "md5"), "a", "-o", "b")
    pgokit("merge", "-f", format.replace("md5", "llvm"), "--llvm-version", release, "-o", "sum",
           "-w", "6,a", "b")
    code = run(f"clang-{release}", "-O2", "-g", "-Werror", "-fprofile-sample-use=sum", "-S",
               "-emit-llvm", "a.c", "-o", "-").stdout
    assert re.search(r'"function_entry_count", i64 70[01]\b', code)


@pytest.mark.parametrize("name", ["header", "MemprofProfile", "HeapProfileRecords",
                                  "DataAccessProfiles"])
def test_a_function_named_like_a_key_does_not_make_it_yaml(name):
    profile = f"{name}:9:1\n 1: 9\n"
    assert merged(save("a", profile)) == profile
