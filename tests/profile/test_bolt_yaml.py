"""BOLT's YAML: against llvm-bolt, and on made-up files."""
import re
from collections import Counter

import pytest

from kinds import bolt_yaml
from support.bolt import as_bolt_sees_it, profile_choices
from support.toolbox import finding_ids, report
from support.tools import beyond_check, pgokit, run, shared

COUNTS = {"exec", "extern", "events", "cnt", "mis"}


def meaning(text):
    """Every count by its place, and every other fact, with names and GUIDs in place of ids."""
    beyond_check()
    import yaml
    profile = yaml.load(text.replace("off:", "'off':"), yaml.CSafeLoader)  # not False
    names = {function["fid"]: function["name"] for function in profile["functions"]}
    tables = profile.get("pseudo_probe_desc", {"gs": [], "gh": []})
    probed = [(guid, tables["hs"][index]) for guid, index in zip(tables["gs"], tables["gh"])]
    counts, facts = Counter(), {*probed, *((k, str(v)) for k, v in profile["header"].items())}

    def add(place, item, *nested):
        for key, value in item.items():
            if key in COUNTS:
                counts[(*place, key)] += value
            elif key not in nested:
                facts.add((*place, key, str(value)))

    for function in profile["functions"]:
        name, guid = function["name"], 0
        add([name], function, "fid", "blocks", "inline_tree")
        for number, node in enumerate(function.get("inline_tree", [])):
            guid = node.get("g", guid)
            add([name, "node", number, probed[guid]], node, "g")
        for block in function.get("blocks", []):
            add([name, block["bid"]], block, "calls", "succ")
            for edge in block.get("succ", []):
                add([name, block["bid"], edge["bid"]], edge)
            for call in block.get("calls", []):
                callee = names.get(call["fid"], call["fid"])
                add([name, block["bid"], call["off"], callee, call.get("disc")], call, "fid")
    return +counts, facts


def function(name="f", id=1, hash=1, count=1, calls="", more=""):
    return (f"- {{ name: {name}, fid: {id}, hash: {hash}, exec: 1, nblocks: 2, blocks: [ {{ bid: 0,"
            f" insns: 1, succ: [ {{ bid: 1, cnt: {count} }} ], calls: [ {calls} ]{more} }} ] }}\n")


def profile(*functions, flags="lbr", more=""):
    return bolt_yaml.header(flags, more) + "".join(functions) + "...\n"


@pytest.fixture
def merge(tmp_path):
    def merge(*texts, status=0, findings=()):
        paths = [tmp_path / f"{number}.yaml" for number in range(len(texts))]
        for path, text in zip(paths, texts):
            path.write_bytes(text.encode())
        result = report("merge", "-o", tmp_path / "out", *paths, status=status)
        if status:
            return result["findings"][0]
        assert finding_ids(result) == list(findings)
        return (tmp_path / "out").read_text()
    return merge


@pytest.mark.parametrize("name", ["w0", "w1", "v22.merged"])
def test_real_files_survive_a_round_trip(merge, name):
    path = shared(f"samples/bolt/{name}.yaml")
    assert meaning(merge(path.read_text())) == meaning(path.read_text())
    assert report("show", path)["format"] == "bolt-yaml"


@pytest.mark.slow
def test_the_profile_of_clang_survives_a_round_trip():
    """It is too large for PyYAML, so this compares sums of each number and the names."""
    def digest(text):
        sums = {key: sum(int(number, 0) for number in re.findall(rf" {key}: +(\w+)", text))
                for key in [*COUNTS, "hash", "insns", "nblocks"]}
        return sums, re.findall(r"- name: +['\"]?([^'\"\n]*)['\"]?\n +fid: +(\d+)", text)

    path = shared("corpus/bolt/clang.fdata.zst")
    original = digest(run("zstd", "-dc", path).stdout)
    assert digest(pgokit("merge", "-o", "-", path).stdout) == original
    assert report("show", path)["total"] == original[0]["cnt"]


def test_llvm_bolt_sees_the_sum(merge, tmp_path):
    """merge-fdata loses a target of the indirect call here."""
    binary, profiles = profile_choices(tmp_path)
    texts = [as_bolt_sees_it(binary, each, tmp_path / "one.yaml").read_text() for each in profiles]
    (first, first_facts), (second, second_facts) = map(meaning, texts)
    counts, facts = meaning(merge(*texts))
    assert (counts, facts) == (first + second, first_facts | second_facts)

    def edges(found):
        return {key: count for key, count in found.items() if key[-1] == "cnt"}

    seen = edges(meaning(as_bolt_sees_it(binary, tmp_path / "out", tmp_path / "seen.yaml")
                         .read_text())[0])
    assert {key[3]: count for key, count in seen.items() if key[0] == "step/1" and len(key) == 6
            } == {"add/1": 9000, "multiply/1": 9000, "mix/1": 2000}
    assert sorted(seen.values()) == sorted(edges(counts).values())


def test_ids_are_remapped_by_name(merge):
    texts = [bolt_yaml.text(seed) for seed in (1, 2)]
    (first, first_facts), (second, second_facts) = map(meaning, texts)
    counts, facts = meaning(merge(*texts))
    assert counts == first + second and facts >= first_facts | second_facts


def test_bolt_reads_our_probes_and_we_read_its(merge, tmp_path):
    """Through merge-fdata: llvm-bolt 22.1 crashes when it rewrites choices.c with probes."""
    ours = merge(bolt_yaml.text(1), bolt_yaml.text(2))
    theirs = run("merge-fdata", tmp_path / "out").stdout
    assert all(key in theirs for key in ["probes", "inline_tree", "pp: 2"])
    tables = ours[ours.index("pseudo_probe_desc"):]  # which merge-fdata drops
    assert merge(theirs.replace("...\n", tables)) == ours


def test_an_unlisted_callee_is_named_only_by_a_profile_of_the_same_build(merge):
    caller = profile(function(calls="{ off: 4, fid: 2, cnt: 7 }"))
    assert meaning(merge(caller))[0]["f", 0, 4, 2, None, "cnt"] == 7
    assert meaning(merge(caller, profile(function("g", 2))))[0]["f", 0, 4, "g", None, "cnt"] == 7
    other = profile(function("g", 2), more="  binary-build-id: ab\n")
    merged = merge(caller, other, findings=["build-id-mismatch"])
    assert meaning(merged)[0]["f", 0, 4, 0, None, "cnt"] == 7


def test_the_heaviest_version_is_kept_and_the_other_reported(tmp_path):
    paths = [tmp_path / name for name in "abc"]
    for path, (hash, count) in zip(paths, [(10, 6), (11, 9), (10, 6)]):
        path.write_text(profile(function(hash=hash, count=count)))
    for inputs in paths, paths[1:] + paths[:1]:
        result = report("merge", "-o", tmp_path / "out", *inputs)
        assert re.search("kept hash 0xa.*dropped hash 0xb", str(result["conflicts"]))
        assert meaning((tmp_path / "out").read_text())[0]["f", 0, 1, "cnt"] == 12


def test_probes_stay_with_their_tree(merge):
    def probed(guid, probe):
        text = function(more=f", probes: [ {{ blk: [ {probe} ] }} ]")
        return profile(text.replace("nblocks", "inline_tree: [ { } ], nblocks"),
                       f"pseudo_probe_desc: {{ gs: [ {guid} ], gh: [ 0 ], hs: [ 5 ] }}\n")

    texts = [probed(1, 8), profile(function()), probed(2, 7)]
    merged = merge(*texts)
    assert merged == merge(*reversed(texts))
    counts, facts = meaning(merged)
    assert counts["f", 0, 1, "cnt"] == 3 and ("f", 0, "probes", "[{'blk': [7]}]") in facts
    assert "{ g: 1 }" in merged


def test_samples_add_up_and_saturate(merge):
    text = profile(function(count=0, more=f", events: {2**62}"), flags="sample")
    assert meaning(merge(text, text, findings=["saturated"]))[0]["f", 0, "events"] == 2**63 - 1


@pytest.mark.parametrize("name", [r'"a\"b\\c\n"', "'é 😀'", "'- x: #'", "'12'", "''"])
def test_any_name_survives(merge, name):
    text = profile(function(name))
    assert meaning(merge(text))[0] == meaning(text)[0]


def test_line_endings_do_not_matter(merge):
    text = bolt_yaml.text(1)
    assert merge("\ufeff\r\n" + text.replace("\n", "\r\n\r\n").rstrip()) == merge(text)


def test_a_file_without_its_last_line_is_suspect(merge):
    merge(profile(function()).removesuffix("...\n"), findings=["truncated"])


@pytest.mark.parametrize("first, second, word", [
    ({}, {"flags": "sample"}, "lbr"),
    ({}, {"more": "  dfs-order: false\n"}, "dfs-order"),
    ({}, {"more": "  hash-func: xxh3\n"}, "xxh3"),
    ({"flags": "sample", "more": "  profile-events: cycles\n"},
     {"flags": "sample", "more": "  profile-events: cpu-clock\n"}, "cpu-clock"),
])
def test_unlike_headers_do_not_mix(merge, first, second, word):
    error = merge(profile(function(), **first), profile(function(), **second), status=2)
    assert error["id"] == "unlike-profiles" and word in error["message"]


@pytest.mark.parametrize("old, new, message", [
    ("version: 1", "version: 2", "line 3: profile-version is 2"),
    ("cnt: 1", "cnt: -1", "line 7: cnt: expected a 64-bit number, found '-1'"),
    ("fid: 1", f"fid: {2**32}", "line 7: fid: expected a 32-bit number"),
    ("insns: 1,", "", "line 7: blocks: the key 'insns' is missing"),
    ("insns", "colour", "line 7: blocks: unknown key 'colour'"),
    ("exec: 1", "exec: 1, exec: 1", "line 7: functions: expected each key once"),
    ("exec: 1", "exec: *alias", "line 7: exec: expected"),
    ("exec: 1", "exec: 1, inline_tree: [ { g: 3 } ]", "function f: inline_tree: g is 3"),
    ("...", function("g") + "...", "line 8: fid 1 is already that of f"),
    ("...", "...\n---\nheader:", "expected the end of the file"),
    ("} ] }\n...", "", "not YAML"),
    pytest.param("calls: [", "calls: " + "[" * 10**6, "calls: expected keys", id="deep"),
])
def test_damage_is_placed(merge, old, new, message):
    assert message in merge(profile(function()).replace(old, new), status=2)["message"]
