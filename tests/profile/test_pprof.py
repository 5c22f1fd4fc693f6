"""pprof profiles: against Go's pprof, preprofile and compiler, and on made-up files."""
import gzip
import re
from collections import Counter

import pytest

from kinds.pprof import CPU, PERIOD, encode, field, make, message
from support.go import compilers_edges, go, raw
from support.toolbox import finding_ids, report, totals
from support.tools import ROOT, pgokit, run, shared

WITH_START_LINES = ["corpus/pprof/mtg-a.pgo", "corpus/pprof/mtg-b.pgo", "samples/go-pprof/a.pprof",
                    "samples/go-pprof/b.pprof", "samples/go-pprof/aab.pprof"]
A, B = ("main.a+1", "main.main+2"), ("main.b+1", "main.main+3")


def our_edges(path):
    edges = Counter()
    for function in report("show", path, "--function", ".")["matches"]:
        for callee, site in zip(function["sites"], function["sites"][1:]):
            if site["kind"] == "value":
                edges[site["name"], callee.get("name", function["name"]),
                      int(site["place"].split()[2])] += site["count"]
    return edges


@pytest.fixture
def write(tmp_path):
    def write(name, data):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name
    return write


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.pprof"


@pytest.mark.parametrize("name", [*WITH_START_LINES, "corpus/pprof/pprof-sample.cpu"])
def test_real_files_survive_a_round_trip(name, out):
    result = report("merge", "-o", out, shared(name))
    assert finding_ids(result) == ([] if name in WITH_START_LINES else ["no-start-lines"])
    assert raw(out) == raw(shared(name))
    assert report("show", shared(name))["format"] == "pprof"


@pytest.mark.parametrize("name", WITH_START_LINES)
def test_sites_hold_the_compilers_edges(name):
    expected = {edge: count * PERIOD for edge, count in compilers_edges(shared(name)).items()}
    assert our_edges(shared(name)) == expected


@pytest.mark.parametrize("name", WITH_START_LINES)
def test_totals_are_pprofs_flat_ones(name):
    top = go("tool", "pprof", "-symbolize=none", "-top", "-nodefraction=0", "-unit=ns",
             shared(name))
    flat = re.findall(r"(?m)^ *([1-9]\d*)ns +(?:\S+ +){4}(.*?)(?: \((?:partial-)?inline\))?$",
                      top.stdout)
    assert totals(shared(name)) == {function: int(time) for time, function in flat}


def test_recursion_is_counted_as_the_compiler_does(write):
    inlined = "main.a+1 main.b+2"
    path = write("p", encode({(inlined, inlined): 3, ("main.c+1", "main.c+1"): 5,
                              ("main.c+2", "main.c+1", "main.main+1"): 7, ("main.a+4",): 11}))
    assert our_edges(path) == {edge: n * PERIOD for edge, n in compilers_edges(path).items()}


def test_labels_comments_and_mappings_survive(tmp_path, out):
    path = make(tmp_path, 1)
    pgokit("merge", "-o", out, path)
    assert out.read_bytes().startswith(b"\x1f\x8b") and raw(out) == raw(path)
    assert all(word in str(raw(out)) for word in ["run 1", "route:[/home]", "64 bytes", "/bin/toy"])


def test_the_sum_is_pprofs_wherever_the_program_was_loaded(write, out):
    first = write("a", encode({A: 1, B: 2}, base=0x10000))
    second = write("b", encode({A: 4, (*B, "runtime.main+1"): 8}, base=0x7f0000))
    pgokit("merge", "-o", out, f"-w2,{second}", first)
    assert raw(out) == raw(first, second, second)


def test_rates_are_evened_out(write, out):
    """Each ran for a second. After pprof's merge, the compiler finds one ten times as hot."""
    slow, fast = write("a", encode({A: 100})), write("b", encode({B: 1000}, period=PERIOD // 10))
    for options in [], ["--normalize"]:
        pgokit("merge", "-o", out, *options, slow, fast)
        assert list(compilers_edges(out).values()) == [1000, 1000]


@pytest.mark.parametrize("weight, share", [("0.1", 0.1), ("1.4", 1.4), ("1/3", 1 / 3)])
def test_a_fraction_of_one_sample_is_not_rounded(write, out, weight, share):
    first, second = write("a", encode({A: 1})), write("b", encode({B: 1}))
    pgokit("merge", "-o", out, f"-w{weight},{first}", second)
    edges = compilers_edges(out)
    ratio = edges["main.main", "main.a", 2] / edges["main.main", "main.b", 3]
    assert ratio == pytest.approx(share, rel=1e-4)
    assert totals(out)["main.b"] == PERIOD


def test_go_builds_with_the_sum_of_real_profiles(tmp_path, out):
    source, program = ROOT / "tests/programs/choices.go", tmp_path / "choices"
    go("build", "-o", program, source)
    for rate in 100, 250:
        run(program, tmp_path / f"{rate}.pprof", rate)
    pgokit("merge", "-o", out, f"-w0.3,{tmp_path}/100.pprof", tmp_path / "250.pprof")
    assert "task:[areas]" in str(raw(out))
    # `go build -pgo` does these two steps, for the standard library too, which takes minutes.
    go("tool", "preprofile", "-i", out, "-o", tmp_path / "edges")
    for profile in out, tmp_path / "edges":
        built = go("build", f"-gcflags=-m -pgoprofile={profile}", "-o", program, source)
        assert "PGO devirtualizing interface call chosen.area to square.area" in built.stderr


def test_coverage_counts_each_sample_once(write, tmp_path):
    path = write("p", encode({("main.a+1 main.b+2", "main.b+2", "main.main+3"): 5, B: 2}))
    pgokit("coverage", path, "-o", tmp_path / "out.info")
    lines = (tmp_path / "out.info").read_text().splitlines()
    assert {line for line in lines if line.startswith(("SF", "FN:", "FNDA", "DA"))} == {
        "SF:toy/main.go", "FN:100,main.main", "FN:500,main.a", "FN:600,main.b", "FNDA:7,main.main",
        "FNDA:5,main.a", "FNDA:7,main.b", "DA:100,7", "DA:103,7", "DA:500,5", "DA:501,5",
        "DA:600,7", "DA:601,2", "DA:602,5"}


def test_a_profile_without_callers_shows_its_leaves(write):
    assert totals(write("p", encode({("main.a+1",): 3}))) == {"main.a": 3 * PERIOD}


def test_values_saturate(write, out):
    result = report("merge", "-o", out, f"-w{2**50},{write('p', encode({A: 1}))}")
    assert finding_ids(result) == ["saturated"]
    assert sorted(raw(out)[2].values()) == [2**50, 2**63 - 1]


@pytest.mark.parametrize("first, second, word", [
    ({}, {"types": ["objects/count", "space/bytes"]}, "space/bytes"),
    ({"types": ["samples/count"]}, {"types": ["samples/count"], "period": 0}, "period of 0"),
])
def test_unlike_types_do_not_mix(write, out, first, second, word):
    paths = write("a", encode({A: 1}, **first)), write("b", encode({A: 1}, **second))
    error = report("merge", "-o", out, *paths, status=2)["findings"][0]
    assert error["id"] == "unlike-profiles" and word in error["message"]


SOME_TYPES = [CPU, CPU[::-1], CPU[1:], CPU[:1], ["cpu/microseconds"], [*CPU, "alloc/bytes"]]


@pytest.mark.parametrize("types", SOME_TYPES[1:])
@pytest.mark.parametrize("period", [PERIOD, PERIOD // 4])
def test_fewer_more_or_reordered_types_add_up(write, out, types, period):
    first, second = write("a", encode({A: 3})), write("b", encode({A: 8, B: 4}, period, types))
    result = report("merge", "-o", out, first, second)
    assert finding_ids(result) == ["types-left-out"] * (len(types) > 2)
    assert totals(out) == {"main.a": 3 * PERIOD + 8 * period, "main.b": 4 * period}
    edges = compilers_edges(out)
    assert (edges["main.main", "main.a", 2] / edges["main.main", "main.b", 3]
            == 3 * PERIOD / (4 * period) + 2)


@pytest.mark.parametrize("types", [CPU[::-1], CPU[1:]])
def test_the_types_in_common_are_pprofs(write, out, types):
    paths = write("a", encode({A: 3})), write("b", encode({A: 8, B: 4}, types=types))
    pgokit("merge", "-o", out, *paths)
    header, *rest = raw(*paths)
    assert raw(out) == (header.replace("[dflt]", ""), *rest)


def test_types_are_matched_alike_in_any_order(write):
    paths = [write(str(n), encode({A: n + 1, B: 2}, PERIOD // (n % 2 + 1), types))
             for n, types in enumerate(SOME_TYPES)]
    assert len({pgokit("merge", "-j", jobs, "-o", "-", *paths[n:], *paths[:n], text=False).stdout
                for n in range(len(paths)) for jobs in (1, 3)}) == 1


@pytest.mark.parametrize("other", [{"types": ["cpu/microseconds"]}, {"period": 0}])
def test_normalize_holds_between_units(write, out, other):
    pgokit("merge", "-o", out, "--normalize", write("a", encode({A: 8})),
           write("b", encode({B: 2}, **other)))
    assert totals(out) == {"main.a": 8 * PERIOD, "main.b": 8 * PERIOD}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_profiles_joined_in_one_file_are_named_so(write, pack):
    path = write("p", pack(encode({A: 1})) + pack(encode({B: 1}, types=CPU[1:])))
    (error,) = report("show", path, status=2)["findings"]
    assert error["id"] == "concatenated" and "pgokit merge" in error["fix"]


def test_unknown_fields_are_reported(write):
    path = write("p", encode({A: 1}) + field(99, b"new"))
    assert finding_ids(report("show", path)) == ["unknown-field"]


@pytest.mark.parametrize("extra, cause", [
    (field(2, message(9)), "there is no location with id 9"),
    (field(2, message(1, 1)), "a sample has 1 value for 2 types"),
    (field(2, message(1, -1)), "a sample's value is negative"),
    (field(4, message(1)), "location id 1 is reserved or repeated"),
    (field(4, message(9, 9)), "there is no mapping with id 9"),
    (field(5, message(9, 99)), "a function's name is string 99"),
    (field(6, b"a\0b"), "a string holds a zero byte"),
    (field(12, b""), "field 12 of the profile has the wrong wire type"),
    (field(6, b"text")[:-1], "a field of the profile is cut short"),
    (b"\x48" + b"\xff" * 10 + b"\x01", "a field of the profile is cut short or malformed"),
])
def test_damage_is_placed(write, extra, cause):
    error = report("show", write("p", encode({A: 1}) + extra), status=2)["findings"][0]
    assert re.search(f"p: offset 0x[0-9a-f]+: {cause}", error["message"])


def test_a_cut_file_is_never_read_in_part(write):
    for data in encode({A: 1}), gzip.compress(encode({A: 1})):
        for length in range(1, len(data), 5):
            pgokit("show", write("p", data[:length]), status=2)
