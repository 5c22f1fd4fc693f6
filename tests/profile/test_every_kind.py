"""Seeded properties that hold for every kind of profile in tests/kinds."""
import gzip
import itertools

import pytest

from support.every_kind import KINDS, Case
from support.toolbox import content, report, totals
from support.tools import built, pgokit, run


@pytest.fixture(params=itertools.product(KINDS, range(3)),
                ids=lambda pair: f"{pair[0].__name__.removeprefix('kinds.')}-{pair[1]}")
def case(request, tmp_path):
    return Case(*request.param, tmp_path)


def test_merging_depends_on_neither_order_nor_threads(case):
    weights = ["1", "3", "0.37", "2/3", "1"]
    for options in [], ["--normalize"]:
        inputs = [f"-w{weight},{case.make()}" for weight in weights]
        for format in case.kind.FORMATS:
            first = content(case.merge("-f", format, "-j1", *options, *inputs))
            for jobs in 1, 3:
                case.random.shuffle(inputs)
                assert content(case.merge("-f", format, "-j", jobs, *options, *inputs)) == first


def test_merging_in_steps_is_merging_at_once(case):
    """Not byte for byte: some formats keep only the commonest values of a site."""
    a, b, c = case.make(), case.make(), case.make()
    in_steps, at_once = case.merge(a, case.merge(b, c)), case.merge(a, b, c)
    assert totals(in_steps) == totals(at_once)
    assert report("overlap", in_steps, at_once)["overlap"] == 100


def test_totals_add_up(case):
    a, b = case.make(), case.make()
    first, second = totals(a), totals(b)
    assert first and second and first != second
    assert totals(case.merge(a, b)) == {name: first.get(name, 0) + second.get(name, 0)
                                        for name in first | second}


def test_a_weight_is_so_many_copies(case):
    a, b, copies = case.make(), case.make(), case.random.randint(2, 9)
    assert content(case.merge(f"-w{copies},{a}", b)) == content(case.merge(*[a] * copies, b))


def test_a_fraction_undoes_a_weight(case):
    a = case.make()
    assert content(case.merge(f"-w0.125,{case.merge(f'-w8,{a}')}")) == content(case.merge(a))


def test_every_format_keeps_the_counts(case):
    a = case.make()
    for format in case.kind.FORMATS:
        stored = case.merge("-f", format, a)
        assert report("overlap", a, stored)["overlap"] == 100
        assert content(case.merge("-f", format, stored)) == content(stored)


def test_overlap_is_symmetric_and_fully_explained(case):
    a, b = case.make(), case.make()
    forth, back = report("overlap", a, b, "--top", 10**6), report("overlap", b, a)
    assert 0 < forth["overlap"] == back["overlap"] < 100
    for side, other in "ab", "ba":
        losses = {cause: shares[side] for cause, shares in forth["loss"].items()}
        assert losses == {cause: shares[other] for cause, shares in back["loss"].items()}
        assert forth["overlap"] + sum(losses.values()) == pytest.approx(100, abs=1e-4)
    blamed = sum(function["loss"] for function in forth["contributors"])
    assert forth["overlap"] + blamed == pytest.approx(100, abs=1e-3)


def test_a_scaled_profile_overlaps_fully(case):
    a = case.make()
    scaled = case.merge(f"-w{case.random.randint(2, 1000)},{a}")
    assert report("overlap", a, scaled, "--min", 100)["overlap"] == 100


def test_the_sites_of_functions_add_up_to_their_totals(case):
    a = case.make()
    found = {}
    for function in report("show", a, "--function", ".")["matches"]:
        counted = sum(site["count"] for site in function["sites"] if site["kind"] == "count")
        found[function["name"]] = found.get(function["name"], 0) + counted
    assert {name: count for name, count in found.items() if count} == totals(a)


def test_a_cut_file_is_refused_or_read_in_part(case):
    whole = case.merge(case.make())
    if whole.is_dir():
        whole = next(whole.rglob("*.gcda"))
    data, cut = whole.read_bytes(), case.place()
    for length in case.random.sample(range(len(data)), 12):
        cut.write_bytes(data[:length])
        result = pgokit("show", cut, status=None)
        assert result.returncode == 0 or (result.returncode == 2 and str(cut) in result.stderr
                                          and "fix:" in result.stderr), result.stderr


def test_a_compressed_pipe_is_read_like_a_file(case):
    whole = case.merge(case.make())
    if whole.is_dir():
        whole = next(whole.rglob("*.gcda"))
    data = whole.read_bytes()
    packed = data if data.startswith(b"\x1f\x8b") else gzip.compress(data)
    piped = report("show", "-", input=packed, text=False)
    assert piped["summary"] == report("show", whole)["summary"]


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
def test_each_allocation_fails_in_turn(kind, tmp_path):
    case = Case(kind, 0, tmp_path)
    inputs, formats = [case.make(), case.make()], kind.FORMATS
    if inputs[0].is_dir():
        inputs, formats = [next(tree.rglob("main.gcda")) for tree in inputs], [""]
    for format in formats:
        runs, *error = run(built("tests/tools/fail_allocations"), "merge", format, 1, "usual",
                           tmp_path / "out", *inputs).stdout.split()
        assert int(runs) > 20 and not error


def test_unlike_kinds_are_refused_by_name(tmp_path):
    profiles = [Case(kind, 0, tmp_path / kind.__name__) for kind in KINDS]
    for each in profiles:
        each.folder.mkdir()
    by_title = {report("show", path)["kind"]: path for path in (each.make() for each in profiles)}
    assert len(by_title) >= 8
    joined = {by_title["LLVM instrumentation profile"], by_title["MemProf heap profile"]}
    for a, b in itertools.combinations(by_title.values(), 2):
        if {a, b} == joined:  # one file holds both: see test_profdata.py
            continue
        error = report("merge", "-o", tmp_path / "out", a, b, status=2)["findings"][0]
        assert error["id"] == "unlike-profiles"
        assert str(a) in error["message"] and str(b) in error["message"]
        assert not (tmp_path / "out").exists()
