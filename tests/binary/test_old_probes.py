"""Pseudo probes as clang 13 to 15 write them, and the profile back into the same compiler."""
import re

import pytest

from support.callers import spin
from support.peers import llvm_profgen
from support.probes import Node, Probe, checksum, record
from support.profiles import assert_agreement, copies, llvm_counts, parse_llvm, read_llvm
from support.programs import PROGRAMS, WORKLOAD, build, record_workload
from support.toolbox import finding_ids, report
from support.tools import convert, run
from support.toy import store
from support.variants import PROBES


def test_clang_14(tmp_path):
    command = ["clang-14", "-O2", "-g", PROBES]
    binary = build(tmp_path / "program", *command, *WORKLOAD)
    data, ours = record_workload(tmp_path / "perf.data", binary, stops=30), tmp_path / "ours"
    assert convert(binary, "llvm", ours, data)["findings"] == []
    theirs = read_llvm(llvm_profgen(binary, data, tmp_path / "theirs"))
    assert_agreement(llvm_counts(read_llvm(ours)), llvm_counts(theirs), 99.9)

    log = run(*command, "-c", PROGRAMS / "workload.c", "-o", tmp_path / "unit.o", "-Werror",
              f"-fprofile-sample-use={ours}", "-Rpass-analysis=sample-profile").stderr
    assert sum(map(int, re.findall(r"Applied (\d+) samples", log))) > 100
    assert "binary-mismatch" not in finding_ids(
        report("coverage", "-b", binary, ours, "-o", tmp_path / "lines"))


@pytest.mark.parametrize("also", [b"", b"GCC: (Debian 12.2.0) 12.2.0\0", b"clang version 22.1.0\0"])
def test_clang_13_gets_text_without_metadata_for_inlined_functions(callers, tmp_path, also):
    """It refuses any other profile. Beside a newer clang, it only built a library."""
    tree = Node("inner", [Probe(1, 4)], [(7, Node("bare", [Probe(1, 5)]))])
    subject = callers.with_probes(tmp_path, record(tree))
    comment = store(tmp_path / "comment", b"Debian clang version 13.0.1-11+b2\0" + also)
    run("objcopy", f"--add-section=.comment={comment}", subject.toy.path)
    sample, is_newest = subject.sample("", *spin("inner")), b"clang" not in also
    text = subject.convert(sample, options=()).text
    assert {path: copy.checksum for path, copy in copies(parse_llvm(text)).items()} == {
        ("inner",): checksum("inner"), ("inner", "7", "bare"): 0 if is_newest else checksum("bare")}
    assert (subject.toy.convert(subject.script(sample), format="llvm").text == text) == is_newest
