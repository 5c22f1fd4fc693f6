"""`overlap` and sampling noise, on simulated recordings. bench/noise.py has real ones."""
import json
import random
import statistics
from collections import Counter

import pytest

from kinds import iprof, pprof
from support.toolbox import branches, counters, report
from support.tools import pgokit

PHASES, SITES = 60, 12


def workload(chance):
    """Each phase is a loop over some sites, with its share of the time."""
    return [1 / (rank + 1) for rank in chance.sample(range(PHASES), PHASES)]


def shifted(weights, chance):
    """10% of the weight goes to three phases that were cold, or were not there."""
    result = [0.9 * weight / sum(weights) for weight in weights] + [0] * 3
    coldest = sorted(range(len(result)), key=result.__getitem__)[:PHASES // 2]
    for phase in chance.sample(coldest, 3):
        result[phase] += 0.1 / 3
    return result


def sample(weights, samples, chance, clump=1):
    sites = [weight / (site + 1) for weight in weights for site in range(SITES)]
    counts = Counter()
    for site in chance.choices(range(len(sites)), sites, k=samples):
        counts[site] += chance.randint(1, 2 * clump - 1) if clump > 1 else 1
    return counts


def record_go(path, *how):
    path.write_bytes(pprof.encode({("main.a+0", f"main.b+{site}"): count
                                   for site, count in sample(*how).items()}))
    return path


def record_graal(path, *how):
    path.write_text(json.dumps(iprof.encode(iprof.Profile({
        (iprof.SAMPLES, ((iprof.Method("App", f"m{site // SITES}"), site % SITES),)): count
        for site, count in sample(*how).items()}))))
    return path


def record_plain(path, *how, clump=1):
    counts = sample(*how, clump)
    path.write_text("no_lbr\n" + "".join(f"1 f{site // SITES} {site % SITES:x} {count}\n"
                                         for site, count in counts.items()))
    return path


def record_stacks(path, weights, samples, chance):
    """A stack of 32 branches stays in its phase, and goes round its loop."""
    stacks = Counter(chance.choices(range(len(weights)), weights, k=samples))
    return branches(path, {
        f"f{phase}": [round(chance.gauss(32 * count / SITES, count**0.5 / 2))
                      for _ in range(SITES)] for phase, count in stacks.items()})


def noise(*arguments):
    return report("overlap", *arguments)["noise"]


@pytest.mark.parametrize("record", [record_go, record_graal])
def test_a_runtimes_own_samples_are_plain_ones(record, tmp_path):
    def judged(record):
        chance = random.Random(4)
        weights = workload(chance)
        return noise(*(record(tmp_path / name, weights, 3000, chance) for name in "ab"))
    assert judged(record)["verdict"] == "within_noise"
    assert judged(record) == pytest.approx(judged(record_plain), abs=1e-4)


@pytest.mark.parametrize("record", [record_plain, record_stacks])
def test_noise_is_no_change_and_a_tenth_of_the_weight_is(record, tmp_path):
    alarms, errors = 0, []
    for seed in range(20):
        chance = random.Random(seed)
        weights = workload(chance)
        a, b, c = (record(tmp_path / name, each, chance.randint(8000, 16000), chance)
                   for name, each in zip("abc", [weights, weights, shifted(weights, chance)]))
        result = report("overlap", a, b)
        alarms += result["noise"]["verdict"] != "within_noise"
        errors.append((100 - result["noise"]["expected_overlap"]) / (100 - result["overlap"]))
        assert noise(a, c)["verdict"] == "different"
    assert alarms <= 2
    # The model allows for the recorder's bursts, which these stacks do not have.
    assert 0.9 < statistics.median(errors) < (1.1 if record == record_plain else 2)


@pytest.mark.parametrize("weight", ["1000", "7.3", "1000.7"])
def test_a_weight_adds_no_samples(weight, tmp_path):
    chance = random.Random(1)
    weights = workload(chance)
    a, b = (record_plain(tmp_path / name, weights, 1000, chance) for name in "ab")
    pgokit("merge", "-w", f"{weight},{b}", "-o", tmp_path / "scaled")
    scaled = noise(a, tmp_path / "scaled")
    assert scaled["verdict"] == "within_noise"
    assert scaled["expected_overlap"] == pytest.approx(noise(a, b)["expected_overlap"], abs=0.5)


def test_samples_that_come_in_clumps_are_worth_fewer(tmp_path):
    for seed in range(5):
        chance = random.Random(seed)
        weights = workload(chance)
        a, b = (record_plain(tmp_path / name, weights, 1500, chance, clump=20) for name in "ab")
        assert noise(a, b)["verdict"] != "different"
        others = [record_plain(tmp_path / name, workload(chance), 1500, chance) for name in "ab"]
        assert noise(*others)["verdict"] == "different"


def test_few_samples_are_said_to_hide_a_shift(tmp_path):
    chance = random.Random(2)
    weights = workload(chance)
    for samples, hides in (2000, True), (50000, False):
        a, b = (record_plain(tmp_path / name, weights, samples, chance) for name in "ab")
        text = pgokit("overlap", a, b).stdout
        assert "within the noise" in text and ("could hide" in text) == hides


def test_min_goes_by_the_overlap_alone(tmp_path):
    chance = random.Random(3)
    weights = workload(chance)
    a, b = (record_plain(tmp_path / name, weights, 2000, chance) for name in "ab")
    assert report("overlap", a, b, "--min", 90, status=1)["noise"]["verdict"] == "within_noise"


def test_what_has_no_noise_or_no_evidence(tmp_path):
    exact = [counters(tmp_path / str(count), {("f", 1): [count, 3]}) for count in (4, 5)]
    assert noise(*exact) == {"verdict": "exact"}
    assert "no sampling noise" in pgokit("overlap", *exact).stdout
    thin = [branches(tmp_path / f"thin{count}", {"f": [count, 3]}) for count in (4, 50)]
    assert "so few independent samples" in noise(*thin)["reason"]
    assert noise(exact[0], thin[0]) == {"verdict": "unknown",
                                        "reason": "the profiles count different things"}
