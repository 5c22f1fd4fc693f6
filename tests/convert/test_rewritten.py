"""Recordings of binaries that BOLT rewrote, against perf2bolt and against runs of the original."""
import functools
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import arm
from support.bolt import rewrite, stale_percent
from support.exact import run_exactly
from support.peers import perf2bolt, with_short_stacks
from support.profiles import assert_agreement, copies, llvm_counts, parse_llvm, read_fdata
from support.programs import record_workload
from support.toolbox import finding_ids, report, totals
from support.tools import built, convert, run
from support.toy import store
from support.variants import FRAMES, PROBES, RELOCATIONS, Variant, case

VARIANTS = {
    "c": Variant("clang", f"{RELOCATIONS} {PROBES} {FRAMES}"),
    "clang++": Variant("clang++", f"{RELOCATIONS} -fdebug-info-for-profiling"),
    "g++": Variant("g++", RELOCATIONS),
}


def cases(*names):
    return pytest.mark.parametrize("name", [case(f"rewritten-{name}", name, slow=name == "clang++")
                                            for name in names])


@dataclass
class Pair:
    original: Path
    rewritten: Path
    original_run: Path  # every branch, as pre-aggregated text
    rewritten_run: Path
    recording: Path  # of the rewritten one


@functools.cache
def make_pair(name, parent):
    folder = parent / f"rewritten-{name}"
    folder.mkdir()
    original, rewritten = VARIANTS[name].build(folder / "original"), folder / "new-name"
    whole = run_exactly(original, 1).save(folder / "original.txt")
    convert(original, "bolt", folder / "fdata", whole)
    rewrite(original, folder / "fdata", rewritten, "--enable-bat")
    assert ".cold.0" in run("llvm-nm", rewritten).stdout
    return Pair(original, rewritten, whole, run_exactly(rewritten, 1).save(folder / "new.txt"),
                record_workload(folder / "perf.data", rewritten, rounds=500,
                                call_chains=name == "c"))


@pytest.fixture
def pair(name, tmp_path_factory):
    return make_pair(name, tmp_path_factory.getbasetemp())


def text(folder, binary, format, *arguments):
    convert(binary, format, folder / "profile", *arguments)
    return (folder / "profile").read_bytes().decode("latin-1")


@cases("clang++", "g++")
def test_fdata_is_perf2bolts(pair, tmp_path):
    recording = with_short_stacks(pair.recording, tmp_path / "short.data")
    assert text(tmp_path, pair.rewritten, "bolt", recording).startswith("boltedcollection\n")
    theirs = perf2bolt(pair.rewritten, recording, tmp_path / "theirs")
    assert_agreement(read_fdata(tmp_path / "profile"), read_fdata(theirs), 99.9)


@cases(*VARIANTS)
@pytest.mark.parametrize("format", ["bolt", "bolt-yaml"])
def test_nothing_is_stale_in_the_original(pair, tmp_path, format):
    convert(pair.rewritten, format, tmp_path / "profile", pair.rewritten_run)
    log = rewrite(pair.original, tmp_path / "profile", tmp_path / "again")
    assert stale_percent(log) == 0 and re.search(r": taken branches \(-", log)
    assert report("doctor", tmp_path / "profile", "-b", pair.original)["stale"]["share"] == 0


@cases(*VARIANTS)
def test_every_branch_of_a_run_gives_the_originals_own_profile(name, pair, tmp_path):
    moved = "--original", pair.original, pair.rewritten_run
    assert_agreement(*(llvm_counts(parse_llvm(text(tmp_path, binary, "llvm-text", *arguments)))
                       for binary, arguments in [(pair.rewritten, moved),
                                                 (pair.original, [pair.original_run])]), 99.99)
    for format in ["bolt", "call-graph"] + ["gcc"] * (name == "g++"):
        convert(pair.rewritten, format, tmp_path / "moved", *moved)
        convert(pair.original, format, tmp_path / "own", pair.original_run)
        assert report("overlap", tmp_path / "moved", tmp_path / "own")["overlap"] > 99.99


@cases("c")
def test_contexts_are_those_of_the_original(pair, tmp_path):
    options = "--no-preinliner", "--no-merge-cold"
    own = record_workload(tmp_path / "own.data", pair.original, call_chains=True)
    moved, own = (copies(parse_llvm(text(tmp_path, binary, "llvm-text", *options, *arguments)))
                  for binary, arguments in [
                      (pair.rewritten, ["--original", pair.original, pair.recording]),
                      (pair.original, [own])])
    weights = {path: sum(copy.lines.values()) for path, copy in moved.items()}
    assert max(map(len, weights)) >= 5
    assert sum(weights[path] for path in weights if path in own) > 0.97 * sum(weights.values())


@cases("c")
@pytest.mark.parametrize("format, options", [("pprof", []), ("llvm", ["--ip-samples"])])
def test_samples_stay_in_their_functions_also_through_counts(pair, tmp_path, format, options):
    report("convert", "-f", "counts", "-o", tmp_path / "counts", pair.recording)
    direct, stored = (text(tmp_path, pair.rewritten, format, "--original", pair.original, *options,
                           each) for each in (pair.recording, tmp_path / "counts"))
    assert direct == stored
    convert(pair.rewritten, "bolt", tmp_path / "fdata", "--ip-samples", pair.recording)
    convert(pair.rewritten, "bolt", tmp_path / "moved", "--ip-samples", "--original", pair.original,
            pair.recording)
    by_table, moved = (sorted(totals(tmp_path / each).values()) for each in ("fdata", "moved"))
    assert by_table == moved


@cases("g++")
def test_refusals(pair, tmp_path):
    def refusal(binary, *options, format="llvm", recording=pair.rewritten_run):
        result = report("convert", "-b", binary, "-f", format, "-o", tmp_path / "out", *options,
                        recording, status=2)
        assert not (tmp_path / "out").exists()
        return finding_ids(result)[0], result["findings"][0]["fix"]

    def changed(binary, *options):
        run("llvm-objcopy", *options, binary, tmp_path / "changed")
        return tmp_path / "changed"

    assert refusal(pair.rewritten) == (
        "bolted-binary", "add --original with the file that llvm-bolt was given")
    rewrite(pair.original, pair.original.with_name("fdata"), tmp_path / "bare")
    assert "--enable-bat" in refusal(tmp_path / "bare", format="bolt")[1]
    assert refusal(pair.original, "--original", pair.rewritten)[0] == "usage"
    assert refusal(pair.rewritten, "--original", pair.rewritten)[0] == "bolted-binary"
    other = VARIANTS["g++"].build(tmp_path / "other", "-O1")
    assert refusal(pair.rewritten, "--original", other)[0] == "build-id-mismatch"
    without_id = changed(other, "--remove-section=.note.gnu.build-id")
    assert refusal(pair.rewritten, "--original", without_id)[0] in ("code-mismatch",
                                                                    "build-id-mismatch")
    assert refusal(pair.rewritten, "--original", changed(pair.original, "-S"))[0] == "no-symbols"

    data = bytearray(pair.rewritten.read_bytes())
    data[data.index(b"\1\0\0\0BOLT\0") - 4] += 4  # the note's size
    id, fix = refusal(store(tmp_path / "older", bytes(data)), format="bolt")
    assert id == "damaged" and "llvm-bolt 19 to 22" in fix


@cases("g++")
def test_doctor_tries_what_it_can(pair):
    for options in [], ["--original", pair.original]:
        seen = report("doctor", pair.recording, "-b", pair.rewritten, *options)
        assert set(finding_ids(seen)) <= {"too-few-samples"}


@cases("g++")
@pytest.mark.parametrize("format, original", [("bolt-yaml", False), ("bolt", True)])
def test_each_allocation_may_fail(pair, tmp_path, format, original):
    short = store(tmp_path / "short", "".join(pair.rewritten_run.read_text().splitlines(True)[:80]))
    shutil.copy(pair.original, tmp_path / "original")
    runs, = run(built("tests/tools/fail_allocations"), pair.rewritten, format, 1,
                "original" if original else "usual", tmp_path / "out", short,
                cwd=tmp_path).stdout.split()
    assert int(runs) > 20


@pytest.mark.slow
def test_aarch64(tmp_path):
    arm.need_sysroot()
    original = Variant("clang", f"{RELOCATIONS} -fuse-ld=lld").build(tmp_path / "old", arm.TARGET)
    own = store(tmp_path / "own.data", arm.trace(original).branch_stacks())
    convert(original, "bolt", tmp_path / "fdata", own)
    rewrite(original, tmp_path / "fdata", tmp_path / "new", "--enable-bat")
    recording = store(tmp_path / "new.data", arm.trace(tmp_path / "new").branch_stacks())
    for format in "bolt", "bolt-yaml":
        convert(tmp_path / "new", format, tmp_path / "profile", recording)
        assert stale_percent(rewrite(original, tmp_path / "profile", tmp_path / "again")) == 0
    convert(tmp_path / "new", "llvm", tmp_path / "moved", "--original", original, recording)
    convert(original, "llvm", tmp_path / "own", own)
    assert report("overlap", tmp_path / "moved", tmp_path / "own")["overlap"] > 95
