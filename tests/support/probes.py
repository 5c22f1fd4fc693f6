"""Made-up pseudo probes: the bytes of .pseudo_probe and .pseudo_probe_desc."""
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterable, NamedTuple

from support.instr import md5
from support.perfdata import words
from support.tools import run

BLOCK, CALL = 0, 2
SENTINEL, HAS_DISCRIMINATOR, RELATIVE = 0x20, 0x40, 0x80

guid = md5


def checksum(name: str) -> int:
    """Any number will do, if each function has its own."""
    return guid(name) >> 8


def leb(number: int) -> bytes:
    """As signed, which is also a valid unsigned encoding."""
    low, rest = number & 0x7f, number >> 7
    return bytes([low]) if rest == -(low >> 6) else bytes([low | 0x80]) + leb(rest)


class Probe(NamedTuple):
    number: int
    offset: int  # from the start of the symbol
    flags: int = BLOCK | RELATIVE
    discriminator: int = 0


@dataclass
class Node:
    name: str
    probes: list[Probe]
    inlined: list[tuple[int, "Node"]] = field(default_factory=list)  # by the call's probe


def record(root: Node, symbol: str | None = None) -> bytes:
    """`symbol` names the code that the probes lie in, if that is not the function's own."""
    sentinel = bytes([0, SENTINEL]) + words(guid(symbol)) if symbol else b""
    out, offset, pending = [], 0, [(b"", root)]
    while pending:
        call, node = pending.pop()
        out += [call, words(guid(node.name)), leb(len(node.probes) + bool(sentinel)),
                leb(len(node.inlined)), sentinel]
        sentinel = b""
        for probe in node.probes:
            flags = probe.flags | HAS_DISCRIMINATOR * bool(probe.discriminator)
            out += [leb(probe.number), bytes([flags]), leb(probe.offset - offset),
                    leb(probe.discriminator) * bool(probe.discriminator)]
            offset = probe.offset
        pending += [(leb(number), callee) for number, callee in reversed(node.inlined)]
    return b"".join(out)


def old_records(functions: list[tuple[int, Node]]) -> bytes:
    """One object file of clang 13 to 15, from each function's address and its own probes."""
    out, previous = [], None
    for start, node in functions:
        out += [words(guid(node.name)), leb(len(node.probes)), leb(0)]
        for probe in node.probes:
            address = start + probe.offset
            out += [leb(probe.number),
                    bytes([probe.flags & ~RELATIVE]) + words(address) if previous is None
                    else bytes([probe.flags]) + leb(address - previous)]
            previous = address
    return b"".join(out)


def descriptors(names: Iterable[str]) -> bytes:
    return b"".join(words(guid(name), checksum(name)) + leb(len(name)) + name.encode()
                    for name in names)


def with_probes(binary: Path, output: Path, records: bytes, described: bytes | None) -> Path:
    options = []
    for name, content in (".pseudo_probe", records), (".pseudo_probe_desc", described):
        if content is not None:
            output.with_suffix(name).write_bytes(content)
            options.append(f"--add-section={name}={output.with_suffix(name)}")
    run("objcopy", *options, binary, output)
    return output
