"""The bench of `pgokit compare` beside hyperfine, on a machine that is busy in spells."""
import json
import math
import multiprocessing
import os
import random
import re
import shlex
import statistics
import subprocess
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from typing import Iterator, NamedTuple

from inputs import PROGRAMS
from measure import Bench

COMMAND_SECONDS = 0.1
SAME, SLOWER, FASTER = "no-difference", "slower", "faster"


class Trial(NamedTuple):
    """The verdicts on the second command against the first."""
    pgokit: str
    welch: str
    printed: str
    seconds: float
    hyperfine_seconds: float


def disturb(core: int, parent: int) -> None:
    os.sched_setaffinity(0, {core})
    chance = random.Random(core)
    while os.getppid() == parent:
        end = time.monotonic() + chance.uniform(0.1, 2)
        while time.monotonic() < end:
            pass
        time.sleep(chance.uniform(0.1, 2))


@contextmanager
def busy_machine() -> Iterator[None]:
    with ExitStack() as stack:
        for core in os.sched_getaffinity(0):
            process = multiprocessing.Process(target=disturb, args=(core, os.getpid()))
            process.start()
            stack.callback(process.join)
            stack.callback(process.kill)
        yield


def welch_p(first: list[float], second: list[float]) -> float:
    """Two-sided. Python has no t distribution, so this integrates its density."""
    a, b = (statistics.variance(times) / len(times) for times in (first, second))
    t = abs(statistics.fmean(first) - statistics.fmean(second)) / math.sqrt(a + b)
    freedom = (a + b) ** 2 / (a * a / (len(first) - 1) + b * b / (len(second) - 1))
    peak = (math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)) /
            math.sqrt(freedom * math.pi))
    steps = 2000
    return 1 - 2 * t * peak * statistics.fmean(
        (1 + (t * (step + 0.5) / steps) ** 2 / freedom) ** (-(freedom + 1) / 2)
        for step in range(steps))


def hyperfine(bench: Bench, runs: int, *commands: str) -> tuple[list[list[float]], str]:
    """Each command's times, and what it printed."""
    text = subprocess.run(["hyperfine", "--style=basic", f"--runs={runs}",
                           f"--export-json={bench.theirs}", *commands],
                          check=True, capture_output=True, text=True).stdout
    return [result["times"] for result in json.loads(bench.theirs.read_text())["results"]], text


def trial(bench: Bench, run_seconds: float, commands: tuple[str, str], *options: object) -> Trial:
    start = time.perf_counter()
    verdict = bench.report("compare", *options, *commands)["verdict"]
    middle = time.perf_counter()
    (first, second), text = hyperfine(bench, max(2, round((middle - start) / run_seconds / 2)),
                                      *commands)
    end = time.perf_counter()
    direction = SLOWER if sum(second) > sum(first) else FASTER
    # "1.05 ± 0.03 times faster" reads as a difference when it leaves out 1.
    (ratio, spread), = re.findall(r"([\d.]+) ± ([\d.]+) times faster", text)
    return Trial(verdict, direction if welch_p(first, second) < 0.05 else SAME,
                 direction if round(float(ratio) - float(spread), 2) > 1 else SAME,
                 middle - start, end - middle)


def print_trials(trials: list[Trial]) -> None:
    for title, verdicts in (("pgokit", [each.pgokit for each in trials]),
                            ("hyperfine, by Welch's test", [each.welch for each in trials]),
                            ("hyperfine, by its own ±", [each.printed for each in trials])):
        counts = Counter(verdicts)
        print(f"  {title:27}", ", ".join(f"{counts[each]:2} {each}"
                                         for each in (SLOWER, FASTER, SAME)))
    print(f"  on average pgokit took {statistics.fmean(each.seconds for each in trials):.1f} s, "
          f"and hyperfine {statistics.fmean(each.hyperfine_seconds for each in trials):.1f} s")


def bench_compare(bench: Bench) -> None:
    spin = bench.inputs.program(PROGRAMS / "spin.c")
    probe = 10 ** 8
    percent = round(probe * COMMAND_SECONDS / bench.measure(5, spin, probe).seconds / 100)
    usual, longer = (shlex.join((str(spin), str(percent * share))) for share in (100, 103))
    with busy_machine():
        # What a run takes among the spells, to give hyperfine as long as pgokit took.
        run_seconds = statistics.fmean(hyperfine(bench, 60, usual)[0][0])

        print("a command against itself, on a busy machine", flush=True)
        trials = [trial(bench, run_seconds, (usual, usual), "--time-limit", 5) for _ in range(40)]
        print_trials(trials)
        claims = sum(each.pgokit != SAME for each in trials)
        bench.check(claims <= 4, f"{claims} of {len(trials)} claim a difference (target 4)")

        print("a command against 3% more work, on a busy machine", flush=True)
        trials = [trial(bench, run_seconds, (usual, longer)) for _ in range(10)]
        print_trials(trials)
        found = sum(each.pgokit == SLOWER for each in trials)
        bench.check(found >= 9, f"{found} of {len(trials)} find it (target 9)")
        longest = max(each.seconds for each in trials)
        bench.check(longest <= 60, f"the longest took {longest:.0f} s (target 60)")
