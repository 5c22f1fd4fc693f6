"""pgokit record never harms the program: with timers and without, at any rate, whatever befalls
pgokit itself."""
import os
import random
import re
import shutil
import signal
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

import pytest

from support.conda import conda_tool
from support.go import go
from support.peers import perf_samples
from support.programs import PROGRAMS, build
from support.recorder import (HIGHEST_RATE, NO_LEAK_CHECK, both_ways_to_stop, build_subject,
                              child_of,
                              has_ended, recorder, started, status_of, wait_for_samples, wait_until)
from support.servers import free_port, wait_for_port
from support.tools import PGOKIT, ROOT, convert, pgokit, run, tool

NOBODY, ANOTHER_USER = 65534, 65533
AS_USER = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
SETTINGS = [(True, 200), (True, HIGHEST_RATE), (False, 200), (False, HIGHEST_RATE)]
every_setting = pytest.mark.parametrize("has_timers, rate", SETTINGS, ids=[
    "timers-default", "timers-highest", "no-perf-default", "no-perf-highest"])


@pytest.fixture(scope="module")
def home(request, tmp_path_factory):
    """A folder that an ordinary user can use, which pytest's own are not."""
    failed_before = request.session.testsfailed
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        shutil.copy(PGOKIT, folder)
        build_subject(folder)
        build(folder / "blocking", "gcc", "-O1", "blocking.c")
        yield folder
        if request.session.testsfailed > failed_before:
            kept = tmp_path_factory.mktemp("recordings-of-failed-tests")
            for recording in folder.rglob("*.data"):
                shutil.copy(recording, kept)


def as_user(home):
    return AS_USER | {"cwd": home, "env": NO_LEAK_CHECK | {"HOME": str(home), "TMPDIR": str(home)}}


def recording(home, has_timers, rate, *more):
    return recorder(home / "subject", home / "pgokit", has_timers, "--statistics", "-F", rate,
                    "-o", "/dev/null", *more)


def check_report(said, has_timers):
    assert re.search(rf"[1-9]\d* stops by {'timers' if has_timers else 'interrupts'}", said), said


def record_as_user(home, has_timers, rate, *command, status=0):
    result = run(*recording(home, has_timers, rate, "-g", "--", *command), status=status,
                 **as_user(home))
    check_report(result.stderr, has_timers)
    return result.stdout


@every_setting
@pytest.mark.parametrize("storm", [[], ["storm"]], ids=["calm", "ignored-signals"])
def test_transfers_are_whole(home, has_timers, rate, storm):
    record_as_user(home, has_timers, rate, home / "blocking", "transfers", rate, 1200, *storm)


@both_ways_to_stop
@pytest.mark.parametrize("mode", ["aio", "uring"])
def test_a_wait_for_two_completions_gets_both(home, has_timers, mode):
    if record_as_user(home, has_timers, HIGHEST_RATE, home / "blocking", mode, 1, 1500, "storm"):
        pytest.skip("io_uring is forbidden here")


@pytest.mark.slow
@both_ways_to_stop
def test_transfers_of_a_running_process_are_whole(home, has_timers):
    """Recorders come and go, and some are killed."""
    choices = random.Random(1)
    with started(home / "blocking", "transfers", 2, 5000, **as_user(home)) as program:
        stops = 0
        while program.poll() is None:
            with started(*recording(home, has_timers, HIGHEST_RATE, "-p", program.pid),
                         **as_user(home)) as front:
                time.sleep(0.05 + choices.random() / 10)
                front.send_signal(choices.choice([signal.SIGINT, signal.SIGKILL]))
                stops += sum(map(int, re.findall(r"(\d+) stops by", front.stderr.read())))
        assert program.returncode == 0, program.stderr.read()
    assert stops > 0


def timeouts(home, has_timers, rate, rounds, *storm):
    said = record_as_user(home, has_timers, rate, home / "blocking", "timeouts", 3, rounds, *storm)
    return [int(number) for number in said.split()]


@pytest.mark.slow
@both_ways_to_stop
def test_stops_interrupt_no_wait_and_restart_no_timeout(home, has_timers):
    interrupted, late = timeouts(home, has_timers, HIGHEST_RATE, 150)
    assert interrupted == 0
    assert late <= 5  # a busy machine makes a few so


@pytest.mark.slow
@pytest.mark.parametrize("rate", [200, HIGHEST_RATE])
def test_ignored_signals_seldom_interrupt_a_wait(home, rate):
    interrupted, late = timeouts(home, True, rate, 200, "storm")
    assert interrupted <= 2 and late <= 8


@both_ways_to_stop
@pytest.mark.parametrize("seed", [1, 2, 3, 4])
def test_each_signal_comes_once(home, has_timers, seed):
    record_as_user(home, has_timers, HIGHEST_RATE, home / "blocking", "signals", seed, 1500)


PYTHON = """
import concurrent.futures as futures, hashlib, subprocess
def work(count): return hashlib.sha256(repr([n ** .5 for n in range(count)]).encode()).hexdigest()
for pool in futures.ThreadPoolExecutor, futures.ProcessPoolExecutor:
    print(*pool(3).map(work, range(20000, 20006)))
for number in range(40):
    child = subprocess.Popen(["true"])
    print(work(2000) * 10000)
"""
MAKEFILE = """
all: workload.o machine.o calls.o counted.o choices.o
\tcat $^ | sha256sum
%.o: sources/%.c
\tgcc -O1 -c $< -o $@
"""
SCRIPTS = {
    "coreutils": "seq 200000 | sort -r | tee copy | gzip | sha256sum; "
                 "dd if=/dev/urandom bs=1M count=24 status=none | wc -c; "
                 "head -c 30000000 /dev/zero | tr '\\0' x | cat | md5sum; exit 3",
    "tar": "tar --sort=name -czf - sources /usr/include/linux 2>/dev/null | tar -xzOf - | cksum",
    "make": "make -s -B -j4",
    "cpython": "/usr/bin/python3 -u work.py | sha256sum",
    "go": "./preempted | sha256sum",
    "jvm": "java -Xshare:auto -cp . Workload",
}


@pytest.fixture(scope="module")
def unrecorded(home):
    shutil.copytree(PROGRAMS, home / "sources")
    (home / "work.py").write_text(PYTHON)
    (home / "Makefile").write_text(MAKEFILE)
    results = {}

    def result_of(name):
        if name == "go" and name not in results:
            go("build", "-o", home / "preempted", PROGRAMS / "preempted.go")
        if name == "jvm" and name not in results:
            run("javac", "-d", home, ROOT / "bench/programs/Workload.java")
        if name not in results:
            results[name] = run("sh", "-c", SCRIPTS[name], status=None, **as_user(home))
        return results[name]
    return result_of


@every_setting
@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.xdist_group(f"harm-{name}"),
                                                            pytest.mark.slow]) for name in SCRIPTS])
def test_real_programs(home, unrecorded, name, has_timers, rate):
    expected = unrecorded(name)
    assert expected.stdout and expected.returncode == (3 if name == "coreutils" else 0)
    assert record_as_user(home, has_timers, rate, "sh", "-c", SCRIPTS[name],
                          status=expected.returncode) == expected.stdout


@every_setting
def test_redis(home, has_timers, rate):
    port, large = free_port(), "".join(map(str, range(400000)))
    server = home / "redis-server"
    if not server.exists():
        server.symlink_to(tool("redis-check-rdb"))  # one program, which goes by its name

    def ask(*words, **options):
        return run("redis-cli", "-p", port, *words, **options).stdout.strip()

    with started(*recording(home, has_timers, rate, "--", server, "--bind", "127.0.0.1", "--port",
                            port, "--save", "", "--loglevel", "warning"), **as_user(home)) as front:
        wait_for_port(port)
        try:
            run("redis-benchmark", "-p", port, "-q", "-n", 8000, "-c", 10, "incr", "counter")
            assert ask("get", "counter") == "8000"
            assert ask("-x", "set", "large", input=large) == "OK" and ask("get", "large") == large
            assert ask("eval", "for i = 1, 2e7 do end return 7", 0) == "7"
        finally:
            ask("shutdown")
        assert front.wait(30) == 0
        check_report(front.stderr.read(), has_timers)


NGINX = """
pid nginx.pid; error_log stderr; worker_processes 2; events {{}}
http {{
    access_log off; gzip on; gzip_types *; gzip_comp_level 9; sendfile on;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .; server {{ listen 127.0.0.1:{port}; root .; }}
}}
"""


@every_setting
def test_nginx_as_a_daemon(home, has_timers, rate):
    original, port = conda_tool("nginx").parents[1] / "sbin/nginx", free_port()
    folder = home / f"nginx-{port}"
    folder.mkdir()
    folder.chmod(0o777)
    # The user may not be able to reach conda's folder.
    for file in original, *re.findall(r"=> (\S*/conda/\S+)", run("ldd", original).stdout):
        shutil.copy(file, folder)
    (folder / "nginx.conf").write_text(NGINX.format(port=port))
    page = "".join(map(str, range(200000))).encode()
    (folder / "page").write_bytes(page)
    options = as_user(home)
    options["env"] |= {"LD_LIBRARY_PATH": str(folder)}
    client = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with started(*recording(home, has_timers, rate, "--", folder / "nginx", "-p", folder, "-e",
                            "stderr", "-c", "nginx.conf"), **options) as front:
        wait_for_port(port)
        try:
            assert "has left nginx running" in front.stderr.readline()
            for encoding in ["identity", "gzip"] * 3:
                reply = client.open(urllib.request.Request(
                    f"http://127.0.0.1:{port}/page", headers={"Accept-Encoding": encoding})).read()
                assert run("gzip", "-dcf", input=reply, text=False).stdout == page
        finally:
            os.kill(int((folder / "nginx.pid").read_text()), signal.SIGQUIT)
        assert front.wait(30) == 0
        check_report(front.stderr.read(), has_timers)


@pytest.fixture
def spinning(home):
    with started(home / "subject", "forever") as program:
        program.stdout.readline()
        yield program.pid


def assert_runs_freely(pid):
    wait_until(lambda: status_of(pid, "TracerPid") == "0" and status_of(pid, "State") == "R")
    stops = status_of(pid, "voluntary_ctxt_switches")
    time.sleep(0.05)
    return status_of(pid, "voluntary_ctxt_switches") == stops


@both_ways_to_stop
@pytest.mark.parametrize("number", [signal.SIGTSTP, signal.SIGSTOP])
def test_suspending_pgokit_suspends_only_the_recording(home, spinning, has_timers, number):
    with started(*recording(home, has_timers, HIGHEST_RATE, "-p", spinning),
                 process_group=0) as front:
        for _ in range(5):
            wait_for_samples(spinning)
            os.killpg(front.pid, number)
            wait_until(lambda: assert_runs_freely(spinning))
            os.killpg(front.pid, signal.SIGCONT)


@pytest.mark.slow
@both_ways_to_stop
@pytest.mark.parametrize("victims", ["pgokit", "both"])
def test_a_kill_leaves_the_program_running_and_the_samples(home, spinning, tmp_path, has_timers,
                                                           victims):
    data = tmp_path / "perf.data"
    for _ in range(12):
        data.unlink(missing_ok=True)
        with started(*recorder(home / "subject", PGOKIT, has_timers, "-F", HIGHEST_RATE, "-o", data,
                               "-p", spinning)) as front:
            wait_until(data.exists)
            wait_for_samples(spinning)
            tracer = child_of(front.pid)
            if victims == "both":
                os.kill(tracer, signal.SIGKILL)
        wait_until(lambda: has_ended(tracer))
        wait_until(lambda: assert_runs_freely(spinning))
        assert convert(home / "subject", "bolt", tmp_path / "fdata", data)["samples"] > 0


def test_a_killed_tracer_is_told_of(home, tmp_path):
    with started(PGOKIT, "record", "--software", "-o", tmp_path / "perf.data", "sh", "-c",
                 "echo; read line", stdin=subprocess.PIPE) as front:
        front.stdout.readline()
        os.kill(child_of(front.pid), signal.SIGKILL)
        assert "tracing process was killed" in front.communicate("\n", timeout=30)[1]


def test_the_status_is_the_commands_even_so_when_pgokit_is_suspended(home, tmp_path):
    script = 'kill -STOP "$(cat front)"; "$0" fixed; kill -CONT "$(cat front)"; "$0" timed; exit 5'
    run("sh", "-c", 'echo $$ >front; exec "$@"', "sh", PGOKIT, "record", "--software", "sh", "-c",
        script, home / "subject", status=5, cwd=tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1, signal.SIGRTMIN])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_for_pgokit_or_its_job_reaches_the_command_once(home, tmp_path, number, send):
    with started(PGOKIT, "record", "--software", "-o", tmp_path / "perf.data", home / "subject",
                 "counts-signal", int(number), start_new_session=True) as front:
        front.stdout.readline()
        send(front.pid, number)
        assert front.stdout.read() == "1\n" and front.wait(30) == 0


@pytest.mark.parametrize("compiler", ["gcc -fsanitize=address", "gcc -fsanitize=leak",
                                      "gcc -fsanitize=address -static-libasan -s",
                                      "clang -fsanitize=address"])
def test_a_program_with_leak_sanitizer_is_left_alone(tmp_path, compiler):
    program = build(tmp_path / "checked", *compiler.split(), "deep.c")
    said = run(PGOKIT, "record", "--software", "-F", HIGHEST_RATE, program, cwd=tmp_path).stderr
    assert "checked was left alone: it has LeakSanitizer" in said
    assert perf_samples(tmp_path / "perf.data") == []


@both_ways_to_stop
def test_a_setuid_program_gains_its_privileges(home, has_timers):
    """It belongs to a user with no more rights than the one who runs it."""
    if not AS_USER or os.statvfs(home).f_flag & os.ST_NOSUID:
        pytest.skip("only root can give a file away, and only where setuid counts")
    program = shutil.copy(tool("id"), home / "id")
    os.chown(program, ANOTHER_USER, ANOTHER_USER)
    os.chmod(program, 0o4755)
    said = run(*recording(home, has_timers, HIGHEST_RATE, "--", home / "subject", "spawns", program,
                          "-u"), **as_user(home)).stdout
    # A seccomp filter comes with no_new_privs.
    assert set(said.split()) == {str(ANOTHER_USER if has_timers else NOBODY)}


def test_a_debugger_can_trace_its_child(home, tmp_path):
    pgokit("record", "--software", "-F", HIGHEST_RATE, "-o", tmp_path / "perf.data",
           build(tmp_path / "debugger", "gcc", "-O1", "-DDEBUGGER", "-pthread", "subject.c"),
           "debugs")
