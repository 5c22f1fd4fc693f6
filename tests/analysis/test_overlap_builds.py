"""`overlap` of .iprof files: what the build changed, and what the workload did."""
import json
import random

import pytest

from kinds.iprof import CALLS, CONDITIONALS, INVOKES, SAMPLES, Method, Profile, encode
from support.toolbox import report
from support.tools import SHARED, pgokit

MAIN, WORK, OTHER = Method("App", "main"), Method("App", "work"), Method("App", "other")


def compare(folder, *profiles):
    paths = [folder / name for name in "ab"]
    for seed, (path, entries) in enumerate(zip(paths, profiles)):
        path.write_text(json.dumps(encode(Profile(entries), seed)))
    result = report("overlap", *paths)
    for side in "ab":
        assert result["overlap"] + sum(shares[side] for shares in result["loss"].values()) == (
            pytest.approx(100, abs=1e-4))
    return result


def causes(result):
    return {cause for cause, shares in result["loss"].items() if max(shares.values()) > 1e-6}


def branch(method, at, first, second, *callers):
    return {(CONDITIONALS, ((method, at), *callers)): [(at + 3, 0, first), (at + 20, 1, second)]}


def calls(method, count, *callers):
    return {(CALLS, ((method, 0), *callers)): count}


def program(*callers, at=7, taken=900):
    return (calls(MAIN, 1) | calls(WORK, 999, *callers) |
            branch(WORK, at, taken, 1000 - taken, *callers))


@pytest.mark.parametrize("taken, overlap", [(900, 100), (500, 80)])
@pytest.mark.parametrize("callers, at, expected", [
    ([], 7, set()), ([(MAIN, 4)], 7, {"inlined"}), ([], 10, {"moved"}),
    ([(MAIN, 4)], 10, {"inlined"})])
def test_a_new_build_is_told_from_a_new_workload(callers, at, expected, taken, overlap, tmp_path):
    result = compare(tmp_path, program(), program(*callers, at=at, taken=taken))
    assert result["overlap_ignoring_builds"] == overlap
    assert result["loss"]["shifted"] == pytest.approx({"a": 100 - overlap, "b": 100 - overlap})
    assert causes(result) - {"shifted"} == expected
    text = pgokit("overlap", tmp_path / "a", tmp_path / "b").stdout
    assert ("the workload is the same" in text) == (bool(expected) and overlap == 100)
    assert ("the runs differ too" in text) == (bool(expected) and overlap < 100)


def test_another_path_through_the_same_bytecode_has_not_moved(tmp_path):
    result = compare(tmp_path, branch(WORK, 2, 50, 0) | branch(WORK, 8, 30, 20),
                     branch(WORK, 2, 0, 50) | branch(WORK, 30, 30, 20))
    assert (causes(result), result["overlap_ignoring_builds"]) == ({"shifted"}, 0)


def test_a_call_that_only_one_run_reached_is_not_other_inlining(tmp_path):
    result = compare(tmp_path, branch(MAIN, 2, 0, 100) | calls(WORK, 101),
                     branch(MAIN, 2, 100, 0) | calls(WORK, 1) | calls(WORK, 100, (MAIN, 6)))
    assert causes(result) == {"shifted"}


def test_weight_that_went_to_another_caller_has_shifted(tmp_path):
    def called(from_main, from_other):
        return calls(WORK, from_main, (MAIN, 4)) | calls(WORK, from_other, (OTHER, 4))
    result = compare(tmp_path, called(90, 10), called(10, 90))
    assert (causes(result), result["overlap_ignoring_builds"]) == ({"shifted"}, 20)


def test_new_bytecode_has_no_known_cause(tmp_path):
    result = compare(tmp_path, program(),
                     program(at=12) | {(INVOKES, ((WORK, 3),)): {"a.List": 1000}})
    assert causes(result) == {"moved", "unpaired"}
    assert result["overlap_ignoring_builds"] == 100


def test_sampled_stacks_move_only_if_no_offset_agrees(tmp_path):
    def stacks(work, other):
        return {(SAMPLES, ((WORK, 1), (MAIN, work))): 5001,
                (SAMPLES, ((OTHER, 1), (MAIN, other))): 3000}
    assert causes(compare(tmp_path, stacks(4, 9), stacks(7, 12))) == {"moved"}
    assert causes(compare(tmp_path, stacks(4, 9), stacks(4, 12))) == {"shifted"}


def random_build(seed, build, busier=1):
    """The seed decides the program and its counts; `build` what is inlined, and what has moved."""
    code, compiler = random.Random(seed), random.Random(build)
    methods = [Method("App", f"m{number}") for number in range(30)]
    entries, callers, offsets = {}, [], []
    for number, method in enumerate(methods):
        offsets.append(compiler.choice([0, 0, 3, 40]))
        parent = code.randrange(number) if number else None
        is_inlined = parent is not None and compiler.random() < 0.5
        callers.append([(methods[parent], 500 + number + offsets[parent]), *callers[parent]]
                       if is_inlined else [])
        weight = busier if number % 3 == 0 else 1
        entries |= calls(method, weight * code.randint(1, 1000), *callers[number])
        for at in code.sample(range(1, 400), code.randint(1, 6)):
            entries |= branch(method, at + offsets[number], weight * code.randint(1, 1000),
                              code.randint(1, 1000), *callers[number])
    return entries


@pytest.mark.parametrize("seed", range(10))
def test_only_the_workload_decides_what_is_left(seed, tmp_path):
    for busier in 1, 3:
        truth = compare(tmp_path, random_build(seed, seed), random_build(seed, seed, busier))
        assert causes(truth) == ({"shifted"} if busier > 1 else set())
        result = compare(tmp_path, random_build(seed, seed), random_build(seed, seed + 99, busier))
        assert result["overlap"] < truth["overlap"] - 10
        assert result["overlap_ignoring_builds"] == pytest.approx(truth["overlap"])
        assert result["loss"]["shifted"] == pytest.approx(truth["loss"]["shifted"])


@pytest.mark.parametrize("path", sorted(SHARED.glob("corpus/iprof/*-0.4.0.iprof")))
def test_a_real_profile_with_all_its_bytecode_moved(path, tmp_path):
    document = json.loads(path.read_bytes())
    for section in CALLS, CONDITIONALS, INVOKES:
        for entry in document[section]:
            frames = [map(int, frame.split(":")) for frame in entry["ctx"].split("<")]
            entry["ctx"] = "<".join(
                f"{method}:{bci if bci < 0 or (section, depth) == (CALLS, 0) else bci + 3}"
                for depth, (method, bci) in enumerate(frames))
            if section == CONDITIONALS:
                entry["records"][::3] = [at + 3 * (at >= 0) for at in entry["records"][::3]]
    moved = tmp_path / "moved"
    moved.write_text(json.dumps(document))
    result = report("overlap", path, moved)
    assert result["overlap"] < 50 and result["overlap_ignoring_builds"] > 99
