"""pgokit record's samples follow user time, and it says so where they do not."""
import contextlib
import json
import os
import re
import subprocess
import time
from pathlib import Path

import pytest

from support.peers import perf_samples
from support.programs import build, symbols
from support.recorder import (NO_LEAK_CHECK, both_ways_to_stop, build_subject, child_of, recorder,
                              started, wait_until)
from support.tools import PGOKIT, pgokit, run


@pytest.fixture(scope="module")
def shares(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shares")
    build_subject(folder)
    return build(folder / "shares", "gcc", "-O1", "-g", "-no-pie", "-pthread", "shares.c")


def record(shares, data, mode, rate, has_timers=True):
    return run(*recorder(shares.with_name("subject"), PGOKIT, has_timers, "-F", rate, "-o", data,
                         shares, mode))


def share_of_varied(shares, data):
    functions = symbols(shares)
    sources = [branch.source for sample in perf_samples(data) for branch in sample.branches]
    varied, steady = (sum(source in functions[name] for source in sources)
                      for name in ("varied", "steady"))
    return varied / (varied + steady)


def findings(data):
    report = json.loads(pgokit("doctor", "--json", data).stdout)
    return report["verdict"], {each["id"]: each for each in report["findings"]}


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["short-threads", "sleepy-threads", "short-processes", "daemon",
                                  "background"])
def test_equal_work_gets_equal_shares(shares, tmp_path, mode):
    record(shares, tmp_path / "perf.data", mode, 2000)
    assert 0.38 < share_of_varied(shares, tmp_path / "perf.data") < 0.62


def test_a_thread_that_switches_often_gets_its_share_at_a_low_rate(shares, tmp_path):
    record(shares, tmp_path / "perf.data", "switching", 400)
    assert 0.38 < share_of_varied(shares, tmp_path / "perf.data") < 0.62


def perf_events(pid):
    count = 0
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            count += "perf_event" in os.readlink(link)
    return count


def test_such_a_thread_has_no_perf_events_until_it_starts_others(shares, tmp_path):
    """Each would add to the cost of every context switch."""
    with (started(shares, "switching-then-threads", stdin=subprocess.PIPE) as program,
          started(PGOKIT, "record", "--software", "-o", tmp_path / "perf.data", "-p", program.pid,
                  env=NO_LEAK_CHECK) as recording):
        tracer = child_of(recording.pid)
        wait_until(lambda: (tmp_path / "perf.data").exists())
        wait_until(lambda: perf_events(tracer) == 0)
        program.stdin.close()
        wait_until(lambda: "perf_event" in Path(f"/proc/{tracer}/maps").read_text())


@both_ways_to_stop
@pytest.mark.parametrize("mode", ["after-clock", "after-call"])
def test_samples_go_on_past_the_clock_and_system_calls(shares, tmp_path, mode, has_timers):
    record(shares, tmp_path / "perf.data", mode, 10000, has_timers)
    assert 0.42 < share_of_varied(shares, tmp_path / "perf.data") < 0.58


@pytest.mark.slow
@both_ways_to_stop
def test_the_rate_is_for_user_time(shares, tmp_path, has_timers):
    seconds = float(record(shares, tmp_path / "perf.data", "half-in-kernel", 4000,
                           has_timers).stdout)
    assert 0.7 < len(perf_samples(tmp_path / "perf.data")) / (seconds * 4000) < 1.35
    assert "missed-time" not in findings(tmp_path / "perf.data")[1]


def test_missed_time_is_told_and_lowers_the_verdict(shares, tmp_path):
    """Without timers, threads that live for a millisecond come and go unseen."""
    data = tmp_path / "perf.data"
    said = run(*recorder(shares.with_name("subject"), PGOKIT, False, "-F", 2000, "-o", data,
                         shares.with_name("subject"), "fleeting")).stderr
    told = int(re.findall(r"warning: the recorder missed (\d+)% of the program's user time",
                          said)[0])
    assert told >= 25 and "allow perf_event_open" in said
    verdict, found = findings(data)
    assert verdict == "weak" and f"missed {told}%" in found["missed-time"]["message"]
    run(PGOKIT, "convert", "-f", "counts", "-o", tmp_path / "counts", data)
    assert f"missed {told}%" in run(PGOKIT, "convert", "-b", shares.with_name("subject"), "-f",
                                    "bolt-preagg",
                                    "-o", "/dev/null", tmp_path / "counts").stderr
    assert "LOST_SAMPLES" in run("perf", "report", "-i", data, "--stats").stdout


@pytest.mark.slow
@pytest.mark.parametrize("script", [
    'sleep 60 <&- >&- 2>&- & "$0" timed',
    'setsid sleep 60 <&- >&- 2>&- & sleep 2.5; "$0" timed',
], ids=["job", "helper"])
def test_what_idles_on_after_a_command_is_not_waited_for(shares, tmp_path, script):
    start = time.monotonic()
    left = pgokit("record", "--software", "sh", "-c", f"{script}; echo $!",
                  shares.with_name("subject"),
                  cwd=tmp_path, env=NO_LEAK_CHECK).stdout
    run("kill", left.strip())
    assert time.monotonic() - start < 30
