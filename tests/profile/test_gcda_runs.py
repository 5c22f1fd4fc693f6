"""A folder of several runs' .gcda trees is their sum, and the tree of one run stays as it is."""
import pytest

from kinds import gcda
from support.gcc import instrument, train
from support.toolbox import content, finding_ids, report, totals
from support.tools import pgokit, run

SEEDED = 2**32 - 1  # the stamp under -frandom-seed


def lay_out(folder, files):
    """Each file is (the ident of its one function, its stamp), and has a count of 1."""
    for name, made in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(
            gcda.file(gcda.function(made[0], arcs=[1]), stamp=made[1]) if made else b"")
    return folder


RUNS = {
    "side by side": ({"day/src/a.gcda": (1, 5), "day2/src/a.gcda": (1, 5), "day2/b.gcda": (2, 6)},
                     {"src/a.gcda:1": 2, "b.gcda:2": 1}),
    "by host": ({"h1/r1/a.gcda": (1, 5), "h1/r2/a.gcda": (1, 5), "h2/r1/a.gcda": (1, 5)},
                {"a.gcda:1": 3}),
    "without dates": ({"x/a.gcda": (1, SEEDED), "y/a.gcda": (1, SEEDED)}, {"a.gcda:1": 2}),
    "copies of a build": ({"x/a.gcda": (1, 5), "x/a.o": None, "y/a.gcda": (1, 5), "y/a.o": None},
                          {"a.gcda:1": 2}),
    "one was killed": ({"x/a.gcda": (1, 5), "y/a.gcda": None, "z/a.gcda": (1, 5)}, {"a.gcda:1": 2}),
}
TREES = {
    "namesakes": {"x/util.gcda": (1, 5), "y/util.gcda": (2, 5)},
    "libtool": {"a.gcda": (1, 5), ".libs/a.gcda": (1, 6)},
    "two targets": {"b/x.dir/a.gcda": (1, 5), "b/y.dir/a.gcda": (1, 6)},
    "in the build": {"x/a.gcda": (1, SEEDED), "x/a.o": None, "y/a.gcda": (1, SEEDED),
                     "y/a.o": None},
    "compiled at once": {"x/a.gcda": (1, 5), "x/a.o": None, "y/a.gcda": (1, 5), "y/a.o": None,
                         "x/b.gcda": (2, 7)},
    "one shared source": {"x/a.gcda": (1, 5), "y/a.gcda": (1, 6), "x/b.gcda": (2, 7)},
}


@pytest.mark.parametrize("layout", RUNS)
def test_runs_add_up(tmp_path, layout):
    files, expected = RUNS[layout]
    folder = lay_out(tmp_path / "runs", files)
    pgokit("merge", "-o", tmp_path / "sum", f"{folder}/")
    assert totals(tmp_path / "sum") == totals(folder) == expected


@pytest.mark.parametrize("layout", TREES)
def test_a_tree_is_not_taken_for_runs(tmp_path, layout):
    folder = lay_out(tmp_path / "tree", TREES[layout])
    assert not report("merge", "-o", tmp_path / "sum", folder)["findings"]
    assert content(tmp_path / "sum") == {name: data for name, data in content(folder).items()
                                         if data}


@pytest.mark.parametrize("files, words", [
    ({"a.gcda": (1, 5), "old/a.gcda": (1, 5)}, "old/a.gcda"),
    ({"x/a.gcda": (1, 5), "y/a.gcda": (1, 6)}, "compiled apart")])
def test_what_may_be_runs_is_kept_apart_and_named(tmp_path, files, words):
    folder = lay_out(tmp_path / "tree", files)
    told = report("merge", "-o", tmp_path / "sum", folder)
    assert finding_ids(told) == ["runs-not-added"] and words in told["findings"][0]["message"]
    assert content(tmp_path / "sum") == content(folder)


def test_a_function_that_differs_between_runs_is_reported(tmp_path):
    folder = lay_out(tmp_path / "runs",
                     {"x/a.gcda": (1, 5), "y/a.gcda": (1, 5), "x/b.gcda": (2, 6)})
    (folder / "y/b.gcda").write_bytes(gcda.file(gcda.function(2, graph=9, arcs=[4])))
    for line in ["show"], ["merge", "-o", tmp_path / "sum"]:
        assert finding_ids(report(*line, folder)) == ["conflicts"]
    assert totals(folder) == totals(tmp_path / "sum") == {"a.gcda:1": 2, "b.gcda:2": 4}


def test_real_runs(tmp_path):
    program = instrument("debian", tmp_path, "counted.c", "-O2", "-fprofile-generate")
    for mode in range(3):
        run(program, mode, env={"GCOV_PREFIX": str(tmp_path / "runs" / str(mode))})
        train(program, tmp_path / "theirs", mode)
    told = report("merge", "-o", tmp_path / "sum", tmp_path / "runs")
    assert (told["inputs"], told["findings"]) == (3, [])
    ours = tmp_path / "sum" / tmp_path.relative_to("/") / "unit.gcda"
    assert gcda.parse(ours.read_bytes()) == gcda.parse((tmp_path / "theirs/unit.gcda").read_bytes())
