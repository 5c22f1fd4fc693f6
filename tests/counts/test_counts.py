"""Counts files: `convert -f counts`, their merging, and their use in place of recordings."""
import json
import random
from collections import Counter

import pytest

from support import counts, kernels, perfdata
from support.fleet import record_hosts
from support.go import raw
from support.perfdata import EVENT, KERNEL, Branch, Event, Field
from support.toolbox import report
from support.tools import ROOT, convert, pgokit, run, shared
from support.toy import BUILD_ID, OTHER_BASE, OTHER_BUILD_ID, PID, build_toy, store, turns

pytestmark = pytest.mark.xdist_group("counts")
VERSION_1, VERSION_2 = (ROOT / f"tests/stored/version-{number}.counts" for number in (1, 2))


def reduce(output, *arguments, status=0, **options):
    done = pgokit("convert", "-f", "counts", "-o", output, "--json", *arguments, status=status,
                  **options)
    return output if status == 0 else json.loads(done.stdout)["findings"][0]


def show(path):
    return report("show", path)


def content(path):
    return run("zstd", "-dc", path, text=False).stdout


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    binaries, recordings = record_hosts(folder, 4)
    parts = [reduce(each.with_suffix(".counts"), each) for each in recordings]
    pgokit("merge", "-o", folder / "all.counts", *parts)
    return binaries, recordings, parts, folder / "all.counts"


@pytest.mark.parametrize("options", [
    "llvm", "llvm-text --no-preinliner --full-contexts", "llvm --chain-depth 1",
    "llvm --ignore-call-chains", "llvm --ignore-probes", "llvm --ip-samples", "bolt",
    "bolt --ip-samples", "bolt-preagg", "gcc --gcc-version 12", "pprof", "pprof --ip-samples",
    "pprof --ip-samples --chain-depth 1"])
def test_counts_give_the_profile_of_the_recordings(fleet, tmp_path, options):
    binaries, recordings, parts, total = fleet
    format, *options = options.split()
    contexts = 0
    for binary in binaries:
        expected = convert(binary, format, tmp_path / "direct", *options, *recordings)
        for inputs in [total], [*parts[:2], *recordings[2:]]:
            assert convert(binary, format, tmp_path / "stored", *options, *inputs) == expected
            assert (tmp_path / "stored").read_bytes() == (tmp_path / "direct").read_bytes()
        contexts += expected["distinct_contexts"]
    assert contexts > 2 or "--full-contexts" not in options


def test_order_grouping_and_threads_change_no_byte(fleet, tmp_path):
    _, recordings, parts, total = fleet
    choices = random.Random(7)
    for turn in range(4):
        pool = list(parts)
        while len(pool) > 1:
            choices.shuffle(pool)
            size = choices.randint(2, len(pool))
            merged = tmp_path / f"{turn}-{len(pool)}"
            pgokit("merge", "-j", 1 + turn, "-o", merged, *pool[:size])
            pool[:size] = [merged]
        assert pool[0].read_bytes() == total.read_bytes()
    together = reduce(tmp_path / "together", "-j3", parts[3], *reversed(recordings[:3]))
    assert together.read_bytes() == total.read_bytes()
    assert total.stat().st_size < sum(each.stat().st_size for each in recordings) / 10


def test_all_finds_the_binaries_of_counts(fleet, tmp_path):
    _, recordings, _, total = fleet
    for name, inputs in ("direct", recordings), ("stored", [total]):
        pgokit("convert", "--all", "-f", "bolt", "-o", tmp_path / name, *inputs)
    direct, stored = ({path.name: path.read_bytes() for path in (tmp_path / name).iterdir()}
                      for name in ("direct", "stored"))
    assert stored == direct and {"program.fdata", "libmachine.so.fdata"} <= set(stored)


def test_smaller_counts_for_one_binary_or_without_chains(fleet, tmp_path):
    (program, library), recordings, _, total = fleet
    small = reduce(tmp_path / "small", "-b", program, "--ignore-call-chains", *recordings)
    assert show(small)["functions"] == 1 and small.stat().st_size < total.stat().st_size / 2
    convert(program, "llvm", tmp_path / "direct", "--ignore-call-chains", *recordings)
    convert(program, "llvm", tmp_path / "stored", small)
    assert (tmp_path / "stored").read_bytes() == (tmp_path / "direct").read_bytes()
    assert reduce(tmp_path / "none", "-b", library, small, status=2)["id"] == "binary-not-sampled"


def test_doctor_examines_counts_as_their_recordings(fleet):
    (program, _), recordings, parts, _ = fleet
    direct, stored = (json.loads(pgokit("doctor", "--json", "-b", program, each).stdout)
                      for each in (recordings[0], parts[0]))
    for key in "verdict", "samples", "branch_entries", "stability", "summary":
        assert stored[key] == direct[key]
    assert "name one with -b" in pgokit("doctor", parts[0], status=2).stderr


def test_builds_are_kept_apart_and_names_do_not_matter(toy, tmp_path):
    other = build_toy(tmp_path / "other", build_id=OTHER_BUILD_ID, PADDING=64)
    first = perfdata.file([toy.mmap(path="/b/toy", build_id=BUILD_ID), toy.sample(),
                           other.mmap(base=OTHER_BASE, path="/c/toy", build_id=OTHER_BUILD_ID),
                           other.sample(base=OTHER_BASE)])
    # Only at its end does this pipe say what the file was, which a conversion cannot wait for.
    late = perfdata.pipe([toy.mmap(path="/a/copy"), *(toy.sample(2 + i) for i in range(2)),
                          perfdata.build_id_entry("/a/copy", BUILD_ID)])
    total = reduce(tmp_path / "total", store(tmp_path / "first", first), "-", input=late,
                   text=False)
    assert (toy.convert(total).profile, other.convert(total).profile) == (turns(3), turns(1))
    assert [each["name"] for each in show(total)["hottest"]] == [
        f"/a/copy ({BUILD_ID.hex()})", f"/c/toy ({OTHER_BUILD_ID.hex()})"]

    stranger = build_toy(tmp_path / "stranger", build_id=bytes(range(20)))
    assert OTHER_BUILD_ID.hex() in stranger.refusal("build-id-mismatch", total)


def test_text_weights_and_processes(toy, tmp_path):
    part = reduce(tmp_path / "part", store(tmp_path / "script", toy.script(2)))
    pgokit("merge", "-o", tmp_path / "heavy", "-w", f"3,{part}", part)
    assert toy.profile(tmp_path / "heavy") == turns(8)

    two = store(tmp_path / "two", perfdata.file([*toy.records(2), toy.mmap(pid=7),
                                                 toy.sample(pid=7)]))
    assert toy.profile(reduce(tmp_path / "one", "--pid", 7, two)) == turns(1)
    assert "give --pid to" in toy.refusal("usage", part, options=("--pid", PID))


def test_plain_samples_keep_their_clock(toy, tmp_path):
    clock = Event(EVENT.fields & ~Field.BRANCH_STACK, is_software=True)
    data = store(tmp_path / "data", perfdata.file([toy.mmap(event=clock), clock.sample(
        PID, 2, [], ip=toy.base + toy.addresses["leaf"])], [clock]))
    done = pgokit("convert", "-f", "counts", "-o", tmp_path / "counts", data)
    assert "no branch stacks" in done.stderr
    for name in "data", "counts":
        convert(toy.path, "pprof", tmp_path / f"{name}.pprof", tmp_path / name)
    assert (tmp_path / "counts.pprof").read_bytes() == (tmp_path / "data.pprof").read_bytes()
    assert "nanoseconds" in show(tmp_path / "counts.pprof")["description"]
    assert "--ip-samples" in toy.refusal("no-branch-stacks", tmp_path / "counts")


def test_a_module_whose_size_covers_its_neighbour(tmp_path):
    """Since Linux 6.4, the size includes data that lies elsewhere."""
    near, far = 0xffffffffc0100000, 0xffffffffc0101000
    mappings = [perfdata.module_mmap(far, 0x8000, "[far]"),
                perfdata.module_mmap(near, 0x8000, "[near]")]
    samples = [kernels.EVENT.sample(PID, 2, [Branch(base + 6, base + 0x10)], mode=KERNEL)
               for base in (near, far, far)]
    for order in mappings, mappings[::-1]:
        data = store(tmp_path / "data", perfdata.file([*order, *samples], [kernels.EVENT]))
        hottest = show(reduce(tmp_path / "counts", data))["hottest"]
        assert [(each["name"], each["count"]) for each in hottest] == [("[far]", 2), ("[near]", 1)]


@pytest.mark.parametrize("name", ["quipper.branch-4.14", "quipper.callgraph_and_branch-3.8",
                                  "autofdo.perf-kernel"])
def test_real_recordings_lose_no_build(tmp_path, name):
    data = shared(f"corpus/perfdata/{name}.data")
    seen = json.loads(pgokit("doctor", "--json", data, status=None).stdout)
    sampled = {each["build_id"] for each in seen["binaries"] if each["build_id"]}
    stored = content(reduce(tmp_path / "counts", data))
    assert sampled and all(bytes.fromhex(each) in stored for each in sampled)


def toy_counts(toy, count=5, **options):
    at = {name: address - toy.text_address + toy.text_offset
          for name, address in toy.addresses.items()}
    keys = [counts.trace(at["calls"], at["leaf"], at["returns"]),
            counts.trace(at["returns"], at["resume"], at["repeat"]),
            counts.trace(at["repeat"], at["again"], None)]
    return counts.file(counts.binary("/toy", BUILD_ID, *(counts.item(key, count) for key in keys),
                                     samples=count), samples=count, **options)


def test_the_format_is_as_documented(toy):
    assert toy.profile(toy_counts(toy)) == turns(5)


def test_version_1_opens_whole(toy, tmp_path):
    """The file holds every kind of block, item and base. Never make it again."""
    shown = show(VERSION_1)
    assert [(each["name"], each["count"]) for each in shown["hottest"]] == [
        (f"/srv/toy ({BUILD_ID.hex()})", 16), ("[kernel.kallsyms]", 2), ("[work]", 1)]
    assert toy.profile(VERSION_1) == turns(5) + Counter(
        {("B", "calls", "leaf"): 1, ("F", "leaf", "skips"): 1})
    pgokit("merge", "-o", tmp_path / "again", VERSION_1)
    assert content(tmp_path / "again")[8] == 2
    assert show(tmp_path / "again")["hottest"] == shown["hottest"]
    for format, *options in ["bolt-preagg"], ["pprof", "--ip-samples"], ["llvm-text"]:
        old, new = (toy.convert(path, format=format, options=options).text
                    for path in (VERSION_1, tmp_path / "again"))
        assert old == new


def test_version_1_keeps_its_clock(toy, tmp_path):
    place = toy.addresses["leaf"] - toy.text_address + toy.text_offset
    binary = counts.numbers(len(BUILD_ID)) + BUILD_ID + b"/toy\0" + counts.numbers(0, 3, 0)
    data = store(tmp_path / "data", b"".join([
        b"PGOKCNTS\1\0\0\0", counts.block(b"T", counts.numbers(1, 3, 0, 0, 0, 250000)),
        counts.block(b"B", binary),
        counts.block(b"I", counts.item(counts.sample(counts.POINT, [place]), 3)),
        counts.block(b"Z")]))
    pgokit("merge", "-o", tmp_path / "twice", data, data)
    convert(toy.path, "pprof", tmp_path / "pprof", tmp_path / "twice")
    assert show(tmp_path / "pprof")["hottest"][0]["count"] == 6 * 250000


def test_version_2_opens_whole(toy, tmp_path):
    """Beside version 1's, it has losses, periods, moved code and fingerprints. Never remake it."""
    result = toy.convert(VERSION_2)
    assert result.profile == turns(4)
    assert {"lost-samples", "missed-time"} <= set(result.findings)
    convert(toy.path, "pprof", tmp_path / "pprof", "--ip-samples", VERSION_2)
    assert {1000, 9000} <= set(raw(tmp_path / "pprof")[2].values())
    pgokit("merge", "-o", tmp_path / "again", VERSION_2)
    assert content(tmp_path / "again") == content(VERSION_2)


def one_item(key, *figures):
    return counts.file(counts.binary("/toy", BUILD_ID, counts.item(key, *(figures or [1]))))


GOOD = one_item(counts.trace(0x1006, 0x1010, None))


@pytest.mark.parametrize(("id", "words", "data"), [
    ("unsupported", "of version 3", counts.file(version=3)),
    ("damaged", "cut short", GOOD[:-3]),
    ("damaged", "cut short", GOOD[:-5]),
    ("damaged", "more follows the end", GOOD + GOOD),
    ("damaged", "out of place", counts.file(counts.block(b"I"))),
    ("damaged", "out of place", counts.file(counts.block(b"?"))),
    ("damaged", "larger than 2 MiB", counts.file(b"I\xff\xff\xff\xff")),
    ("damaged", "impossible build id", counts.file(counts.binary("/toy", bytes(65)))),
    ("damaged", "unknown kind", one_item(b"\x09")),
    ("damaged", "impossible places", one_item(counts.trace(2**32, 1, 2))),
    ("damaged", "impossible places", one_item(counts.trace(-1, 1, 2))),
    ("damaged", "impossible places", one_item(counts.numbers(counts.POINT, 2**60))),
    ("damaged", "impossible places", one_item(counts.sample(counts.CHAINED_SAMPLE, [1]))),
    ("damaged", "impossible counts", one_item(counts.trace(1, 2, 3), 1, 2)),
], ids=lambda value: value if isinstance(value, str) else "")
def test_bad_counts_are_refused(toy, tmp_path, id, words, data):
    assert words in toy.refusal(id, data)
    done = pgokit("merge", "-o", tmp_path / "out", store(tmp_path / "in", data), status=2)
    assert words in done.stderr and not (tmp_path / "out").exists()


def test_counts_without_their_checksum_are_refused(toy):
    assert "cut short" in toy.refusal("damaged", perfdata.zstd(GOOD)[:-2])


def test_a_flipped_bit_is_noticed(fleet, tmp_path):
    """Unless it is one of the few that zstd has no use for, which each recording puts elsewhere."""
    whole = fleet[3].read_bytes()
    data = bytearray(whole)
    for at in random.Random(1).sample(range(8, len(data)), 20):
        data[at] ^= 4
        done = pgokit("merge", "-o", tmp_path / "out", store(tmp_path / "in", bytes(data)),
                      status=None)
        assert done.returncode == 2 or (done.returncode == 0
                                        and (tmp_path / "out").read_bytes() == whole)
        data[at] ^= 4


def test_what_cannot_be_counted(toy, tmp_path):
    assert "scale them down" in toy.refusal("limit", toy_counts(toy, 2**47))
    for id, data in [("no-samples", perfdata.file([toy.mmap()])),
                     ("empty-profile", perfdata.file([toy.sample()])),
                     ("aggregated-counts", "B 1006 1010 5 0\n")]:
        assert reduce(tmp_path / "out", store(tmp_path / "in", data), status=2)["id"] == id
        assert not (tmp_path / "out").exists()
    assert "two kinds" in pgokit("merge", "-o", "-", store(tmp_path / "a", GOOD),
                                 store(tmp_path / "b", "1 a 0 1 a 4 0 1\n"), status=2).stderr
