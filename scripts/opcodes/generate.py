#!/usr/bin/python3
"""Writes src/binary/arch/x86_64_opcodes.def, which x86_64_opcodes.c explains, to standard output.

It tries every encoding on LLVM's disassembler, and so needs g++ and llvm-22-dev.
"""
import itertools
import re
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Iterator, NamedTuple

LEGACY, VEX, EVEX = range(3)
MAPS = {LEGACY: (0, 1, 2, 3), VEX: (1, 2, 3), EVEX: (1, 2, 3, 5, 6)}
ESCAPES = b"", b"\x0f", b"\x0f\x38", b"\x0f\x3a"
# Opcodes that ModRM's reg field tells apart, beyond the legacy maps; and those that its rm does.
VECTOR_GROUPS = {(1, 0x71), (1, 0x72), (1, 0x73), (1, 0xae), (2, 0x49), (2, 0xf3), (2, 0xc6),
                 (2, 0xc7)}
RM_GROUPS = {(0, 0xc6), (0, 0xc7), (1, 0x01), (1, 0x1e), (1, 0xae),
             *((0, opcode) for opcode in range(0xd8, 0xe0))}
NO_OPCODES = {0x0f, 0x26, 0x2e, 0x36, 0x3e, *range(0x40, 0x50), 0x62, 0x64, 0x65, 0x66, 0x67, 0xc4,
              0xc5, 0xd5, 0xf0, 0xf2, 0xf3}
# Of the features in x86_64_opcodes.c: each field's lowest bit, and its width.
FEATURES = {"has_66": (0, 1), "repeat": (1, 2), "has_67": (3, 1), "w": (4, 1), "length": (5, 2),
            "is_register": (7, 1), "reg": (8, 3), "rm": (11, 3), "b": (14, 1), "broadcast": (15, 1),
            "masking": (16, 2)}

WORDS = "ax cx dx bx sp bp si di".upper().split()
CLASSES = {
    "q": [f"R{name}" for name in WORDS] + [f"R{number}" for number in range(8, 16)],
    "d": [f"E{name}" for name in WORDS] + [f"R{number}D" for number in range(8, 16)],
    "w": WORDS + [f"R{number}W" for number in range(8, 16)],
    "b": "AL CL DL BL SPL BPL SIL DIL".split() + [f"R{number}B" for number in range(8, 16)],
    "h": "AL CL DL BL AH CH DH BH".split(),
    "x": [f"XMM{number}" for number in range(16)],
    "y": [f"YMM{number}" for number in range(16)],
    "f": [f"ST{number}" for number in range(8)],
    "s": ["RIP", "ES", "CS", "SS", "DS", "FS", "GS"],
}


class Encoding(NamedTuple):
    scheme: int
    map: int
    opcode: int
    has_66: int = 0
    repeat: int = 0  # 1 for F3, 2 for F2
    has_67: int = 0
    w: int = 0
    length: int = 0
    is_register: int = 0
    reg: int = 1
    rm: int = 2
    b: int = 0
    broadcast: int = 0
    masking: int = 0  # 1 to merge, 2 to zero
    vvvv: int = 0
    immediate: int = 0x90

    def hex(self) -> str:
        prefix = self.repeat + 1 if self.repeat else self.has_66
        first = (0xe0 ^ self.b << 5) | self.map
        second = self.w << 7 | (15 - self.vvvv) << 3 | prefix
        if self.scheme == VEX:
            start = bytes([0xc4, first, second | self.length << 2])
        elif self.scheme == EVEX:
            start = bytes([0x62, first | 0x10, second | 4, 8 | (0, 1, 0x81)[self.masking]
                           | self.length << 5 | self.broadcast << 4])
        else:
            start = (b"\x67" * self.has_67 + b"\x66" * self.has_66
                     + (b"", b"\xf3", b"\xf2")[self.repeat]
                     + bytes([0x40 | self.w << 3 | self.b]) * (self.w | self.b) + ESCAPES[self.map])
        operand = [0xc0 | self.reg << 3 | self.rm] if self.is_register else [self.reg << 3 | 4,
                                                                             0x30 | self.rm]
        return (start + bytes([self.opcode, *operand] + [self.immediate] * 8)).hex()


def encodings(scheme: int, map: int, opcode: int) -> Iterator[Encoding]:
    is_legacy, is_evex, either = scheme == LEGACY, scheme == EVEX, (0, 1)
    if is_legacy and opcode in (NO_OPCODES, {0x0f, 0x38, 0x3a}, (), ())[map]:
        return
    for fields in itertools.product(
            either, range(3), either if is_legacy and not map else [0], either, range(scheme + 1),
            either, range(8) if is_legacy or (map, opcode) in VECTOR_GROUPS else [1],
            range(8) if is_legacy and (map, opcode) in RM_GROUPS else [2],
            either if (map, opcode) == (0, 0x90) else [0], either if is_evex else [0],
            range(3) if is_evex else [0]):
        encoding = Encoding(scheme, map, opcode, *fields)
        if (is_legacy or not (encoding.has_66 and encoding.repeat)) and (
                encoding.is_register or encoding.rm == 2):
            yield encoding


class Disassembler:
    def __init__(self, folder: Path) -> None:
        flags = subprocess.check_output(["llvm-config-22", "--cxxflags", "--ldflags", "--libs"])
        subprocess.check_call(["g++", "-O1", "-w", Path(__file__).with_name("disassemble.cpp"),
                               "-o", folder / "disassemble", *flags.split()])
        process = subprocess.Popen([folder / "disassemble"], stdin=subprocess.PIPE,
                                   stdout=subprocess.PIPE, text=True)
        assert process.stdin and process.stdout
        self.questions, self.answers = process.stdin, process.stdout
        names = self.answers.readline().split()
        self.registers = {name: number for number, name in enumerate(names, 1)}

    def run(self, tried: list[Encoding]) -> Iterator[list[str]]:
        """In batches that the pipes can hold."""
        for start in range(0, len(tried), 256):
            batch = tried[start:start + 256]
            print(*map(Encoding.hex, batch), sep="\n", file=self.questions, flush=True)
            yield from [self.answers.readline().split() for _ in batch]


def fold_name(name: str, encoding: Encoding) -> str:
    """Puts @ for the vector length and % for the masking, so that their variants share a row."""
    length, masking = ("128", "256", "")[encoding.length], ("", "k", "kz")[encoding.masking]
    if encoding.scheme != EVEX:
        return name
    name = re.sub(rf"(Z\w*?[a-jl-y]){masking}(_Int|_REV)?$", r"\1%\2", name)
    is_scalar = re.search(r"S[SDH]Z|S[SDH]2|2S[SDHI]", name)
    is_rounded = encoding.is_register and encoding.broadcast
    return name if is_scalar or is_rounded else re.sub(rf"Z{length}(?=[a-z])", "Z@", name)


def split(named: list[tuple[Encoding, str]], mask: int = 0,
          value: int = 0) -> Iterator[tuple[int, int, Encoding, str]]:
    """Splits by one feature after another until each part has one name."""
    def parts(feature: str) -> dict[int, list[tuple[Encoding, str]]]:
        found = defaultdict(list)
        for each in named:
            found[getattr(each[0], feature)].append(each)
        return found

    def cost(feature: str) -> tuple[bool, int]:
        names = [{name for _, name in part} for part in parts(feature).values()]
        return len(names) == 1, sum(map(len, names))

    if len({name for _, name in named}) == 1:
        yield mask, value, *named[0]
        return
    feature = min(FEATURES, key=cost)
    shift, width = FEATURES[feature]
    for number, part in sorted(parts(feature).items()):
        yield from split(part, mask | (2**width - 1) << shift, value | number << shift)


def describe_operands(llvm: Disassembler, encoding: Encoding) -> str:
    """Changes one field at a time, to see which operand follows it."""
    changes = {"M": encoding._replace(rm=encoding.rm ^ 1),
               "R": encoding._replace(reg=encoding.reg ^ 4), "V": encoding._replace(vvvv=3),
               "O": encoding._replace(b=encoding.b ^ 1), "I": encoding._replace(immediate=0x20)}
    first, *others = llvm.run([encoding, *changes.values()])
    words = []
    operands = iter(range(2, len(first)))
    for at in operands:
        field = next((field for field, other in zip(changes, others)
                      if other[:1] == first[:1] and other[at] != first[at]), None)
        letter = next((key for key, names in CLASSES.items() if first[at] in names), None)
        if field and first[at] not in llvm.registers:
            words.append("S" if first[at].startswith("-") else "U")
        elif field == "M" and not encoding.is_register:
            words.append("A")
            list(itertools.islice(operands, 4))
        elif field and letter:
            words.append(letter.replace("h", "b") + field)
        else:
            words.append(f"#{llvm.registers.get(first[at], first[at])}")
    return "".join(words)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        llvm = Disassembler(Path(folder))
        print("/* Made by scripts/opcodes/generate.py from LLVM 22's disassembler. */")
        for letter, names in CLASSES.items():
            print(f"REGISTERS('{letter}', {', '.join(str(llvm.registers[n]) for n in names)})")
        for scheme, maps in MAPS.items():
            for map, opcode in itertools.product(maps, range(256)):
                tried = list(encodings(scheme, map, opcode))
                named = [(encoding, f"{fold_name(words[0], encoding)} {words[1]}")
                         for encoding, words in zip(tried, llvm.run(tried))
                         if words and not words[0].endswith("_PREFIX")]
                for mask, value, encoding, name in split(named) if named else ():
                    operands = "" if scheme == EVEX else describe_operands(llvm, encoding)
                    texts = ", ".join(f'"{text}"' for text in (*name.split(), operands))
                    print(f"OPCODE(0x{scheme}{map}{opcode:02x}, {mask:#x}, {value:#x}, {texts})")


if __name__ == "__main__":
    main()
