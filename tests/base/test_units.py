"""Runs the cmocka programs of tests/unit."""
import pytest

from support.tools import ROOT, built, run


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("tests/unit/test_*.c")))
def test_unit(name, tmp_path):
    assert "[  PASSED  ]" in run(built(f"tests/unit/{name}"), cwd=tmp_path).stderr
