"""LLVM instrumentation profiles of real programs, against llvm-profdata and into clang."""
import functools
import os
import re

import pytest
from support import instr
from support.conda import conda_tool
from support.toolbox import report
from support.tools import ROOT, pgokit, run, shared

SOURCE = ROOT / "tests/programs/instrumented.cpp"
IR, FRONT_END = "-fprofile-generate", "-fprofile-instr-generate"
CUTOFFS = [10000, *range(100000, 1000000, 100000), 950000, 990000, 999000, 999900, 999990, 999999]
MCDC = f"{FRONT_END} -fcoverage-mapping -fcoverage-mcdc"


def clang(release, *arguments, **options):
    return run(f"clang-{release}", "-O2", "-fno-rtti", "-fno-exceptions", SOURCE, *arguments,
               **options)


@pytest.fixture(scope="module")
def profiled(tmp_path_factory):
    """Gives the raw profiles of two workloads, which lie beside the program."""
    @functools.cache
    def build(release, flags):
        folder = tmp_path_factory.mktemp("instr")
        clang(release, *flags.split(), "-Wl,--build-id", "-o", folder / "program")
        paths = [folder / f"{mode}.profraw" for mode in (0, 1)]
        for mode, path in enumerate(paths):
            pattern = f"{path}%c" if "continuous" in flags else str(path)
            run(folder / "program", mode, env=os.environ | {"LLVM_PROFILE_FILE": pattern})
        return paths
    return build


def profdata(release, *arguments):
    return run(f"llvm-profdata-{release}", *arguments).stdout


def content(release, *paths):
    options = ["--keep-vtable-symbols"] * (release >= 19)
    return instr.parse(profdata(release, "merge", "--text", *options, *paths))


def assert_summary(path, release, *options):
    if release == 14:  # its default is a shorter list
        options += (f"--detailed-summary-cutoffs={','.join(map(str, CUTOFFS))}",)
    shown = profdata(release, "show", "--detailed-summary", *options, path)
    ours = report("show", path)
    assert ours["total"] == int(re.search(r"Total count: (\d+)", shown)[1])
    assert [(entry["sites"], entry["min_count"]) for entry in ours["summary"]] == [
        (int(sites), int(count))
        for sites, count in re.findall(r"(\d+) blocks .*with count >= (\d+)", shown)]


def annotations(release, flags, profile):
    """The IR that clang makes with the profile. Any function that does not match is an error."""
    use = "-fprofile-use" if flags == IR else "-fprofile-instr-use"
    code = clang(release, f"{use}={profile}", "-Werror", "-Wprofile-instr-missing", "-mllvm",
                 "-pgo-warn-missing-function", "-S", "-emit-llvm", "-o", "-").stdout
    assert "function_entry_count" in code and "branch_weights" in code
    return code


@pytest.mark.parametrize("release, flags", [
    (14, IR), (14, FRONT_END), (19, IR), (19, FRONT_END), (22, IR), (22, FRONT_END), (22, MCDC),
    (22, f"{IR} -mllvm -enable-vtable-value-profiling"),
    (22, f"{IR} -mllvm -pgo-block-coverage"),
    (22, f"{IR} -mllvm -pgo-instrument-entry -mllvm -enable-name-compression=false"),
    (22, f"{FRONT_END} -fprofile-continuous")])
def test_merges_equal_llvm_profdata(profiled, tmp_path, release, flags):
    paths = profiled(release, flags)
    expected = content(release, *paths)
    assert len(expected[1]) >= 9
    for format in ("llvm-instr", "llvm-instr-text"):
        pgokit("merge", "-f", format, "-o", tmp_path / format, *paths)
        assert content(release, tmp_path / format) == expected
    assert_summary(paths[0], release)
    theirs = re.search(r"Edge profile overlap: ([\d.]+)", profdata(release, "overlap", *paths))
    assert report("overlap", *paths)["overlap"] == pytest.approx(float(theirs[1]), abs=0.001)


@pytest.mark.parametrize("release", [14, 19, 22])
@pytest.mark.parametrize("flags", [IR, FRONT_END])
def test_clang_makes_the_same_code(profiled, tmp_path, release, flags):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    paths = profiled(release, flags)
    assert report("merge", "-o", ours, *paths)["findings"] == []
    profdata(release, "merge", "-o", theirs, *paths)

    def comparable(profile):
        code = annotations(release, flags, profile)
        if flags == IR or release == 22:
            return re.sub(r'!"VP", i32 1, .*', "", code)  # sizes with equal counts have no order
        # Those releases leave a function out of the summary if bit 60 of its hash is set.
        return re.findall(r'!"(?:branch_weights|function_entry_count)".*', code)

    assert comparable(ours) == comparable(theirs)


@pytest.mark.parametrize("made_by, flags, used_by", [(19, FRONT_END, 22), (14, FRONT_END, 19),
                                                     (22, IR, 19), (14, IR, 22), (22, IR, 14)])
def test_another_release_finds_local_functions(profiled, tmp_path, made_by, flags, used_by):
    output = tmp_path / "out"
    pgokit("merge", "-o", output, "--llvm-version", used_by, *profiled(made_by, flags))
    if flags == FRONT_END:
        code = annotations(used_by, flags, output)
    else:  # the hashes of larger functions change with the optimiser
        code = clang(used_by, f"-fprofile-use={output}", "-S", "-emit-llvm", "-o", "-").stdout
        assert re.search(r"icmp eq .* @_ZL5twicei", code), "the call to it was not promoted"
    assert re.search(r"define internal .*twice.* !prof", code)


def test_cut_hashes_are_reported_for_an_older_release(profiled, tmp_path):
    result = report("merge", "-o", tmp_path / "out", "--llvm-version", 19, *profiled(22, FRONT_END))
    assert [finding["id"] for finding in result["findings"]] == ["hashes-will-differ"]
    assert "mismatched" in clang(19, f"-fprofile-instr-use={tmp_path / 'out'}", "-c", "-o",
                                 tmp_path / "o").stderr


def test_llvm_cov_reads_bitmaps_and_binary_ids_survive(profiled, tmp_path):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    paths = profiled(22, MCDC)
    profdata(22, "merge", "-o", theirs, *paths)
    pgokit("merge", "-o", ours, theirs)
    shown = [run("llvm-cov", "show", "--show-mcdc", paths[0].with_name("program"),
                 f"--instr-profile={profile}").stdout for profile in (ours, theirs)]
    assert shown[0] == shown[1] and "Pair: covered" in shown[0]
    ids = [profdata(22, "show", "--binary-ids", path).split()[-1] for path in (ours, paths[0])]
    assert ids[0] == ids[1] and len(ids[0]) == 40


@pytest.mark.parametrize("extra", ["", "-mllvm -pgo-block-coverage"])
def test_temporal_traces(profiled, tmp_path, extra):
    paths = profiled(22, f"{IR} -mllvm -pgo-temporal-instrumentation {extra}")
    header, functions = content(22, *paths)
    assert sum(line.startswith("main,") for line in header) == 2
    for number, format in enumerate(["llvm-instr", "llvm-instr-text", "llvm-instr"]):
        pgokit("merge", "-f", format, "-o", tmp_path / str(number), *paths)
        paths = [tmp_path / str(number)]
        ours = content(22, *paths)
        assert (sorted(ours[0]), ours[1]) == (sorted(header), functions)


def test_context_sensitive_records(profiled, tmp_path):
    plain, ours, theirs = tmp_path / "plain", tmp_path / "ours", tmp_path / "theirs"
    pgokit("merge", "-o", plain, *profiled(22, IR))
    paths = profiled(22, f"-fprofile-use={plain} -fcs-profile-generate")
    assert report("merge", "-o", ours, plain, *paths)["conflicts"] == []
    profdata(22, "merge", "-o", theirs, plain, *paths)
    assert content(22, ours) == content(22, theirs)
    assert_summary(ours, 22)
    assert_summary(paths[0], 22, "--showcs")
    assert "context-sensitive counter 0" in pgokit("show", ours, "--function", "main").stdout
    summaries = [profile.read_bytes()[72:][:2 * 448] for profile in (ours, theirs)]
    assert summaries[0] == summaries[1]
    assert "CSInstrProf" in annotations(22, IR, ours)


@pytest.mark.parametrize("source", ["debug-info", "binary"])
def test_correlation_is_refused_by_name(profiled, source):
    [path, _] = profiled(22, f"{FRONT_END} -g -mllvm -profile-correlate={source}")
    assert "correlation" in pgokit("show", path, status=2).stderr


def test_rust(tmp_path):
    """Its LLVM may be newer than any llvm-profdata here, so the counts are known ones."""
    source, raw = tmp_path / "count.rs", tmp_path / "count.profraw"
    source.write_text("#[no_mangle] #[inline(never)] pub fn step(n: u32) { println!(\"{}\", n) }\n"
                      "fn main() { for n in 0..37 { step(n) } }\n")
    rustc = conda_tool("rustc")  # Debian's has no profiling runtime
    run(rustc, "-O", "-Cprofile-generate", source, "-o", tmp_path / "count")
    run(tmp_path / "count", env=os.environ | {"LLVM_PROFILE_FILE": str(raw)})
    pgokit("merge", "-o", tmp_path / "out", raw, raw)
    code = run(rustc, "-O", f"-Cprofile-use={tmp_path / 'out'}", "--emit=llvm-ir=/dev/stdout",
               source, cwd=tmp_path).stdout
    assert '"function_entry_count", i64 74}' in code


def test_shared_samples(tmp_path):
    paths = [path for path in sorted(shared("samples/llvm-instr").iterdir())
             if path.suffix in (".profraw", ".profdata", ".proftext")]
    assert len(paths) > 40
    for path in paths:
        release = 14 if path.match("v14*.profraw") else 22
        pgokit("merge", "-o", tmp_path / "out", path)
        assert content(release, tmp_path / "out") == content(release, path), path
        assert_summary(path, release)
