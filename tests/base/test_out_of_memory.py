"""Each allocation fails in turn (see tests/tools/fail_allocations.c), or a file grows too large."""
import gzip
import os
import resource
import shutil
import signal

import pytest

from support import perfdata
from support.perfdata import EVENT
from support.pieces import WHOLE_RUN, build_pieces, pieces_script
from support.every_kind import KINDS, Case
from support.programs import PROGRAMS, build, record_workload
from support.toolbox import branches
from support.tools import built, pgokit, run
from support.toy import BUILD_ID, OTHER_BUILD_ID, PID, build_toy, store
from support.variants import FRAMES, PROBES

# LeakSanitizer needs ptrace itself.
NO_LEAK_CHECK = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}


def fail_each(folder, binary, format, *recordings, workers=1, contexts="usual", error=""):
    outputs = folder / "outputs"
    outputs.mkdir()
    runs, *usual_error = run(built("tests/tools/fail_allocations"), binary, format, workers,
                             contexts, outputs / "profile", *recordings).stdout.split()
    assert int(runs) > 20 and usual_error == error.split()
    assert not list(outputs.iterdir())


@pytest.mark.parametrize("workers", [1, 2])
def test_every_kind_of_recording(toy, tmp_path, workers):
    records = [toy.sample(9, 7), *toy.records(2), EVENT.fork(7, 5, PID), EVENT.comm(PID, 6, True)]
    listed = [perfdata.build_id_entry(toy.path, BUILD_ID)]
    contents = [perfdata.file(records, build_ids=listed), gzip.compress(perfdata.pipe(records)),
                perfdata.file(perfdata.compressed(records), killed=True), toy.script(2)[:-12],
                perfdata.file([toy.mmap(path="/other"), toy.sample()]),
                perfdata.file(records, features={perfdata.Feature.BUILD_ID: bytes(9)})]
    fail_each(tmp_path, toy.path, "bolt-preagg", perfdata.folder(tmp_path / "threads", [], records),
              *(store(tmp_path / str(number), each) for number, each in enumerate(contents)),
              workers=workers)


def test_a_refusal(toy, tmp_path):
    data = perfdata.file([toy.mmap(build_id=OTHER_BUILD_ID), toy.sample()])
    fail_each(tmp_path, toy.path, "bolt", store(tmp_path / "data", data), error="build-id-mismatch")


def test_a_damaged_unit(tmp_path):
    toy = build_toy(tmp_path, LEAF_VERSION=9)
    fail_each(tmp_path, toy.path, "llvm-text", store(tmp_path / "script", toy.script(1)))


@pytest.mark.parametrize(("format", "layout", "workers"), [
    ("bolt", "plain", 2), ("llvm", "plain", 2), ("llvm-text", "split", 1), ("llvm", "packaged", 1),
    ("gcc", "plain", 2), ("pprof", "packaged", 1)])
def test_a_real_program(tmp_path, format, layout, workers):
    splitting = ["-gsplit-dwarf"] if layout == "split" else []
    binary = build(tmp_path / "program", "gcc", "-O2", "-g", *splitting,
                   "workload_main.c", "workload.c", "machine.c")
    data = record_workload(tmp_path / "perf.data", binary, rounds=400, stops=5, frequency=500)
    if layout == "packaged":
        debug = tmp_path / "program.debug"
        run("dwz", "-m", tmp_path / "common", binary, shutil.copy(binary, tmp_path / "twin"))
        run("objcopy", "--only-keep-debug", "--compress-debug-sections", binary, debug)
        run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", binary)
    fail_each(tmp_path, binary, format, data, workers=workers)


@pytest.mark.parametrize(("format", "contexts", "workers"), [
    ("llvm", "usual", 2), ("llvm-text", "no-preinliner,full-contexts,trim-cold", 1),
    ("llvm", "ignore-call-chains,trim-cold", 1), ("llvm", "ignore-probes,full-contexts", 1),
    ("pprof", "usual", 2)])
def test_probes_and_contexts(tmp_path, format, contexts, workers):
    binary = build(tmp_path / "program", "clang", "-O2", "-g", PROBES, *FRAMES.split(),
                   "calls.c", "machine.c")
    data = record_workload(tmp_path / "perf.data", binary, rounds=200, stops=5, frequency=1000,
                           call_chains=True)
    fail_each(tmp_path, binary, format, data, workers=workers, contexts=contexts)


def test_plain_samples_and_aggregated_text(toy, tmp_path):
    texts = [perfdata.file(toy.records(2)), f"E cycles\nS {BUILD_ID.hex()}:1000 2\n",
             "1\n1000-1005:1\n1\n1000:2\n0\n// /toy\n"]
    fail_each(tmp_path, toy.path, "llvm-text", contexts="ip-samples",
              *(store(tmp_path / str(number), each) for number, each in enumerate(texts)))


def test_a_module(tmp_path):
    module = tmp_path / "patched_code.ko"
    run("as", "-g", "--defsym=ALTERNATIVE_SIZE=14", PROGRAMS / "patched.s", "-o", module)
    fail_each(tmp_path, module, "bolt", store(tmp_path / "text", "1\n20-25:1\n1\n25->20:1\n"))


def test_plain_samples_with_a_skipped_caller(callers, tmp_path):
    script = callers.script(callers.sample("outer.body main.library.back"),
                            callers.sample("inner main.library.back"))
    fail_each(tmp_path, callers.toy.path, "pprof", store(tmp_path / "script", script))


@pytest.mark.parametrize("release", [12, 16])
def test_the_pieces_of_gccs_functions(tmp_path, release):
    toy = build_pieces(tmp_path, release)
    script = store(tmp_path / "script", pieces_script(toy, [WHOLE_RUN]))
    fail_each(tmp_path, toy.path, "gcc", script)


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
def test_a_report(tmp_path, kind):
    case = Case(kind, 0, tmp_path)
    fail_each(tmp_path, "report", "", case.make(), case.make())


@pytest.fixture(scope="module")
def subject(tmp_path_factory):
    return build(tmp_path_factory.mktemp("subject") / "subject", "gcc", "-O1", "-no-pie",
                 "-pthread", "subject.c")


def past_the_file_size_limit(*arguments, **options):
    return pgokit(*arguments, status=2, env=NO_LEAK_CHECK, **options,
                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))).stderr


@pytest.mark.parametrize("command", ["record", "merge", "report"])
def test_an_output_past_the_file_size_limit(tmp_path, subject, command):
    profile, output = branches(tmp_path / "in", {"f": [30, 10]}), store(tmp_path / "out", "earlier")
    words = ["--software", "-F", 2000, subject, "timed"] if command == "record" else [profile]
    assert "ulimit -f" in past_the_file_size_limit(command, "-o", output, *words)
    assert output.read_text() == "earlier" and set(tmp_path.iterdir()) == {profile, output}


def test_standard_output_past_the_file_size_limit(tmp_path):
    with (tmp_path / "out").open("w") as output:
        assert "ulimit -f" in past_the_file_size_limit(
            "show", branches(tmp_path / "in", {"f": [30, 10]}), stdout=output)


@pytest.mark.parametrize("action", [signal.SIG_DFL, signal.SIG_IGN])
def test_a_recorded_program_meets_that_limit_as_it_would_alone(tmp_path, action):
    command = "grep", "SigIgn", "/proc/self/status"
    options = {"preexec_fn": lambda: signal.signal(signal.SIGXFSZ, action), "env": NO_LEAK_CHECK}
    recorded = pgokit("record", "--software", "-o", tmp_path / "out", *command, status=None,
                      **options)
    assert recorded.stdout == run(*command, **options).stdout
