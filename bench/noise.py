"""Whether `overlap` tells the noise of real recordings from a shift of 10% of the weight."""
import re
import statistics
from pathlib import Path
from typing import Any

from duktape import kept_js, plain_js, timed
from inputs import PROGRAMS
from measure import Bench
from support.go import go

PAIRS, SHIFTED_RUNS, MOST_FALSE_ALARMS = 20, 10, 2
# How much of its second workload each program needs for a shift of about 10%.
PUZZLE_ROUNDS, SCANNED_DAYS = {"js": 15, "js-probe": 15, "js-gcc": 18}, 7
LARGEST_FAIR_SHIFT = 12


def record(bench: Bench, name: str, runs: int, *arguments: object) -> list[Path]:
    return [bench.inputs.record(f"noise-{name}-{run}.data", *arguments) for run in range(runs)]


def convert(bench: Bench, binary: Path, form: str, *recordings: Path) -> Path:
    output = bench.inputs.scratch / f"{recordings[0].stem}-{len(recordings)}.{form}"
    timed(bench.inputs.pgokit, "convert", "-b", binary, "-f", form, "-o", output, *recordings)
    return output


def called_different(reports: list[Any]) -> int:
    return sum(report["noise"]["verdict"] == "different" for report in reports)


def check_noise(bench: Bench, title: str, binary: Path, form: str, usual: list[Path]) -> list[Path]:
    same = [convert(bench, binary, form, recording) for recording in usual]
    reports = [bench.report("overlap", same[i], same[i + 1]) for i in range(PAIRS)]
    overlaps = sorted(report["overlap"] for report in reports)
    expected, least = (statistics.median(report["noise"][key] for report in reports)
                       for key in ("expected_overlap", "least_overlap"))
    print(f"{title}, as {form}\n  one workload overlaps by {overlaps[0]:.1f} to "
          f"{overlaps[-1]:.1f}%; expected {expected:.1f}%, and at least {least:.1f}%")
    bench.check(called_different(reports) <= MOST_FALSE_ALARMS,
                f"called different: {called_different(reports)} of {PAIRS} "
                f"(target {MOST_FALSE_ALARMS})")
    return same


def check_shift(bench: Bench, title: str, binary: Path, form: str, usual: list[Path],
                shifted: list[Path]) -> None:
    same = check_noise(bench, title, binary, form, usual)
    other = [convert(bench, binary, form, recording) for recording in shifted]
    found = called_different([bench.report("overlap", same[i], other[i % len(other)])
                              for i in range(PAIRS)])
    # The sums have little noise left, and what they have makes the shift look larger.
    shift = 100 - bench.report("overlap", convert(bench, binary, form, *usual),
                               convert(bench, binary, form, *shifted))["overlap"]
    bench.check(found == PAIRS and shift <= LARGEST_FAIR_SHIFT,
                f"a shift of {shift:.1f}% is found in {found} of {PAIRS} "
                f"(target: all, for a shift of at most {LARGEST_FAIR_SHIFT}%)")


def bench_go(bench: Bench) -> None:
    orders = bench.inputs.get("orders",
                              lambda path: go("build", "-o", path, PROGRAMS / "orders.go"))
    command = ("-g", "-F", 4000, "--", "sh", "-c", 'for _ in $(seq 14); do "$@"; done', "sh",
               orders)
    check_shift(bench, "Go, 14 runs at -F 4000", orders, "pprof",
                record(bench, "go", PAIRS + 1, *command, 0),
                record(bench, "go-shifted", SHIFTED_RUNS, *command, SCANNED_DAYS))
    # Too few stops to show a shift. At the high rates each gives many samples, which are alike.
    for name, method, frequency in [("short", "interpret", 4000), ("interpret", "interpret", 40000),
                                    ("plain", "plain", 20000)]:
        check_noise(bench, f"Go, one run with --method {method} -F {frequency}", orders, "pprof",
                    record(bench, f"go-{name}", PAIRS + 1, "--method", method, "-g",
                           "-F", frequency, "--", orders, 0))


def bench_duktape(bench: Bench, name: str, js: Path, *forms: str) -> None:
    workload, both = PROGRAMS / "workload.js", bench.inputs.scratch / "both.js"
    both.write_text(workload.read_text() + re.sub(r"round < \d+", f"round < {PUZZLE_ROUNDS[name]}",
                                                  (PROGRAMS / "puzzles.js").read_text()))
    usual = record(bench, name, PAIRS + 1, "-F", 20000, "--", js, workload)
    shifted = record(bench, f"{name}-shifted", SHIFTED_RUNS, "-F", 20000, "--", js, both)
    for form in forms:
        check_shift(bench, f"Duktape ({js.name}) at -F 20000", js, form, usual, shifted)


def bench_noise(bench: Bench) -> None:
    bench_go(bench)
    bench_duktape(bench, "js", plain_js(bench.inputs), "llvm", "bolt", "counts")
    bench_duktape(bench, "js-probe", bench.inputs.js_with_probes(), "llvm")
    bench_duktape(bench, "js-gcc", kept_js(bench.inputs, "gcc", "gcc", "-g"), "gcc")
