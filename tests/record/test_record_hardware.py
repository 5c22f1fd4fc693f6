"""pgokit record on made-up machines with branch hardware. A script stands in for perf's part."""
import os
import sys

import pytest

from support.machines import amd, intel, tree
from support.programs import UNTIL_SAMPLED
from support.tools import pgokit, run, tool

BUSY = [sys.executable, "-c", "sum(range(5000000)); exit(7)"]
SAMPLED = [sys.executable, "-c", UNTIL_SAMPLED + "exit(7)"]
LBR = "record -e br_inst_retired.near_taken:u -j any,u"
AMD = "record -e cpu/event=0xc4/u -j any,u"
# Notes its arguments, refuses events that hold $UNKNOWN, and has the real perf use a timer.
STAND_IN = """#!/bin/sh
echo "$*" >>"$0.log"
case $3 in *$UNKNOWN*) exit 129 ;; esac
shift 5
exec "$PERF" record -e cpu-clock:u "$@"
"""


@pytest.fixture
def record(tmp_path):
    """Gives the result, and the last command that perf was given."""
    def on(cpuinfo, *arguments, unknown="nothing", has_perf=True, status=7):
        folder = tmp_path / "bin"
        folder.mkdir()
        for name in "true", "sleep":
            (folder / name).symlink_to(tool(name))
        log = folder / "perf.log"
        log.write_text("\n")
        if has_perf:
            (folder / "perf").write_text(STAND_IN)
            (folder / "perf").chmod(0o755)
        settings = {"PATH": str(folder), "PERF": tool("perf"), "UNKNOWN": unknown}
        result = pgokit("record", "--root", tree(tmp_path / "root", cpuinfo, {"cpu": 32}),
                        *arguments, status=status, cwd=tmp_path, env=os.environ | settings)
        return result, log.read_text().splitlines()[-1]
    return on


@pytest.mark.slow
@pytest.mark.parametrize("cpuinfo, options, command", [
    (intel(), [], f"{LBR} -c 500009 -o perf.data"),
    (intel(), ["-F", 2000, "--duration", 5], f"{LBR} -c 250007 --delay=0-5000 -o perf.data"),
    (intel(), ["-F", 100000], f"{LBR} -c 10007 -o perf.data"),
    (intel(), ["-g"], "record -e br_inst_retired.near_taken:upp -j any,u -c 500009 --call-graph=fp "
                      "-o perf.data"),
    (amd(0x19, 1, "brs"), ["-F", 2000], f"{AMD} -c 250007 -o perf.data"),
    (amd(0x19, 0x11, "amd_lbr_v2"), ["-g"], f"{AMD} -c 500009 --call-graph=fp -o perf.data"),
], ids=["lbr", "period", "shortest-period", "precise", "brs", "not-precise-on-amd"])
def test_perf_gets_the_doctors_command(record, tmp_path, cpuinfo, options, command):
    result, given = record(cpuinfo, *options, *BUSY)
    assert given == f"{command} -- {' '.join(BUSY)}"
    assert "recording with" in result.stderr and command in result.stderr
    assert "python" in run("perf", "script", "-i", tmp_path / "perf.data", "-F", "comm").stdout


def test_a_process_for_a_time(record):
    _, given = record(intel(), "-p", os.getpid(), "--duration", 1, status=0)
    assert given.endswith(f"-p {os.getpid()} -- sleep 1")


def test_an_event_that_perf_does_not_know(record):
    assert record(intel(), *BUSY, unknown="br_inst")[1].startswith("record -e branches:u ")


@pytest.mark.parametrize("unknown, event", [("br_inst", "branches:upp"),
                                            (":upp", "br_inst_retired.near_taken:u")])
def test_call_chains_get_the_best_event_that_works(record, unknown, event):
    assert record(intel(), "-g", *BUSY, unknown=unknown)[1].startswith(f"record -e {event} ")


@pytest.mark.parametrize("trouble, reason", [({"unknown": "br"}, "a trial run of `perf record"),
                                             ({"has_perf": False}, "cannot run perf")])
def test_software_takes_over(record, trouble, reason):
    assert f"recording in software: {reason}" in record(intel(), *SAMPLED, **trouble)[0].stderr


def test_asking_for_perf_gets_nothing_else(record):
    result, _ = record(intel(), "--method", "perf", *BUSY, has_perf=False, status=2)
    assert "linux-perf" in result.stderr


def test_asking_for_software_leaves_perf_alone(record):
    assert record(intel(), "--software", *SAMPLED)[1] == ""
