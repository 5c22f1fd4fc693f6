"""pgokit record's call chains, from .eh_frame."""
import re
from pathlib import Path

import pytest

from support.profiles import read_llvm
from support.programs import build, record
from support.tools import built, convert, run


def chains_of(data):
    script = run("perf", "script", "-i", data, "-F", "ip,sym,dso").stdout
    return [re.findall(r"^\s*[0-9a-f]+ (\S+) \((.*)\)$", sample, re.M)
            for sample in script.strip().split("\n\n")]


@pytest.mark.parametrize("compiler", ["gcc", "clang", "gcc -static", "clang -fuse-ld=lld -no-pie",
                                      "gcc -fno-omit-frame-pointer "
                                      "-fno-asynchronous-unwind-tables"])
def test_every_caller_is_found(tmp_path, compiler):
    program = build(tmp_path / "deep", *compiler.split(), "-O2", "deep.c")
    chains = chains_of(record(tmp_path / "perf.data", program, frequency=4000, call_chains=True))
    own = ["leaf", "compare", "realigned", "handler", "outer", "main"]
    seen = [[name.split(".")[0] for name, _ in chain if name.split(".")[0] in own]
            for chain in chains]
    in_leaf = [chain for chain in seen if chain[:1] == ["leaf"]]
    assert len(in_leaf) > 0.8 * len(chains) > 100
    # Without tables, gcc's realigned frame has a frame pointer as any other has.
    assert sum(chain == own for chain in in_leaf) >= (0.9 if "tables" in compiler
                                                      else 1) * len(in_leaf)
    # main reads the clock too.
    through_vdso = [names for chain, names in zip(chains, seen)
                    if chain and chain[0][1] == "[vdso]" and names != ["main"]]
    assert sum(names == own for names in through_vdso) >= 0.9 * len(through_vdso) > 0


def test_csspgo_needs_no_frame_pointers(tmp_path):
    program = build(tmp_path / "deep", "clang", "-O2", "-g", "-fpseudo-probe-for-profiling",
                    "deep.c")
    data = record(tmp_path / "perf.data", program, frequency=4000, call_chains=True)
    report = convert(program, "llvm-text", tmp_path / "prof", "--no-preinliner", "--full-contexts",
                     data)
    assert report["findings"] == []
    assert any(re.fullmatch(r"\[\S*compare\S*:\d+ @ \S*leaf\S*\]", name)
               for name in read_llvm(tmp_path / "prof"))


@pytest.mark.parametrize("library", ["libc.so.6", "libstdc++.so.6"])
def test_the_rules_are_readelfs(library):
    path = Path(run("gcc", f"-print-file-name={library}").stdout.strip())
    listing = run("readelf", "--debug-dump=frames-interp,no-follow-links", path).stdout
    expected = {}
    for end, header, rows in re.findall(r"FDE .*\.\.(\w+)\n +LOC +(.*)\n((?:\w{16} .*\n)+)",
                                        listing):
        for row in rows.splitlines():
            address, *rules = re.sub(r" \(\w+\)", "", row).split()
            if rules[0] != "exp" and address < end:
                expected[address] = {f"{name}={rule}" for name, rule in zip(header.split(), rules)
                                     if name == "CFA" or rule[0] == "c"}
    ours = run(built("tests/tools/unwind_rows"), path, input="\n".join(expected)).stdout
    assert len(expected) > 10000
    assert dict(zip(expected, (set(line.split()) for line in ours.splitlines()))) == expected
