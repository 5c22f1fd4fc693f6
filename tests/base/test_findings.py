"""Scripts rely on the ids of findings, so the manual and the code keep to src/base/findings.def."""
import re

from support.findings import FINDINGS
from support.tools import ROOT


def test_the_manual_has_the_same_list():
    rows = re.findall(r"^\| `([a-z-]+)` \| (failure|error|warning|note) \| (.*) \|$",
                      (ROOT / "docs/messages.md").read_text(), re.M)
    assert len(rows) > 100
    assert rows == [(id, each.worst, each.meaning) for id, each in FINDINGS.items()]


def test_each_constant_spells_its_id_and_is_used():
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.[ch]"))
    used = set(re.findall(r"\bFINDING_(\w+)", source))
    for id, each in FINDINGS.items():
        assert each.constant == id.upper().replace("-", "_") and each.constant in used
