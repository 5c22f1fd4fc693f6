"""Which event's samples are used, what each weighs, and how its call chain is read."""
import re
from collections import Counter
from dataclasses import replace

import pytest

from support import perfdata
from support.go import raw, stacks
from support.perfdata import DEFERRED, IN_KERNEL, IN_USER, KERNEL, USUAL_FIELDS, Event, Field
from support.toolbox import finding_ids, report, totals
from support.tools import convert, pgokit, run
from support.toy import PID, store, turns

KERNEL_CODE = 0xffff_ffff_8100_0000
TAKEN, MISSED = "br_inst_retired.near_taken:upp", "br_misp_retired.all_branches:upp"
CHAINED = Event(USUAL_FIELDS & ~Field.BRANCH_STACK | Field.CALLCHAIN)
CLOCK = replace(CHAINED, is_software=True)


def recording(toy, *names, fields=USUAL_FIELDS, codes=()):
    """Event N has 2**N samples, so that a count tells which were used."""
    events = [Event(fields | Field.IDENTIFIER, id=number + 1, type=4, config=code)
              for number, code in enumerate(codes or [1] * len(names))]
    samples = [toy.sample(event=event) for number, event in enumerate(events)
               for _ in range(2**number)]
    return perfdata.file([toy.mmap(event=events[0]), *samples], events,
                         features=perfdata.names_feature(names, events))


@pytest.mark.parametrize(("names", "used"), [
    ([TAKEN, MISSED], 1), ([MISSED, TAKEN], 2), (["cycles:P", "branch-misses"], 1),
    (["branches", "instructions", "cycles"], 1), ([TAKEN, "branches:u"], 1),
    (["my_own", "cache-misses", "br_inst_retired.near_call"], 1),
    (["cycles/period=9/u", "cycles:k", "dTLB-load-misses"], 3),
    (["cpu_core/cycles/u", "cpu_core/branch-misses/u", "cpu_atom/cycles/u"], 5),
])
def test_the_event_that_measures_frequency_is_chosen(toy, names, used):
    data = recording(toy, *names)
    for result in toy.convert(data), toy.convert(piped=data):
        assert (result.profile, result.findings) == (turns(used), ["unlike-events"])
        kept, left_out = result.message.split("Left out")
        for number, name in enumerate(names):
            assert f"{2**number} of {name}" in (kept if used >> number & 1 else left_out)


def test_events_without_names_go_by_their_numbers(toy):
    data = recording(toy, codes=[0x00c5, 0x20c4, 0x3c])
    assert toy.convert(data).profile == turns(2)
    assert toy.convert(data, options=("--event", "rc5")).profile == turns(1)


def test_plain_samples_go_by_time_or_instructions(toy):
    data = recording(toy, "page-faults", "cpu-clock", "branches", "task-clock",
                     fields=CHAINED.fields)
    assert re.fullmatch(r"E task-clock\nS \w+ 8\n",
                        toy.convert(data, options=["--ip-samples"]).text)


def test_an_event_can_be_named(toy, tmp_path):
    data = recording(toy, TAKEN, MISSED)
    for name in MISSED, "BR_MISP_RETIRED.ALL_BRANCHES":
        result = toy.convert(data, options=("--event", name))
        assert (result.profile, result.findings) == (turns(2), ["unlike-events"])
    assert f"1 of {TAKEN}" in toy.refusal("event-not-sampled", data, options=("--event", "cycles"))
    toy.refusal("event-not-sampled", toy.script(1), options=("--event", "cycles"))
    examined = report("doctor", "--event", MISSED, store(tmp_path / "data", data))
    assert [each["used"] for each in examined["events"]] == [False, True]


def test_text_and_counts_make_the_same_choice(toy, tmp_path):
    data = store(tmp_path / "data", recording(toy, MISSED, TAKEN))
    text = run("perf", "script", "-i", data, "--show-mmap-events", "-F", "event,ip,brstack").stdout
    assert toy.convert(text).profile == turns(2)
    pgokit("convert", "-f", "counts", "-o", tmp_path / "counts", data)
    assert toy.profile(tmp_path / "counts") == turns(2)
    toy.refusal("usage", tmp_path / "counts", options=("--event", MISSED))
    leaf = toy.addresses["leaf"]
    aggregated = f"E cache-misses\nS {leaf:x} 9\nE cycles\nS {leaf:x} 4\n"
    assert toy.convert(aggregated, options=["--ip-samples"]).text == f"E cycles\nS {leaf:x} 4\n"


def test_misses_count_only_for_lack_of_anything_better(toy, tmp_path):
    good, biased = recording(toy, TAKEN), recording(toy, MISSED, MISSED)
    alone = toy.convert(biased)
    assert (alone.profile, alone.findings) == (turns(3), ["biased-event"])
    assert toy.profile(biased, options=("--event", MISSED)) == turns(3)
    for order in (good, biased), (biased, good):
        result = toy.convert(*order)
        assert result.profile == turns(1) and "3 samples of" in result.stderr

    for name, data in ("good", good), ("biased", biased):
        pgokit("convert", "-f", "counts", "-o", tmp_path / name, "-", input=data, text=False)
    assert toy.convert(tmp_path / "biased", tmp_path / "good").profile == turns(1)
    refused = report("merge", "-o", tmp_path / "sum", tmp_path / "good", tmp_path / "biased",
                     status=2)
    assert finding_ids(refused) == ["unlike-profiles"]


class Runs:
    """Made-up perf.data of callers.s, into pprof."""
    def __init__(self, callers, folder):
        self.callers, self.folder, self.out = callers, folder, folder / "out"

    def sample(self, place, *chain, event=CHAINED, **options):
        ip, *frames = (each if isinstance(each, int) else self.callers.address(each)
                       for each in (place, *chain))
        return event.sample(PID, 5, [], ip=ip, chain=frames or [IN_USER, ip], **options)

    def deferred(self, cookie, *labels):
        return CHAINED.deferred(PID, 6, cookie, [self.callers.address(each) for each in labels])

    def store(self, name, *records, event=CHAINED):
        return store(self.folder / name,
                     perfdata.file([self.callers.toy.mmap(event=event), *records], [event]))

    def convert(self, *paths):
        """The same directly and by way of counts. Gives the findings."""
        binary, counts = self.callers.toy.path, self.folder / "counts"
        pgokit("convert", "-f", "counts", "--ip-samples", "-o", counts, *paths)
        convert(binary, "pprof", self.folder / "from-counts", counts)
        findings = finding_ids(convert(binary, "pprof", self.out, *paths))
        assert self.out.read_bytes() == (self.folder / "from-counts").read_bytes()
        return set(findings) - {"symbols-only", "no-call-chains"}


@pytest.fixture
def runs(callers, tmp_path):
    return Runs(callers, tmp_path)


def test_a_sample_weighs_its_period(runs):
    """Under -F the kernel starts with tiny periods, and shortens them while a thread sleeps."""
    runs.convert(runs.store("data", *[runs.sample("inner.loop", period=100)] * 90,
                            *[runs.sample("outer.body", period=8100)] * 10))
    assert stacks(runs.out) == {"inner": 10, "outer": 90}


def test_llvms_counts_go_by_periods_too(toy):
    def profile(*periods):
        places = [toy.base + toy.addresses[label] for label in ("calls", "body")]
        samples = [CHAINED.sample(PID, 2, [], ip=place, period=period)
                   for place, own in zip(places, periods) for period in own]
        return toy.convert(perfdata.file([toy.mmap(event=CHAINED), *samples], [CHAINED]),
                           format="llvm-text", options=["--ip-samples"]).text

    assert profile([10] * 3, [90]) == profile([30], [30] * 3) != profile([30] * 3, [30])


def test_clocks_of_different_rates_add_up_as_time(runs):
    def clocked(place, count, period):
        return runs.store(place, *[runs.sample(place, event=CLOCK, period=period)] * count,
                          event=CLOCK)

    runs.convert(clocked("inner.loop", 40, 250000), clocked("outer.body", 10, 4000000))
    header, _, values = raw(runs.out)
    assert "cpu/nanoseconds" in header
    assert sorted(values.values()) == [10, 40, 10**7, 4 * 10**7]
    assert stacks(runs.out) == {"inner": 10, "outer": 40}


def test_periods_of_unlike_events_are_not_compared(runs):
    runs.convert(runs.store("cycles", *[runs.sample("inner.loop", period=999)] * 3),
                 runs.store("clock", runs.sample("outer.body", event=CLOCK), event=CLOCK))
    assert stacks(runs.out) == {"inner": 3, "outer": 1}


def test_text_with_periods(runs):
    data = runs.store("data", *[runs.sample("inner.loop", period=100)] * 9,
                      runs.sample("outer.body", period=8100))
    text = run("perf", "script", "-i", data, "--show-mmap-events").stdout
    runs.convert(store(runs.folder / "text", text))
    assert stacks(runs.out) == {"inner": 1, "outer": 9}


@pytest.mark.parametrize(("place", "chain", "stack"), [
    ("inner.loop", "inner.repeat outer.inner.back main.first.back", "inner outer main"),
    ("outer.body", "inner.loop outer.inner.back main.first.back", "outer main"),
    ("inner.loop", "outer.self main.first.back", "inner outer main"),
    ("outer.body", "outer.skip outer.self.back main.first.back", "outer outer main"),
], ids=["further on", "after a call", "after a return", "recursion"])
def test_a_precise_sample_has_its_chain_from_a_little_later(runs, place, chain, stack):
    runs.convert(runs.store("data", runs.sample(place, IN_USER, *chain.split())))
    assert stacks(runs.out) == {stack: 1}


def test_the_kernel_between_a_sample_and_its_callers(runs):
    kernel = IN_KERNEL, KERNEL_CODE + 9, KERNEL_CODE + 99, IN_USER
    late = runs.sample("inner.loop", *kernel, "inner.repeat", "outer.inner.back", mode=KERNEL)
    page_fault = runs.sample(KERNEL_CODE, *kernel, "inner", "main.unprobed.back", mode=KERNEL)
    runs.convert(runs.store("data", late, page_fault))
    assert stacks(runs.out) == {"inner outer": 1, "[other code] inner main": 1}


def test_deferred_chains_join_their_samples(runs):
    def waits(cookie):
        return runs.sample("inner.loop", DEFERRED, cookie)

    in_system_call = runs.sample(KERNEL_CODE, IN_KERNEL, KERNEL_CODE, DEFERRED, 3, mode=KERNEL)
    filler = [perfdata.record(200, bytes(60000)), perfdata.ROUND] * 20
    assert runs.convert(runs.store(
        "data", waits(1), in_system_call, runs.deferred(2, "inner.loop", "main.unprobed.back"),
        runs.deferred(1, "inner.loop", "outer.inner.back"), waits(2), in_system_call, *filler,
        runs.deferred(3, "outer.body", "main.first.back"), waits(4))) == {"deferred-chains"}
    assert stacks(runs.out) == {"inner outer": 1, "inner main": 1, "[other code] outer main": 2,
                                "inner": 1}


def test_deferred_chains_join_across_the_files_of_a_folder(runs):
    """The thread has moved to another processor meanwhile."""
    busy = [perfdata.record(200, bytes(60000))] * 100
    folder = perfdata.folder(
        runs.folder / "folder", [runs.callers.toy.mmap(event=CHAINED)],
        [runs.sample("inner.loop", DEFERRED, 1), *busy],
        [*busy, runs.deferred(1, "inner.loop", "outer.inner.back")],
        compress=True, events=[CHAINED])
    assert runs.convert(folder, "-j", 8) == set() and stacks(runs.out) == {"inner outer": 1}


def test_samples_do_not_wait_for_ever(runs):
    first = runs.sample("inner.loop", DEFERRED, 0)[:-8]
    orphans = (first + perfdata.words(cookie) for cookie in range(1, 70001))
    runs.convert(runs.store("data", *orphans))
    assert Counter(totals(runs.out)) == {"inner": 70000}


def test_deferred_chains_give_branches_their_contexts(callers):
    event = Event(USUAL_FIELDS | Field.CALLCHAIN)
    frames = [callers.address(each) for each in ("inner.loop", "outer.inner.back")]
    spin = callers.toy.branches(*["inner.repeat inner.loop"] * 2)

    def profile(chain, *more):
        data = perfdata.file([callers.toy.mmap(event=event),
                              event.sample(PID, 5, spin, chain=chain), *more], [event])
        return callers.toy.convert(data, format="llvm-text",
                                   options=("--full-contexts", "--no-preinliner",
                                            "--no-merge-cold")).text

    deferred = profile([DEFERRED, 1], event.deferred(PID, 6, 1, frames))
    assert deferred == profile([IN_USER, *frames]) and "[outer:2 @ inner]" in deferred
