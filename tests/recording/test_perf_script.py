"""The text of `perf script`."""
import gzip
import random

import pytest

from support import perfdata
from support.callers import spin
from support.perfdata import EVENT, USUAL_FIELDS, Branch, Event, Field, script_line, script_mapping
from support.programs import build
from support.tools import pgokit, run
from support.toy import (BUILD_ID, OTHER_BASE, OTHER_BUILD_ID, PID, build_toy, load_toy, store,
                         turns)


@pytest.mark.parametrize("event", [EVENT, Event(USUAL_FIELDS | Field.CALLCHAIN)],
                         ids=["plain", "call chains"])
@pytest.mark.parametrize("mapping", [{}, {"type": perfdata.Type.MMAP},
                                     {"path": "/re named", "build_id": BUILD_ID}],
                         ids=["MMAP2", "MMAP", "build id"])
def test_perfs_own_text_gives_the_profile_of_its_recording(toy, tmp_path, event, mapping):
    odd = [branch._replace(flags=flags) for branch, flags in zip(toy.turn(), (1, 0, 0x5671))]
    kernel = Branch(0xffff_ffff_8100_0000, odd[0].target)
    data = store(tmp_path / "data", perfdata.file([
        event.comm(PID, 1, True), toy.mmap(2, event=event, **mapping), toy.sample(3, event=event),
        toy.mmap(4, 7, OTHER_BASE, event, **mapping), toy.sample(5, 7, OTHER_BASE, event),
        event.sample(PID, 6, []), event.sample(PID, 7, [Branch(0, 0), odd[0], kernel, *odd[1:]]),
    ], [event]))
    text = run("perf", "script", "-i", data, "--show-mmap-events", "--show-task-events",
               "-F", "ip,brstack").stdout
    ours, theirs = toy.convert(data), toy.convert(text)
    assert ours.profile == turns(3)
    assert (theirs.text, theirs.report) == (ours.text, ours.report)


@pytest.mark.parametrize("change", [
    pytest.param(lambda text: text.replace("\n", "\r\n"), id="CRLF"),
    pytest.param(lambda text: "\ufeff" + text, id="BOM"),
    pytest.param(lambda text: text.rstrip(), id="no final newline"),
    pytest.param(lambda text: "# captured on\n#\n\n" + text.replace("\n", "\n\n"), id="comments"),
    pytest.param(lambda text: text.replace("/P/-/-/0", "/-/-/-/0/COND/-"), id="newer flags"),
    pytest.param(lambda text: text.replace("/P/-/-/0", ""), id="no flags"),
    pytest.param(lambda text: text.replace("  ", "\t"), id="tabs"),
    pytest.param(lambda text: gzip.compress(text.encode()), id="gzip"),
    pytest.param(lambda text: perfdata.zstd(text.encode()), id="zstd"),
])
def test_spellings(toy, change):
    assert toy.profile(change(toy.script(3000))) == turns(3000)


COLUMNS = ["comm", "pid", "tid", "cpu", "time", "period", "event", "misc", "addr", "weight",
           "data_src", "sym", "sym,symoff", "dso", "srcline", "iregs", "phys_addr", "insnlen"]


@pytest.mark.parametrize("chains", [0, Field.CALLCHAIN], ids=["flat", "call chains"])
def test_any_columns(toy, tmp_path, chains):
    event = Event(USUAL_FIELDS | Field.CPU | Field.ADDR | Field.WEIGHT | Field.DATA_SRC
                  | Field.PHYS_ADDR | Field.REGS_INTR | chains)
    pid = 31337
    data = store(tmp_path / "data", perfdata.file([
        toy.mmap(pid=pid, event=event), toy.sample(pid=pid, event=event),
        toy.sample(pid=pid, tid=pid + 1, event=event), event.sample(pid, 3, [])], [event]
    ).replace(perfdata.words(perfdata.FILLER), perfdata.words(0x4242)))
    plain = toy.convert(data, options=["--ip-samples"]).text.splitlines()[-1]
    rng = random.Random(1)
    for columns in *([each] for each in COLUMNS), COLUMNS, *(rng.sample(COLUMNS, 5) for _ in "123"):
        text = run("perf", "script", "-i", data, "--show-mmap-events", "-F",
                   ",".join(["brstack", *columns, "ip"])).stdout
        result = toy.convert(text)
        assert (result.profile, result.findings, result.report["samples"]) == (
            turns(2), [], 3), text
        # Without its file, a frame that perf prints as an offset could be anywhere.
        if not chains or "dso" in columns:
            assert toy.convert(text, options=["--ip-samples"]).text.splitlines()[-1] == plain, text


def test_frames_that_may_be_addresses_or_offsets(tmp_path):
    """Above 4 MiB, an offset in a program that is not position-independent is also an address."""
    binary = build(tmp_path / "large", "gcc", "-O1", "-no-pie", "-fno-toplevel-reorder", store(
        tmp_path / "large.c", 'void idle(void) { __asm__(".fill 5000000,1,0x90"); }\n'
                              "int main(void) { return 0; }\n"))
    large = load_toy(binary)
    address = large.addresses["main"]
    offset = address - large.text_address + large.text_offset
    mapping = perfdata.script_mapping(PID, *large.text(), binary)

    def chain(leaf, *libc, file=f" f ({binary})"):
        return f"\n\t{leaf:16x}{file}\n" + "".join(f"\t{at:16x} g (/libc.so.6)\n" for at in libc)

    def convert(*chains, **options):
        return large.convert(mapping + "\n".join(chains), options=("--ip-samples",), **options)

    for chains in ([chain(offset, 0x27000), chain(offset)],
                   [chain(address, 0x7f0000027000), chain(address)]):
        assert convert(*chains).text.splitlines()[-1] == f"S {address:x} 2"
    unmapped = large.convert(chain(offset, 0x27000, file=" f (/bin/large)"),
                             options=("--ip-samples",))
    assert unmapped.text.splitlines()[-1] == f"S {address:x} 1"
    late = convert(chain(offset), chain(offset, 0x27000))
    assert late.text.splitlines()[-1] == f"S {address:x} 1" and "chain-offsets" in late.findings
    assert "+dso" in convert(chain(0x27000, file=""), status=2).stderr


def test_a_column_of_processes_keeps_them_apart(toy, tmp_path):
    data = store(tmp_path / "data", perfdata.file([
        toy.mmap(), toy.mmap(pid=7, path="/other"), toy.mmap(pid=8), toy.sample(tid=PID + 1),
        *[toy.sample(pid=7)] * 2, *[toy.sample(pid=8)] * 4]))
    text = run("perf", "script", "-i", data, "--show-mmap-events", "-F", "pid,tid,brstack").stdout
    assert toy.profile(text) == turns(5)
    assert toy.profile(text, options=("--pid", PID)) == turns(1)


WARNING = "Warning:\nProcessed 12 events and lost 2 chunks!\n\nCheck IO/CPU overload!\n\n"


@pytest.mark.parametrize(("message", "lines"), [
    (WARNING, 3), ("Warning:\n12 out of order events recorded.\n", 2),
    ("Failed to open /lib/a.so, continuing without symbols\n", 1)])
def test_perfs_messages_may_come_anywhere(toy, message, lines):
    """https://github.com/llvm/llvm-project/pull/109899"""
    text = toy.script(2)
    for at in 0, len(toy.script(0)), *range(len(toy.script(1)) + 21, len(text), 23), len(text):
        result = toy.convert(text[:at] + message + text[at:])
        assert (result.profile, result.findings) == (turns(2), ["stray-lines"]), at
        assert f"skipped {lines} line" in result.message


def test_a_chain_as_people_save_it(callers):
    sample = callers.sample("inner.loop outer.inner.back main.first.back", *spin("inner"))
    clean = callers.convert(sample, sample).text
    for line_end in "\r\n", "  \n", "\n\n", "\n# note\n":
        assert callers.convert(2 * sample.replace("\n", line_end)).text == clean
    assert callers.convert(sample, sample.replace("\t", "Lost 3 chunks!\n\t")).text == clean


def test_lines_that_end_in_cr_alone_are_refused(toy):
    assert "carriage return" in toy.refusal("line-endings", toy.script(3).replace("\n", "\r"))


def test_standard_input(toy):
    assert toy.profile(piped=toy.script(3).encode()) == turns(3)


def test_a_repeat_count_is_for_the_next_sample_only(toy):
    line = script_line(toy.turn())
    chain = "\t          401136\n\t          401200\n"
    text = toy.script(0) + "4000000000\n" + line + line + "20\n" + chain + line[16:] + line
    result = toy.convert(text)
    assert result.profile == turns(4000000022)
    assert result.report["samples"] == 4000000022


def test_repeat_counts_have_a_limit_in_all(toy):
    repeated = f"{2**32 - 1}\n{script_line(toy.turn())}"
    assert "2^48" in toy.refusal("limit", toy.script(0) + repeated * (2**16 + 1))


def test_a_line_longer_than_any_buffer(toy):
    profile = toy.profile(toy.script(0) + script_line(toy.turn() * 5000))
    assert (profile["B", "calls", "leaf"], profile["F", "again", "calls"]) == (5000, 4999)


def test_only_a_fixed_address_binary_does_without_mappings(toy, tmp_path):
    assert "--show-mmap-events" in toy.refusal("unmapped", script_line(toy.turn()))
    fixed = build_toy(tmp_path, "-no-pie")
    assert fixed.profile(script_line(fixed.turn())) == turns(1)


def test_pid_picks_mappings(toy):
    text = (toy.script(1) + script_mapping(7, *toy.text(OTHER_BASE), toy.path)
            + 2 * script_line(toy.turn(OTHER_BASE)))
    assert toy.profile(text) == turns(3)
    picked = toy.convert(text, options=("--pid", 7))
    assert (picked.profile, picked.findings) == (turns(2), ["pid-in-text"])


@pytest.mark.parametrize(("options", "id"), [
    ({"protection": "r--p"}, "binary-not-sampled"),
    ({"identity": f"<{OTHER_BUILD_ID.hex()}>"}, "build-id-mismatch"),
])
def test_mappings_that_are_not_the_binarys_code(toy, options, id):
    toy.refusal(id, script_mapping(PID, *toy.text(), toy.path, **options) + script_line(toy.turn()))


def test_text_without_branches(toy):
    assert "perf record -b" in toy.refusal("no-branch-stacks", toy.script(0) + "    401136\n" * 3)


@pytest.mark.parametrize("line", [
    " 401136 0x401136/", " 401136 0x401136/0x40zz36/P/-/-/0",
    " 401136 0x10000000000000000/0x1/P/-/-/0", "0", "4294967296", "99999999999999999999999",
    "PERF_RECORD_MMAP2 7/7: [0x1000(0x1000)]: r-xp /toy", "\0",
])
def test_a_bad_line_is_named(toy, line):
    assert "line 4" in toy.refusal("damaged", f"{toy.script(2)}{line}\n{toy.script(1)}")


def test_text_cut_anywhere_gives_no_false_branch(toy):
    whole, rest = toy.script(2), toy.script(1)
    for length in range(1, len(rest), 2):
        result = toy.convert(whole + rest[:length])
        assert result.findings in ([], ["truncated"])
        assert not result.profile - turns(3) and not turns(2) - result.profile, rest[:length]
    assert toy.convert(whole + rest[:-15]).findings == ["truncated"]


def test_frames_as_offsets_give_the_same_counts_in_every_run(toy, tmp_path):
    """Which of a file's mappings stands for an offset decides the half that its sample is in."""
    offset = toy.addresses["leaf"] - toy.text_address + toy.text_offset
    text = store(tmp_path / "script", "".join(
        perfdata.script_mapping(pid, *toy.text(toy.base - (pid << 24)), toy.path)
        + 5 * f"\n\t{offset:16x} leaf ({toy.path})\n\n" for pid in range(1, 400)))
    assert len({pgokit("convert", "-f", "counts", "-o", "-", text, text=False).stdout
                for _ in range(4)}) == 1
