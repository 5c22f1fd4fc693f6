"""`overlap`, on profiles small enough to work out by hand."""
import re

import pytest

from support.toolbox import branches, counters, finding_ids, report
from support.tools import pgokit, run, shared


def losses(result, side):
    return {cause: shares[side] for cause, shares in result["loss"].items() if shares[side]}


def test_every_cause(tmp_path):
    a = counters(tmp_path / "a", {("same", 1): [30, 10], ("gone", 1): [5], ("edited", 1): [20],
                                  ("local.llvm.1", 1): [25], ("idle", 1): [10]})
    b = counters(tmp_path / "b", {("same", 1): [40, 60], ("new", 1): [20], ("edited", 2): [50],
                                  ("local.llvm.2", 1): [30], ("idle", 1): [0]})
    result = report("overlap", a, b)
    assert (result["overlap"], result["overlap_ignoring_renames"]) == (30, 45)
    assert losses(result, "a") == {"shifted": 10, "only_here": 15, "hash_changed": 20,
                                   "renamed": 25}
    assert losses(result, "b") == {"shifted": 20, "only_here": 10, "hash_changed": 25,
                                   "renamed": 15}
    assert [(each["name"], each["loss"]) for each in result["contributors"]] == [
        ("edited", 22.5), ("local.llvm.1", 20), ("same", 15), ("idle", 5), ("new", 5),
        ("gone", 2.5)]
    text = pgokit("overlap", a, b).stdout
    assert re.search("only in A +gone", text) and re.search("only in B +new", text)


@pytest.mark.parametrize(("old", "new", "cause"), [
    ("_ZN1a1f17h0123456789abcdefE", "_ZN1a1f17hfedcba9876543210E", "renamed"),
    ("a.1f-cgu.0;_ZN1a1f17h0123456789abcdefE", "a.2e-cgu.3;_ZN1a1f17h1123456789abcdefE", "renamed"),
    ("_RNvCs1234abcdEFG_1a1f", "_RNvCsZZ34abcdEFG_1a1f", "renamed"),
    ("f.__uniq.123", "f.__uniq.456.llvm.7", "renamed"),
    ("f", "f.llvm.7", "renamed"),
    ("A$$Lambda$12/0x00007f01.run", "A$$Lambda$7/0x00007e55.run", "renamed"),
    ("_ZN1a1f17h0123456789abcdefE", "_ZN1a1g17h0123456789abcdefE", "only_here"),
    ("a.c;f", "b.c;f", "only_here"),
    ("f.part.1", "f.part.2", "only_here"),
])
def test_what_counts_as_a_rename(tmp_path, old, new, cause):
    result = report("overlap", counters(tmp_path / "a", {(old, 1): [1]}),
                    counters(tmp_path / "b", {(new, 1): [1]}))
    assert losses(result, "a") == losses(result, "b") == {cause: 100}


def test_a_missing_instance_of_a_generic_was_not_renamed(tmp_path):
    one, other = ((f"_ZN1a1f17h{digit * 16}E", 1) for digit in "12")
    result = report("overlap", counters(tmp_path / "a", {one: [1], other: [1]}),
                    counters(tmp_path / "b", {one: [1]}))
    assert losses(result, "a") == {"only_here": 50}


@pytest.mark.parametrize("other", ["rust.O3.lto-false.profdata", "rust.O3.lto-fat.profdata"])
def test_cargos_opt_level(other):
    folder = shared("samples/llvm-instr")
    a, b = folder / "rust.O2.lto-false.profdata", folder / other
    result = report("overlap", a, b)
    assert result["overlap"] < 0.001 and result["overlap_ignoring_renames"] == 100
    text = pgokit("overlap", a, b).stdout
    assert "compiler will match nothing" in text and "the behaviour is the same" in text


@pytest.mark.parametrize("names", [("v22.ir.w0", "v22.ir.w1"), ("v22.fe.w0", "v22.fe.w1"),
                                   ("v22.big.O2", "v22.big.Os"), ("v14.big.O2", "v14.big.O3")])
def test_the_figure_is_llvm_profdatas(names):
    a, b = (shared(f"samples/llvm-instr/{name}.profdata") for name in names)
    theirs = re.findall(r"Edge profile overlap: ([\d.]+)%", run("llvm-profdata", "overlap", a,
                                                                b).stdout)
    assert f"{report('overlap', a, b)['overlap']:.3f}" == theirs[-1]


def test_the_gate(tmp_path):
    a, b = branches(tmp_path / "a", {"f": [1, 3]}), branches(tmp_path / "b", {"f": [1, 1]})
    assert report("overlap", a, b, "--min", 75)["reaches_min"]
    assert not report("overlap", a, b, "--min", "75.01%", status=1)["reaches_min"]
    for bad in "101", "-1", "nan", "high":
        assert "percentage" in pgokit("overlap", a, b, "--min", bad, status=2).stderr


def test_every_two_of_a_group_are_alike(tmp_path):
    """b is near both a and c, but they are too far apart to share a build."""
    for name, first in {"a": 10, "b": 25, "c": 35, "d": 90}.items():
        branches(tmp_path / name, {"f": [first, 100 - first]})
    result = report("overlap", *"abcd", "--min", 80, status=1, cwd=tmp_path)
    assert result["matrix"] == [[100, 85, 75, 20], [85, 100, 90, 35], [75, 90, 100, 45],
                                [20, 35, 45, 100]]
    assert result["groups"] == [["a"], ["b", "c"], ["d"]]
    assert "\n  b, c\n" in pgokit("overlap", *"abcd", "--min", 80, status=1, cwd=tmp_path).stdout
    assert report("overlap", *"abc", "--min", 75, cwd=tmp_path)["groups"] == [["a", "b", "c"]]


def test_unlike_kinds_compare_by_function(tmp_path):
    a = branches(tmp_path / "a", {"f": [10, 50], "local/main.c/1": [40]})
    b = counters(tmp_path / "b", {("f", 1): [3], ("main.c;local", 2): [1, 4], ("g", 3): [2]})
    result = report("overlap", a, b)
    assert result["by_function"] and result["overlap"] == 70
    assert losses(result, "b") == {"shifted": 10, "only_here": 20}


def test_unlike_sites_of_one_kind_compare_by_function(tmp_path):
    a = branches(tmp_path / "a", {"f": [10, 50]})
    (tmp_path / "b").write_text("no_lbr cycles:u:\n1 f 8 3\n")
    result = report("overlap", a, tmp_path / "b")
    assert result["by_function"] and result["overlap"] == 100


def test_by_function_on_request(tmp_path):
    a, b = branches(tmp_path / "a", {"f": [1, 0]}), branches(tmp_path / "b", {"f": [0, 1]})
    assert report("overlap", a, b)["overlap"] == 0
    assert report("overlap", a, b, "--by-function")["overlap"] == 100


def test_a_profile_in_which_nothing_ran(tmp_path):
    a, b = counters(tmp_path / "a", {("f", 1): [1]}), counters(tmp_path / "b", {("f", 1): [0]})
    assert finding_ids(report("overlap", a, b, status=2)) == ["empty-profile"]


def test_md5_names_match_the_names_that_they_stand_for(tmp_path):
    named, hashed = tmp_path / "named", tmp_path / "hashed"
    named.write_text("main:40:1\n 1: 10 f:10\n 2: g:30\n  1: 30\nf:60:10\n 1: 60\n")
    run("llvm-profdata", "merge", "--sample", "--extbinary", "--use-md5", named, "-o", hashed)
    assert report("overlap", named, hashed)["overlap"] == 100
    piped = pgokit("overlap", "-", hashed, input=named.read_text(), status=2).stderr
    assert "standard input has names" in piped and "save it to a file" in piped
    other_kind = branches(tmp_path / "other", {"f": [1]})
    assert finding_ids(report("overlap", other_kind, hashed, status=2)) == ["unlike-profiles"]


@pytest.mark.parametrize(("whole", "pieces"), [
    ("f", ["f.constprop.0", "f.isra.0.part.1/1", "f.lto_priv.0.cold/1", "f._omp_fn.0"]),
    ("f", ["f", "f.cold/1", "f.__part.3/1", "f.cold.1", "f.specialized.2.llvm.7"]),
    ("f", ["f.avx2", "f.default", "f.arch_x86_64_v3.cold/1"]),
    ("_Z1fv", ["_Z1fv.resume/1", "_Z1fv.destroy/1"]),
    ("_ZN1AC2Ev", ["_ZN1AC1Ev", "_ZN1AC4Ev.part.0"]),
])
def test_clones_and_parts_count_as_their_function(tmp_path, whole, pieces):
    a = counters(tmp_path / "a", {(whole, 1): [len(pieces)], ("other", 1): [3]})
    b = branches(tmp_path / "b", {name: [1] for name in pieces} | {"other": [3]})
    assert report("overlap", a, b)["overlap"] == 100


@pytest.mark.parametrize(("one", "other"), [
    ("main.cleanup", "main.resume"), ("_ZN1AD0Ev", "_ZN1AD2Ev"), ("_ZN3AC11fEv", "_ZN3AC21fEv"),
    ("_ZZN1AC1EvEN1B1fEv", "_ZZN1AC2EvEN1B1fEv"), ("f.part.x", "f"),
    ("net.defaultA", "net.defaultB"),
])
def test_functions_that_only_look_like_clones_stay_apart(tmp_path, one, other):
    a, b = counters(tmp_path / "a", {(one, 1): [1]}), branches(tmp_path / "b", {other: [1]})
    assert report("overlap", a, b)["overlap"] == 0


@pytest.mark.parametrize("suffix", ["", ".llvm.123", ".cold/1"])
@pytest.mark.parametrize(("symbol", "plain"), [
    ("_ZN36_$LT$p..Plain$u20$as$u20$p..Step$GT$4step17h0123456789abcdefE",
     "<p::Plain as p::Step>::step"),
    ("_RNvXCs1234abcdEFG_1pNtB2_5PlainNtB2_4Step4step", "<p::Plain as p::Step>::step"),
], ids=["legacy", "v0"])
def test_rust_names_are_demangled_by_function_too(tmp_path, symbol, plain, suffix):
    a = branches(tmp_path / "a", {symbol + suffix: [9], "other": [1]})
    b = counters(tmp_path / "b", {(symbol, 1): [1], ("other", 1): [9]})
    for pair in (a, b), (b, a):
        assert {each["demangled"] for each in report("overlap", *pair)["contributors"]} == {
            plain, "other"}
