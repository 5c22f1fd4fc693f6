"""Coverage from .gcda and .gcno files, against gcov."""
import json
import os
import re
import shutil
from collections import Counter, defaultdict

import pytest

from kinds import gcda
from support.gcc import TOOLCHAINS, gcc_release, gcc_tool, instrument, train
from support.lcov import check_rules, parse_lcov
from support.programs import PROGRAMS
from support.toolbox import report
from support.tools import pgokit, run


def by_gcov(toolchain, folder):
    report = json.loads(run(gcc_tool(toolchain, "gcov"), "--json-format", "--stdout", "-b",
                            "unit.gcda", cwd=folder).stdout)
    functions, lines, branches = {}, Counter(), defaultdict(list)
    for file in report["files"]:
        path = os.path.realpath(folder / file["file"])
        for function in file["functions"]:
            functions[path, function["name"]] = start_and_count(function["start_line"],
                                                                function["execution_count"])
        # A template's lines come once for each instance. LCOV has no negative counts.
        for line in file["lines"]:
            lines[path, line["line_number"]] += max(line["count"], 0)
            for branch in line["branches"]:
                branches[path, line["line_number"]].append(max(branch["count"], 0))
    # genhtml 2 refuses a line that ran with only branches that did not.
    return functions, dict(lines), {key: sorted(counts) for key, counts in branches.items()
                                    if any(counts) or not lines[key]}


def start_and_count(start, count):
    """A function that never ran may be listed on the line of another: see test_lcov.py."""
    return (start, count) if count else 0


def by_gcov_8(toolchain, folder):
    """It has no JSON, and no counts for branches in its own format."""
    run(gcc_tool(toolchain, "gcov"), "-i", "unit.gcda", cwd=folder)
    functions, lines = {}, Counter()
    for text in (folder / "unit.gcda.gcov").read_text().splitlines():
        key, *fields = re.split("[:,]", text)
        if key == "file":
            path = os.path.realpath(folder / fields[0])
        elif key == "function":
            functions[path, fields[3]] = start_and_count(int(fields[0]), int(fields[2]))
        elif key == "lcount":
            lines[path, int(fields[0])] += max(int(fields[1]), 0)
    return functions, dict(lines)


def by_pgokit(*arguments):
    functions, lines, branches = {}, {}, {}
    sources = parse_lcov(pgokit("coverage", *arguments, "-o", "-").stdout)
    check_rules(sources)
    for name, source in sources.items():
        path = os.path.realpath(name)
        functions |= {(path, function): start_and_count(source.starts[function], count)
                      for function, count in source.functions.items()}
        lines |= {(path, line): count for line, count in source.lines.items()}
        branches |= {(path, line): sorted(counts) for line, counts in source.branches.items()}
    return functions, lines, branches


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("source", ["counted.c", "counted.cpp"])
@pytest.mark.parametrize("toolchain", TOOLCHAINS)
def test_equals_gcov(tmp_path, toolchain, source, level):
    program = instrument(toolchain, tmp_path, source, level, "--coverage")
    for mode in range(3):
        run(program, mode)
    peer = by_gcov if gcc_release(toolchain) > 8 else by_gcov_8
    ours, (functions, lines, *branches) = by_pgokit(tmp_path), peer(toolchain, tmp_path)
    # genhtml 2 has no place for a function that never ran, in a file where only inlined code did.
    inlined_only = {path for (path, _), count in lines.items() if count} - {
        path for (path, _), entered in functions.items() if entered}
    functions = {key: entered for key, entered in functions.items()
                 if key in ours[0] or key[0] not in inlined_only}
    for own, theirs in zip(ours, (functions, lines, *branches)):
        assert theirs and own == theirs


def by_llvm_cov(release, folder):
    functions, lines, branches = {}, {}, defaultdict(list)
    for text in run(f"llvm-cov-{release}", "gcov", "-b", "-c", "-t", "unit.gcda",
                    cwd=folder).stdout.splitlines():
        if match := re.match(r" +-: +0:Source:(.*)", text):
            path = os.path.realpath(folder / match[1])
        elif match := re.match(r"function (\S+) called (\d+)", text):
            functions[path, match[1]] = int(match[2])
        elif match := re.match(r" *(\d+|#+): *(\d+):", text):
            place = path, int(match[2])
            lines[place] = int(match[1].replace("#", "0"))
        elif match := re.match(r"branch +\d+ (?:taken (\d+)|never)", text):
            branches[place].append(int(match[1] or 0))
    return functions, lines, {key: sorted(counts) for key, counts in branches.items()
                              if any(counts) or not lines[key]}


def by_clang(release, folder, source):
    run(f"clang-{release}", "--coverage", "-c", os.path.relpath(source, folder), "-o", "unit.o",
        cwd=folder)
    run(f"clang-{release}", "--coverage", "unit.o", "-lstdc++", "-o", "program", cwd=folder)
    return folder / "program"


@pytest.mark.parametrize("release", [14, 22])
def test_clangs_files(tmp_path, release):
    """The two releases have the layouts of GCC 4.8 and 11."""
    program = by_clang(release, tmp_path, PROGRAMS / "counted.c")
    runs = [train(program, tmp_path / "runs" / str(mode), mode) for mode in range(2)]
    assert "clang" in report("show", runs[0])["description"]
    assert 50 < report("overlap", *runs)["overlap"] < 100
    pgokit("merge", "-o", tmp_path / "sum", tmp_path / "runs")
    train(program, tmp_path / "sum", 2)
    for mode in range(3):
        run(program, mode)
    assert (tmp_path / "sum/unit.gcda").read_bytes() == (tmp_path / "unit.gcda").read_bytes()
    assert report("doctor", tmp_path / "unit.gcda")["verdict"] == "good"

    functions, lines, branches = by_pgokit(tmp_path / "unit.gcda")
    counts = {key: entered and entered[1] for key, entered in functions.items()}
    assert (counts, lines, branches) == by_llvm_cov(release, tmp_path)


def test_a_statement_of_several_lines_runs_once(tmp_path):
    """llvm-cov counts line 3 twice, as the block comes back to it for the call."""
    (tmp_path / "a.c").write_text("int f(int a, int b) { return a + b; }\n"
                                  "int main(int n, char **v) {\n  return f(n,\n -n);\n}\n")
    run(by_clang(22, tmp_path, tmp_path / "a.c"))
    assert set(by_pgokit(tmp_path)[1].values()) == {1}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("covered")
    run(instrument("debian", folder, "counted.c", "--coverage"))
    return folder


@pytest.mark.parametrize("name", ["unit.gcda", "deep/below/unit.gcda", "#home#me#unit.gcda"])
def test_notes_in_another_folder(built, tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(built / "unit.gcda", tmp_path / name)
    assert by_pgokit(tmp_path, "--gcno-dir", built) == by_gcov("debian", built)
    refusal = pgokit("coverage", tmp_path, "-o", "-", status=2).stderr
    assert "no .gcno files" in refusal and "--gcno-dir" in refusal


def test_a_changed_function_is_left_out(built, tmp_path):
    data = train(built / "program", tmp_path) / "unit.gcda"
    changed = bytearray(data.read_bytes())
    changed[len(gcda.file()) - 4 + 16] ^= 1
    data.write_bytes(changed)
    assert "does not fit 1 function" in pgokit("coverage", data, "--gcno-dir", built, "-o",
                                               "-").stderr
    assert len(by_pgokit(data, "--gcno-dir", built)[0]) == len(by_pgokit(built)[0]) - 1


def test_damaged_notes(built, tmp_path):
    shutil.copy(built / "unit.gcda", tmp_path)
    (tmp_path / "unit.gcno").write_bytes((built / "unit.gcno").read_bytes()[:-3])
    refusal = pgokit("coverage", tmp_path, "-o", tmp_path / "out", status=2).stderr
    assert "unit.gcno: offset 0x" in refusal and "cut short" in refusal
    assert not (tmp_path / "out").exists()
