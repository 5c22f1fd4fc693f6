"""The forms of perf.data: containers, record layouts, and what must be stepped over."""
import gzip
import random
import re
import struct
from collections import Counter
from dataclasses import replace

import pytest

from support import perfdata
from support.perfdata import (EVENT, ROUND, USUAL_FIELDS, Branch, Event, Feature, Field, Filter,
                              Read, Type, record, words)
from support.tools import pgokit, run, shared
from support.toy import BUILD_ID, PID, store, turns

KERNEL_TEXT = 0xffff_ffff_8100_0000
EVERY_FIELD = sum(Field) & ~Field.WEIGHT_STRUCT  # which takes the place of WEIGHT


def assert_perf_reads(recording, toy, count):
    """Checks the builder: perf must find the same branches in the same file."""
    lines = run("perf", "script", "-i", recording, "-F", "brstack,dso").stdout.splitlines()
    expected = [(f"{source:x}", str(toy.path), f"{target:x}", str(toy.path))
                for source, target, _ in reversed(toy.turn())]
    assert [re.findall(r"0x(\w+)\((.*?)\)/0x(\w+)\((.*?)\)/", line)
            for line in lines] == [expected] * count


def test_exact_profiles_in_every_text_format(toy):
    taken = toy.branches("calls leaf", "skips returns", "returns resume", "repeat again")
    taken[1] = taken[1]._replace(flags=perfdata.MISPREDICTED)
    data = perfdata.file([*toy.records(5), *[EVENT.sample(PID, 9, taken)] * 2])

    result = toy.convert(data)
    assert result.profile == turns(7) - Counter({("F", "leaf", "returns"): 2}) + Counter({
        ("F", "leaf", "skips"): 2, ("B", "skips", "returns"): 2, ("F", "returns", "returns"): 2})
    assert result.report == {"ok": True, "samples": 7, "branch_entries": 23,
                             "samples_in_binary": 7, "functions": 0, "findings": [],
                             "distinct_branches": 5, "distinct_contexts": 0}
    assert sorted(toy.convert(data, format="bolt").text.splitlines()) == [
        "1 leaf 2 1 leaf 4 0 5", "1 leaf 2 1 leaf 6 2 2", "1 leaf 4 1 leaf 6 0 5",
        "1 main 6 1 leaf 0 0 7", "1 main d 1 main 5 0 7"]
    assert toy.convert(data, format="llvm-text").text == (
        "leaf:45:7\n 1: 7\n 2: 5\n 3: 7\nmain:28:0\n 1: 0\n 2: 7 leaf:7\n 3: 7\n 4: 0\n")


CONTAINERS = {
    "file": perfdata.file,
    "pipe mode": perfdata.pipe,
    "COMPRESSED": lambda records: perfdata.file(perfdata.compressed(records, piece_size=999),
                                                features=perfdata.ZSTD_FEATURE),
    "COMPRESSED2": lambda records: perfdata.file(
        perfdata.compressed(records, Type.COMPRESSED2, piece_size=999)),
    "COMPRESSED2 in pipe mode": lambda records: perfdata.pipe(
        perfdata.compressed(records, Type.COMPRESSED2, piece_size=7)),
}
WRAPPERS = {
    "plain": bytes,
    "gzip": gzip.compress,
    "gzip members": lambda data: b"".join(map(gzip.compress, [data[:5], b"", data[5:900],
                                                              data[900:]])),
    "zstd": perfdata.zstd,
    "zstd frames": lambda data: perfdata.zstd(data[:900]) + perfdata.zstd(data[900:]),
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_containers(toy, container, wrapper):
    """Large enough for records to straddle every kind of buffer."""
    records = [toy.mmap(), *[toy.sample(time) for time in range(2, 202)] * 50]
    data = WRAPPERS[wrapper](CONTAINERS[container](records))
    assert toy.profile(data) == turns(10000)
    assert toy.profile(piped=data) == turns(10000)


@pytest.mark.parametrize("container", ["file", "pipe mode", "COMPRESSED"])
def test_perf_reads_what_the_builder_writes(toy, tmp_path, container):
    assert_perf_reads(store(tmp_path / "data", CONTAINERS[container](toy.records(3))), toy, 3)


def test_standard_input_redirected_from_a_file(toy, tmp_path):
    data = perfdata.file(toy.records(3))
    with store(tmp_path / "data", data).open() as source:
        done = pgokit("convert", "-b", toy.path, "-f", "bolt-preagg", "-o", "-", "-", stdin=source)
    assert done.stdout == toy.convert(data).text


def test_a_record_may_span_compressed_records_with_others_between(toy):
    whole = b"".join(toy.records(3))
    cut = len(whole) - 150
    assert toy.profile(perfdata.file([*perfdata.compressed([whole[:cut]]), ROUND, toy.sample(),
                                      *perfdata.compressed([whole[cut:]])])) == turns(4)


@pytest.mark.parametrize("compress", [False, True])
def test_a_threads_folder(toy, tmp_path, compress):
    """The mapping is in the last file, and so is read after the samples that need it."""
    threads = [[toy.sample()] * 2, [], *[[toy.sample()]] * 10, [toy.mmap()]]
    folder = perfdata.folder(tmp_path / "perf.data", [EVENT.comm(PID, 0, True)], *threads,
                             compress=compress)
    assert toy.profile(folder) == turns(12)
    assert "name the folder" in toy.refusal("incomplete-recording", folder / "data")
    if not compress:
        assert_perf_reads(folder, toy, 12)


def test_a_threads_folder_that_lacks_a_file(toy, tmp_path):
    folder = perfdata.folder(tmp_path / "perf.data", [toy.mmap()], *[[toy.sample()]] * 3)
    (folder / "data.1").unlink()
    assert "data.1" in toy.refusal("incomplete-recording", folder)


def test_a_threads_folder_that_lacks_its_last_file(toy, tmp_path):
    id_index = record(69, words(3, *(word for buffer in (1, 0, 2**64 - 1)
                                     for word in (EVENT.id, buffer, 7, PID))))
    folder = perfdata.folder(tmp_path / "perf.data", [id_index, toy.mmap()], *[[toy.sample()]] * 2)
    assert toy.profile(folder) == turns(2)
    for name in "data.1", "data.0":
        (folder / name).unlink()
        assert f"{name} is missing" in toy.refusal("incomplete-recording", folder)
    injected = perfdata.folder(tmp_path / "injected.data", [id_index, *toy.records(2)])
    assert toy.profile(injected) == turns(2)


@pytest.mark.parametrize("fields", [
    *(pytest.param(USUAL_FIELDS | field, id=field.name) for field in Field
      if not field & USUAL_FIELDS),
    pytest.param(EVERY_FIELD, id="all"),
    pytest.param(Field.TID | Field.BRANCH_STACK, id="fewest"),
])
def test_sample_fields(toy, fields):
    """https://github.com/google/autofdo/issues/91"""
    event = Event(fields)
    assert toy.profile(perfdata.file(toy.records(3, event), [event])) == turns(3)


def test_perf_reads_every_field_as_the_builder_writes_it(toy, tmp_path):
    event = Event(EVERY_FIELD, Filter.ANY | Filter.HW_INDEX, sum(Read) & ~Read.GROUP)
    data = store(tmp_path / "data", perfdata.file(toy.records(1, event), [event]))
    assert_perf_reads(data, toy, 1)
    assert toy.profile(data) == turns(1)


def test_every_format_of_counter_values(toy):
    events = [Event(USUAL_FIELDS | Field.IDENTIFIER | Field.READ, read_format=format, id=format + 1)
              for format in range(sum(Read) + 1)]
    records = [toy.mmap(event=events[0]), *(toy.sample(event=event) for event in events)]
    assert toy.profile(perfdata.file(records, events)) == turns(32)


def test_an_unknown_format_of_counter_values_is_refused(toy):
    event = Event(USUAL_FIELDS | Field.READ, read_format=1 << 9)
    toy.refusal("unsupported-recording", perfdata.file(toy.records(1, event), [event]))


@pytest.mark.parametrize("filter", [Filter.ANY | Filter.HW_INDEX, Filter.ANY | Filter.COUNTERS,
                                    Filter.ANY | Filter.ANY_CALL, Filter.USER], ids=hex)
def test_branch_filters_that_keep_every_branch(toy, filter):
    event = Event(USUAL_FIELDS | Field.WEIGHT, filter)
    assert toy.profile(perfdata.file(toy.records(3, event), [event])) == turns(3)


@pytest.mark.parametrize("container", [perfdata.file, perfdata.pipe])
@pytest.mark.parametrize("id_field", [Field.ID, Field.IDENTIFIER], ids=["ID", "IDENTIFIER"])
def test_several_events(toy, container, id_field):
    """Only full branch stacks count, whichever event comes first or carries the mappings."""
    common = USUAL_FIELDS | id_field
    more = Field.CPU | Field.ADDR if id_field == Field.IDENTIFIER else 0
    events = [Event(common & ~Field.BRANCH_STACK, id=7),
              Event(common | Field.CALLCHAIN | more, id=8),
              Event(common, Filter.CALL_STACK, id=9), Event(common, Filter.ANY_CALL, id=10),
              Event(common | Field.RAW, id=11)]
    records = [toy.sample(4, event=events[1]), toy.mmap(5, event=events[1]),
               *(toy.sample(6, event=event) for event in events)]
    result = toy.convert(container(records, events))
    assert (result.profile, result.report["samples"]) == (turns(2), 6)


@pytest.mark.parametrize("container", [perfdata.file, perfdata.pipe])
@pytest.mark.parametrize("size", [80, 96, 104, 112, 120, 136, 144, 1024])
def test_attribute_sizes(toy, container, size):
    """https://github.com/google/autofdo/issues/17"""
    events = [Event(USUAL_FIELDS | Field.ID, size=size, id=id) for id in (1, 2)]
    assert toy.profile(container(toy.records(3, events[1]), events)) == turns(3)


@pytest.mark.parametrize("wrapper", ["plain", "gzip"])
def test_events_after_the_data(toy, wrapper):
    data = WRAPPERS[wrapper](perfdata.with_events_last(perfdata.file(
        [toy.mmap(path="/renamed"), *[toy.sample()] * 5000],
        build_ids=[perfdata.build_id_entry("/renamed", BUILD_ID)])))
    assert toy.profile(data) == toy.profile(piped=data) == turns(5000)


@pytest.mark.parametrize("time", [None, 0, 2**64 - 1])
def test_samples_without_times_follow_mappings_that_have_them(toy, time):
    """As when `perf inject` decodes a trace without its timestamps."""
    timed = Event(USUAL_FIELDS | Field.IDENTIFIER)
    decoded = replace(timed, id=2, fields=timed.fields & ~(Field.TIME * (time is None)))
    sample = toy.sample(time or 0, event=decoded)
    records = [toy.mmap(10**12, event=timed), sample, sample,
               timed.comm(PID, 2 * 10**12, is_exec=True), sample]
    assert toy.profile(perfdata.file(records, [timed, decoded])) == turns(2)


def test_a_list_of_processes(toy, tmp_path):
    data = store(tmp_path / "data", perfdata.file(
        each for pid in (1, 2, 4) for each in (toy.mmap(pid=pid), *[toy.sample(pid=pid)] * pid)))
    assert toy.profile(data, options=("--pid", "1,4")) == turns(5)
    assert toy.profile(data, options=("--pid", 2, "--pid", 4)) == turns(6)
    said = pgokit("perf2bolt", toy.path, "-p", data, "--pid=1,2", "-o", tmp_path / "out").stderr
    assert "from 3 of 7 samples" in said
    assert "--pid takes a number" in pgokit("doctor", "--pid=1,,2", data, status=2).stderr


def test_unknown_records_and_features_are_skipped(toy):
    """https://github.com/google/autofdo/issues/43"""
    unknown = [record(type, b"U" * size)
               for type, size in [(16, 16), (21, 0), (63, 8), (79, 48), (200, 65520), (2**31, 3)]]
    data = perfdata.file([*unknown, toy.mmap(path="/renamed"), *unknown, toy.sample(), *unknown],
                         build_ids=[perfdata.build_id_entry("/renamed", BUILD_ID)],
                         features={Feature.TRACING_DATA: b"U" * 9, 60: b"", 255: b"U" * 99})
    assert toy.profile(data) == turns(1)


def test_known_records_may_grow(toy):
    """https://github.com/google/autofdo/issues/108"""
    sample = perfdata.extended(toy.sample(), b"U" * 24)
    assert toy.profile(perfdata.file([toy.mmap(), sample, sample])) == turns(2)


@pytest.mark.parametrize("size", [8, 600000])
def test_payloads_that_follow_their_record_are_skipped(toy, size):
    payload = (toy.sample() * 5000)[:size]
    records = [toy.mmap(), record(Type.TRACING_DATA, words(size)), payload, toy.sample(),
               record(Type.AUXTRACE, words(size, 0, 0, 0, 0)), payload, toy.sample()]
    assert toy.profile(perfdata.file(records)) == turns(2)
    assert toy.profile(piped=perfdata.pipe(records)) == turns(2)


def test_a_damaged_list_of_build_ids_is_a_warning(toy):
    """https://github.com/google/autofdo/issues/233"""
    result = toy.convert(perfdata.file(toy.records(2), features={Feature.BUILD_ID: bytes(40)}))
    assert (result.profile, result.findings) == (turns(2), ["damaged-build-ids"])


@pytest.mark.parametrize(("damaged", "findings"), [(0, ["damaged-build-ids"]), (1, [])])
def test_a_feature_at_an_absurd_offset_spoils_nothing_else(toy, damaged, findings):
    """https://github.com/google/autofdo/issues/34"""
    entry = perfdata.build_id_entry(toy.path, BUILD_ID)
    data = bytearray(perfdata.file(toy.records(2), build_ids=[entry], features={3: b""}))
    struct.pack_into("<Q", data, len(data) - len(entry) - 32 + 16 * damaged, 2**63 + 5)
    for result in toy.convert(bytes(data)), toy.convert(piped=bytes(data)):
        assert (result.profile, result.findings) == (turns(2), findings)


def test_branch_flags_that_are_missing_or_new(toy):
    """https://github.com/google/autofdo/issues/195
    https://github.com/facebookarchive/BOLT/issues/28
    https://github.com/facebookarchive/BOLT/issues/29"""
    samples = [EVENT.sample(PID, 2, [branch._replace(flags=flags) for branch in toy.turn()])
               for flags in (0, 2**64 - 2)]
    result = toy.convert(perfdata.file([toy.mmap(), *samples]))
    assert (result.profile, result.findings) == (turns(2), [])
    assert all(line.endswith(" 0") for line in result.text.splitlines() if line[0] == "B")


def profile_of(toy, branches, **options):
    return toy.profile(perfdata.file([toy.mmap(), EVENT.sample(PID, 2, branches, **options)]))


def test_entries_from_the_wrong_path_are_left_out(toy):
    """https://github.com/google/autofdo/issues/256"""
    call, *rest = toy.turn()
    wrong = toy.branches("skips returns")[0]._replace(flags=perfdata.WRONG_PATH)
    assert profile_of(toy, [call, wrong, *rest]) == turns(1)


def test_an_interrupt_does_not_break_a_straight_line(toy):
    call, *rest = toy.turn()
    body = toy.base + toy.addresses["body"]
    interrupt = [Branch(body, KERNEL_TEXT), Branch(KERNEL_TEXT + 9, KERNEL_TEXT + 90),
                 Branch(KERNEL_TEXT + 99, body)]
    assert profile_of(toy, [call, *interrupt, *rest]) == turns(1)
    assert profile_of(toy, [call, *rest], mode=perfdata.KERNEL, ip=KERNEL_TEXT) == turns(1)


def test_null_entries_count_for_nothing_and_join_nothing(toy):
    call, *rest = toy.turn()
    null = Branch(0, 0, 0)
    assert profile_of(toy, [null, null, call, *rest, null]) == turns(1)
    assert profile_of(toy, [call, null, *rest]) == turns(1) - Counter([("F", "leaf", "returns")])


def test_a_guest_is_not_the_process_that_hosts_it(toy):
    records = [*toy.records(1), toy.sample(mode=perfdata.GUEST_USER)]
    assert toy.profile(perfdata.file(records)) == turns(1)


@pytest.mark.parametrize("seed", range(8))
def test_random_layouts(toy, seed):
    rng = random.Random(seed)
    needed = Field.TID | Field.BRANCH_STACK | Field.IDENTIFIER | Field.TIME
    events = [replace(EVENT, fields=rng.getrandbits(24) | needed, read_format=rng.getrandbits(5),
                      branch_filter=Filter.ANY | Filter.HW_INDEX * rng.getrandbits(1), id=id)
              for id in rng.sample(range(1, 2**40), 20)]
    records = [toy.mmap(event=rng.choice(events)), *(toy.sample(event=each) for each in events)]
    assert toy.profile(perfdata.file(records, events)) == turns(20)


@pytest.mark.parametrize("options", ["", "-z", "--threads", "--threads -z", "-o -",
                                     "--call-graph dwarf,512 -e task-clock -d --sample-cpu"])
def test_what_the_real_perf_writes(toy, tmp_path, options):
    """These machines have no branch hardware, so only the number of samples can be compared."""
    data = tmp_path / "perf.data"
    with (tmp_path / "stdout").open("w") as stdout:
        done = run("perf", "record", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "-F", 10000,
                   *options.split(), "--", "sh", "-c", "while [ $((i += 1)) != 30000 ]; do :; done",
                   cwd=tmp_path, stdout=stdout, status=None)
    if done.returncode != 0 and re.search("perf_event_paranoid|No permission", done.stderr):
        pytest.skip("perf may not record here")
    assert done.returncode == 0, done.stderr
    if options == "-o -":
        data = tmp_path / "stdout"
    expected = len(run("perf", "script", "-i", data, "-F", "tid").stdout.split())

    result = toy.convert(data, status=2)
    # On a busy machine, perf really does lose samples.
    assert set(result.findings) - {"lost-samples", "throttled"} == {"no-branch-stacks"}
    assert result.report["samples"] == expected > 0
    if data.is_dir():
        last = data / f"data.{len(list(data.glob('data.*'))) - 1}"
        last.unlink()
        assert f"{last.name} is missing" in toy.refusal("incomplete-recording", data)


def test_the_corpus_has_the_counts_of_its_manifest(toy):
    """https://github.com/google/perf_data_converter/issues/179
    https://github.com/llvm/llvm-project/issues/134032"""
    rows = [line.split("\t") for line in shared("corpus/MANIFEST.tsv").read_text().splitlines()]
    recordings = {row[0]: row[-1] for row in rows if row[0].startswith("perfdata/")}
    assert recordings
    for name, figures in recordings.items():
        path = shared(f"corpus/{name}")
        result = toy.convert(path, status=2)
        if not path.read_bytes().startswith(b"PERFILE2"):
            assert result.findings == ["binary-not-sampled"]
            continue
        # One was piped together with perf's closing remarks, which are no record.
        warnings = ["truncated"] if path.read_bytes().endswith(b" ]\n") else []
        refusal, *others = result.findings
        assert refusal in ("binary-not-sampled", "no-branch-stacks", "undecoded-trace")
        assert set(others) - {"lost-samples", "throttled", "period"} == set(warnings)
        if samples := re.search(r"\bSAMPLE=(\d+)|(\d+) samples", figures):
            assert result.report["samples"] == int(samples[1] or samples[2]), name
        else:
            assert result.report["samples"] > 0 or result.findings == ["undecoded-trace"], name
        if entries := re.search(r"brstack entries=(\d+)|(\d+) branch entries", figures):
            assert result.report["branch_entries"] == int(entries[1] or entries[2]), name


def test_a_repeated_newest_branch_counts_once_unless_it_is_a_loop(toy):
    """Intel's processors sometimes record it twice."""
    call, back, loop = toy.turn()
    samples = [EVENT.sample(PID, 2, stack) for stack in ([call, call], [back, loop, loop])]
    profile = toy.convert(perfdata.file([toy.mmap(), *samples])).profile
    assert (profile["B", "calls", "leaf"], profile["B", "repeat", "again"]) == (1, 2)
