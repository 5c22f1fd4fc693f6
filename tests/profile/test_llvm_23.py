"""Raw version 11, from conda-forge's clang 23. There is no llvm-profdata 23 to compare with."""
import os

import pytest

from support.conda import conda_tool
from support.programs import WORKLOAD, build
from support.tools import pgokit, run


def merged_text(folder, compiler, flags):
    folder.mkdir()
    program = build(folder / "program", compiler, *flags, *WORKLOAD)
    run(program, 5, env=os.environ | {"LLVM_PROFILE_FILE": str(folder / "raw")})
    pgokit("merge", "-o", folder / "sum", folder / "raw", folder / "raw")
    return pgokit("merge", "-o", "-", "-f", "llvm-instr-text", folder / "sum").stdout


@pytest.mark.parametrize(("flags", "use"), [
    (["-fprofile-generate"], "-fprofile-use"),
    (["-fprofile-instr-generate", "-fcoverage-mapping", "-fcoverage-mcdc"], "-fprofile-instr-use")])
def test_the_counts_are_clang_22s_and_clang_23_uses_them(tmp_path, flags, use):
    clang = conda_tool("clang-23")
    text = merged_text(tmp_path / "new", clang, flags)
    assert (tmp_path / "new/raw").read_bytes()[8] == 11
    assert "run_workload" in text and text == merged_text(tmp_path / "old", "clang", flags)
    code = build(tmp_path / "code.ll", clang, "-S", "-emit-llvm", "-Werror",
                 f"{use}={tmp_path}/new/sum", "workload.c")
    assert '"function_entry_count", i64 2}' in code.read_text()
