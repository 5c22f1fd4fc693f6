"""`convert -f propeller`: clang and lld take its files, and the result takes fewer branches."""
import re
import struct

import pytest

from support import arm
from support.bolt import rewrite
from support.exact import run_exactly
from support.kernel_runs import SLIDE, Workload
from support.programs import build, symbols
from support.toolbox import finding_ids, report
from support.tools import PGOKIT, built, convert, pgokit, run, tool
from support.toy import store
from support.variants import RELOCATIONS, Variant

MAP = "-fbasic-block-address-map"


def lld():
    return f"--ld-path={tool('ld.lld')} -ffunction-sections"


def files(prefix):
    return [prefix.with_name(f"{prefix.name}_{name}_profile.txt") for name in ("cc", "ld")]


def use(prefix):
    clusters, order = files(prefix)
    return (f"-fbasic-block-sections=list={clusters}", f"-Wl,--symbol-ordering-file={order}",
            "-Werror", "-Wl,--fatal-warnings")


def clusters_of(prefix):
    found = re.findall(r"(?m)^f (.*)\nc(.*)", files(prefix)[0].read_text())
    return {name: blocks.split() for name, blocks in found}


@pytest.mark.parametrize("compiler, known, flags", [
    ("clang", "vfcg", MAP), ("clang-19", "vfc", MAP),
    ("clang-14", "!", "-fbasic-block-sections=labels"),
    pytest.param("clang++", "vfcgh", f"{MAP} -mllvm -emit-bb-hash -mllvm -pgo-analysis-map=all",
                 marks=pytest.mark.slow)])
def test_the_build_takes_as_few_branches_as_bolts(tmp_path, compiler, known, flags):
    variant, prefix = Variant(compiler, f"{lld()} {RELOCATIONS}"), tmp_path / "program"
    binary = variant.build(prefix, *flags.split())
    before = run_exactly(binary, 1)
    convert(binary, "propeller", prefix, before.save(tmp_path / "run"))
    letters = {line[0] for line in files(prefix)[0].read_text().splitlines()}
    assert letters - {"m"} == set(known)
    assert report("doctor", files(prefix)[0], "-b", binary)["stale"]["share"] == 0

    result = variant.build(tmp_path / "result", *use(prefix))
    after = run_exactly(result, 1)
    places = symbols(result)
    assert after.output == before.output
    assert any(name.endswith(".cold") for name in places)
    convert(binary, "bolt", tmp_path / "fdata", tmp_path / "run")
    rewrite(binary, tmp_path / "fdata", tmp_path / "bolted")
    bolts = run_exactly(tmp_path / "bolted", 1).instructions_per_taken_branch
    assert after.instructions_per_taken_branch > max(0.97 * bolts,
                                                     0.99 * before.instructions_per_taken_branch)


def test_its_own_build_gives_the_same_counts_again(tmp_path):
    variant, first, second = Variant("clang", f"{lld()} {MAP}"), tmp_path / "a", tmp_path / "b"
    for prefix, flags in (first, ()), (second, use(first)):
        variant.build(prefix, *flags)
        convert(prefix, "propeller", prefix, run_exactly(prefix, 1).save(tmp_path / "run"))
    assert report("overlap", files(first)[0], files(second)[0])["overlap"] > 99.9
    assert {name: set(blocks) for name, blocks in clusters_of(first).items()} == {
        name: set(blocks) for name, blocks in clusters_of(second).items()}


NAMESAKE = """
extern volatile int sink;
static __attribute__((noinline)) void work(int n) { if (n %s 5) sink = n; else sink += 3; }
void %s(void) { for (int i = 0; i < 50; i++) work(i + sink); }
"""


def test_namesakes_get_their_files_or_are_left_out(tmp_path):
    store(tmp_path / "a.c", NAMESAKE % ("<", "a"))
    store(tmp_path / "b.c", NAMESAKE % (">", "b"))
    store(tmp_path / "m.c", "volatile int sink; void a(void), b(void); int main() { a(); b(); }")
    binary = tmp_path / "program"

    def make(*flags):
        run("clang", "-O1", *lld().split(), MAP, *flags, "a.c", "b.c", "m.c", "-o", binary,
            cwd=tmp_path)
        return finding_ids(report("convert", "-b", binary, "-f", "propeller", "-o", binary,
                                  run_exactly(binary).save(tmp_path / "run")))

    assert "shared-names" in make() and "work" not in clusters_of(binary)
    assert "shared-names" not in make("-g")
    assert re.findall(r"(?m)^m (.*)\nf (.*)", files(binary)[0].read_text()) == [
        ("a.c", "work"), ("b.c", "work")]
    make("-g", *use(binary))
    assert "work.cold" in run("llvm-nm", binary).stdout


def test_the_kernel_by_its_documented_command(tmp_path):
    work = Workload(tmp_path, "clang", MAP)
    link = tmp_path / "create_llvm_prof"
    link.symlink_to(PGOKIT)
    recording = work.as_kernel(tmp_path / "kernel.data", SLIDE)
    store(tmp_path / "list", f"{recording}\r\n\r\n")
    convert(work.module, "propeller", tmp_path / "module", "--module-names",
            work.as_module(tmp_path / "module.data"))
    expected = [path.read_text() for path in files(tmp_path / "module")]
    assert expected[0].count("\nm ") == expected[0].count("\nf ") > 3
    for profile in recording, "@list":
        run(link, f"--binary={work.kernel}", f"--profile={profile}", "--format=propeller",
            "--propeller_output_module_name", "--out=P_cc_profile.txt",
            "--propeller_symorder=P_ld_profile.txt", cwd=tmp_path)
        assert [path.read_text() for path in files(tmp_path / "P")] == expected
    pgokit("generate_propeller_profiles", f"--binary={work.kernel}", f"--profile={recording}",
           f"--cc_profile={tmp_path}/G_cc_profile.txt", f"--ld_profile={tmp_path}/G_ld_profile.txt")
    assert clusters_of(tmp_path / "G") == clusters_of(tmp_path / "P")


def test_aarch64(tmp_path, tmp_path_factory):
    variant = Variant("clang", f"-fuse-ld=lld -ffunction-sections {MAP}")
    traced = arm.recorded(variant, tmp_path_factory)
    traced.convert("propeller", tmp_path / "p")
    result = variant.build(tmp_path / "result", arm.TARGET, *use(tmp_path / "p"))
    before, after = (sum(step.is_taken for step in arm.trace(each).steps())
                     for each in (traced.binary, result))
    assert after < 0.99 * before


CODE = """
    .globl f
    .type f, @function
f:  test %edi, %edi  # 0x10000, block 0
    je 1f
    inc %eax  # 0x10004, block 1
    ret
1:  call f  # 0x10007, block 3, after the empty block 2
    ret  # 0x1000c, block 4
    .size f, . - f
    .section .llvm_bb_addr_map, "", @{type}
    .incbin "map"
"""
# Each has its id, its size and its flags.
BLOCKS = [(0, 4, 8), (1, 3, 1), (2, 0, 8), (3, 5, 8), (4, 1, 1)]
RUN = "T 0 10000 10002 90\nT 10002 10007 10007 90\nT 10007 10000 10006 7\nT 10006 1000c 1000c 7\n"


def address_map(version, features=0):
    width = 2 if version and version >= 5 else 1
    data = b"" if version is None else bytes([version]) + features.to_bytes(width, "little")
    data += b"\1" * bool(features & 8) + struct.pack("<QB", 0x10000, len(BLOCKS))
    offset = 0
    for id, size, flags in BLOCKS:
        data += bytes([id] * ((version or 0) >= 2) + [0 if version else offset])
        calls = [size] * (id == 3) if features & 0x20 else []
        data += bytes([len(calls), *calls] * bool(features & 0x20) + [size - sum(calls), flags])
        data += struct.pack("<Q", 0xa0 + id) * bool(features & 0x40)
        offset += size
    numbers = 2 if features & 0x80 else 1
    return data + b"\1" * (features & 1) + len(BLOCKS) * (
        b"\1" * numbers * bool(features & 2) + (b"\1\2" + b"\1" * numbers) * bool(features & 4))


def with_map(folder, data, type="0x6fff4c0a"):
    store(folder / "map", data)
    source = store(folder / "f.s", CODE.format(type=type))
    return build(folder / "f", "gcc", "-nostdlib", "-static", "-Wl,-e,f,-Ttext=0x10000", source)


@pytest.mark.parametrize("version, features", [(None, 0), (0, 0), (1, 0), (2, 0), (2, 0x0f),
                                               (3, 0x20), (4, 0x60), (5, 0x28), (5, 0xef)])
def test_each_version_of_the_map(tmp_path, version, features):
    binary = with_map(tmp_path, 2 * address_map(version, features),
                      "0x6fff4c08" if version is None else "0x6fff4c0a")
    convert(binary, "propeller", binary, store(tmp_path / "run", RUN))
    expected = "v1\nf f\nc0 2 3 4 1\n"
    if version == 5:
        expected += "g 0:97,1:7,2:90 1:7 2:90,3:90 3:90,4:7 4:7\n"
        expected += "h 0:a0 1:a1 2:a2 3:a3 4:a4\n" * bool(features & 0x40)
    assert [path.read_text() for path in files(binary)] == [expected, "f\n"]


@pytest.mark.parametrize("data, options, recording, id", [
    (address_map(6), [], RUN, "unsupported"), (address_map(5, 0x100), [], RUN, "unsupported"),
    (address_map(2)[:-1] + b"\x21", [], RUN, "unsupported"),
    (address_map(2)[:-1], [], RUN, "damaged"), (b"", [], RUN, "no-address-map"),
    (address_map(2), ["--ip-samples"], "E cycles\nS 10000 5\n", "no-branch-stacks"),
    (address_map(2), ["--ld-profile", "out"], RUN, "usage"),
    (address_map(2), ["--ld-profile", "run"], RUN, "usage")], ids=range(8))
def test_refusals_write_neither_file(tmp_path, data, options, recording, id):
    with_map(tmp_path, data)
    store(tmp_path / "run", recording)
    before = set(tmp_path.iterdir())
    seen = report("convert", "-b", "f", "-f", "propeller", "-o", "out", *options, "run", status=2,
                  cwd=tmp_path)
    assert finding_ids(seen)[0] == id
    assert set(tmp_path.iterdir()) == before and (tmp_path / "run").read_text() == recording


def test_doctor_finds_blocks_that_are_gone_or_changed(tmp_path):
    binary = with_map(tmp_path, address_map(5, 0x40))
    for text, cause in [("f f\nc0 4\nh 0:77", None), ("f g\nc0", "function_gone"),
                        ("f f\nc0 5", "offsets_changed"),
                        ("f f\nc0\nh 0:100a0", "checksum_changed")]:
        stale = report("doctor", store(tmp_path / "cc", f"v1\n{text}\n"), "-b", binary,
                       status=int(bool(cause)))["stale"]
        assert stale[cause] == 100 if cause else stale["share"] == stale["unknown"] == 0


@pytest.mark.parametrize("format", ["propeller", "symbol-order", "call-graph", "bolt-yaml"])
def test_each_allocation_may_fail(tmp_path, format):
    binary = with_map(tmp_path, address_map(5, 0x60))
    runs, = run(built("tests/tools/fail_allocations"), binary, format, 1, "usual", tmp_path / "out",
                store(tmp_path / "run", RUN)).stdout.split()
    assert int(runs) > 20
