"""Recordings long enough for several threads give what one thread does, in bounded memory."""
import random

import pytest

from support import perfdata
from support.memory import peak_mib
from support.perfdata import EVENT, MISPREDICTED, ROUND, USUAL_FIELDS, Branch, Event, Field, Type
from support.tools import pgokit
from support.toy import BASE, BUILD_ID, OTHER_BASE, PAGE, PID, build_toy, turns

JOBS = [("-j", 1), ("-j", 5)]
SAMPLES = 8000  # make several blocks


@pytest.mark.parametrize("jobs", JOBS)
def test_bytes_that_only_look_like_samples(toy, jobs):
    """A thread that guesses where a block's first record starts will take these for real."""
    decoys = toy.sample() * 400
    trace = perfdata.record(Type.AUXTRACE, perfdata.words(8 * len(decoys), 0, 0, 0, 0))
    records = [toy.mmap()]
    for _ in range(20):
        records += [perfdata.extended(toy.sample(), decoys), *[toy.sample()] * 99,
                    perfdata.record(200, decoys), trace + 8 * decoys]
    assert toy.profile(perfdata.file(records), options=jobs) == turns(2000)


@pytest.mark.parametrize("jobs", JOBS)
def test_records_without_times_keep_their_order(toy, jobs):
    event = Event(USUAL_FIELDS & ~Field.TIME)
    elsewhere = event.mmap(PID, 0, *toy.text(), "/another")
    samples = [toy.sample(event=event)] * 700
    records = [toy.mmap(event=event), *samples, elsewhere, *samples, ROUND] * 6
    assert toy.profile(perfdata.file(records, [event]), options=jobs) == turns(6 * 700)


@pytest.mark.parametrize("jobs", JOBS)
def test_an_event_that_is_declared_among_the_samples(toy, jobs):
    first = Event(USUAL_FIELDS | Field.IDENTIFIER)
    second = Event(first.fields | Field.ADDR, id=2)
    declared = perfdata.record(Type.ATTR, second.attributes() + perfdata.words(second.id))
    records = [*toy.records(SAMPLES, first), declared, *[toy.sample(event=second)] * SAMPLES]
    assert toy.profile(perfdata.pipe(records, [first]), options=jobs) == turns(2 * SAMPLES)


def test_the_first_damage_is_reported(toy):
    short = perfdata.record(Type.SAMPLE, bytes(16))
    records = [*toy.records(SAMPLES), short, *[toy.sample()] * SAMPLES, short]
    recording = perfdata.file(records)
    messages = {toy.refusal("damaged", recording, options=jobs).split("0.data")[1] for jobs in JOBS}
    assert len(messages) == 1
    killed = perfdata.file(records, killed=True)
    assert toy.convert(killed, options=JOBS[1]).profile == turns(SAMPLES)


# Files are read side by side only if they are of about one size, once they are compressed.
BULK = perfdata.record(200, random.Random(1).randbytes(60000))


@pytest.mark.parametrize("jobs", [*JOBS, ("-j", 32)])
def test_the_files_of_a_folder_keep_their_order(toy, tmp_path, jobs):
    """Of two mappings at one time, the later file's holds, though the earlier is far longer."""
    elsewhere = EVENT.mmap(PID, 1, *toy.text(), "/another")
    lost = perfdata.record(Type.LOST, perfdata.words(1, 700))
    files = [[*[toy.sample()] * SAMPLES, *[elsewhere] * 9000], [toy.mmap(time=1), lost],
             *[[toy.sample(), lost]] * 9]
    folder = perfdata.folder(tmp_path / "folder", [EVENT.comm(PID, 0, True)],
                             *([BULK, *each] for each in files), compress=True)
    result = toy.convert(folder, options=jobs)
    assert result.profile == turns(SAMPLES + 9) and "7000" in result.message


@pytest.mark.parametrize("jobs", JOBS)
def test_the_first_damaged_file_of_a_folder_is_reported(toy, tmp_path, jobs):
    bad = perfdata.record(Type.MMAP2, b"U" * 96)
    files = [[toy.sample()], [*[toy.sample()] * SAMPLES, bad, bytes(8)], [bytes(8)], [bad]]
    folder = perfdata.folder(tmp_path / "folder", [toy.mmap()],
                             *([BULK, *each] for each in files), compress=True)
    message = toy.refusal("damaged", folder, options=jobs)
    assert "data.1" in message and "a mapping record" in message


def test_a_record_without_its_time_is_placed_alike_by_any_threads(toy, tmp_path):
    short_exec = perfdata.record(Type.COMM, PID.to_bytes(4, "little"), 1 << 13)
    files = [[BULK, *[toy.sample(time=9)] * SAMPLES], [BULK, short_exec, toy.sample(time=9)]]
    folder = perfdata.folder(tmp_path / "folder", [toy.mmap(time=1), toy.sample(time=2)], *files,
                             compress=True)
    for jobs in JOBS:
        assert toy.convert(folder, options=jobs).profile == turns(1)


def test_counts_that_outgrow_a_threads_cache(toy):
    """Its figures have 21 bits each."""
    loop = toy.branches("repeat again")[0]._replace(flags=MISPREDICTED)
    recording = perfdata.file([toy.mmap(), *[EVENT.sample(PID, 2, [loop] * 2000)] * 1100])
    text = toy.convert(perfdata.zstd(recording), options=JOBS[0]).text
    assert [line.split()[3:] for line in text.splitlines() if line[0] == "B"] == [["2200000"] * 2]


def test_many_distinct_branches_add_up_on_any_threads(tmp_path):
    chance = random.Random(1)
    stacks = [[Branch(BASE + chance.randrange(1 << 16), BASE + chance.randrange(1 << 16))
               for _ in range(32)] for _ in range(2500)]
    recording = tmp_path / "perf.data"
    recording.write_bytes(perfdata.file([
        EVENT.mmap(PID, 1, BASE, 1 << 16, 0, "/made/up"),
        *[EVENT.sample(PID, 2, stack) for stack in stacks] * 2]))
    for _, jobs in JOBS:
        pgokit("convert", "-f", "counts", "-j", jobs, "-o", tmp_path / f"{jobs}.counts", recording)
    assert (tmp_path / "1.counts").read_bytes() == (tmp_path / "5.counts").read_bytes()
    assert f'"total":{2 * 2500 * 32},' in "".join(
        pgokit("show", "--json", tmp_path / "5.counts").stdout.split())


@pytest.mark.parametrize("jobs", JOBS)
def test_recordings_that_are_read_at_once(toy, jobs):
    whole = [perfdata.file(toy.records(count)) for count in range(1, 13)]
    assert toy.profile(*map(perfdata.zstd, whole), toy.script(2), options=jobs) == turns(80)
    cut = toy.convert(*whole[:3], whole[3][:-8], whole[4][:-8], options=jobs)
    assert cut.findings == ["truncated"] and "3.data" in cut.message
    assert "2.data" in toy.refusal("not-a-recording", *whole[:2], b"", b"\0\0", options=jobs)


def test_a_compressed_file_names_the_build_only_after_its_samples(toy, tmp_path):
    renamed = perfdata.file(
        [toy.mmap(path="/as/recorded"), toy.sample()],
        build_ids=[perfdata.build_id_entry("/as/recorded", BUILD_ID)])
    assert toy.profile(perfdata.zstd(renamed)) == turns(1)


def test_each_binary_gets_only_its_own_ends_of_branches(tmp_path):
    ours, theirs = (build_toy(tmp_path / name, build_id=name.encode() * 20) for name in "ab")
    crossing = [Branch(ours.turn()[0].source, theirs.turn(OTHER_BASE)[0].target),
                *theirs.turn(OTHER_BASE), *ours.turn()]
    recording = tmp_path / "perf.data"
    recording.write_bytes(perfdata.file([
        ours.mmap(build_id=b"aa" * 10), theirs.mmap(base=OTHER_BASE, build_id=b"bb" * 10),
        EVENT.sample(PID, 2, crossing)]))
    pgokit("convert", "-f", "counts", "-o", tmp_path / "both.counts", recording)
    for each in ours, theirs:
        assert each.convert(tmp_path / "both.counts").text == each.convert(recording).text


def test_a_process_may_map_the_binary_any_number_of_times(toy):
    bases = [BASE + (number << 20) for number in range(6000)]
    random.Random(1).shuffle(bases)
    records = [record for time, base in enumerate(bases) for record in (
        toy.sample(3 * time + 1, base=base), toy.mmap(3 * time + 2, base=base),
        toy.sample(3 * time + 3, base=bases[time // 2]))]
    assert toy.profile(perfdata.file(records), options=JOBS[1]) == turns(len(bases))


def counts_peak(folder, recording):
    (folder / "perf.data").write_bytes(recording)
    return peak_mib("convert", "-j2", "-f", "counts", "-o", folder / "out", folder / "perf.data")


def test_memory_follows_the_number_of_mappings(tmp_path):
    def recording(libraries):
        return perfdata.file(record for pid in range(2, 42) for record in [
            *(EVENT.mmap(pid, pid * 1000 + number, BASE + 2 * number * PAGE, PAGE, 0, f"/{number}")
              for number in range(libraries)),
            EVENT.sample(pid, pid * 1000 + 999, [Branch(BASE + 8, BASE)]), ROUND])
    assert counts_peak(tmp_path, recording(500)) < counts_peak(tmp_path, recording(5)) + 25


def test_a_mapping_that_only_repeats_takes_bounded_memory(toy, tmp_path):
    start = perfdata.zstd(perfdata.pipe(toy.records(1)))
    repeats = perfdata.zstd(toy.mmap(time=9, path="/a") * 100_000)
    assert (counts_peak(tmp_path, start + 12 * repeats)
            < counts_peak(tmp_path, start + 3 * repeats) + 10)


def test_too_many_events_are_refused(toy):
    assert "16384 events" in toy.refusal("limit", perfdata.pipe([], [EVENT] * 16385))


def test_mappings_at_the_last_possible_time(toy):
    last = [toy.mmap(2**64 - 1, pid, OTHER_BASE) for pid in (PID, PID + 1)]
    assert toy.profile(perfdata.file([*toy.records(2), *last])) == turns(2)
