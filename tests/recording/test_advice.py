"""A remedy that is a command works, and options that would do nothing are refused."""
import json
import os
import re
import shlex
from dataclasses import replace

import pytest

from support import perfdata
from support.perfdata import EVENT, Feature, Field, Type
from support.toolbox import finding_ids, report
from support.tools import PGOKIT, ROOT, missing, pgokit, run
from support.toy import store

PLAIN = replace(EVENT, fields=EVENT.fields & ~Field.BRANCH_STACK)
CLOCK = replace(PLAIN, is_software=True)
LOST = perfdata.record(Type.LOST, perfdata.words(1, 300))
THROTTLED = perfdata.record(Type.THROTTLE, bytes(24))
UNMAPPED = CLOCK.sample(7, 5, []) * 50
BUSY = "sh -c 'while [ $((i += 1)) != 20000 ]; do :; done'"


@pytest.fixture
def advice(toy, tmp_path):
    """The commands that doctor prints for 100 samples."""
    def advice(command, event, *options, more=(), name=None):
        features = {Feature.CMDLINE: perfdata.command_feature(shlex.split(command))}
        features |= perfdata.names_feature([name or ""], [event])
        data = perfdata.file([*toy.records(100, event), *more], [event], features=features)
        done = pgokit("doctor", "--json", store(tmp_path / "made-up", data), *options, status=None)
        return {line for each in json.loads(done.stdout)["findings"]
                for line in each["fix"].splitlines() if re.match(r"\w+ record ", line)}
    return advice


def run_in_shell(command, folder):
    path = f"{PGOKIT.parent}{os.pathsep}{os.environ['PATH']}"
    done = run("sh", "-c", command, cwd=folder, env=os.environ | {"PATH": path}, status=None)
    if re.search("perf_event_paranoid|No permission", done.stderr) and done.returncode:
        missing("the right to run perf record")
    assert done.returncode == 0, f"{command}\n{done.stderr}"
    return report("doctor", "--ip-samples", folder / "perf.data")


@pytest.mark.parametrize("more", [[], [LOST, THROTTLED, UNMAPPED]], ids=["few", "mistakes"])
@pytest.mark.parametrize(("command", "event"), [
    ("perf record -o perf.data -N --no-bpf-event -e cpu-clock/freq=4000/u -g", "cpu-clock"),
    ("pgokit record --method plain -F 4000", "task-clock"),
])
def test_advice_for_plain_samples_runs_and_keeps_the_event(advice, tmp_path, command, event, more):
    commands = advice(f"{command} -- {BUSY}", CLOCK, "--ip-samples", more=more)
    assert commands
    for each in commands:
        assert not re.search(" -b | -m ", each)
        recorded = run_in_shell(each, tmp_path)["events"][0]
        assert recorded["name"].startswith(event)
        frequency = recorded.get("frequency") or round(1e9 / recorded["period"])
        assert frequency == int(re.findall(r"-F (\d+)", each)[0])


def test_advice_for_branches_from_our_own_recorder_runs(advice, tmp_path):
    (command,) = advice(f"pgokit record --method plain -F 4000 -- {BUSY}", CLOCK)
    assert run_in_shell(command, tmp_path)["branch_entries"] > 0


def test_our_recorder_is_advised_with_one_process(advice):
    assert "pgokit record --software -p 7" in advice("perf record --pid=7,9", PLAIN)


@pytest.mark.parametrize(("event", "name", "options", "command"), [
    (replace(CLOCK, fields=CLOCK.fields | Field.CALLCHAIN), None, ["-f", "pprof"],
     "perf record -e cpu-clock -g -F 12007 -- COMMAND"),
    (replace(EVENT, period=900001), "cpu/event=0xc4,period=900001/u", [],
     "perf record -e cpu/event=0xc4/u -b -c 300007 -- COMMAND"),
    (replace(EVENT, is_software=True), None, [], "pgokit record --software -F 12007 -- COMMAND"),
])
def test_a_recording_without_its_command_keeps_its_event(advice, event, name, options, command):
    assert [shlex.split(each) for each in advice("", event, *options, name=name)] == [
        command.split()]


def test_every_option_that_a_message_gives_to_a_command_exists():
    sources = (re.sub(r'"\s+"', "", path.read_text()) for path in (ROOT / "src").rglob("*.c"))
    commands = {each for source in sources
                for each in re.findall(r"(?:`|\\n|\")pgokit ([a-z]+ -[^`\"\\]*)", source)}
    assert len(commands) > 5
    for command in commands:
        name, *words = command.split(" -- ")[0].split()
        known = re.findall(r"(?<!\S)--?[\w-]+", pgokit(name, "--help").stdout) + ["--help", "--"]
        assert {word for word in words if re.fullmatch(r"-[\w-]+", word)} <= set(known), command


@pytest.mark.parametrize(("format", "option"), [
    *(("bolt", option) for option in (
        "--md5", "--symbol-list", "--gcc-version=12", "--allow-unsampled", "--trim-cold",
        "--ignore-probes", "--ignore-call-chains", "--chain-depth=256", "--context-depth=9",
        "--compress-recursion=1", "--no-tail-calls", "--no-preinliner", "--merge-cold",
        "--no-merge-cold", "--cold-frames=1", "--full-contexts", "--dwp=x")),
    ("llvm-text", "--md5"), ("gcc", "--trim-cold"), ("pprof", "--ignore-probes"),
    ("llvm-unsymbolized", "--full-contexts"), ("counts", "--debug-dir=x"),
    ("counts", "--chain-depth=3"),
])
def test_an_option_of_another_format_is_refused(toy, tmp_path, format, option):
    data = store(tmp_path / "data", toy.script(1))
    said = pgokit("convert", "-b", toy.path, "-f", format, "-o", tmp_path / "out", option, data,
                  status=2).stderr
    assert f"{option.split('=')[0]} does not apply to the format {format}" in said
    if option.split("=")[0] in pgokit("doctor", "--help").stdout:
        assert pgokit("doctor", "-f", format, option, data, status=2).stderr == said


def assert_doctor_and_convert_agree(folder, *arguments):
    examined, converted = (
        json.loads(pgokit(*command, "--json", *arguments, status=None).stdout)
        for command in (["doctor"], ["convert", "-o", folder / "out"]))
    assert (examined["verdict"], examined["findings"]) == (
        converted["verdict"], converted["findings"])
    return examined


@pytest.mark.parametrize("options", ["llvm --ip-samples", "pprof", "counts", "counts --ip-samples"])
def test_doctor_and_convert_agree_on_plain_samples(toy, tmp_path, options):
    data = store(tmp_path / "data", perfdata.file(toy.records(400, CLOCK), [CLOCK]))
    examined = assert_doctor_and_convert_agree(tmp_path, "-b", toy.path, "-f", *options.split(),
                                               data)
    assert (examined["verdict"] == "good") == (options != "counts" and options != "pprof")
    assert report("doctor", "--ip-samples", data)["verdict"] == "good"


def test_doctor_and_convert_agree_without_probes(callers, tmp_path):
    script = callers.script(callers.sample("inner.loop", *["inner.repeat inner.loop"] * 2))
    arguments = "-b", callers.toy.path, "-f", "llvm", store(tmp_path / "data", script)
    assert assert_doctor_and_convert_agree(tmp_path, *arguments)["verdict"] == "weak"
    assert "no-debug-info" in finding_ids(
        report("doctor", *arguments, "--ignore-probes", status=1))


def test_doctor_and_convert_agree_on_a_name_that_text_cannot_hold(toy, tmp_path):
    binary = store(tmp_path / "toy", toy.path.read_bytes().replace(b"leaf\0", b"#hot\0"))
    data = store(tmp_path / "data", toy.script(1))
    examined = assert_doctor_and_convert_agree(tmp_path, "-b", binary, "-f", "llvm-text", data)
    assert "unwritable-name" in finding_ids(examined)
