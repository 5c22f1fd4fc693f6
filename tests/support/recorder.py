"""Settings for `pgokit record`, and watching the processes that it records."""
import contextlib
import os
import re
import subprocess
import time
from pathlib import Path
from typing import Any, Callable, Iterator

import pytest

from support.programs import build
from support.tools import beyond_check

# LeakSanitizer needs ptrace and SIGCHLD itself.
NO_LEAK_CHECK = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}
HIGHEST_RATE = 100000
both_ways_to_stop = pytest.mark.parametrize("has_timers", [True, False], ids=["timers", "no-perf"])


def build_subject(folder: Path) -> Path:
    beyond_check()
    return build(folder / "subject", "gcc", "-O1", "-g", "-no-pie", "-fno-omit-frame-pointer",
                 "-mno-red-zone", "-pthread", "subject.c")


def recorder(subject: Path, pgokit: Path, has_timers: bool, *options: object) -> list[object]:
    """Without timers, a seccomp filter forbids perf_event_open, as a container's does."""
    return [*(() if has_timers else (subject, "without-perf")), pgokit, "record", "--software",
            *options]


@contextlib.contextmanager
def started(*command: object, **options: Any) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def status_of(pid: int, field: str) -> str:
    return str(re.findall(rf"^{field}:\s*(\S+)", Path(f"/proc/{pid}/status").read_text(), re.M)[0])


def child_of(pid: int) -> int:
    def children() -> list[str]:
        return subprocess.run(["pgrep", "-P", str(pid)], capture_output=True,
                              text=True).stdout.split()
    wait_until(children)
    return int(children()[0])


def has_ended(pid: int) -> bool:
    try:
        return status_of(pid, "State") == "Z"
    except OSError:
        return True


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def wait_for_samples(pid: int, stops: int = 20) -> None:
    """A thread that only computes gives up its processor only when it is stopped."""
    before = int(status_of(pid, "voluntary_ctxt_switches"))
    wait_until(lambda: int(status_of(pid, "voluntary_ctxt_switches")) > before + stops)
