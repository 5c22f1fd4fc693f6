"""seeds.py FOLDER: writes the first inputs of each fuzz target to FOLDER/TARGET."""
import gzip
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Iterable, Iterator, Mapping

import bolt_seeds
import gcda_seeds
import iprof_seeds
import llvm_instr_seeds
import memprof_seeds
import pprof_seeds
import sample_seeds
from support import counts, machines, perfdata, spe, symbols
from support.perfdata import EVENT, ROUND, Branch, Event, Field, Filter, Read, Type

# As fuzz/harness.c and fuzz/sections.c expect them.
BUILD_ID = b"a made-up build id.."
SEPARATOR = b"\n=SECTION"
TEXT_ADDRESS = 0x10000

SOURCE = Path(__file__).resolve().with_name("seed.c")
STORED = SOURCE.parent.parent / "tests" / "stored"
BRANCHES = [Branch(0x401006, 0x401010), Branch(0x401016, 0x7f0000), Branch(2**64 - 9, 0x401005)]
HUGE_PAGE = 2 << 20
DEBUG_SECTIONS = r"\.debug_(?!loc|aranges|frame|gnu)\S+"  # only those that pgokit reads
BARE = f"-nostdlib -static -Wl,-e,main,--unresolved-symbols=ignore-all,-Ttext={TEXT_ADDRESS:#x}"
PROBES = "-fpseudo-probe-for-profiling -fno-omit-frame-pointer"
ARM = ("clang-22 --target=aarch64-linux-gnu -mbranch-protection=standard -fuse-ld=lld "
       "-Wl,--image-base=0,-z,max-page-size=4096")


def history(event: Event) -> list[bytes]:
    return [
        event.comm(1, 1, is_exec=True), event.mmap(1, 2, 0x401000, 0x300000, 0x1000, "/toy"),
        event.sample(1, 3, BRANCHES), event.fork(2, 4, 1), ROUND, event.sample(2, 9, BRANCHES),
        event.mmap(2, 5, 2 * HUGE_PAGE, HUGE_PAGE, 0, "//anon", type=Type.MMAP), ROUND,
        event.mmap(1, 6, 0x7f0000, 0x1000, 0, "/copy (deleted)", BUILD_ID), event.exit(2, 10),
    ]


def spe_packets() -> bytes:
    return (spe.operation(0x401006, 0x401010, tick=3, tid=1, more=spe.address(9, 1)) + bytes(5)
            + spe.operation(0x401016, 0x40101a, spe.RETIRED | spe.NOT_TAKEN) + spe.operation(2**63))


def perf_data() -> Iterator[bytes]:
    listed = perfdata.build_id_entry("/toy", BUILD_ID)
    events = [Event(sum(Field), Filter.ANY | Filter.HW_INDEX, sum(Read), id=5),
              Event(EVENT.fields | Field.IDENTIFIER, Filter.CALL_STACK, id=6)]
    trace = [perfdata.record(Type.AUXTRACE_INFO, perfdata.words(1)),
             perfdata.record(Type.AUXTRACE, perfdata.words(8)), bytes(8)]
    yield perfdata.file(history(EVENT), build_ids=[listed])
    yield perfdata.file(history(EVENT), killed=True)
    yield perfdata.file([spe.CLOCK, spe.INFO, *history(spe.EVENT), spe.switch(spe.SWITCH, 1, 1, 0),
                         *spe.in_parts(spe_packets(), 45, cpu=0)], [spe.EVENT])
    yield perfdata.file([perfdata.kernel_mmap(2**64 - 0x100, 0x80), *history(EVENT)])
    yield perfdata.file(history(events[0]) + history(events[1]), events)
    chained = Event(EVENT.fields | Field.CALLCHAIN)
    waiting = chained.sample(1, 20, BRANCHES, chain=[perfdata.DEFERRED, 7])
    yield perfdata.with_events_last(perfdata.file(
        [*history(chained), waiting, chained.deferred(1, 21, 7, [0x401005, 0x401020]), waiting,
         *(chained.mmap(3, 22, 0x401000, 0x1000, 0, "/memfd:toy", stamp=perfdata.words(8, n, 2**63))
           for n in (1, 2))],
        [chained], features=perfdata.names_feature(["cpu/event=0xc4,period=9/u"], [chained])))
    yield perfdata.pipe([*history(EVENT), *trace, listed])
    yield perfdata.file(perfdata.compressed(history(EVENT), piece_size=99))
    yield perfdata.pipe(perfdata.compressed(history(EVENT), Type.COMPRESSED2))
    yield gzip.compress(perfdata.file(history(EVENT), build_ids=[listed]), 0, mtime=0)


def perf_script() -> Iterator[bytes]:
    line = perfdata.script_line(BRANCHES)
    yield line.encode()
    yield (perfdata.script_mapping(1, 0x401000, 0x1000, 0x1000, "/toy") + line + "3\n" + line
           + perfdata.script_mapping(2, 0x7f0000, 0x1000, 0, "/copy", f"<{BUILD_ID.hex()}>")
           + "# a comment\r\n\n\t401005\n\t401020\n 0x401006/0x401010/M/-/-/0/-/SPEC_WRONG_PATH\n"
           ).encode()
    heading = "toy     1/2     [003]     5.000001:       4000 cycles:u: "
    yield (heading + perfdata.script_mapping(1, 0x401000, 0x1000, 0x1000, "/toy") + heading + line
           + heading + "\n\t1005 main (/toy)\n  toy.c:3\n 0x401006(/toy)/0x40Warning:\nLost!\n\n"
           + "1010(/toy)/P/-/-/0\n").encode()


def bolt_preaggregated() -> Iterator[bytes]:
    yield (f"E cycles\nS 401000 3\nB 401006 {BUILD_ID.hex()}:401010 5 1\nF 401010 401016 5\n"
           "T X:0 401000 -1 2\nR -3 401005 401006 2 0\nr 401000 401006 1\n").encode()


def counted_ranges() -> Iterator[bytes]:
    yield b"[main:1 @ leaf]\n  1\n  10-16:5\n  1\n  6->10:5\n"
    yield (f"1\n1010-1016:5\n1\n1010:2\n1\n1006->1010:5\n// build_id: 0x{BUILD_ID.hex()}\n"
           "// /toy\n").encode()


def counts_files() -> Iterator[bytes]:
    chain, branches = [0x1010, None, 0x100b], [(0x1006, 0x1010), (None, 0x1005)]
    items = [counts.item(key, 5, 2, 1) for key in (
        counts.trace(0x1006, 0x1010, None), counts.sample(counts.POINT, chain),
        counts.sample(counts.POINT_WITH_BRANCHES, chain),
        counts.sample(counts.CHAINED_SAMPLE, chain, branches))]
    yield counts.file(counts.block(b"E", b"cpu-clock\0"), counts.binary(
        "/toy", BUILD_ID, *items, unit=counts.NANOSECONDS, window=(0x1000, 0x1000)))
    yield from (path.read_bytes() for path in sorted(STORED.glob("*.counts")))
    yield counts.file(counts.binary("[kernel.kallsyms]", b"", *items[:3], base=2),
                      counts.binary("/toy", b"", items[0]))


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def compile_seed(command: str, output: Path) -> Path:
    run(*command.split(), "-O2", "-fno-asynchronous-unwind-tables", SOURCE, "-o", output)
    return output


def elf(scratch: Path) -> Iterator[bytes]:
    small = "-nostartfiles -Wl,-e,main,--build-id,-z,noseparate-code,-z,norelro"
    for command in ["gcc -fcf-protection -Wl,-z,ibtplt", "gcc -no-pie -fno-plt -fno-pie",
                    "clang-22 -fuse-ld=lld -shared -fPIC", "gcc -g -gz=zlib",
                    "clang-22 -fuse-ld=lld -g -gz=zstd", ARM,
                    f"{ARM} -g -gz=zlib -Wl,--section-start=.plt=0x10000000"]:
        image = bytearray(compile_seed(f"{command} {small}", scratch / "elf").read_bytes())
        image[9] = "-gz" in command
        yield bytes(image)


def kernels(scratch: Path) -> Iterator[bytes]:
    source = SOURCE.parent.parent / "tests/programs/patched.s"
    module, part, kernel = scratch / "module", scratch / "part", scratch / "kernel"
    run("as", "-g", "--defsym=ALTERNATIVE_SIZE=12", source, "-o", part)
    run("ld", "-r", part, compile_seed("gcc -c -g1", module).rename(kernel), "-z", "muldefs",
        "-o", module)
    run("as", "--defsym=ALTERNATIVE_SIZE=14", "--defsym=KERNEL=1", source, "-o", part)
    run("ld", "-N", "--no-warn-rwx-segments", "-e0", "-Ttext=0xffffffff81000000", part, "-o",
        kernel)
    for path, wants_dwarf in (module, False), (module, True), (kernel, False):
        image = bytearray(path.read_bytes())
        image[9] = wants_dwarf
        yield bytes(image)


def sections(path: Path, pattern: str) -> bytes:
    image = path.read_bytes()
    is_arm = "AArch64" in run("readelf", "-h", path) and ".text" in pattern
    found = re.findall(rf"\] ({pattern}) +\w+ +\w+ (\w+) (\w+)", run("readelf", "-WS", path))
    return b"".join(SEPARATOR + name.encode() + b"\0" + image[int(start, 16):][:int(size, 16)]
                    for name, start, size in found + [("aarch64", "0", "0")] * is_arm)


def dwarf(scratch: Path) -> Iterator[bytes]:
    wanted = rf"\.text|{DEBUG_SECTIONS}"
    for command in ["gcc -gdwarf-2", "gcc -gdwarf-4 -gdwarf64", "gcc -gdwarf-5 -flto",
                    "clang-22 -gdwarf-5 -fdebug-info-for-profiling -ffunction-sections",
                    "clang-22 -gdwarf-5 -ffunction-sections -gsplit-dwarf",
                    "gcc -gdwarf-4 -gsplit-dwarf"]:
        part, program, package = scratch / "part.o", scratch / "program", scratch / "package"
        run(*command.split(), *BARE.split(), compile_seed(f"{command} -c", part), "-o", program)
        seed = sections(program, wanted)
        if "split" in command:
            run("llvm-dwp-22", part.with_suffix(".dwo"), "-o", package)
            seed += sections(package, wanted)
        yield seed
    source = SOURCE.parent.parent / "tests/programs/pieces.s"
    run("gcc", *BARE.split(), "-Wa,--defsym,RELEASE=16", source, "-o", program)
    yield with_symbols(program, DEBUG_SECTIONS)


def correlation(scratch: Path) -> Iterator[bytes]:
    for mode in "binary", "debug-info -gdwarf-4", "debug-info -gdwarf-5":
        part = compile_seed("clang-22 -c -fprofile-instr-generate -mllvm "
                            f"-profile-correlate={mode}", scratch / "part.o")
        run("clang-22", *BARE.split(), "-Wl,--section-start=__llvm_prf_cnts=0x40000", part,
            "-o", scratch / "program")
        yield sections(scratch / "program", rf"__llvm_cov\w+|{DEBUG_SECTIONS}")


def eh_frame(scratch: Path) -> Iterator[bytes]:
    source, program = SOURCE.parent.parent / "tests/programs/deep.c", scratch / "program"
    for command in "gcc", "g++ -fpermissive -w -D_Alignas=alignas", "clang-22 -fuse-ld=lld":
        run(*command.split(), "-O2", source, "-o", program)
        yield sections(program, r"\.eh_frame")
    run("g++", "-Os", source.with_name("shapes.cpp"), "-o", program)
    yield sections(program, r"\.eh_frame") + sections(program, r"\.gcc_except_table").replace(
        b".gcc_except_table", b".text")


def with_symbols(program: Path, pattern: str) -> bytes:
    """Sections change their numbers here, so each symbol is told to find its own by address."""
    start, _, table = sections(program, r"\.symtab").partition(b"\0")
    entries = (table[at:at + 6] + b"\xff\xff" + table[at + 8:at + 24]
               for at in range(0, len(table), 24))
    return sections(program, rf"\.text|\.strtab|{pattern}") + start + b"\0" + b"".join(entries)


def probes(scratch: Path) -> Iterator[bytes]:
    for command in ["clang-22", ARM, "clang-19 -funique-internal-linkage-names", "clang-14",
                    "clang-22 -mllvm -enable-fs-discriminator",
                    "clang-22 -mllvm -hot-cold-split -mllvm -hotcoldsplit-threshold=0"]:
        program = compile_seed(f"{command} {PROBES} {BARE}", scratch / "program")
        yield with_symbols(program, r"\.pseudo_probe\S*")


def contexts(scratch: Path) -> Iterator[bytes]:
    choices = random.Random(1)
    for command in [f"clang-22 {PROBES}", f"clang-22 {PROBES} -g1", "gcc -g1",
                    "clang-22 -g1 -fdebug-info-for-profiling", f"{ARM} {PROBES} -g1", f"{ARM} -g1"]:
        program = compile_seed(f"{command} {BARE}", scratch / "program")
        image = with_symbols(program, rf"\.pseudo_probe\S*|{DEBUG_SECTIONS}")
        for options in bytes(2), choices.randbytes(2):
            yield options + choices.randbytes(600) + image


def post_link(scratch: Path) -> Iterator[bytes]:
    for command in ["clang-19 -mllvm -pgo-analysis-map=bb-freq,br-prob", ARM,
                    "clang-22 -mllvm -emit-bb-hash -mllvm -pgo-analysis-map=all"]:
        program = compile_seed(f"{command} -fbasic-block-address-map {BARE}", scratch / "program")
        yield with_symbols(program, r"\.llvm_bb_addr_map")
    # Without relocations, BOLT rewrites each function in its place.
    run("llvm-bolt-22", compile_seed(f"clang-22 {BARE}", program), "-o", scratch / "rewritten",
        "-reorder-blocks=reverse", "--enable-bat")
    yield with_symbols(scratch / "rewritten", r"\.note\.bolt_\w+")


def input_list() -> Iterator[bytes]:
    yield b"# nightly\r\n3,a.prof\n  0.25,runs/\n1/3,b,c\n\n1.5"


def link_maps(scratch: Path) -> Iterator[bytes]:
    for linker in "bfd", "gold", "lld", "mold":
        compile_seed(f"clang-22 -ffunction-sections -nostdlib -fuse-ld={linker} -Wl,-e,main,"
                     f"--unresolved-symbols=ignore-all,-Map={scratch}/map", scratch / "program")
        yield (scratch / "map").read_bytes()


def source_texts() -> Iterator[bytes]:
    lines = SOURCE.read_bytes().splitlines(keepends=True)
    yield b"".join([*lines, b"\f", *lines[5:], b"'\"' `/*` &'a /* {\n*/\n", *lines[:4]])


def all_seeds(scratch: Path) -> Mapping[str, Iterable[bytes]]:
    return {
        "bolt_fdata": bolt_seeds.fdata(),
        "bolt_yaml": bolt_seeds.yaml(),
        "bolt_preaggregated": bolt_preaggregated(),
        "counted_ranges": counted_ranges(),
        "counts": counts_files(),
        "counts_replay": counts_files(),
        "contexts": contexts(scratch),
        "correlation": correlation(scratch),
        "cpuinfo": map(str.encode, [machines.ARM, machines.amd(0x19, 1, "brs")]),
        "demangle": map(str.encode, symbols.ALL),
        "dwarf": dwarf(scratch),
        "eh_frame": eh_frame(scratch),
        "elf": [*elf(scratch), *kernels(scratch)],
        "gcc_afdo": sample_seeds.gcc(),
        "gcda": gcda_seeds.data_files(),
        "gcno": gcda_seeds.with_notes(scratch),
        "input_list": input_list(),
        "link_map": link_maps(scratch),
        "llvm_instr": llvm_instr_seeds.llvm_instr(),
        "llvm_sample": sample_seeds.llvm(scratch),
        "perf_data": perf_data(),
        "response_file": iter([b"merge -o 'a b' \"c\\\"d\"\r\n@more e\\ f"]),
        "source_text": source_texts(),
        "perf_script": perf_script(),
        "post_link": post_link(scratch),
        "propeller": [b"v1\nm a.c\nf f g\np1 2\nc0 2.1\nc3\ng 0:9,2:7 2:7\nh 0:ab\n",
                      b"# old\n!f/g M=a.c\n!!0 2\n"],
        "symbol_order": [b"f\ng.cold\n", b".text.f\n.text.unlikely.f\n.text.*\n",
                         b"SECTIONS { .text.ordered : {\n  *(.text.f .text.hot.f)\n"],
        "call_graph": [b"# calls\nmain f 5\nf g 18446744073709551615\n"],
        "pprof": pprof_seeds.profiles(),
        "probes": probes(scratch),
        "tally": (seed for seed in perf_data() if seed[8] == 16),
        "spe": [spe_packets()],
        **memprof_seeds.seeds(scratch),
        **iprof_seeds.seeds(scratch),
    }


def main(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for target, seeds in all_seeds(Path(scratch)).items():
            (folder / target).mkdir(parents=True, exist_ok=True)
            for number, seed in enumerate(seeds):
                (folder / target / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
