"""Counts files, written as docs/formats/counts.md describes them."""
import struct
from typing import Iterable, Sequence

from support.instr import uleb

TRACE, CHAINED_SAMPLE, POINT, POINT_WITH_BRANCHES = range(4)
NANOSECONDS = 4
Place = int | None  # None is outside


def numbers(*values: int) -> bytes:
    return b"".join(map(uleb, values))


def codes(places: Iterable[Place]) -> list[int]:
    previous, result = 0, []
    for place in places:
        if place is None:
            result.append(0)
            continue
        distance, previous = place - previous, place
        result.append(2 + (2 * distance if distance >= 0 else -2 * distance - 1))
    return result


def item(key: bytes, count: int, in_first_half: int = 0, mispredicted: int = 0) -> bytes:
    return numbers(len(key)) + key + numbers(count, in_first_half, mispredicted)


def trace(source: Place, target: Place, end: Place) -> bytes:
    return numbers(TRACE, *codes([source, target, end]))


def sample(kind: int, chain: Sequence[Place],
           branches: Sequence[tuple[Place, Place]] = ()) -> bytes:
    """The chain starts with its leaf, and the branches with the newest."""
    coded = codes([*reversed(chain), *(place for each in branches for place in reversed(each))])
    for index in range(len(chain), len(coded), 2):
        coded[index] *= 2
    return numbers(kind, len(chain), *coded)


def block(tag: bytes, body: bytes = b"") -> bytes:
    return tag + struct.pack("<I", len(body)) + body


def binary(path: str, build_id: bytes, *items: bytes, base: int = 0, samples: int = 1,
           unit: int = 0, window: tuple[int, int] = (0, 0)) -> bytes:
    heading = (numbers(len(build_id)) + build_id + path.encode() + b"\0"
               + numbers(base, samples, samples, unit, *window, 0, 0))
    return block(b"B", heading) + block(b"I", b"".join(items))


def file(*blocks: bytes, samples: int = 1, version: int = 2) -> bytes:
    totals = block(b"T", numbers(1, samples, samples, 0, samples, 0, 0))
    return b"PGOKCNTS" + struct.pack("<I", version) + totals + b"".join(blocks) + block(b"Z")
