"""AArch64 programs, traced under qemu-user: convert agrees with the peers and with the trace."""
import json
import re
from collections import Counter
from dataclasses import replace

import pytest

from support import arm
from support.callers import AS_UNWOUND
from support.peers import llvm_profgen, llvm_profgen_with_chains, perf2bolt
from support.perfdata import EVENT, Branch
from support.profiles import assert_agreement, llvm_counts, parse_llvm, read_fdata, read_llvm
from support.programs import build, symbols
from support.toolbox import finding_ids
from support.tools import convert, pgokit, run
from support.variants import FRAMES, PROBES, RELOCATIONS, Variant, case

LLD = f"-fuse-ld=lld {RELOCATIONS}"
PROTECTED = "-mbranch-protection=standard"
SIGNED_PLT = f"{PROTECTED} -Wl,-z,pac-plt"
FAR = "-Wl,--section-start=.far=0x10000000,--section-start=.text=0x500000"
VARIANTS = {
    "pie": Variant("clang", f"{LLD} -fdebug-info-for-profiling"),
    "no-pie-gnu-ld": Variant("clang", f"-fno-PIE -no-pie {RELOCATIONS}"),
    "static": Variant("clang", f"{LLD} -static"),
    "c++": Variant("clang++", LLD),
    "protected": Variant("clang", f"{LLD} {PROTECTED}"),
    "retaa": Variant("clang", f"{LLD} {PROTECTED} -march=armv8.5-a"),
    "signed-plt": Variant("clang", f"{LLD} {SIGNED_PLT}"),
    "signed-plt-gnu-ld": Variant("clang", f"{SIGNED_PLT} -no-pie"),
    "probes": Variant("clang", f"{LLD} {PROBES}"),
    "far": Variant("clang", f"{LLD} {FAR}", program="far"),
    "far-no-pie": Variant("clang", f"{LLD} {FAR} -no-pie", program="far"),
    "far-gnu-ld": Variant("clang", FAR, program="far"),
    "ifunc": Variant("clang", LLD, program="far"),
    "contexts": Variant("clang", f"{LLD} {FRAMES} {PROBES}", program="calls", call_chains=True),
    "contexts-lines": Variant("clang", f"{LLD} {FRAMES}", program="calls", call_chains=True),
    "contexts-bare-leaves": Variant("clang", f"{LLD} {PROBES} {PROTECTED}", call_chains=True),
}
USUAL = ("pie", "no-pie-gnu-ld", "static", "c++", "protected", "ifunc")


def variants(*names):
    cases = [case(f"arm-{name}", name, id=name, slow=name in ("static", "c++")) for name in names]
    return pytest.mark.parametrize("subject", cases, indirect=True)


@pytest.fixture
def subject(request, tmp_path_factory):
    return arm.recorded(VARIANTS[request.param], tmp_path_factory)


def with_recording(subject, folder, data):
    (folder / "other.data").write_bytes(data)
    return replace(subject, recording=folder / "other.data")


@variants(*USUAL, "probes")
def test_llvm_profile_agrees_with_llvm_profgen(subject, tmp_path):
    theirs = llvm_counts(read_llvm(llvm_profgen(subject.binary, subject.recording, tmp_path / "b")))
    assert theirs.total() > 1000
    assert_agreement(llvm_counts(read_llvm(subject.convert("llvm", tmp_path / "a"))), theirs, 99.9)


@variants(*USUAL, "far", "retaa")
def test_bolt_profile_agrees_with_perf2bolt(subject, tmp_path):
    theirs = read_fdata(perf2bolt(subject.binary, subject.recording, tmp_path / "theirs"))
    assert theirs.total() > 1000
    assert_agreement(read_fdata(subject.convert("bolt", tmp_path / "ours")), theirs, 99.5)


@variants("pie", "no-pie-gnu-ld", "static", "c++", "ifunc", "retaa")
def test_llvm_bolt_finds_nothing_stale(subject, tmp_path):
    result = run("llvm-bolt", subject.binary, "-data", subject.convert("bolt", tmp_path / "ours"),
                 "-o", tmp_path / "optimised", "-reorder-blocks=ext-tsp", "-report-stale")
    log = (result.stdout + result.stderr).replace(str(tmp_path), "")
    assert int(re.search(r"(\d+) out of \d+ functions .* have non-empty", log)[1]) >= 3
    assert not re.search("stale|invalid", log)
    assert arm.emulate(tmp_path / "optimised") == arm.emulate(subject.binary)


@variants("signed-plt", "signed-plt-gnu-ld")
def test_stubs_that_authenticate_have_names(subject, tmp_path):
    """BOLT 22 cannot read these stubs, and knows them only as places in .plt."""
    edges = read_fdata(subject.convert("bolt", tmp_path / "ours"))
    assert {(edge.source, edge.target_offset) for edge in edges
            if edge.target == "memchr@PLT"} == {("run_workload", 0)}


CONDITIONAL = "b.eq", "bc.ne", "cbz x0,", "cbnz w1,", "tbz w0, 3,", "tbnz x0, 40,", "cbgt x0, x1,"
KINDS = {
    **{f"{each} 0b": "passable" for each in CONDITIONAL},
    **dict.fromkeys(["b 0b", "b.al 0b", "bl 0b", "br x1", "braa x1, x2", "brabz x1",
                     "blr x1", "blrab x1, x2", "blraaz x1"], "branch"),
    **dict.fromkeys(["ret", "ret x1", "retaa", "retab", "retaasppc 0b", "retabsppcr x1", "eret",
                     "eretaa"], "return"),
    **dict.fromkeys(["bti c", "paciasp", "autiasp", "svc 0", "adr x0, 0b", "isb"], "plain"),
}


def test_every_kind_of_branch(tmp_path):
    """Each instruction is recorded as a branch to the start, and as lying within a line."""
    (tmp_path / "all.s").write_text(".globl _start\n_start: 0:\n" + "".join(
        f"b.eq 1f\n1: {each}\nb.eq _start\n" for each in KINDS) + ".size _start, . - _start\n")
    binary = build(tmp_path / "all", "clang", arm.TARGET, "-march=armv9.6-a+cmpbr+pauth-lr",
                   "-nostdlib", "-static", "-fuse-ld=lld", "-Wl,--build-id", tmp_path / "all.s")
    start, trace = symbols(binary)["_start"].start, arm.Trace(binary, 0, [])
    places = range(start + 4, start + 12 * len(KINDS), 12)
    stacks = [stack for at in places for stack in (
        [Branch(at, start)], [Branch(at - 4, at), Branch(at + 4, start)])]
    (tmp_path / "data").write_bytes(
        trace.file(trace.mappings() + [EVENT.sample(arm.PID, 2, stack) for stack in stacks]))
    convert(binary, "bolt", tmp_path / "out", tmp_path / "data")
    edges = {(start + edge.source_offset, start + edge.target_offset)
             for edge in read_fdata(tmp_path / "out")}
    convert(binary, "bolt-preagg", tmp_path / "all.txt", tmp_path / "data")
    for at, (instruction, kind) in zip(places, KINDS.items()):
        assert (f"B {at:x} {start:x} " in (tmp_path / "all.txt").read_text()) == (kind != "plain")
        assert ((at, start) in edges) == (kind in ("passable", "branch")), instruction
        assert ((at, at + 4) in edges) == (kind == "passable"), instruction


@variants("retaa")
def test_returns_that_authenticate_end_lines(subject, tmp_path):
    """llvm-profgen cannot decode retaa, and loses every line that ends at one."""
    report = convert(subject.binary, "llvm", tmp_path / "profile", subject.recording)
    assert report["findings"] == []
    fibonacci = read_llvm(tmp_path / "profile")["fibonacci"]
    assert fibonacci.inlined["2", "scramble"].total > fibonacci.head > 100


@variants("pie", "no-pie-gnu-ld")
def test_the_size_of_pages_makes_no_difference(subject, tmp_path):
    """https://github.com/llvm/llvm-project/issues/109384"""
    expected = subject.convert("bolt", tmp_path / "4k").read_text()
    for page in 16 << 10, 64 << 10:
        other = with_recording(subject, tmp_path, arm.trace(subject.binary).branch_stacks(page))
        assert other.convert("bolt", tmp_path / "other").read_text() == expected


@variants("far", "far-no-pie", "far-gnu-ld")
def test_a_call_through_a_veneer_is_credited_to_its_call_site(subject, tmp_path):
    """llvm-profgen counts the entry, but leaves the call site without a callee."""
    assert any(re.search("Thunk_|_veneer", name) for name in symbols(subject.binary))
    profile = read_llvm(subject.convert("llvm", tmp_path / "profile"))
    calls = {callee: count for (_, callee), count in profile["main"].calls.items()}
    assert calls["distant"] == profile["distant"].head
    assert calls["distant"] == pytest.approx(calls["with_data"], rel=0.03)


@variants("ifunc")
def test_data_in_code_starts_no_block(subject, tmp_path):
    run("llvm-objcopy", "--only-keep-debug", subject.binary, tmp_path / "debug")
    run("llvm-objcopy", "--strip-all", subject.binary, tmp_path / "program")
    edges = read_fdata(subject.convert("bolt", tmp_path / "whole"))
    assert {edge[1::2] for edge in edges if edge.source == edge.target == "with_data/1"} == {(0, 8)}
    assert not [edge for edge in edges if "$" in edge.source + edge.target]
    assert read_fdata(subject.convert("bolt", tmp_path / "apart", "--debug-file",
                                      tmp_path / "debug", binary=tmp_path / "program")) == edges


@variants("contexts", "contexts-lines", "contexts-bare-leaves")
def test_contexts_agree_with_llvm_profgen(subject, tmp_path):
    for ours, theirs, minimum in [
            (AS_UNWOUND, ["--csspgo-preinliner=0", "--csprof-merge-cold-context=0",
                          "--gen-cs-nested-profile=0"], 99.9), (["--lto"], [], 99)]:
        expected = llvm_profgen_with_chains(subject.binary, subject.recording, tmp_path / "theirs",
                                            "--format=text", *theirs)
        profile = subject.convert("llvm-text", tmp_path / "ours", *ours)
        assert_agreement(llvm_counts(parse_llvm(profile.read_text())),
                         llvm_counts(parse_llvm(expected.read_text())), minimum)


@variants("contexts", "contexts-bare-leaves")
def test_samples_outside_frames_get_their_true_callers(subject, tmp_path):
    """There the chain lacks the nearest caller, and llvm-profgen makes contexts that never ran."""
    def paths(data):
        text = with_recording(subject, tmp_path, data).convert(
            "llvm-text", tmp_path / "out", *AS_UNWOUND, "--compress-recursion", "0").read_text()
        return [name.strip("[]").split(" @ ") for name in parse_llvm(text)]

    def calls(contexts):
        return {(caller, callee.split(":")[0]) for path in contexts
                for caller, callee in zip(path, path[1:])}

    trace = arm.trace(subject.binary)
    assert sum(not step.is_in_frame for _, step in trace.stacks()) > 300
    anywhere = calls(paths(trace.call_chains(only_in_frames=False)))
    assert len(anywhere) >= 5 and anywhere <= calls(paths(trace.call_chains(only_in_frames=True)))


@variants("contexts")
def test_signatures_in_call_chains_are_ignored(subject, tmp_path):
    signed = with_recording(subject, tmp_path,
                            arm.trace(subject.binary).call_chains(True, signature=0x5a << 48))
    assert (signed.convert("llvm-text", tmp_path / "signed").read_text()
            == subject.convert("llvm-text", tmp_path / "plain").read_text())


@variants("pie")
def test_exceptions_in_branch_stacks(subject, tmp_path):
    """BRBE records an interrupt and its return each with one end; a trace may have them as one."""
    trace = arm.trace(subject.binary)
    expected = subject.convert("llvm-text", tmp_path / "expected").read_text()
    for entries in (lambda at: [Branch(at, 0), Branch(0, at)]), (lambda at: [Branch(at, at + 4)]):
        samples = []
        for time, (stack, _) in enumerate(trace.stacks(), 2):
            if len(stack) > 9 and stack[8].target + 4 < stack[9].source:
                stack[9:9] = entries(stack[8].target)
            samples.append(EVENT.sample(arm.PID, time, stack))
        other = with_recording(subject, tmp_path, trace.file(trace.mappings() + samples))
        assert not convert(other.binary, "llvm-text", tmp_path / "out", other.recording)["findings"]
        assert (tmp_path / "out").read_text() == expected


@variants("pie")
def test_coverage_and_doctor_read_the_code(subject, tmp_path):
    profile = subject.convert("bolt", tmp_path / "profile")
    seen = json.loads(pgokit("doctor", profile, "-b", subject.binary, "--json").stdout)
    assert seen["stale"]["share"] == 0 and not [id for id in finding_ids(seen) if "stale" in id]
    pgokit("coverage", profile, "-b", subject.binary, "-o", tmp_path / "info")
    entries = Counter({name: int(count) for count, name
                       in re.findall(r"FNDA:(\d+),(\w+)", (tmp_path / "info").read_text())})
    assert entries["twist"] == pytest.approx(3 * entries["halve"], rel=0.3) and entries["halve"]
    assert entries["never_called"] == 0
