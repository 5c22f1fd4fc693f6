"""`pgokit optimize` from start to end: the routes, the verdict, the output folder, and going on."""
import os
import re
import shutil
import signal
import subprocess
import time

import pytest

from support.programs import record_workload
from support.projects import MAKEFILE, Project, assert_applied, code_of, sections_of
from support.tools import PGOKIT, convert, pgokit, run, tool

ONE = "--route", "instrumented"


def done_again(report):
    """The steps that built or recorded, and were not kept."""
    return re.findall(r"(?m)^pgokit: (\w+): (?:building|recording)[^(\n]*$", report["said"])


def test_every_route_of_clang(tmp_path):
    for name in "clang", "llvm-bolt", "ld.lld":
        tool(name)
    project = Project(tmp_path)
    report = project.optimize(CC="clang")
    assert list(report["routes"]) == ["instrumented", "autofdo", "csspgo", "bolt", "propeller",
                                      "order"]
    # Which of the compiler's routes is fastest here is a matter of chance.
    has_probes = report["routes"]["bolt"]["base"] == "csspgo"
    assert has_probes == ("pseudo probes" in (report["routes"]["propeller"]["skipped"] or ""))
    tried = set(report["routes"]) - {"propeller" * has_probes}
    assert_applied(report, *tried)
    assert report["verdict"] == "faster" and report["routes"][report["best"]]["low"] > 0
    assert report["routes"]["bolt"]["base"] in ("instrumented", "autofdo", "csspgo")
    assert report["binary"] == str(project.output / "prog")
    assert run(project.output / "prog", 50).stdout == run(project.notes / "first", 50).stdout
    assert ".debug_info" not in sections_of(project.output / "prog")
    assert {log.name.split(".")[0] for log in (project.output / "logs").iterdir()} \
        == {"baseline", "layout", *tried}
    assert_applied(project.optimize("--route", "propeller", CC="clang"), "propeller")


@pytest.mark.slow
def test_gcc_has_two_routes_of_its_own(tmp_path):
    report = Project(tmp_path).optimize(CC="gcc")
    assert_applied(report, "instrumented", "autofdo", "bolt", "order")
    for name in "csspgo", "propeller":
        assert "only clang" in report["routes"][name]["skipped"]
        assert report["routes"][name]["speedup"] is None


@pytest.mark.slow
@pytest.mark.parametrize("compiler, route", [("gcc", "instrumented"), ("clang", "instrumented"),
                                             ("clang", "bolt"), ("clang", "propeller")])
def test_the_script_builds_the_same_code_in_another_folder(tmp_path, compiler, route):
    """Absolute paths, as CMake gives, are what tie a profile to its folder."""
    project = Project(tmp_path, {"Makefile": "prog: main.o work.o\n\t$(CC) $^ -o $@\n"
                                 "%.o: %.c\n\t$(CC) -O2 -c $(CURDIR)/$< -o $(CURDIR)/$@\n"})
    assert_applied(project.optimize("--route", route, CC=compiler), route)
    best = code_of(project.output / "prog")
    assert code_of(project.rebuild_elsewhere()) == best != code_of(project.notes / "first")


def test_if_nothing_is_faster_the_baseline_is_handed_back(tmp_path):
    project = Project(tmp_path)
    report = project.optimize(*ONE, slow="others")
    assert (report["verdict"], report["best"]) == ("no-difference", "baseline")
    assert report["routes"]["instrumented"]["high"] < 0
    assert (project.output / "prog").read_bytes() == (project.notes / "first").read_bytes()
    assert not list((project.output / "profiles").iterdir())
    assert code_of(project.rebuild_elsewhere()) == code_of(project.output / "prog")


def test_without_a_bench_it_says_so(tmp_path):
    project = Project(tmp_path)
    result = pgokit("optimize", "--train", "{} 3000", "--train", "{} 10", *ONE, "--time-limit", 0,
                    cwd=project.root, env=project.environment)
    assert re.search(r"instrumented +[-+][\d.]+% \([-+][\d.]+ to [-+][\d.]+\) +\d+%", result.stdout)
    assert "Timed on the training load" in result.stdout and "flatters" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("load", ["--train", "--bench"])
def test_a_candidate_that_exits_otherwise_is_dropped_and_the_others_go_on(tmp_path, load):
    """The instrumented route's result, and none of its other builds, gets a marker."""
    marked = "$(if $(findstring profile-use,$(PGOKIT_GCC)),-Wl$(comma)--defsym=marker=1)"
    project = Project(tmp_path, {"Makefile": f"comma = ,\nLDFLAGS = {marked}\n{MAKEFILE}"})
    report = project.optimize("--route", "instrumented,autofdo", load,
                              "{} 3000; ! grep -q marker {}", slow=None, CC="gcc")
    assert "exited with 1" in report["routes"]["instrumented"]["skipped"]
    assert_applied(report, "autofdo")


def test_an_interrupted_run_goes_on_and_an_edit_starts_it_anew(tmp_path):
    project = Project(tmp_path)
    train = ('{} 8000 >train.out; if grep -q __gcov {} && mkdir "$NOTES/paused"; '
             "then sleep 100; fi")
    process = subprocess.Popen([PGOKIT, *project.arguments(*ONE, train=train)], cwd=project.root,
                               env=project.environment | {"CC": "gcc"}, stderr=subprocess.DEVNULL)
    while not (project.notes / "paused").exists() and process.poll() is None:
        time.sleep(0.01)
    os.kill(process.pid, signal.SIGKILL)
    assert process.wait() == -signal.SIGKILL

    def go_on():
        said = pgokit(*project.arguments(*ONE, train=train), cwd=project.root,
                      env=project.environment | {"CC": "gcc"}).stderr
        return done_again({"said": said})

    assert go_on() == ["instrumented"]
    assert go_on() == []
    with open(project.root / "work.c", "a") as source:
        source.write("int added;\n")
    assert go_on() == ["baseline", "instrumented", "instrumented"]
    assert "added" in run("nm", project.output / "prog").stdout
    assert not list(project.temporary.iterdir())


def test_a_failed_build_shows_its_log_and_loses_nothing(tmp_path):
    project = Project(tmp_path)
    project.optimize(*ONE)
    earlier = {path: path.read_bytes() for path in project.output.iterdir() if path.is_file()}
    (project.root / "work.c").write_text("#error the flux is missing\n")
    report = project.optimize(*ONE, status=2)
    assert report["findings"][0]["id"] == "build-failed"
    assert re.search(r"\| work.c:1.*the flux is missing", report["said"])
    assert {path: path.read_bytes() for path in earlier} == earlier


def test_commands_and_paths_stay_text(tmp_path):
    trap = "a 'b\" $(touch ran) `touch ran`;,\n\\é"
    project = Project(tmp_path, {}, name=trap)
    name = "my $prog;'"
    report = project.optimize(*ONE, "--binary", name, "--build",
                              "# it's $(touch ran)\ncc -O2 main.c work.c -o \"my \\$prog;'\"")
    assert_applied(report, "instrumented")
    run(project.output / "rebuild.sh", env=project.environment, cwd=tmp_path)
    assert run(project.output / name, 1).stdout.strip().isdigit()
    assert not list(tmp_path.rglob("ran"))


@pytest.mark.parametrize("arguments, train, id, says", [
    (("--binary", "other"), "{} 1", "program-not-built", "that the build made: prog"),
    (("--build", "true"), "{} 1", "program-not-built", "did not make any program"),
    (("--build", "make && cp prog twin"), "{} 1", "program-not-built",
     "several programs: prog, twin"),
    ((), "no-such-tool {}", "command-failed", "exited with 127"),
    (("-o", "."), "{} 1", "usage", "holds other files"),
    (("-o", ".."), "{} 1", "usage", "holds other files")])
def test_refusals(tmp_path, arguments, train, id, says):
    finding = Project(tmp_path).optimize(*arguments, train=train, status=2)["findings"][0]
    assert finding["id"] == id and says in finding["message"] and finding["fix"]


@pytest.mark.parametrize("arguments, says", [
    ((), "no --train"), (("--train", "./prog"), "must have {}"),
    (("--train", "{}", "input"), "in quotes"), (("--train", "{}", "--route", "fast"), "no route"),
    (("--train", "{}"), "give --build")])
def test_usage(tmp_path, arguments, says):
    assert says in pgokit("optimize", *arguments, cwd=tmp_path, status=2).stderr


@pytest.mark.parametrize("route, flags", [("autofdo", "-fdebug-info-for-profiling"),
                                          ("instrumented", "-fprofile-generate=raw")])
def test_an_old_profile_is_rebased_in_place_of_training(tmp_path, route, flags):
    project = Project(tmp_path)
    old, profile = shutil.copytree(project.root, tmp_path / "old") / "prog", tmp_path / "profile"
    run("clang", "-O2", "-g", flags, *old.parent.glob("*.c"), "-o", old)
    if route == "autofdo":
        convert(old, "llvm", profile, record_workload(tmp_path / "perf.data", old))
    else:
        run(old, 2000, cwd=tmp_path)
        pgokit("merge", "-o", profile, tmp_path / "raw")
    for source in project.root.glob("*.c"):
        text = source.read_text().replace("rounds)\n{", "rounds)\n{\n\n\n")
        source.write_text(text.replace("churn", "whisk") if route == "autofdo" else text)
    options = "--profile", profile, "--from", old
    report = project.optimize("--route", route, *options, CC="clang")
    assert_applied(report, route)
    assert f"{route}: recording" not in report["said"]
    assert "dropped    0.0%" in (project.output / f"logs/{route}.profile.log").read_text()
    finding = project.optimize("--route", "bolt", *options, status=2, CC="clang")["findings"][0]
    assert f"for the route {route}" in finding["message"]
