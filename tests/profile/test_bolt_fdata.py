"""BOLT's fdata: against merge-fdata and llvm-bolt, and on made-up files."""
from collections import Counter

import pytest

from kinds import bolt_fdata
from support.bolt import as_bolt_sees_it, profile_choices
from support.toolbox import finding_ids, report, totals
from support.tools import pgokit, run, shared

SAMPLES = ["bat", "big", "m1", "m2", "mem", "n1", "n2", "two", "v19.merged", "v22.merged", "w0",
           "w1"]


def records(text):
    """Each count by its place, and the lines of the header."""
    found = Counter()
    for line in text.splitlines():
        words = line.split()
        if not words[0].isdigit():
            found[line] = 1
        elif len(words) == 8:
            found[(*words[:6], "mispredicted")] += int(words[6])
            found[tuple(words[:6])] += int(words[7])
        else:
            found[tuple(words[:-1])] += int(words[-1])
    return found


@pytest.fixture
def merge(tmp_path):
    def merge(*texts, status=0):
        paths = [tmp_path / f"{number}.fdata" for number in range(len(texts))]
        for path, text in zip(paths, texts):
            path.write_bytes(text.encode())
        result = report("merge", "-o", tmp_path / "out", *paths, status=status)
        assert (tmp_path / "out").exists() == (status == 0)
        return result["findings"][0] if status else (tmp_path / "out").read_text()
    return merge


@pytest.mark.parametrize("name", ["corpus/bolt/python3.8.6.fdata",
                                  "corpus/bolt/libjulia.merged.fdata.zst",
                                  *(f"samples/bolt/{name}.fdata" for name in SAMPLES)])
def test_real_files_survive_a_round_trip(name):
    path = shared(name)
    original = records(run("zstd", "-dcf", path).stdout)
    assert records(pgokit("merge", "-o", "-", path).stdout) == original
    shown = report("show", path)
    assert shown["format"] == "bolt"
    assert shown["total"] == sum(count for key, count in original.items()
                                 if key[0] in "012" and key[-1] != "mispredicted")


def test_the_sum_is_merge_fdatas_and_llvm_bolt_takes_it(tmp_path):
    binary, profiles = profile_choices(tmp_path)
    merged = tmp_path / "merged.fdata"
    pgokit("merge", "-o", merged, f"-w3,{profiles[0]}", profiles[1])
    theirs = run("merge-fdata", *[profiles[0]] * 3, profiles[1]).stdout
    assert records(merged.read_text()) == records(theirs)
    seen = as_bolt_sees_it(binary, merged, tmp_path / "seen.yaml").read_text()
    assert all(f"cnt: {count} " in seen for count in (27000, 9000, 4000))

    saturated = report("merge", "-o", merged, f"-w{2**60},{profiles[0]}")
    assert finding_ids(saturated) == ["saturated"]
    assert str(2**63 - 1) in as_bolt_sees_it(binary, merged, tmp_path / "seen.yaml").read_text()

    merged.write_text(f"1 main 0 1 main 0 0 {2**63}\n")
    refused = run("llvm-bolt", binary, "-data", merged, "-o", tmp_path / "no", status=1)
    assert "expected decimal number" in refused.stderr

    (tmp_path / "samples").write_text("boltedcollection\nno_lbr cycles:\n1 main 0 77\n")
    pgokit("merge", "-o", merged, tmp_path / "samples")
    assert "events:" in as_bolt_sees_it(binary, merged, tmp_path / "seen.yaml").read_text()


def test_counts_do_not_wrap(merge):
    """merge-fdata gives 1."""
    assert merge(f"1 f 0 1 g 0 0 {2**64 - 1}\n", "1 f 0 1 g 0 0 2\n").split()[-1] == str(2**64 - 1)


def test_repeated_records_add_up_in_a_file_of_any_length(merge):
    for count in 3, 2**20 + 3:
        assert merge("1 f 0 1 g 0 1 2\n" * count) == f"1 f 0 1 g 0 {count} {2 * count}\n"


def test_memory_records_come_last(merge):
    assert merge("4 a 8 3 [unknown] 10 9\n", "2 z 0 0 libc.so 5 1 2\n4 a 8 3 [unknown] 10 1\n") == (
        "2 z 0 0 libc.so 5 1 2\n4 a 8 3 [unknown] 10 10\n")


def test_events_are_kept(merge):
    """merge-fdata drops them."""
    assert merge("no_lbr\n1 f 4 1\n", "no_lbr cycles:u:\n1 f 4 2\n", "no_lbr cycles:\n1 f 4 4") == (
        "no_lbr cycles: cycles:u:\n1 f 4 7\n")


@pytest.mark.parametrize("first, second, word", [
    ("1 f 0 1 g 0 0 1", "no_lbr\n1 f 4 1", "no_lbr"),
    ("1 f 0 1 g 0 0 1", "boltedcollection\n1 f 0 1 g 0 0 1", "boltedcollection"),
    ("no_lbr cycles:\n1 f 4 1", "no_lbr cpu-clock:\n1 f 4 1", "cpu-clock"),
])
def test_modes_do_not_mix(merge, first, second, word):
    for texts in (first, second), (second, first):
        error = merge(*texts, status=2)
        assert error["id"] == "unlike-profiles" and word in error["message"]


def test_line_endings_do_not_matter(merge):
    text = bolt_fdata.text(1)
    assert merge("\ufeff\r\n" + text.replace("\n", "\r\n\r\n").rstrip()) == merge(text)
    assert r"with\ space" in merge(text)


@pytest.mark.parametrize("line, expected", [
    ("1 f 0 1 g 0 0", "a count"), ("1 f 0 1 g 0 0 -1", "a count"), ("1 f 0 1 g 0 0 1x", "a count"),
    (f"1 f 0 1 g 0 0 {2**64}", "a count"), ("1 f z 1 g 0 0 1", "a hexadecimal offset"),
    ("1 f 0 4 g 0 0 1", "0, 1 or 2"), ("4 f 0 1 g 0 1", "3, 4 or 5"), ("no_lbr", "a record"),
    ("1 f 0 1 g 0 0 1 1", "the end of the line"), ("1 f\\", "a character after the backslash"),
])
def test_damage_is_placed(merge, line, expected):
    error = merge(f"1 f 0 1 g 0 0 1\n{line}\n", status=2)
    assert f"0.fdata: line 2: expected {expected}" in error["message"]


def test_a_branch_belongs_to_its_source_unless_that_is_outside(tmp_path):
    (tmp_path / "p").write_text("0 [unknown] 0 1 f 0 0 2\n1 f 4 1 g/1 0 0 5\n1 g/1 1 1 g/1 9 0 3\n"
                                "4 f 8 3 [unknown] 10 100\n")
    assert totals(tmp_path / "p") == {"f": 7, "g/1": 3}


def test_other_kinds_see_the_bare_symbol(tmp_path):
    (tmp_path / "a").write_text("1 f/1 1 1 f/1 2 0 5\n1 g/x.c/2 1 1 g/x.c/2 2 0 15\n")
    (tmp_path / "b").write_text(":ir\nf\n1\n1\n1\n\ng\n1\n1\n3\n")
    assert report("overlap", tmp_path / "a", tmp_path / "b")["overlap"] == 100
