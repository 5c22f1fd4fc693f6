"""Running `pgokit coverage`, and reading what it writes."""
import json
import re
from bisect import bisect_right
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from support.tools import pgokit


@dataclass
class Source:
    functions: dict[str, int] = field(default_factory=dict)
    starts: dict[str, int] = field(default_factory=dict)
    lines: dict[int, int] = field(default_factory=dict)
    branches: dict[int, list[int]] = field(default_factory=dict)


def parse_lcov(lcov: str) -> dict[str, Source]:
    sources: dict[str, Source] = {}
    for record in lcov.splitlines():
        tag, _, text = record.partition(":")
        values = text.split(",")
        if tag == "SF":
            source = sources[text] = Source()
        elif tag == "FN":
            source.starts[values[1]] = int(values[0])
        elif tag == "FNDA":
            source.functions[values[1]] = int(values[0])
        elif tag == "DA":
            source.lines[int(values[0])] = int(values[1])
        elif tag == "BRDA":
            source.branches.setdefault(int(values[0]), []).append(int(values[3].replace("-", "0")))
    return sources


def check_rules(sources: dict[str, Source]) -> None:
    """What genhtml 2.0 to 2.5 demand, also when they demangle. Debian 12 has only genhtml 1."""
    for path, source in sources.items():
        lines = source.lines
        assert lines and min(lines) > 0 and not path.endswith(">"), path
        assert {*source.starts.values(), *source.branches} <= set(lines), path
        for line, counts in source.branches.items():
            assert any(counts) == (lines[line] > 0), (path, line)
        for lambdas in r"\.lambda\$", r"\.lambda\$|^_Z.*Ul\w*E\d*_", "^$":
            # Functions on one line are one, which ends where the next that is no lambda starts.
            starts = sorted({line for name, line in source.starts.items()
                             if not re.search(lambdas, name)})
            hit = {source.starts[name] for name, count in source.functions.items() if count}
            ran = {starts[index - 1] for line, count in lines.items()
                   if count and (index := bisect_right(starts, line))}
            assert ran == hit.intersection(starts), path


def cover(profile: Path, *options: object,
          status: int = 0) -> tuple[dict[str, Source], dict[str, Any]]:
    """Writes PROFILE.info, and gives its sources by path and the findings by id."""
    output = profile.with_name(profile.name + ".info")
    output.unlink(missing_ok=True)
    report = json.loads(
        pgokit("coverage", profile, "-o", output, "--json", *options, status=status).stdout)
    assert report["ok"] == output.exists() == (status == 0)
    sources = parse_lcov(output.read_text()) if status == 0 else {}
    assert report["files"] == len(sources)
    check_rules(sources)
    return sources, {finding["id"]: finding["message"] for finding in report["findings"]}
