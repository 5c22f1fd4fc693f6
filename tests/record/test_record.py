"""pgokit record: what it writes, what it follows, and that the program comes to no harm."""
import contextlib
import os
import pty
import re
import resource
import shutil
import signal
import time
from collections import Counter
from pathlib import Path

import pytest

from support.machines import intel, tree
from support.peers import llvm_profgen, perf2bolt, perf_samples
from support.profiles import read_fdata, read_llvm
from support.programs import build, build_id, record, symbols
from support.recorder import (NO_LEAK_CHECK, build_subject, started, status_of, wait_for_samples,
                              wait_until)
from support.tools import PGOKIT, ROOT, convert, pgokit, run, tool

FEATURES = slice(72, 104)  # of the header: only a finished recording has any
both_methods = pytest.mark.parametrize("method", ["interpret", "step"])


@pytest.fixture(scope="module")
def subject(tmp_path_factory):
    return build_subject(tmp_path_factory.mktemp("subject"))


@pytest.fixture
def data(tmp_path):
    return tmp_path / "perf.data"


@both_methods
def test_branches_are_the_programs_own_in_order(subject, data, method):
    record(data, subject, "timed", frequency=1000, method=method)
    listing = run("llvm-objdump", "-d", "--no-show-raw-insn", subject).stdout
    code = {int(address, 16): text for address, text in
            re.findall(r"^ +([0-9a-f]+):\s+(.*)$", listing, re.M)}
    functions = symbols(subject)
    samples = [sample for sample in perf_samples(data)
               if all(branch.source in functions["work"] or branch.source in functions["leaf"]
                      for branch in sample.branches)]
    assert sum(len(sample.branches) == 32 for sample in samples) >= 10
    for sample in samples:
        for source, target in sample.branches:
            assert re.match("j|call|ret", code[source])
            assert code[source].startswith("ret") or f"0x{target:x} " in code[source]
        for newer, older in zip(sample.branches, sample.branches[1:]):
            assert older.target <= newer.source
            assert not any(re.match("jmp|call|ret", code.get(address, ""))
                           for address in range(older.target, newer.source))


def test_perf_and_both_converters_accept_the_file(subject, data, tmp_path):
    record(data, subject, "timed", frequency=1000)
    assert f"{build_id(subject)} {subject}" in run("perf", "buildid-list", "-i", data).stdout
    report = run("perf", "report", "-i", data, "--stdio", "--header").stdout
    assert "contains samples with branch stack" in report
    assert re.search(r"\[\.\] work +\[\.\] leaf", report)
    assert "FINISHED_ROUND" in run("perf", "report", "-i", data, "--stats").stdout

    edges = read_fdata(perf2bolt(subject, data, tmp_path / "fdata"))
    calls = sum(count for edge, count in edges.items() if edge.target == "leaf/1")
    profile = read_llvm(llvm_profgen(subject, data, tmp_path / "prof"))
    assert calls == profile["leaf"].head > 100


@both_methods
def test_call_chains_skip_no_frame(subject, data, method):
    record(data, subject, "timed", frequency=1000, call_chains=True, method=method)
    script = run("perf", "script", "-i", data, "-F", "ip,sym").stdout
    chains = Counter(tuple(re.findall(r"^\s*[0-9a-f]+ (\S+)$", sample, re.M))
                     for sample in script.strip().split("\n\n"))
    assert sum(count for chain, count in chains.items() if "work" in chain) >= 10
    for chain in chains:
        if chain[:1] in [("leaf",), ("work",)]:
            assert chain[chain[0] == "leaf":][:3] == ("work", "timed", "main")


def test_frequency_counts_the_programs_own_time(subject, data):
    command = ["sh", "-c", 'for _ in 1 2 3 4 5 6 7 8; do "$0" fixed; done', subject]
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    run(*command)
    seconds = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
    for frequency in (300, 5000):
        record(data, *command, frequency=frequency)
        assert 1 / 4 < len(perf_samples(data)) / (seconds * frequency) < 4


def test_threads(subject, data):
    samples = perf_samples(record(data, subject, "threads", frequency=2000))
    assert len({sample.pid for sample in samples}) == 1
    assert {"first", "second) R 1"} <= {each.name for each in samples if each.tid != each.pid}


def test_a_thread_that_outlives_the_first(subject, data):
    assert "survivor" in {each.name for each in perf_samples(record(data, subject, "leader-exits"))}


def test_children_and_grandchildren(subject, data):
    record(data, "sh", "-c", '"$0" forks; true', subject, frequency=2000)
    pids = {sample.pid for sample in perf_samples(data) if str(subject) in sample.files}
    assert len(pids) == 2
    events = run("perf", "script", "-i", data, "--show-task-events", "-F", "pid").stdout
    parents = {int(child): int(parent)
               for child, parent in re.findall(r"FORK\((\d+):\d+\):\((\d+):", events)}
    assert pids <= parents.keys() and pids & set(parents.values())


@pytest.mark.parametrize("mode", ["exec", "exec-in-thread"])
def test_exec_at_the_same_addresses(subject, data, tmp_path, mode):
    second = shutil.copy(subject, tmp_path / "second")
    samples = perf_samples(record(data, subject, mode, second, "timed", frequency=2000))
    seen = [(each.name, file) for each in samples for file in each.files
            if file in (str(subject), str(second))]
    assert set(seen) == {("subject", str(subject)), ("second", str(second))}
    assert seen == sorted(seen, reverse=True)


def test_no_exec_of_a_thread_ends_the_sampling(subject, data):
    """One that comes at the wrong moment cancels a stop, or looks like a refusal; hence so many."""
    said = pgokit("record", "--software", "-F", 20000, "-o", data,
                  *[subject, "exec-when-sampled"] * 400).stderr
    assert "cannot trace" not in said and int(re.findall(r"wrote (\d+)", said)[0]) > 400


def test_the_samples_of_a_stop_share_their_time(subject, data):
    said = pgokit("record", "--software", "--statistics", "-F", 5000, "-o", data, subject,
                  "timed").stderr
    times = run("perf", "script", "-i", data, "--ns", "-F", "time").stdout.split()
    assert len(set(times)) <= int(re.findall(r"(\d+) stops", said)[0]) < len(times)


def test_libraries_loaded_in_turn(subject, data, tmp_path):
    first = build(tmp_path / "first.so", "gcc", "-O2", "-shared", "-fPIC", "workload.c",
                  "machine.c")
    second = shutil.copy(first, tmp_path / "second.so")
    samples = perf_samples(record(data, subject, "plugins", first, second))
    seen = [file for each in samples for file in each.files if file in (str(first), str(second))]
    assert set(seen) == {str(first), str(second)} and seen == sorted(seen)


def test_build_id_of_a_deleted_program(subject, data, tmp_path):
    copy = shutil.copy(subject, tmp_path / "copy")
    record(data, "sh", "-c", 'exec 3<"$0"; rm "$0"; exec /proc/self/fd/3 timed', copy)
    assert build_id(subject) in run("perf", "buildid-list", "-i", data).stdout


@pytest.mark.parametrize("mode", ["flags", "breakpoints", "blocked-trap", "signals", "faults",
                                  "waits", "affinity", "churn", "ignored-trap"])
def test_the_program_notices_nothing(subject, data, mode):
    record(data, subject, mode, may_miss=True)
    assert any(str(subject) in sample.files for sample in perf_samples(data))


@pytest.mark.parametrize("mode", ["flags", "breakpoints", "blocked-trap", "signals", "faults",
                                  "waits", "affinity"])
def test_the_program_notices_no_steps(subject, data, mode):
    """Stepping gives up at much of what these do, so the second command makes sure of a sample."""
    record(data, "sh", "-c", f'"$0" {mode} && "$0" timed', subject, frequency=500, method="step",
           may_miss=True)


def test_a_program_that_ignores_sigtrap_is_not_stepped(subject, data):
    result = pgokit("record", "--method", "step", "-F", 300, "-o", data, "sh", "-c",
                    'for _ in 1 2 3 4 5; do "$0" ignored-trap || exit; done; "$0" timed', subject)
    assert re.search("warning: samples were not taken: subject ignores SIGTRAP", result.stderr)


@pytest.mark.parametrize("command, files", [
    (["sh", "-c", "seq 400000 | sort -r | gzip | sha256sum"], ["sort", "gzip"]),
    (["java", ROOT / "bench/programs/Workload.java"], ["libjvm.so"]),
], ids=["pipeline", "jvm"])
def test_real_programs_are_sampled(data, command, files):
    pgokit("record", "--software", "-g", "-F", 1000, "-o", data, tool(command[0]), *command[1:])
    sampled = {file for sample in perf_samples(data) for file in sample.files}
    assert all(any(name in file for file in sampled) for name in files)


@both_methods
def test_job_control_during_samples(subject, data, method):
    with started(PGOKIT, "record", "--method", method, "-F", 20000, "-o", data, subject,
                 "forever") as recorder:
        pid = int(recorder.stdout.readline())
        try:
            wait_for_samples(pid)
            for _ in range(300):
                time.sleep(0.002)
                os.kill(pid, signal.SIGSTOP)
                for _ in range(200):  # each one interrupts a traced thread
                    os.kill(pid, signal.SIGCONT)
            os.kill(pid, signal.SIGSTOP)
            wait_until(lambda: status_of(pid, "State") == "T")
            time.sleep(0.1)
            assert status_of(pid, "State") == "T"
        finally:
            os.kill(pid, signal.SIGKILL)
        assert recorder.wait(30) == 128 + signal.SIGKILL


@pytest.mark.parametrize("ending, status", [("exit 7", 7), ("kill -USR1 $$", 128 + signal.SIGUSR1)])
def test_exit_status_is_the_commands(subject, data, ending, status):
    assert perf_samples(record(data, "sh", "-c", f'"$0" timed; {ending}', subject, frequency=500,
                               status=status))


def test_the_command_inherits_streams_and_signal_settings(subject, data):
    def prepare():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

    script = ("import os, sys; sum(range(30000000)); print(input(), os.listdir('/proc/self/fd'),"
              "[line for line in open('/proc/self/status') if line[:6] in ('SigBlk', 'SigIgn')]);"
              "sys.exit(3)")
    command = [Path("/usr/bin/python3"), "-c", script]
    options = {"input": "hello\n", "preexec_fn": prepare, "status": 3, "env": NO_LEAK_CHECK}
    recorded = pgokit("record", "--software", "-F", 1000, "-o", data, *command, **options)
    assert recorded.stdout == run(*command, **options).stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_an_interrupt_leaves_a_valid_file(subject, data, number, send):
    with started(PGOKIT, "record", "--software", "-o", data, subject, "forever",
                 start_new_session=True,
                 preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as recorder:
        wait_for_samples(int(recorder.stdout.readline()))
        send(recorder.pid, number)
        assert recorder.wait(30) == 128 + number
    assert perf_samples(data)


@pytest.mark.parametrize("ends", ["recorder", "program"])
def test_a_running_process(subject, data, ends):
    with started(subject, "forever") as program:
        program.stdout.readline()
        with started(PGOKIT, "record", "--software", "-o", data, "-p", program.pid) as recorder:
            wait_for_samples(program.pid)
            (recorder if ends == "recorder" else program).terminate()
            assert recorder.wait(30) == 0
        if ends == "recorder":
            assert program.poll() is None
        else:
            # The recorder can see its end a moment before it can be waited for.
            assert program.wait(30) == -signal.SIGTERM
    assert {sample.pid for sample in perf_samples(data)} == {program.pid}


def test_duration_ends_the_recording_but_not_the_program(subject, data):
    with started(PGOKIT, "record", "--software", "--duration", 1, "-o", data, subject,
                 "forever") as recorder:
        pid = int(recorder.stdout.readline())
        try:
            wait_until(lambda: data.exists() and any(data.read_bytes()[FEATURES]))
            assert 0 < len(perf_samples(data)) < 250 and status_of(pid, "State") == "R"
        finally:
            os.kill(pid, signal.SIGTERM)
        assert recorder.wait(30) == 128 + signal.SIGTERM


def test_standard_output_gets_the_recording_alone(subject, data, tmp_path):
    result = pgokit("record", "--software", "-F", 5000, "-o", "-", "sh", "-c",
                    'echo hello; "$0" timed', subject, text=False)
    data.write_bytes(result.stdout)
    count = int(re.findall(rb"^hello\n.*wrote (\d+) samples", result.stderr)[0])
    assert len(perf_samples(data)) == count
    with data.open() as stream:
        convert(subject, "llvm-text", tmp_path / "prof", "-", stdin=stream)
    assert read_llvm(tmp_path / "prof")["leaf"].head > 100


def test_a_reader_that_leaves_costs_the_program_nothing(subject, tmp_path):
    with started(PGOKIT, "record", "--software", "-F", 20000, "-o", "-", "sh", "-c",
                 '"$0" timed && touch done', subject, cwd=tmp_path) as recorder:
        recorder.stdout.close()
        assert recorder.wait(30) == 2 and "Broken pipe" in recorder.stderr.read()
    assert (tmp_path / "done").exists()


def test_a_terminal_gets_no_recording(tmp_path):
    with contextlib.ExitStack() as stack:
        _, terminal = (stack.enter_context(open(fd, "wb")) for fd in pty.openpty())
        result = pgokit("record", "--software", "-o", "-", "touch", "ran", stdout=terminal,
                        status=2, cwd=tmp_path)
    assert "it is a terminal" in result.stderr and os.listdir(tmp_path) == []


def test_plain_samples(subject, data, tmp_path):
    record(data, subject, "timed", frequency=2000, call_chains=True, method="plain")
    assert "branch stack" not in run("perf", "report", "-i", data, "--header-only").stdout
    assert re.search(r"work\s+\w+ timed\s+\w+ main",
                     run("perf", "script", "-i", data, "-F", "ip,sym").stdout)
    convert(subject, "llvm-text", tmp_path / "prof", "--ip-samples", data)
    assert read_llvm(tmp_path / "prof")["leaf"].total > 0


@pytest.mark.parametrize("mode, is_stepped", [("without-ioctl", False), ("without-reading", True)])
def test_kernels_that_offer_less(subject, data, mode, is_stepped):
    result = run(subject, mode, PGOKIT, "record", "--software", "-F", 500, "-o", data, subject,
                 "timed", env=NO_LEAK_CHECK)
    assert ("single-stepped" in result.stderr) == is_stepped
    assert any(str(subject) in each.files and len(each.branches) == 32
               for each in perf_samples(data))


def test_it_says_when_software_was_not_asked_for(subject, tmp_path):
    options = ["--root", tree(tmp_path / "root", intel(), {}), "-F", 5000, subject, "timed"]
    assert "in software" in pgokit("record", *options, cwd=tmp_path).stderr
    assert "in software" not in pgokit("record", "--software", *options, cwd=tmp_path).stderr
    assert sorted(os.listdir(tmp_path)) == ["perf.data", "perf.data.old", "root"]


@pytest.mark.parametrize("arguments, message", [
    (["--", "./absent"], "cannot run ./absent: No such file"),
    (["--", "./perf.data"], "cannot run ./perf.data: Permission denied"),
    (["-F", 1, "true"], "no samples"),
    (["-F", 1, "false"], "false ended with status 1"),
    (["-F", 20, "sleep", 0.3], "no samples"),
    (["-p", 2**31 - 1], "there is no process"),
    (["-p", 2**31 - 1, "true"], "either a command or -p"),
    ([], "either a command or -p"),
    (["-F", 0, "true"], "takes a number from 1"),
    (["-o", "absent/perf.data", "touch", "ran"], "cannot create absent/perf.data"),
    (["--method", "guess", "true"], "--method takes"),
    (["--method", "perf", "true"], "not --software"),
])
def test_a_failure_leaves_the_earlier_output(data, tmp_path, arguments, message):
    data.write_text("earlier")
    result = pgokit("record", "--software", *arguments, status=2, cwd=tmp_path)
    assert message in result.stderr and "fix:" in result.stderr
    assert os.listdir(tmp_path) == ["perf.data"] and data.read_text() == "earlier"


def test_the_recording_is_private_and_the_last_one_is_kept(subject, data, tmp_path):
    (tmp_path / "link").symlink_to(data)
    data.write_text("earlier")
    pgokit("record", "--software", "-o", tmp_path / "link", subject, "timed", umask=0)
    assert data.stat().st_mode & 0o777 == 0o600 and perf_samples(data)
    assert (tmp_path / "perf.data.old").read_text() == "earlier"
    assert (tmp_path / "link").is_symlink()


@pytest.mark.parametrize("output, command", [
    ("program", ["./program"]), ("program", ["sh", "-c", "true"]), ("same", ["cat", "input"]),
    ("input", ["dd", "if=input"]), ("input", ["sh", "-c", "wc <input"]),
    ("input", ["cc", "-Iinput"]),
    ("stdin", ["cat"]), ("kept", ["cat", "kept.old"]),
    ("input", ["--method", "perf", "cat", "input"]),
])
def test_no_program_or_input_is_replaced(subject, tmp_path, output, command):
    shutil.copy(subject, tmp_path / "program")
    for name in "input", "stdin", "kept", "kept.old":
        (tmp_path / name).write_text("precious")
    os.link(tmp_path / "input", tmp_path / "same")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with (tmp_path / "stdin").open() as stdin:
        result = pgokit("record", "-o", output, *command, status=2, cwd=tmp_path, stdin=stdin)
    assert "the recording would replace" in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_no_file_of_a_running_process_is_replaced(subject, data):
    data.write_text("precious")
    with data.open() as stdin, started(subject, "forever", stdin=stdin) as program:
        assert "would replace" in pgokit("record", "-o", data, "-p", program.pid, status=2).stderr


def test_a_full_disk(subject):
    result = pgokit("record", "--software", "-F", 5000, "-o", "/dev/full", subject, "timed",
                    status=2)
    assert "No space left" in result.stderr


def test_forbidden_ptrace_names_the_setting_and_runs_nothing(subject, data, tmp_path):
    result = run(subject, "without-ptrace", PGOKIT, "record", "--software", "-o", data, "touch",
                 "ran", status=2, cwd=tmp_path, env=NO_LEAK_CHECK)
    assert "seccomp" in result.stderr
    assert os.listdir(tmp_path) == []
