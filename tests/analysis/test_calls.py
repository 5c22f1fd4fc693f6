"""The callers and callees that `show --function` lists, for each kind of profile."""
import json
import random
import re

import pytest

from kinds import pprof
from support import memprof
from support.go import go
from support.programs import build
from support.toolbox import finding_ids, report
from support.tools import pgokit, run, shared
from support.toy import store


def functions(path):
    return {each["name"]: each for each in report("show", path, "--function", ".")["calls"]}


def edges(path, *measures):
    """By caller and callee. Each must be listed alike from both of its ends."""
    listed = functions(path)
    down = {(name, call["name"]): tuple(call[each] for each in measures)
            for name, function in listed.items() for call in function["callees"]}
    assert down == {(call["name"], name): tuple(call[each] for each in measures)
                    for name, function in listed.items() for call in function["callers"]}
    return down


def peek(path):
    """pprof's flat and cumulative value of each function, and each call's weight and inlining."""
    text = go("tool", "pprof", "-symbolize=none", "-peek=.", "-nodefraction=0", "-edgefraction=0",
              "-unit=ns", path).stdout
    totals, calls = {}, {}
    for block in re.split(r"(?m)^-+\+-+\n", text)[2:-1]:
        node = re.search(r"(?m)^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+% +\| (.*)", block)
        name = re.sub(r" \((partial-)?inline\)$", "", node[3])
        totals[name] = int(node[1]), int(node[2])
        for weight, callee, inline in re.findall(r"(?m)(\d+)ns +\S+% \|   (.*?)( \(inline\))?$",
                                                 block[node.end():]):
            calls[name, callee] = int(weight), bool(inline)
    return totals, calls


def check_against_pprof(path):
    totals, calls = peek(path)
    assert len(calls) >= 5
    assert {name: (each["own"], each["cumulative"])
            for name, each in functions(path).items()} == totals
    assert {pair: (weight, inlined == weight)
            for pair, (weight, inlined) in edges(path, "weight", "inlined").items()} == calls


@pytest.mark.parametrize("name", ["corpus/pprof/mtg-a.pgo", "samples/go-pprof/a.pprof"])
def test_a_real_profile_has_the_figures_of_pprofs_peek(name):
    check_against_pprof(shared(name))


def test_random_recursion_has_the_figures_of_pprofs_peek(tmp_path):
    chance = random.Random(1)
    stacks = {tuple(f"{name}+1" for name in chance.choices(pprof.FUNCTIONS[:5], k=depth % 12 + 1)):
              chance.randint(1, 9) for depth in range(200)}
    (tmp_path / "a").write_bytes(pprof.encode(stacks))
    check_against_pprof(tmp_path / "a")


def test_recursion_counts_once(tmp_path):
    a, b, main = "main.a+1", "main.b+1", "main.main+1"
    (tmp_path / "a").write_bytes(pprof.encode({(b, a, b, a, a, main): 3, (a, main): 2}, period=10))
    assert edges(tmp_path / "a", "weight") == {
        ("main.main", "main.a"): (50,), ("main.a", "main.b"): (30,), ("main.b", "main.a"): (30,)}
    assert {name: (each["own"], each["cumulative"])
            for name, each in functions(tmp_path / "a").items()} == {
        "main.main": (0, 50), "main.a": (20, 50), "main.b": (30, 30)}


SAMPLED = """\
main:1000:1
 1: 100 emit:30 log:70
 2: parse:600
  1: 200 parse:5 emit:4
  2: emit:400
   1: 400
 3: emit:300
  1: 300
"""


def test_samples_of_inlined_calls_and_counts_of_call_targets_stay_apart(tmp_path):
    path = store(tmp_path / "a.prof", SAMPLED)
    assert edges(path, "weight", "inlined", "calls") == {
        ("main", "emit"): (300, 300, 30), ("main", "log"): (0, 0, 70),
        ("main", "parse"): (600, 600, 0), ("parse", "parse"): (0, 0, 5),
        ("parse", "emit"): (400, 400, 4)}


def test_the_text_of_a_function_that_was_only_inlined(tmp_path):
    path = store(tmp_path / "a.prof", SAMPLED)
    assert finding_ids(report("show", path, "--function", "parse")) == []
    lines = [" ".join(line.split()) for line in pgokit(
        "show", path, "--function", "parse").stdout.partition("Calls of parse\n")[2].splitlines()]
    assert lines[:8] == [
        "200 in itself", "600 with what is below it",
        "weight calls callers", "600 - main (inlined)", "- 5 parse",
        "weight calls callees", "400 4 emit (partly inlined)", "- 5 parse"]
    assert [line.split(":")[0] for line in lines[9:]] == ["Weight", "Calls"]


def test_full_contexts(tmp_path):
    text = "[main:3 @ a]:5:1\n 1: 5 b:2\n[main:3 @ a:1 @ b]:7:1\n 1: 7\n[c:1 @ b]:1:1\n 1: 1\n"
    assert edges(store(tmp_path / "a.prof", text), "weight", "inlined", "calls") == {
        ("main", "a"): (12, 0, 0), ("a", "b"): (7, 0, 2), ("c", "b"): (1, 0, 0)}


def test_contexts_that_are_also_in_their_base_weigh_as_those_that_are_not(tmp_path):
    plain = store(tmp_path / "plain", "[a]:1:1\n 1: 1\n[a:2 @ b]:2:1\n 1: 2 c:9\n"
                  "[a:2 @ b:2 @ a]:4:1\n 1: 4\n[a:2 @ b:2 @ a:2 @ b]:8:1\n 1: 8\n")
    run("llvm-profdata", "merge", "--sample", "--text", "--convert-sample-profile-layout=nest",
        "--generate-merged-base-profiles", plain, "-o", tmp_path / "nested")
    assert "!Attributes: 4" in (tmp_path / "nested").read_text()
    for path in plain, tmp_path / "nested":
        assert edges(path, "weight", "calls") == {
            ("a", "b"): (14, 0), ("b", "a"): (12, 0), ("b", "c"): (0, 9)}
        assert [functions(path)[name]["cumulative"] for name in "ab"] == [15, 14]


def test_bolts_returns_and_inner_branches_are_no_calls(tmp_path):
    path = store(tmp_path / "a.fdata",
                 "1 main 4 1 f 0 0 7\n1 main 9 1 f 0 0 1\n1 f 8 1 main 9 0 7\n"
                 "1 f 2 1 f 6 0 5\n1 f 8 0 [unknown] 0 0 3\n0 [unknown] 0 1 f 0 0 3\n")
    assert edges(path, "calls") == {("main", "f"): (8,), ("[unknown]", "f"): (3,)}


def test_bolts_two_formats_agree():
    """Only fdata names the stubs of the PLT."""
    fdata, yaml = (edges(shared(f"samples/bolt/w0.{ending}"), "calls")
                   for ending in ("fdata", "yaml"))

    def named(calls):
        return {tuple(re.split(r"[/(]", name)[0] for name in pair): count
                for pair, count in calls.items()
                if "[unknown]" not in pair and "@PLT" not in pair[1]}
    assert named(fdata) == named(yaml) != {}


def test_a_call_graph(tmp_path):
    assert edges(store(tmp_path / "a", "a b 3\nb b 2\na b 1\nc b 0\n"), "calls") == {
        ("a", "b"): (4,), ("b", "b"): (2,)}


def test_memprof_weighs_bytes(tmp_path):
    main, grow = memprof.Frame("main"), memprof.Frame("grow", is_inlined=True)
    text = memprof.yaml([memprof.Context([grow, memprof.Frame("load"), main], 64)])
    assert edges(store(tmp_path / "a.yaml", text), "weight", "inlined") == {
        ("main", "load"): (64, 0), ("load", "grow"): (64, 64)}


def test_iprof_weighs_its_contexts(tmp_path):
    text = json.dumps({
        "version": "1.0.0", "types": [{"id": 0, "name": "A"}, {"id": 1, "name": "void"}],
        "methods": [{"id": id, "name": name, "signature": [0, 1]} for id, name in enumerate("fg")],
        "callCountProfiles": [{"ctx": "1:0<0:4", "records": [5]}]})
    assert edges(store(tmp_path / "a.iprof", text), "weight", "inlined") == {
        ("A.f():void", "A.g():void"): (5, 5)}


@pytest.mark.parametrize("compiler, flags", [("gcc", ["-ftest-coverage"]), ("clang", [])])
def test_instrumentation_has_indirect_calls_into_other_files(compiler, flags, tmp_path):
    caller = store(tmp_path / "caller.c", """void a(void), b(void);
        void (*volatile table[])(void) = {a, a, b};
        int main(void) { for (int i = 0; i < 30; i++) table[i % 3](); }""")
    callees = store(tmp_path / "callees.c", "volatile int n; void a(void) { n++; }\n"
                    "void b(void) { n--; }")
    run(build(tmp_path / "program", compiler, "-O1", "-fprofile-generate", *flags, caller, callees),
        cwd=tmp_path)
    path = next(tmp_path.glob("*.profraw"), tmp_path)
    assert edges(path, "calls") == {("main", "a"): (20,), ("main", "b"): (10,)}
