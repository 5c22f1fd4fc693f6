"""Whether `overlap` tells the noise of real recordings from a shift of 10% of the weight."""
import re
import statistics
from pathlib import Path
from typing import Any

from duktape import plain_js, timed
from inputs import PROGRAMS
from measure import Bench
from support.go import go

PAIRS, SHIFTED_RUNS, MOST_FALSE_ALARMS = 20, 10, 2
# How much of its second workload each program needs for a shift of about 10%.
PUZZLE_ROUNDS, SCANNED_DAYS = 15, 7
LARGEST_FAIR_SHIFT = 12


def record(bench: Bench, name: str, runs: int, *arguments: object) -> list[Path]:
    return [bench.inputs.record(f"noise-{name}-{run}.data", *arguments) for run in range(runs)]


def convert(bench: Bench, binary: Path, form: str, *recordings: Path) -> Path:
    output = bench.inputs.scratch / f"{recordings[0].stem}-{len(recordings)}.{form}"
    timed(bench.inputs.pgokit, "convert", "-b", binary, "-f", form, "-o", output, *recordings)
    return output


def called_different(reports: list[Any]) -> int:
    return sum(report["noise"]["verdict"] == "different" for report in reports)


def judge(bench: Bench, title: str, binary: Path, form: str, usual: list[Path],
          shifted: list[Path]) -> None:
    same = [convert(bench, binary, form, recording) for recording in usual]
    other = [convert(bench, binary, form, recording) for recording in shifted]
    alike = [bench.report("overlap", same[i], same[i + 1]) for i in range(PAIRS)]
    unlike = [bench.report("overlap", same[i], other[i % len(other)]) for i in range(PAIRS)]
    # The sums have little noise left, and what they have makes the shift look larger.
    shift = 100 - bench.report("overlap", convert(bench, binary, form, *usual),
                               convert(bench, binary, form, *shifted))["overlap"]

    overlaps = sorted(report["overlap"] for report in alike)
    expected, least = (statistics.median(report["noise"][key] for report in alike)
                       for key in ("expected_overlap", "least_overlap"))
    print(f"{title}, as {form}\n  one workload overlaps by {overlaps[0]:.1f} to "
          f"{overlaps[-1]:.1f}%; expected {expected:.1f}%, and at least {least:.1f}%")
    bench.check(called_different(alike) <= MOST_FALSE_ALARMS,
                f"called different: {called_different(alike)} of {PAIRS} "
                f"(target {MOST_FALSE_ALARMS})")
    bench.check(called_different(unlike) == PAIRS and shift <= LARGEST_FAIR_SHIFT,
                f"a shift of {shift:.1f}% is found in {called_different(unlike)} of {PAIRS} "
                f"(target: all, for a shift of at most {LARGEST_FAIR_SHIFT}%)")


def bench_go(bench: Bench) -> None:
    orders = bench.inputs.get("orders",
                              lambda path: go("build", "-o", path, PROGRAMS / "orders.go"))
    for method, frequency in ("interpret", 40000), ("plain", 20000):
        command = ("--method", method, "-g", "-F", frequency, "--", orders)
        judge(bench, f"Go, --method {method} -F {frequency}", orders, "pprof",
              record(bench, f"go-{method}", PAIRS + 1, *command, 0),
              record(bench, f"go-{method}-shifted", SHIFTED_RUNS, *command, SCANNED_DAYS))


def bench_duktape(bench: Bench) -> None:
    js, workload, frequency = plain_js(bench.inputs), PROGRAMS / "workload.js", 20000
    both = bench.inputs.scratch / "both.js"
    both.write_text(workload.read_text() + re.sub(r"round < \d+", f"round < {PUZZLE_ROUNDS}",
                                                  (PROGRAMS / "puzzles.js").read_text()))
    usual = record(bench, "js", PAIRS + 1, "-F", frequency, "--", js, workload)
    shifted = record(bench, "js-shifted", SHIFTED_RUNS, "-F", frequency, "--", js, both)
    for form in "llvm", "bolt", "gcc", "counts":
        judge(bench, f"Duktape, -F {frequency}", js, form, usual, shifted)


def bench_noise(bench: Bench) -> None:
    bench_go(bench)
    bench_duktape(bench)
