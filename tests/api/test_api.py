"""The shared library, through tests/tools/call_library.c. The command is the reference."""
import re

import pytest

from support import perfdata
from support.callers import spin
from support.programs import PROGRAMS
from support.toolbox import branches, counters, report, totals
from support.tools import BUILD, ROOT, built, pgokit, run
from support.toy import BUILD_ID, OTHER_BUILD_ID, store

LIBRARY = BUILD / "src/api/libpgokit.so"
HEADER = ROOT / "include/pgokit/pgokit.h"


def call(*arguments, **fields):
    """The printed rows, by their first word."""
    done = run(built("tests/tools/call_library"),
               *(f"{name}={value}" for name, value in fields.items()), *arguments)
    assert done.stderr == ""
    rows = {}
    for role, *row in (line.split("\t") for line in done.stdout.splitlines()):
        rows.setdefault(role, []).append(row)
    assert set(rows) <= {"error", "finding", "profile", "function", "overlap"}
    return rows


def refusal(*arguments, **fields):
    ((id, severity, _, fix),) = call(*arguments, **fields)["error"]
    assert severity == "error" and fix
    return id


def same_as_command(rows, expected):
    assert [row[:3] for row in rows.get("error", []) + rows.get("finding", [])] == [
        [each["id"], each["severity"], each["message"]] for each in expected["findings"]]


@pytest.fixture
def recording(toy, tmp_path):
    return store(tmp_path / "perf.data", perfdata.file(
        [*toy.records(3), toy.mmap(pid=7), toy.sample(pid=7)]))


@pytest.fixture
def pair(tmp_path):
    return (branches(tmp_path / "a", {"f": [30, 10], "g": [60]}),
            branches(tmp_path / "b", {"f": [10, 70], "g": [120]}))


@pytest.mark.parametrize(("format", "fields", "options"), [
    ("llvm", {}, ""), ("bolt", {"jobs": 2}, "-j2"), ("pprof", {}, ""),
    ("llvm-text", {"pid": 7}, "--pid 7"), ("gcc", {"gcc_version": 16}, "--gcc-version 16"),
    ("llvm-text", {"flags": 2}, "--ip-samples"), ("llvm", {"flags": 8}, "--md5"),
    ("llvm", {"flags": 16}, "--symbol-list")])
def test_convert(toy, recording, tmp_path, format, fields, options):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    same_as_command(call("convert", toy.path, format, ours, recording, **fields), report(
        "convert", "-b", toy.path, "-f", format, "-o", theirs, *options.split(), recording))
    assert ours.read_bytes() == theirs.read_bytes()


def test_counts_need_no_binary(toy, recording, tmp_path):
    assert "error" not in call("convert", "null", "counts", tmp_path / "counts", recording)
    for source in recording, tmp_path / "counts":
        assert "error" not in call("convert", toy.path, "bolt", f"{source}.fdata", source)
    assert (tmp_path / "counts.fdata").read_text() == (tmp_path / "perf.data.fdata").read_text()


def test_call_chains_are_used_unless_ignored(callers, tmp_path):
    astray = callers.sample("outer.body main.library.back", *spin("inner"))
    arguments = callers.toy.path, "llvm", tmp_path / "out", store(tmp_path / "script",
                                                                  callers.script(astray))
    for flags, is_used in (0, True), (4, False):
        assert ("call chains" in str(call("convert", *arguments, flags=flags))) == is_used


def test_debug_files(toy, recording, tmp_path):
    id = BUILD_ID.hex()
    debug = tmp_path / f"debug/.build-id/{id[:2]}/{id[2:]}.debug"
    debug.parent.mkdir(parents=True)
    run("objcopy", "--only-keep-debug", toy.path, debug)
    run("objcopy", "--strip-debug", toy.path, tmp_path / "toy")
    arguments = "convert", tmp_path / "toy", "llvm", tmp_path / "out", recording
    assert "error" in call(*arguments)
    assert "error" not in call(*arguments, debug_file=debug)
    assert "error" not in call(*arguments, debug_dir=tmp_path / "debug")


def test_the_linker_and_the_original(toy, recording, tmp_path):
    arguments = "convert", toy.path, "symbol-order", tmp_path / "out", recording
    assert "error" not in call(*arguments, linker="gold")
    assert ".text.leaf\n" in (tmp_path / "out").read_text()
    assert "BOLT has not rewritten" in str(call(*arguments, original=toy.path)["error"])


def test_a_failure_has_its_id_and_keeps_the_output(toy, tmp_path):
    data = store(tmp_path / "data",
                 perfdata.file([toy.mmap(build_id=OTHER_BUILD_ID), toy.sample()]))
    output = store(tmp_path / "out", "earlier")
    assert refusal("convert", toy.path, "bolt", output, data) == "build-id-mismatch"
    assert output.read_text() == "earlier"
    assert "error" not in call("convert", toy.path, "bolt", output, data, flags=1)


def test_open(tmp_path):
    path = counters(tmp_path / "a", {("idle", 1): [0], ("f", 7): [3, 4], ("f", 8): [90]})
    assert call("open", path) == {
        "profile": [[report("show", path)["format"], "97"]],
        "function": [["f", "8", "90"], ["f", "7", "7"], ["idle", "1", "0"]]}
    assert refusal("open", tmp_path / "absent") == "io"


def test_merge(pair, tmp_path):
    output = tmp_path / "sum"
    for fields, expected in [({}, (120, 180)), ({"weights": 31}, (200, 300)),
                             ({"flags": 1, "jobs": 2}, (160, 240))]:
        assert call("merge", output, *pair, **fields) == {}
        assert totals(output) == dict(zip("fg", expected))


def test_merge_for_another_release_with_conflicts(tmp_path):
    inputs = [counters(tmp_path / "a", {("f", 1): [1, 2]}),
              counters(tmp_path / "b", {("f", 1): [5]})]
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    rows = call("merge", ours, *inputs, format="llvm-instr", llvm_version=14)
    same_as_command(rows, report("merge", "-o", theirs, "-f", "llvm-instr", "--llvm-version", 14,
                                 *inputs))
    assert rows["finding"][0][0] == "conflicts" and ours.read_bytes() == theirs.read_bytes()


def test_overlap(pair):
    assert call("overlap", *pair) == {"overlap": [["75"]]}
    assert call("overlap", *pair, flags=1) == {"overlap": [["100"]]}


def test_a_binary_is_passed_on(pair, tmp_path):
    for arguments in ("open", pair[0]), ("overlap", *pair), ("merge", tmp_path / "sum", *pair):
        assert call(*arguments, binary=pair[1]) != call(*arguments)


def test_an_older_struct_ends_early(pair, tmp_path):
    output = tmp_path / "sum"
    assert call("merge", output, *pair, size=16, flags=1, weights=31, format="unknown") == {}
    assert totals(output) == {"f": 160, "g": 240}


def test_structs_of_other_releases(toy, recording, pair, tmp_path):
    for arguments in [("convert", toy.path, "bolt", tmp_path / "out", recording), ("open", pair[0]),
                      ("merge", tmp_path / "out", *pair), ("overlap", *pair)]:
        usual = call(*arguments)
        assert "error" not in usual
        assert call(*arguments, size=8) == call(*arguments, size=256) == usual
        assert refusal(*arguments, size=256, later=1) == "unknown-option"
        if arguments[0] != "open":
            assert refusal(*arguments, flags=1 << 40) == "unknown-option"
        for size in 0, 12, 1 << 20:
            assert refusal(*arguments, size=size) == "usage"


def test_bad_arguments(toy, recording, pair, tmp_path):
    output = tmp_path / "out"
    converting = "convert", toy.path, "bolt", output, recording
    for function, *arguments in converting, ("open", pair[0]), ("merge", output, *pair), (
            "overlap", *pair):
        for at in range(len(arguments)):
            for bad in "null", "":
                assert refusal(function, *arguments[:at], bad, *arguments[at + 1:]) == "usage"
    assert refusal(*converting[:-1]) == refusal(*converting, pid=1 << 32) == "usage"
    assert refusal("merge", output) == refusal("merge", output, *pair, weights=10) == "usage"
    assert refusal("merge", pair[0].parent / "a", pair[0].parent) == "usage"
    assert not output.exists()


def symbols(*options):
    return [line.split()[-1] for line in run("nm", "-D", *options, LIBRARY).stdout.splitlines()]


def test_the_exported_symbols():
    """A released name stays here for good, with its version."""
    promised = {"PGOKIT_0.1": """convert error_destroy error_fix error_id error_message
        error_severity findings_at findings_create findings_destroy function_hash function_name
        function_total merge overlap profile_close profile_format profile_function_at profile_open
        profile_total version"""}
    exported = {f"pgokit_{name}@@{node}" for node in promised for name in promised[node].split()}
    assert set(symbols("--defined-only")) == exported | set(promised)
    assert set(re.findall(r"(pgokit_\w+)\(", HEADER.read_text())) == {
        name.split("@")[0] for name in exported}
    assert "[libpgokit.so.0]" in run("readelf", "--dynamic", LIBRARY).stdout


@pytest.mark.slow
def test_it_cannot_print_exit_or_keep_state():
    imported = {name.split("@")[0] for name in symbols("--undefined-only")}
    assert "malloc" in imported and not imported & set(
        """stdout stderr printf __printf_chk puts putchar perror exit _exit abort __assert_fail
        signal sigaction setlocale setenv setrlimit chdir umask mallopt fork""".split())
    listing = run("objdump", "--syms", LIBRARY).stdout
    variables, of_threads = (re.findall(rf"\s\.{kind}(?:data|bss)\t\w+ +(?:\.hidden )?(\S+)$",
                                        listing, re.M)
                             for kind in ("", "t"))
    # The file guard and the limit on workers, which are set only for the length of a call.
    assert sorted(of_threads) == ["current", "limit"]
    # Those of the compiler's own start-up code, and its note of the processor's features.
    assert variables and not [name for name in variables
                              if not name.startswith(("__", "completed.", "."))]


@pytest.mark.slow
def test_from_cpp_on_several_threads(toy, recording, tmp_path):
    strict = "-Wall", "-Wextra", "-Wpedantic", "-Werror"
    run("gcc", "-std=c99", *strict, "-fsyntax-only", "-x", "c", HEADER)
    run("g++", "-std=c++11", *strict, "-fvisibility=hidden", "-pthread", f"-I{ROOT}/include",
        PROGRAMS / "library_user.cpp", LIBRARY, f"-Wl,-rpath,{LIBRARY.parent}", "-o",
        tmp_path / "user")
    done = run(tmp_path / "user", toy.path, recording, cwd=tmp_path)
    assert done.stdout.split() == [pgokit("--version").stdout.split()[1], "100", "1", "0"]
    expected = pgokit("convert", "-b", toy.path, "-f", "llvm", "-o", "-", recording, text=False)
    assert [path.read_bytes() for path in tmp_path.glob("*.prof")] == 4 * [expected.stdout]
