"""The registry of findings, src/base/findings.def."""
import re
from pathlib import Path
from typing import NamedTuple

SEVERITIES = ["note", "warning", "error", "failure"]


class Finding(NamedTuple):
    constant: str
    worst: str
    meaning: str


FINDINGS = {id: Finding(constant, worst.lower(), meaning)
            for constant, id, worst, meaning in re.findall(
                r'^FINDING\((\w+), "(.*?)", (\w+),\s+"(.*)"\)$',
                (Path(__file__).parents[2] / "src/base/findings.def").read_text(), re.M)}


def check_severities(report: str) -> None:
    """No finding of a JSON report is worse than the registry says."""
    for id, severity in re.findall(r'"id": "([a-z-]+)",\s+"severity": "(\w+)"', report):
        assert SEVERITIES.index(severity) <= SEVERITIES.index(FINDINGS[id].worst), id
