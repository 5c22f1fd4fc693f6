"""The recorder's interpreter: it does as the processor does, and reports no branch that the program
would not take."""
import os
import re
from collections import Counter
from pathlib import Path

import pytest

from support.peers import perf_samples
from support.programs import build, symbols
from support.tools import built, pgokit, run
from support.variants import Variant


def lockstep(*arguments, **settings):
    """Any difference from the processor makes it fail."""
    result = run(built("tests/tools/lockstep"), *arguments, status=None,
                 env=os.environ | {"ASAN_OPTIONS": "detect_leaks=0"} | settings)
    assert result.returncode == 0, result.stdout + result.stderr
    return {name: int(count) for name, count in re.findall(r"(\w+) (\d+)", result.stdout)}


@pytest.mark.parametrize("compiler, flags", [("gcc", "-O3"), ("clang++", "-O3 -march=native"),
                                             ("rustc", "-Ctarget-cpu=native")])
def test_the_same_branches_as_stepping(tmp_path, compiler, flags):
    seen = lockstep("program", 30, Variant(compiler, flags).build(tmp_path / "program"), 10**6)
    assert seen["branches"] > 200


@pytest.mark.parametrize("flags, hidden", [
    ("-march=native", ""), ("", "-AVX512F,-AVX512VL,-AVX2,-AVX,-FMA,-AVX_Fast_Unaligned_Load")])
def test_vectors_and_the_c_library(tmp_path, flags, hidden):
    program = build(tmp_path / "numbers", "clang", "-O3", *flags.split(), "numbers.c", "-lm")
    seen = lockstep("program", 60, program, 10**9, GLIBC_TUNABLES=f"glibc.cpu.hwcaps={hidden}")
    assert seen["vector"] > 500 and seen["libraries"] > 1000 and seen["mnemonics"] > 60


def test_cpython():
    script = "import json, re\nwhile True: re.sub('[1-4]', 'x', json.dumps([.5, 'é' * 99] * 20))"
    assert lockstep("program", 40, Path("/usr/bin/python3"), "-c", script)["branches"] > 300


def test_random_instructions():
    seen = lockstep("random", 1, 25000)
    assert seen["instructions"] > 6000 and seen["mnemonics"] > 500


@pytest.fixture(scope="module")
def foresight(tmp_path_factory):
    return build(tmp_path_factory.mktemp("foresight") / "foresight", "gcc", "-O1", "-no-pie",
                 "-pthread", "foresight.c")


def calls(foresight, data, mode):
    """How often each function was entered, and the recorder's statistics. On a busy machine, the
    recorder may get few turns, or get them only while the program is in the kernel."""
    for milliseconds in 150, 600, 2400, 9600:
        result = pgokit("record", "--software", "--statistics", "-F", 20000, "-o", data, foresight,
                        mode, milliseconds, status=None)
        assert result.returncode == 0 or "too little time" in result.stderr, result.stderr
        samples = perf_samples(data) if result.returncode == 0 else []
        if len(samples) >= 1000:
            names = {place.start: name for name, place in symbols(foresight).items()}
            return Counter(names.get(branch.target) for sample in samples
                           for branch in sample.branches), result.stderr
    pytest.fail(result.stderr)


@pytest.mark.parametrize("mode", ["time", "lock", "alias", "rewriting", "faults"])
def test_no_branch_is_made_up(foresight, tmp_path, mode):
    entered, _ = calls(foresight, tmp_path / "perf.data", mode)
    assert entered["often"] > 0 and entered["never"] == 0


@pytest.mark.parametrize("mode", ["stopwatch", "counter"])
def test_unknown_values_that_decide_nothing_end_no_sample(foresight, tmp_path, mode):
    _, said = calls(foresight, tmp_path / "perf.data", mode)
    assert float(re.findall(r"([\d.]+)% by an unknown value", said)[0]) < 10
    assert float(re.findall(r"([\d.]+) branches a sample", said)[0]) > 30


def test_slow_code_is_not_taken_for_hot(foresight, tmp_path):
    entered, _ = calls(foresight, tmp_path / "perf.data", "turns")
    assert 0.85 < entered["slow"] / entered["quick"] < 1.15
