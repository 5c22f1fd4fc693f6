"""`--source`: which text `show --function` and `report` take, and the counts beside it."""
import shutil

import pytest

from kinds import iprof, pprof
from support import java
from support.lcov import cover
from support.programs import build
from support.toolbox import counters, finding_ids, report
from support.tools import pgokit, run
from support.toy import store

PROGRAM = """\
int cold(void) { return 0x5ec2e7; }

static __attribute__((noinline)) int work(int n)
{
\tint sum = 0;

\tfor (int i = 0; i < n; i++)
\t\tsum += i;
\treturn sum;
}
/* after work */
int main(void)
{
\treturn work(7) != 21;
}
"""


def lines(profile, name, *options):
    """By file and line: the text, and the count or None."""
    shown = report("show", profile, "--function", name, *options)
    assert set(finding_ids(shown)) <= {"missing-classes"}
    return {(excerpt["file"], line["line"]): (line["text"], line.get("count"))
            for function in shown["calls"] for excerpt in function["source"]
            for line in excerpt["lines"]}


def page(profile, *options):
    findings = finding_ids(report("report", profile, "-o", profile.parent / "out.html", *options))
    return (profile.parent / "out.html").read_text(), findings


def test_gcda_has_exact_counts_and_only_what_ran_is_in_the_report(tmp_path):
    (tmp_path / "run").mkdir()
    run(build(tmp_path / "run/program", "gcc", "--coverage", store(tmp_path / "a.c", PROGRAM)))
    assert lines(tmp_path / "run", "^work$", "--source", tmp_path) == {
        ("a.c", number): (PROGRAM.splitlines()[number - 1].expandtabs(4), count)
        for number, count in enumerate([1, None, 1, None, 8, 7, 1, None], 3)}
    html, _ = page(tmp_path / "run", "--source", tmp_path)
    assert "sum += i" in html and "5ec2e7" not in html and "after work" not in html
    assert "sum += i" not in page(tmp_path / "run")[0]


@pytest.mark.parametrize("text", ["work:90:1\n 2: 1\n 4: 40\n 5: 49\n",
                                  "no_lbr\n1 work/a.c/1 0 5\n1 work/a.c/1 7 9\n"])
def test_the_lines_from_a_binary_are_those_of_coverage(text, tmp_path):
    binary = build(tmp_path / "program", "gcc", "-g", store(tmp_path / "a.c", PROGRAM))
    profile = store(tmp_path / "profile", text)
    found = lines(profile, "^work", "-b", binary, "--source", tmp_path)
    assert [number for _, number in found] == list(range(3, 11))
    covered = cover(profile, "-b", binary)[0][str(tmp_path / "a.c")].lines
    counts = {number: count for (_, number), (_, count) in found.items() if count is not None}
    assert any(counts.values()) and counts == {number: covered[number] for number in counts}
    assert list(counts) == [4, 5, 7, 8, 9, 10]
    assert finding_ids(report("report", profile, "--source", tmp_path, "-o", tmp_path / "out",
                              status=2)) == ["no-binary"]


def test_a_closure_does_not_end_its_function(tmp_path):
    source = store(tmp_path / "a.cpp", "int main()\n{\n auto f = [] {\n  return 0;\n };\n"
                   " return f();\n}\n")
    binary = build(tmp_path / "program", "g++", "-g", source)
    found = lines(store(tmp_path / "profile", "main:9:1\n 5: 9\n"), "main", "-b", binary,
                  "--source", tmp_path)
    assert len(found) == 7 and found["a.cpp", 6] == (" return f();", 9)


def test_iprof_has_lines_by_its_class_path(tmp_path):
    classes = java.compile_classes(tmp_path)
    profile = iprof.write(tmp_path / "a.iprof", java.profile_of(classes))
    (tmp_path / "src/demo").mkdir(parents=True)
    shutil.copy(java.SOURCE, tmp_path / "src/demo")
    options = "--source", tmp_path / "src"
    noted = [(count, int(text.split("// ")[1])) for text, count in
             lines(profile, r"\.sum\(", *options, "--classpath", classes).values() if "// " in text]
    assert noted and all(count == expected for count, expected in noted)
    assert "--classpath" in pgokit("show", profile, "--function", ".", *options, status=2).stderr


@pytest.fixture
def profile(tmp_path):
    """main.main starts on line 100 of toy/main.go, and ran on line 102."""
    (tmp_path / "src/toy").mkdir(parents=True)
    (tmp_path / "a.pprof").write_bytes(pprof.encode({("main.main+2",): 3}, period=10))
    return tmp_path / "a.pprof"


def go_source(path, hot="hot()", end="\n"):
    path.write_bytes(("// above\n" * 99 + f"func main() {{\n\n{hot}\n}}\n").replace(
        "\n", end).encode("latin-1"))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("folder, file", [("src", "toy/main.go"), ("src/toy", "main.go")])
def test_the_folder_may_be_any_above_the_file(profile, tmp_path, folder, file, end):
    go_source(tmp_path / "src/toy/main.go", "hot() // \xe9\x1b", end)
    assert lines(profile, "main", "--source", tmp_path / folder) == {
        (file, 100): ("func main() {", None), (file, 101): ("", None),
        (file, 102): (r"hot() // \xe9\x1b", 3)}


@pytest.mark.parametrize("place", ["src2/main.go", "src/.git/main.go"])
def test_a_link_leads_neither_out_of_the_folder_nor_to_a_hidden_file(profile, tmp_path, place):
    (tmp_path / place).parent.mkdir()
    go_source(tmp_path / place)
    (tmp_path / "src/toy/main.go").symlink_to(tmp_path / place)
    assert finding_ids(report("report", profile, "--source", tmp_path / "src", "-o",
                              tmp_path / "out", status=2)) == ["no-source-lines"]


def test_a_path_does_not_lead_out_of_the_folder(profile, tmp_path):
    go_source(tmp_path / "other.go")
    profile.write_bytes(profile.read_bytes().replace(b"toy/main.go", b"../other.go"))
    assert finding_ids(report("report", profile, "--source", tmp_path / "src", "-o",
                              tmp_path / "out", status=2)) == ["no-source-lines"]


def test_moved_sources_are_not_taken_for_a_librarys_file_of_the_same_name(tmp_path):
    for folder in "old", "library", "run":
        (tmp_path / folder).mkdir()
    library = store(tmp_path / "library/a.c", "int other(void) { return 1; }\n")
    source = store(tmp_path / "old/a.c", PROGRAM)
    binary = build(tmp_path / "run/program", "gcc", "-g", library, source)
    (tmp_path / "old").rename(tmp_path / "new")
    profile = store(tmp_path / "profile", "other:5:1\n 0: 5\nwork:9:1\n 5: 9\n")
    options = "-b", binary, "--source", tmp_path / "new"
    assert lines(profile, "work", *options)["a.c", 8] == ("        sum += i;", 9)
    assert lines(profile, "other", *options) == {}


@pytest.mark.parametrize("text, id", [("func main() {\n", "source-changed"),
                                      ("x\n" * 101 + "\nfunc main() {\n", "source-changed"),
                                      ("func main() {\n" * 1200000, "source-left-out")],
                         ids=["short", "moved", "large"])
def test_a_file_that_cannot_be_shown_is_named(profile, tmp_path, text, id):
    store(tmp_path / "src/toy/main.go", text)
    html, findings = page(profile, "--source", tmp_path / "src")
    assert findings == [id] and "func main" not in html


def test_the_text_is_bounded(profile, tmp_path):
    profile.write_bytes(pprof.encode({("main.main+20000",): 3, ("main.parse+15000",): 1}))
    store(tmp_path / "src/toy/main.go", ("é" * 300 + "\n") * 20100)
    shown = report("show", profile, "--function", ".", "--source", tmp_path / "src")
    first, second = (function["source"][0] for function in shown["calls"])
    assert (len(first["lines"]), first["lines_left_out"]) == (10000, 10001)
    assert first["lines"][0]["text"] == "é" * 200 + "…"
    assert 0 < len(second["lines"]) < 400 and finding_ids(shown) == ["source-left-out"]


def test_the_report_does_not_replace_a_source(profile, tmp_path):
    go_source(source := tmp_path / "src/toy/main.go")
    pgokit("report", profile, "--source", tmp_path / "src", "-o", source, status=2)
    assert source.read_text().startswith("// above")


@pytest.mark.parametrize("arguments", ["show a --source .", "show a --function f --source a",
                                       "report a -o x --source b", "report a -o x --gcno-dir ."])
def test_usage(arguments, tmp_path):
    counters(tmp_path / "a", {("f", 1): [1]})
    assert "--source" in pgokit(*arguments.split(), status=2, cwd=tmp_path).stderr
