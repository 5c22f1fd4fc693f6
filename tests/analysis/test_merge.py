"""What `merge` does for any kind of profile: inputs, weights, and bad files."""
import pkgutil
from importlib import import_module

import pytest

import kinds
from support import instr
from support.toolbox import branches, counters, finding_ids, report, totals
from support.tools import PGOKIT, pgokit, run


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.mark.parametrize(("weight", "expected"), [
    ("3", 3000), ("0.25", 250), (".5", 500), ("1/3", 333), ("2/3", 667), ("1.50", 1500),
    ("0.0000001", 1)])
def test_weights(tmp_path, out, weight, expected):
    pgokit("merge", "-o", out, "-w", f"{weight},{branches(tmp_path / 'a,b', {'f': [1000]})}")
    assert totals(out) == {"f": expected}


@pytest.mark.parametrize("word", ["0,a", "-1,a", "1/0,a", "x,a", "1e3,a", "2", "2,", ".,a", "a",
                                  f"{2**64},a", f"0.{'1' * 25},a"])
def test_bad_weights(out, word):
    assert "is not WEIGHT,FILE" in pgokit("merge", "-o", out, "-w", word, status=2).stderr


def test_normalizing_comes_before_weights(tmp_path, out):
    long, short = branches(tmp_path / "l", {"f": [9000]}), branches(tmp_path / "s", {"g": [1, 2]})
    pgokit("merge", "-o", out, "--normalize", long, "-w", f"2,{short}")
    assert totals(out) == {"f": 9000, "g": 18000}


def test_normalizing_refuses_a_pipe(tmp_path, out):
    text = branches(tmp_path / "a", {"f": [1]}).read_text()
    for pipe in "-", "/dev/stdin":
        result = pgokit("merge", "-o", out, "--normalize", pipe, input=text, status=2)
        assert "only once" in result.stderr


def test_rounding_that_distorts_is_reported(tmp_path, out):
    path = branches(tmp_path / "a", {"f": [1000] + [1] * 10})
    assert finding_ids(report("merge", "-o", out, f"-w0.5,{path}")) == []
    assert finding_ids(report("merge", "-o", out, f"-w0.01,{path}")) == ["rounded"]


def test_counts_saturate(tmp_path, out):
    result = report("merge", "-o", out, f"-w{2**40},{branches(tmp_path / 'a', {'f': [2**40]})}")
    assert finding_ids(result) == ["saturated"]
    assert totals(out)["f"] >= 2**63 - 1


def test_folders_and_lists(tmp_path, out):
    for name in "runs/a", "runs/deep/b", "runs/.hidden", "c", "1.5":
        branches(tmp_path / name, {name.split("/")[-1]: [10]})
    (tmp_path / "list").write_bytes(b"\xef\xbb\xbf# nightly\r\n\r\n3,runs\r\n  c\r\n1.5")
    assert report("merge", "-o", out, "-w2,@list", "c", cwd=tmp_path)["inputs"] == 5
    assert totals(out) == {"a": 60, "b": 60, "c": 30, "1.5": 20}


def test_a_bad_line_of_a_list(tmp_path, out):
    (tmp_path / "list").write_text("a\n0,b\n")
    assert "list: line 2: '0,b'" in pgokit("merge", "-o", out, "@list", cwd=tmp_path,
                                           status=2).stderr


def test_bad_inputs_among_thousands(tmp_path, out):
    for number in range(2000):
        branches(tmp_path / f"runs/{number}", {"f": [1]})
    bad = [tmp_path / "runs/1234", tmp_path / "runs/77"]
    bad[0].write_text("1 f 1 1 f ff 0 1\n1 f 1 1 f ff 0 many\n")
    out.write_text("kept")
    message = pgokit("merge", "-o", out, tmp_path / "runs", status=2).stderr
    assert f"{bad[0]}: line 2" in message and "--keep-going" in message
    assert out.read_text() == "kept"

    bad[1].write_text("notes\n")
    for options in [], ["--normalize"]:
        result = report("merge", "-o", out, "--keep-going", *options, tmp_path / "runs")
        assert [each["file"] for each in result["skipped"]] == list(map(str, bad))
        assert finding_ids(result) == ["skipped"]
        assert totals(out) == {"f": 1998}


def test_empty_files_are_skipped_but_never_a_success(tmp_path, out):
    empty = branches(tmp_path / "empty", {})
    assert finding_ids(report("merge", "-o", out, empty, status=2))[0] == "empty-profile"
    assert not out.exists()
    result = pgokit("merge", "-o", out, empty, branches(tmp_path / "a", {"f": [1]}))
    assert f"skipped {empty}" in result.stderr


def test_llvm_profdata_goes_on_after_a_run_that_wrote_nothing(tmp_path, out):
    empty, idle = branches(tmp_path / "empty", {}), counters(tmp_path / "idle", {("f", 1): [0]})
    full = counters(tmp_path / "full", {("f", 1): [3]})
    for inputs in [empty], [empty, empty], [idle]:
        run("llvm-profdata", "merge", "-sparse", *inputs, "-o", tmp_path / "theirs")
        result = pgokit("llvm-profdata", "merge", "-sparse", *inputs, "-o", out)
        assert "warning: no input has a function" in result.stderr
        assert "Total functions: 0" in run("llvm-profdata", "show", out).stdout
        run("clang", f"-fprofile-use={out}", "-xc", "-S", "-o-", "-", input="int x;")
        for order in (out, full), (full, out):
            assert pgokit("merge", "-ftext", "-o-", *order).stdout == pgokit(
                "merge", "-o-", full).stdout
    (tmp_path / "junk").write_text("junk")
    for words in ["--sample", empty], ["--failure-mode=all", tmp_path / "junk"]:
        run("llvm-profdata", "merge", *words, "-o", tmp_path / "theirs", status=1)
        pgokit("llvm-profdata", "merge", *words, "-o", out, status=2)


@pytest.mark.parametrize("function", [
    instr.Function("f", 1, [1, 2**56 + 1]), instr.Function("f", 1, [2**64 - 5]),
    instr.Function("f", 1, [1], {instr.MEMOP: [[("8", 2**60)]]})])
def test_a_corrupt_counter_spoils_no_sum(tmp_path, out, function):
    bad, good = tmp_path / "bad", tmp_path / "good"
    bad.write_bytes(instr.raw([function]))
    good.write_bytes(instr.raw([instr.Function("g", 1, [2**56])]))
    assert "no run can reach" in pgokit("merge", "-o", out, good, bad, status=2).stderr
    assert report("doctor", bad, status=1)["verdict"] == "unusable"
    assert finding_ids(report("merge", "-o", out, "--keep-going", good, bad)) == ["skipped"]
    assert totals(out) == {"g": 2**56}


TAKEN_BY = {"--llvm-version=22": ["llvm_instr", "llvm_sample", "memprof"],
            "--gcc-version=16": ["gcc_afdo", "gcda"], "--sparse": ["llvm_instr"],
            "--instr": ["llvm_instr", "memprof"], "--sample": ["llvm_sample", "gcc_afdo"],
            f"--binary={PGOKIT}": ["memprof"], "--debug-dir=.": []}


@pytest.mark.parametrize("kind", [each.name for each in pkgutil.iter_modules(kinds.__path__)])
def test_an_option_of_other_kinds_is_refused_by_name(tmp_path, kind):
    path = import_module(f"kinds.{kind}").make(tmp_path, 1)
    for number, (option, takers) in enumerate(TAKEN_BY.items()):
        lines = [["merge", "-o", tmp_path / f"out{number}"]]
        if option.startswith(("--binary", "--debug")):
            lines += [["show"], ["overlap", path]]
        for line in lines * (kind not in takers or not option.startswith("--binary")):
            said = pgokit(*line, path, option, status=0 if kind in takers else 2).stderr
            assert (option.partition("=")[0] in said) != (kind in takers)


def test_an_option_that_another_makes_idle_is_refused(tmp_path, out):
    path = branches(tmp_path / "a", {"f": [1]})
    for line in (["show", path, "--function=f", "--top=1"],
                 ["overlap", path, path, path, "--top=1"],
                 ["report", path, "-o", out, "--debug-file=x"]):
        assert f"{line[-1].partition('=')[0]} is for" in pgokit(*line, status=2).stderr


def test_a_running_sum_may_be_its_own_input(tmp_path, out):
    pgokit("merge", "-o", branches(out, {"f": [1]}), out, branches(tmp_path / "a", {"f": [2]}))
    assert totals(out) == {"f": 3}


def test_an_input_is_never_replaced_by_accident(tmp_path, out):
    good = branches(tmp_path / "a", {"f": [1]})
    out.write_text("not a profile")
    for inputs in [tmp_path], [f"@{out}"], [good, out]:
        result = pgokit("merge", "-o", out, "--keep-going", *inputs, status=2)
        assert "is also an input" in result.stderr
        assert out.read_text() == "not a profile"


def test_every_conflict_is_reported(tmp_path, out):
    names = [f"f{number:02}" for number in range(30)]
    a = counters(tmp_path / "a", {(name, 1): [5] for name in names})
    b = counters(tmp_path / "b", {(name, 1): [5, 6] for name in names})
    result = report("merge", "-o", out, a, b)
    assert [conflict["name"] for conflict in result["conflicts"]] == names
    assert finding_ids(result) == ["conflicts"]
    assert "and 10 more" in pgokit("merge", "-o", out, a, b).stderr


def test_a_format_of_another_kind(tmp_path, out):
    result = pgokit("merge", "-o", out, "-f", "pprof", branches(tmp_path / "a", {"f": [1]}),
                    status=2)
    assert "choose one of bolt" in result.stderr and not out.exists()


def test_standard_input_and_output(tmp_path):
    text = branches(tmp_path / "a", {"f": [4]}).read_text()
    assert pgokit("merge", "-o", "-", "-w2,-", input=text).stdout == text.replace("0 4", "0 8")
