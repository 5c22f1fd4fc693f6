"""`convert -f gcc`: exact counts from made-up recordings, and what two releases of GCC read."""
import re

import pytest

from kinds.gcc_afdo import Function, encode
from support.gcc import MORE_GCCS, TOOLCHAINS, compile_unit, compiler
from support.pieces import CALLS_TAIL, PARALLEL, WHOLE_RUN, build_pieces, pieces_script
from support.programs import PROGRAMS, WORKLOAD, build, record_workload
from support.toolbox import finding_ids
from support.tools import convert, run
from support.toy import store


@pytest.fixture
def pieces(tmp_path):
    """Converts samples of pieces.s, as built by a release. Gives the profile and the findings."""
    def pieces(release, samples, *options):
        toy = build_pieces(tmp_path, release)
        report = convert(toy.path, "gcc", tmp_path / "out", *options,
                         store(tmp_path / "script", pieces_script(toy, samples)))
        return (tmp_path / "out").read_bytes(), report["findings"]
    return pieces


def plain(counts):
    return {(place if isinstance(place, tuple) else (place, 0)): (count, {})
            for place, count in counts.items()}


def split(file, count, head=0):
    """Its tail, line 3, goes to each copy of its head as often as that called it."""
    return Function(f"{file}split", plain({0: count, 1: count, 3: count}), head=head)


def test_gcc_16_gets_discriminators_files_and_the_sum_of_copies(pieces):
    profile, (note,) = pieces(16, 6 * [WHOLE_RUN] + 4 * [CALLS_TAIL])
    assert (note["id"], note["severity"]) == ("gcc-version", "note") and "GCC 16" in note["message"]
    file = "pieces.c;"
    main = {(1, 0): (6, {f"{file}split": 6}), (2, 0): (6, {f"{file}loop": 6}),
            (2, 1): (6, {f"{file}loop": 6}), (4, 0): (0, {})}
    loop = plain({(1, 1): 12 + 4 * 12 + 6, (1, 2): 12, 2: 12})
    assert profile == encode([Function(f"{file}loop", loop, head=12),
                              Function(f"{file}main", main, (((3, 0), split(file, 10)),), head=1),
                              split(file, 6, head=6)], 3)


@pytest.mark.parametrize("builder, options, version, turns", [
    (12, [], 2, 12 + 12), (11, [], 1, 12 + 12), (12, ["--gcc-version", 2], 2, 12 + 12),
    (16, ["--gcc-version", 12], 2, 12 + 4 * 12 + 6)])
def test_older_releases_get_whole_lines_and_only_indirect_targets(pieces, builder, options, version,
                                                                  turns):
    profile, findings = pieces(builder, 6 * [WHOLE_RUN] + 4 * [CALLS_TAIL], *options)
    assert [each["id"] for each in findings] == ([] if options else ["gcc-version"])
    main = plain({1: 6, 4: 0}) | {(2, 0): (6, {"loop": 6})}
    assert profile == encode([Function("loop", plain({1: turns, 2: 12}), head=12),
                              Function("main", main, (((3, 0), split("", 10)),), head=1),
                              split("", 6 + 10, head=6 + 10)], version)


@pytest.mark.parametrize("release, name, version", [
    (15, "loop", 2), (16, "pieces.c;loop._omp_fn.0", 3)])
def test_names_keep_their_dots_from_gcc_16_on(pieces, release, name, version):
    profile, _ = pieces(release, [PARALLEL])
    assert profile == encode([Function(name, plain({5: 1}), head=1)], version)


def test_discriminators_of_another_release_are_dropped(pieces):
    profile, (warning,) = pieces(12, [WHOLE_RUN[3:6]], "--gcc-version", 16)
    assert warning["id"] == "other-compiler" and "GCC 16" in warning["fix"]
    assert profile == encode([Function("pieces.c;loop", plain({1: 2, 2: 1}), head=1)], 3)


def test_clangs_binary_needs_a_release_though_its_start_files_are_gccs(tmp_path):
    for layout in "-g", "-gsplit-dwarf":
        binary = build(tmp_path / "program", "clang", "-O2", "-g", layout, *WORKLOAD)
        assert "GCC: " in run("readelf", "-p", ".comment", binary).stdout
        data = record_workload(tmp_path / "perf.data", binary)
        (error,) = convert(binary, "gcc", tmp_path / "out", data, status=2)["findings"]
        assert error["id"] == "not-gcc" and "--gcc-version" in error["fix"]
    report = convert(binary, "gcc", tmp_path / "out", "--gcc-version", 14, data)
    assert finding_ids(report) == ["other-compiler"]


def test_gcc_16_finds_counts_for_each_of_two_namesakes(tmp_path):
    gcc, marks = compiler("conda", "marks.cpp"), (PROGRAMS / "marks.cpp").read_text()
    local = re.search(r"__attribute__\(\(noinline\)\) void local.*?\n}\n", marks, re.S)[0]
    for name in "ab":
        (tmp_path / f"{name}.cc").write_text(
            f'extern "C" void mark(int);\nextern volatile int last;\nstatic {local}'
            f"void {name}(unsigned turn) {{ local(turn); last = 1; }}\n")
    (tmp_path / "main.cc").write_text(
        "#include <cstdlib>\n"
        'volatile int last; extern "C" void mark(int) {} void a(unsigned), b(unsigned);\n'
        "int main(int, char **words) {\n"
        "for (unsigned turn = 10000 * atoi(words[1]); turn > 0; turn--) a(turn), b(turn); }\n")
    binary = build(tmp_path / "program", gcc, "-O2", "-g", "main.cc", "a.cc", "b.cc")
    convert(binary, "gcc", tmp_path / "out", record_workload(tmp_path / "perf.data", binary))
    for name in "ab":
        run(gcc, "-O2", "-fauto-profile=out", "-fdump-ipa-afdo=dump", "-c", f"{name}.cc",
            cwd=tmp_path)
        counts = block_counts((tmp_path / "dump").read_text())
        assert counts[10] > 2 * counts[11] > 0


def block_counts(dump):
    """The count of the blocks that call mark(), by its argument."""
    marks, count = {}, 0
    for line in dump.splitlines():
        if block := re.match(r"  <bb \d+> \[(local )?count: (\d+)", line):
            count = 0 if block[1] else int(block[2])
        elif mark := re.match(r"  mark \((\d+)\);", line):
            marks[int(mark[1])] = marks.get(int(mark[1]), 0) + count
    return marks


@pytest.mark.parametrize("toolchain, layout", [
    ("debian", "-g"), ("conda", "-g"), *((each, "-g") for each in MORE_GCCS),
    pytest.param("conda", "-gsplit-dwarf", marks=pytest.mark.slow),
    pytest.param("conda", "-flto", marks=pytest.mark.slow)])
def test_gcc_annotates_blocks_in_proportion(tmp_path, toolchain, layout):
    gcc = compiler(toolchain, "marks.cpp")
    release = run(gcc, "-dumpversion").stdout.split(".")[0].strip()
    binary = build(tmp_path / "program", gcc, "-O2", "-g", layout, "marks.cpp")
    assert ".part." in run("nm", binary).stdout or layout == "-flto"
    data = record_workload(tmp_path / "perf.data", binary)
    (note,) = convert(binary, "gcc", tmp_path / "out", "-j", 1, data)["findings"]
    assert f"for GCC {release}," in note["message"]
    convert(binary, "gcc", tmp_path / "again", "-j", 3, data)
    assert (tmp_path / "out").read_bytes() == (tmp_path / "again").read_bytes()

    compile_unit(toolchain, tmp_path, "marks.cpp", "-O2", "-fauto-profile=out",
                 "-fdump-ipa-afdo=dump")
    counts = block_counts((tmp_path / "dump").read_text())
    # The first of each pair runs three times as often as the second.
    for mark in 10, 20, 30, 40:
        assert counts[mark + 1] > 0 and 2 < counts[mark] / counts[mark + 1] < 4.5, (mark, counts)


@pytest.mark.parametrize("toolchain", TOOLCHAINS)
def test_gcc_finds_the_counts_of_inlined_constructors_and_destructors(tmp_path, toolchain):
    binary = build(tmp_path / "program", compiler(toolchain, "structors.cpp"), "-O2", "-g",
                   "structors.cpp")
    convert(binary, "gcc", tmp_path / "out",
            record_workload(tmp_path / "perf.data", binary, stops=20))
    assert set(re.findall(rb"_ZN4AC4E\w+", (tmp_path / "out").read_bytes())) == {
        b"_ZN4AC4EIjEC2Ej", b"_ZN4AC4EIjED2Ev"}
    compile_unit(toolchain, tmp_path, "structors.cpp", "-O2", "-fauto-profile=out",
                 "-fdump-ipa-afdo=dump")
    counts = block_counts((tmp_path / "dump").read_text())
    for mark in 10, 20:
        assert 0 < 2 * counts[mark + 1] < counts[mark] < 4.5 * counts[mark + 1]
