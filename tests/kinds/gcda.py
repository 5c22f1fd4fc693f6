"""Made-up .gcda files, and a reader that is independent of pgokit's."""
import random
import struct
from pathlib import Path
from typing import Any

FORMATS = ["gcda"]

FUNCTION, FIRST_COUNTER = 0x01000000, 0x01a10000
SUMMARY, PROGRAM_SUMMARY = 0xa1000000, 0xa3000000
KINDS = ["arcs", "interval", "pow2", "topn", "indirect_call", "average", "ior", "time_profiler",
         "conditions", "paths"]
LISTS = ("topn", "indirect_call")
PLACEHOLDER = struct.pack("<II", FUNCTION, 0)


def release_of(version: str) -> int:
    first, second = version[0], version[1]
    return int(first) if first.isdigit() else (ord(first) - ord("A")) * 10 + int(second)


def list_numbers(total: int, values: dict[int, int], release: int) -> list[int]:
    pairs = [number for pair in values.items() for number in pair]
    if release >= 11:
        return [total, len(values), *pairs]
    return [total, *pairs, *[0] * (8 - len(pairs))] if release == 10 else [*(pairs or [0, 0]),
                                                                           total]


def record(tag: int, body: bytes, release: int) -> bytes:
    return struct.pack("<II", tag, len(body) // (1 if release >= 12 else 4)) + body


def counters(kind: str, numbers: list[Any], release: int = 16) -> bytes:
    """A counter of the LISTS kinds is (total, {value: count})."""
    tag = FIRST_COUNTER + (KINDS.index(kind) << 17)
    if kind in LISTS:
        numbers = [number for total, values in numbers
                   for number in list_numbers(total, values, release)]
    elif not any(numbers) and release >= 11:
        return struct.pack("<Ii", tag, (-8 if release >= 12 else -2) * len(numbers))
    return record(tag, struct.pack(f"<{len(numbers)}q", *numbers), release)


def function(ident: int, line: int = 1, graph: int = 1, release: int = 16,
             **kinds: list[Any]) -> bytes:
    return (record(FUNCTION, struct.pack("<3I", ident, line, graph), release)
            + b"".join(counters(kind, kinds[kind], release) for kind in KINDS if kind in kinds))


def program(checksum: int, runs: int, run_max: int, sum_max: int,
            buckets: dict[int, tuple[int, int, int]]) -> bytes:
    """A summary of GCC 8. A bucket is (counters, least count, sum of counts), by its index."""
    number, _, total = map(sum, zip(*buckets.values()))
    body = struct.pack("<3I3q", checksum, number, runs, total, run_max, sum_max)
    body += sum(1 << index for index in buckets).to_bytes(32, "little")
    body += b"".join(struct.pack("<I2q", *buckets[index]) for index in sorted(buckets))
    return record(PROGRAM_SUMMARY, body, 8)


def file(*functions: bytes, version: str = "B62*", stamp: int = 7, runs: int = 1,
         sum_max: int = 1) -> bytes:
    """For GCC 8, `functions` start with each `program`."""
    release = release_of(version)
    return (b"adcg" + version.encode()[::-1] + struct.pack("<I", stamp)
            + struct.pack("<I", 9) * (release >= 12)
            + record(SUMMARY, struct.pack("<2I", runs, sum_max), release) * (release >= 9)
            + b"".join(functions) + bytes(4))


def parse_lists(numbers: list[int], release: int) -> list[tuple[int, dict[int, int]]]:
    lists = []
    while numbers:
        start, length = (2, numbers[1]) if release >= 11 else (1, 4) if release == 10 else (0, 1)
        pairs = numbers[start:start + 2 * length]
        lists.append((numbers[0 if release >= 10 else 2],
                      {value: count for value, count in zip(pairs[::2], pairs[1::2]) if count}))
        numbers = numbers[max(start, 1) + 2 * length:]
    return lists


def parse(data: bytes) -> dict[Any, Any]:
    """{"runs", "sum_max", and for each ident: the arguments of `function`}."""
    parsed: dict[Any, Any] = {}
    current: dict[str, Any] = {}
    release = release_of(data[4:8][::-1].decode())
    at = 16 if release >= 12 else 12
    while data[at:at + 4] != bytes(4):
        tag, length = struct.unpack_from("<Ii", data, at)
        length *= 1 if release >= 12 else 4
        body = data[at + 8:at + 8 + length] if length >= 0 else bytes(-length)
        at += 8 + max(length, 0)
        if tag == SUMMARY:
            parsed["runs"], parsed["sum_max"] = struct.unpack("<II", body)
        elif tag == PROGRAM_SUMMARY:
            _, _, parsed["runs"], parsed["sum"], _, parsed["sum_max"] = struct.unpack_from(
                "<3I3q", body + bytes(24))
        elif tag == FUNCTION and body:
            ident, line, graph = struct.unpack("<3I", body)
            current = parsed[ident] = {"line": line, "graph": graph}
        elif tag != FUNCTION:
            kind = KINDS[(tag - FIRST_COUNTER) >> 17]
            numbers = list(struct.unpack(f"<{len(body) // 8}q", body))
            current[kind] = parse_lists(numbers, release) if kind in LISTS else numbers
    return parsed


def random_file(chance: random.Random, idents: list[int]) -> bytes:
    def value_list() -> tuple[int, dict[int, int]]:
        values = {value: chance.randrange(1, 500) for value in chance.sample(range(-9, 40), 20)}
        return sum(values.values()), values

    def some(count: int, limit: int) -> list[int]:
        return [chance.randrange(limit) * (chance.random() < 0.8) for _ in range(count)]

    functions = [
        function(ident, ident * 3, ident * 5, arcs=some(1 + ident % 7, 10000),
                 interval=some(ident % 2 * 4, 99), pow2=some(2, 99),
                 topn=[value_list() for _ in range(ident % 3)], indirect_call=[value_list()],
                 average=some(2, 999), ior=some(1, 256), time_profiler=some(1, 30),
                 conditions=some(2, 16), paths=some(1, 2**62))
        if chance.random() < 0.85 else PLACEHOLDER for ident in idents]
    return file(*functions, runs=chance.randrange(1, 4), sum_max=chance.randrange(10000, 20000))


def make(folder: Path, seed: int) -> Path:
    chance = random.Random(seed)
    tree = folder / f"gcda-{seed}"
    for number, name in enumerate(["main.gcda", "lib/parse.gcda", "lib/.libs/parse.gcda"]):
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        idents = [100 * number + 37 * index % 11 + 1 for index in range(8)]
        (tree / name).write_bytes(random_file(chance, idents))
    return tree
