"""The DWARF reader's answer for every instruction of a program, against LLVM's and libdw's."""
import json
import re
import shutil

import pytest

from support.tools import built, run
from support.variants import Variant


def our_stacks(binary):
    """By address, innermost first: (name, line, discriminator, the function's first line)."""
    stacks = {}
    for line in run(built("tests/tools/inline_stacks"), binary).stdout.splitlines():
        address, *frames = line.split("\t")
        assert int(address, 16) not in stacks
        stacks[int(address, 16)] = [(name, *map(int, numbers))
                                    for name, *numbers in (each.rsplit(" ", 3) for each in frames)]
    assert max(map(len, stacks.values())) > 3
    return stacks


def llvm_stacks(binary):
    listing = run("llvm-objdump", "--disassemble", "--no-show-raw-insn", binary).stdout
    addresses = "".join(f"0x{address}\n" for address in re.findall(r"^ +(\w+):", listing, re.M))
    # Or the outermost function would be named after its symbol, not its DIE.
    run("llvm-objcopy", "--strip-all", "--wildcard", "--keep-section=.debug_*", binary)
    answers = run("llvm-symbolizer", "--obj", binary, "--no-demangle", "--output-style=JSON",
                  input=addresses).stdout.splitlines()
    return {int(answer["Address"], 16): [(frame["FunctionName"], frame["Line"],
                                          frame["Discriminator"], frame["StartLine"])
                                         for frame in answer["Symbol"]]
            for answer in map(json.loads, answers) if answer["Symbol"][-1]["FunctionName"]}


def libdw_stacks(binary, addresses):
    """With names and lines only."""
    answers = run("eu-addr2line", "-e", binary, "--addresses", "--functions", "--inlines",
                  input="".join(f"{address:#x}\n" for address in addresses)).stdout
    stacks = {}
    for answer in re.split(r"^0x", answers, flags=re.M)[1:]:
        address, *lines = answer.splitlines()
        stacks[int(address, 16)] = [(name.split(" inlined at ")[0], int(place.split(":")[1]))
                                    for name, place in zip(lines[::2], lines[1::2])]
    return stacks


def assert_same(ours, theirs):
    differing = [(hex(address), ours.get(address), theirs.get(address))
                 for address in sorted(ours.keys() | theirs.keys())
                 if ours.get(address) != theirs.get(address)]
    assert differing[:2] == [], f"{len(differing)} of {len(theirs)} instructions differ"


@pytest.mark.parametrize(("compiler", "flags"), [
    ("g++", "-gdwarf-5"), ("g++", "-gdwarf-4 -flto"),
    ("clang++", "-fdebug-info-for-profiling -gline-tables-only"),
    ("clang++", "-gdwarf-5 -gsplit-dwarf -ffunction-sections -fuse-ld=lld -Wl,--gc-sections"),
])
def test_against_llvm_symbolizer(tmp_path, compiler, flags):
    binary = Variant(compiler, flags).build(tmp_path / "program")
    assert_same(our_stacks(binary), llvm_stacks(binary))


@pytest.mark.parametrize("shares", [False, True], ids=["one file", "alternate file"])
def test_dwz_against_libdw(tmp_path, shares):
    """LLVM cannot follow references to dwz's alternate file, so it is asked beforehand.

    libdw 0.188 gives one instruction in a hundred the line of a neighbouring inlined call, against
    both LLVM and the ranges in the file.
    """
    binary = Variant("g++", "").build(tmp_path / "program")
    before = llvm_stacks(shutil.copy(binary, tmp_path / "before"))
    sharing = ["-m", tmp_path / "common", shutil.copy(binary, tmp_path / "twin")]
    run("dwz", *sharing * shares, binary)
    ours = our_stacks(binary)
    assert_same(ours, before)

    theirs = libdw_stacks(binary, list(ours)[::3])
    same = sum([frame[:2] for frame in ours[address]] == stack for address, stack in theirs.items())
    assert same > 0.97 * len(theirs) > 100
