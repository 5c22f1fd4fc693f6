"""Every branch that an x86-64 program takes, from qemu-user's log."""
import re
import struct
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from support.arm import limit_processor_time
from support.tools import run

BRANCH = re.compile(r"(?:bnd |notrack |repz? )?(j\w+|callq?|retq?)\b")


@dataclass
class Run:
    output: str
    # Each taken branch with the range after it, in the program's own code. 0 is any other.
    traces: Counter[tuple[int, int, int]]
    instructions: int

    @property
    def instructions_per_taken_branch(self) -> float:
        return self.instructions / sum(count for (source, _, _), count in self.traces.items()
                                       if source)

    def save(self, path: Path) -> Path:
        """As BOLT's pre-aggregated text, which pgokit takes for a recording."""
        path.write_text("".join(f"T {source:x} {target:x} {end:x} {count}\n"
                                for (source, target, end), count in self.traces.items()))
        return path


def run_exactly(binary: Path, *arguments: object) -> Run:
    log = binary.with_name(f"{binary.name}.log")
    output = run("qemu-x86_64", "-seed", 1, "-d", "exec,nochain,in_asm,page", "-D", log, binary,
                 *arguments, env={}, preexec_fn=limit_processor_time).stdout
    text = log.read_text()
    log.unlink()
    is_movable = struct.unpack_from("<H", binary.read_bytes(), 16)[0] == 3
    bias = int(re.findall(r"^(\w{16})-", text, re.M)[0], 16) * is_movable
    segments = re.findall(r"LOAD +\w+ (\w+) \w+ (\w+) \w+ R.E",
                          run("readelf", "--segments", "--wide", binary).stdout)

    def own(address: str) -> int:
        place: int = int(address, 16) - bias
        is_own = any(0 <= place - int(start, 16) < int(size, 16) for start, size in segments)
        return place if is_own else 0

    blocks = {}
    result = Run(output, Counter(), 0)
    source = target = last = after = 0
    branch = None
    for listing, host in re.findall(r"^((?:0x.*\n)+\n)?Trace \d+: (\w+)", text, re.M):
        if listing:
            lines = re.findall(r"0x(\w+): +((?:\w\w )+) *(.*)", listing)
            code = [line for line in lines if line[2]]
            blocks[host] = (own(code[0][0]), own(code[-1][0]), BRANCH.match(code[-1][2]), len(code),
                            own(lines[-1][0]) + len(lines[-1][1]) // 3)
        block = blocks[host]
        if branch and (block[0] != after or branch[1].startswith(("jmp", "call"))):
            if source or target:
                result.traces[source, target, last] += 1
            source, target = last, block[0]
        _, last, branch, length, after = block
        result.instructions += length * bool(last)
    return result
