"""Scripts rely on the ids of findings, so the manual has each one."""
import re

from support.tools import ROOT

ID = r'"([a-z0-9]+(?:-[a-z0-9]+)*)"'


def ids_in(source):
    first_arguments = re.findall(r"\berror_new\(\s*([^,]*),", source)
    ids = {id for argument in first_arguments for id in re.findall(ID, argument)}
    # Where an id comes from a table or a caller, any word with a hyphen is taken for one.
    if any('"' not in argument for argument in first_arguments) or "const char *id," in source:
        ids |= {word for word in re.findall(ID, source) if "-" in word}
    return ids


def test_every_id_is_in_the_manual():
    ids = {id for path in (ROOT / "src").rglob("*.[ch]") for id in ids_in(path.read_text())}
    assert {"damaged", "no-samples", "targets-left-out", "empty-file"} <= ids
    manual = "".join(path.read_text() for path in (ROOT / "docs").rglob("*.md"))
    assert sorted(id for id in ids if f"`{id}`" not in manual) == []
