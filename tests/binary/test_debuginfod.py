"""Binaries and debug files by build id, from elfutils' server and from faulty ones, on loopback."""
import http.server
import json
import os
import shutil
import subprocess
import tempfile
import threading
from types import SimpleNamespace

import pytest

from support import perfdata
from support.kernel_runs import Workload
from support.namespaces import unshare
from support.programs import build, build_id, record_workload, sections
from support.recorder import wait_until
from support.servers import free_port
from support.tools import PGOKIT, pgokit, run, tool
from support.toy import BUILD_ID, OTHER_BUILD_ID, build_toy, store

pytestmark = pytest.mark.xdist_group("debuginfod")


def split_off(binary, debug_file):
    run("objcopy", "--only-keep-debug", binary, debug_file)
    run("strip", binary)
    return debug_file


def environment(folder, url, **settings):
    return os.environ | {"HOME": str(folder), "DEBUGINFOD_CACHE_PATH": f"{folder}/cache",
                         "DEBUGINFOD_URLS": url, "DEBUGINFOD_RETRY_LIMIT": "0", "no_proxy": "*",
                         **settings}


def profiles(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*")}


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """The counts of a program and its library, which only `served` still has: stripped, beside
    their debug files and the file that dwz made of what those share."""
    folder = tmp_path_factory.mktemp("fleet")
    deployed, served = folder / "deployed", folder / "served"
    deployed.mkdir()
    flags = "-O2", "-g", "-fPIC", "-Wl,--build-id"
    library = build(deployed / "libmachine.so", "gcc", *flags, "-shared", "machine.c")
    program = build(deployed / "program", "gcc", *flags, "workload_main.c", "workload.c", library)
    counts = folder / "counts"
    pgokit("convert", "-f", "counts", "-o", counts, record_workload(folder / "perf.data", program))
    pgokit("convert", "-b", program, "-b", library, "-f", "llvm", "-o", folder / "expected", counts)
    shutil.copy(program, folder / "whole")

    run("dwz", "-m", deployed / "common", "-M", "/absent/common.debug", program, library)
    assert ".gnu_debugaltlink" in sections(program)
    ids = [build_id(path) for path in deployed.iterdir()]
    for binary in program, library:
        split_off(binary, deployed / f"{binary.name}.debug")
    deployed.rename(served)
    return SimpleNamespace(served=served, counts=counts, ids=ids, whole=folder / "whole",
                           expected=folder / "expected")


@pytest.fixture(scope="module")
def with_debuginfod(fleet):
    """Runs pgokit beside the server. That would listen on every address, so the two get a network
    of their own, which has only loopback."""
    # A file that its first scan misses would by default wait five minutes for the next.
    script = '"$0" link set lo up && echo && exec "$1" -p 8002 -d :memory: -c 1 -t 1 -F "$2" >&2'
    command = [*unshare("--net"), "sh", "-c", script, tool("ip"), tool("debuginfod"), fleet.served]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        def beside(folder, *words, **options):
            return run("nsenter", "--target", server.pid, "--user", "--net",
                       "--preserve-credentials", *words, cwd=folder,
                       env=environment(folder, "http://127.0.0.1:8002"), **options)

        def has(kind, id):
            with tempfile.TemporaryDirectory() as cache:
                return beside(cache, "debuginfod-find", kind, id, status=None).returncode == 0

        try:
            assert server.stdout.readline()
            for id in fleet.ids:
                wait_until(lambda: has("debuginfo", id))
            for name in "program", "libmachine.so":
                wait_until(lambda: has("executable", build_id(fleet.served / name)))
            yield lambda folder, *words, **options: beside(folder, PGOKIT, *words, **options)
        finally:
            server.kill()


def test_the_counts_of_a_fleet_need_no_paths(fleet, with_debuginfod, tmp_path):
    with_debuginfod(tmp_path, "convert", "--all", "-f", "llvm", "-o", "out", fleet.counts)
    assert profiles(tmp_path / "out").items() >= profiles(fleet.expected).items()
    assert len(profiles(fleet.expected)) == 2
    assert all((tmp_path / "cache" / id / "debuginfo").stat().st_size for id in fleet.ids)


def test_other_commands_find_debug_files(fleet, with_debuginfod, tmp_path):
    profile, stripped = fleet.expected / "program.prof", fleet.served / "program"
    covering = "coverage", "-o", "-", profile, "-b"
    pgokit(*covering, stripped, status=2)
    assert (with_debuginfod(tmp_path, *covering, stripped).stdout
            == pgokit(*covering, fleet.whole).stdout)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        answer = self.server.files.get(self.path)
        if answer == "nothing":
            self.server.is_closing.wait()
        elif answer is None:
            self.send_error(404)
        else:
            self.send_response(200)
            self.end_headers()
            self.wfile.write(answer)

    def log_message(self, *_):
        pass


BINARY, DEBUG_FILE = (f"/buildid/{BUILD_ID.hex()}/{kind}" for kind in ("executable", "debuginfo"))


@pytest.fixture
def site(tmp_path):
    """A server that answers with `files`: at first the stripped toy and its debug file."""
    tool("debuginfod-find")
    toy = build_toy(tmp_path / "toy")
    data = store(tmp_path / "perf.data", perfdata.file(
        [toy.mmap(path="/absent/toy", build_id=BUILD_ID), toy.sample()]))
    whole = shutil.copy(toy.path, tmp_path / "whole")
    expected = pgokit("convert", "-b", whole, "-f", "llvm", "-o", "-", data, text=False).stdout
    debug_file = split_off(toy.path, tmp_path / "toy.debug")

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"

        def convert(*options, url=url, status=0, **settings):
            """The findings by id. A failure must leave no profile, and a success the right one."""
            shutil.rmtree(tmp_path / "out", ignore_errors=True)
            (tmp_path / "out").mkdir()
            output = "out" if "--all" in options else "out/toy.prof"
            done = pgokit("convert", "-f", "llvm", "-o", output, "--json", *options, data,
                          status=status, cwd=tmp_path, env=environment(tmp_path, url, **settings))
            assert profiles(tmp_path / "out") == ({} if status else {"toy.prof": expected})
            return {each["id"]: each for each in json.loads(done.stdout)["findings"]}

        server.files = {BINARY: toy.path.read_bytes(), DEBUG_FILE: debug_file.read_bytes()}
        server.requests, server.is_closing = [], threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield SimpleNamespace(convert=convert, files=server.files, requests=server.requests,
                              toy=toy, whole=whole, data=data, url=url)
        server.is_closing.set()
        server.shutdown()


def test_the_cache_serves_the_next_run(site):
    site.convert("--all", DEBUGINFOD_VERBOSE="1", DEBUGINFOD_PROGRESS="1")
    site.convert("--all")
    site.convert("-b", site.toy.path, url=f"http://127.0.0.1:{free_port()}")
    assert site.requests == [BINARY, DEBUG_FILE]


def test_the_client_runs_once_for_a_build(site, tmp_path):
    """Even from the cache, each run takes longer than reading a small counts file."""
    spy = store(tmp_path / "debuginfod-find",
                f'#!/bin/sh\necho "$1" >>{tmp_path}/runs\nexec {tool("debuginfod-find")} "$@"\n')
    spy.chmod(0o755)
    del site.files[BINARY]
    site.convert("--all", site.data, site.data, status=2, PATH=str(tmp_path))
    assert (tmp_path / "runs").read_text() == "executable\n"


def test_nothing_is_asked_without_need_or_a_server(site, tmp_path):
    site.convert("-b", site.whole)
    site.convert("-b", site.toy.path, "--debug-file", tmp_path / "toy.debug")
    site.convert("--all", "--symfs", tmp_path)
    for url in "", " ":
        assert "no-debug-info" in site.convert("-b", site.toy.path, url=url, status=2)
    assert site.requests == [] and not (tmp_path / "cache").exists()


def test_a_file_that_the_server_lacks_is_missing_as_ever(site):
    site.files.clear()
    assert "no-debug-info" in site.convert("-b", site.toy.path, status=2)
    assert "binary-not-found" in site.convert("--all", status=2)
    assert site.requests == [DEBUG_FILE, BINARY]


def test_a_missing_client_is_named(site, tmp_path):
    for options in ("--all",), ("-b", site.toy.path):
        note = site.convert(*options, status=2, PATH=str(tmp_path))["no-debuginfod-client"]
        assert note["severity"] == "note" and "debuginfod-find is not on PATH" in note["message"]


def test_an_id_that_perf_padded(site, tmp_path):
    short = BUILD_ID[:8]
    toy = build_toy(tmp_path / "short", build_id=short)
    store(site.data, perfdata.file(
        [toy.mmap(path="/absent/toy", build_id=short.ljust(20, b"\0")), toy.sample()]))
    site.files[f"/buildid/{short.hex()}/executable"] = toy.path.read_bytes()
    site.convert("--all")


def test_a_module_keeps_its_name(site, tmp_path):
    (tmp_path / "kernel").mkdir()
    workload = Workload(tmp_path / "kernel", "gcc")
    data = workload.as_module(tmp_path / "module.data", "[work_load]")
    site.files[f"/buildid/{build_id(workload.module)}/executable"] = workload.module.read_bytes()
    pgokit("convert", "--all", "-f", "llvm", "-o", tmp_path / "out", data,
           env=environment(tmp_path, site.url))
    alone = pgokit("convert", "-b", workload.module, "-f", "llvm", "-o", "-", data, text=False)
    assert profiles(tmp_path / "out") == {"work_load.prof": alone.stdout}


def test_a_server_that_is_down(site):
    for options in ("--all",), ("-b", site.toy.path):
        found = site.convert(*options, url=f"http://127.0.0.1:{free_port()}", status=2)
        assert "the server is down" in found["debuginfod-failed"]["message"]
    site.convert("--all")


def test_a_server_that_is_slow(site):
    right, site.files[DEBUG_FILE] = site.files[DEBUG_FILE], "nothing"
    failure = site.convert("--all", status=2, DEBUGINFOD_TIMEOUT="1")["debuginfod-failed"]
    assert "too slow" in failure["message"] and "DEBUGINFOD_TIMEOUT" in failure["fix"]
    site.files[DEBUG_FILE] = right
    site.convert("--all")


@pytest.mark.parametrize("fault", ["other build", "no id", "other kind", "web page", "cut short"])
@pytest.mark.parametrize("asked", [BINARY, DEBUG_FILE], ids=["binary", "debug file"])
def test_a_wrong_file_is_refused_until_it_leaves_the_cache(site, tmp_path, asked, fault):
    right = site.files[asked]
    site.files[asked] = {
        "other build": lambda: right.replace(BUILD_ID, OTHER_BUILD_ID),
        "no id": lambda: build_toy(tmp_path / "other", build_id=b"").path.read_bytes(),
        "other kind": lambda: site.files[DEBUG_FILE if asked == BINARY else BINARY],
        "web page": lambda: b"<html>Please log in</html>\n" * 9,
        "cut short": lambda: right[:len(right) // 2],
    }[fault]()
    failure = site.convert("--all", status=2)["debuginfod-failed"]
    cached = tmp_path / "cache" / asked.removeprefix("/buildid/")
    assert "the server sent a wrong file" in failure["message"]
    assert BUILD_ID.hex() in failure["message"] and f"remove {cached} " in failure["fix"]

    site.files[asked] = right
    assert site.convert("--all", status=2)["debuginfod-failed"] == failure
    cached.unlink()
    site.convert("--all")
