"""The names that `pgokit show` gives for C++ and Rust symbols."""
import pytest

from support.symbols import MALFORMED, PLAIN, V0, doubling_cpp, doubling_rust
from support.toolbox import report
from support.tools import run


@pytest.fixture
def demangle(tmp_path):
    def show(*names):
        profile = tmp_path / "names.fdata"
        profile.write_text("".join(f"1 {name} 0 1 {name} 4 0 5\n" for name in names))
        hottest = report("show", profile, "--top", len(names))["hottest"]
        return {each["name"]: each["demangled"] for each in hottest}
    return show


def test_v0_equals_llvm(demangle):
    expected = dict(zip(V0, run("llvm-cxxfilt", *V0).stdout.splitlines(), strict=True))
    assert [name for name in V0 if expected[name] == name] == []
    assert demangle(*V0) == expected


def test_legacy_punycode_cpp_and_file_prefixes(demangle):
    assert demangle(*PLAIN) == PLAIN


def test_malformed_symbols_stay(demangle):
    assert demangle(*MALFORMED) == {name: name for name in MALFORMED}


@pytest.mark.parametrize("doubling, leaf", [(doubling_rust, "(u8, u8)"),
                                            (doubling_cpp, "a<int, int>")])
def test_doubling_back_references_stay(demangle, doubling, leaf):
    small, huge = doubling(5), doubling(60)
    shown = demangle(small, huge)
    assert shown[small].count(leaf) >= 2**5
    assert shown[huge] == huge


def test_doubling_within_a_pack_expansion_stays(demangle):
    small, huge = doubling_cpp(5, "Dp"), doubling_cpp(60, "Dp")
    shown = demangle(small, huge)
    assert shown[small].count("a<int, int>") == 2**5
    assert shown[huge] == huge


def test_nesting_is_bounded(demangle):
    deep, too_deep = (f"_RIC1a{'R' * depth}hE" for depth in (400, 50_000))
    assert demangle(deep, too_deep) == {deep: f"a::<{'&' * 400}u8>", too_deep: too_deep}
