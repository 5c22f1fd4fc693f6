"""GraalVM profiles. There is no GraalVM here: kinds/iprof.py's reader is the reference."""
import gzip
import json
import random
import re
from collections import Counter

import pytest

from kinds import iprof
from kinds.iprof import (BY_TYPE, CALLS, CONDITIONALS, INSTANCEOFS, INVOKES, MONITORS, SAMPLES,
                         SECTIONS, Method, Profile, decode, encode, random_profile, write)
from support.tools import SHARED, pgokit, shared

VERSIONS = ["0.2.0", "0.4.0", "1.0.0", "1.1.0"]
REAL_FILES = sorted(SHARED.glob("corpus/iprof/*.iprof")) + sorted(SHARED.glob("samples/**/*.iprof"))
LONG_MAX = 2**63 - 1
MAIN, WORK = Method("Main", "main"), Method("a.B", "work", "int", ("long", "[B"))
BLANK = {"version": "1.0.0", "types": [{"id": -1, "name": ""}],
         "methods": [{"id": -1, "name": "", "signature": []}],
         CALLS: [{"ctx": "7:0<9:3", "records": [5]}],
         INVOKES: [{"ctx": "7:1", "records": [0, 34 * 10**12]}]}


def report(*arguments, status=0):
    return json.loads(pgokit(*arguments, "--json", status=status).stdout)


def finding_ids(result):
    return [finding["id"] for finding in result["findings"]]


def check_schema(path):
    """The rules of GraalVM's iprof-v1.1.0.schema.json, and those that it gives in prose."""
    document = json.loads(path.read_bytes())
    assert re.fullmatch(r"\d+\.\d+\.\d+", document["version"])
    assert set(document) <= {"version", "types", "methods", *SECTIONS}
    ids = {}
    for table in ["types", "methods"]:
        ids[table] = {row["id"] for row in document[table]}
        assert len(ids[table]) == len(document[table])
        assert all(type(row["id"]) is int and type(row["name"]) is str for row in document[table])
    for row in document["methods"]:
        assert len(row["signature"]) >= 2 and set(row["signature"]) <= ids["types"]
    for section in SECTIONS:
        for entry in document.get(section, []):
            context, records = entry["ctx"], entry["records"]
            assert all(type(number) is int and number <= LONG_MAX for number in records)
            if section == MONITORS:
                assert context == "0:0"
            else:
                first = "0" if section == CALLS else r"-?\d+"
                assert re.fullmatch(rf"\d+:{first}(<\d+:-?\d+)*", context)
                assert {int(id) for id in re.findall(r"(\d+):", context)} <= ids["methods"]
            if section in BY_TYPE:
                assert len(records) % 2 == 0 and set(records[::2]) <= ids["types"]
            else:
                assert len(records) % 3 == 0 if section == CONDITIONALS else len(records) == 1


def merge(folder, *arguments):
    output = folder / "merged.iprof"
    result = report("merge", "-o", output, *arguments)
    merged = decode(output)
    if merged.version != "0.2.0":
        check_schema(output)
    return merged, result


def written(folder, *profiles):
    return [write(folder / f"{seed}.iprof", each, seed) for seed, each in enumerate(profiles)]


def check_figures(path):
    profile, shown = decode(path), report("show", path)
    counts = [value for (section, _), value in profile.entries.items()
              if section in (CALLS, SAMPLES)]
    counts += [arm[2] for (section, _), arms in profile.entries.items()
               if section == CONDITIONALS for arm in arms]
    assert shown["format"] == "iprof" and f"version {profile.version}" in shown["description"]
    assert shown["functions"] == len({frames[0][0] for _, frames in profile.entries if frames})
    assert (shown["total"], shown["sites"]) == (sum(counts), len(counts))
    assert shown["max_count"] == max(counts, default=0)
    ranked = sorted(Counter(counts).items())
    reached = sites = lowest = 0
    for entry in shown["summary"]:
        while reached < shown["total"] * entry["cutoff"] // 10**6:
            lowest, times = ranked.pop()
            reached, sites = reached + lowest * times, sites + times
        assert (entry["min_count"], entry["sites"]) == (lowest, sites)


@pytest.mark.slow
@pytest.mark.parametrize("path", REAL_FILES, ids=lambda path: path.name)
def test_real_files(path, tmp_path):
    check_figures(path)
    if decode(path).entries:
        assert merge(tmp_path, path)[0] == decode(path)


@pytest.mark.slow
def test_real_files_of_two_programs_merge_by_name(tmp_path):
    paths = [shared(f"corpus/iprof/{name}.iprof")
             for name in ["binary-tree-0.2.0", "assorted-benchmarks-0.4.0"]]
    old, new = map(decode, paths)
    merged, result = merge(tmp_path, *paths)
    assert merged.version == "0.4.0"
    assert merged.methods == old.methods | new.methods
    assert set(merged.entries) == set(old.entries) | set(new.entries)
    for key, value in merged.entries.items():
        if key[0] == CALLS:
            assert value == old.entries.get(key, 0) + new.entries.get(key, 0)
    differing = [key for key in set(old.entries) & set(new.entries) if key[0] == CONDITIONALS
                 and sorted(arm[:2] for arm in old.entries[key])
                 != sorted(arm[:2] for arm in new.entries[key])]
    assert len(result["conflicts"]) == len(differing) > 0


def test_the_summary_is_exact_for_many_close_counts(tmp_path):
    chance = random.Random(1)
    entries = {(SAMPLES, ((MAIN, bci),)): chance.randrange(10**9, 10**9 + 10**7) >> bci % 3 * 9
               for bci in range(5000)}
    check_figures(*written(tmp_path, Profile(entries)))


@pytest.mark.parametrize("version", VERSIONS)
def test_weighted_merge_remaps_ids_and_keeps_the_version(version, tmp_path):
    a, b = random_profile(1, version), random_profile(2, version)
    a.methods.add(Method("Main", "neverRan"))
    a.types.add("Main")
    a.types.add("NeverUsed")
    first, second = written(tmp_path, a, b)
    check_figures(first)
    assert merge(tmp_path, first)[0] == a

    expected = dict(a.entries)
    for key, value in b.entries.items():
        if key[0] in BY_TYPE:
            expected[key] = Counter(expected.get(key)) + Counter({name: 3 * count
                                                                  for name, count in value.items()})
        elif key[0] == CONDITIONALS:
            before = expected.get(key, [(0, 0, 0)] * len(value))
            expected[key] = [(*arm[:2], old[2] + 3 * arm[2]) for old, arm in zip(before, value)]
        else:
            expected[key] = expected.get(key, 0) + 3 * value
    merged, result = merge(tmp_path, first, "-w", f"3,{second}")
    assert merged == Profile(expected, version, a.methods, a.types)
    assert result["conflicts"] == result["findings"] == []


def test_mixed_versions_give_the_newest(tmp_path):
    paths = written(tmp_path, *(random_profile(1, version) for version in VERSIONS))
    assert merge(tmp_path, *paths[::-1])[0].version == "1.1.0"
    assert merge(tmp_path, *paths[:3])[0].version == "1.0.0"


@pytest.mark.parametrize("section", [INVOKES, INSTANCEOFS])
def test_types_that_were_seen_weigh_in_overlap(section, tmp_path):
    paths = written(tmp_path, *(Profile({(CALLS, ((MAIN, 0),)): 100, (section, ((MAIN, 9),)): seen})
                                for seen in [{"Json": 100}, {"Xml": 100}, {"Json": 60, "Xml": 40}]))
    assert [report("overlap", paths[0], other)["overlap"] for other in paths] == [100, 50, 80]
    assert report("show", paths[0])["total"] == 100


def test_the_compilers_spelling_of_instanceof_is_read_and_kept(tmp_path):
    manuals, compilers = written(tmp_path, random_profile(1), random_profile(1))
    compilers.write_text(compilers.read_text().replace(INSTANCEOFS, "instanceOfProfiles"))
    assert report("show", compilers)["findings"] == []
    assert report("overlap", manuals, compilers)["overlap"] == 100
    expected = pgokit("merge", "-o", "-", manuals, manuals).stdout
    for inputs in (manuals, compilers), (compilers, manuals):
        assert pgokit("merge", "-o", "-", *inputs).stdout == expected.replace(
            INSTANCEOFS, "instanceOfProfiles") != expected


def test_other_ids_overlap_fully_and_other_callers_do_not(tmp_path):
    def called_at(bci):
        return Profile({(CALLS, ((WORK, 0), (MAIN, bci))): 3, (CALLS, ((MAIN, 0),)): 1})

    first, same, moved = written(tmp_path, called_at(5), called_at(5), called_at(8))
    assert first.read_text() != same.read_text()
    assert report("overlap", first, same)["overlap"] == 100
    assert report("overlap", first, moved)["overlap"] == 25


def test_a_method_is_shown_once_with_all_its_sites(tmp_path):
    [path] = written(tmp_path, Profile({
        (CALLS, ((WORK, 0), (MAIN, 5))): 3, (CALLS, ((MAIN, 0),)): 1, (CALLS, ((WORK, 0),)): 4,
        (CONDITIONALS, ((WORK, 2),)): [(9, 0, 7), (5, 1, 0)], (INVOKES, ((WORK, 9),)): {"a.C": 7},
        (MONITORS, ()): {"a.C": 2, "a.B": 1}}))
    shown = report("show", path, "--function", "work")
    [match] = shown["matches"]
    assert (match["name"], match["entry_count"]) == ("a.B.work(long, [B):int", 7)
    assert [(site["place"], site.get("name"), site["count"]) for site in match["sites"]] == [
        ("entry in Main.main@5", None, 3), ("entry", None, 4), ("@2 -> @9 (arm 0)", None, 7),
        ("@2 -> @5 (arm 1)", None, 0), ("@9 receiver", "a.C", 7)]
    assert "3 locks (2 of a.C)" in shown["description"]


def conditional(*arms):
    return Profile({(CONDITIONALS, ((WORK, 4), (MAIN, 7))): list(arms)})


def test_differing_arms_keep_the_heaviest_sum_in_any_order(tmp_path):
    paths = written(tmp_path, conditional((9, 0, 5), (7, 1, 1)), conditional((12, 0, 8), (7, 1, 2)),
                    conditional((7, 1, 2), (9, 0, 4)))
    for order in [paths, paths[::-1], paths[1:] + paths[:1]]:
        merged, result = merge(tmp_path, *order)
        assert merged == conditional((7, 1, 3), (9, 0, 9))
        [conflict] = result["conflicts"]
        assert conflict["name"] == "a.B.work(long, [B):int"
        assert re.search("@4 in Main.main@7 .* count of 12, and dropped 10", conflict["outcome"])


def test_counts_keep_every_bit_and_saturate_at_a_java_long(tmp_path):
    def calls(count):
        return Profile({(CALLS, ((MAIN, 0),)): count})

    odd, huge = written(tmp_path, calls(2**62 + 1), calls(2**64 - 1))
    assert report("show", huge)["total"] == 2**64 - 1
    assert merge(tmp_path, odd)[0] == calls(2**62 + 1)
    for inputs in [[odd, odd], ["-w", f"2,{odd}"], [huge]]:
        merged, result = merge(tmp_path, *inputs)
        assert merged == calls(LONG_MAX) and "saturated" in finding_ids(result)


@pytest.mark.parametrize("version", ["0.2.0", "1.1.0"])
def test_any_spelling_of_the_json(version, tmp_path):
    def backwards(value):
        if isinstance(value, dict):
            return {key: backwards(value[key]) for key in reversed(value)}
        return list(map(backwards, value)) if isinstance(value, list) else value

    profile = random_profile(3, version)
    profile.types.add('odd."\\\x01\t\u00e9\U0001f600')
    text = json.dumps(backwards(encode(profile)), indent=90).replace("\n", "\r\n\r\n")
    (tmp_path / "in").write_bytes(gzip.compress(("\ufeff\r\n" + text).encode()))
    assert merge(tmp_path, tmp_path / "in")[0] == profile


def test_keys_of_a_later_minor_version_are_skipped_with_a_warning(tmp_path):
    profile = random_profile(1, "1.7.0")
    document = {"loopProfiles": [{"ctx": "x", "records": [[None]]}]} | encode(profile)
    document["methods"][0]["flags"] = {"id": [True]}
    (tmp_path / "in").write_text(json.dumps(document))
    merged, result = merge(tmp_path, tmp_path / "in")
    assert merged == profile and finding_ids(result) == ["unknown-key"]
    assert result["findings"][0]["message"].startswith(f"{tmp_path / 'in'}: ")


def test_blank_tables_are_shown_by_id_and_not_merged(tmp_path):
    blank, output = tmp_path / "blank.iprof", tmp_path / "out"
    blank.write_text(json.dumps(BLANK))
    shown = report("show", blank)
    assert shown["hottest"][0]["name"] == "method#7" and finding_ids(shown) == ["blank-tables"]
    assert shown["findings"][0]["message"].startswith(f"{blank}: ")
    for other in [blank, iprof.make(tmp_path, 1)]:
        refusal = pgokit("merge", "-o", output, other, blank, status=2).stderr
        assert "cannot be merged by name" in refusal and "blank.iprof" in refusal
    assert "is blank" in pgokit("coverage", blank, "-o", output, status=2).stderr
    assert not output.exists()
    pgokit("merge", "-o", output, blank)
    assert json.loads(output.read_text()) == BLANK


SOUND = ('{"version":"1.0.0","types":[{"id":1,"name":"A"},{"id":2,"name":"void"}],'
         '"methods":[{"id":5,"name":"f","signature":[1,2]}],'
         '"callCountProfiles":[{"ctx":"5:0","records":[7]}],'
         '"conditionalProfiles":[{"ctx":"5:3<5:-1","records":[6,0,1,9,1,6]}],'
         '"monitorProfiles":[{"ctx":"0:0","records":[2,8]}]}')
DAMAGE = [
    ("1.0.0", "2.0.0", 'version: offset 0x12: "2.0.0" is too new'),
    ("1.0.0", "1.0", "not of the form"),
    ("1.0.0", "0.2.0", "keys are not those of 0.2"),
    ('"version":"1.0.0",', "", 'ends without "version"'),
    ('"name":"A"', '"typeName":"A"', "mixed with later ones"),
    ('"name":"A"', '"name":"A","name":"B"', r"types\[0\].name: offset \w+: given twice"),
    ('"name":"A"', '"name":"A\\u0000"', "null character"),
    ('"name":"A"', f'"name":"{"A" * 70000}"', "longer than 65535 bytes"),
    ('"name":"A"', f'"name":"{"A" * 5000000}"', "longer than 4 MiB"),
    ('"name":"A"', '"new":' + "[" * 100, "nested more than 64 deep"),
    (',"name":"f"', "", r'methods\[0\]: offset \w+: "name" is missing'),
    ('"id":2', '"id":1', "types: id 1 is used twice"),
    ('"id":2', '"id":4294967298', r"types\[1\].id: .* not a 32-bit integer"),
    ("[1,2]", "[1,3]", 'signature of id 5: type 3 is not in "types"'),
    ("[1,2]", "[1]", "an owner and a return type"),
    ("[1,2]", "[1,[2]]", "signature: .* expected a number"),
    ("[7]", "[-7]", r'callCountProfiles\[0\].records: offset \w+: "-7" is not a count'),
    ("[7]", "[7.5]", "not a count"),
    ("[7]", f"[{2**64}]", "not a count"),
    ("[7]", "[7,7]", "exactly one count"),
    ("[7]", "7", "expected an array"),
    ("[7]", "[7,]", "not valid JSON"),
    ("9,1,6]", "9,1]", "triples"),
    ("5:3<5:-1", "5:3<", r"conditionalProfiles\[0\].ctx: .* not a list"),
    ("5:3<5:-1", "5:3<6:1", r'conditionalProfiles\[0\].ctx: method 6 is not in "methods"'),
    ("[2,8]", "[3,8]", r"monitorProfiles\[0\].records: type 3"),
    ("[2,8]}]}", "[2,8", r"monitorProfiles\[0\].records: offset \w+: the file is cut short"),
    ("[2,8]}]}", "[2,8]}]}{}", "not valid JSON"),
]


@pytest.mark.parametrize("old, new, message", DAMAGE, ids=range(len(DAMAGE)))
def test_damage(old, new, message, tmp_path):
    path = tmp_path / "bad.iprof"
    path.write_text(SOUND.replace(old, new))
    error = pgokit("show", path, status=2).stderr
    assert re.search(f"bad.iprof: .*{message}", error) and "fix: " in error
