"""Programs of any size, and made-up recordings of them. Any function can call any other."""
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Iterable, Iterator, NamedTuple, Sequence

from inputs import BLOCK_MAP, PROBES, Inputs, call
from support import perfdata
from support.perfdata import USUAL_FIELDS, Branch, Event, Field
from wide import HELPERS

CLANG = "clang-22", "-O0", "-g", "-no-pie", "-fno-pic", "-fuse-ld=lld", "-Wl,--build-id"
BUILDS = {"plain": (*BLOCK_MAP, "-Wl,-q"), "edited": ("-DEDITED",), "probes": PROBES,
          "counting": ("-fprofile-generate",), "gcov": ("--coverage",)}
START = HELPERS + """
#ifdef EDITED
#define EDIT last_seen = x;
#else
#define EDIT
#endif
extern unsigned (*volatile next)(unsigned);
"""
MAIN = """
volatile unsigned last_seen;
unsigned leaf(unsigned x) { return x + 1; }
unsigned (*volatile next)(unsigned) = leaf;
extern unsigned (*const __start_steps[])(unsigned), (*const __stop_steps[])(unsigned);
int main(void) {
    for (unsigned (*const *step)(unsigned) = __start_steps; step < __stop_steps; step++)
        last_seen = (*step)(last_seen);
}
"""
# A prime, to go through things out of order.
STRIDE = 7919
LISTED = '__attribute__((used, retain, section("steps"))) static unsigned (*const '


def step(name: str, body: str, storage: str = "") -> str:
    return (f"{storage}unsigned {name}(unsigned x) {{\n    EDIT\n{body}"
            f"    return next(x) + 1;\n}}\n{LISTED}to_{name})(unsigned) = {name};\n")


def many_functions(count: int) -> str:
    return "".join(step(f"step{each}", f"    x = rotate(x, 5) + {each};\n")
                   for each in range(count))


def huge_function(count: int) -> str:
    return step("step", "".join(f"    x = next(x + {each});\n" for each in range(count)))


def compile_namesakes(folder: Path, count: int, flags: Sequence[str]) -> list[Path]:
    """Copies of one object file, each as if from a source file of its own."""
    source, made = folder / "NUMBER.c", folder / "NUMBER.o"
    source.write_text(START + "unsigned leafNUMBER(unsigned x) { return x + 1; }\n"
                      + step("step", "    x = next(x);\n    x = leafNUMBER(x);\n", "static "))
    call(*CLANG[:3], "-fno-pic", *flags, "-w", "-c", source.name, "-o", made, cwd=folder)
    content = made.read_bytes()
    copies = [folder / f"{each:06}.o" for each in range(count)]
    for copy in copies:
        copy.write_bytes(content.replace(b"NUMBER", copy.stem.encode()))
    return copies


def program(inputs: Inputs, shape: str, count: int, build: str = "plain") -> Path:
    """Its sources lie beside it, and so does the profile of a build that counts."""
    def make(folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        (folder / "main.c").write_text(MAIN)
        if shape == "namesakes":
            parts = compile_namesakes(folder, count, BUILDS[build])
        else:
            parts = [folder / "steps.c"]
            parts[0].write_text(
                START + (many_functions if shape == "functions" else huge_function)(count))
        (folder / "parts").write_text("".join(f"{part.name}\n" for part in parts))
        call(*CLANG, *BUILDS[build], f"-fdebug-prefix-map={folder}=.", "main.c", "@parts",
             "-o", "program", cwd=folder)
        call("env", "LLVM_PROFILE_FILE=profraw", "./program", cwd=folder)
        for copy in folder.glob("*.o"):
            copy.unlink()
    return inputs.get(f"growth-{shape}-{count}-{build}", make) / "program"


class Site(NamedTuple):
    """A call, and the straight code that leads to it."""
    start: int
    call: int
    resume: int
    callee: str
    earlier_callee: str  # "" for the first in its function


class Sample(NamedTuple):
    pid: int
    branches: list[Branch]
    callers: list[int]


class Mapping(NamedTuple):
    pid: int
    start: int
    size: int
    offset: int
    path: str


Item = Sample | Mapping


@dataclass
class Code:
    path: Path
    mapping: Mapping
    leaves: dict[str, tuple[int, int]]  # the entry and the return of each
    sites: list[Site]

    @classmethod
    def of(cls, path: Path) -> "Code":
        listing = call("llvm-objdump-22", "-d", "--no-show-raw-insn", path)
        leaves, sites = {}, []
        for entry, name, body in re.findall(r"^(\w+) <(leaf\d*|step\d*)>:\n(.*?)\n\n",
                                            listing + "\n", re.M | re.S):
            start, earlier = int(entry, 16), ""
            if name.startswith("leaf"):
                leaves[name] = start, int(re.findall(r"(\w+):\s+retq", body)[0], 16)
            for at, callee, resume in re.findall(
                    r"(\w+):\s+callq\s+(?:\w+ <(\w+)>|.*)\n +(?=(\w+):)", body):
                sites.append(Site(start, int(at, 16), int(resume, 16), callee or "leaf", earlier))
                start, earlier = sites[-1].resume, sites[-1].callee
        ((offset, address, size),) = re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E",
                                                call("readelf", "--wide", "--segments", path))
        slack = int(address, 16) % 4096
        return cls(path, Mapping(1, int(address, 16) - slack, (int(size, 16) + slack | 4095) + 1,
                                 int(offset, 16) - slack, str(path)), leaves, sites)

    def sample(self, number: int, callers: Sequence[int] = (0,), pid: int = 1) -> Sample:
        """The numbers are of sites. The innermost caller comes first."""
        site = self.sites[number % len(self.sites)]
        entry, exit = self.leaves[site.callee]
        outer = [self.sites[each % len(self.sites)] for each in callers]
        arrival = self.leaves[site.earlier_callee][1] if site.earlier_callee else outer[0].call
        return Sample(pid, [Branch(arrival, site.start), Branch(site.call, entry),
                            Branch(exit, site.resume)],
                      [each.resume for each in outer])


def repeated_samples(code: Code, count: int) -> Iterator[Item]:
    yield code.mapping
    samples = [code.sample(each) for each in range(100)]
    yield from (samples[each % 100] for each in range(count))


def distinct_samples(code: Code, count: int) -> Iterator[Item]:
    yield code.mapping
    yield from (code.sample(each % 499, [each // 499]) for each in range(count))


def every_site(code: Code, _: int) -> Iterator[Item]:
    """One site calls them all."""
    yield code.mapping
    yield from (code.sample(each * STRIDE) for each in range(len(code.sites)))


def many_contexts(code: Code, count: int) -> Iterator[Item]:
    yield code.mapping
    yield from (code.sample(0, [1 + 20 * level + each // 20**level % 20 for level in range(4)])
                for each in range(count))


def many_processes(code: Code, count: int) -> Iterator[Item]:
    for pid in range(1, count + 1):
        yield code.mapping._replace(pid=pid)
        yield Mapping(pid, 0x7e00_0000_0000, 8192, 0, "/nowhere/libc.so")
        yield code.sample(pid % 100, pid=pid)


def many_mappings(code: Code, count: int) -> Iterator[Item]:
    """As of a JIT compiler, and of libraries."""
    yield code.mapping
    for each in range(count):
        yield Mapping(1, 0x7e00_0000_0000 + (each * STRIDE % count << 14), 8192, 0,
                      "//anon" if each % 10 else f"/nowhere/lib{each}.so")
        yield code.sample(each % 100)


def perf_data(items: Iterable[Item], has_chains: bool) -> bytes:
    event = Event(USUAL_FIELDS | Field.CALLCHAIN * has_chains)
    records = []
    for time, item in enumerate(items, 1):
        records.append(event.sample(item.pid, time, item.branches, callers=item.callers)
                       if isinstance(item, Sample) else event.mmap(item.pid, time, *item[1:]))
        records += [perfdata.ROUND] * (time % 100 == 0)
    return perfdata.file(records, [event])


def perf_script(items: Iterable[Item]) -> bytes:
    """As with -F pid,ip,brstack --show-mmap-events."""
    return "".join(f"{item.pid:7} " + (perfdata.script_line(item.branches)
                                       if isinstance(item, Sample)
                                       else perfdata.script_mapping(*item))
                   for item in items).encode()
