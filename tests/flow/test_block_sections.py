"""Code that runs on from one symbol into the next, and functions that have many symbols."""
import re

import pytest

from support import perfdata
from support.perfdata import EVENT
from support.profiles import parse_llvm
from support.programs import build, record_workload
from support.toolbox import finding_ids, report
from support.tools import convert, pgokit, run
from support.toy import PID, load_toy, store
from support.variants import FRAMES

SECTIONS = ["-O2", "-g", "-fdebug-info-for-profiling", "-ffunction-sections",
            "-fbasic-block-sections=all", *FRAMES.split(), "sections.c"]


def test_blocks_whose_jumps_the_linker_deleted(tmp_path):
    """DWARF still has each block reach over its jump. llvm-profgen believes that, and gives the
    start of the next block to the wrong line, so the counts here follow from the source."""
    binary = build(tmp_path / "program", "clang", *SECTIONS, "-fuse-ld=lld",
                   "-Wl,--optimize-bb-jumps")
    data = record_workload(tmp_path / "perf.data", binary, stops=30, call_chains=True)
    out = tmp_path / "out"
    for format in "bolt", "pprof", "llvm":
        result = convert(binary, format, out, data)
        assert result["findings"] == []
    assert result["call_chains"]["derailed"] == 0
    assert finding_ids(convert(binary, "gcc", out, "--gcc-version", 16, data)) == ["other-compiler"]

    convert(binary, "llvm-text", out, "--ignore-call-chains", data)
    step = parse_llvm(out.read_text())["step"]
    (mix,) = step.inlined.values()
    assert {place for place, _ in step.calls} == {"3", "6", "7", "8"}
    shares = [step.lines["2"], step.lines["3"], step.lines["7"], step.lines["10"],
              mix.lines["2"], mix.lines["3"], mix.lines["4"]]
    assert [count / step.head for count in shares] == pytest.approx(
        [1, 1 / 2, 1 / 8, 1, 1, 1 / 2, 1], abs=0.12)


def test_the_entry_of_a_function_whose_first_block_is_listed_last(tmp_path):
    """As clang 19 and older do."""
    binary = build(tmp_path / "program", "clang-19", *SECTIONS)
    data = record_workload(tmp_path / "perf.data", binary, stops=20)
    for format, *options in ["pprof"], ["llvm"], ["gcc", "--gcc-version", 16]:
        convert(binary, format, tmp_path / format, *options, data)
    for format in "llvm", "gcc":
        entries = {each["name"].rpartition(";")[2]: each["entry_count"]
                   for each in report("show", tmp_path / format)["hottest"]}
        assert entries["step"] / entries["add"] == pytest.approx(2, rel=0.25)
    shown = pgokit("show", tmp_path / "pprof", "--function", "^step$").stdout
    assert set(re.findall(r"-> (\w+)", shown)) == {"main"}


@pytest.mark.parametrize(("between", "counted"), [
    ("", True), (".p2align 5", True), ("ret", False), ("inc %eax", False)])
def test_assembly_that_runs_on_into_the_next_function(tmp_path, between, counted):
    """Only padding may lie between the two."""
    source = store(tmp_path / "run.s", f"""
        .globl main; .type main, @function; .type next, @function
        main: inc %ecx
        .size main, . - main
        {between}
        next: dec %ecx
        repeat: jmp main
        .size next, . - next
    """)
    run("gcc", "-g", "-nostdlib", "-Wl,-e,main", source, "-o", tmp_path / "run")
    toy = load_toy(tmp_path / "run")
    data = perfdata.file([toy.mmap(), EVENT.sample(PID, 2, toy.branches("repeat main") * 4)])
    result = toy.convert(data, format="llvm-text", status=0 if counted else 2)
    if counted:
        assert result.findings == []
        assert {name: min(function.lines.values())
                for name, function in parse_llvm(result.text).items()} == {"main": 3, "next": 3}
    else:
        assert "impossible-ranges" in result.findings
