"""Made-up perf.data. A record is bytes; an Event makes those whose layout depends on it."""
import os
import struct
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from pathlib import Path
from typing import Iterable, Iterator, Mapping, NamedTuple, Sequence

from support.tools import run

Field = IntFlag("Field", """IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK
    REGS_USER STACK_USER WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP
    DATA_PAGE_SIZE CODE_PAGE_SIZE WEIGHT_STRUCT""")
Filter = IntFlag("Filter", """USER KERNEL HV ANY ANY_CALL ANY_RETURN IND_CALL ABORT_TX IN_TX NO_TX
    COND CALL_STACK IND_JUMP CALL NO_FLAGS NO_CYCLES TYPE_SAVE HW_INDEX PRIV_SAVE COUNTERS""")
Read = IntFlag("Read", "TIME_ENABLED TIME_RUNNING ID GROUP LOST")


class Type(IntEnum):
    MMAP = 1
    LOST = 2
    COMM = 3
    EXIT = 4
    THROTTLE = 5
    FORK = 7
    SAMPLE = 9
    MMAP2 = 10
    LOST_SAMPLES = 13
    DEFERRED_CHAIN = 22
    ATTR = 64
    TRACING_DATA = 66
    BUILD_ID = 67
    FINISHED_ROUND = 68
    AUXTRACE_INFO = 70
    AUXTRACE = 71
    FEATURE = 80
    COMPRESSED = 81
    COMPRESSED2 = 83


class Feature(IntEnum):
    TRACING_DATA = 1
    BUILD_ID = 2
    CPUDESC = 8
    CPUID = 9
    CMDLINE = 11
    EVENT_DESC = 12
    DIR_FORMAT = 24
    COMPRESSED = 27


KERNEL, USER, GUEST_USER = 1, 2, 5
MISC_MMAP_DATA = MISC_COMM_EXEC = MISC_FORK_EXEC = 1 << 13
MISC_MMAP_BUILD_ID, MISC_BUILD_ID_SIZE = 1 << 14, 1 << 15
MISPREDICTED, PREDICTED, WRONG_PATH = 1, 2, 1 << 24
USUAL_FIELDS = Field.IP | Field.TID | Field.TIME | Field.PERIOD | Field.BRANCH_STACK
HEADER_SIZE = 104
IN_KERNEL, IN_USER, DEFERRED = 2**64 - 128, 2**64 - 512, 2**64 - 640  # markers in a call chain
FILLER = 0x5555_5555_5555_5555  # misread as a count or an address, it cannot go unnoticed


class Branch(NamedTuple):
    source: int
    target: int
    flags: int = PREDICTED


def words(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}Q", *numbers)


def padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 8)


def string(text: str | Path) -> bytes:
    return padded(str(text).encode(errors="surrogateescape") + b"\0")


def record(type: int, body: bytes = b"", misc: int = 0) -> bytes:
    return struct.pack("<IHH", type, misc, 8 + len(body)) + body


ROUND = record(Type.FINISHED_ROUND)


def extended(original: bytes, more: bytes) -> bytes:
    type, misc = struct.unpack_from("<IH", original)
    return record(type, original[8:] + more, misc)


@dataclass(frozen=True)
class Event:
    fields: int = USUAL_FIELDS
    branch_filter: int = Filter.ANY | Filter.USER
    read_format: int = 0
    id: int = 1
    is_software: bool = False
    size: int = 128
    sample_id_all: bool = True
    period: int = 0  # 0 for 4000 samples a second
    type: int = 0
    config: int = 0

    def attributes(self) -> bytes:
        registers = 0b111
        known = struct.pack(
            "<IIQQQQQ24xQQI4xQ", self.type or self.is_software, self.size, self.config,
            self.period or 4000, self.fields,
            self.read_format, self.sample_id_all << 18 | (not self.period) << 10,
            self.branch_filter if self.fields & Field.BRANCH_STACK else 0,
            registers if self.fields & Field.REGS_USER else 0, 64,
            registers if self.fields & Field.REGS_INTR else 0)
        return known.ljust(self.size, b"\0")[:self.size]

    def _present(self, *parts: tuple[int, bytes]) -> bytes:
        return b"".join(part for field, part in parts if self.fields & field)

    def _counters(self) -> bytes:
        def present(*values: tuple[int, int]) -> bytes:
            return words(*(value for flag, value in values if self.read_format & flag))

        times = present((Read.TIME_ENABLED, FILLER), (Read.TIME_RUNNING, FILLER))
        rest = present((Read.ID, self.id), (Read.LOST, FILLER))
        if self.read_format & Read.GROUP:
            return words(2) + times + 2 * (words(FILLER) + rest)
        return words(FILLER) + times + rest

    def _branch_stack(self, branches: Sequence[Branch]) -> bytes:
        return (words(len(branches)) + words(FILLER) * bool(self.branch_filter & Filter.HW_INDEX)
                + b"".join(words(*branch) for branch in reversed(branches))
                + words(FILLER) * len(branches) * bool(self.branch_filter & Filter.COUNTERS))

    def sample(self, pid: int, time: int, branches: Sequence[Branch], tid: int | None = None,
               mode: int = USER, ip: int | None = None,
               callers: Sequence[int] = (0x1234,), chain: Sequence[int] = (),
               period: int = 4000) -> bytes:
        """`branches` are in the order in which they were taken. `chain` is a whole one."""
        ip = ip or (branches[-1].target if branches else 0x1234)
        chain = chain or (IN_USER, ip, *callers)
        filler, registers = words(FILLER), words(2, FILLER, FILLER, FILLER)
        return record(Type.SAMPLE, self._present(
            (Field.IDENTIFIER, words(self.id)), (Field.IP, words(ip)),
            (Field.TID, struct.pack("<II", pid, tid or pid)), (Field.TIME, words(time)),
            (Field.ADDR, filler), (Field.ID, words(self.id)), (Field.STREAM_ID, filler),
            (Field.CPU, words(0)), (Field.PERIOD, words(period)), (Field.READ, self._counters()),
            (Field.CALLCHAIN, words(len(chain), *chain)),
            (Field.RAW, struct.pack("<I", 12) + b"U" * 12),
            (Field.BRANCH_STACK, self._branch_stack(branches)), (Field.REGS_USER, registers),
            (Field.STACK_USER, words(64) + b"U" * 64 + words(64)),
            (Field.WEIGHT | Field.WEIGHT_STRUCT, filler), (Field.DATA_SRC, filler),
            (Field.TRANSACTION, filler), (Field.REGS_INTR, registers), (Field.PHYS_ADDR, filler),
            (Field.CGROUP, filler), (Field.DATA_PAGE_SIZE, filler), (Field.CODE_PAGE_SIZE, filler),
            (Field.AUX, words(8) + filler)), mode)

    def _sideband(self, type: int, misc: int, pid: int, time: int, body: bytes) -> bytes:
        trailer = self._present(
            (Field.TID, struct.pack("<II", pid, pid)), (Field.TIME, words(time)),
            (Field.ID, words(self.id)), (Field.STREAM_ID, words(FILLER)), (Field.CPU, words(0)),
            (Field.IDENTIFIER, words(self.id)))
        return record(type, body + trailer * self.sample_id_all, misc)

    def mmap(self, pid: int, time: int, start: int, size: int, offset: int, path: str | Path,
             build_id: bytes = b"", is_code: bool = True, type: int = Type.MMAP2,
             stamp: bytes = b"") -> bytes:
        body = struct.pack("<II", pid, pid) + words(start, size, offset)
        if type == Type.MMAP2:
            body += stamp or struct.pack("<B3x20s", len(build_id), build_id)
            body += struct.pack("<II", 5 if is_code else 3, 2)
        misc = USER | MISC_MMAP_DATA * (not is_code) | MISC_MMAP_BUILD_ID * bool(build_id)
        return self._sideband(type, misc, pid, time, body + string(path))

    def deferred(self, pid: int, time: int, cookie: int, frames: Sequence[int]) -> bytes:
        return self._sideband(Type.DEFERRED_CHAIN, USER, pid, time,
                              words(cookie, 1 + len(frames), IN_USER, *frames))

    def comm(self, pid: int, time: int, is_exec: bool) -> bytes:
        return self._sideband(Type.COMM, MISC_COMM_EXEC * is_exec, pid, time,
                              struct.pack("<II", pid, pid) + string("name"))

    def fork(self, pid: int, time: int, parent: int, tid: int | None = None, misc: int = 0,
             type: int = Type.FORK) -> bytes:
        return self._sideband(type, misc, pid, time,
                              struct.pack("<IIIIQ", pid, parent, tid or pid, parent, time))

    def exit(self, pid: int, time: int, tid: int | None = None) -> bytes:
        return self.fork(pid, time, pid, tid, type=Type.EXIT)


EVENT = Event()


def module_mmap(start: int, size: int, path: str | Path, offset: int = 0,
                event: Event = EVENT) -> bytes:
    usual = event.mmap(2**32 - 1, 0, start, size, offset, path, type=Type.MMAP)
    return record(Type.MMAP, usual[8:12] + bytes(4) + usual[16:], KERNEL)


def kernel_mmap(start: int, size: int, symbol: str = "_text", event: Event = EVENT) -> bytes:
    """In place of an offset, it has the address of the symbol."""
    return module_mmap(start, size, f"[kernel.kallsyms]{symbol}", start, event)


def build_id_entry(path: str | Path, id: bytes, has_size: bool = True, mode: int = USER) -> bytes:
    """For the list in a file, or as a record. Before 5.11, perf gave no size and only padded."""
    return record(Type.BUILD_ID, struct.pack("<i20sB3x", -1, id, min(len(id), 20) * has_size)
                  + string(path), mode | MISC_BUILD_ID_SIZE * has_size)


def text_feature(text: str) -> bytes:
    return struct.pack("<I", len(string(text))) + string(text)


def command_feature(command: Sequence[str]) -> bytes:
    return struct.pack("<I", len(command)) + b"".join(map(text_feature, command))


def names_feature(names: Sequence[str], events: Sequence[Event]) -> dict[int, bytes]:
    return {Feature.EVENT_DESC: struct.pack("<II", len(names), events[0].size) + b"".join(
        event.attributes() + struct.pack("<I", 1) + text_feature(name) + words(event.id)
        for name, event in zip(names, events))}


def stamp_of(path: Path, inode_offset: int = 0) -> bytes:
    """What a mapping without a build id says of its file."""
    status = path.stat()
    return struct.pack("<IIQQ", os.major(status.st_dev), os.minor(status.st_dev),
                       status.st_ino + inode_offset, 0)


def with_events_last(recording: bytes) -> bytes:
    """A file as `perf inject` writes it from a pipe."""
    offset, size = struct.unpack_from("<2Q", recording, 24)
    return (recording[:24] + words(len(recording)) + recording[32:offset] + bytes(size)
            + recording[offset + size:] + recording[offset:offset + size])


def file(records: Iterable[bytes], events: Sequence[Event] = (EVENT,),
         build_ids: Iterable[bytes] = (), features: Mapping[int, bytes] | None = None,
         killed: bool = False) -> bytes:
    """A killed perf has announced its features, but written neither them nor the data's size."""
    sections = dict(features or {})
    if listed := b"".join(build_ids):
        sections[Feature.BUILD_ID] = listed
    ids = words(*(event.id for event in events))
    table = b"".join(event.attributes() + words(HEADER_SIZE + 8 * index, 8)
                     for index, event in enumerate(events))
    data, data_offset = b"".join(records), HEADER_SIZE + len(ids) + len(table)
    header = b"PERFILE2" + words(HEADER_SIZE, events[0].size + 16, HEADER_SIZE + len(ids),
                                 len(table), data_offset, 0 if killed else len(data), 0, 0)
    header += sum(1 << bit for bit in sections).to_bytes(32, "little")
    after = b"" if killed else feature_sections(sections, data_offset + len(data))
    return header + ids + table + data + after


def feature_sections(sections: Mapping[int, bytes], offset: int) -> bytes:
    """What follows the data, which ends at `offset`."""
    places, contents = b"", b""
    for _, content in sorted(sections.items()):
        places += words(offset + 16 * len(sections) + len(contents), len(content))
        contents += content
    return places + contents


def records_of(recording: bytes) -> Iterator[tuple[int, bytes]]:
    """The type and the bytes of each record of a file."""
    at, size = struct.unpack_from("<2Q", recording, 40)
    end = at + size
    while at < end:
        type, _, size = struct.unpack_from("<IHH", recording, at)
        yield type, recording[at:at + size]
        at += size


def pipe(records: Iterable[bytes], events: Sequence[Event] = (EVENT,)) -> bytes:
    attributes = (record(Type.ATTR, event.attributes() + words(event.id)) for event in events)
    return b"PERFILE2" + words(16) + b"".join([*attributes, *records])


def folder(path: Path, main: Iterable[bytes], *threads: Iterable[bytes],
           build_ids: Iterable[bytes] = (), compress: bool = False,
           events: Sequence[Event] = (EVENT,)) -> Path:
    """What `perf record --threads` writes, perhaps with -z."""
    path.mkdir()
    features = {int(Feature.DIR_FORMAT): words(1)} | (ZSTD_FEATURE if compress else {})
    (path / "data").write_bytes(file(main, events, build_ids, features))
    for number, records in enumerate(threads):
        (path / f"data.{number}").write_bytes(
            b"".join(compressed(records) if compress and records else records))
    return path


def zstd(data: bytes) -> bytes:
    return bytes(run("zstd", "-1", input=data, text=False).stdout)


ZSTD_FEATURE = {int(Feature.COMPRESSED): struct.pack("<5I", 0, 1, 1, 4, 4 << 20)}


def compressed(records: Iterable[bytes], type: int = Type.COMPRESSED,
               piece_size: int = 60000) -> list[bytes]:
    """One zstd stream, cut into records with no regard for those within it."""
    stream = zstd(b"".join(records))
    pieces = [stream[at:at + piece_size] for at in range(0, len(stream), piece_size)]
    return [record(type, piece if type == Type.COMPRESSED else words(len(piece)) + padded(piece))
            for piece in pieces]


def script_line(branches: Sequence[Branch]) -> str:
    """A sample as `perf script -F ip,brstack` prints it."""
    entries = "".join(f" {source:#x}/{target:#x}/{'M' if flags & MISPREDICTED else 'P'}/-/-/0 "
                      for source, target, flags in reversed(branches))
    return f"{branches[-1].target:16x}{entries}\n"


def script_mapping(pid: int, start: int, size: int, offset: int, path: str | Path,
                   identity: str = "08:01 42 0", protection: str = "r-xp") -> str:
    return (f"PERF_RECORD_MMAP2 {pid}/{pid}: [{start:#x}({size:#x}) @ {offset:#x} {identity}]: "
            f"{protection} {path}\n")
