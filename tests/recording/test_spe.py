"""Arm SPE: packets made from the branches that ran under qemu-user, against the exact profile."""
import json
import random
import re
from collections import Counter
from dataclasses import replace

import pytest

from support import arm, perfdata, spe
from support.arm import PID
from support.perfdata import EVENT, ROUND, Branch, Event, Field, Filter
from support.profiles import agreement, assert_agreement, llvm_counts, read_fdata, read_llvm
from support.programs import symbols
from support.tools import convert, pgokit, run
from support.variants import PROBES, RELOCATIONS, Variant

pytestmark = pytest.mark.xdist_group("spe")
FLAGS = f"-fuse-ld=lld {RELOCATIONS} -fdebug-info-for-profiling"
OTHER = 77
NEOVERSE = {perfdata.Feature.CPUID: perfdata.text_feature("0x410fd0c0")}


class Subject:
    def __init__(self, flags, folders):
        self.binary = arm.recorded(Variant("clang", flags), folders).binary
        self.trace = arm.trace(self.binary)
        self.steps = list(self.trace.steps())
        self.folder = folders.mktemp("spe")
        self.start = [spe.CLOCK, spe.INFO, spe.EVENT.comm(PID, 0, is_exec=True),
                      *self.trace.mappings(event=spe.EVENT)]
        # A call that every test can count.
        entry = symbols(self.binary)["interpret"].start + self.trace.bias
        self.call = next((step.source, entry) for step in self.steps if step.target == entry)

    def store(self, records, events=(spe.EVENT,)):
        (self.folder / "perf.data").write_bytes(perfdata.file(records, events, features=NEOVERSE))
        return self.folder / "perf.data"

    def convert(self, format, records, *options, events=(spe.EVENT,), findings=()):
        output = self.folder / "profile"
        report = convert(self.binary, format, output, *options, self.store(records, events))
        assert [each["id"] for each in report["findings"]] == list(findings)
        return output

    def calls(self, records, *options, events=(spe.EVENT,), **more):
        """How often the call was counted. A pipe must give the same."""
        output = self.convert("bolt", records, *options, events=events, **more)
        piped = pgokit("convert", "-b", self.binary, "-f", "bolt", "-o", "-", *options, "-",
                       input=perfdata.pipe(records, events), text=False).stdout
        assert piped == output.read_bytes()
        return sum(count for edge, count in read_fdata(output).items()
                   if (edge.target, edge.target_offset) == ("interpret", 0))

    def sampled(self, steps):
        return [*self.start, *arm.spe_data(steps)]

    def exact(self, format):
        """From branch stacks that overlap by one entry, which for that reason is left unnamed."""
        taken = [Branch(step.source, step.target) for step in self.steps if step.is_taken]
        samples = [EVENT.sample(PID, 2, [*taken[at:at + 30],
                                         *(Branch(last.source, 0) for last in taken[at + 30:][:1])])
                   for at in range(0, len(taken), 30)]
        return self.convert(format, self.trace.mappings() + samples, events=[EVENT])


@pytest.fixture(scope="module")
def subject(tmp_path_factory):
    return Subject(FLAGS, tmp_path_factory)


def known_edges(path):
    return Counter({edge: count for edge, count in read_fdata(path).items()
                    if edge.target != "[unknown]"})


@pytest.mark.parametrize("flags", [FLAGS, f"{FLAGS} {PROBES}"], ids=["lines", "probes"])
def test_every_branch_gives_the_exact_llvm_profile(flags, tmp_path_factory):
    subject = Subject(flags, tmp_path_factory)
    exact = llvm_counts(read_llvm(subject.exact("llvm")))
    assert exact.total() > 50000
    assert llvm_counts(read_llvm(subject.convert("llvm", subject.sampled(subject.steps)))) == exact


def test_every_branch_gives_the_exact_bolt_profile(subject):
    exact = known_edges(subject.exact("bolt"))
    records = subject.sampled(subject.steps)
    assert known_edges(subject.convert("bolt", records)) == exact
    run("perf2bolt", subject.binary, "--pa", "-p", subject.convert("bolt-preagg", records), "-o",
        subject.folder / "via")
    assert_agreement(known_edges(subject.folder / "via"), exact, 99.5)


def test_a_sample_of_the_branches_is_unbiased(subject):
    exact = known_edges(subject.exact("bolt"))
    some = random.Random(1).sample(subject.steps, len(subject.steps) // 4)
    profile = subject.convert("bolt", subject.sampled(some))
    scaled = Counter({edge: 4 * count for edge, count in known_edges(profile).items()})
    assert scaled.total() == pytest.approx(exact.total(), rel=0.01)
    assert agreement(scaled, exact) > 93
    result = run("llvm-bolt", subject.binary, "-data", profile, "-o", "/dev/null", "-report-stale")
    assert not re.search("stale|invalid", result.stdout + result.stderr)


def test_perf_reads_the_same_packets(subject):
    source, target = subject.call
    packets = (spe.operation(source, target, spe.RETIRED | spe.MISPREDICTED, 5, PID) + bytes(3)
               + spe.operation(2**64 - 0x1000, 2**64 - 0xffc, spe.RETIRED | spe.NOT_TAKEN,
                               more=spe.address(9, 1) + spe.address(1, 0x44, is_extended=True)))
    records = [*subject.start, spe.data(packets, cpu=0)]
    dump = run("perf", "report", "-D", "-i", subject.store(records)).stdout
    described = " ".join(dump.partition("ARM SPE data")[2].split())
    for text in [f"PC {source:#x} el0 ns=1", f"CONTEXT {PID:#x} el2", "B COND", "TS 5", "END",
                 "EV RETIRED MISPRED", f"TGT {target:#x} el0", "PC 0xfffffffffff000 el2",
                 "EV RETIRED NOT-TAKEN", "TGT 0x44"]:
        assert text in described
    assert "Bad packet" not in described
    assert subject.convert("bolt", records).read_text().split("\n")[0].endswith("interpret 0 1 1")


def test_perf_decodes_the_same_samples(subject):
    """Midway, an exec ends the mappings, so the times must agree too."""
    packets = b"".join(spe.operation(step.source, step.target, tick=tick, tid=PID)
                       for tick, step in enumerate(subject.steps[-4000:], 1))
    recording = subject.store([*subject.start, spe.data(packets, cpu=0),
                               spe.EVENT.comm(PID, spe.ZERO + spe.TICK * 2000 + 1, is_exec=True)])
    run("perf", "inject", "--itrace=i1i", "-i", recording, "-o", subject.folder / "injected")
    samples = []
    for each in recording, subject.folder / "injected":
        convert(subject.binary, "bolt", subject.folder / "out", "--ip-samples", each)
        samples.append((subject.folder / "out").read_text().splitlines()[1:])
    assert samples[0] == samples[1]
    assert 1900 < sum(int(line.split()[-1]) for line in samples[0]) <= 2000


@pytest.mark.parametrize("size", [1, 5, 8, 13, 64, 1000])
def test_records_may_be_split_anywhere(subject, size):
    odd = spe.address(9, 1) + b"\x7f" + b"\x01" * 8 + b"\x02\x00\x00\x20\x98\x01\x01"
    packets = b"".join(spe.operation(*subject.call, tid=PID, more=odd * (i % 2),
                                     tick=None if i % 3 else 5) + bytes(i % 5) for i in range(50))
    turns = zip(spe.in_parts(packets, size, cpu=0), spe.in_parts(packets, size, cpu=1))
    assert subject.calls([*subject.start, *(part for turn in turns for part in turn)]) == 100


def test_what_is_no_retired_branch_is_not_counted(subject):
    source, target = subject.call
    packets = (spe.operation(source, target) + spe.operation(source, target, events=0)
               + spe.operation(source) + spe.operation(source | 0xff << 48 | 1 << 63, target))
    records = [*subject.start, spe.data(packets, tid=PID)]
    assert subject.calls(records) == 1
    plain = subject.convert("bolt", records, "--ip-samples", findings=["plain-samples"]).read_text()
    assert re.fullmatch(r"no_lbr.*\n1 run_workload \w+ 2\n", plain)


def test_lost_and_cut_data(subject):
    one = spe.operation(*subject.call)
    parts = [spe.data(one * 2 + one[:12], tid=PID), spe.data(one[:-1] + one * 3, 4096, tid=PID)]
    assert subject.calls(subject.start + parts, findings=["lost-samples"]) == 5
    full = perfdata.record(spe.AUX, perfdata.words(0, 64, 1))
    assert subject.calls([*subject.start, full, spe.data(one, tid=PID)],
                         findings=["lost-samples"]) == 1
    whole = perfdata.pipe([*subject.start, spe.data(one * 8, tid=PID)], [spe.EVENT])
    (subject.folder / "cut").write_bytes(whole[:-len(one) - 3])
    report = convert(subject.binary, "bolt", subject.folder / "out", subject.folder / "cut")
    assert [each["id"] for each in report["findings"]] == ["truncated"]
    assert " interpret 0 0 6\n" in (subject.folder / "out").read_text()


def ticks(subject, times, **more):
    return b"".join(spe.operation(*subject.call, tick=tick, **more) for tick in times)


def test_context_packets_name_a_thread(subject):
    records = [*subject.start, spe.data(ticks(subject, [5, 6], tid=PID + 1)
                                        + ticks(subject, [7], tid=OTHER), cpu=0, tid=OTHER),
               spe.EVENT.fork(PID, 2, PID, tid=PID + 1), spe.EVENT.comm(OTHER, 2, False), ROUND]
    assert subject.calls(records) == subject.calls(records, "--pid", PID) == 2


@pytest.mark.parametrize("switches", [
    [spe.switch(spe.SWITCH, PID, 10, 1), spe.switch(spe.SWITCH, OTHER, 20, 1)],
    [spe.switch(spe.ITRACE_START, PID, 10, 1, PID),
     spe.switch(spe.SWITCH_CPU_WIDE, PID, 20, 1, OTHER, spe.SWITCH_OUT)]], ids=["task", "cpu"])
def test_switches_tell_who_ran(subject, switches):
    records = [*subject.start, *switches, spe.switch(spe.SWITCH, OTHER, 12, 0)]
    assert subject.calls([*records, spe.data(ticks(subject, range(1, 40)), cpu=1)]) == 10
    untimed = spe.data(ticks(subject, [None]), cpu=1)
    assert subject.calls([*records, spe.switch(spe.SWITCH, PID, 30, 1), untimed],
                         findings=["ambiguous-process"]) == 1


def test_times_follow_an_exec(subject):
    assert subject.calls([*subject.start, spe.data(ticks(subject, range(1, 40)), tid=PID), ROUND,
                          spe.EVENT.comm(PID, spe.ZERO + spe.TICK * 8, is_exec=True)]) == 7


def test_a_recording_without_times(subject):
    records = [spe.CLOCK, spe.INFO, *subject.trace.mappings(event=spe.UNTIMED),
               spe.data(ticks(subject, [9, None]), tid=PID), spe.UNTIMED.comm(PID, 0, True),
               spe.data(ticks(subject, [1]), 4096, tid=PID)]
    assert subject.calls(records, events=[spe.UNTIMED]) == 2


def test_injected_samples(subject):
    """Their attributes are as in perf's arm_spe_synth_events."""
    made = Event(spe.EVENT.fields | Field.ADDR | Field.WEIGHT | Field.DATA_SRC | Field.PERIOD
                 | Field.BRANCH_STACK, Filter.HW_INDEX, id=2, period=1)
    again = replace(made, id=3, config=1)
    steps = subject.steps[-3000:]
    injected = [event.sample(PID, 2, [Branch(0, 0x1234),
                                      Branch(step.source, step.target, (not step.is_taken) << 33)],
                             ip=step.source) for step in steps for event in (made, again)]
    expected = subject.convert("bolt", subject.sampled(steps)).read_text()
    for records in subject.start[2:] + injected, subject.sampled(steps) + injected:
        assert subject.convert("bolt", records,
                               events=[spe.EVENT, made, again]).read_text() == expected


def test_doctor(subject):
    recording = subject.store(subject.sampled(subject.steps))
    for binary in [], ["-b", subject.binary]:
        report = json.loads(pgokit("doctor", recording, *binary, "--json").stdout)
        assert report["verdict"] != "unusable" and report["branch_entries"] == len(subject.steps)
    loads = subject.store([*subject.start, spe.data(spe.operation(subject.call[0]), tid=PID)])
    assert "branch_filter=1" in pgokit("doctor", loads, status=1).stdout


def test_kernel_addresses_get_their_top_byte_back(subject):
    in_kernel = spe.operation(0xffff_8000_0800_1000, 0xffff_8000_0800_2000)
    recording = subject.store([*subject.start,
                               spe.data(in_kernel * 3 + spe.operation(*subject.call), tid=PID)])
    assert re.search(r"75.0% +\[kernel\]", pgokit("doctor", recording).stdout)
