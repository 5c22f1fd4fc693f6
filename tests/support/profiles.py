"""Readers of BOLT and LLVM text profiles that owe nothing to pgokit's, and a way to compare two."""
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Hashable, Iterator, NamedTuple, TypeVar

from support.tools import run

Key = TypeVar("Key", bound=Hashable)


class Edge(NamedTuple):
    source: str
    source_offset: int
    target: str
    target_offset: int


def read_fdata(path: Path) -> Counter[Edge]:
    """The count of each edge. Places outside every function are named "[unknown]"."""
    place = r"[0-5] ((?:\\.|[^ \\])+) ([0-9a-f]+)"
    edges: Counter[Edge] = Counter()
    for line in path.read_text().removeprefix("boltedcollection\n").splitlines():
        match = re.fullmatch(rf"{place} {place} \d+ (\d+)", line)
        assert match, f"{path}: not an fdata line: {line}"
        edges[Edge(match[1], int(match[2], 16), match[3], int(match[4], 16))] += int(match[5])
    return edges


@dataclass
class Function:
    """A function or an inlined copy. Places are "LINE" or "LINE.DISCRIMINATOR", as in the file."""
    total: int = 0
    head: int = 0
    checksum: int = 0
    attributes: int = 0
    lines: dict[str, int] = field(default_factory=dict)
    calls: dict[tuple[str, str], int] = field(default_factory=dict)  # by place and callee
    inlined: dict[tuple[str, str], "Function"] = field(default_factory=dict)

    def walk(self, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], "Function"]]:
        """Itself and all that is inlined in it, with paths of (name, place, name, ...)."""
        yield path, self
        for site, callee in self.inlined.items():
            yield from callee.walk(path + site)


def parse_llvm(text: str) -> dict[str, Function]:
    """By name. A full context has the name that the file gives it: "[main:3 @ callee]"."""
    functions: dict[str, Function] = {}
    open_functions: list[Function] = []
    for line in text.splitlines():
        depth = len(line) - len(line.lstrip(" "))
        if line[depth:].startswith("#"):
            continue
        del open_functions[depth:]
        if match := re.fullmatch(r" +!CFGChecksum: (\d+)", line):
            open_functions[depth - 1].checksum = int(match[1])
        elif match := re.fullmatch(r" +!Attributes: (\d+)", line):
            open_functions[depth - 1].attributes = int(match[1])
        elif match := re.fullmatch(r"(\S.*):(\d+):(\d+)", line):
            assert match[1] not in functions, f"{match[1]} is there twice"
            functions[match[1]] = Function(int(match[2]), int(match[3]))
            open_functions.append(functions[match[1]])
        elif match := re.fullmatch(r" +([\d.]+): (\d+)((?: \S+:\d+)*)", line):
            open_functions[depth - 1].lines[match[1]] = int(match[2])
            for callee, count in re.findall(r" (\S+):(\d+)", match[3]):
                open_functions[depth - 1].calls[match[1], callee] = int(count)
        else:
            match = re.fullmatch(r" +([\d.]+): (.+):(\d+)", line)
            assert match, f"not a line of an LLVM text profile: {line}"
            open_functions.append(Function(int(match[3])))
            open_functions[depth - 1].inlined[match[1], match[2]] = open_functions[depth]
    return functions


def read_llvm(path: Path) -> dict[str, Function]:
    """An LLVM sample profile in any encoding, as llvm-profdata understands it."""
    return parse_llvm(run("llvm-profdata", "merge", "--sample", "--text", path, "-o", "-").stdout)


def copies(functions: dict[str, Function]) -> dict[tuple[str, ...], Function]:
    """Every function and inlined copy, by its path."""
    return {path: copy for name, function in functions.items()
            for path, copy in function.walk((name,))}


def llvm_counts(functions: dict[str, Function]) -> Counter[tuple[str, ...]]:
    """Every head, line and call count, keyed by its path. Totals follow from these."""
    counts: Counter[tuple[str, ...]] = Counter()
    for name, function in functions.items():
        counts[name, "head"] = function.head
        for path, copy in function.walk((name,)):
            counts.update({(*path, place): count for place, count in copy.lines.items()})
            counts.update({(*path, *call): count for call, count in copy.calls.items()})
    return counts


def agreement(ours: Counter[Key], theirs: Counter[Key]) -> float:
    """The share, in percent, of all counts that both have: a lost sample lowers it."""
    shared = differing = 0
    for key in ours.keys() | theirs.keys():
        shared += min(ours[key], theirs[key])
        differing += abs(ours[key] - theirs[key])
    return 100 * shared / (shared + differing) if shared else 0


def assert_agreement(ours: Counter[Key], theirs: Counter[Key], minimum: float) -> None:
    __tracebackhide__ = True
    percent = agreement(ours, theirs)
    if percent >= minimum:
        return
    keys = [key for key in ours.keys() | theirs.keys() if ours[key] != theirs[key]]
    keys.sort(key=lambda key: -abs(ours[key] - theirs[key]))
    rows = "".join(f"\n{ours[key]:>8} {theirs[key]:>8}  {key}" for key in keys[:12])
    raise AssertionError(f"agreement {percent:.3f}% is below {minimum}%; ours, theirs:{rows}")
