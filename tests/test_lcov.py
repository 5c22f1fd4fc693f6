"""LCOV whose records agree with each other, as genhtml 2 demands. `cover` checks its rules."""
import pytest

from kinds.pprof import encode
from support.lcov import Source, check_rules, cover
from support.programs import build
from support.toolbox import branches, report
from support.tools import run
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
