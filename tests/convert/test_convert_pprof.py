"""`convert -f pprof`: exact stacks from made-up recordings, and Go's runtime and compiler."""
import gzip
import re
import shutil

import pytest

from support import perfdata
from support.go import compilers_edges, frames, go, raw, stacks
from support.lcov import cover
from support.memory import peak_mib
from support.programs import PROGRAMS, WORKLOAD, build, build_id, record_workload
from support.toolbox import finding_ids, totals
from support.tools import convert, missing, pgokit, run
from support.toy import store

# Calls that Go inlines only if told to, or has inlined already.
HOT_CALLS = {("main.bulk.price", "main.scramble", 4), ("main.work", "main.bulk.price", 2),
             ("main.fold[go.shape.int]", "main.work.func1", 2), ("main.work.func1", "main.mix", 2)}


@pytest.fixture
def convert_callers(callers, tmp_path):
    """Of callers.s, which has only symbols."""
    def convert_callers(script):
        recording = store(tmp_path / "in", script)
        report = convert(callers.toy.path, "pprof", tmp_path / "out", recording)
        assert finding_ids(report) == ["symbols-only"]
        return stacks(tmp_path / "out")
    return convert_callers


def test_plain_samples_get_the_caller_that_frame_pointers_skip(callers, convert_callers):
    chains = {"inner.loop outer.inner.back main.first.back": 1,
              "inner.pushed main.first.back": 2, "inner.ret main.second.back": 4,
              "callback main.first.back": 8,  # outer's only indirect call must have led here
              "outer.body main.library.back": 16, "inner main.library.back": 32,
              "inner.loop main.hop.back": 64,  # a tail call leaves no frame
              "library outer.library.back main.first.back": 128}
    script = callers.script(*(callers.sample(chain, times=n) for chain, n in chains.items()))
    assert convert_callers(script) == {
        "inner outer main": 1 + 2 + 4 + 32, "callback outer main": 8, "outer main": 16,
        "inner main": 64, "[other code] outer main": 128}


def test_branches_share_instructions_out_among_callers(callers, convert_callers):
    def calls(site):
        return perfdata.script_line(callers.toy.branches(f"{site} inner", f"inner.ret {site}.back"))

    script = callers.script(3 * calls("outer.inner"), calls("main.unprobed"))
    assert convert_callers(script) == {"inner outer": 3 * 7, "inner main": 7}


def test_unpaired_ranges_and_branches_do_the_same(callers, convert_callers):
    at = callers.toy.addresses
    text = (f"F {at['inner']:x} {at['inner.ret']:x} 4\n"
            f"B {at['outer.inner']:x} {at['inner']:x} 3 0\n"
            f"B {at['main.unprobed']:x} {at['inner']:x} 1 0\n")
    assert convert_callers(text) == {"inner outer": 3 * 7, "inner main": 7}


def test_branches_mend_the_chain_of_a_prologue(callers, convert_callers):
    whole = callers.sample("inner.loop outer.inner.back main.first.back",
                           "outer.inner inner", "inner.repeat inner.loop")
    in_prologue = callers.sample("inner main.first.back", "main.first outer", "outer.inner inner")
    assert convert_callers(callers.script(whole, in_prologue)) == {
        "inner outer main": 5, "outer main": 6}


def test_deep_stacks_are_written_without_being_held(callers, tmp_path):
    def chain(number):
        calls = (["outer.self.back", "outer.again.back"][number >> bit & 1] for bit in range(11))
        return " ".join(["inner.loop outer.inner.back", *calls, *["outer.self.back"] * 240])

    branches = ["outer.inner inner", "inner.repeat inner.loop", "inner.repeat inner.loop"]
    script = callers.script(*(callers.sample(chain(n), *branches) for n in range(2048)))
    data, out = store(tmp_path / "in", script), tmp_path / "out"
    shallow, deep = (peak_mib("convert", "-b", callers.toy.path, "-f", "pprof", "-o", out,
                              "-j1", "--chain-depth", depth, data) for depth in (12, 256))
    assert deep < shallow + 5
    assert totals(out) == {"inner": 2048 * 7}
    assert len(gzip.decompress(out.read_bytes())) > 2**20  # and so has several chunks
    for jobs in 2, 5:
        convert(callers.toy.path, "pprof", tmp_path / "again", "-j", jobs, data)
        assert (tmp_path / "again").read_bytes() == out.read_bytes()


def test_a_c_program_has_its_mapping_and_llvm_symbolizers_frames(tmp_path):
    binary = build(tmp_path / "program", "gcc", "-O2", "-g", "-Wl,--build-id", *WORKLOAD)
    data = record_workload(tmp_path / "perf.data", binary)
    assert convert(binary, "pprof", tmp_path / "out", data)["findings"] == []
    _, (mapping,), values = raw(tmp_path / "out")
    assert f"{binary} {build_id(binary)} [FN][FL][LN][IN]" in mapping
    ours = {each.split()[0]: frames(each) for stack, _, _ in values for each in stack
            if not each.startswith("0x0 ")}
    listing = run("llvm-symbolizer", "--obj", binary, "--output-style=LLVM", *ours).stdout
    assert any(len(each) > 1 for each in ours.values())
    theirs = {address: named for address, text in zip(ours, listing.split("\n\n"))
              if (named := re.findall(r"(?m)^(\w+).*\n(\S+):(\d+):", text))}
    assert len(theirs) > 20
    assert {address: [frame[:3] for frame in ours[address]] for address in theirs} == theirs


@pytest.fixture(scope="module")
def orders(tmp_path_factory):
    binary = tmp_path_factory.mktemp("orders") / "orders"
    go("build", "-o", binary, PROGRAMS / "orders.go")
    return binary


@pytest.fixture(scope="module")
def clocked(orders):
    """One run, as perf and as Go's runtime saw it. That may sample only at the kernel's tick."""
    data, own = orders.with_name("perf.data"), orders.with_name("own.pprof")
    if run("perf", "record", "-e", "cpu-clock:u", "-g", "-o", data, orders, 10000, own,
           status=None).returncode:
        missing("the right to run perf record")
    return data, own


def clocked_findings(*arguments, **options):
    """Less those that perf really earns on a busy machine."""
    return [id for id in finding_ids(convert(*arguments, **options))
            if id not in ("lost-samples", "throttled")]


def check_that_go_optimises(profile, folder):
    edges = compilers_edges(profile)
    assert HOT_CALLS <= set(sorted(edges, key=edges.get)[-8:]), edges
    # `go build -pgo` would also rebuild the standard library, which takes minutes.
    said = go("build", f"-gcflags=-m -pgoprofile={profile}", "-o", folder / "built",
              PROGRAMS / "orders.go").stderr
    assert "inlining call to scramble" in said
    assert "PGO devirtualizing interface call chosen.price to bulk.price" in said


def test_go_does_neither_unasked(tmp_path):
    said = go("build", "-gcflags=-m", "-o", tmp_path / "built", PROGRAMS / "orders.go").stderr
    assert "inlining call to mix" in said
    assert "inlining call to scramble" not in said and "devirtualizing" not in said


def test_perfs_clock_gives_what_gos_runtime_does(orders, clocked, tmp_path):
    data, own = clocked
    out = tmp_path / "out"
    assert clocked_findings(orders, "pprof", out, data) == []
    check_that_go_optimises(out, tmp_path)
    ours, theirs = ({frame for stack, _, _ in raw(path)[2] for each in stack
                     for frame in frames(each) if frame[0].startswith("main.")}
                    for path in (out, own))
    functions = [{(name, file, start) for name, file, _, start in each} for each in (ours, theirs)]
    assert len(functions[1]) >= 6 and functions[0] == functions[1]
    assert HOT_CALLS <= set(compilers_edges(own))
    pgokit("merge", "-o", tmp_path / "both", out, own)


def test_the_binary_adds_to_coverage_what_was_not_sampled(orders, clocked):
    source = str(PROGRAMS / "orders.go")
    (bare, bare_findings), (whole, findings) = cover(clocked[1]), cover(clocked[1], "-b", orders)
    assert list(bare_findings) == ["hits-only"] and "hits-only" not in findings
    assert "binary-mismatch" not in findings and 0 in whole[source].lines.values()
    for field in "lines", "functions":
        assert getattr(bare[source], field) == {
            key: count for key, count in getattr(whole[source], field).items() if count}


@pytest.mark.parametrize("call_chains", [False, True])
def test_go_optimises_from_branches(orders, tmp_path, call_chains):
    data = record_workload(tmp_path / "perf.data", orders, call_chains=call_chains)
    for jobs in 1, 3:
        assert convert(orders, "pprof", tmp_path / f"{jobs}", "-j", jobs, data)["findings"] == []
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()
    check_that_go_optimises(tmp_path / "1", tmp_path)


def test_plain_samples_are_the_same_for_any_jobs(orders, clocked, tmp_path):
    for jobs in 1, 3:
        convert(orders, "pprof", tmp_path / f"{jobs}", "-j", jobs, clocked[0])
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()


def test_what_is_missing_is_told(orders, clocked, tmp_path):
    out, copy = tmp_path / "out", shutil.copy(orders, tmp_path)
    findings = clocked_findings(orders, "pprof", out, "--ignore-call-chains", clocked[0])
    assert findings == ["no-call-chains"] and stacks(out)["main.scramble"] > 0
    run("llvm-objcopy", "--strip-debug", copy)
    assert clocked_findings(copy, "pprof", out, clocked[0]) == ["symbols-only"]
    assert any(stack.startswith("main.scramble main.bulk.price") for stack in stacks(out))
    run("llvm-objcopy", "--strip-all", copy)
    assert clocked_findings(copy, "pprof", out, clocked[0], status=2) == ["no-symbols"]
