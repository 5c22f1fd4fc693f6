"""The table of docs/inputs.md. One run of one AArch64 object file is recorded in every way."""
import json
from collections import Counter

import pytest

from support import arm, kernels, perfdata, spe
from support.arm import PID
from support.peers import llvm_profgen
from support.perfdata import EVENT, KERNEL, Branch
from support.profiles import assert_agreement, llvm_counts, read_llvm
from support.programs import build, labels, symbols
from support.tools import convert, pgokit, run
from support.toy import store

pytestmark = pytest.mark.xdist_group("table")
LOADED, TEXT, MODULE, SLIDE = 0x20000000, 0xffff800008000000, 0xffff800001200000, 0x2a00000000
FORMATS = {"llvm": (), "gcc": ("--gcc-version", 12), "bolt": (), "pprof": ()}


def build_and_trace(folder):
    """The object file is a module as it is, and runs as a shared library."""
    arm.need_sysroot()
    info = store(folder / "info.c",
                 'const char info[] __attribute__((section(".modinfo"))) = "name=work";')
    parts = [build(folder / f"{number}.o", "clang", arm.TARGET, "-c", "-O2", "-g", "-fPIC",
                   "-fdebug-info-for-profiling", source)
             for number, source in enumerate(["workload.c", "machine.c", info])]
    module, library, prelinked = (folder / name for name in ("work.ko", "libwork.so", "fixed.so"))
    run("ld.lld", "-r", *parts, "-o", module)
    for path, base in (library, 0), (prelinked, LOADED):
        run("ld.lld", "-shared", "-Bsymbolic", "--build-id", f"--image-base={base:#x}", module,
            "-o", path)
    program = build(folder / "program", "clang", arm.TARGET, "-fuse-ld=lld", "workload_main.c",
                    f"./{prelinked.name}")
    return module, arm.Trace(library, LOADED, arm.trace(program).blocks)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """For each: the binary, and the other arguments."""
    folder = tmp_path_factory.mktemp("table")
    module, trace = build_and_trace(folder)
    library, kernel = trace.binary, kernels.link(module, TEXT, folder / "vmlinux")
    start = LOADED + labels(library)["run_workload"] - (labels(kernel)["run_workload"] - TEXT)
    size = max(each.stop for each in symbols(kernel).values()) - TEXT
    stacks = [branches for branches, _ in trace.stacks()]

    def in_kernel(name, mapping, base):
        samples = [kernels.EVENT.sample(PID, 2, [
            Branch(*(base + at - start if 0 <= at - start < size else TEXT - 4 for at in each[:2]))
            for each in stack], mode=KERNEL) for stack in stacks]
        return store(folder / name, perfdata.file([mapping, *samples], [kernels.EVENT]))

    data = store(folder / "perf.data", trace.branch_stacks())
    plain = [EVENT.sample(PID, 2, [], ip=at) for block in trace.blocks[::7]
             for at in range(block.start, block.last + 4, 4)]
    convert(library, "bolt-preagg", folder / "bolt.txt", data)
    return {
        "library": (library, data),
        "kernel": (kernel, in_kernel(
            "kernel.data", perfdata.kernel_mmap(TEXT + SLIDE, size, "_stext"), TEXT + SLIDE)),
        "module": (module, in_kernel(
            "module.data", perfdata.module_mmap(MODULE, size, "[work]"), MODULE)),
        "spe": (library, store(folder / "spe.data", trace.file(
            [spe.CLOCK, spe.INFO, *trace.mappings(event=spe.EVENT),
             *arm.spe_data(trace.steps())], spe.EVENT))),
        "plain": (library, store(folder / "plain.data", trace.file(trace.mappings() + plain)),
                  "--ip-samples"),
        "bolt-text": (library, folder / "bolt.txt"),
        "llvm-text": (library,
                      llvm_profgen(library, data, folder / "llvm.txt", "--skip-symbolization")),
    }


def shares(binary, format, output, *arguments):
    report = convert(binary, format, output, *arguments, *FORMATS[format])
    assert {each["id"] for each in report["findings"]} <= {"plain-samples", "no-call-chains",
                                                           "other-compiler"}
    hottest = json.loads(pgokit("show", "--json", "--top", 100, output).stdout)["hottest"]
    return Counter({each["name"]: each["share"] for each in hottest})


@pytest.mark.parametrize("format", FORMATS)
def test_every_input_gives_functions_the_same_shares(inputs, format, tmp_path):
    profiles = {name: shares(binary, format, tmp_path / name, *arguments)
                for name, (binary, *arguments) in inputs.items()}
    assert len(profiles["library"]) > 4
    # SPE and plain samples are other samples of the run. BOLT's shares are of branches, the PLT's
    # too, or else of instructions.
    least = {"spe": 90, "plain": 50 if format == "bolt" else 90}
    for name, profile in profiles.items():
        assert_agreement(profile, profiles["library"],
                         least.get(name, 98 if format == "bolt" else 99.9))


@pytest.mark.parametrize("name", ["library", "kernel", "module", "spe", "plain"])
def test_counts_stand_for_every_recording(inputs, name, tmp_path):
    binary, data, *options = inputs[name]
    pgokit("convert", "-f", "counts", "-o", tmp_path / "counts", data)
    for format, more in FORMATS.items():
        convert(binary, format, tmp_path / "direct", data, *options, *more)
        convert(binary, format, tmp_path / "stored", tmp_path / "counts", *options, *more)
        assert (tmp_path / "stored").read_bytes() == (tmp_path / "direct").read_bytes()


def test_a_shared_library_agrees_with_llvm_profgen(inputs, tmp_path):
    library, data = inputs["library"]
    convert(library, "llvm", tmp_path / "ours", data)
    assert_agreement(llvm_counts(read_llvm(tmp_path / "ours")),
                     llvm_counts(read_llvm(llvm_profgen(library, data, tmp_path / "theirs"))), 99.9)
