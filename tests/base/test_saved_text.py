"""Profiles in text, and lists of them, as editors and other systems save them."""
from importlib import import_module

import pytest

from support.saved_text import WAYS
from support.toolbox import branches
from support.tools import pgokit


def assert_same_however_saved(path, text, word):
    path.write_text(text)
    clean = pgokit("merge", "-o", "-", word)
    for way, save in WAYS.items():
        path.write_bytes(save(text).encode())
        result = pgokit("merge", "-o", "-", word)
        assert (result.stdout, result.stderr) == (clean.stdout, clean.stderr), way
    for encoding in "utf-16", "utf-16-be":
        path.write_bytes(text.encode(encoding))
        assert "UTF-16" in pgokit("merge", "-o", "-", word, status=2).stderr


@pytest.mark.parametrize("kind, format", [("llvm_instr", "text"), ("llvm_sample", "text"),
                                          ("bolt_fdata", "bolt"), ("bolt_yaml", "bolt-yaml")])
def test_profiles(tmp_path, kind, format):
    made = import_module(f"kinds.{kind}").make(tmp_path, 1)
    text = pgokit("merge", "-f", format, "-o", "-", made).stdout
    assert_same_however_saved(tmp_path / "saved", text, tmp_path / "saved")


def test_lists(tmp_path):
    a, b = branches(tmp_path / "a", {"f": [1]}), branches(tmp_path / "b c", {"g": [2]})
    assert_same_however_saved(tmp_path / "list", f"{a}\n# more\n3,{b}\n", f"@{tmp_path / 'list'}")
