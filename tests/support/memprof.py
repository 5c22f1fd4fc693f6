"""Made-up MemProf profiles and logs."""
import struct
from dataclasses import dataclass
from typing import Any, Iterable, NamedTuple, Sequence

from support.instr import md5
from support.toolbox import report

RAW_MAGIC, INDEXED_MAGIC = 0xff6d70726f667281, 0x8169666f72706cff

guid = md5

DATA_ACCESSES = """DataAccessProfiles:
  SampledRecords:
    - { Symbol: table, AccessCount: 7, Locations: [{ FileName: a.c, Line: 3 }] }
    - { Hash: 99, AccessCount: 2 }
  KnownColdSymbols: [idle, spare]
  KnownColdStrHashes: [5]
..."""


class Frame(NamedTuple):
    function: str
    line: int = 1
    column: int = 3
    is_inlined: bool = False

    def __str__(self) -> str:
        return (f"{{ Function: {self.function}, LineOffset: {self.line}, Column: {self.column}, "
                f"IsInlineFrame: {str(self.is_inlined).lower()} }}")


@dataclass
class Context:
    frames: Sequence[Frame]
    size: int = 100
    count: int = 1
    lifetime: int = 0  # the total, in milliseconds
    density: int = 0

    def calls(self) -> list[list[Frame]]:
        calls: list[list[Frame]] = [[]]
        for frame in self.frames:
            calls[-1].append(frame)
            if not frame.is_inlined:
                calls.append([])
        return calls[:-1]


def yaml(contexts: Iterable[Context]) -> str:
    """Lists each context and call site under every function that llvm-profdata would."""
    records: dict[str, tuple[list[str], dict[str, None]]] = {}
    for context in contexts:
        leaf, *callers = context.calls()
        for frame in leaf:
            records.setdefault(frame.function, ([], {}))[0].append(
                f"{{ Callstack: [{', '.join(map(str, context.frames))}], MemInfoBlock: {{ "
                f"AllocCount: {context.count}, TotalSize: {context.size}, TotalLifetime: "
                f"{context.lifetime}, TotalLifetimeAccessDensity: {context.density} }} }}")
        for call in [leaf, *callers]:
            for frame in call[call is leaf:]:
                records.setdefault(frame.function, ([], {}))[1][
                    f"{{ Frames: [{', '.join(map(str, call))}] }}"] = None
    return "---\nHeapProfileRecords:\n" + "".join(
        f"  - GUID: {name}\n    AllocSites: [{', '.join(allocations)}]\n"
        f"    CallSites: [{', '.join(sites)}]\n"
        for name, (allocations, sites) in records.items()) + "...\n"


def raw(stacks: dict[tuple[int, ...], int], build_id: bytes = b"id", version: int = 5,
        buckets: int = 0) -> bytes:
    """From the size that each stack of addresses allocated. Each has a histogram of `buckets`."""
    histogram = struct.pack("<I8x", buckets) + bytes(buckets * (2 if version > 4 else 8))
    segments = struct.pack("<5Q32s", 1, 0x1000, 0x9000, 0, len(build_id), build_id)
    uses = struct.pack("<Q", len(stacks)) + b"".join(
        struct.pack("<QI24xQ", number, 1, size).ljust(140, b"\0") + histogram * (version > 3)
        for number, size in enumerate(stacks.values()))
    listed = struct.pack("<Q", len(stacks)) + b"".join(
        struct.pack(f"<{2 + len(stack)}Q", number, len(stack), *stack)
        for number, stack in enumerate(stacks))
    ends = 48 + len(segments), 48 + len(segments) + len(uses)
    return (struct.pack("<6Q", RAW_MAGIC, version, ends[1] + len(listed), 48, *ends)
            + segments + uses + listed)


def context_line(id: object, frames: int = 1, type: str = "notcold") -> str:
    return (f"MemProf {type} context with id {id} has total profiled size 100 is matched "
            f"with {frames} frames\n")


def call_site_line(*ids: object) -> str:
    return f"MemProf callsite match for inline call stack {' '.join(map(str, ids))}\n"


def dump(profile: object, *options: object) -> dict[str, Any]:
    return report("memprof", "dump", profile, *options)
