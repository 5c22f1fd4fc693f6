"""`make static`, and its file alone in an empty root folder."""
import os
import re
import shutil
from pathlib import Path

import pytest

from support import perfdata
from support.namespaces import unshare
from support.programs import build
from support.tools import BUILD, ROOT, pgokit, run, tool

# The group is that of the other tests that run make in the build folder.
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("install")]


@pytest.fixture(scope="module")
def static():
    tool("nasm")
    done = run("make", "-C", ROOT, f"BUILD={BUILD}", "static", timeout=900,
               env={name: value for name, value in os.environ.items() if name != "MAKEFLAGS"})
    assert "Compiling" not in done.stdout
    return BUILD / "pgokit-static"


@pytest.fixture
def root(static, tmp_path):
    (tmp_path / "root").mkdir()
    shutil.copy(static, tmp_path / "root/pgokit")
    return tmp_path / "root"


def inside(root, *arguments, mounts=(), folder="/", **options):
    """Runs the static file below `root`, which sees only `mounts` of this machine."""
    script = ""
    for path in mounts:
        (root / path[1:]).mkdir(exist_ok=True)
        script += f'mount --rbind {path} "$0{path}" && '
    script += f'exec env -i {tool("unshare")} --root="$0" --wd={folder} /pgokit "$@"'
    return run(*unshare("--mount"), "sh", "-c", script, root, *arguments, **options)


def test_records_converts_and_reports_as_the_usual_build_does(root):
    # Compressed sections are what the second library built from source is for.
    build(root / "program", "gcc", "-O2", "-g", "-gz", "-static", "-Wl,--build-id",
          "workload_main.c", "workload.c", "machine.c")
    for rounds in (20000, 200000, 2000000):
        recorded = inside(root, "record", "-F", 5000, "-g", "-o", "perf.data", "--", "/program",
                          rounds, mounts=["/proc"], status=None)
        if "too little time" not in recorded.stderr:
            break
    assert recorded.returncode == 0, recorded.stderr
    assert recorded.stdout == run(root / "program", rounds).stdout

    def same(*arguments):
        """Without even /proc."""
        usual = pgokit(*arguments, cwd=root, text=False, status=None)
        assert usual.returncode in (0, 1) and usual.stdout, usual.stderr
        assert inside(root, *arguments, text=False, status=usual.returncode).stdout == usual.stdout
        return usual.stdout

    for format in "llvm", "gcc", "pprof", "bolt", "bolt-yaml", "counts":
        (root / format).write_bytes(
            same("convert", "-b", "program", "-f", format, "-o", "-", "perf.data"))
    assert b"run_workload" in same("show", "--json", "llvm")
    assert b"run_workload" in same("show", "bolt-yaml")
    same("report", "-b", "program", "-o", "-", "llvm")
    same("merge", "-o", "-", "pprof", "pprof")
    same("overlap", "llvm", "llvm")
    same("doctor", "-b", "program", "perf.data")
    assert not (root / "dev").exists()


def test_has_every_command(root):
    listing = inside(root, "--help").stdout
    assert listing == pgokit("--help").stdout
    commands = re.findall(r"^  ([a-z]+)  ", listing, re.M)
    assert {"record", "convert", "optimize"} <= set(commands)
    for command in commands:
        assert inside(root, command, "--help").stdout == pgokit(command, "--help").stdout


OPTIMIZE = "optimize", "--train", "{}"


@pytest.mark.parametrize(("arguments", "mounts", "has_shell", "message"), [
    (("record", "--", "/pgokit", "--help"), [], False, "needs /proc, which is not mounted"),
    (("doctor",), [], False, "needs /proc, which is not mounted"),
    (OPTIMIZE, [], False, "needs /proc, which is not mounted"),
    (OPTIMIZE, ["/proc"], False, "/tmp: No such file"),
    (("compare", "true", "false"), [], False, "needs /bin/sh, which is missing"),
    (("compare", "true", "false"), [], True, "needs /dev/null, which is missing"),
])
def test_names_what_it_lacks(root, arguments, mounts, has_shell, message):
    (root / "project").mkdir()
    if has_shell:
        (root / "bin").mkdir()
        shutil.copy(Path("/bin/sh"), root / "bin")
    done = inside(root, *arguments, mounts=mounts, folder="/project", status=2)
    assert message in done.stderr
    assert re.search("fix: (mount|install a shell|make that folder)", done.stderr)
    assert done.stdout == ""


def test_a_pipe_that_must_be_stored_needs_tmp(root, toy):
    shutil.copy(toy.path, root / "toy")
    data = perfdata.with_events_last(perfdata.file(toy.records(3)))
    converting = "convert", "-b", "toy", "-f", "llvm", "-o", "-", "-"
    refusal = inside(root, *converting, input=data, text=False, status=2).stderr.decode()
    assert "cannot make a temporary file in /tmp" in refusal and "TMPDIR" in refusal
    (root / "tmp").mkdir()
    assert (inside(root, *converting, input=data, text=False).stdout
            == pgokit(*converting, input=data, text=False, cwd=root).stdout)
