"""`convert -f symbol-order` and `-f call-graph`, and what the linkers do with them."""
from collections import Counter

import pytest

from support.exact import run_exactly
from support.programs import WORKLOAD, build, record_workload, symbols
from support.toolbox import finding_ids, report
from support.tools import convert, pgokit, run
from support.toy import store
from support.variants import FRAMES

LINKER_OPTIONS = {"lld": "--symbol-ordering-file=", "gold": "--section-ordering-file=", "bfd": "-T"}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("order")
    objects = [build(folder / f"{name}.o", "gcc", "-O2", "-ffunction-sections", *FRAMES.split(),
                     "-c", name) for name in WORKLOAD]
    binary = build(folder / "program", "gcc", *objects)
    exact = run_exactly(binary, 1)
    return binary, objects, exact, exact.save(folder / "run")


def calls_in(path):
    return {(caller, callee): int(count)
            for caller, callee, count in map(str.split, path.read_text().splitlines())}


@pytest.mark.parametrize("linker", LINKER_OPTIONS)
def test_each_linker_keeps_the_order(program, tmp_path, linker):
    binary, objects, _, recording = program
    convert(binary, "symbol-order", tmp_path / "names", recording)
    convert(binary, "symbol-order", tmp_path / "order", "--linker", linker, recording)
    places = symbols(build(tmp_path / "result", "clang", *objects, f"-fuse-ld={linker}",
                           f"-Wl,{LINKER_OPTIONS[linker]}{tmp_path / 'order'},--fatal-warnings"))
    own = run("llvm-nm", "--just-symbol-name", "--defined-only", *objects).stdout.split()
    names = [name for name in (tmp_path / "names").read_text().split()
             if own.count(name) == 1]
    if linker != "lld":
        names.sort(key=lambda name: name == "note_overflow")  # which is in .text.unlikely
    starts = [places[name].start for name in names]
    assert len(names) > 5 and starts == sorted(starts)
    assert names != sorted(names, key=lambda name: symbols(binary)[name].start)
    assert report("overlap", tmp_path / "names", tmp_path / "order")["overlap"] == 100


def test_what_no_linker_moves_is_left_out(program, tmp_path):
    binary, _, exact, recording = program
    fixed = {symbols(binary)[name].start for name in ("_init", "_fini")}
    assert fixed <= {target for _, target, _ in exact.traces}
    convert(binary, "symbol-order", tmp_path / "names", recording)
    names = set((tmp_path / "names").read_text().split())
    assert "_start" in names and not names & {"_init", "_fini"}
    samples = store(tmp_path / "samples", f"E cycles\nS {min(fixed):x} 9\n")
    assert finding_ids(report("convert", "-b", binary, "-f", "symbol-order", "-o", tmp_path / "out",
                              samples, status=2))[-1] == "empty-profile"


def test_the_call_graph_has_every_call(program, tmp_path):
    binary, objects, exact, recording = program
    functions = symbols(binary)
    # Two functions are called `helper`.
    entries = {place.start: name for name, place in functions.items() if name != "helper"}
    expected = Counter()
    for (source, target, _), count in exact.traces.items():
        for caller in (name for name, place in functions.items() if source in place):
            if caller not in ("helper", entries.get(target)) and target in entries:
                expected[caller, entries[target]] += count
    convert(binary, "call-graph", tmp_path / "calls", recording)
    assert len(expected) > 5 and expected == {
        pair: count for pair, count in calls_in(tmp_path / "calls").items()
        if pair[0] != pair[1] and all(functions.get(name) for name in pair)
        and "helper" not in pair}
    linked = [symbols(build(tmp_path / "result", "clang", *objects, "-fuse-ld=lld", *flags))
              for flags in ([], [f"-Wl,--call-graph-ordering-file={tmp_path / 'calls'}"])]
    assert linked[0] != linked[1]


def test_plain_samples_give_only_calls_that_happen(program, tmp_path):
    binary, _, _, whole = program
    recording = record_workload(tmp_path / "perf.data", binary, call_chains=True)
    convert(binary, "call-graph", tmp_path / "exact", whole)
    convert(binary, "call-graph", tmp_path / "sampled", "--ip-samples", recording)
    exact, sampled = calls_in(tmp_path / "exact"), calls_in(tmp_path / "sampled")
    # A tail call leaves no frame.
    assert sum(sampled[pair] for pair in sampled if pair in exact) > 0.7 * sum(sampled.values())
    assert len(sampled) > 3


def test_samples_without_chains_go_by_density(toy, tmp_path):
    samples = store(tmp_path / "samples", "E cycles\n" + "".join(
        f"S {toy.addresses[name]:x} {count}\n" for name, count in [("main", 9), ("leaf", 8)]))
    assert toy.convert(samples, format="symbol-order").text == "leaf\nmain\n"
    assert "symbol-order" in toy.refusal("empty-profile", samples, format="call-graph",
                                         options=("--ip-samples",))


def test_an_unknown_linker_is_refused(toy, tmp_path):
    assert finding_ids(report("convert", "-b", toy.path, "-f", "symbol-order", "--linker", "mold",
                              "-o", tmp_path / "out", "none", status=2)) == ["usage"]
    assert "-f symbol-order" in pgokit("convert", "-b", toy.path, "-f", "bolt", "--linker", "lld",
                                       "-o", tmp_path / "out", "none", status=2).stderr


@pytest.mark.parametrize("linker", ["bfd", "gold"])
def test_cold_parts_that_only_the_next_build_has_stay_out_of_the_way(tmp_path, linker):
    source = store(tmp_path / "two.c", "#include <stdlib.h>\n" + "".join(
        f"int {name}(int x) {{ if (x == {ord(name)}) abort(); return x + 1; }}\n" for name in "fg")
        + "int main(int n, char **words) { return f(g(n)) == 0; }\n")
    flags = "-O2", "-fno-inline", "-ffunction-sections", f"-fuse-ld={linker}", source
    whole = build(tmp_path / "whole", "gcc", *flags, "-fno-reorder-blocks-and-partition")
    convert(whole, "symbol-order", tmp_path / "order", "--linker", linker,
            run_exactly(whole).save(tmp_path / "run"))
    places = symbols(build(tmp_path / "split", "gcc", *flags,
                           f"-Wl,{LINKER_OPTIONS[linker]}{tmp_path / 'order'}"))
    assert max(places[name].start for name in "fg") < min(places[f"{name}.cold"].start
                                                          for name in "fg")
