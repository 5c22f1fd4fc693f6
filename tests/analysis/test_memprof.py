"""MemProf's formats, merging and audit, on made-up input and on the samples of several releases."""
import gzip
import re
import struct
from collections import Counter

import pytest

from support import instr, memprof
from support.memprof import Context, Frame, call_site_line, context_line, dump, guid, yaml
from support.toolbox import counters, finding_ids, report
from support.tools import pgokit, run, shared
from support.toy import store

COLD = {"lifetime": 200_000}


@pytest.fixture
def write(tmp_path):
    return lambda content, name="profile": store(
        tmp_path / name, yaml(content) if isinstance(content, list) else content)


def test_the_ids_of_llvms_own_test(write):
    frames = [Frame("_Z2f3v", 0, 47), Frame("_ZL2f2v", 0, 28), Frame("_ZL2f1v", 0, 54),
              Frame("main", 1, 3)]
    profile = write([Context(frames)])
    (context,) = dump(profile)["contexts"]
    assert context["id"] == "3894143216621363392"
    assert [frame["stack_id"] for frame in context["frames"][1:3]] == [
        "4745611964195289084", "10616861955219347331"]
    assert "-> " + " 4745611964195289084  f2() +0:28" in pgokit(
        "memprof", "dump", profile, "--id", 4745611964195289084).stdout
    assert len(dump(profile, "--id", hex(guid("main")))["call_sites"]) == 1
    assert finding_ids(report("memprof", "dump", profile, "--id", 5, status=2)) == ["no-match"]


@pytest.mark.parametrize(("use", "options", "type"), [
    ({"lifetime": 400_000, "count": 2, "density": 9}, (), "cold"),
    ({"lifetime": 399_999, "count": 2}, (), "notcold"),
    ({"lifetime": 400_000, "count": 2, "density": 10}, (), "notcold"),
    ({"lifetime": 500, "density": 99}, ("--cold-lifetime", 0.5, "--cold-density", 1), "cold")])
def test_coldness(write, use, options, type):
    assert dump(write([Context([Frame("f")], **use)]), *options)["contexts"][0]["type"] == type


def uses(profile):
    return [(each["bytes"], each["allocations"], each["type"])
            for each in dump(profile)["contexts"]]


def test_copies_count_once_and_runs_add_up(write):
    """The leaf is inlined into itself and into g, so each run is listed three times."""
    context = Context([Frame("f", 1, 3, True), Frame("f", 2, 3, True), Frame("g")])
    assert uses(write([context])) == [(100, 1, "notcold")]
    assert uses(write([context, context])) == [(200, 2, "notcold")]


def test_merging_combines_equal_contexts_and_keeps_their_type(write, tmp_path):
    """llvm-profdata 22 keeps only the first input."""
    plain, inlined = [Frame("f"), Frame("g")], [Frame("f", is_inlined=True), Frame("g")]
    a, b = write([Context(plain, 40, **COLD)], "a"), write([Context(inlined, 7, **COLD)], "b")
    for name, inputs in ("ab", (f"-w0.25,{a}", f"-w3,{b}")), ("ba", (f"-w3,{b}", f"-w0.25,{a}")):
        pgokit("merge", "-j1", "-o", tmp_path / name, *inputs)
    assert (tmp_path / "ab").read_bytes() == (tmp_path / "ba").read_bytes()
    assert uses(tmp_path / "ab") == [(31, 4, "cold")]
    assert run("llvm-profdata", "show", "--memory", tmp_path / "ab").stdout.count("TotalSize") == 2

    assert "saturated" in finding_ids(report("merge", "-o", tmp_path / "big", f"-w{2**33},{a}"))
    assert uses(tmp_path / "big") == [(40 * 2**33, 2**32 - 1, "cold")]


def test_targets_of_indirect_calls_need_llvm_21(write, tmp_path):
    text = yaml([Context([Frame("f"), Frame("g")])]).replace("}] }]\n...",
                                                             "}], CalleeGuids: [0x7] }]\n...")
    pgokit("merge", "-o", tmp_path / "new", write(text))
    pgokit("merge", "-o", tmp_path / "again", tmp_path / "new")
    assert "[ 0x7 ]" in run("llvm-profdata", "show", "--memory", tmp_path / "again").stdout
    assert finding_ids(report("merge", "-o", tmp_path / "old", "--llvm-version", 19,
                              tmp_path / "new")) == ["values-left-out"]
    assert "clang 19 to 23" in pgokit("doctor", tmp_path / "old").stdout


def accesses(path):
    shown = run("llvm-profdata", "show", "--memory", path).stdout
    return " ".join(shown.partition("DataAccessProfiles:")[2].split())


def test_accesses_to_static_data_are_kept_and_add_up(write, tmp_path):
    text = yaml([Context([Frame("f")])]).replace("...", memprof.DATA_ACCESSES)
    theirs, ours = tmp_path / "theirs", tmp_path / "ours"
    run("llvm-profdata", "merge", "--memprof-version=4", "-o", theirs, write(text))
    for source in write(text), theirs:
        assert finding_ids(report("merge", "-o", ours, source)) == []
        assert accesses(ours) == accesses(theirs) and "Symbol: table" in accesses(ours)

    other = write(text.replace("Symbol: table", "Symbol: idle"), "other")
    pgokit("merge", "-o", ours, f"-w3,{theirs}", other)
    assert dict(re.findall(r"(\w+) AccessCount: (\d+)", accesses(ours))) == {
        "idle": "7", "table": "21", "99": "8"}
    assert "KnownColdSymbols: - spare KnownColdStrHashes" in accesses(ours)
    assert finding_ids(report("merge", "-o", ours, "--llvm-version", 19, theirs)) == [
        "data-accesses-left-out"]


class Audit:
    """f is inlined into g, which h calls from two places in main; one of those is cold."""

    def __init__(self, write):
        self.write = write
        calls = [Frame("new"), Frame("f", is_inlined=True), Frame("g"), Frame("h")]
        self.profile = write([Context([*calls, Frame("main", 1)], 300, **COLD),
                              Context([*calls, Frame("main", 2)], 100)])
        cold, warm = dump(self.profile)["contexts"]
        self.allocations = context_line(cold["id"], type="cold") + context_line(warm["id"])
        self.ids = dict(zip(["new", "f", "g", "h", "cold", "warm"], (
            frame["stack_id"] for frame in cold["frames"] + warm["frames"][-1:])))

    def log(self, *sites):
        return self.allocations + "".join(
            call_site_line(*map(self.ids.get, site.split())) for site in sites)

    def __call__(self, log, *options, status=0):
        return report("memprof", "match", self.profile, self.write(log, "log"), *options,
                      status=status)


@pytest.fixture
def audit(write):
    return Audit(write)


@pytest.mark.parametrize(("sites", "state", "blamed"), [
    (["f g"], "exact", None), (["f", "g"], "in_pieces", None), (["f"], "partial", "g"),
    (["g"], "partial", "f"), (["f h"], "unmatched", "f"), (["g f"], "unmatched", "f")])
def test_states_of_a_call_site(audit, sites, state, blamed):
    result = audit(audit.log(*sites, "h", "cold", "warm"))
    assert result["call_sites"][state] == (4 if state == "exact" else 1)
    assert [(miss["name"], miss["cold_bytes"], miss["bytes"]) for miss in result["unmatched"]] == (
        [(blamed, 300, 400)] if blamed else [])
    assert result["score"] == (0 if blamed else 100)
    assert result["unknown_call_sites"] == (state == "unmatched")


def test_depth_ranking_and_the_gate(audit):
    log = audit.log("f g")
    result = audit(log, "--min", 1, status=1)
    assert [(miss["name"], miss["cold_bytes"], miss["bytes"]) for miss in result["unmatched"]] == [
        ("h", 300, 400), ("main", 300, 300), ("main", 0, 100)]
    assert audit(log, "--depth", 3, "--min", 100)["contexts"]["matched_cold_bytes"] == 300
    assert audit(log, "--depth", 4)["contexts"]["matched"] == 0
    assert audit(audit.log("f g", "h", "cold"), "--min", 100)["contexts"]["matched"] == 1


def test_logs_as_builds_leave_them(audit, tmp_path):
    lines = audit.log("f g", "h", "cold", "warm").splitlines()
    expected = audit("\n".join(lines))
    assert expected["score"] == 100
    noise = "[1/9] Building MemProfUse.cpp.o\r\x1b[K\0 MemProf is on" + "x" * 3_000_000 + "\n"
    assert audit(noise
                 + "".join(f"12:00:01 {line} \r\n{noise[:99]}\n" for line in lines * 3)) == expected

    (tmp_path / "logs/deep").mkdir(parents=True)
    store(tmp_path / "logs/a.log", "\n".join(lines[:3]))
    store(tmp_path / "logs/deep/b.gz", gzip.compress("\n".join(lines[2:]).encode()))
    assert report("memprof", "match", audit.profile, tmp_path / "logs") == expected


@pytest.mark.parametrize("form", [
    "\x1b[0m\x1b[1;31m{}\x1b[0m", "2024-05-01T12:00:01.1234567Z {}\x1b[K\r", "\ufeff{} \t\n",
    "\x1b_bk;t=1714564801000\x07{}\x1b(B\x1b[m", "#12 3.456 \x1b[91m{}", "build\tmake\t{}^[[0m",
    "[2024-05-01T12:00:01.123Z] \x1b]8;;file:///a\x1b\\{}\x1b]8;;\x1b\\"])
def test_logs_as_ci_saves_them(audit, form):
    log = audit.log("f g", "h", "cold", "warm")
    expected = audit(log)
    assert expected["score"] == 100 and expected["findings"] == []
    saved = "".join(form.format(line) + "\n" for line in log.splitlines())
    assert audit(saved) == audit(saved.replace(" ", "\x1b[0m \x1b[31m")) == expected


def test_names_come_from_coloured_logs(write, tmp_path):
    pgokit("merge", "-o", tmp_path / "indexed", write([Context([Frame("f"), Frame("g")])]))
    log = write(f"12:00 MemProf: Function GUID {guid('f')} is \x1b[1mf\x1b[0m \r\n"
                f"MemProf: Function GUID {guid('g')} is g^[[0m\n", "log")
    frames = dump(tmp_path / "indexed", log)["contexts"][0]["frames"]
    assert [frame["name"] for frame in frames] == ["f", "g"]


@pytest.mark.parametrize("words", [
    "dump --top 3", "dump --min 5", "dump --depth 2", "match --id 5", "match --top 3 --json",
    "dump --debug-file x", "match --debug-dir x", "dump --dwp x"])
def test_options_that_do_not_apply_are_refused_by_name(audit, write, words):
    action, *options = words.split()
    result = pgokit("memprof", action, audit.profile, write(audit.log("h"), "log"), *options,
                    status=2)
    assert f"{options[0]} " in (result.stdout + result.stderr).partition("fix")[0]


def test_doubtful_lines_are_counted_apart(audit):
    result = audit(audit.log("h").replace(" cold ", " notcold ") + context_line(12345)
                   + "MemProf callsite match for inline call stack 1 warning: x\n")
    assert (result["unknown_contexts"], result["garbled_lines"]) == (1, 1)
    assert finding_ids(result) == ["unknown-ids", "garbled-lines", "other-thresholds"]


def test_what_to_do_without_data(audit, write, tmp_path):
    assert "-memprof-print-match-info" in audit("hello\n", status=2)["findings"][0]["fix"]
    assert finding_ids(audit("hello".encode("utf-16"), status=2)) == ["not-a-log"]
    pgokit("merge", "-f", "llvm-instr", "-o", tmp_path / "indexed",
           counters(tmp_path / "text", {("f", 1): [1]}))
    for path in tmp_path / "indexed", tmp_path / "text", write(""), write("HeapProfileRecords: []",
                                                                          "y"):
        (finding,) = report("memprof", "dump", path, status=2)["findings"]
        assert finding["id"] == "no-memprof-data" and "-fmemory-profile" in finding["fix"]


def test_a_profile_with_counters_too(write, tmp_path):
    text = write(instr.text([instr.Function("f", 1, [2])]), "counters")
    run("llvm-profdata", "merge", "-o", tmp_path / "both", text, write([Context([Frame("f")])]))
    assert uses(tmp_path / "both") == [(100, 1, "notcold")]
    assert not report("merge", "-o", tmp_path / "out", f"-w2,{tmp_path / 'both'}", text,
                      tmp_path / "both")["findings"]
    assert uses(tmp_path / "out") == [(300, 3, "notcold")]
    assert "TotalSize: 300" in " ".join(
        run("llvm-profdata", "show", "--memory", tmp_path / "out").stdout.split())
    assert "Total count: 8" in run("llvm-profdata", "show", tmp_path / "out").stdout
    for option in "--llvm-version=18", "--format=text":
        assert "memprof-left-out" in finding_ids(report("merge", "-o", tmp_path / "less", option,
                                                        tmp_path / "both"))


@pytest.mark.parametrize("version", [3, 4, 5])
def test_raw_versions(write, version):
    data = memprof.raw({(0x1100, 0x1200): 7, (0x1100, 5): 9}, version=version, buckets=5)
    assert report("show", write(data))["total"] == 16
    for length in range(8, len(data), 23):
        assert "cut short" in pgokit("show", write(data[:length]), status=2).stderr


def test_addresses_without_segments_are_not_taken_for_lines(write, tmp_path):
    data = bytearray(memprof.raw({(0x1100, 0x1200): 7}))
    data[48] = 0  # the number of segments
    assert "offset 0x30: the list of segments is empty" in pgokit(
        "merge", "-o", tmp_path / "out", write(bytes(data)), status=2).stderr


def test_limits_and_damage(write, tmp_path):
    assert "over 4096 frames" in pgokit("show", write([Context([Frame("f")] * 4097)]),
                                        status=2).stderr
    assert "4096" in pgokit("show", write(memprof.raw({(0x1100,) * 4097: 1})), status=2).stderr
    assert "less nesting" in pgokit("show", write("MemprofProfile:\n  Segments: " + "[" * 10**5),
                                    status=2).stderr

    pgokit("merge", "-o", tmp_path / "indexed", write([Context([Frame("f"), Frame("g")])]))
    data = bytearray((tmp_path / "indexed").read_bytes())
    section, = struct.unpack_from("<Q", data, 40)
    words, = struct.unpack_from("<Q", data, section + 8)
    for offset, word, message in (words + 4, 9, "unknown frame"), (section, 5, "version 5"):
        struct.pack_into("<I", data, offset, word)
        assert message in pgokit("show", write(bytes(data)), status=2).stderr


def sample(name):
    return shared(f"samples/memprof/{name}")


def without_names(listed):
    return [[(frame["stack_id"], frame["inlined"]) for frame in each["frames"]]
            + [each.get("bytes")]
            for each in listed["contexts"] + listed["call_sites"]]


@pytest.mark.parametrize("name", [
    *(f"v19.idx{version}.memprofdata" for version in range(4)), "v22.idx2.memprofdata",
    "v22.idx4.memprofdata", "v22.fullschema.memprofdata", "v19.raw.yaml", "v22.raw.yaml",
    "v19.idx3.yaml", "v22.indexed.yaml", "v22.fullschema.yaml"])
def test_every_form_of_the_sample_is_the_same(name):
    expected = without_names(dump(sample("v22.idx3.memprofdata")))
    assert without_names(dump(sample(name))) == expected and len(expected) == 13 + 23


# Only the binary could show the malloc, or that the log of the edited function is given.
USUAL = {"unknown": 1, "line-offset": 1}


@pytest.mark.parametrize(("log", "allocations", "call_sites", "causes", "findings"), [
    *((f"v22.match.{name}", 12, 22, USUAL, "")
      for name in ("O1", "O2", "g-only", "nopreinline", "thinlto", "verbose")),
    ("v22.match.drift", 12, 21, USUAL | {"unknown": 2}, ""),
    ("v22.match.drift-salvage", 12, 21, USUAL | {"source-drift": 1}, "unknown-ids"),
    ("v22.match.uniq", 12, 21, USUAL | {"unknown": 2}, ""),
    ("v22.match.gmlt-only", 0, 12, {"no-debug-info": 12, "line-offset": 1}, ""),
    ("v22.nocol", 0, 0, {"columns-missing": 24, "line-offset": 1}, "unknown-ids"),
    ("v22.parallel-interleaved", 12, 22, USUAL, "garbled-lines"),
    ("v19.match.O2", 12, None, {"unknown": 1}, "no-call-site-lines"),
    ("v22.remarks", 12, None, {"unknown": 1}, "no-call-site-lines")])
def test_the_sample_logs(log, allocations, call_sites, causes, findings):
    result = report("memprof", "match", sample("v22.raw.yaml"), sample(f"{log}.log"),
                    "--cold-lifetime", 1)
    assert (result["allocations"]["matched"], result["allocations"]["total"]) == (allocations, 13)
    assert (result["call_sites"]["matched"], result["call_sites"]["total"]) == (call_sites, 23)
    assert Counter(miss["cause"] for miss in result["unmatched"]) == causes
    assert finding_ids(result) == findings.split()
    assert result["garbled_lines"] == 2 * ("garbled" in findings)
    if "drift" in log:
        assert result["unmatched"][-1]["name"] == "_Z11cache_entryj"


@pytest.mark.parametrize(("log", "cause"), [
    ("match.O0", "-O0"), ("match.nodebug", "without debug information"),
    ("match.nocolumn", "columns missing"), ("thinlto-hinting", "hints")])
def test_the_sample_logs_without_match_lines(log, cause):
    assert cause in pgokit("memprof", "match", sample("v22.idx3.memprofdata"),
                           sample(f"v22.{log}.log"), status=2).stderr


@pytest.mark.parametrize(("name", "matched"), [("deep", (1, 2)), ("nocol", (12, 21))])
def test_the_samples_with_profiles_of_their_own(name, matched):
    result = report("memprof", "match", sample(f"v22.{name}.memprofdata"),
                    sample(f"v22.{name}.log"))
    assert (result["allocations"]["matched"], result["call_sites"]["matched"]) == matched
    assert result["findings"] == []


def test_names_come_from_logs_too():
    listed = dump(sample("v22.idx3.memprofdata"), sample("v22.match.verbose.log"))
    assert listed["contexts"][0]["frames"][0]["name"] == "_Z10via_mallocj"
