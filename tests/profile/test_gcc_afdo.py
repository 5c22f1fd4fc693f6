"""GCC's AutoFDO files, against a builder of our own, llvm-profdata and two releases of GCC."""
import json
import re

import pytest

from kinds.gcc_afdo import OLD, Function, counters, encode, program, words
from support.conda import conda_tool
from support.tools import pgokit, run, shared


@pytest.fixture
def merge(tmp_path):
    """Gives the bytes of the output, or None, and what was said."""
    def merge(*inputs, options=(), status=0):
        paths = [tmp_path / f"{number}.afdo" for number in range(len(inputs))]
        for path, data in zip(paths, inputs):
            path.write_bytes(data)
        out = tmp_path / "out.afdo"
        out.unlink(missing_ok=True)
        said = pgokit("merge", "-o", out, *options, *paths, status=status).stderr
        assert out.exists() == (status == 0)
        return out.read_bytes() if out.exists() else None, said
    return merge


def flat(name, count, **fields):
    return Function(name, {(1, 0): (count, {})}, **fields)


@pytest.mark.parametrize("version", [OLD, 1, 2, 3])
def test_round_trip(merge, version):
    data = encode(program(1, "dir;1/a.c;" if version == 3 else ""), version, (12, 345))
    assert merge(data)[0] == data


@pytest.mark.parametrize("version", [2, 3])
def test_shared_samples(merge, version):
    path = shared(f"samples/gcc-afdo/plain.v{version}.afdo")
    shown = json.loads(pgokit("show", "--json", path).stdout)
    assert (shown["format"], shown["functions"], shown["total"]) == ("gcc", 1, 777)
    main = Function("plain.c;main" if version == 3 else "main", {(0, 0): (777, {})}, (), 5, 1)
    assert merge(path.read_bytes())[0] == encode([main], version)


@pytest.mark.parametrize("release, version", [
    (1, 1), (2, 2), (3, 3), (4, OLD), (5, 1), (11, 1), (12, 2), (15, 2), (16, 3)])
def test_gcc_version(merge, release, version):
    functions = [each._replace(time=0) for each in program(2)]
    out, _ = merge(encode(functions, 2), options=["--gcc-version", release])
    assert out == encode(functions, version)


def test_figures_equal_llvm_profdatas(tmp_path):
    """It reads *704 only."""
    ours, theirs = tmp_path / "old.afdo", tmp_path / "old.prof"
    ours.write_bytes(encode(program(3), OLD))
    run("llvm-profdata", "merge", "--sample", "--text", ours, "-o", theirs)
    a, b = (json.loads(pgokit("show", "--json", path).stdout) for path in (ours, theirs))
    assert all(a[key] == b[key] for key in ["functions", "total", "summary", "hottest"])
    assert json.loads(pgokit("overlap", "--json", ours, theirs).stdout)["overlap"] > 99.999


def test_namesakes_stay_apart_until_files_are_dropped(merge):
    a = encode([flat("a.c;f", 1, time=9), flat("b.c;f", 10)], 3, (4, 1))
    b = encode([flat("a.c;f", 2, time=5), flat("b.c;f", 20, time=7)], 3, (3, 2))
    both = encode([flat("a.c;f", 3, time=5), flat("b.c;f", 30, time=7)], 3, (4, 3))
    assert merge(a, b)[0] == both
    out, said = merge(a, b, options=["--gcc-version", 12])
    assert out == encode([flat("f", 33)], 2, (4, 3)) and "timestamps are left out" in said


def test_mixed_versions(merge):
    old, new = encode([flat("f", 1)], 2), encode([flat("a.c;f", 2)], 3)
    assert "--gcc-version" in merge(old, new, status=2)[1]
    for inputs in [(old, new), (new, old)]:
        assert merge(*inputs, options=["--gcc-version", 16])[0] == encode([flat("a.c;f", 3)], 3)


def test_counts_saturate_below_the_sign_bit(merge):
    data = encode([flat("f", 2**62)], 2)
    out, said = merge(data, data, data)
    assert out == encode([flat("f", 2**63 - 1)], 2) and "warning" in said


def test_damage(merge):
    data = encode([Function("a.c;f", {(1, 0): (777, {"g": 5})})], 3)
    trailer = data.index(words(0xaf000000))
    for size in [*range(8, trailer, 11), len(data) - 1]:
        assert re.search(r"0\.afdo: offset 0x\w+: .* cut short", merge(data[:size], status=2)[1])
    for old, new, message in [
        (b"adcg\3", b"adcg\4", "the version is 4"),
        (words(7) + counters(2), words(7) + counters(9), "the index of a name is 9"),
        (b"f\0" + words(0), b"f\0" + words(1), "the index of a file is 1"),
        (counters(2, 5), counters(2, 2**63), "a count is negative"),
        (words(0xac000000), words(0xad000000), "has the tag 0xad000000"),
    ]:
        assert message in merge(data.replace(old, new), status=2)[1]


@pytest.mark.parametrize("newest", [False, True])
def test_gcc_takes_the_merged_counts(tmp_path, merge, newest):
    gcc = conda_tool("gcc") if newest else "gcc"
    release = run(gcc, "-dumpversion").stdout.split(".")[0].strip()
    (tmp_path / "a.c").write_text("void g(void);\nvoid f(void) {\n  g();\n}\n")

    def counts_seen(*counts):
        inputs = [encode([Function("a.c;f", {(n, 0): (count, {}) for n in range(3)}, (), count)], 3)
                  for count in counts]
        merge(*inputs, options=["--gcc-version", release])
        run(gcc, "-O2", "-g", "-Werror", "-fauto-profile=out.afdo", "-fdump-ipa-afdo-details=dump",
            "-c", "a.c", cwd=tmp_path)
        return (tmp_path / "dump").read_text()

    assert "41234" in counts_seen(40000, 1234)
    assert "41234" not in counts_seen(40000)
