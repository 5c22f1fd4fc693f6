"""The bench of `doctor`: its time, and its estimate of how many more samples are needed."""
import itertools
import math
import random
import statistics
from pathlib import Path

import recordings
from measure import OUR_RUNS, Bench

PARTS = 64, 16, 4
DRAWS = 9
TOLERANCE = 2.5


def examine(bench: Bench, binary: Path, recording: Path) -> tuple[float, float]:
    report = bench.report("doctor", "-f", "bolt-preagg", "-b", binary, recording)
    return report["stability"], report["samples_factor_for_stability"]


def check_estimates(bench: Bench, binary: Path, recording: Path) -> None:
    """If they are right, a quarter of the samples needs four times the factor of the whole."""
    stops = recordings.stops_of(recording)
    stability, factor = examine(bench, binary, recording)
    print(f"samples needed for {recording.name}, which has {sum(map(len, stops)):,} and a "
          f"stability of {stability:.1f}%")
    thin = bench.inputs.scratch / "thin.data"
    for parts in PARTS:
        estimates = []
        for seed in range(DRAWS):
            kept = random.Random(seed).sample(stops, len(stops) // parts)
            recordings.write(recording, thin, itertools.chain(*kept), math.inf)
            estimates.append(examine(bench, binary, thin)[1] / factor)
        median = statistics.median(estimates)
        bench.check(parts / TOLERANCE <= median <= parts * TOLERANCE,
                    f"1/{parts} of them: {median:.1f} times more to match the whole "
                    f"({min(estimates):.1f} to {max(estimates):.1f}; target {parts}, within a "
                    f"factor of {TOLERANCE})")


def check_time(bench: Bench, binary: Path, recording: Path) -> None:
    converting = bench.convert(binary, "llvm", recording)
    examining = bench.measure(OUR_RUNS, bench.inputs.pgokit, "doctor", "-b", binary, recording)
    print(f"doctor on {recording.name}\n  doctor {examining}; convert {converting}")
    ratio = examining.seconds / converting.seconds
    bench.check(ratio <= 1, f"time: {ratio:.2f} of convert's (target 1)")


def check_time_for_profile(bench: Bench, binary: Path, form: str, recording: Path) -> None:
    converting = bench.convert(binary, form, recording)
    examining = bench.measure(OUR_RUNS, bench.inputs.pgokit, "doctor", "-b", binary, bench.ours)
    print(f"doctor on its {form} profile\n  doctor {examining}; convert {converting}")
    ratio = examining.seconds / converting.seconds
    bench.check(ratio <= 1, f"time: {ratio:.2f} of convert's (target 1)")


def bench_doctor(bench: Bench) -> None:
    inputs = bench.inputs
    check_time(bench, inputs.jvm(), inputs.real_jvm_recording())
    for form in "llvm", "gcc", "bolt":
        check_time_for_profile(bench, inputs.jvm(), form, inputs.real_jvm_recording())
    check_estimates(bench, inputs.jvm(), inputs.jvm_recording())
    check_estimates(bench, inputs.js_with_probes(), inputs.js_recording())
    check_estimates(bench, inputs.wide(), inputs.wide_recording())
