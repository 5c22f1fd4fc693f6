"""--ip-samples: profiles from where the samples fell."""
from collections import Counter

import pytest

from support import perfdata
from support.peers import perf2bolt
from support.perfdata import USUAL_FIELDS, Event, Field
from support.profiles import agreement, assert_agreement, llvm_counts, parse_llvm, read_llvm
from support.programs import WORKLOAD, build, record_workload
from support.tools import convert, pgokit, run
from support.toy import PID
from support.variants import PROBES

PLAIN = Event(USUAL_FIELDS & ~Field.BRANCH_STACK)
OPTIONS = ("--ip-samples",)


def samples(toy, *labels, shift=0):
    return perfdata.file([toy.mmap(event=PLAIN), *(
        PLAIN.sample(PID, 2, [], ip=toy.base + toy.addresses[label] + shift) for label in labels)],
        [PLAIN])


def test_bolt_gets_each_address(toy):
    data = samples(toy, "body", "leaf", "body", "main")
    result = toy.convert(data, options=OPTIONS, format="bolt")
    assert result.text == "no_lbr cycles:\n1 main 0 1\n1 leaf 0 1\n1 leaf 4 2\n"
    assert result.findings == ["plain-samples"] and "slow code" in result.message

    aggregated = toy.convert(data, options=OPTIONS).text
    assert f"S {toy.addresses['body']:x} 2\n" in aggregated
    assert toy.convert(aggregated, options=OPTIONS, format="bolt").text == result.text


def test_events_are_named_in_any_order_of_recordings(toy):
    both = samples(toy, "body"), f"E cpu-clock\nS {toy.addresses['leaf']:x} 1\n"
    for recordings in both, both[::-1]:
        text = toy.convert(*recordings, *recordings, options=OPTIONS, format="bolt").text
        assert text.startswith("no_lbr cpu-clock: cycles:\n")


def test_pprof_says_that_it_leaves_them_out_beside_branches(toy):
    branches = perfdata.file(toy.records(2))
    result = toy.convert(samples(toy, *["body"] * 6), branches, format="pprof")
    assert result.findings == ["plain-samples"] and "75.0%" in result.message
    assert result.report["samples_in_binary"] == 2
    assert result.text == toy.convert(branches, format="pprof").text


def test_a_block_gets_the_mean_of_its_instructions(toy):
    """`again` has four instructions, across a call; `leaf` two, and `body` one."""
    text = toy.convert(samples(toy, "repeat", "again", "skips", "body"), options=OPTIONS,
                       format="llvm-text").text
    profile = parse_llvm(text)
    assert profile["main"].lines == {"1": 0, "2": 16, "3": 16, "4": 0}
    assert (profile["leaf"].lines, profile["leaf"].head) == ({"1": 16, "2": 32, "3": 0}, 16)


def test_text(toy):
    mapping = perfdata.script_mapping(PID, *toy.text(), toy.path)
    body, resume = (toy.base + toy.addresses[label] for label in ("body", "resume"))
    expected = toy.convert(samples(toy, "body", "body"), options=OPTIONS, format="bolt").text
    for text in 2 * f"{body:16x}\n", 2 * f"\n\t{body:16x}\n\t{resume:16x}\n", f"2\n {body:x}\n":
        assert (toy.convert(mapping + text, options=OPTIONS, format="bolt").text
                == expected.replace(" cycles:", ""))


def test_they_are_used_only_when_asked_for(toy):
    assert "--ip-samples" in toy.refusal("no-branch-stacks", samples(toy, "body"))


def test_another_build_is_refused(toy):
    assert "not at instructions" in toy.refusal(
        "code-mismatch", samples(toy, "main", "calls", shift=1), options=OPTIONS)


def read_no_lbr(path):
    header, *lines = path.read_text().splitlines()
    counts = Counter()
    for line in lines:
        place, count = line.rsplit(" ", 1)
        counts[place] += int(count)
    return header, counts


@pytest.mark.parametrize("flags", ["gcc -no-pie", "clang -fuse-ld=lld -Wl,--emit-relocs"])
def test_a_real_recording_agrees_with_perf2bolt(tmp_path, flags):
    binary = build(tmp_path / "program", *flags.split(), "-O2", *WORKLOAD)
    data = tmp_path / "perf.data"
    run("perf", "record", "-N", "-e", "cpu-clock:u", "-F", 10000, "-o", data, binary, 6000)
    convert(binary, "bolt", tmp_path / "ours", "--ip-samples", data)
    header, ours = read_no_lbr(tmp_path / "ours")
    their_header, theirs = read_no_lbr(perf2bolt(binary, data, tmp_path / "theirs", "-ba"))
    assert header == their_header and len(theirs) > 20
    assert_agreement(ours, theirs, 99.5)
    done = run("llvm-bolt", binary, "-data", tmp_path / "ours", "-o", tmp_path / "bolted")
    assert "non-empty execution profile" in done.stdout


@pytest.mark.parametrize("flags", ["-fdebug-info-for-profiling", PROBES])
def test_llvm_gets_the_shape_that_branches_give(tmp_path, flags):
    sources = "-O2", "-g", flags, *WORKLOAD
    binary = build(tmp_path / "program", "clang", *sources)
    data = record_workload(tmp_path / "perf.data", binary)
    shares = []
    for name, options in ("branches", ()), ("plain", OPTIONS):
        convert(binary, "llvm", tmp_path / name, data, *options)
        counts = llvm_counts(read_llvm(tmp_path / name))
        lines = Counter({key: count for key, count in counts.items() if key[-1][0].isdigit()})
        shares.append(Counter({key: lines[key] * 10**6 // lines.total() for key in lines}))
    assert agreement(*shares) > 40
    build(tmp_path / "rebuilt", "clang", *sources, f"-fprofile-sample-use={tmp_path / 'plain'}",
          "-Werror")
    assert pgokit("show", tmp_path / "plain").stdout.count("fibonacci") == 1
