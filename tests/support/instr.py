"""Made-up LLVM instrumentation profiles in each encoding, and a parser of the text one."""
import hashlib
import struct
import zlib
from dataclasses import dataclass, field
from typing import Iterator, Sequence

IR, CONTEXTS, ENTRY_FIRST, CORRELATED, BYTES, ENTRY_ONLY, MEMPROF, TEMPORAL = (
    1 << bit for bit in range(56, 64))
CALL, MEMOP, VTABLE = range(3)
EXTERNAL = "** External Symbol **"

Site = list[tuple[str, int]]


@dataclass
class Function:
    name: str
    hash: int
    counters: list[int]
    values: dict[int, list[Site]] = field(default_factory=dict)  # by kind; sites are sorted
    bitmap: bytes = b""


def md5(name: str) -> int:
    return int.from_bytes(hashlib.md5(name.encode()).digest()[:8], "little")


def words(*numbers: int) -> bytes:
    return b"".join((number % 2**64).to_bytes(8, "little") for number in numbers)


def padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 8)


def uleb(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + uleb(number >> 7)


def text(functions: Sequence[Function], header: str = ":ir") -> bytes:
    lines: list[object] = [header]
    for function in functions:
        lines += [function.name, function.hash, len(function.counters), *function.counters]
        if function.bitmap:
            lines += [f"${len(function.bitmap)}", *map(hex, function.bitmap)]
        if function.values:
            lines.append(len(function.values))
        for kind, sites in function.values.items():
            lines += [kind, len(sites)]
            for site in sites:
                lines += [len(site), *(f"{value}:{count}" for value, count in site)]
        lines.append("")
    return "\n".join(map(str, lines)).encode()


def parse_site(lines: Iterator[str]) -> Site:
    pairs = [next(lines).rpartition(":") for _ in range(int(next(lines)))]
    return sorted((value, int(count)) for value, _, count in pairs)


def parse(content: str) -> tuple[list[str], list[Function]]:
    """The header's lines and the functions, of text with llvm-profdata's comments."""
    header, functions = [], []
    lines, previous = iter(content.splitlines()), ""
    for line in lines:
        if line == "# Func Hash:":
            function = Function(previous, int(next(lines)), [])
            functions.append(function)
        elif line == "# Num Counters:":
            count, _ = int(next(lines)), next(lines)
            function.counters = [int(next(lines)) for _ in range(count)]
        elif line == "# Num Bitmap Bytes:":
            count, _ = int(next(lines)[1:]), next(lines)
            function.bitmap = bytes(int(next(lines), 16) for _ in range(count))
        elif line.startswith("# ValueKind"):
            kind, _, count = int(next(lines)), next(lines), int(next(lines))
            function.values[kind] = [parse_site(lines) for _ in range(count)]
        elif not functions and previous not in ("", ":fe") and previous[0] != "#":
            header.append(previous)
        previous = line
    return header, functions


def value_data(function: Function, numbers: dict[str, int]) -> bytes:
    """`numbers` has what stands for each name."""
    body = b""
    for kind, sites in function.values.items():
        body += padded(struct.pack("<II", kind, len(sites)) + bytes(map(len, sites)))
        for site in sites:
            for value, count in site:
                body += words(int(value) if kind == MEMOP else numbers.get(value, 0), count)
    return struct.pack("<II", len(body) + 8, len(function.values)) + body


def name_list(names: Sequence[str], compress: bool) -> bytes:
    plain = "\1".join(names).encode()
    stored = zlib.compress(plain) if compress else plain
    return uleb(len(plain)) + uleb(len(stored) if compress else 0) + stored if names else b""


def raw(functions: Sequence[Function], version: int = 10, flags: int = IR, pointer_size: int = 8,
        compress: bool = True, vtables: Sequence[str] = ()) -> bytes:
    def pointer(number: int) -> bytes:
        return words(number)[:pointer_size]

    kinds = 3 if version >= 10 else 2
    addresses = {function.name: 0x1000 + 16 * i for i, function in enumerate(functions)}
    addresses |= {name: 0x900010 + 64 * i for i, name in enumerate(vtables)}
    counters_delta, bitmaps_delta = -0x5000, 0x7000
    records = counters = bitmaps = b""
    for function in functions:
        record = words(md5(function.name), function.hash)
        record += pointer(counters_delta + len(counters) - len(records))
        if version >= 9:
            record += pointer(bitmaps_delta + len(bitmaps) - len(records))
        record += pointer(addresses[function.name]) + pointer(0)
        sites = [len(function.values.get(kind, [])) for kind in range(kinds)]
        record += struct.pack(f"I{kinds}H", len(function.counters), *sites)
        if version >= 9:
            record += bytes(-len(record) % 4) + struct.pack("<I", len(function.bitmap))
        records += padded(record)
        counters += (bytes(0 if count else 255 for count in function.counters) if flags & BYTES
                     else words(*function.counters))
        bitmaps += function.bitmap

    names = name_list([function.name for function in functions], compress)
    vtable_names = name_list(vtables, compress)
    header = [0xff6c70726f667281 if pointer_size == 8 else 0xff6c70726f665281, flags | version, 0,
              len(functions), 0, len(counters) // (1 if flags & BYTES else 8), -len(counters) % 8]
    header += [len(bitmaps), -len(bitmaps) % 8] * (version >= 9)
    header += [len(names), counters_delta % 256**pointer_size] + [bitmaps_delta] * (version >= 9)
    header += [0] + [len(vtables), len(vtable_names)] * (version >= 10) + [kinds - 1]
    return b"".join([
        words(*header), records, padded(counters), padded(bitmaps), padded(names),
        *(words(md5(name)) + pointer(addresses[name] - 16) + pointer(40) for name in vtables),
        padded(vtable_names),
        *(value_data(function, addresses) for function in functions if function.values)])


def indexed(functions: Sequence[Function], version: int, flags: int = IR) -> bytes:
    """With one bucket, an empty summary, and no binary ids or vtable names."""
    fields = sum(version >= since for since in (8, 9, 10, 12))
    summary = words(6, 0, *[0] * 6) if version >= 4 else b""
    bucket = struct.pack("<H", len(functions))
    for function in functions:
        data = words(function.hash, *[len(function.counters)] * (version >= 2), *function.counters)
        if version >= 14:
            data += words(len(function.bitmap)) + padded(function.bitmap) + words(0)
        elif version >= 11:
            data += words(len(function.bitmap), *function.bitmap)
        if version >= 3:
            data += value_data(function, {other.name: md5(other.name) for other in functions})
        name = function.name.encode()
        bucket += words(md5(function.name), len(name), len(data)) + name + data
    start = 40 + 8 * fields + len(summary)
    array = start + len(padded(bucket))
    return (words(0x8169666f72706cff, flags | version, 0, 0, array,
                  *[0, array + 24, 0, array + 32][:fields])
            + summary + padded(bucket) + words(1, len(functions), start, *[0] * (fields // 2)))
