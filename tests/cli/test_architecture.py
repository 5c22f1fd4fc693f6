"""The example in docs/architecture.md keeps up with the headers."""
import re

from support.tools import ROOT, run


def test_the_example_of_a_format_compiles():
    (source,) = re.findall(r"```c\n(.*?)```", (ROOT / "docs/architecture.md").read_text(), re.S)
    assert "totals_formats" in source
    run("gcc", "-fsyntax-only", "-Wall", "-Werror", "-D_GNU_SOURCE", "-I", ROOT / "src", "-xc", "-",
        input=source)
