"""The files and lines that `coverage` reads from DWARF, however it is stored.

The profile has one sample on each instruction, so a line's count is the number of times that
llvm-symbolizer names it.
"""
import json
import os
import re
import shutil
from collections import Counter

import pytest

from support.lcov import cover
from support.programs import PROGRAMS, build, symbols
from support.tools import run
from support.variants import SOURCES


def compile_workload(folder, command):
    """With relative paths, which only the folder of the build makes whole."""
    compiler, *flags = command.split()
    shutil.copytree(PROGRAMS, folder / "source")
    (folder / "objects").mkdir()
    (folder / "objects" / "sources").write_text(
        " ".join(f"../source/./{name}" for name in SOURCES["c++" if "++" in compiler else "c"]))
    return build(folder / "objects" / "program", compiler, "-g", "-O2", *flags, "@sources")


def sample_every_instruction(binary):
    """Writes the profile, and gives the addresses."""
    listing = run("llvm-objdump", "-d", "-j", ".text", "--no-show-raw-insn", binary).stdout
    starts = {int(address, 16) for address in re.findall(r"^ +(\w+):", listing, re.M)}
    local = re.findall(r" t (.+)", run("llvm-nm", binary).stdout)
    places = {address: f"{name}{'/1' * (name in local)} {address - code.start:x}"
              for name, code in symbols(binary).items() if local.count(name) < 2
              for address in code if address in starts}
    (binary.parent / "fdata").write_text(
        "no_lbr\n" + "".join(f"1 {place} 1\n" for place in places.values()))
    return list(places)


def symbolize(binary, addresses):
    answers = run("llvm-symbolizer", "--output-style=JSON", "--no-demangle", "-e", binary,
                  input="\n".join(map(hex, addresses))).stdout
    return [frame for answer in answers.splitlines() for frame in json.loads(answer)["Symbol"]]


def covered(binary, *options):
    sources, findings = cover(binary.parent / "fdata", "-b", binary, *options)
    assert set(findings) <= {"no-debug-info"}  # of start-up code
    return sources


@pytest.mark.parametrize("command", [
    "gcc -gdwarf-2", "gcc -gdwarf-3", "gcc -gdwarf-4 -gz", "gcc -gdwarf-5 -flto", "g++",
    "gcc -gdwarf-4 -gsplit-dwarf", "gcc -gdwarf-5 -gsplit-dwarf", "clang -gdwarf-4",
    "clang -gdwarf64 -gembed-source", "clang -gsplit-dwarf", "clang -gline-tables-only",
    "clang -flto -fuse-ld=lld", "clang++",
])
def test_agrees_with_llvm_symbolizer(tmp_path, command):
    binary = compile_workload(tmp_path, command)
    frames = symbolize(binary, sample_every_instruction(binary))
    sources = covered(binary)

    theirs = Counter((os.path.normpath(frame["FileName"]), frame["Line"])
                     for frame in frames if frame["Line"])
    assert len(theirs) > 30
    # A function's first line has a count even if it has no instruction.
    assert {(path, line): count for path, source in sources.items()
            for line, count in source.lines.items()
            if count and ((path, line) in theirs or line not in source.starts.values())} == theirs
    assert all(os.path.isabs(path) and os.path.exists(path) for path in sources)

    ours = {(path, line) for path, source in sources.items()
            for name, line in source.starts.items() if source.functions[name]}
    declared = {(os.path.normpath(frame["StartFileName"]), frame["StartLine"])
                for frame in frames if frame["StartLine"]}
    if "line-tables-only" not in command:
        # g++ declares no line for a lambda, which then starts where its code does.
        lambdas = {line for source in sources.values() for name, line in source.starts.items()
                   if name == "operator()"}
        assert {line for _, line in ours} == {line for _, line in declared} | lambdas
        # The peer finds no file in a split unit, or where the abbreviation holds its number.
        assert ours >= {(path, line) for path, line in declared if path != "."}


# The peer misreads dwz files, so the binary as it was built is the reference.
@pytest.mark.parametrize("command", ["gcc -gdwarf-4", "g++ -gdwarf-5"])
def test_dwz_and_a_debug_file(tmp_path, command):
    binary = compile_workload(tmp_path, command)
    sample_every_instruction(binary)
    plain = covered(binary)
    run("dwz", "-m", tmp_path / "common", binary, shutil.copy(binary, tmp_path / "twin"))
    assert covered(binary) == plain

    run("objcopy", "--only-keep-debug", "--compress-debug-sections", binary, tmp_path / "debug")
    run("objcopy", "--strip-all", binary)
    assert covered(binary, "--debug-file", tmp_path / "debug") == plain
    assert list(cover(binary.parent / "fdata", "-b", binary, status=2)[1]) == ["no-debug-info"]


def test_missing_dwo_files_are_named(tmp_path):
    binary = compile_workload(tmp_path, "clang -gsplit-dwarf")
    sample_every_instruction(binary)
    next(binary.parent.glob("*machine.dwo")).unlink()
    sources, findings = cover(binary.parent / "fdata", "-b", binary)
    assert "machine.dwo is missing" in findings["missing-dwo"]
    assert sources and not any(path.endswith("machine.c") for path in sources)
