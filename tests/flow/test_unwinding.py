"""Made-up call chains of tests/programs/callers.s, with exact contexts and counts."""
import pytest

from support.callers import AS_UNWOUND, counts, spin
from support.profiles import parse_llvm

IN_INNER = "inner.loop outer.inner.back main.first.back"
ONE_TURN = {"2": 1}


def fates(result):
    return {key: count for key, count in result.report["call_chains"].items() if count}


def test_each_chain_is_a_context(callers):
    result = callers.convert(
        callers.sample(IN_INNER, *spin("inner"), times=5),
        callers.sample("inner.loop outer.inner.back main.second.back", *spin("inner"), times=7))
    assert counts(result) == {"main:2 @ outer:2 @ inner": {"2": 5},
                              "main:3 @ outer:2 @ inner": {"2": 7}}
    assert fates(result) == {"seen": 12} and result.findings == []


def test_calls_and_returns_are_undone(callers):
    """The older call of outer is from another place than the one that the chain shows."""
    result = callers.convert(callers.sample(
        "inner.loop outer.inner.back main.second.back",
        "main.first outer", "outer.inner inner", "inner.ret outer.inner.back", "outer.self outer",
        "outer.quit outer.pop", "outer.ret outer.self.back", "outer.leave outer.pop",
        "outer.ret main.first.back", "main.second outer", "outer.inner inner",
        "inner.repeat inner.loop"))
    assert counts(result) == {
        "main": {"2": 1, "3": 1},
        "main:2 @ outer": {"1": 1, "2": 1, "3": 1, "6": 1},
        "main:2 @ outer:2 @ inner": {"1": 1, "2": 1},
        "main:2 @ outer:3 @ outer": {"1": 1},
        "main:3 @ outer": {"1": 1, "2": 1},
        "main:3 @ outer:2 @ inner": {"1": 1, "2": 1},
    }
    profile = parse_llvm(result.text)
    assert profile["[main]"].calls == {("2", "outer"): 1, ("3", "outer"): 1}
    assert profile["[main:3 @ outer]"].head == 1
    assert fates(result) == {"seen": 1, "checked": 1}


@pytest.mark.parametrize("place", ["inner", "inner.pushed", "inner.pop", "inner.ret"])
def test_a_sample_in_a_prologue_or_epilogue_is_dropped(callers, place):
    at_edge = callers.sample(f"{place} main.first.back", *spin("inner"), times=3)
    result = callers.convert(at_edge, callers.sample(IN_INNER, *spin("inner")))
    assert counts(result) == {"main:2 @ outer:2 @ inner": ONE_TURN}
    assert fates(result) == {"seen": 4, "in_prologue_or_epilogue": 3}

    assert "--ignore-call-chains" in callers.toy.refusal(
        "empty-profile", callers.script(at_edge), format="llvm")
    assert counts(callers.convert(at_edge, options=("--ignore-call-chains",))) == {
        "inner": {"2": 3}}


@pytest.mark.parametrize("leaf", ["outer.body", "library"])
@pytest.mark.parametrize(("good", "findings"), [(10, []), (9, ["inconsistent-call-chains"])])
def test_a_chain_that_starts_elsewhere_is_left_out(callers, leaf, good, findings):
    result = callers.convert(callers.sample(f"{leaf} main.first.back", *spin("inner")),
                             callers.sample(IN_INNER, *spin("inner"), times=good))
    assert counts(result) == {"inner": ONE_TURN, "main:2 @ outer:2 @ inner": {"2": good}}
    assert fates(result) == {"seen": good + 1, "inconsistent": 1}
    assert result.findings == findings


def test_a_chain_is_cut_at_an_address_that_follows_no_call(callers):
    result = callers.convert(callers.sample(
        "inner.loop outer.inner.back main.body main.first.back", *spin("inner")))
    assert counts(result) == {"outer:2 @ inner": ONE_TURN}
    assert fates(result) == {"seen": 1, "truncated": 1}


@pytest.mark.parametrize(("recursions", "outermost", "truncated"), [
    (254, "main:2 @ ", 0), (255, "", 1), (20000, "", 1)])
def test_a_chain_is_cut_at_256_callers(callers, recursions, outermost, truncated):
    chain = f"inner.loop outer.inner.back {'outer.self.back ' * recursions} main.first.back"
    result = callers.convert(callers.sample(chain, *spin("inner")),
                             options=(*AS_UNWOUND, "--compress-recursion", 0))
    assert counts(result) == {
        outermost + "outer:3 @ " * min(recursions, 255) + "outer:2 @ inner": ONE_TURN}
    assert result.report["call_chains"]["truncated"] == truncated


def test_returns_cannot_take_a_context_past_1024_callers(callers):
    returns = ["outer.leave outer.pop", "outer.ret outer.self.back"] * 1500
    result = callers.convert(callers.sample("outer.self.back", *returns),
                             options=(*AS_UNWOUND, "--compress-recursion", 0))
    assert max(name.count("@") for name in counts(result)) == 1024


@pytest.mark.parametrize(("options", "context"), [
    ((), "main:2 @ outer:3 @ outer:4 @ outer:2 @ inner"),
    (("--compress-recursion", 1), "main:2 @ " + 2 * "outer:3 @ outer:4 @ " + "outer:2 @ inner"),
    (("--compress-recursion", 0),
     "main:2 @ outer:3 @ " + 2 * "outer:3 @ outer:4 @ " + "outer:2 @ inner"),
    (("--context-depth", 2), "outer:4 @ outer:2 @ inner"),
    (("--context-depth", 0), "inner"),
    (("--chain-depth", 3), "outer:3 @ outer:4 @ outer:2 @ inner"),
    (("--chain-depth", 0), "inner"),
])
def test_shortening(callers, options, context):
    cycles = "outer.again.back outer.self.back " * 2
    sample = callers.sample(f"inner.loop outer.inner.back {cycles} outer.self.back main.first.back",
                            *spin("inner"))
    assert counts(callers.convert(sample, options=AS_UNWOUND + options)) == {context: ONE_TURN}


def test_branches_before_an_impossible_line_lose_their_callers(callers):
    result = callers.convert(callers.sample(IN_INNER, *spin("callback"), *spin("inner")))
    assert counts(result) == {"main:2 @ outer:2 @ inner": ONE_TURN, "callback": ONE_TURN}
    assert fates(result) == {"seen": 1, "derailed": 1}


def test_a_context_starts_afresh_after_a_call_without_a_probe(callers):
    result = callers.convert(callers.sample(
        "inner.loop outer.inner.back main.unprobed.back main.first.back", *spin("inner")))
    assert counts(result) == {"outer:2 @ inner": ONE_TURN}


@pytest.mark.parametrize("function", ["inner", "callback"])
def test_the_caller_of_a_library_keeps_its_callers_across_a_callback(callers, function):
    """`callback` starts right after a call, so that entering it looks like a return."""
    result = callers.convert(callers.sample(
        f"{function}.loop library outer.library.back main.first.back",
        "main.first outer", "outer.skip outer.library", "outer.library library",
        f"library {function}", f"{function}.repeat {function}.loop"))
    assert counts(result) == {function: {"1": 1, "2": 1}, "main": {"2": 1},
                              "main:2 @ outer": {"1": 1}}


def test_a_library_that_hides_its_caller(callers):
    """Without a frame pointer there, the chain lacks outer, whose callers are still right."""
    result = callers.convert(callers.sample(
        "library main.first.back", "main.first outer", "outer.skip outer.library",
        "outer.library library", "library library"))
    assert counts(result) == {"main": {"2": 1}, "main:2 @ outer": {"1": 1}}
    assert fates(result) == {"seen": 1}


def tail_calls(callers, *options, two_ways=False):
    samples = [
        callers.sample("inner.loop main.hop.back", *spin("inner"), times=100),
        callers.sample("inner.loop main.fork.back", *spin("inner"), times=200),
        callers.sample("inner.body main.hop.back", "main.hop hop", "hop.jump inner"),
        callers.sample("hop.body main.fork.back", "main.fork fork", "fork.left hop"),
    ]
    if two_ways:
        samples.append(callers.sample("inner.body main.fork.back", "fork.right inner"))
    result = callers.convert(*samples, options=AS_UNWOUND + options)
    return {name: lines["2"] for name, lines in counts(result).items() if name.endswith("inner")}


def test_the_one_way_of_tail_calls_is_restored(callers):
    assert tail_calls(callers) == {"main:4 @ hop:2 @ inner": 100,
                                   "main:5 @ fork:2 @ hop:2 @ inner": 200}


def test_two_ways_of_tail_calls_are_not_guessed_at(callers):
    assert tail_calls(callers, two_ways=True) == {"main:4 @ hop:2 @ inner": 100,
                                                  "main:5 @ inner": 200}


def test_no_tail_calls(callers):
    assert tail_calls(callers, "--no-tail-calls") == {"main:4 @ inner": 100, "main:5 @ inner": 200}


@pytest.mark.parametrize(("frameless", "findings"), [(29, []), (30, ["no-frame-pointers"])])
def test_functions_without_a_frame_pointer(callers, frameless, findings):
    result = callers.convert(
        callers.sample("bare.loop", "main.bare bare", "bare.repeat bare.loop", times=frameless),
        callers.sample(IN_INNER, "outer.inner inner", *spin("inner"), times=100 - frameless))
    assert fates(result) == {"seen": 100, "checked": 100, "missing_caller": frameless,
                             "no_frame_pointer": frameless}
    assert result.findings == findings


def test_a_frame_that_is_set_up_late_is_no_cause_for_a_warning(callers):
    result = callers.convert(callers.sample("inner.loop main.first.back", "main.first outer",
                                            "outer.inner inner", *spin("inner")))
    assert counts(result)["main:2 @ outer"] == {"1": 1, "2": 1}
    assert fates(result) == {"seen": 1, "checked": 1, "missing_caller": 1}
    assert result.findings == []


def test_samples_without_a_chain_count_beside_those_with_one(callers):
    result = callers.convert(callers.sample(IN_INNER, *spin("inner")),
                             callers.sample("", *spin("inner"), times=2))
    assert counts(result) == {"main:2 @ outer:2 @ inner": ONE_TURN, "inner": {"2": 2}}


def test_memory_follows_distinct_contexts_not_samples(callers):
    def distinct(samples):
        report = callers.convert(*[callers.sample(IN_INNER, *spin("inner"))] * samples).report
        return report["distinct_contexts"], report["distinct_branches"]

    assert distinct(1) == distinct(1000) == (2, 2)


@pytest.mark.parametrize(("options", "cold"), [
    ((), {"inner": {"2": 3}}),
    (("--cold-frames", 2), {"outer:2 @ inner": {"2": 3}}),
    (("--trim-cold",), {}),
    (("--no-merge-cold", "--trim-cold"), {}),
])
def test_cold_contexts(callers, options, cold):
    result = callers.convert(
        callers.sample(IN_INNER, *spin("inner"), times=10000),
        callers.sample("callback.loop", *spin("callback"), times=5000),
        callers.sample("inner.loop outer.inner.back main.second.back", *spin("inner")),
        callers.sample("inner.loop outer.inner.back outer.self.back", *spin("inner"), times=2),
        options=("--no-preinliner", "--full-contexts", *options))
    assert counts(result) == cold | {"main:2 @ outer:2 @ inner": {"2": 10000},
                                     "callback": {"2": 5000}}
