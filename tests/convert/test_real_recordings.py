"""Ways of running a real program that a converter must see through, or refuse."""
from collections import Counter

import pytest

from support.peers import llvm_profgen, perf2bolt, perf_samples
from support.profiles import assert_agreement, copies, llvm_counts, read_fdata, read_llvm
from support.programs import record_workload
from support.tools import convert, run
from support.variants import RELOCATIONS, Variant, recorded

pytestmark = pytest.mark.xdist_group("real-recordings")


@pytest.fixture
def subject(tmp_path_factory):
    return recorded(Variant("clang", f"-fPIE -pie -fno-omit-frame-pointer {RELOCATIONS}"),
                    tmp_path_factory)


def converted(binary, format, output, *arguments):
    convert(binary, format, output, *arguments)
    return read_fdata(output) if format == "bolt" else read_llvm(output)


def calls(profile):
    """Unlike a line's count, which is the largest of its instructions', these add up."""
    return Counter({(*path, *call): count for path, copy in copies(profile).items()
                    for call, count in copy.calls.items()})


def test_two_processes_of_one_pie(subject, tmp_path):
    """llvm-profgen keeps one load address and so loses a process. It is right on each alone."""
    binary, output = subject.binary, tmp_path / "out"
    data = record_workload(tmp_path / "perf.data", "sh", "-c", '"$0" $1 & "$0" $1; wait', binary)
    pids = Counter(sample.pid for sample in perf_samples(data) if str(binary) in sample.files)
    assert len(pids) == 2 and min(pids.values()) >= 5

    all_calls, all_edges = Counter(), Counter()
    for pid in pids:
        theirs = read_llvm(llvm_profgen(binary, data, tmp_path / "theirs", "--pid", pid))
        ours = converted(binary, "llvm", output, "--pid", pid, data)
        assert_agreement(llvm_counts(ours), llvm_counts(theirs), 99.9)
        all_calls += calls(theirs)
        all_edges += converted(binary, "bolt", output, "--pid", pid, data)

    assert_agreement(calls(converted(binary, "llvm", output, data)), all_calls, 99.9)
    assert converted(binary, "bolt", output, data) == all_edges
    assert_agreement(all_edges, read_fdata(perf2bolt(binary, data, tmp_path / "theirs")), 99.5)


def test_several_recordings_add_up(subject, tmp_path):
    binary, output = subject.binary, tmp_path / "out"
    both = [subject.recording, record_workload(tmp_path / "second.data", binary)]
    first, second = (converted(binary, "bolt", output, each) for each in both)
    assert converted(binary, "bolt", output, *both) == first + second


def test_call_chains_can_be_ignored(subject, tmp_path):
    binary = subject.binary
    data = record_workload(tmp_path / "perf.data", binary, call_chains=True)
    script = tmp_path / "script"
    script.write_text(run("perf", "script", "-i", data, "--show-mmap-events", "--hide-call-graph",
                          "-F", "ip,brstack").stdout)
    run("llvm-profgen", "--binary", binary, "--perfscript", script, "-o", tmp_path / "theirs")
    ours = converted(binary, "llvm", tmp_path / "ours", "--ignore-call-chains", data)
    assert_agreement(llvm_counts(ours), llvm_counts(read_llvm(tmp_path / "theirs")), 99.9)
    assert_agreement(converted(binary, "bolt", tmp_path / "ours", data),
                     read_fdata(perf2bolt(binary, data, tmp_path / "theirs")), 99.5)


def test_a_binary_that_bolt_rewrote_without_its_table_is_refused(subject, tmp_path):
    fdata = perf2bolt(subject.binary, subject.recording, tmp_path / "fdata")
    rewritten = tmp_path / "rewritten"
    run("llvm-bolt", subject.binary, "-data", fdata, "-o", rewritten, "-reorder-blocks=ext-tsp")
    data = record_workload(tmp_path / "perf.data", rewritten)
    for format in ("bolt", "llvm"):
        report = convert(rewritten, format, tmp_path / "out", data, status=2)
        finding = report["findings"][-1]
        assert "BOLT" in finding["message"] and finding["fix"]
        assert not (tmp_path / "out").exists()
