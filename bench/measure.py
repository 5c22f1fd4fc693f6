"""Timing programs, and checking figures against their targets."""
import json
import math
import os
import re
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable, NamedTuple

from inputs import Inputs, call
from support import profiles

ROOT = Path(__file__).resolve().parent.parent
LLVM = Path("/usr/lib/llvm-22/bin")
OUR_RUNS, PEER_RUNS = 11, 3
MANY_CORES = 16


@dataclass
class Cost:
    seconds: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.mebibytes:,.0f} MiB"


class Slowdown(NamedTuple):
    """The median of many pairs of runs, and its 95% interval."""
    median: float
    low: float
    high: float

    @classmethod
    def of(cls, ratios: Iterable[float]) -> "Slowdown":
        more = sorted(ratio - 1 for ratio in ratios)
        # The true median is within the root of the count from the middle, 19 times in 20.
        middle, reach = len(more) // 2, math.ceil(math.sqrt(len(more)))
        return cls(more[middle], more[max(middle - reach, 0)],
                   more[min(middle + reach, len(more) - 1)])

    def __str__(self) -> str:
        return f"{self.median:+.1%} ({self.low:+.1%} to {self.high:+.1%})"


def peer_runs(recording: Path) -> int:
    """A run of a minute evens out the machine's spells by itself."""
    return 1 if recording.stat().st_size > 2**29 else PEER_RUNS


class Bench:
    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs
        self.ours, self.theirs = inputs.scratch / "ours", inputs.scratch / "theirs"
        self.passed = self.failed = 0

    def measure(self, runs: int, *command: object) -> Cost:
        """The median wall time and the highest peak RSS. GNU time keeps Python's RSS out of it."""
        report = self.inputs.scratch / "time"
        words = [str(word) for word in ("/usr/bin/time", "-f", "%M", "-o", report, *command)]
        seconds, kibibytes = [], []
        for _ in range(runs):
            start = time.perf_counter()
            result = subprocess.run(words, capture_output=True, text=True)
            seconds.append(time.perf_counter() - start)
            if result.returncode != 0:
                sys.exit(f"{' '.join(words[5:])} failed:\n{result.stderr}")
            kibibytes.append(int(report.read_text()))
        return Cost(statistics.median(seconds), max(kibibytes) / 1024)

    def serial_share(self, *command: object) -> float:
        """Of the CPU time of a command on two threads. They share all other work evenly, so it is
        what the first has used more than the second; and what --stats says was done in order."""
        log = self.inputs.scratch / "log"
        with log.open("w") as messages:
            child = subprocess.Popen([str(word) for word in command], stderr=messages)
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        first = int(Path(f"/proc/{child.pid}/schedstat").read_text().split()[0]) / 1e9
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            sys.exit(log.read_text())
        both: float = usage.ru_utime + usage.ru_stime
        in_order = sum(map(float, re.findall(r"(\S+) s of the reading were in order",
                                             log.read_text())))
        return min((max(2 * first - both, 0) + in_order) / both, 1)

    def report_serial_share(self, runs: int, *command: object) -> float:
        share = statistics.median(self.serial_share(*command) for _ in range(runs))
        print(f"  serial: {share:.1%} of the CPU time, which lets {MANY_CORES} cores be at most "
              f"{1 / (share + (1 - share) / MANY_CORES):.1f} times as fast as one", flush=True)
        return share

    def report(self, *arguments: object) -> Any:
        return json.loads(call(self.inputs.pgokit, *arguments, "--json"))

    def convert(self, binary: Path, form: str, *arguments: object) -> Cost:
        return self.measure(OUR_RUNS, self.inputs.pgokit, "convert", "-b", binary, "-f", form,
                            "-o", self.ours, *arguments)

    def perf2bolt(self, binary: Path, recording: Path) -> Cost:
        return self.measure(peer_runs(recording), LLVM / "perf2bolt", binary, "-p", recording,
                            "-o", self.theirs)

    def llvm_profgen(self, binary: Path, recording: Path) -> Cost:
        return self.measure(peer_runs(recording), LLVM / "llvm-profgen", "--binary", binary,
                            "--perfdata", recording, "-o", self.theirs)

    def check(self, holds: bool, what: str) -> None:
        print(f"  {'ok    ' if holds else 'MISSED'} {what}", flush=True)
        self.passed += holds
        self.failed += not holds

    def check_ratio(self, what: str, ours: float, theirs: float, target: int) -> None:
        self.check(ours * target <= theirs,
                   f"{what}: 1/{theirs / ours:.1f} of the peer's (target 1/{target})")

    def compare(self, title: str, ours: Cost, theirs: Cost, faster: int, smaller: int) -> None:
        print(f"{title}\n  pgokit {ours}; peer {theirs}")
        self.check_ratio("time", ours.seconds, theirs.seconds, faster)
        self.check_ratio("memory", ours.mebibytes, theirs.mebibytes, smaller)

    def agreement(self, form: str) -> float:
        if form == "bolt":
            return profiles.agreement(profiles.read_fdata(self.ours),
                                      profiles.read_fdata(self.theirs))
        return profiles.agreement(profiles.llvm_counts(profiles.read_llvm(self.ours)),
                                  profiles.llvm_counts(profiles.read_llvm(self.theirs)))

    def check_agreement(self, form: str, minimum: float, *options: str) -> None:
        percent = self.agreement(form)
        label = " ".join(("agreement", *options))
        self.check(percent >= minimum, f"{label}: {percent:.3f}% (target {minimum}%)")
