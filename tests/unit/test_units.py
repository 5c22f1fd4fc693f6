"""Runs the cmocka programs of tests/unit."""
import platform

import pytest

from support.tools import ROOT, built, run


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("tests/unit/test_*.c")))
def test_unit(name, tmp_path):
    if name == "test_flow" and platform.machine() != "x86_64":
        pytest.skip("its functions are in x86-64 assembly")
    assert "[  PASSED  ]" in run(built(f"tests/unit/{name}"), cwd=tmp_path).stderr
