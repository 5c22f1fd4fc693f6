"""Recordings of a stand-in kernel and module, made from a real run of their code in a program."""
from support import perfdata
from support.kernels import EVENT, MODULE_BASE, SIZE, TEXT, link
from support.peers import perf_samples
from support.perfdata import KERNEL, Branch
from support.programs import build, build_id, record_workload, symbols
from support.tools import run
from support.toy import store

SLIDE = 0x1de00000
ELSEWHERE = 0xffffffffa0000000


def recording(path, mappings, stacks, listed=(), pid=7):
    samples = [EVENT.sample(pid, time, stack, mode=KERNEL) for time, stack in enumerate(stacks, 1)]
    entries = [perfdata.build_id_entry(name, id, mode=KERNEL) for name, id in listed]
    return store(path, perfdata.file([*mappings, *samples], [EVENT], entries))


class Workload:
    """One object file that ran in a program, and is also a kernel and a module."""

    def __init__(self, folder, compiler, *flags):
        self.folder = folder
        (folder / "info.c").write_text(
            'const char info[] __attribute__((section(".modinfo"))) = "name=work";')
        parts = [build(folder / f"{number}.o", compiler, "-c", "-O2", "-g", "-fno-pie",
                       "-mcmodel=kernel", "-fno-stack-protector", *flags, source)
                 for number, source in enumerate(["workload.c", "machine.c", folder / "info.c"])]
        self.module = folder / "work-load.ko"
        run("ld", "-r", "--build-id", *parts, "-o", self.module)
        self.kernel = link(self.module, TEXT, folder / "vmlinux")
        program = build(folder / "program", "gcc", "-no-pie", "workload_main.c", self.module,
                        f"-Wl,-T,{self.place_in_program()}")
        self.stacks = [sample.branches[::-1]
                       for sample in perf_samples(record_workload(folder / "user.data", program))]
        self.size = max(each.stop for each in symbols(self.kernel).values()) - TEXT

    def place_in_program(self):
        layout = self.kernel.with_suffix(".lds").read_text().replace(f".text {TEXT:#x}",
                                                                     ".work 0x10000000")
        return store(self.folder / "program.lds",
                     layout.replace("*(", "*.ko(") + " INSERT AFTER .bss;")

    def at(self, base):
        def moved(address):
            within = address - 0x10000000
            return base + within if 0 <= within < self.size else ELSEWHERE

        return [[Branch(moved(source), moved(target)) for source, target in stack]
                for stack in self.stacks if stack]

    def as_kernel(self, path, slide, listed=True):
        id = bytes.fromhex(build_id(self.kernel))
        return recording(path, [perfdata.kernel_mmap(TEXT + slide, SIZE, event=EVENT)],
                         self.at(TEXT + slide), [("[kernel.kallsyms]", id)] * listed)

    def as_module(self, path, name="/lib/modules/6.1/work-load.ko.xz", listed=True, shift=0):
        mappings = [perfdata.kernel_mmap(TEXT, 2**64 - 1 - TEXT, event=EVENT),
                    perfdata.module_mmap(MODULE_BASE - shift, SIZE, name, event=EVENT)]
        return recording(path, mappings, self.at(MODULE_BASE),
                         [(name, bytes.fromhex(build_id(self.module)))] * listed)
