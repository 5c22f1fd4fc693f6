"""What `pgokit record` costs, and how far its samples are from exact counts."""
import re
import statistics
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from duktape import SHARED, TRAINING, Run, plain_js, timed
from inputs import PROGRAMS, call
from loop import FREQUENCY
from measure import LLVM, Bench, Slowdown
from support.profiles import read_fdata
from turns import run_in_turns

ROUNDS, SLOWDOWN_PAIRS = 3, 6
BRANCHES_PER_SAMPLE = 32


def record(bench: Bench, *options: object) -> Run:
    return timed(bench.inputs.pgokit, "record", "--software", "--statistics", "-o", bench.ours,
                 *options, "--", plain_js(bench.inputs), TRAINING)


def figure(run: Run, pattern: str) -> float:
    return float(re.findall(pattern, run.messages)[0])


def samples(run: Run) -> float:
    return figure(run, r"(\d+) samples")


def single_step(bench: Bench) -> Run:
    source = SHARED / "steprec.c"
    if not source.exists():
        return record(bench, "--method", "step", "-F", 500)
    steprec = bench.inputs.get(
        "steprec", lambda path: call("cc", "-O2", source, "-o", path, "-lZydis", "-lelf", "-ldw"))
    return timed(steprec, bench.theirs, 200, 1, 1000, "--", plain_js(bench.inputs), TRAINING)


def seconds_per_breakpoint(bench: Bench) -> float:
    program = bench.inputs.program(PROGRAMS / "breakpoint.c")
    return min(float(call(program)) for _ in range(ROUNDS))


def bench_cost(bench: Bench) -> None:
    """The processor time that the recorder and the program take together, less the program's."""
    rounds = [(timed(plain_js(bench.inputs), TRAINING), record(bench, "-F", 10000),
               single_step(bench)) for _ in range(ROUNDS)]
    ours, theirs = (statistics.median((runs[which].processor_seconds - runs[0].processor_seconds) /
                                      samples(runs[which]) for runs in rounds) for which in (1, 2))
    print(f"A sample of Duktape\n  pgokit {ours * 1e6:.0f} us; stepping {theirs * 1e6:.0f} us; "
          f"a hardware breakpoint on each branch at least "
          f"{seconds_per_breakpoint(bench) * BRANCHES_PER_SAMPLE * 1e6:.0f} us")
    bench.check_ratio("processor time", ours, theirs, 25)
    print(" ", rounds[-1][1].messages.splitlines()[-1].removeprefix("pgokit: "))


def measure_slowdown(bench: Bench, command: tuple[object, ...], *options: object) -> Slowdown:
    """Two copies take turns, and one of them is recorded from its start."""
    def attach(name: str, pid: int, stack: ExitStack) -> None:
        if name == "recorded":
            words = (bench.inputs.pgokit, "record", "--software", "-o", bench.ours, *options,
                     "-p", pid)
            stack.enter_context(subprocess.Popen([str(word) for word in words],
                                                 stderr=subprocess.DEVNULL))
            time.sleep(0.05)

    runs = [run_in_turns(dict.fromkeys(names, command), attach)
            for names in [("alone", "recorded"), ("recorded", "alone")] * SLOWDOWN_PAIRS]
    return Slowdown.of(run["recorded"].seconds / run["alone"].seconds for run in runs)


def bench_slowdown(bench: Bench) -> None:
    js, busy = (plain_js(bench.inputs), TRAINING), bench.inputs.program(PROGRAMS / "busy.c")
    print("Wall time at the default rate")
    for name, command, target in [("Duktape", js, 0.01),
                                  ("100,000 system calls a second", (busy, "calls"), 0.02)]:
        slowdown = measure_slowdown(bench, command)
        bench.check(slowdown.median <= target, f"{name}: {slowdown} (target {target:.0%})")
    print(f"  1,000 threads a second: {measure_slowdown(bench, (busy, 'threads'))}")
    print(f"  Duktape at -F {FREQUENCY}: {measure_slowdown(bench, js, '-F', FREQUENCY)}")


def exact_counts(bench: Bench) -> Path:
    def count(path: Path) -> None:
        counting = bench.inputs.scratch / "counting"
        call(LLVM / "llvm-bolt", plain_js(bench.inputs), "-instrument", "-o", counting,
             f"--instrumentation-file={path}")
        call(counting, TRAINING)
    return bench.inputs.get(f"{TRAINING.stem}-exact.fdata", count)


def bench_bias(bench: Bench) -> None:
    """Stepping starts where the timer struck, and so shows the timer's bias in full."""
    exact = read_fdata(exact_counts(bench))
    print("Overlap with the exact counts of the edges that BOLT instruments")
    overlaps = []
    for method, frequency in ("step", 3000), ("interpret", 3000), ("interpret", 24000):
        run = record(bench, "--method", method, "-F", frequency)
        timed(bench.inputs.pgokit, "convert", "-b", plain_js(bench.inputs), "-f", "bolt",
              "-o", bench.theirs, bench.ours)
        sampled = read_fdata(bench.theirs)
        total, exact_total = sum(sampled[edge] for edge in exact), exact.total()
        overlaps.append(sum(min(count / exact_total, sampled[edge] / total)
                            for edge, count in exact.items()))
        print(f"  {method} -F {frequency}: {overlaps[-1]:.1%} from {samples(run):.0f} samples in "
              f"{figure(run, '([0-9]+) stops'):.0f} stops, {run.seconds:.1f} s", flush=True)
    bench.check(overlaps[-1] > overlaps[0], "closer than stepping, at as many stops a second")


def bench_record(bench: Bench) -> None:
    bench_cost(bench)
    bench_slowdown(bench)
    bench_bias(bench)
