"""Seeds for LLVM's instrumentation profiles: made-up ones in each encoding."""
from typing import Iterator

from support import instr
from support.instr import CALL, MEMOP, VTABLE, Function, words


def with_sections(functions: list[Function]) -> bytes:
    """Indexed, with a binary id, a vtable's name and a trace."""
    image = instr.indexed(functions, 12, instr.IR | instr.TEMPORAL)
    ids = words(16, 8, 0x1234)
    names = instr.name_list(["_ZTV1A"], compress=False)
    vtables = words(len(names)) + instr.padded(names)
    traces = words(1, 1, 1, 2, instr.md5("main"), instr.md5("a.c;f"))
    offsets = words(len(image), len(image + ids + vtables), len(image + ids))
    return image[:48] + offsets + image[72:] + ids + vtables + traces


def llvm_instr() -> Iterator[bytes]:
    plain = [Function("main", 1, [1, 20], {CALL: [[("a.c;f", 3), ("puts", 1)]],
                                           MEMOP: [[("8", 2)], []]}),
             Function("a.c;f", 2, [3, 0, 7]), Function("a.c:f", 2, [4, 1, 1])]
    rich = [*plain, Function("g", 1 << 60, [5, 6], {VTABLE: [[("_ZTV1A", 4)]]}, b"\5\1")]
    yield instr.raw(plain, 8, compress=False) + instr.raw(plain, 9)
    yield instr.raw(plain, flags=instr.IR | instr.BYTES, pointer_size=4, compress=False)
    yield instr.raw(rich, flags=instr.IR | instr.CONTEXTS | instr.TEMPORAL, vtables=["_ZTV1A"])
    for version in (1, 3, 7, 11):
        yield instr.indexed(plain, version, flags=0)
    yield instr.indexed(rich, 14)
    yield with_sections(rich)
    yield instr.text(rich, ":csir\n:entry_first\n:temporal_prof_traces\n1\n1\n1\nmain,g,")
    yield instr.text(plain, "# no flags")
