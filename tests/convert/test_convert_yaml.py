"""`convert -f bolt-yaml`, against what llvm-bolt makes of the same fdata."""
import re

import pytest

from support import arm
from support.bolt import as_bolt_sees_it, rewrite, stale_percent, yaml_functions
from support.exact import run_exactly
from support.programs import PROGRAMS, build, symbols
from support.toolbox import finding_ids, report
from support.tools import convert, run
from support.toy import store
from support.variants import RELOCATIONS, Variant

OPERANDS = 0xffff << 32


def edges(function):
    return {(block["bid"], edge["bid"]): edge["cnt"] for block in function.get("blocks", [])
            for edge in block.get("succ", []) if edge["cnt"]}


def calls(function):
    """YAML 1.1 reads the key `off` as False."""
    return sorted((block["bid"], call[False], call["cnt"])
                  for block in function.get("blocks", []) for call in block.get("calls", []))


def taken_branches(log):
    return int(re.findall(r"(\d+) : taken branches \(", log)[0])


@pytest.mark.parametrize("variant", [
    Variant("clang", RELOCATIONS), Variant("gcc", "-O3 -no-pie -fno-pie"),
    pytest.param(Variant("clang++", RELOCATIONS), marks=pytest.mark.slow),
    Variant("g++", RELOCATIONS)], ids=lambda each: each.compiler)
def test_it_is_llvm_bolts_own(tmp_path, variant):
    binary, fdata, yaml = variant.build(tmp_path / "program"), tmp_path / "fdata", tmp_path / "yaml"
    convert(binary, "bolt", fdata, "--yaml", yaml, run_exactly(binary, 1).save(tmp_path / "run"))
    ours = yaml_functions(yaml)
    theirs = yaml_functions(as_bolt_sees_it(binary, fdata, tmp_path / "theirs"))
    hashes, sized = [], symbols(binary)
    for name, function in ours.items():
        # Stubs and start-up code have no size. Without relocations, BOLT skips split functions.
        if name.split("/")[0] not in sized or name == "_start" or (
                RELOCATIONS not in variant.flags and name not in theirs):
            continue
        other = theirs[name]
        assert [function[key] for key in ("hash", "nblocks", "exec")] == [
            other[key] for key in ("hash", "nblocks", "exec")], name
        assert edges(function) == edges(other), name
        assert calls(function) == calls(other), name
        known = {block["bid"]: block["hash"] for block in other["blocks"]}
        hashes += [block["hash"] ^ known[block["bid"]] for block in function["blocks"]]
    assert len(hashes) > 50 and not any(each & ~OPERANDS for each in hashes)
    assert hashes.count(0) > 0.85 * len(hashes)

    if RELOCATIONS in variant.flags:
        logs = [rewrite(binary, profile, tmp_path / "out") for profile in (fdata, yaml)]
        assert stale_percent(logs[1]) == 0 and taken_branches(logs[0]) == taken_branches(logs[1])


@pytest.mark.slow
def test_every_function_of_the_c_library_has_llvm_bolts_hash(tmp_path):
    """They have x87, locks, AVX-512 with masks, and much else."""
    binary = build(tmp_path / "program", "gcc", "-static", RELOCATIONS, "choices.c",
                   "-Wl,--whole-archive", "-l:libmvec.a", "-Wl,--no-whole-archive", "-lm")
    samples = store(tmp_path / "samples", "E cycles\n" + "".join(
        f"S {each.start:x} 1\n" for each in symbols(binary).values()))
    convert(binary, "bolt", tmp_path / "fdata", "--yaml", tmp_path / "yaml", "--ip-samples",
            samples)
    ours = yaml_functions(tmp_path / "yaml")
    theirs = yaml_functions(as_bolt_sees_it(binary, tmp_path / "fdata", tmp_path / "theirs"))
    both = [name for name in ours if name in theirs and theirs[name]["nblocks"]]
    assert len(both) > 1200 and sum("ZGVeN" in name for name in both) > 100
    for key, allowed in ("hash", 0.005), ("nblocks", 0.03):
        unlike = [name for name in both if ours[name][key] != theirs[name][key]]
        assert len(unlike) <= allowed * len(both), (key, unlike)


@pytest.mark.slow
def test_after_an_edit_as_much_is_inferred_as_from_llvm_bolts(tmp_path):
    variant = Variant("clang++", RELOCATIONS)
    binary, fdata, yaml = variant.build(tmp_path / "program"), tmp_path / "fdata", tmp_path / "yaml"
    convert(binary, "bolt", fdata, "--yaml", yaml, run_exactly(binary, 1).save(tmp_path / "run"))
    source = store(tmp_path / "edited.cpp", (PROGRAMS / "shapes.cpp").read_text().replace(
        "\t\tstate = state", "if (state == 7) std::puts(\"seven\");\nstate = state").replace(
        "counts[area % 64]", "counts[area > 9999 ? std::rand() : area % 64]"))
    edited = build(tmp_path / "edited", "clang++", "-O2", RELOCATIONS, source)
    assert report("doctor", yaml, "-b", edited, status=None)["stale"]["share"] > 20
    assert stale_percent(rewrite(edited, yaml, tmp_path / "out")) > 20
    logs = [rewrite(edited, profile, tmp_path / "out", "-infer-stale-profile")
            for profile in (yaml, as_bolt_sees_it(binary, fdata, tmp_path / "theirs"))]
    assert "inferred profile for" in logs[0]
    assert taken_branches(logs[0]) == pytest.approx(taken_branches(logs[1]), rel=0.01)


GOTOS = """
volatile int sink;
int main() {
    static const void *const labels[] = {&&one, &&two, &&never, &&end};
    static volatile char program[] = {0, 1, 0, 3};
    volatile char *at = program;
    goto *labels[*at++];
one: sink++; goto *labels[*at++];
two: sink *= 3; if (sink != 77) goto *labels[*at++]; sink--;
never: sink = 5; goto *labels[*at++];
end: return 0;
}"""


@pytest.mark.parametrize("flags", ["-fuse-ld=lld", "-no-pie"])
def test_each_label_of_a_computed_goto_starts_a_block(tmp_path, flags):
    binary = build(tmp_path / "program", "clang", "-O1", RELOCATIONS, flags,
                   store(tmp_path / "gotos.c", GOTOS))
    convert(binary, "bolt", tmp_path / "fdata", "--yaml", tmp_path / "yaml",
            run_exactly(binary).save(tmp_path / "run"))
    ours, theirs = (yaml_functions(path)["main"] for path in (
        tmp_path / "yaml", as_bolt_sees_it(binary, tmp_path / "fdata", tmp_path / "theirs")))
    assert (ours["nblocks"], ours["hash"]) == (theirs["nblocks"], theirs["hash"])


def assemble(folder, code):
    source = store(folder / "f.s", f".globl f\n.type f, @function\nf: {code}\n.size f, . - f\n")
    run("gcc", "-nostdlib", "-static", "-Wl,-e,f,-Ttext=0x10000", source, "-o", folder / "f")
    return folder / "f"


def test_a_hash_is_of_llvms_names(tmp_path):
    binary = assemble(tmp_path, "push %rbp; mov %rsp, %rbp; ret")
    convert(binary, "bolt-yaml", tmp_path / "yaml", store(tmp_path / "run", "T 0 10000 10004 9\n"))
    assert "hash:            0x299A2932E9EFA657\n    exec:            9\n" in (
        tmp_path / "yaml").read_text()


def test_doctor_sees_a_changed_instruction(tmp_path):
    binary = assemble(tmp_path, "1: add %eax, %eax; jne 1b; ret")
    convert(binary, "bolt-yaml", tmp_path / "yaml",
            store(tmp_path / "run", "T 10002 10000 10002 90000\n"))
    assert report("doctor", tmp_path / "yaml", "-b", binary)["stale"]["checksum_changed"] == 0
    assemble(tmp_path, "1: sub %eax, %eax; jne 1b; ret")
    assert report("doctor", tmp_path / "yaml", "-b", binary,
                  status=1)["stale"]["checksum_changed"] == 100


def test_an_instruction_without_a_name_is_reported(tmp_path):
    binary = assemble(tmp_path, "nop; vpcmov %xmm1, %xmm2, %xmm3, %xmm4; ret")
    result = report("convert", "-b", binary, "-f", "bolt-yaml", "-o", tmp_path / "yaml",
                    store(tmp_path / "run", "T 0 10000 10007 9\n"))
    (finding,) = (each for each in result["findings"] if each["id"] == "no-hashes")
    assert "instruction at 0x10001 in f " in finding["message"]


def test_a_jump_over_a_lock_prefix_starts_a_block(tmp_path):
    binary = assemble(tmp_path, "je 1f; lock; 1: incl (%rdi); ret")
    convert(binary, "bolt", tmp_path / "fdata",
            store(tmp_path / "run", "T 10000 10003 10005 9\nT 0 10000 10005 4\n"))
    assert (tmp_path / "fdata").read_text().splitlines()[1:] == [
        "1 f 0 1 f 2 0 4", "1 f 0 1 f 3 0 9", "1 f 2 1 f 3 0 4"]


def test_aarch64_has_blocks_but_no_hashes(tmp_path_factory, tmp_path):
    traced = arm.recorded(Variant("clang", f"{RELOCATIONS} -fuse-ld=lld"), tmp_path_factory)
    result = report("convert", "-b", traced.binary, "-f", "bolt-yaml", "-o", tmp_path / "yaml",
                    traced.recording)
    assert "no-hashes" in finding_ids(result)
    assert stale_percent(rewrite(traced.binary, tmp_path / "yaml", tmp_path / "out",
                                 "-profile-ignore-hash")) < 0.1
