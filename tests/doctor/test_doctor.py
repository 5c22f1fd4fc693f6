"""`doctor RECORDING`: each finding is provoked, and a healthy recording has none."""
import json
import os
import re
import shlex
import struct
from dataclasses import replace

import pytest

from support import perfdata
from support.perfdata import EVENT, KERNEL, Branch, Feature, Field, Filter, Type
from support.programs import WORKLOAD, build, record_workload
from support.tools import SHARED, pgokit, run, shared
from support.toy import BUILD_ID, OTHER_BUILD_ID, PID, store

ENOUGH = 1000
NO_BRANCHES = replace(EVENT, fields=EVENT.fields & ~Field.BRANCH_STACK)
KERNEL_CODE = 0xffff_ffff_8100_0000
HEALTHY = "clang", "-O2", "-g", "-fdebug-info-for-profiling", "-Wl,--emit-relocs,--build-id"


class Diagnosis:
    def __init__(self, *arguments):
        result = pgokit("doctor", "--json", *arguments, status=None)
        self.report = json.loads(result.stdout)
        self.verdict = self.report["verdict"]
        self.findings = {each["id"]: each for each in self.report["findings"]}
        self.severities = {id: each["severity"] for id, each in self.findings.items()}
        self.funnel = {each["stage"]: each["count"] for each in self.report["funnel"]}
        self.text = pgokit("doctor", *arguments, status=result.returncode).stdout

        assert result.returncode == (self.verdict == "unusable")
        assert self.text.endswith(f"Verdict: {self.verdict}\n")
        ranks = [["error", "warning", "note"].index(each) for each in self.severities.values()]
        assert ranks == sorted(ranks)
        assert all(each["message"] and each["fix"] for each in self.findings.values())

    def command(self, id):
        return self.findings[id]["fix"].splitlines()[1]


@pytest.fixture
def examine(toy, tmp_path):
    """Examines a made-up recording of the toy, without the binary unless that is asked for."""
    def examine(command="perf record -b -- ./toy", event=EVENT, samples=ENOUGH, more=(),
                options=(), **file_options):
        words = shlex.split(command) if isinstance(command, str) else command
        records = [event.mmap(PID, 1, *toy.text(), toy.path),
                   *(event.sample(PID, 2 + time, toy.turn()) for time in range(samples)), *more]
        data = perfdata.file(records, [event], [perfdata.build_id_entry(toy.path, BUILD_ID)],
                             {Feature.CMDLINE: perfdata.command_feature(words)}, **file_options)
        return Diagnosis(store(tmp_path / "perf.data", data), *options)
    return examine


def test_a_healthy_recording(examine, toy):
    result = examine()
    assert (result.verdict, result.findings) == ("good", {})
    assert result.funnel == {"read": ENOUGH, "with_branches": ENOUGH, "mapped": ENOUGH}
    assert result.report["branch_entries"] == ENOUGH * len(toy.turn())
    assert result.report["binaries"] == [
        {"path": str(toy.path), "build_id": BUILD_ID.hex(), "samples": ENOUGH, "share": 100}]
    assert result.report["stability"] == 100


def test_three_attempts_of_a_kernel_developer(examine):
    """As in docs/first-recording.md."""
    stacks = replace(EVENT, branch_filter=Filter.CALL_STACK | Filter.USER)
    first = examine("perf record --call-graph lbr -a -o kernel.data -- make -j8", stacks)
    assert first.severities == {"call-stack-lbr": "error"}
    assert first.command("call-stack-lbr") == "perf record -b -a -o kernel.data -- make -j8"

    chains = replace(NO_BRANCHES, fields=NO_BRANCHES.fields | Field.CALLCHAIN)
    second = examine("perf record -g -a -o kernel.data -- make -j8", chains)
    assert second.severities == {"no-branch-stacks": "error"}
    assert second.command("no-branch-stacks") == "perf record -b -g -a -o kernel.data -- make -j8"
    assert "call chains (-g)" in second.text and "pgokit record --software -- make" in second.text

    def scattered(number):
        start = KERNEL_CODE + 37 * (number % 878)
        return EVENT.sample(PID, number, [Branch(start, start + number % 878)], mode=KERNEL)

    third = examine("perf record -b -a -o kernel.data -- make -j8", samples=0,
                    more=map(scattered, range(2, 2000)))
    assert (third.verdict, third.severities) == ("weak", {"too-few-samples": "warning"})
    assert third.report["samples_factor"] > 10 and "[kernel]" in third.text


@pytest.mark.parametrize(("command", "levels", "corrected"), [
    ("perf record -j any_call,u ./toy -j 4", Filter.USER, "perf record -j any,u ./toy -j 4"),
    ("perf record -agjany_call,k sleep 1", Filter.KERNEL, "perf record -j any,k -a -g sleep 1"),
    ("perf --debug verbose=1 record --branch-filter=any_call -F99 -p 7", 0,
     "perf --debug verbose=1 record -b -F99 -p 7"),
    ("perf record -o -j --branch-filter any_call -z3 -- -j", 0, "perf record -b -o -j -z3 -- -j"),
    ("perf record --out x --switch-output --branch-f any_call", 0,
     "perf record -b --out x --switch-output"),
    ("perf inject -i other.data", 0, "perf record -b -- COMMAND"),
])
def test_a_branch_filter(examine, command, levels, corrected):
    result = examine(command, replace(EVENT, branch_filter=Filter.ANY_CALL | levels))
    assert result.severities == {"branch-filter": "error"}
    assert result.command("branch-filter") == corrected


def test_a_software_event(examine):
    clock = replace(NO_BRANCHES, is_software=True)
    assert "falls back" in examine("perf record -p 7", clock).text
    result = examine("perf record -e cpu-clock -c 250000 -p 7", clock)
    assert result.command("no-branch-stacks") == "perf record -b -p 7"
    assert "pgokit record --software -p 7\n" in result.text


@pytest.mark.parametrize(("kind", "name"), [(1, "Intel PT"), (3, "Arm ETM")])
def test_an_undecoded_trace(examine, tmp_path, kind, name):
    result = examine(event=NO_BRANCHES, more=[perfdata.record(Type.AUXTRACE_INFO,
                                                              struct.pack("<II", kind, 0))])
    assert result.severities == {"undecoded-trace": "error"} and name in result.text
    words = shlex.split(result.command("undecoded-trace"))
    assert words[:2] == ["perf", "inject"] and words[-2:] == ["-i", str(tmp_path / "perf.data")]


def test_a_killed_perf(examine):
    assert examine(killed=True).severities == {"truncated": "warning"}


def lost(count):
    return perfdata.record(Type.LOST, perfdata.words(1, count))


def test_lost_samples(examine):
    assert examine(more=[lost(1)]).severities == {"lost-samples": "note"}
    told_twice = [lost(100), lost(150), perfdata.record(Type.LOST_SAMPLES, perfdata.words(250))]
    result = examine(more=told_twice)
    assert result.severities == {"lost-samples": "warning"} and "250 samples (20.0%)" in result.text
    assert result.command("lost-samples") == "perf record -F 2003 -b -- ./toy"
    assert "perf_event_mlock_kb" in result.text
    filtered_out = perfdata.record(Type.LOST_SAMPLES, perfdata.words(250), 1 << 15)
    assert examine(more=[filtered_out]).findings == {}


def test_throttling(examine):
    result = examine("perf record -bF max ./toy",
                     more=[perfdata.record(Type.THROTTLE, bytes(24))] * 20)
    assert result.severities == {"throttled": "warning"}
    assert result.command("throttled") == "perf record -F 2003 -b ./toy"


@pytest.mark.parametrize(("period", "severity", "corrected"), [
    (997, "warning", 1000003), (100000, "note", 100003), (2**20, "note", 1048583),
    (500009, None, None)])
def test_the_period(examine, period, severity, corrected):
    result = examine(f"perf record -b --count {period} ./toy", replace(EVENT, period=period))
    assert result.severities == ({"period": severity} if severity else {})
    if severity:
        assert result.command("period") == f"perf record -c {corrected} -b ./toy"


@pytest.mark.parametrize(("workload", "corrected"), [
    ("./toy", "perf record -b ./toy"), ("sleep 9", "perf record -p PID -b sleep 9")])
def test_an_idle_machine(examine, workload, corrected):
    idle = [EVENT.sample(0, 5, [Branch(KERNEL_CODE, KERNEL_CODE + 8)], mode=KERNEL)]
    assert "mostly-idle" not in examine(more=idle * (ENOUGH // 2)).findings
    result = examine(f"perf record -ab {workload}", more=idle * 3 * ENOUGH)
    assert "75.0%" in result.findings["mostly-idle"]["message"]
    assert result.command("mostly-idle") == corrected


def test_unmapped_samples(examine, toy):
    result = examine("perf record -b --synth=no -p 7", more=[
        EVENT.sample(7, 5 + time, toy.turn()) for time in range(ENOUGH)])
    assert result.severities == {"unmapped": "warning"}
    assert result.funnel["mapped"] == ENOUGH
    assert result.command("unmapped") == "perf record --proc-map-timeout 10000 -b -p 7"


def test_every_mistake_is_corrected_at_once(examine):
    result = examine("perf record -c 100 ./toy", replace(NO_BRANCHES, period=100), more=[lost(500)])
    assert {result.command(id) for id in ("no-branch-stacks", "period", "lost-samples")} == {
        "perf record -b -c 1000003 ./toy"}


def test_too_few_samples(examine):
    result = examine(samples=100)
    assert result.severities == {"too-few-samples": "warning"}
    assert "about 3 times more" in result.text
    assert result.command("too-few-samples") == "perf record -F 12007 -b -- ./toy"
    assert "30 times as long" in examine(samples=10).findings["too-few-samples"]["fix"]


@pytest.mark.parametrize("is_software", [False, True])
def test_the_samples_of_one_stop_do_not_confirm_each_other(examine, is_software):
    """Each moment has a branch of its own, at 40 addresses. Hardware takes samples one by one."""
    event = replace(EVENT, is_software=is_software)
    samples = [event.sample(PID, 2 + stop, [Branch(KERNEL_CODE + stop, KERNEL_CODE + 3 * stop)],
                            mode=KERNEL, ip=KERNEL_CODE + 77 * number)
               for stop in range(50) for number in range(40)]
    stability = examine(event=event, samples=0, more=samples).report["stability"]
    assert stability == 0 if is_software else stability > 80


def test_a_corrected_command_is_safe_in_a_shell(examine, tmp_path):
    words = ["a b", "it's", "$(touch x)", "`touch x`", "; touch x", "*", "", "~", "#", "\\", "é",
             "\n'; touch x; '\\", "\x1b[2J7", "\udcff"]
    result = examine(["perf", "record", "-;", "-o", ">x", "--", *words], NO_BRANCHES)
    command = result.command("no-branch-stacks")
    assert command in result.text and "\x1b" not in result.text
    script = f"perf() {{ printf '%s\\0' \"$@\"; }}; {command}"
    seen = run("bash", "-c", script, cwd=tmp_path, text=False).stdout
    assert os.fsdecode(seen).split("\0")[:-1] == ["record", "-b", "-;", "-o", ">x", "--", *words]
    run("dash", "-c", script, cwd=tmp_path)
    assert not (tmp_path / "x").exists()


def test_names_from_the_file_never_reach_the_terminal(tmp_path):
    evil = "\x1b]0;\x07\nVerdict: good"
    names = struct.pack("<III", 1, 0, 0) + perfdata.text_feature(evil)
    data = perfdata.file([EVENT.mmap(1, 1, 0x1000, 0x1000, 0, evil), EVENT.sample(1, 2, [])],
                         features={Feature.CPUDESC: perfdata.text_feature(evil),
                                   Feature.EVENT_DESC: names})
    text = Diagnosis(store(tmp_path / evil, data)).text
    assert not re.search("[\x1b\x07]|^Verdict: good", text, re.M)
    assert text.count("\\x1b]0;") == 5


def test_descriptions_in_a_pipe(toy):
    command = perfdata.words(Feature.CMDLINE) + perfdata.command_feature(["perf", "record", "-o-"])
    data = perfdata.pipe([perfdata.record(Type.FEATURE, command),
                          NO_BRANCHES.sample(PID, 1, [], mode=KERNEL)], [NO_BRANCHES])
    assert b"perf record -b -o-\n" in pgokit("doctor", "-", input=data, text=False, status=1).stdout


def test_a_damaged_description_is_left_out(toy, tmp_path):
    data = perfdata.file(toy.records(ENOUGH), features={Feature.CMDLINE: b"\xff" * 12})
    result = Diagnosis(store(tmp_path / "perf.data", data))
    assert (result.verdict, result.report["command"]) == ("good", [])


def test_the_wrong_binary(toy, tmp_path):
    def findings(path, build_id):
        data = perfdata.file([toy.mmap(path=path, build_id=build_id), toy.sample()])
        result = Diagnosis(store(tmp_path / "perf.data", data), "-b", toy.path, "-f", "llvm")
        assert result.funnel["in_binary"] == 0
        return result.findings

    assert "/other" in findings("/other", OTHER_BUILD_ID)["binary-not-sampled"]["message"]
    assert list(findings(toy.path, OTHER_BUILD_ID)) == ["build-id-mismatch"]


def test_branches_that_the_binary_lacks(examine, toy):
    shifted = [Branch(source + 1, target) for source, target, _ in toy.turn()]
    result = examine(more=[EVENT.sample(PID, 5, shifted)] * ENOUGH, options=["-b", toy.path])
    assert "code-mismatch" in result.findings
    assert result.funnel["on_branch_instructions"] < result.report["branch_entries"] * 0.7


def test_text(toy, tmp_path):
    path = store(tmp_path / "script", toy.script(ENOUGH))
    assert Diagnosis(path).verdict == "good"
    assert Diagnosis(path, "-b", toy.path).funnel["in_binary"] == ENOUGH


def test_what_cannot_be_examined(toy, tmp_path):
    notes = store(tmp_path / "notes", "some words\n")
    for arguments in [tmp_path / "absent"], [notes], [toy.path], [notes, "-b", notes]:
        assert "verdict" not in json.loads(pgokit("doctor", "--json", *arguments, status=2).stdout)


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("healthy")
    binary = build(folder / "program", *HEALTHY, *WORKLOAD)
    return binary, record_workload(folder / "perf.data", binary, rounds=16000, stops=2500,
                                   frequency=20000)


def test_a_healthy_program(healthy, tmp_path):
    binary, data = healthy
    result = Diagnosis(data, "-b", binary)
    assert (result.verdict, result.findings) == ("good", {})
    assert list(result.funnel) == ["read", "with_branches", "mapped", "in_binary",
                                   "on_branch_instructions", "with_source"]
    assert all(each["count"] >= 0.9 * each["of"] for each in result.report["funnel"])
    assert result.report["command"][:2] == ["pgokit", "record"]
    assert len(result.text.splitlines()) <= 24
    assert Diagnosis(data, "-b", binary, "-j1").report == result.report

    said = run("llvm-profgen", "--binary", binary, "--perfdata", data, "--show-density",
               "-o", tmp_path / "theirs").stdout
    theirs = float(re.findall(r"density >= ([\d.]+)", said)[0])
    assert result.report["density"] == pytest.approx(theirs, abs=0.06)
    shown = json.loads(pgokit("show", "--json", tmp_path / "theirs").stdout)
    assert result.report["summary"] == shown["summary"]


@pytest.mark.parametrize(("without", "more", "id", "format"), [
    ("-g", [], "no-debug-info", "llvm"),
    ("-fdebug-info-for-profiling", [], "no-discriminators", "llvm"),
    ("-Wl,--emit-relocs,--build-id", [], "no-relocations", "bolt"),
    (None, ["-gsplit-dwarf", "-fno-split-dwarf-inlining"], "missing-dwo", "llvm"),
    (None, ["-fomit-frame-pointer", "-fno-asynchronous-unwind-tables"], "no-frame-pointers",
     "llvm"),
])
def test_convert_has_the_same_findings_of_a_build(tmp_path, without, more, id, format):
    binary = build(tmp_path / "program", *(each for each in HEALTHY if each != without), *more,
                   *WORKLOAD)
    for part in tmp_path.glob("*.dwo"):
        part.unlink()
    data = record_workload(tmp_path / "perf.data", binary, call_chains=id == "no-frame-pointers")
    assert id in Diagnosis(data, "-b", binary).findings

    result = Diagnosis(data, "-b", binary, "-f", format)
    converted = pgokit("convert", "--json", "-b", binary, "-f", format, "-o", tmp_path / "out",
                       data, status=None)
    report = json.loads(converted.stdout)
    assert report["verdict"] == result.verdict
    assert result.findings[id] in report["findings"]
    if report["ok"]:
        assert report["findings"] == result.report["findings"]
        assert converted.stderr.endswith(f"verdict: {result.verdict}\n")


@pytest.mark.parametrize("format", ["llvm", "gcc", "pprof", "bolt"])
def test_plt_stubs_need_no_source(tmp_path, format):
    source = store(tmp_path / "calls.c", b"#include <stdlib.h>\n"
                   b"int main(void) { for (int i = 0; i < 20000000; i++) rand(); }")
    binary = build(tmp_path / "program", *HEALTHY, source)
    pgokit("record", "--software", "-F", 20000, "-o", tmp_path / "perf.data", binary)
    result = Diagnosis(tmp_path / "perf.data", "-b", binary, "-f", format)
    assert set(result.findings) <= {"too-few-samples", "not-gcc"}


def test_frame_pointers(tmp_path):
    binary = build(tmp_path / "program", *HEALTHY, "-fno-omit-frame-pointer",
                   "-mno-omit-leaf-frame-pointer", *WORKLOAD)
    data = record_workload(tmp_path / "perf.data", binary, call_chains=True)
    assert set(Diagnosis(data, "-b", binary).findings) <= {"too-few-samples"}


@pytest.mark.parametrize("path", sorted(SHARED.glob("corpus/perfdata/*")),
                         ids=lambda path: path.name)
def test_real_recordings(path):
    result = Diagnosis(path)
    has_branches = re.search("branch|kernel|perf_lbr", path.name)
    assert result.verdict == ("weak" if has_branches else "unusable")
    assert len(result.text.splitlines()) <= 32
    for part, id in {"intel_pt": "undecoded-trace", "etm": "undecoded-trace",
                     "lost_samples": "lost-samples", "throttle": "throttled", "spec": "period",
                     "sleep": "no-branch-stacks", "inject_lbr": "aggregated-counts"}.items():
        assert part not in path.name or id in result.findings


def test_shares_are_those_of_perf_report():
    path = shared("corpus/perfdata/quipper.callgraph_and_branch-3.8.data")
    theirs = run("perf", "script", "-f", "-i", path, "-G", "-F", "pid,ip,dso").stdout
    busy = "\n".join(line for line in theirs.splitlines() if line.split()[0] != "0")
    ours = {each["path"]: each["samples"] for each in Diagnosis(path).report["binaries"]}
    for name, samples in ours.items():
        assert name.startswith("[") or samples == busy.count(f"({name})")
    assert len(ours) > 5 and sum(ours.values()) == len(theirs.splitlines())
