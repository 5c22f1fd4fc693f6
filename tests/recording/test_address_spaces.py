"""Which samples are the binary's, and where in it they lie."""
import random
import shutil
from collections import Counter

import pytest

from support import perfdata
from support.perfdata import (EVENT, ROUND, USUAL_FIELDS, Branch, Event, Field, Type,
                              build_id_entry)
from support.toy import (BASE, BUILD_ID, OTHER_BASE, OTHER_BUILD_ID, PAGE, PID, build_toy, turns)

CHILD = PID + 1
MIB = 1 << 20
HUGE_PAGE = 2 * MIB


def count(toy, *records, **options):
    """How many of the samples among `records` are credited to the toy."""
    control = [toy.mmap(pid=9), toy.sample(pid=9)]
    profile = toy.profile(perfdata.file([*control, *records]), **options)
    found = profile["B", "calls", "leaf"]
    assert profile == turns(found)
    return found - 1


@pytest.mark.parametrize("kind", ["-pie", "-no-pie", "-shared -Wl,-Bsymbolic", "-static"])
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_linkers(tmp_path, linker, kind):
    """https://github.com/llvm/llvm-project/issues/109384
    https://github.com/google/autofdo/issues/135"""
    toy = build_toy(tmp_path, f"-fuse-ld={linker}", *kind.split())
    assert toy.profile(perfdata.file(toy.records(2))) == turns(2)


@pytest.mark.parametrize("page", [4096, 16384, 65536])
@pytest.mark.parametrize("layout", ["bfd separate-code", "bfd noseparate-code",
                                    "lld separate-code", "lld noseparate-code"])
def test_page_sizes(tmp_path, layout, page):
    """https://github.com/llvm/llvm-project/pull/217887
    https://github.com/llvm/llvm-project/issues/61370
    https://github.com/llvm/llvm-project/issues/63456"""
    linker, separation = layout.split()
    toy = build_toy(tmp_path, f"-fuse-ld={linker}", f"-Wl,-z,{separation},-z,max-page-size={page}",
                    PADDING=5000)
    for system_page in {PAGE, page}:
        mapping = EVENT.mmap(PID, 1, *toy.text(page=system_page), toy.path)
        assert toy.profile(perfdata.file([mapping, toy.sample()])) == turns(1)


def test_the_segment_that_holds_the_offset_gives_the_address(tmp_path):
    """https://github.com/google/autofdo/issues/171"""
    (tmp_path / "first.s").write_text('.section .first, "ax"\nret\n.section .note.GNU-stack\n')
    toy = build_toy(tmp_path, "first.s", "-Wl,--section-start=.first=0x20000,-Ttext=0x7654320")
    assert toy.profile(perfdata.file(toy.records(2))) == turns(2)


def test_the_loaders_first_mapping_of_the_whole_file_is_overlaid(tmp_path):
    toy = build_toy(tmp_path, "-fuse-ld=lld")
    assert toy.text_address != toy.text_offset
    whole = EVENT.mmap(PID, 0, BASE, 16 * PAGE, 0, toy.path)
    assert count(toy, whole, toy.mmap(), toy.sample()) == 1


@pytest.mark.parametrize("type", [Type.MMAP, Type.MMAP2], ids=["MMAP", "MMAP2"])
def test_only_mappings_of_code_count(toy, type):
    assert count(toy, toy.mmap(type=type), toy.sample()) == 1
    assert count(toy, toy.mmap(type=type, is_code=False), toy.sample()) == 0


def test_each_process_has_its_own_addresses(toy):
    assert count(toy, toy.mmap(), toy.mmap(pid=CHILD, base=OTHER_BASE), toy.sample(),
                 toy.sample(pid=CHILD, base=OTHER_BASE)) == 2
    assert count(toy, toy.mmap(), toy.mmap(pid=CHILD, base=OTHER_BASE), toy.sample(pid=CHILD),
                 toy.sample(base=OTHER_BASE)) == 0


def test_one_process_may_load_the_binary_twice(toy):
    assert count(toy, toy.mmap(), toy.mmap(base=OTHER_BASE), toy.sample(),
                 toy.sample(base=OTHER_BASE)) == 2


def test_threads_share_addresses_and_outlive_each_other(toy):
    assert count(toy, EVENT.fork(PID, 1, PID, tid=7), toy.mmap(2), toy.sample(3, tid=7),
                 EVENT.exit(PID, 4), toy.sample(5, tid=7)) == 2


def test_fork_inherits_what_was_mapped_by_then(toy):
    assert count(toy, toy.mmap(1), EVENT.fork(CHILD, 2, PID), EVENT.fork(7, 3, CHILD),
                 EVENT.comm(PID, 4, is_exec=True), toy.sample(5, CHILD), toy.sample(5, 7)) == 2
    assert count(toy, EVENT.fork(CHILD, 1, PID), toy.mmap(2), toy.sample(3, CHILD)) == 0


def test_a_process_that_was_running_inherits_nothing(toy):
    listed = EVENT.fork(CHILD, 0, PID, misc=perfdata.MISC_FORK_EXEC)
    assert count(toy, toy.mmap(0), listed, toy.sample(pid=CHILD)) == 0


@pytest.mark.parametrize(("is_exec", "expected"), [(True, 1), (False, 2)])
def test_exec_clears_but_a_new_name_does_not(toy, is_exec, expected):
    assert count(toy, toy.mmap(1), toy.sample(2), EVENT.comm(PID, 3, is_exec),
                 toy.sample(4)) == expected


def test_a_reused_pid_starts_afresh(toy):
    assert count(toy, toy.mmap(1), toy.sample(2), EVENT.exit(PID, 3), EVENT.fork(PID, 4, 1),
                 toy.sample(5)) == 1


@pytest.mark.parametrize("successor", ["/lib/libother.so", "//anon", "/memfd:jit (deleted)"])
def test_addresses_are_reused_after_dlclose(tmp_path, successor):
    """No record tells of the unmapping. What comes next may be a library, or a JIT's buffer."""
    toy = build_toy(tmp_path, PADDING=4 * PAGE)
    page = (BASE + toy.addresses["main"]) // PAGE * PAGE
    reuse = EVENT.mmap(PID, 3, page, PAGE, 0, successor)
    assert count(toy, toy.mmap(1), toy.sample(2), reuse, reuse, toy.sample(4), toy.mmap(5),
                 toy.sample(6)) == 2


def test_a_hole_leaves_the_rest_of_a_mapping(tmp_path):
    toy = build_toy(tmp_path, PADDING=4 * PAGE)
    start, size, _ = toy.text()
    holes = [EVENT.mmap(PID, 2, start + at, PAGE, 0, "/other") for at in (PAGE, size - PAGE)]
    assert count(toy, toy.mmap(1), *holes, toy.sample(3)) == 1


def test_branches_into_and_out_of_the_binary(toy):
    leaf, returns = (BASE + toy.addresses[label] for label in ("leaf", "returns"))
    branches = [Branch(0x1000, 0x2000), Branch(0x2010, leaf), Branch(returns, 0x2015)]
    assert toy.profile(perfdata.file([toy.mmap(), EVENT.sample(PID, 2, branches)])) == Counter(
        [("B", "0", "leaf"), ("f", "leaf", "returns"), ("B", "returns", "0")])


@pytest.fixture(scope="module")
def large_toy(tmp_path_factory):
    """Its functions lie in the second of its three huge pages."""
    return build_toy(tmp_path_factory.mktemp("large"), PADDING=HUGE_PAGE + 8 * PAGE + 5)


@pytest.mark.xdist_group("huge-pages")
@pytest.mark.parametrize("name", ["//anon", "/anon_hugepage (deleted)", "/dev/hugepages/text"])
@pytest.mark.parametrize("story", ["live", "live, rounded outwards", "live, exactly the text",
                                   "attached", "attached, no head", "attached, no tail"])
def test_text_copied_to_huge_pages(large_toy, story, name):
    """https://github.com/llvm/llvm-project/pull/220258"""
    toy = large_toy
    start, size, offset = toy.text()
    low, high, end = BASE + HUGE_PAGE, BASE + 2 * HUGE_PAGE, start + size

    def text(first, last):
        return EVENT.mmap(PID, 1, first, last - first, offset + first - start, toy.path)

    def copy(first, last):
        return EVENT.mmap(PID, 1, first, last - first, first, name)

    mappings = {
        "live": [text(start, end), copy(low, high)],
        "live, rounded outwards": [text(start, end), copy(BASE, high + HUGE_PAGE)],
        "live, exactly the text": [text(start, end), copy(start, end)],
        "attached": [text(start, low), copy(low, high), text(high, end)],
        "attached, no head": [copy(BASE, high), text(high, end)],
        "attached, no tail": [text(start, low), copy(low, high + HUGE_PAGE)],
    }[story]
    assert count(toy, *mappings, toy.sample(2), EVENT.fork(CHILD, 3, PID),
                 toy.sample(4, CHILD)) == 2


def test_a_sample_before_its_mapping_in_time_does_not_count(toy):
    assert count(toy, toy.mmap(5), toy.sample(4), toy.sample(6)) == 1


@pytest.mark.parametrize("event", [Event(USUAL_FIELDS & ~Field.TIME), Event(sample_id_all=False)],
                         ids=["no times", "times in samples only"])
def test_without_times_the_order_of_the_file_holds(toy, event):
    records = [toy.sample(10, event=event), toy.mmap(event=event), toy.sample(20, event=event),
               toy.sample(30, event=event), event.comm(PID, 0, True), toy.sample(40, event=event)]
    assert toy.profile(perfdata.file(records, [event])) == turns(2)


@pytest.mark.parametrize("separator", [b"", ROUND], ids=["no rounds", "next round"])
@pytest.mark.parametrize("distance", [0, MIB, 6 * MIB])
@pytest.mark.parametrize("change", ["mmap", "fork", "exec"])
def test_a_change_that_is_written_long_after_its_samples(toy, change, distance, separator):
    sample = toy.sample(10, CHILD)
    copies = 1 + distance // len(sample)
    early, late, expected = {
        "mmap": (b"", toy.mmap(5, CHILD), copies),
        "fork": (b"", EVENT.fork(CHILD, 5, PID), copies),
        "exec": (toy.mmap(1, CHILD), EVENT.comm(CHILD, 5, is_exec=True), 0),
    }[change]
    records = [*toy.records(1), early, sample * copies, separator, late]
    assert toy.profile(perfdata.file(records)) == turns(1 + expected)
    assert toy.profile(piped=perfdata.pipe(records)) == turns(1 + expected)


def test_a_mapping_that_breaks_the_promise_of_rounds(toy):
    """A file is read again. A pipe cannot be, and says so."""
    data = perfdata.pipe([*toy.records(1), (toy.sample(10, CHILD) * 1000 + ROUND) * 20,
                          toy.mmap(5, CHILD)])
    assert toy.profile(data) == turns(20001)
    assert toy.convert(piped=data).findings == ["late-mappings"]


@pytest.mark.parametrize("place", ["list", "padded list", "record", "mapping"])
@pytest.mark.parametrize("size", [8, 16, 20, 32])
def test_a_renamed_copy_is_known_by_its_build_id(tmp_path, place, size):
    id = bytes(range(1, 1 + size))
    toy = build_toy(tmp_path, build_id=id)

    def recording(id):
        entry = build_id_entry("/renamed", id, has_size=place != "padded list")
        mapping = toy.mmap(path="/renamed", build_id=id[:20] if place == "mapping" else b"")
        return perfdata.file([mapping, toy.sample(), entry * (place == "record")],
                             build_ids=[entry] * place.endswith("list"))

    assert toy.profile(recording(id)) == turns(1)
    toy.refusal("binary-not-sampled", recording(id[:7] + b"\xff" + id[8:]))


def test_a_short_build_id_is_no_prefix_of_a_long_one(toy):
    toy.refusal("build-id-mismatch", perfdata.file([toy.mmap(build_id=BUILD_ID[:8]), toy.sample()]))


def test_two_builds_under_one_name(toy):
    result = toy.convert(perfdata.file([
        toy.mmap(build_id=BUILD_ID), toy.mmap(pid=CHILD, build_id=OTHER_BUILD_ID), toy.sample(),
        toy.sample(pid=CHILD)]))
    assert (result.profile, result.findings) == (turns(1), ["other-build"])
    listed = [build_id_entry(toy.path, id) for id in (OTHER_BUILD_ID, BUILD_ID)]
    assert toy.convert(perfdata.file(toy.records(1), build_ids=listed)).findings == [
        "ambiguous-binary"]


def test_build_ids_that_come_too_late_for_a_pipe(toy):
    data = perfdata.file([toy.mmap(path="/renamed"), toy.sample()],
                         build_ids=[build_id_entry("/renamed", BUILD_ID)])
    assert "save the recording" in toy.refusal("late-build-id", piped=data)


@pytest.mark.parametrize(("path", "expected"), [
    ("/elsewhere/toy", 1), ("/elsewhere/toy (deleted)", 1), ("/toy/other", 0), ("/a/mytoy", 0)])
def test_without_a_build_id_the_name_decides(toy, path, expected):
    result = toy.convert(perfdata.file([toy.mmap(path=path, pid=CHILD), toy.sample(pid=CHILD),
                                        toy.mmap(build_id=BUILD_ID), toy.sample()]))
    assert (result.profile, result.findings) == (turns(1 + expected), [])


def test_a_binary_without_a_build_id(tmp_path):
    toy = build_toy(tmp_path, build_id=b"")
    data = perfdata.file(toy.records(1))
    (tmp_path / "link").symlink_to(toy.path)
    assert toy.profile(data, binary=tmp_path / "link") == turns(1)
    assert "keep its name" in toy.refusal("binary-not-sampled", data,
                                          binary=shutil.copy(toy.path, tmp_path / "copy"))


def test_two_files_of_the_binarys_name_are_a_warning(toy):
    records = [*toy.records(1), toy.mmap(pid=CHILD, path="/elsewhere/toy")]
    assert toy.convert(perfdata.file(records)).findings == ["ambiguous-binary"]


@pytest.mark.parametrize("alignment", [4, 8])
def test_the_build_id_is_found_after_other_notes(tmp_path, alignment):
    """https://github.com/google/autofdo/issues/190"""
    (tmp_path / "notes.s").write_text(f"""
        .section .note.several, "a", @note
        .balign {alignment}; .long 6, 3, 3; .asciz "Other"
        .balign {alignment}; .byte 1, 2, 3
        .balign {alignment}; .long 4, 20, 3; .asciz "GNU"; .byte {str(list(BUILD_ID))[1:-1]}
        .balign {alignment}
        .section .note.GNU-stack
    """)
    toy = build_toy(tmp_path, "notes.s", build_id=b"")
    data = perfdata.file([toy.mmap(path="/renamed", build_id=BUILD_ID), toy.sample()])
    assert toy.profile(data) == turns(1)

    without_sections = bytearray(toy.path.read_bytes())
    without_sections[0x28:0x30] = bytes(8)
    toy.path.write_bytes(without_sections)
    assert toy.profile(data) == turns(1)


def test_pid_picks_one_process_with_its_threads(toy):
    data = perfdata.file([*toy.records(1), EVENT.fork(CHILD, 3, PID), toy.sample(4, CHILD),
                          toy.sample(4, CHILD, tid=7)])
    assert toy.profile(data, options=("--pid", PID)) == turns(1)
    assert toy.profile(data, options=("--pid", CHILD)) == turns(2)
    assert "process 7" in toy.refusal("binary-not-sampled", data, options=("--pid", 7))


def test_recordings_add_up_but_share_no_mappings(toy):
    mapped, unmapped = perfdata.file(toy.records(2)), perfdata.file([toy.sample()])
    assert toy.profile(mapped, toy.script(3), piped=perfdata.pipe(toy.records(4))) == turns(9)
    for recordings in (mapped, unmapped), (unmapped, mapped):
        result = toy.convert(*recordings)
        assert (result.profile, result.findings) == (turns(2), ["unmapped", "binary-not-sampled"])


def random_history(toy, rng, length):
    """Records in order of time, each marked if it is a sample, and the profile by a plain model."""
    paths = [["calls leaf", "returns resume"], ["skips returns", "returns resume"],
             ["returns resume", "repeat again"], ["repeat again", "calls leaf"]]
    lines = [("F", "leaf", "returns"), ("F", "returns", "returns"), ("f", "resume", "repeat"),
             ("F", "again", "calls")]
    loaded = {pid: set() for pid in range(1, 6)}
    history, expected = [], Counter()
    for time in range(1, length):
        (pid, parent), base = rng.sample(list(loaded), 2), rng.choice([BASE, OTHER_BASE])
        action = rng.choices(["sample", "load", "replace", "fork", "exec"], [200, 4, 1, 1, 1])[0]
        if action == "sample":
            path, line = rng.choice(list(zip(paths, lines)))
            record = EVENT.sample(pid, time, toy.branches(*path, base=base))
            if base in loaded[pid]:
                expected.update([line, *(("B", *pair.split()) for pair in path)])
        elif action == "load":
            record, loaded[pid] = toy.mmap(time, pid, base), loaded[pid] | {base}
        elif action == "replace":
            record, loaded[pid] = toy.mmap(time, pid, base, path="/other"), loaded[pid] - {base}
        elif action == "fork":
            record, loaded[pid] = EVENT.fork(pid, time, parent), loaded[parent]
        else:
            record, loaded[pid] = EVENT.comm(pid, time, is_exec=True), set()
        history.append((record, action == "sample"))
    return history, expected


@pytest.mark.parametrize("seed", range(3))
def test_random_histories_however_they_are_stored(toy, tmp_path, seed):
    rng = random.Random(seed)
    history, expected = random_history(toy, rng, 12000)
    records = [record for record, _ in history]
    plain = toy.convert(perfdata.file(records))
    assert (plain.profile, plain.findings) == (expected, [])

    # Each record is written in its own round or the next, and anywhere within that.
    size = rng.choice([50, 1000, 3000])
    rounds = [[] for _ in range(len(records) // size + 2)]
    for index, record in enumerate(records):
        rounds[index // size + rng.getrandbits(1)].append(record)
    in_rounds = [record for each in rounds for record in [*rng.sample(each, len(each)), ROUND]]
    halves = [[record for index, (record, is_sample) in enumerate(history)
               if not is_sample or index % 2 == half] for half in range(2)]

    for result in [
        *(toy.convert(perfdata.file(in_rounds), options=("-j", jobs)) for jobs in (1, 2, 7)),
        toy.convert(piped=perfdata.pipe(in_rounds)),
        toy.convert(perfdata.file(perfdata.compressed(in_rounds))),
        toy.convert(perfdata.file([record + ROUND for record in reversed(records)])),
        toy.convert(perfdata.folder(tmp_path / "threads", *(records[i::4] for i in range(4)))),
        toy.convert(*map(perfdata.file, halves)),
    ]:
        assert (result.text, result.findings) == (plain.text, [])
