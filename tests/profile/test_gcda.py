"""GCC's .gcda profiles: merge rules on made-up files, then GCC's own programs and tools."""
import gzip
import json
import re
import shutil
import struct

import pytest

from kinds import gcda
from kinds.gcda import PLACEHOLDER, file, function, parse
from support.gcc import TOOLCHAINS, compile_unit, gcc_release, gcc_tool, instrument, train
from support.tools import pgokit, run, shared

LARGEST = 2**63 - 1


def tree(folder, content, name="unit.gcda"):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content)
    return folder


def report(*arguments, status=0):
    return json.loads(pgokit(*arguments, "--json", status=status).stdout)


def merge(folder, *contents, weights=None):
    """The merged unit.gcda, and the report."""
    arguments = []
    for index, content in enumerate(contents):
        weight = weights[index] if weights else 1
        arguments += ["-w", f"{weight},{tree(folder / str(index), content)}"]
    told = report("merge", "-o", folder / "sum", *arguments)
    return (folder / "sum" / "unit.gcda").read_bytes(), told


def warnings(told):
    return [warning["id"] for warning in told["findings"]]


def test_samples_survive_a_round_trip(tmp_path):
    for path in shared("samples/gcc-gcda").glob("*/*.gcda"):
        before = parse(path.read_bytes())
        arcs = [count for key in before if isinstance(key, int) for count in before[key]["arcs"]]
        shown = report("show", path)
        assert (shown["total"], shown["sites"]) == (sum(arcs), len(arcs))
        pgokit("merge", "-o", tmp_path / path.parent.name, path.parent)
        after = (tmp_path / path.parent.name / path.name).read_bytes()
        assert list(parse(after).items()) == list(before.items())
        assert after[:16] == path.read_bytes()[:16] and len(after) == path.stat().st_size


@pytest.mark.parametrize("release", ["g12", "g16"])
def test_weighted_samples(tmp_path, release):
    one, two, theirs = ((shared(f"samples/gcc-gcda/{release}.{name}/plain.gcda")).read_bytes()
                        for name in ["plain1", "plain2", "plain.m23"])
    # gcov-tool leaves the first weight out of the summary: its sum_max is below the largest arc.
    assert parse(merge(tmp_path, one, two, weights=[2, 3])[0]) == \
        parse(theirs) | {"runs": 5, "sum_max": 800}


def test_each_kind_of_counter_has_its_rule(tmp_path):
    first = function(1, arcs=[1, 0], interval=[1, 2], pow2=[3, 0], topn=[(5, {-7: 4, 8: 1})],
                     indirect_call=[(0, {}), (-9, {2: 3})], average=[40, 4], ior=[8],
                     time_profiler=[0, 4, 2], conditions=[1, 2], paths=[-2**63])
    second = function(1, arcs=[0, 0], interval=[5, 0], pow2=[1, 1], topn=[(3, {8: 2, 9: 1})],
                      indirect_call=[(1, {6: 1}), (2, {2: 2})], average=[7, 1], ior=[24],
                      time_profiler=[3, 0, 7], conditions=[5, 0], paths=[1])
    merged, told = merge(tmp_path, file(first, runs=2, sum_max=10), file(second, sum_max=1),
                         weights=[2, 3])
    assert merged == file(function(
        1, arcs=[2, 0], interval=[17, 4], pow2=[9, 3], topn=[(19, {8: 8, -7: 8, 9: 3})],
        indirect_call=[(3, {6: 3}), (-24, {2: 12})], average=[101, 11], ior=[24],
        time_profiler=[3, 4, 2], conditions=[5, 2], paths=[1 - 2**63]), runs=7, sum_max=23)
    assert not warnings(told)


def test_a_list_keeps_its_32_commonest_values(tmp_path):
    lists = [{value: value for value in range(start, start + 20)} for start in (1, 21)]
    merged, _ = merge(tmp_path, *(file(function(1, arcs=[1], topn=[(500, each), (1, {0: 1})]))
                                  for each in lists))
    assert parse(merged)[1]["topn"] == [(-1000, {value: value for value in range(9, 41)}),
                                        (2, {0: 2})]


@pytest.mark.parametrize("weights, arcs, sum_max, warned", [
    (["0.5", "2"], [7, 15], 15, []),
    (["1", "0.5"], [7, 25], 25, ["weights-multiplied"]),
    (["0.25", "0.2"], [11, 35], 35, ["weights-multiplied"]),
    (["1.0001", "1"], [5, 15], 15, []),
])
def test_fractions_are_never_rounded(tmp_path, weights, arcs, sum_max, warned):
    merged, told = merge(tmp_path, file(function(1, arcs=[2, 10]), sum_max=10),
                         file(function(1, arcs=[3, 5]), sum_max=5), weights=weights)
    assert (parse(merged)[1]["arcs"], parse(merged)["sum_max"]) == (arcs, sum_max)
    assert warnings(told) == warned


def test_functions_pair_by_ident_and_keep_their_places(tmp_path):
    def arcs(ident, count):
        return function(ident, arcs=[count])

    merged, _ = merge(tmp_path / "a", file(arcs(9, 1), PLACEHOLDER, arcs(3, 2), PLACEHOLDER),
                      file(PLACEHOLDER, arcs(5, 4), arcs(3, 8), PLACEHOLDER, stamp=8))
    assert merged == file(arcs(9, 1), arcs(5, 4), arcs(3, 10), PLACEHOLDER, stamp=8, runs=2,
                          sum_max=2)
    merged, _ = merge(tmp_path / "b", file(arcs(1, 1), arcs(2, 2)), file(arcs(2, 4), arcs(1, 8)))
    assert merged == file(arcs(1, 9), arcs(2, 6), runs=2, sum_max=2)


@pytest.mark.parametrize("other, cause", [
    (function(1, graph=2, arcs=[4]), "control flow"), (function(1, line=2, arcs=[4]), "place"),
    (function(1, arcs=[4], ior=[1]), "counters"), (function(1, arcs=[2, 2]), "counters")])
def test_the_heaviest_version_is_kept(tmp_path, other, cause):
    light = file(function(1, arcs=[3]))
    merged, told = merge(tmp_path, light, file(other), light)
    assert parse(merged)[1] == {"line": 1, "graph": 1, "arcs": [6]}
    [conflict] = told["conflicts"]
    assert conflict["name"] == "unit.gcda:1" and cause in conflict["outcome"]


def test_saturation(tmp_path):
    large = file(function(1, arcs=[2**55, 1], topn=[(-LARGEST, {1: LARGEST})]), sum_max=2**32 - 1)
    merged, told = merge(tmp_path, large, large)
    assert merged == file(function(1, arcs=[2**56, 2], topn=[(-LARGEST, {1: LARGEST})]),
                          runs=2, sum_max=2**32 - 1)
    assert sorted(warnings(told)) == ["saturated", "summary-saturated"]
    assert "limit of 2^56" in pgokit("merge", "-o", tmp_path / "more", f"-w3,{tmp_path / '0'}",
                                     status=2).stderr


@pytest.mark.parametrize("version, lists, expected", [
    ("A95*", [(9, {5: 7}), (4, {5: 2}), (6, {8: 4})], (19, {5: 5})),
    ("A95*", [(9, {5: 3}), (9, {8: 3}), (0, {})], (18, {5: 0})),
    ("B05*", [(9, {1: 1, 2: 2, 3: 6}), (9, {3: 4, 4: 5})], (18, {3: 10, 4: 5, 2: 2, 1: 1})),
    ("B05*", [(9, {1: 1, 2: 2, 3: 6}), (9, {5: 4, 4: 5})], (-18, {3: 6, 4: 5, 5: 4, 2: 2})),
    ("B14*", [(9, {1: 1, 2: 2, 3: 6}), (9, {5: 4, 4: 5})], (18, {3: 6, 4: 5, 5: 4, 2: 2, 1: 1}))])
def test_each_release_has_its_own_lists(tmp_path, version, lists, expected):
    def made(values, runs=1):
        return file(function(1, release=gcda.release_of(version), arcs=[runs], pow2=[0, 0],
                             topn=[(0, {}), values], indirect_call=[values]),
                    PLACEHOLDER, version=version, runs=runs, sum_max=runs)

    assert merge(tmp_path, *map(made, lists))[0] == made(expected, len(lists))


def test_the_histograms_of_gcc_8_add_up_by_rank(tmp_path):
    def made(*programs, count=1):
        return file(*programs, function(1, release=8, arcs=[count]), version="A85*")

    other = gcda.program(3, 1, 9, 9, {0: (4, 0, 0), 8: (2, 8, 17)})
    first = made(gcda.program(7, 1, 100, 100, {1: (2, 1, 2), 22: (1, 100, 100)}))
    second = made(gcda.program(7, 2, 21, 40, {0: (1, 0, 0), 17: (2, 40, 81)}), other)
    # From the hottest: 3 * 100 + 41, 3 * 1 + 40, and 3 * 1 + 0.
    summed = gcda.program(7, 5, 100, 340, {3: (1, 3, 3), 17: (1, 43, 43), 29: (1, 340, 341)})
    assert merge(tmp_path, first, second, weights=[3, 1])[0] == made(other, summed, count=4)
    assert "GCC 8.5, 6 runs" in report("show", tmp_path / "sum")["description"]


def test_gcc_10_counts_each_value_four_times(tmp_path):
    made = file(function(1, release=10, arcs=[9], topn=[(9, {77: 36})]), version="B04*")
    assert " 9  top values 0  -> 77" in pgokit("show", tree(tmp_path, made), "--function=.").stdout


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_file_that_was_written_over_a_longer_one(tmp_path, compiler):
    for source, trees in [("void f(void) {} int main(void) { f(); }", ["reused"]),
                          ("int main(void) {}", ["reused", "fresh"])]:
        (tmp_path / "unit.c").write_text(source)
        run(compiler, "--coverage", "-c", "unit.c", cwd=tmp_path)
        run(compiler, "--coverage", "unit.o", "-o", "program", cwd=tmp_path)
        for name in trees:
            run(tmp_path / "program", env={"GCOV_PREFIX": str(tmp_path / name)})
    assert warnings(report("show", tmp_path / "reused")) == ["leftover-bytes"]
    assert report("overlap", tmp_path / "reused", tmp_path / "fresh")["overlap"] == 100


def test_single_files(tmp_path):
    content = file(function(1, arcs=[2]))
    plain = tree(tmp_path / "a", content) / "unit.gcda"
    packed = tree(tmp_path / "b", gzip.compress(content), "unit.gcda.gz") / "unit.gcda.gz"
    pgokit("merge", "-o", tmp_path / "one.gcda", plain, packed)
    pgokit("merge", "-o", tmp_path / "folder", "-f", "gcda", plain, packed)
    for path in ["one.gcda", "folder/unit.gcda"]:
        assert parse((tmp_path / path).read_bytes())[1]["arcs"] == [4]
    pgokit("merge", "-o", tmp_path / "two", plain, tmp_path / "one.gcda")
    assert sorted(path.name for path in (tmp_path / "two").iterdir()) == ["one.gcda", "unit.gcda"]


def test_a_tree_keeps_its_shape(tmp_path):
    made = tree(gcda.make(tmp_path, 1), b"", "killed.gcda")
    assert warnings(report("merge", "-o", tmp_path / "sum", f"{made}//")) == ["empty-file"]
    for name in ["main.gcda", "lib/parse.gcda", "lib/.libs/parse.gcda"]:
        assert parse((tmp_path / "sum" / name).read_bytes()) == parse((made / name).read_bytes())


def test_releases_do_not_mix(tmp_path):
    old, new = (file(function(1, arcs=[1]), version=version) for version in ["B22*", "B23*"])
    first, second = tree(tmp_path / "old", old), tree(tmp_path / "new", new)

    def refusal(*arguments):
        return pgokit("merge", "-o", tmp_path / "sum", *arguments, status=2).stderr

    assert all(word in refusal(first, second) for word in [str(first), "12.2", "12.3"])
    assert "cannot serve GCC 16" in refusal(first, "--gcc-version", 16)
    assert "unit.gcda: it is from GCC 12.2, but a.gcda" in refusal(tree(first, new, "a.gcda"))
    assert not (tmp_path / "sum").exists()


ARCS = gcda.counters("arcs", [1])


@pytest.mark.parametrize("content, message", [
    (file(version="B70e"), "offset 0x4: the version is that of GCC 17.0 (experimental)"),
    (file(gcda.program(1, 1, 1, 1, {1: (1, 1, 1)}), version="408*"), "GCC 4.8"),
    (file(version="A75*"), "GCC 7.5"),
    (file(function(1, arcs=[2**56 + 1])), "offset 0x3c: an arc has a count of 72057594037927937"),
    (file(function(1, arcs=[1], pow2=[1, 2**60])), "a value profile has a count of"),
    (file() + b"text", "offset 0x24: there are bytes after the end mark"),
    (b"gcdaB22*" + bytes(8), "big-endian"),
    (b"no profile at all", "magic number"),
    (file(ARCS), "offset 0x20: counters (arc) belong to no function"),
    (file(function(1), ARCS, ARCS), "repeated"),
    (file(function(1), function(1)), "ident 1"),
    (file(function(1, arcs=[-1])), "offset 0x3c: a counter (arc) is negative"),
    (file(function(1), struct.pack("<Ii", gcda.FIRST_COUNTER, -2**31)), "more than 8388608"),
    (file(function(1), struct.pack("<II", gcda.FIRST_COUNTER, 4)), "length of 4"),
    (file(function(1), struct.pack("<IIqq", 0x01a70000, 16, 1, 2**61)), "list of values"),
    (file(function(1), struct.pack("<II", 0x01b50000, 0)), "tag 0x01b50000"),
    (file() + file(), "after the end mark"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_refusals(tmp_path, content, message):
    refusal = pgokit("show", tree(tmp_path, content, "lib/unit.gcda"), status=2).stderr
    assert "lib/unit.gcda: " in refusal and message in refusal


def test_a_file_that_is_cut_anywhere_is_refused(tmp_path):
    whole = file(function(1, arcs=[1], topn=[(1, {1: 1})]))
    for size in range(4, len(whole), 4):
        assert "cut short" in pgokit("show", tree(tmp_path, whole[:size]), status=2).stderr


class Trained:
    """counted.c, and a tree for each of its three workloads."""

    def __init__(self, toolchain, folder):
        self.toolchain, self.folder = toolchain, folder
        self.release = release = gcc_release(toolchain)
        extras = ["-fcondition-coverage"] * (release >= 14) + ["-fpath-coverage"] * (release >= 15)
        self.kinds = gcda.KINDS[:8 + len(extras)]
        self.program = instrument(toolchain, folder, "counted.c", "-O2", "-fprofile-generate",
                                  "-ftest-coverage", *extras)
        self.trees = [train(self.program, folder / f"run{mode}", mode) for mode in range(3)]

    def first_function(self, data):
        return data.index(gcda.record(gcda.FUNCTION, bytes(12), self.release)[:8])

    def use(self, tree, status=0):
        """Compiles with the profile, and gives what GCC says."""
        shutil.copy(tree / "unit.gcda", self.folder)
        return compile_unit(self.toolchain, self.folder, "counted.c", "-O2", "-fprofile-use",
                            *["-Werror=missing-profile"] * (self.release >= 9),
                            "-Werror=coverage-mismatch", "-fopt-info-optimized",
                            status=status).stderr


@pytest.fixture(scope="module", params=TOOLCHAINS)
def trained(request, tmp_path_factory):
    return Trained(request.param, tmp_path_factory.mktemp("trained"))


def counts(tree):
    return parse((tree / "unit.gcda").read_bytes())


def test_equals_what_the_program_adds_up_itself(trained, tmp_path):
    pgokit("merge", "-o", tmp_path / "ours", "-w", f"2,{trained.trees[0]}", trained.trees[1])
    for mode in [0, 0, 1]:
        train(trained.program, tmp_path / "theirs", mode)
    ours = counts(tmp_path / "ours")
    assert ours == counts(tmp_path / "theirs")
    used = {kind for key in ours if isinstance(key, int) for kind in gcda.KINDS
            if any(ours[key].get(kind, []))}
    assert used == set(trained.kinds)

    for name in ["ours", "theirs"]:
        train(trained.program, tmp_path / name, 2)
    assert counts(tmp_path / "ours") == counts(tmp_path / "theirs")


def test_equals_gcov_tool(trained, tmp_path):
    pgokit("merge", "-o", tmp_path / "ours", *trained.trees[:2])
    run(gcc_tool(trained.toolchain, "gcov-tool"), "merge", "-o", tmp_path / "theirs",
        *trained.trees[:2])
    # An older one does not add up the summary as the program does.
    if trained.release >= 11:
        assert counts(tmp_path / "ours") == counts(tmp_path / "theirs")
    dump = run(gcc_tool(trained.toolchain, "gcov-dump"), "-l", tmp_path / "ours" / "unit.gcda")
    arcs = re.findall(r"COUNTERS arcs.*\n((?:.*: +\d+: .*\n)+)", dump.stdout)
    numbers = [int(word) for line in "".join(arcs).splitlines()
               for word in line.rpartition(":")[2].split()]
    shown = report("show", tmp_path / "ours")
    assert (shown["total"], shown["sites"]) == (sum(numbers), len(numbers))


@pytest.mark.parametrize("options", [
    "{0} {1} {2}", "-w 3,{0} -w 7,{1}", "-w 0.3,{0} -w 0.125,{1} -w 1.7183,{2}",
    "--normalize {0} {1} {2}"])
def test_gcc_takes_the_sum(trained, tmp_path, options):
    pgokit("merge", "-o", tmp_path / "sum", *options.format(*trained.trees).split())
    said = trained.use(tmp_path / "sum")
    assert "warning" not in said
    assert ("Transformation done" if trained.release >= 10 else "header execution count") in said


def test_gcc_would_refuse_rounded_counts(trained, tmp_path):
    """Why fractional weights are made whole."""
    def rounded(kind, numbers):
        if kind in gcda.LISTS:
            return [(round(total * 0.3), {value: round(count * 0.3)
                                          for value, count in values.items()})
                    for total, values in numbers]
        return [round(number * 0.3) for number in numbers] if kind == "arcs" else numbers

    data = (trained.trees[0] / "unit.gcda").read_bytes()
    functions = [function(ident, release=trained.release,
                          **{kind: rounded(kind, numbers) for kind, numbers in each.items()})
                 for ident, each in parse(data).items() if isinstance(ident, int)]
    tree(tmp_path, data[:trained.first_function(data)] + b"".join(functions) + bytes(4))
    assert "corrupted" in trained.use(tmp_path, status=1)
    shutil.copy(trained.folder / "unit.gcno", tmp_path)
    assert report("doctor", tmp_path, status=1)["findings"][0]["id"] == "inconsistent-counts"


def test_doctor_refuses_the_lost_counts_that_gcc_refuses(trained, tmp_path):
    """A race takes from one counter, or from all."""
    shutil.copy(trained.folder / "unit.gcno", tmp_path)
    for sound in trained.trees:
        assert not report("doctor", tree(tmp_path, (sound / "unit.gcda").read_bytes()))["findings"]
    data = (trained.trees[0] / "unit.gcda").read_bytes()
    arcs = max((each["arcs"] for key, each in parse(data).items() if isinstance(key, int)), key=sum)
    start = data.index(struct.pack(f"<{len(arcs)}q", *arcs))
    for left in [arcs[0] // 2, *arcs[1:]], [n - n // (9 + at) for at, n in enumerate(arcs)]:
        tree(tmp_path, data[:start] + struct.pack(f"<{len(arcs)}q", *left)
             + data[start + 8 * len(arcs):])
        assert "error: corrupted" in trained.use(tmp_path, status=1)
        [finding] = report("doctor", tmp_path, status=1)["findings"]
        assert "step in unit.gcda" in finding["message"]
        assert "-fprofile-update=atomic" in finding["fix"]
    assert "-fprofile-update=atomic" in pgokit("coverage", tmp_path, "-o", "-").stderr


@pytest.mark.parametrize("values, findings", [
    ((9, {1: 5, 2: 4}), []), ((-9, {1: 5}), []), ((99, dict.fromkeys(range(32), 1)), []),
    ((9, {1: 5, 2: 3}), ["inconsistent-counts"]), ((9, {1: 10}), ["inconsistent-counts"])])
def test_a_race_shows_in_lists_without_notes(tmp_path, values, findings):
    seen = report("doctor", tree(tmp_path, file(function(1, arcs=[5000], indirect_call=[values]))))
    assert (warnings(seen), seen["files_without_notes"]) == (findings, 1)


def test_notes_give_entry_counts_and_change_no_identity(trained, tmp_path):
    named = shutil.copytree(trained.trees[0], tmp_path / "named")
    shutil.copy(trained.folder / "unit.gcno", named)
    hottest = report("show", named)["hottest"][0]
    assert (hottest["name"], hottest["entry_count"]) == ("step", 1001)
    assert len(report("show", named, "--function", "^step$")["matches"]) == 1
    blamed = report("overlap", trained.trees[1], named)["contributors"]
    assert "step" in [function["name"] for function in blamed]
    assert "multiply" not in pgokit("show", trained.trees[0], "--function", ".").stdout
    assert re.search(r"indirect call.*\badd\b", pgokit("show", named, "--function", ".").stdout)
    pgokit("overlap", named, trained.trees[0], "--min", "99.999")


def test_a_conflict_is_named_from_the_notes(trained, tmp_path):
    named = shutil.copytree(trained.trees[0], tmp_path / "named")
    shutil.copy(trained.folder / "unit.gcno", named)
    edited = bytearray((named / "unit.gcda").read_bytes())
    edited[trained.first_function(edited) + 16] ^= 1
    told = report("merge", "-o", tmp_path / "sum", tree(tmp_path / "edited", edited), "-w",
                  f"2,{named}")
    assert [each["name"] for each in told["conflicts"]] == ["unit.gcda:108032747 (main)"]
    assert "warning" not in trained.use(tmp_path / "sum")
