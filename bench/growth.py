"""Ten times the input must take at most twelve times the CPU time, and no needless memory.

PGOKIT_GROWTH=REGEX runs only the rows whose titles match.
"""
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from growth_cases import Case, Files, all_cases, words_of
from measure import Bench, Cost

MOST_GROWTH = 12
# Where the content only repeats. Buffers and the threads' stacks fill up only in a longer run.
FLAT_GROWTH, FLAT_SLACK_MEBIBYTES = 1.2, 2
# Other load only ever adds to a run's cost, so the least of several counts.
SMALL_RUNS, MOST_LARGE_RUNS = 2, 3
MOST_SECONDS = 5


def measure(bench: Bench, case: Case, command: str, files: Files) -> Cost:
    """GNU time keeps Python's memory out of the peak, but rounds CPU time to 10 ms."""
    folder = bench.inputs.scratch / "growth-output"
    folder.mkdir()
    words = words_of(command, files | {"OUT": [folder / "out"], "OUT2": [folder / "out2"]})
    with (folder / "log").open("w") as log:
        child = subprocess.Popen(
            ["prlimit", f"--cpu={MOST_SECONDS}", "/usr/bin/time", "-q", "-f", "%M", "-o",
             folder / "peak", bench.inputs.pgokit, *words],
            stdout=subprocess.DEVNULL, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    cost = Cost(usage.ru_utime + usage.ru_stime, int((folder / "peak").read_text()) / 1024)
    # Status 1 is a verdict, such as the doctor's on so thin a profile.
    has_worked = child.returncode in ((2,) if case.is_refused else (0, 1))
    if not has_worked and not was_cut_off(cost):
        sys.exit(f"{title_of(case, command)}: status {child.returncode}\n"
                 + (folder / "log").read_text())
    shutil.rmtree(folder)
    return cost


def was_cut_off(cost: Cost) -> bool:
    return cost.seconds > 0.95 * MOST_SECONDS


def least(costs: list[Cost]) -> Cost:
    return Cost(min(each.seconds for each in costs), min(each.mebibytes for each in costs))


def holds(case: Case, small: Cost, large: Cost) -> bool:
    memory = (FLAT_GROWTH * small.mebibytes + FLAT_SLACK_MEBIBYTES if case.only_repeats
              else MOST_GROWTH * small.mebibytes)
    return (large.seconds <= MOST_GROWTH * small.seconds and large.mebibytes <= memory
            and not was_cut_off(large))


def title_of(case: Case, command: str) -> str:
    words = re.sub(r" (-o OUT|--ld-profile OUT2|--gcc-version 14|--from|[A-Z]+)\b", "", command)
    return f"{case.axis}, {case.subject}: {words}"


def check(bench: Bench, case: Case, command: str, files: list[Files]) -> None:
    small = least([measure(bench, case, command, files[0]) for _ in range(SMALL_RUNS)])
    runs = [measure(bench, case, command, files[1])]
    # Noise does not explain twice the target.
    while (not holds(case, small, least(runs)) and len(runs) < MOST_LARGE_RUNS
           and runs[-1].seconds < 2 * MOST_GROWTH * small.seconds):
        runs.append(measure(bench, case, command, files[1]))
    large = least(runs)
    bench.check(holds(case, small, large),
                f"{title_of(case, command)}: time {large.seconds / small.seconds:.1f} times "
                f"({'over ' * was_cut_off(large)}{1000 * large.seconds:,.0f} ms), memory "
                f"{large.mebibytes / small.mebibytes:.1f} times ({large.mebibytes:,.0f} MiB"
                f"{'; to be flat' * case.only_repeats})")


def make_input(bench: Bench, case: Case, folder: Path, size: int) -> Files:
    folder.mkdir(parents=True)
    return case.make(bench.inputs, folder, size)


def bench_growth(bench: Bench) -> None:
    print(f"ten times the input (target: {MOST_GROWTH} times the CPU time and the memory)")
    folder = bench.inputs.scratch / "growth"
    for case in all_cases(bench.inputs):
        commands = [command for command in case.commands
                    if re.search(os.environ.get("PGOKIT_GROWTH", ""), title_of(case, command))]
        if not commands:
            continue
        files = [make_input(bench, case, folder / str(size), size)
                 for size in (case.size, 10 * case.size)]
        for command in commands:
            check(bench, case, command, files)
        shutil.rmtree(folder)
