"""Folders of periods as inputs, and weighing them by age."""
import functools
import json
import os
import runpy
import shutil
import subprocess
from datetime import datetime, timedelta

import pytest

from support import counts, perfdata
from support.tools import BUILD, PGOKIT, ROOT, pgokit
from support.toy import BUILD_ID, store, turns

HOUR = 3600


def name(age):
    """The newest is just after New Year, so that ages cross the end of a day and of a year."""
    time = datetime(2021, 1, 1, 0, 30) - timedelta(seconds=age)
    return f"{time:%Y%m%dT%H%M%S}.000Z-a.counts"


def add_period(folder, toy, age, samples):
    folder.mkdir(parents=True, exist_ok=True)
    data = perfdata.file([toy.mmap(build_id=BUILD_ID), *toy.records(samples)[1:]])
    pgokit("convert", "-f", "counts", "-o", folder / name(age), "-", input=data, text=False)
    return folder / name(age)


@pytest.fixture
def hosts(toy, tmp_path):
    for host, age, samples in ("a", 0, 1), ("a", HOUR, 20), ("b", 2 * HOUR, 400):
        add_period(tmp_path / "hosts" / host, toy, age, samples)
    (tmp_path / "hosts/a/.unfinished-period").write_text("half")
    (tmp_path / "hosts/idle").mkdir()
    return tmp_path / "hosts"


def merged(*arguments):
    return pgokit("merge", "-o", "-", *arguments, text=False).stdout


def test_a_folder_is_the_sum_of_its_periods(toy, hosts):
    assert toy.profile(hosts) == toy.profile(merged(hosts)) == turns(421)
    assert toy.profile(hosts / "a", perfdata.file(toy.records(2)), hosts / "b") == turns(423)


def test_each_half_life_halves_a_period(toy, hosts):
    aged = "--half-life", HOUR
    assert toy.profile(hosts, options=aged) == toy.profile(merged(*aged, hosts)) == turns(111)
    assert toy.profile(merged(*aged, hosts / "a", "-w", f"3,{hosts}/b")) == turns(311)
    assert toy.profile(hosts / "b", options=aged) == turns(400)
    assert toy.profile(hosts, options=("--half-life", 1)) == turns(1)


def test_weights_survive_copying_and_any_order(hosts, tmp_path):
    aged = "--half-life", 5000
    expected = merged(*aged, hosts)
    copies = [shutil.copyfile(path, tmp_path / path.name) for path in hosts.glob("*/2*")]
    for jobs, order in (1, copies), (3, copies[::-1]):
        assert merged(*aged, "-j", jobs, *order) == expected
    assert pgokit("convert", "-f", "counts", "-o", "-", *aged, *copies,
                  text=False).stdout == expected


def test_small_counts_are_weighed_without_bias(tmp_path):
    """Rounding each count of 1 to the nearest would keep all of these, or none."""
    def period(age, path):
        items = (counts.item(counts.trace(i, i + 1, i + 2), 1, i % 2, 1) for i in range(4000))
        store(tmp_path / name(age), counts.file(counts.binary(path, path.encode(), *items)))
    for age, path in (0, "/new"), (HOUR // 2, "/middle"), (3 * HOUR, "/old"):
        period(age, path)
    shown = pgokit("show", "--json", "-", input=merged("--half-life", HOUR, tmp_path), text=False)
    totals = [each["count"] for each in json.loads(shown.stdout)["hottest"]]
    assert totals == pytest.approx([4000, 4000 / 2**0.5, 500], abs=100)


@pytest.mark.parametrize("command", [("merge",), ("convert", "-f", "counts")])
@pytest.mark.parametrize("file, message", [
    ("sum.counts", "cannot tell the age of"), ("20210230T000000.000Z-a.counts", "cannot tell"),
    ("29990101T000000.000Z-a.counts", "over a day from now")])
def test_a_name_that_gives_no_age(hosts, command, file, message):
    shutil.copyfile(hosts / "a" / name(0), hosts / file)
    told = pgokit(*command, "--half-life", 1, "-o", "-", hosts, status=2).stderr
    assert message in told and file in told


def test_a_period_that_is_damaged_or_missing_is_named(toy, hosts):
    period = hosts / "a" / name(0)
    period.write_bytes(period.read_bytes()[:-5])
    assert str(period) in toy.refusal("damaged", hosts)
    period.unlink()
    assert str(period) in toy.refusal("io", period, hosts / "b")


@pytest.mark.parametrize("command", [("merge", "-j", 1), ("convert", "-f", "counts")])
def test_a_period_that_expires_after_the_listing_is_left_out(toy, hosts, tmp_path, command):
    """pgokit waits at a pipe, its first input, with the folders listed."""
    os.mkfifo(gate := tmp_path / name(0))
    with subprocess.Popen([PGOKIT, *map(str, command), "-o", tmp_path / "sum", gate,
                           hosts]) as process:
        with gate.open("wb") as pipe:
            (hosts / "b" / name(2 * HOUR)).unlink()
            pipe.write((hosts / "a" / name(0)).read_bytes())
    assert process.returncode == 0 and toy.profile(tmp_path / "sum") == turns(22)


def test_the_steps_of_the_spark_job_take_folders(toy, hosts, monkeypatch):
    monkeypatch.setenv("PATH", f"{BUILD}:{os.environ['PATH']}")
    job = runpy.run_path(str(ROOT / "examples/fleet.py"))
    tasks = job["tasks"](hosts)
    assert tasks == [str(hosts / host) for host in ("a", "b", "idle")]
    total, empty = functools.reduce(job["merge"], map(job["count"], tasks))
    assert toy.profile(total) == turns(421) and empty == tasks[2:]
