"""Made-up pprof profiles."""
import gzip
import random
from pathlib import Path
from typing import Sequence

from support.instr import uleb

FORMATS = ["pprof"]
CPU = ["samples/count", "cpu/nanoseconds"]
PERIOD = 10_000_000
FUNCTIONS = ["main.main", "main.parse", "main.(*T).emit", "net/http.serve", "main.a", "main.b",
             "main.c", "runtime.main"]

# Locations, the leaf first, such as "main.a+2 main.b+7": main.a, inlined 7 lines into main.b.
Stack = tuple[str, ...]


def varint(number: int) -> bytes:
    return uleb(number % 2**64)


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def message(*values: int) -> bytes:
    return b"".join(field(number, value) for number, value in enumerate(values, 1))


def worth(type: str, period: int) -> int:
    """Of one sample, in a type's unit."""
    time = period or PERIOD
    return {"nanoseconds": time, "microseconds": time // 1000}.get(type.split("/")[1], 1)


def encode(samples: dict[Stack, int], period: int = PERIOD, types: Sequence[str] = CPU,
           base: int = 0x400000, comments: Sequence[str] = ()) -> bytes:
    """Each of FUNCTIONS starts 100 lines after the last. Stacks of three have labels."""
    strings = {"": 0}
    locations: dict[str, int] = {}

    def string(text: str) -> int:
        return strings.setdefault(text, len(strings))

    out = b"".join(field(1, message(*map(string, each.split("/")))) for each in types)
    out += field(11, message(string("cpu"), string("nanoseconds"))) + field(12, period)
    out += field(9, 1_700_000_000 * 10**9) + field(10, 10**9)
    out += field(3, message(7, base, base + 0x10000, 0x1000, string("/bin/toy"), string("abc"), 1))
    for stack, count in samples.items():
        sample = b"".join(field(1, locations.setdefault(each, len(locations) + 1))
                          for each in stack)
        sample += field(2, b"".join(map(varint, [count * worth(each, period) for each in types])))
        if len(stack) == 3:
            sample += field(3, message(string("route"), string("/home")))
            sample += field(3, message(string("size"), 0, 64, string("bytes")))
        out += field(2, sample)
    used = set()
    for location, number in locations.items():
        frames = [(FUNCTIONS.index(name) + 1, int(line))
                  for name, line in (frame.split("+") for frame in location.split())]
        used |= {function for function, _ in frames}
        lines = b"".join(field(4, message(function, 100 * function + line, 5))
                         for function, line in frames)
        address = base + sum(function * 256 + line for function, line in frames)
        out += field(4, message(number, 7, address) + lines)
    for function in used:
        name = string(FUNCTIONS[function - 1])
        out += field(5, message(function, name, name, string("toy/main.go"), 100 * function))
    out += b"".join(field(13, string(comment)) for comment in comments)
    return out + b"".join(field(6, text.encode()) for text in strings)


def plain(seed: int) -> bytes:
    chance = random.Random(seed)
    names = chance.sample(FUNCTIONS, 6)

    def location() -> str:
        return " ".join(f"{name}+{chance.randint(1, 2)}"
                        for name in chance.sample(names, chance.randint(1, 2)))

    samples = {tuple(location() for _ in range(chance.randint(2, 4))): chance.randint(1, 40)
               for _ in range(40)}
    samples[f"{FUNCTIONS[0]}+1", f"{FUNCTIONS[1]}+1"] = chance.randint(1, 40)
    return encode(samples, base=chance.randrange(1, 99) << 20, comments=[f"run {seed}", "toy"])


def make(folder: Path, seed: int) -> Path:
    path = folder / f"{seed}.pprof"
    path.write_bytes(gzip.compress(plain(seed)))
    return path
