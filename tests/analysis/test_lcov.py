"""LCOV whose records agree with each other, as genhtml 2 demands. `cover` checks its rules."""
import pytest

from kinds.pprof import encode
from support.lcov import Source, check_rules, cover
from support.programs import build, record
from support.toolbox import branches, report
from support.tools import convert, pgokit, run
from support.toy import store

NESTED = """\
#include <cstdlib>
volatile int sink;
void unused() { sink = 1; }
auto global = [] { sink = 2; };
void leave(int status) { std::exit(status); }
int main(int count, char **)
{
    auto never = [] {
        sink = 3;
    };
    struct Local {
        static void idle() { sink = 4; }
    };
    if (count > 5)
        never(), Local::idle();
    global();
    leave(0); if (sink) sink = 5;
}
"""


@pytest.mark.parametrize("source", [
    Source({"f": 1}, {"f": 1}, {2: 1}),
    Source({"f": 1}, {"f": 1}, {1: 0}),
    Source({"f": 1, "g": 0}, {"f": 1, "g": 2}, {1: 1, 2: 0, 3: 1}),
    Source({"f": 0, "A.lambda$0": 1}, {"f": 1, "A.lambda$0": 2}, {1: 0, 2: 1}),
    Source(lines={1: 1}, branches={2: [0, 0]}),
    Source(lines={1: 1}, branches={1: [0, 0]}),
    Source(lines={1: 0}, branches={1: [1, 0]})])
def test_the_check_refuses_what_genhtml_2_does(source):
    with pytest.raises(AssertionError):
        check_rules({"a.java": source})


def test_idle_code_among_lines_that_ran(tmp_path):
    path = store(tmp_path / "nested.cpp", NESTED)
    run(build(tmp_path / "program", "g++", "--coverage", path))
    sources, findings = cover(next(tmp_path.glob("*.gcda")))
    source = sources[str(path)]
    assert {name: (source.starts[name], count) for name, count in source.functions.items()} == {
        "main": (6, 1), "_ZZ4mainENKUlvE_clEv": (6, 0), "_ZZ4mainEN5Local4idleEv": (6, 0),
        "_Z5leavei": (5, 1), "_ZNK6globalMUlvE_clEv": (4, 1), "_Z6unusedv": (4, 0)}
    assert [source.lines[line] for line in (3, 9, 12, 14, 17)] == [0, 0, 0, 1, 1]
    assert list(source.branches) == [14]
    assert "2 branches and 0 functions" in findings["unreached-left-out"]


def test_a_function_gives_its_first_line_a_count(tmp_path):
    profile = store(tmp_path / "p", encode({("main.a+1", "main.main+2"): 5}))
    assert cover(profile)[0]["toy/main.go"].lines == {100: 5, 102: 5, 500: 5, 501: 5}


def test_code_without_a_source_file_is_not_listed(tmp_path):
    data = encode({("main.a+1",): 5}).replace(b"toy/main.go", b"<generated>")
    assert list(cover(store(tmp_path / "p", data), status=2)[1])[0] == "empty-coverage"


@pytest.mark.parametrize("option", ["--classpath", "--gcno-dir", "--debug-file", "--dwp"])
def test_options_that_do_not_apply(tmp_path, option):
    for profile in store(tmp_path / "p", encode({("main.a+1",): 5})), branches(tmp_path / "b",
                                                                               {"f": [1]}):
        result = report("coverage", profile, "-o", tmp_path / "out", option, tmp_path, status=2)
        assert option in result["findings"][0]["message"]


@pytest.mark.parametrize("blank_lines", [0, 90])
def test_a_sampled_function_with_lines_in_another_file(tmp_path, blank_lines):
    store(tmp_path / "body.inc", "\n" * blank_lines + "while (clock() < 60000)\n"
                                 "    for (volatile int i = 0; i < 99999; i++);\n")
    binary = build(tmp_path / "program", "gcc", "-g", store(
        tmp_path / "main.c",
        "#include <time.h>" + "\n" * 50 + 'int main(void)\n{\n#include "body.inc"\n}\n'))
    convert(binary, "pprof", tmp_path / "pprof", record(tmp_path / "data", binary))
    sources = cover(tmp_path / "pprof", "-b", binary)[0]
    main, body = (sources[str(tmp_path / name)] for name in ("main.c", "body.inc"))
    assert main.functions["main"] > 0 and main.starts["main"] == 51
    assert not body.functions and set(body.lines) == {blank_lines + 1, blank_lines + 2}
    assert max(cover(tmp_path / "pprof")[0][str(tmp_path / "body.inc")].lines) == blank_lines + 2


def test_a_report_in_the_folder_of_its_counters_is_replaced(tmp_path):
    source = store(tmp_path / "main.cpp", "#include <iostream>\nint main() {}\n")
    run("clang++-14", "--coverage", source, "-o", "program", cwd=tmp_path)
    run(tmp_path / "program")
    for command in ["coverage", "report"] * 2:
        pgokit(command, tmp_path, "-o", tmp_path / command)
    # clang 14 gives main.cpp the line of the header's static object.
    assert list(cover(tmp_path)[0][str(source)].lines) == [2]
