"""`pgokit compare`. tests/unit/test_speedup.c has its statistics, and the bench its power."""
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.tools import PGOKIT, pgokit, run

QUICK, SLOW = "true", "sleep 0.05"


def compare(*arguments, status=0, **options):
    return pgokit("compare", "--time-limit", 0, *arguments, status=status, **options)


def report(*arguments, **options):
    return json.loads(compare("--json", *arguments, **options).stdout)


def test_the_verdict_is_of_the_last_against_the_first():
    faster = report(SLOW, "sleep 0.1", QUICK)
    assert faster["verdict"] == "faster"
    first, _, last = faster["commands"]
    assert (first["command"], first["speedup"], first["low"], first["high"]) == (SLOW, 0, 0, 0)
    assert 0 < last["low"] <= last["speedup"] <= last["high"]
    assert first["cpu_seconds"] < 0.05 <= first["wall_seconds"]
    slower = report(QUICK, SLOW)
    assert slower["verdict"] == "slower" and -100 < slower["commands"][1]["high"] < 0


def test_a_command_that_is_now_slower_and_now_faster_makes_no_difference(tmp_path):
    fickle = "if [ -e flag ]; then rm flag; else : >flag; sleep 0.1; fi"
    said = compare("sleep 0.03", fickle, cwd=tmp_path).stdout
    assert "There is no difference" in said and "--time-limit" in said


def test_rounds_are_interleaved_in_random_order(tmp_path):
    rounds = report(*(f"printf {letter} >>order" for letter in "abcd"), cwd=tmp_path)["rounds"]
    order = (tmp_path / "order").read_text()
    each = [order[at:at + 4] for at in range(0, len(order), 4)]
    assert len(each) == rounds + 1 and {"".join(sorted(round)) for round in each} == {"abcd"}
    assert len(set(each)) > 1


@pytest.mark.parametrize("minimum, commands, status", [
    ("20", (SLOW, QUICK), 0), ("1000000", (SLOW, QUICK), 1), ("0", (QUICK, SLOW), 1),
    ("-99.99", ("sleep 0.01", "sleep 0.02"), 0)])
def test_min_is_a_gate(minimum, commands, status):
    assert report("--min", minimum, *commands, status=status)["reaches_min"] == (status == 0)


def test_a_failing_command_is_not_timed():
    result = compare(QUICK, "echo 'no such \x1b table' >&2; exit 3", status=2)
    assert "exited with 3" in result.stderr and "| no such \\x1b table" in result.stderr
    assert result.stdout == ""
    assert "SIGSEGV" in compare("kill -SEGV $$", QUICK, status=2).stderr


@pytest.mark.parametrize("command", [
    "X=1 printenv X >>out", "echo 1 >>out", "/bin/true; echo 1 >>out", "/bin/true && echo 1 >>out",
    "! /bin/false && echo 1 >>out", "/bin/echo 1 2>&1 >>out", "/bin/sh -c 'true; echo 1' >>out",
    "/bin/echo 1 | cat >>out", "/bin/true\necho 1 >>out", " /bin/echo 1 >>out",
    "(sleep 0.01; echo 1 >>out) &", "/bin/true \\' ; echo 1 >>out; : \\'"])
def test_the_shell_runs_the_whole_command(tmp_path, command):
    rounds = report("/bin/true", command, cwd=tmp_path)["rounds"]
    assert (tmp_path / "out").read_text() == "1\n" * (rounds + 1)


def test_waits_for_a_processor_count_when_a_command_has_several_processes():
    assert report("/bin/true | /bin/true", "/bin/true")["measure"] == "wall"


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ")[1][0] != "Z"
    except OSError:
        return False


def assert_ends(pid):
    deadline = time.monotonic() + 60
    while is_running(pid) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not is_running(pid)


def test_nothing_outlives_a_kill_just_after_the_start(tmp_path):
    """strace holds up whatever pgokit itself would tell its watchdog."""
    run("strace", "-o", "trace", "-e", "inject=sendto:delay_enter=500000", PGOKIT, "compare",
        "sleep 100 & echo $! >pid; kill -9 $PPID; wait", QUICK, cwd=tmp_path,
        status=-signal.SIGKILL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    assert_ends(int((tmp_path / "pid").read_text()))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_pgokit(tmp_path, number):
    pid_file = tmp_path / "pid"
    command = "sleep 100 & echo $! >new; mv new pid; wait"
    process = subprocess.Popen([PGOKIT, "compare", command, command], cwd=tmp_path,
                               preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    deadline = time.monotonic() + 60
    while not pid_file.exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    sleeper = int(pid_file.read_text())
    os.kill(process.pid, number)
    assert process.wait(60) == -number
    assert_ends(sleeper)


@pytest.mark.parametrize("arguments, says", [
    ((QUICK,), "two or more"), (("--min", "-100", QUICK, QUICK), "above -100")])
def test_usage(arguments, says):
    assert says in compare(*arguments, status=2).stderr
