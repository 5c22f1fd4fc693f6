"""Go's compiler and its tools for profiles."""
import os
import re
from collections import Counter
from pathlib import Path
from typing import Any

from support.conda import conda_tool
from support.tools import Result, run


def go(*arguments: object, **options: Any) -> Result:
    """A first use builds the tool, or the standard library, which takes minutes."""
    environment = os.environ | {"CGO_ENABLED": "0", "GOTOOLCHAIN": "local", "GOPROXY": "off"}
    return run(conda_tool("go"), *arguments, env=environment, timeout=1800, **options)


def raw(*paths: Path) -> tuple[str, list[str], Counter[tuple[tuple[str, ...], str, int]]]:
    """What `go tool pprof` reads, without ids: the header, the mappings and each stack's values."""
    text = go("tool", "pprof", "-symbolize=none", "-raw", *paths).stdout
    header, samples, locations, mappings = re.split(r"(?m)^(?:Samples:|Locations|Mappings)\n", text)
    files = dict(re.findall(r"(?m)^(\d+): (.*)", mappings))
    parts = re.split(r"(?m)^ *(\d+): ", re.sub(r"M=(\d+)", lambda m: files[m[1]], locations))
    places = dict(zip(parts[1::2], parts[2::2]))
    values: Counter[tuple[tuple[str, ...], str, int]] = Counter()
    for numbers, ids, labels in re.findall(r"(?m)^([ \d]+): ([ \d]*)\n((?: +[a-z].*\n)*)", samples):
        for column, number in enumerate(numbers.split()):
            values[tuple(places[each] for each in ids.split()), labels, column] += int(number)
    assert values
    return header + samples.splitlines()[0], sorted(files.values()), values


def compilers_edges(path: Path) -> dict[tuple[str, str, int], int]:
    lines = go("tool", "preprofile", "-i", path).stdout.splitlines()[1:]
    return {(caller, callee, int(numbers.split()[0])): int(numbers.split()[1])
            for caller, callee, numbers in zip(lines[::3], lines[1::3], lines[2::3])}


def frames(location: str) -> tuple[tuple[str, ...], ...]:
    """Of a location that `raw` gives, the innermost first: the name, file, line and start line."""
    return tuple(re.findall(r"(\S+|\[other code\]) (\S*):(\d+):0 s=(\d+)", location))


def stacks(path: Path) -> Counter[str]:
    """The counts by functions, the leaf first."""
    counts: Counter[str] = Counter()
    for (stack, _, column), count in raw(path)[2].items():
        if column == 0:
            counts[" ".join(frame[0] for each in stack for frame in frames(each))] += count
    return counts
