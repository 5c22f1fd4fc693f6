"""pgokit record -f counts, alone and in periods. A script stands in for branch hardware."""
import json
import os
import random
import re
import resource
import shlex
import signal
import stat
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from support import perfdata
from support.machines import intel, tree
from support.perfdata import EVENT, ROUND
from support.profiles import read_fdata
from support.programs import UNTIL_SAMPLED
from support.recorder import (NO_LEAK_CHECK, build_subject, child_of, has_ended, started, status_of,
                              wait_for_samples, wait_until)
from support.tools import PGOKIT, ROOT, convert, pgokit, run, tool
from support.toy import BASE, BUILD_ID, OTHER_BASE, turns

EVERY_SECOND = "record", "-f", "counts", "--every", 1
SAMPLED = sys.executable, "-c", UNTIL_SAMPLED + "print('done'); exit(7)"
# The real perf with a timer in place of the branch event. What it writes is copied to $0.data.
WITH_TIMER = """#!/bin/bash
shift 7
exec "$PERF" record -e cpu-clock:u -c 1000003 "$@" > >(trap '' INT; exec tee "$0.data")
"""
REPLAY = """#!/bin/sh
case $* in *--control*) exec cat "$0.data" ;; esac
"""


@pytest.fixture(scope="module")
def subject(tmp_path_factory):
    return build_subject(tmp_path_factory.mktemp("subject"))


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "periods"


def periods(folder):
    return sorted(folder.glob("2*.counts"))


def samples(*paths):
    counts = pgokit("merge", "-o", "-", *paths, text=False).stdout
    return int(re.findall(rb"(\d+) samples of", pgokit("show", "-", input=counts,
                                                       text=False).stdout)[0])


def samples_when_done(front, folder):
    front.wait()
    return samples(folder)


def hardware(tmp_path, script):
    """Gives pgokit's options, and its environment."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/perf").write_text(script)
    (tmp_path / "bin/perf").chmod(0o755)
    return (("--method", "perf", "--root", tree(tmp_path / "root", intel(), {"cpu": 32})),
            NO_LEAK_CHECK | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "PERF": tool("perf")})


def child_named(pid, name):
    def found():
        return run("pgrep", "-x", "-P", pid, name, status=None).stdout.split()
    wait_until(found)
    return int(found()[0])


@contextmanager
def recording(*command, **options):
    """Gives pgokit's process, and the ids of the tracer and the program."""
    with started(*command, **options) as front:
        tracer = child_named(front.pid, "record-tracer")
        program = child_of(child_named(tracer, "record-keeper"))
        try:
            yield front, tracer, program
        finally:
            with suppress(ProcessLookupError):
                os.kill(program, signal.SIGKILL)


def runs_on(pid):
    def ticks():
        return int(Path(f"/proc/{pid}/stat").read_text().split()[13])
    before = ticks()
    wait_until(lambda: ticks() > before + 1)
    return not has_ended(pid)


def test_one_private_file_with_the_programs_branches(subject, tmp_path):
    counts = tmp_path / "perf.counts"
    counts.write_text("earlier")
    with recording(PGOKIT, "record", "--software", "-f", "counts", "-F", 5000, subject, "forever",
                   cwd=tmp_path) as (front, _, program):
        wait_until(lambda: status_of(program, "Name") == "subject")
        wait_for_samples(program)
        front.terminate()
        told = front.communicate()[1]
    assert sorted(os.listdir(tmp_path)) == ["perf.counts", "perf.counts.old"]
    assert stat.S_IMODE(counts.stat().st_mode) == 0o600
    assert f"wrote {samples(counts)} samples" in told
    convert(subject, "bolt", tmp_path / "fdata", counts)
    assert any(edge.target == "leaf/1" for edge in read_fdata(tmp_path / "fdata"))


def test_counts_on_standard_output():
    done = pgokit("record", "--software", "-f", "counts", "-o", "-", *SAMPLED, status=7, text=False)
    assert b"python" in pgokit("show", "-", input=done.stdout, text=False).stdout


def test_the_periods_of_a_running_process_hold_every_sample(subject, folder, tmp_path):
    with (started(subject, "forever") as program,
          started(PGOKIT, *EVERY_SECOND, "--software", "-g", "-F", 2000, "-o", folder,
                  "-p", program.pid) as front):
        wait_until(lambda: periods(folder))
        assert "another recorder" in pgokit(*EVERY_SECOND, "--software", "-o", folder, "true",
                                            status=2).stderr
        wait_until(lambda: len(periods(folder)) >= 2)
        front.terminate()
        assert f"wrote {samples_when_done(front, folder)} samples" in front.stderr.read()
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o600}
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    # A later period has no record of a mapping of its own.
    convert(subject, "bolt", tmp_path / "fdata", periods(folder)[1])
    assert any(edge.target == "leaf/1" for edge in read_fdata(tmp_path / "fdata"))


def test_keep_removes_old_periods_and_nothing_else(folder):
    folder.mkdir()
    old = [f"2020010{day}T000000.000Z-a.counts" for day in (1, 2, 3)]
    others = ["sum.counts", old[0] + ".gz", "20201301T000000.000Z-a.counts"]
    for name in *old, *others, ".unfinished-period":
        (folder / name).touch()
    pgokit("record", "--software", "-f", "counts", "--every", 999, "--keep", 2, "-o", folder,
           *SAMPLED, status=7)
    (new,) = set(os.listdir(folder)) - {old[2], *others}
    assert len(os.listdir(folder)) == 5 and samples(folder / new) > 0


@pytest.mark.parametrize("method", ["software", "perf"])
def test_a_killed_recorder_is_replaced(subject, folder, tmp_path, method):
    options, env = hardware(tmp_path, WITH_TIMER) if method == "perf" else (["--software"], None)
    with recording(PGOKIT, *EVERY_SECOND, *options, "-o", folder, subject, "forever",
                   env=env) as (front, tracer, program):
        wait_until(lambda: periods(folder))
        os.kill(child_named(tracer, "perf") if method == "perf" else tracer, signal.SIGKILL)
        assert any("recording starts again" in line for line in front.stderr)
        before = len(periods(folder))
        wait_until(lambda: len(periods(folder)) > before)
        assert runs_on(program)

        # With both gone at once, the folder is whole, and the program runs on.
        tracer = child_named(front.pid, "record-tracer")
        front.send_signal(signal.SIGSTOP)
        os.kill(tracer, signal.SIGKILL)
        front.kill()
        assert runs_on(program) and samples(folder) > 0


def test_nothing_is_lost_to_a_limit_on_file_size(subject, folder):
    with recording(PGOKIT, *EVERY_SECOND, "--software", "-o", folder, subject,
                   "forever") as (front, tracer, program):
        limit = resource.prlimit(tracer, resource.RLIMIT_FSIZE)
        resource.prlimit(tracer, resource.RLIMIT_FSIZE, (20, limit[1]))
        assert "counts are kept in memory" in front.stderr.readline()
        before = os.listdir(folder)
        assert runs_on(program)
        resource.prlimit(tracer, resource.RLIMIT_FSIZE, limit)
        assert any("can be written again" in line for line in front.stderr)
        assert len(periods(folder)) > len(before)
        front.terminate()
        assert f"wrote {samples_when_done(front, folder)} samples" in front.stderr.read()
    assert front.returncode == 128 + signal.SIGTERM


def test_nothing_is_lost_to_a_disk_that_is_full_from_the_start(subject, tmp_path):
    unshare = tool("unshare"), "--map-root-user", "--mount"
    if run("unshare", *unshare[1:], "mount", "-t", "tmpfs", "none", tmp_path,
           status=None).returncode:
        pytest.skip("there are no mount namespaces here")
    fill = 'mount -t tmpfs -o size=256k none "$0" && ! cat /dev/zero >"$0/fill" 2>&- && exec "$@"'
    with recording(*unshare, "sh", "-c", fill, tmp_path, PGOKIT, *EVERY_SECOND, "--software", "-o",
                   tmp_path / "periods", subject, "forever") as (front, _, program):
        disk = Path(f"/proc/{program}/root{tmp_path}")
        assert "No space left" in front.stderr.readline()
        assert runs_on(program) and not periods(disk / "periods")
        (disk / "fill").unlink()
        wait_until(lambda: periods(disk / "periods"))
        held = os.open(disk, os.O_RDONLY)  # keeps the disk once the namespace has gone
        front.terminate()
        total = samples_when_done(front, f"/proc/{os.getpid()}/fd/{held}/periods")
        os.close(held)
        assert f"wrote {total} samples" in front.stderr.read()


def test_perfs_pipe_gives_the_counts_of_converting_it(folder, tmp_path):
    options, env = hardware(tmp_path, WITH_TIMER)
    work = "import time\nwhile time.process_time() < 0.1: sum(range(10**5))"
    script = f'{sys.executable} -c "$0"; sleep 1; {sys.executable} -c "$0"; echo done; exit 7'
    done = pgokit(*EVERY_SECOND, *options, "-g", "-o", folder, "sh", "-c", script, work, status=7,
                  env=env)
    assert done.stdout == "done\n" and len(periods(folder)) >= 2
    pgokit("convert", "-f", "counts", "-o", tmp_path / "whole", tmp_path / "bin/perf.data")
    pgokit("merge", "-o", tmp_path / "sum", folder)
    ours, theirs = (json.loads(pgokit("show", "--json", tmp_path / name).stdout)
                    for name in ("sum", "whole"))
    assert samples(folder) == samples(tmp_path / "whole") > 20
    assert ours | {"description": ""} == theirs | {"description": ""}


def replayed(tmp_path, records, *prefix, status=0):
    options, env = hardware(tmp_path, REPLAY)
    (tmp_path / "bin/perf.data").write_bytes(records)
    return run(*prefix, PGOKIT, "record", "-f", "counts", *options, "-o", tmp_path / "counts",
               "-p", os.getpid(), env=env, status=status)


def test_mappings_last_from_batch_to_batch(toy, tmp_path):
    """Forks, execs and remappings, which come up to a round late, among many batches."""
    chance, parent, child = random.Random(1), os.getpid(), os.getppid()
    bases = {parent: BASE}
    rounds = [[toy.mmap(1, parent, build_id=BUILD_ID)], []]
    expected = 0
    for time in range(10, 200_000, 10):
        pid = chance.choice(list(bases))
        if time % 3000 == 0:
            rounds.append([])
        into = chance.choice(rounds[-2:]) if time % 3000 < 1500 else rounds[-1]
        if chance.random() > 0.002:
            rounds[-2].append(toy.sample(time, pid, bases[pid] or BASE))
            expected += bases[pid] is not None
        elif chance.random() < 0.4:
            into.append(EVENT.fork(child, time, parent))
            bases[child] = bases[parent]
        else:
            into.append(EVENT.comm(pid, time, is_exec=True))
            bases[pid] = chance.choice([BASE, OTHER_BASE, None])
            if bases[pid]:
                into.append(toy.mmap(time + 1, pid, bases[pid], build_id=BUILD_ID))
    data = perfdata.pipe(record for each in rounds for record in (*each, ROUND))
    assert len(data) > 2 << 20
    replayed(tmp_path, data)
    assert toy.convert(tmp_path / "counts").profile == turns(expected)
    whole = pgokit("convert", "-f", "counts", "-o", "-", tmp_path / "bin/perf.data", text=False)
    assert (tmp_path / "counts").read_bytes() == whole.stdout


@pytest.mark.slow
def test_memory_is_constant_as_processes_and_mappings_come_and_go(toy, tmp_path):
    def peak(count):
        records = [toy.mmap(1, os.getpid(), build_id=BUILD_ID)]
        for i in range(1, count + 1):
            pid = 5_000_000 + i  # above any real id, and so one that has ended
            records += [EVENT.fork(pid, 9 * i, os.getpid()), toy.sample(9 * i + 2, pid),
                        EVENT.mmap(pid, 9 * i + 1, OTHER_BASE, 4096, 0, f"/tmp/{i}"),
                        EVENT.mmap(os.getpid(), 9 * i, OTHER_BASE + 8192 * i, 4096, 0, "//anon"),
                        EVENT.mmap(os.getppid(), 9 * i, BASE + 8192 * i, 4096, 0, "/plugin" * 30),
                        ROUND * (i % 50 == 0)]
        (place := tmp_path / str(count)).mkdir()
        done = replayed(place, perfdata.pipe(records), Path("/usr/bin/time"), "-f", "%M")
        assert toy.convert(place / "counts").profile == turns(count)
        return int(done.stderr.split()[-1])
    assert peak(20_000) < peak(5_000) + 1024


@pytest.mark.parametrize("data", [b"perf: no such option, and more", perfdata.pipe([bytes(8)])])
def test_a_pipe_of_something_else(tmp_path, data):
    assert "fix: use --software" in replayed(tmp_path, data, status=2).stderr
    assert not (tmp_path / "counts").exists()


@pytest.mark.parametrize("options, message", [
    ("-f llvm", "perf or counts"), ("--every 1 -o d", "needs -f counts"),
    ("-f counts --every 1", "needs -o FOLDER"), ("-f counts --every 1 -o -", "needs -o FOLDER"),
    ("-f counts --keep 1", "needs --every"), ("-f counts -o .", "is a folder"),
    ("-f counts --every 1 -o file", "not a folder")])
def test_mistakes_are_refused_before_the_program_starts(tmp_path, options, message):
    (tmp_path / "file").write_text("kept")
    assert message in pgokit("record", *options.split(), "touch", "ran", status=2,
                             cwd=tmp_path).stderr
    assert os.listdir(tmp_path) == ["file"]


def test_the_command_of_the_example_unit(subject, folder, tmp_path):
    (line,) = re.findall("^ExecStart=(.*)", (ROOT / "examples/pgokit-record@.service").read_text(),
                         re.M)
    with started(subject, "forever") as program:
        (tmp_path / "systemctl").write_text(f"#!/bin/sh\necho {program.pid}\n")
        (tmp_path / "systemctl").chmod(0o755)
        env = os.environ | {"PATH": f"{tmp_path}:{PGOKIT.parent}:{os.environ['PATH']}",
                            "STATE_DIRECTORY": str(folder)}
        with started(*shlex.split(line.replace("$$", "$").replace("%i", "name")), env=env) as front:
            wait_until(folder.exists)
            wait_for_samples(program.pid, 5)
            front.terminate()
            assert samples_when_done(front, folder) > 0 and front.returncode == 0
        assert runs_on(program.pid)
