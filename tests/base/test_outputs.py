"""No command's output destroys a file, or leaves one behind."""
import functools
import importlib.util
import os
import shutil
import signal
import subprocess

import pytest

from support import perfdata
from support.programs import build
from support.recorder import wait_until
from support.tools import BUILD, PGOKIT, ROOT, pgokit, run

PROFILE = "f:10:1\n 1: 10\n"


@pytest.fixture
def folder(toy, tmp_path):
    """The toy with its debug information apart, a recording of it, and a profile."""
    run("objcopy", "--only-keep-debug", toy.path, tmp_path / "toy.debug")
    run("objcopy", "-g", "--add-gnu-debuglink=toy.debug", toy.path, "toy", cwd=tmp_path)
    (tmp_path / "perf.data").write_bytes(perfdata.file(toy.records(3)))
    pgokit("convert", "-b", "toy", "-f", "llvm", "-o", "prof", "perf.data", cwd=tmp_path)
    os.link(tmp_path / "toy.debug", tmp_path / "hard")
    (tmp_path / "soft").symlink_to("toy.debug")
    return tmp_path


def assert_refused(folder, *command, **options):
    def contents():
        return {path: path.read_bytes() for path in folder.iterdir()}
    before = contents()
    assert "is also an input" in pgokit(*command, status=2, cwd=folder, **options).stderr
    assert contents() == before


@pytest.mark.parametrize("output", ["toy.debug", "hard", "soft"])
@pytest.mark.parametrize("command", ["convert -b toy -f llvm perf.data", "coverage -b toy prof",
                                     "report -b toy prof",
                                     "convert -b toy -f pprof -j 2 perf.data"])
def test_a_debug_file_that_was_found(folder, command, output):
    assert_refused(folder, *command.split(), "-o", output)


@pytest.mark.parametrize("name, command", [("perf.data", "convert -b toy -f llvm"),
                                           ("perf.data", "convert -f counts"),
                                           ("prof", "coverage -b toy"), ("prof", "report")])
def test_standard_input(folder, name, command):
    with (folder / name).open() as stdin:
        assert_refused(folder, *command.split(), "-o", name, "-", stdin=stdin)


def test_standard_output_that_is_appended_to_an_input(folder):
    with (folder / "perf.data").open("a") as stdout:
        assert_refused(folder, "convert", "-f", "counts", "-o", "-", "perf.data", stdout=stdout)


def test_notes_that_were_found(tmp_path):
    run(build(tmp_path / "tails", "gcc", "--coverage", "tails.c"), 1)
    (data,), (notes,) = tmp_path.glob("*.gcda"), tmp_path.glob("*.gcno")
    assert_refused(tmp_path, "coverage", "-o", notes, data)


@pytest.mark.parametrize("output", ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", "link"])
def test_a_descriptor_is_written_to_where_it_stands(tmp_path, output):
    (tmp_path / "prof").write_text(PROFILE)
    (tmp_path / "link").symlink_to("/dev/stdout")
    run("sh", "-c", '{ echo before; "$0" merge -o "$1" prof; echo after; } >log', PGOKIT, output,
        cwd=tmp_path)
    assert (tmp_path / "log").read_text() == f"before\n{PROFILE}after\n"
    assert "both want standard output" in pgokit("merge", "--json", "-o", output, "prof", status=2,
                                                 cwd=tmp_path).stderr


def test_a_link_to_a_file_that_is_yet_to_be_made_stays_a_link(tmp_path):
    (tmp_path / "prof").write_text(PROFILE)
    (tmp_path / "link").symlink_to("target")
    pgokit("merge", "-o", tmp_path / "link", tmp_path / "prof")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "target").read_text() == PROFILE


@pytest.fixture(scope="module")
def large_inputs(tmp_path_factory):
    """Their outputs, a file and a folder, take long enough to write."""
    folder = tmp_path_factory.mktemp("large")
    (folder / "file").write_text("".join(f"f{n}:{n}:1\n 1: {n}\n" for n in range(1, 100000)))
    run(build(folder / "tails", "gcc", "--coverage", "tails.c"), 1)
    for number in range(1000):
        (folder / f"folder/{number % 10}").mkdir(parents=True, exist_ok=True)
        shutil.copy(next(folder.glob("*.gcda")), folder / f"folder/{number % 10}/{number}.gcda")
    return folder


@pytest.mark.parametrize("kind", ["file", "folder"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_temporary(large_inputs, tmp_path, kind, number):
    def is_caught_writing():
        run("rm", "-rf", tmp_path / "sum")
        with subprocess.Popen([PGOKIT, "merge", "-o", tmp_path / "sum", large_inputs / kind],
                              stderr=subprocess.DEVNULL,
                              preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as merge:
            while merge.poll() is None and not any(tmp_path.iterdir()):
                continue
            merge.send_signal(number)
        assert os.listdir(tmp_path) in ([], ["sum"])
        return merge.returncode == -number and os.listdir(tmp_path) == []
    wait_until(is_caught_writing)


def test_the_fleet_job_leaves_out_empty_recordings(toy, tmp_path, monkeypatch):
    """Its two steps, without Spark."""
    spec = importlib.util.spec_from_file_location("fleet", ROOT / "examples/fleet.py")
    spec.loader.exec_module(fleet := importlib.util.module_from_spec(spec))
    monkeypatch.setenv("PATH", str(BUILD), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    recordings = {"idle": perfdata.file([toy.mmap()]), "a": perfdata.file(toy.records(3)),
                  "killed": b"", "b": perfdata.file(toy.records(2)), "damaged": b"\0" * 100}
    for name, content in recordings.items():
        (tmp_path / name).write_bytes(content)
    total, empty = functools.reduce(fleet.merge, map(fleet.count, ["idle", "a", "killed", "b"]))
    assert total == pgokit("convert", "-f", "counts", "-o", "-", "a", "b", text=False).stdout
    assert empty == ["idle", "killed"]
    with pytest.raises(RuntimeError, match="neither perf.data"):
        fleet.count("damaged")
