"""Timing programs against each other on a machine whose speed changes from second to second."""
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from typing import Callable, NamedTuple

# Long beside refilling the caches, and short beside the spells in which a neighbour slows the core.
TURN_SECONDS = 0.01


class Finished(NamedTuple):
    processor_seconds: float
    seconds: float  # in its turns
    output: bytes


def run_in_turns(commands: dict[str, tuple[object, ...]],
                 before: Callable[[str, int, ExitStack], None] | None = None) -> dict[str,
                                                                                      Finished]:
    """Runs them all on one core, each for a turn at a time, so that all meet the same spells.
    `before` is given the name and the process of each, before its first turn."""
    running, finished = {}, {}
    seconds = dict.fromkeys(commands, 0.0)
    with ExitStack() as stack:
        for name, command in commands.items():
            output = stack.enter_context(tempfile.TemporaryFile())
            process = subprocess.Popen([str(word) for word in command], stdout=output)
            stack.callback(process.kill)
            os.kill(process.pid, signal.SIGSTOP)
            os.sched_setaffinity(process.pid, {max(os.sched_getaffinity(0))})
            if before:
                before(name, process.pid, stack)
            ended = os.pidfd_open(process.pid)
            stack.callback(os.close, ended)
            running[name] = process.pid, ended, output
        while running:
            for name, (pid, ended, output) in list(running.items()):
                start = time.perf_counter()
                os.kill(pid, signal.SIGCONT)
                select.select([ended], [], [], TURN_SECONDS)
                os.kill(pid, signal.SIGSTOP)
                seconds[name] += time.perf_counter() - start
                _, status, usage = os.wait4(pid, os.WUNTRACED)
                if os.WIFSTOPPED(status):
                    continue
                if status != 0:
                    sys.exit(f"{commands[name][0]} failed")
                del running[name]
                output.seek(0)
                finished[name] = Finished(usage.ru_utime + usage.ru_stime, seconds[name],
                                          output.read())
    return finished
