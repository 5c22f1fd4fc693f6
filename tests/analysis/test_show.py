"""What `show` does for any kind of profile."""
import random
import re

from support.toolbox import branches, counters, finding_ids, report
from support.tools import pgokit, run


def test_the_hottest_functions(tmp_path):
    path = counters(tmp_path / "a", {("_ZN1a1fEv", 1): [6000, 1500], ("g", 1): [2000],
                                     ("h", 1): [500], ("idle", 1): [0]})
    text = pgokit("show", path, "--top", 2).stdout
    assert "4, of which 3 ran" in text and "10,000 " in text
    assert ("   75.00%  ###############.....  7,500  a::f()\n"
            "   20.00%  ####................  2,000  g\n\n") in text


def test_the_summary_is_llvm_profdatas(tmp_path):
    numbers = random.Random(1)
    path = counters(tmp_path / "a", {
        (f"f{number}", 1): [int(numbers.paretovariate(0.4)) - 1 for _ in range(8)]
        for number in range(200)})
    theirs = re.findall(r"(\d+) blocks .* count >= (\d+) account for ([\d.]+)",
                        run("llvm-profdata", "show", "--detailed-summary", path).stdout)
    ours = {entry["cutoff"]: (entry["sites"], entry["min_count"])
            for entry in report("show", path)["summary"]}
    assert ours == {round(float(share) * 10**4): (int(sites), int(count))
                    for sites, count, share in theirs}


def test_functions_match_by_either_name(tmp_path):
    path = counters(tmp_path / "a", {("_ZN1a1fEi", 7): [3, 4], ("g", 1): [2]})
    for pattern in "^a::f", "1fEi$", "a::f(int)":
        [function] = report("show", path, "--function", pattern)["matches"]
        assert (function["demangled"], int(function["hash"], 16)) == ("a::f(int)", 7)
        assert [site["count"] for site in function["sites"]] == [3, 4]
    assert finding_ids(report("show", path, "--function", "absent")) == ["no-match"]
    assert finding_ids(report("show", path, "--function", "a[", status=2)) == ["usage"]


def test_control_characters_never_reach_the_terminal(tmp_path):
    a, b = branches(tmp_path / "a\x1b", {"f\x1b[2J": [1]}), branches(tmp_path / "b", {"g": [1]})
    for arguments in ["show", a], ["show", a, "--function", "f"], ["overlap", a, b]:
        for form in [], ["--json"]:
            text = pgokit(*arguments, *form).stdout
            assert "\x1b" not in text and "x1b[2J" in text


def test_what_is_no_profile(tmp_path):
    causes = {b"": "is empty", b"PERFILE2" + bytes(99): "convert", b"hi\n": "no kind"}
    for data, cause in causes.items():
        (tmp_path / "a").write_bytes(data)
        result = pgokit("show", tmp_path / "a", status=2)
        assert str(tmp_path / "a") in result.stderr and cause in result.stderr
        assert result.stdout == ""
