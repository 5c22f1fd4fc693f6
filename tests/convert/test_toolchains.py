"""Real programs from each compiler and linker: convert agrees with the peers, and the optimisers
use what it writes."""
import re
import shutil
from collections import Counter

import pytest

from support.peers import llvm_profgen, perf2bolt
from support.profiles import (assert_agreement, copies, llvm_counts, parse_llvm, read_fdata,
                              read_llvm)
from support.programs import PROGRAMS, sections, symbols
from support.tools import run
from support.variants import RELOCATIONS, Variant, case, recorded

LLVM_AGREEMENT = 99.9
BOLT_AGREEMENT = 99.5

WHOLE = "-fno-reorder-blocks-and-partition"
PROFILING = "-fdebug-info-for-profiling"
FLOW_SENSITIVE = "-mllvm -enable-fs-discriminator -mllvm -improved-fs-discriminator"

VARIANTS = {
    "gcc-pie": Variant("gcc", f"-fPIE -pie -fuse-ld=bfd {WHOLE}"),
    "gcc-no-pie-gold": Variant("gcc", f"-fno-PIE -no-pie -fuse-ld=gold {WHOLE}"),
    "gcc-pie-lld": Variant("gcc", f"-O3 -fPIE -pie -fuse-ld=lld {RELOCATIONS}"),
    "gcc-static": Variant("gcc", f"-static {WHOLE}"),
    "gcc-library": Variant("gcc", f"-fuse-ld=bfd {WHOLE}", is_library=True),
    "gcc-library-gold": Variant("gcc", f"-fuse-ld=gold -fno-plt {WHOLE}", is_library=True),
    "gcc-lto": Variant("gcc", f"-flto {WHOLE}"),
    "gcc-cold": Variant("gcc", RELOCATIONS),
    "g++": Variant("g++", RELOCATIONS),
    "g++-lto": Variant("g++", f"-flto {RELOCATIONS}"),
    "clang-pie-lld": Variant("clang", f"-fPIE -pie -fuse-ld=lld {PROFILING} {RELOCATIONS}"),
    "clang-no-pie-lld": Variant("clang", "-fno-PIE -no-pie -fuse-ld=lld -gline-tables-only"),
    "clang-pie-gold": Variant("clang", "-fuse-ld=gold -funique-internal-linkage-names -gdwarf-4"),
    "clang-library-lld": Variant("clang", f"-fuse-ld=lld {PROFILING}", is_library=True),
    "clang-dwarf2": Variant("clang", "-gdwarf-2"),
    "clang-dwarf3": Variant("clang", "-gdwarf-3 -ffunction-sections -Wl,--gc-sections"),
    "clang-lto": Variant("clang", f"-flto -fuse-ld=lld {PROFILING}"),
    "clang-thinlto": Variant("clang", f"-flto=thin -fuse-ld=lld {PROFILING} {RELOCATIONS}"),
    "clang-flow-sensitive": Variant("clang", f"{PROFILING} {FLOW_SENSITIVE}"),
    "clang-19": Variant("clang-19", PROFILING),
    "clang++": Variant("clang++", f"-fuse-ld=lld {PROFILING} {RELOCATIONS}"),
    "rustc": Variant("rustc", f"-Clink-arg={RELOCATIONS}"),
}
SLOW = {"gcc-static", "g++-lto", "rustc"}


def variants(*names):
    cases = [case(name, name, slow=name in SLOW) for name in names]
    return pytest.mark.parametrize("subject", cases, indirect=True)


@pytest.fixture
def subject(request, tmp_path_factory):
    return recorded(VARIANTS[request.param], tmp_path_factory)


def totals(profile):
    return Counter({path: copy.total for path, copy in copies(profile).items()})


def assert_agrees_with_llvm_profgen(subject, folder):
    ours = read_llvm(subject.convert("llvm", folder / "ours.prof"))
    theirs = read_llvm(llvm_profgen(subject.binary, subject.recording, folder / "theirs.prof"))
    assert sum(bool(function.inlined) for function in theirs.values()) >= 2
    assert_agreement(llvm_counts(ours), llvm_counts(theirs), LLVM_AGREEMENT)
    assert_agreement(totals(ours), totals(theirs), LLVM_AGREEMENT)
    assert parse_llvm(subject.convert("llvm-text", folder / "ours.txt").read_text()) == ours
    return ours


@variants(*VARIANTS)
def test_llvm_profile_agrees_with_llvm_profgen(subject, tmp_path):
    assert_agrees_with_llvm_profgen(subject, tmp_path)


@variants(*VARIANTS)
def test_bolt_profiles_agree_with_perf2bolt(subject, tmp_path):
    theirs = read_fdata(perf2bolt(subject.binary, subject.recording, tmp_path / "theirs"))
    assert theirs.total() > 100
    assert_agreement(read_fdata(subject.convert("bolt", tmp_path / "ours")), theirs, BOLT_AGREEMENT)
    aggregated = subject.convert("bolt-preagg", tmp_path / "aggregated")
    assert_agreement(read_fdata(perf2bolt(subject.binary, aggregated, tmp_path / "via", "--pa")),
                     theirs, BOLT_AGREEMENT)


@variants("gcc-pie", "gcc-cold", "gcc-library", "g++", "clang-pie-lld", "clang-no-pie-lld",
          "clang-thinlto", "clang++", "rustc")
def test_llvm_bolt_finds_nothing_stale(subject, tmp_path):
    optimised = tmp_path / subject.binary.name

    def optimise(fdata):
        result = run("llvm-bolt", subject.binary, "-data", fdata, "-o", optimised,
                     "-reorder-blocks=ext-tsp", "-report-stale")
        log = (result.stdout + result.stderr).replace(str(tmp_path), "")
        ignored = re.search(r"profile for (\d+) objects was ignored", log)
        return (log, int(re.search(r"(\d+) out of \d+ functions .* have non-empty", log)[1]),
                int(ignored[1]) if ignored else 0)

    # It ignores the records of PLT entries, even perf2bolt's own.
    _, used_of_theirs, ignored_of_theirs = optimise(
        perf2bolt(subject.binary, subject.recording, tmp_path / "theirs"))
    log, used, ignored = optimise(subject.convert("bolt", tmp_path / "ours"))
    assert not re.search("stale|invalid", log)
    assert used >= used_of_theirs >= 3 and ignored <= ignored_of_theirs
    if not subject.variant.is_library:
        assert run(optimised, 5).stdout == run(subject.program, 5).stdout


def compile_with(profile, variant):
    """How many call sites clang finds invalid, and how many samples it applies."""
    source = "shapes.cpp" if "shapes.cpp" in variant.sources else "workload.c"
    flags = [flag for flag in variant.flags.split() if not re.match("-Wl|-pie|-fuse-ld", flag)]
    log = run(variant.compiler, "-O2", "-g", *flags, "-c", "-o", profile.with_suffix(".o"),
              f"-fprofile-sample-use={profile}", "-Werror", "-Rpass-analysis=sample-profile",
              "-mllvm", "-report-profile-staleness", PROGRAMS / source).stderr
    return (int(re.search(r"\((\d+)/\d+\) of callsites' profile are invalid", log)[1]),
            sum(map(int, re.findall(r"Applied (\d+) samples from profile", log))))


@variants("clang-pie-lld", "clang-pie-gold", "clang-flow-sensitive", "clang-19", "clang++")
def test_clang_uses_as_much_as_of_llvm_profgens(subject, tmp_path):
    """clang calls a few call sites invalid even in llvm-profgen's profile of the same source."""
    invalid_of_theirs, applied_of_theirs = compile_with(
        llvm_profgen(subject.binary, subject.recording, tmp_path / "theirs"), subject.variant)
    assert applied_of_theirs > 100
    for format, *options in (["llvm"], ["llvm-text"], ["llvm", "--md5", "--symbol-list"]):
        if format == "llvm-text" and FLOW_SENSITIVE in subject.variant.flags:
            continue  # The text form has no way to mark its discriminators as flow-sensitive.
        ours = subject.convert(format, tmp_path / "ours", *options)
        invalid, applied = compile_with(ours, subject.variant)
        assert applied >= 0.99 * applied_of_theirs, (format, options)
        # The staleness report compares names with hashes, and so means nothing with MD5.
        assert invalid <= invalid_of_theirs or "--md5" in options, format


@variants("gcc-cold", "g++")
def test_cold_parts_without_relocations(subject, tmp_path):
    """perf2bolt drops the fall-throughs of split functions unless it has relocations, so its
    answer for the same code with relocations is the right one."""
    bare = tmp_path / subject.binary.name
    run("objcopy", "--remove-relocations=.text", subject.binary, bare)
    assert ".rela.text" not in sections(bare)
    right = read_fdata(perf2bolt(subject.binary, subject.recording, tmp_path / "right"))
    split = {name.removesuffix(".cold") for name in symbols(bare) if name.endswith(".cold")}

    def of_split_functions(edges):
        return Counter({edge: count for edge, count in edges.items()
                        if re.sub(r"(\.cold)?(/\d+)?$", "", edge.source) in split})

    assert of_split_functions(right).total() > 100
    ours = read_fdata(subject.convert("bolt", tmp_path / "ours", binary=bare))
    assert_agreement(of_split_functions(ours), of_split_functions(right), BOLT_AGREEMENT)


@variants("gcc-cold")
def test_a_cold_part_counts_towards_its_function(subject, tmp_path):
    assert "dispatch.cold" in symbols(subject.binary)
    profile = read_llvm(subject.convert("llvm", tmp_path / "profile"))
    assert not [name for name in profile if "cold" in name]
    assert sum(count for (_, callee), count in profile["dispatch"].calls.items()
               if callee == "note_overflow") == profile["note_overflow"].head > 0


def test_clang_split_machine_functions(tmp_path, tmp_path_factory):
    """With these settings clang moves all but the entry block out, so both parts run."""
    first = recorded(VARIANTS["clang-pie-lld"], tmp_path_factory)
    profile = llvm_profgen(first.binary, first.recording, tmp_path / "first.prof")
    subject = recorded(Variant("clang", f"{first.variant.flags} -fprofile-sample-use={profile} "
                               "-fsplit-machine-functions -mllvm -mfs-psi-cutoff=0 "
                               "-mllvm -mfs-count-threshold=1000000"),
                       tmp_path_factory)
    theirs = read_fdata(perf2bolt(subject.binary, subject.recording, tmp_path / "theirs"))
    assert any(".cold" in edge.source for edge in theirs)
    assert_agreement(read_fdata(subject.convert("bolt", tmp_path / "ours")), theirs, BOLT_AGREEMENT)
    assert not [name for name in assert_agrees_with_llvm_profgen(subject, tmp_path)
                if "cold" in name]


@variants("clang-pie-lld")
def test_duplication_factors_multiply_counts(subject, tmp_path):
    """The vectorised loop of fold_table runs once for several elements."""
    edges = read_fdata(perf2bolt(subject.binary, subject.recording, tmp_path / "fdata"))
    runs = Counter()
    for edge, count in edges.items():
        if edge.target == "fold_table":
            runs[edge.target_offset] += count
    profile = read_llvm(subject.convert("llvm", tmp_path / "profile"))
    assert max(profile["fold_table"].lines.values()) > 3 * max(runs.values())


@variants("clang-flow-sensitive", "clang-pie-lld")
def test_flow_sensitive_profiles_are_marked(subject, tmp_path):
    profile = subject.convert("llvm", tmp_path / "profile")
    layout = run("llvm-profdata", "show", "--sample", "--show-sec-info-only", profile).stdout
    assert ("fs-discriminator" in layout) == (FLOW_SENSITIVE in subject.variant.flags)


@variants("clang-pie-gold", "clang++")
def test_md5_names(subject, tmp_path):
    ours = read_llvm(subject.convert("llvm", tmp_path / "ours", "--md5"))
    theirs = llvm_profgen(subject.binary, subject.recording, tmp_path / "theirs", "--use-md5")
    assert all(name.isdigit() for name in ours)
    assert_agreement(llvm_counts(ours), llvm_counts(read_llvm(theirs)), LLVM_AGREEMENT)


@variants("clang-pie-lld", "clang-pie-gold", "clang++", "gcc-cold")
def test_symbol_list(subject, tmp_path):
    def listed(profile):
        shown = run("llvm-profdata", "show", "--sample", "--show-prof-sym-list", profile).stdout
        return set(shown.partition("Dump profile symbol list ========\n")[2].split())

    theirs = listed(llvm_profgen(subject.binary, subject.recording, tmp_path / "theirs",
                                 "--populate-profile-symbol-list"))
    assert "main" in theirs
    assert listed(subject.convert("llvm", tmp_path / "ours", "--symbol-list")) == theirs


@variants("g++", "clang-thinlto", "rustc")
@pytest.mark.parametrize("format", ["bolt", "bolt-preagg", "llvm", "llvm-text"])
def test_any_number_of_threads_gives_the_same_bytes(subject, tmp_path, format):
    assert len({subject.convert(format, tmp_path / "out", "-j", threads).read_bytes()
                for threads in (1, 2, 7)}) == 1


@variants("gcc-library")
def test_a_renamed_copy_is_matched_by_build_id(subject, tmp_path):
    copy = shutil.copy(subject.binary, tmp_path / "renamed")
    assert (subject.convert("bolt", tmp_path / "copy", binary=copy).read_text()
            == subject.convert("bolt", tmp_path / "original").read_text())
