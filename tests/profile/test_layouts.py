"""Reading Propeller's cluster files, link orders and call graphs."""
import pytest

from support.saved_text import WAYS
from support.toolbox import finding_ids, report, totals
from support.tools import pgokit
from support.toy import store

FILES = {
    "counts": ("v1\n# comment\nm a.c\nf f alias\np1 2\nc0 2 2.1\nc3\ng 0:9,2:7 2:7\nh 0:ab\nt0,0\n",
               "propeller", {"f": 16}),
    "clusters": ("v1\nf f\nc0 2 1\nf g\nc0\n", "propeller", {"f": 3, "g": 1}),
    "version 0": ("!f/alias M=a.c\n!!0 2\n!!1\n!g\n!!0\n", "propeller", {"f": 3, "g": 1}),
    "lld": ("# hot\nf\ng\nf\nf.cold\n", "symbol-order", {"f": 3, "g": 2, "f.cold": 1}),
    "gold": (".text.f\n.text.hot.f\n.text.startup.g\n.text.split.f\n.text.unlikely.g\n.text.*\n",
             "section-order", {"f": 3, "g": 2, "f.cold": 1}),
    "bfd": ("SECTIONS { .text.ordered : {\n  *(.text.f .text.hot.f)\n  *(.text.g)\n"
            "} } INSERT BEFORE .text;\n", "linker-script", {"f": 2, "g": 1}),
    "calls": ("main f 5\nmain g 2\nf g 4\nmain f 1\n", "call-graph", {"f": 6, "g": 6}),
}


@pytest.mark.parametrize("name", FILES)
def test_each_is_read_however_it_was_saved(tmp_path, name):
    text, format, expected = FILES[name]
    for save in [str, *WAYS.values()]:
        path = store(tmp_path / "file", save(text))
        assert totals(path) == expected
    assert report("show", path)["format"] == format
    assert report("doctor", path)["readers"] != "not known"


def test_overlap_compares_layouts(tmp_path):
    a, b = (store(tmp_path / order, f"v1\nf f\nc{order}\n") for order in ("0 1 2 3", "0 1 3 2"))
    assert report("overlap", a, b)["overlap"] == 50


def test_only_call_graphs_add_up(tmp_path):
    calls = store(tmp_path / "calls", FILES["calls"][0])
    assert pgokit("merge", "-o", "-", calls, "-w", f"2,{calls}").stdout == (
        "f g 12\nmain f 18\nmain g 6\n")
    for name in "clusters", "lld":
        seen = report("merge", "-o", tmp_path / "out", store(tmp_path / name, FILES[name][0]),
                      status=2)
        assert finding_ids(seen) == ["unsupported"] and "convert" in seen["findings"][0]["fix"]


@pytest.mark.parametrize("text, line", [("v1\nc0\n", 2), ("v1\nf f\nc0 x\n", 3), ("v1\nf\n", 2),
                                        ("v1\nf f\ng 0:1,2\n", 3), ("a b 1\na b\n", 2)])
def test_damage_is_placed(tmp_path, text, line):
    seen = report("show", store(tmp_path / "file", text), status=2)
    assert finding_ids(seen) == ["damaged"] and f"line {line}:" in seen["findings"][0]["message"]


def test_doctor_finds_functions_that_are_gone(toy, tmp_path):
    order = store(tmp_path / "order", "main\nabsent\nleaf.cold\n")
    stale = report("doctor", order, "-b", toy.path)["stale"]
    assert stale["function_gone"] == pytest.approx(100 * 2 / 6, abs=0.1)
