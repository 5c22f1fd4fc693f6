"""Real programs with pseudo probes and call chains: convert agrees with llvm-profgen, and clang
uses what it writes."""
import re
import shutil
from collections import Counter, namedtuple
from dataclasses import replace

import pytest

from support.peers import llvm_profgen, llvm_profgen_with_chains
from support.profiles import assert_agreement, copies, llvm_counts, parse_llvm, read_llvm
from support.programs import PROGRAMS, sections, symbols
from support.tools import convert, run
from support.variants import FRAMES, PROBES, Variant, case, recorded

WITHOUT_PREINLINER, WITH_PREINLINER = 99.9, 99
NO_PREINLINER = ["--no-preinliner"], ["--csspgo-preinliner=0"]
AS_UNWOUND = (["--no-preinliner", "--no-merge-cold", "--full-contexts"],
              ["--csspgo-preinliner=0", "--csprof-merge-cold-context=0",
               "--gen-cs-nested-profile=0"])
SHOULD_BE_INLINED = 2
AS_PEER = "--lto"  # llvm-profgen pre-inlines across files in any case

# Probes bring unique names for static functions, unless this is given.
PLAIN_NAMES = "-fno-unique-internal-linkage-names"
FLOW_SENSITIVE = "-mllvm -enable-fs-discriminator -mllvm -improved-fs-discriminator"


def chained(compiler, flags, program="", **more):
    return Variant(compiler, f"{FRAMES} {flags}", program=program, call_chains=True, **more)


VARIANTS = {
    "calls": chained("clang", f"{PROBES} {PLAIN_NAMES} -fuse-ld=lld", "calls"),
    "calls-clang-19": chained("clang-19", f"{PROBES} -fno-PIE -no-pie", "calls"),
    "calls-static": chained("clang", f"{PROBES} -static", "calls"),
    # Calls have no probes then, so that there are no contexts.
    "calls-without-g": chained("clang", f"{PROBES} -g0", "calls"),
    "unique-names": chained("clang", f"{PROBES} -ffunction-sections -Wl,--gc-sections"),
    "library": chained("clang", f"{PROBES} -fuse-ld=lld", is_library=True),
    "thinlto": chained("clang", f"{PROBES} -flto=thin -fuse-ld=lld"),
    "flow-sensitive": chained("clang", f"{PROBES} {FLOW_SENSITIVE}"),
    "c++": chained("clang++", f"{PROBES} -fuse-ld=lld"),
    "coroutines": chained("clang++", f"{PROBES} -std=c++20", "coroutines"),
    "coroutines-clang-19": chained("clang++-19", f"{PROBES} -std=c++20", "coroutines"),
    "lines": chained("clang", "", "calls"),
}
SLOW = {"calls-static", "coroutines-clang-19"}
WITH_PROBES = [name for name, variant in VARIANTS.items() if PROBES in variant.flags]


def variants(*names):
    cases = [case(f"contexts-{name}", name, id=name, slow=name in SLOW) for name in names]
    return pytest.mark.parametrize("subject", cases, indirect=True)


@pytest.fixture
def subject(request, tmp_path_factory):
    return recorded(VARIANTS[request.param], tmp_path_factory)


def text_of(subject, folder, *options, **more):
    return parse_llvm(subject.convert("llvm-text", folder / "ours", *options, **more).read_text())


def peers_text_of(subject, folder, *options):
    peer = llvm_profgen_with_chains if subject.variant.call_chains else llvm_profgen
    return parse_llvm(peer(subject.binary, subject.recording, folder / "theirs", "--format=text",
                           *options).read_text())


def zeros(function):
    return {place for place, count in function.lines.items() if count == 0}


def assert_same(ours, theirs, minimum):
    """In counts and totals; and in the metadata of every context that both have."""
    __tracebackhide__ = True
    assert_agreement(llvm_counts(ours), llvm_counts(theirs), minimum)
    ours, theirs = copies(ours), copies(theirs)
    assert_agreement(*(Counter({path: copy.total for path, copy in each.items()})
                       for each in (ours, theirs)), minimum)
    for path in ours.keys() & theirs.keys():
        assert ((ours[path].checksum, ours[path].attributes)
                == (theirs[path].checksum, theirs[path].attributes)), path
        # A zero says that a block is cold, where no count at all leaves it to inference.
        if ours[path].inlined.keys() == theirs[path].inlined.keys():
            assert zeros(ours[path]) == zeros(theirs[path]), path


def assert_agrees(subject, folder, options=(), peers_options=(), chances=3):
    """The pre-inliners' sizes differ a little (docs/differences.md), so a call at the edge of a
    limit can fall either way, and in so small a program it may hold several percent of the counts.
    That happens to few recordings, where a fault shows in all."""
    __tracebackhide__ = True
    ours = text_of(subject, folder, AS_PEER, *options)
    is_preinlined = subject.variant.call_chains and "--no-preinliner" not in options
    try:
        assert_same(ours, peers_text_of(subject, folder, *peers_options),
                    WITH_PREINLINER if is_preinlined else WITHOUT_PREINLINER)
    except AssertionError:
        if not is_preinlined or chances == 1:
            raise
        again = subject.recorded_again(folder / "again.data")
        return assert_agrees(again, folder, options, peers_options, chances - 1)
    return ours


@variants(*VARIANTS)
def test_contexts_agree_with_llvm_profgen(subject, tmp_path):
    depth = max(name.count("@") for name in assert_agrees(subject, tmp_path, *AS_UNWOUND))
    assert depth >= 2 or "-g0" in subject.variant.flags
    assert_agrees(subject, tmp_path, *NO_PREINLINER)


@variants(*(name for name in VARIANTS if name != "calls-without-g"))
def test_the_preinliner_agrees_with_llvm_profgen(subject, tmp_path):
    profile = copies(assert_agrees(subject, tmp_path))
    assert any(copy.attributes & SHOULD_BE_INLINED for copy in profile.values())
    assert all(bool(copy.checksum) == (PROBES in subject.variant.flags)
               for copy in profile.values())


def without_chains(subject, folder):
    """The same recording, as text that has only its branches."""
    script = folder / "flat.script"
    script.write_text(run("perf", "script", "-i", subject.recording, "--show-mmap-events", "-G",
                          "-F", "ip,brstack").stdout)
    return script


def peers_flat_text_of(subject, folder, *options):
    run("llvm-profgen", "--binary", subject.binary, "--perfscript", without_chains(subject, folder),
        "--format=text", "--output", folder / "theirs", *options)
    return parse_llvm((folder / "theirs").read_text())


@variants(*WITH_PROBES, "lines")
def test_flat_profiles_agree_with_llvm_profgen(subject, tmp_path):
    assert_same(text_of(subject, tmp_path, "--ignore-call-chains"),
                peers_flat_text_of(subject, tmp_path), WITHOUT_PREINLINER)


@variants("calls")
@pytest.mark.parametrize(("option", "peers"), [
    ("--ignore-probes", "--use-dwarf-correlation"), ("--trim-cold", "--trim-cold-profile")])
def test_options_of_flat_profiles(subject, tmp_path, option, peers):
    assert_same(text_of(subject, tmp_path, "--ignore-call-chains", option),
                peers_flat_text_of(subject, tmp_path, peers), WITHOUT_PREINLINER)


OPTIONS = {
    "--full-contexts": "--gen-cs-nested-profile=0",
    "--no-merge-cold": "--csprof-merge-cold-context=0",
    "--merge-cold": "--csprof-merge-cold-context=1",
    "--trim-cold": "--trim-cold-profile",
    "--merge-cold --cold-frames 2": "--csprof-merge-cold-context --csprof-max-cold-context-depth=2",
    "--context-depth 2": "--csprof-max-context-depth=2",
    "--compress-recursion 0": "--compress-recursion=0",
    "--compress-recursion 1": "--compress-recursion=1",
}


@variants("calls", "lines")
@pytest.mark.parametrize("options", OPTIONS)
def test_options_of_contexts(subject, tmp_path, options):
    ours, theirs = options.split(), OPTIONS[options].split()
    assert_agrees(subject, tmp_path, ours, theirs)
    assert_agrees(subject, tmp_path, ours + NO_PREINLINER[0], theirs + NO_PREINLINER[1])


def call_paths(profile):
    """Each full context, as its functions' names."""
    return {" ".join(re.findall(r"[a-z_]\w*", name)) for name in profile}


@variants("calls")
def test_contexts_are_the_programs_own(subject, tmp_path):
    profile = text_of(subject, tmp_path, *AS_UNWOUND[0])
    paths = call_paths(profile)
    assert {"main descend descend roughly churn", "main ping pong ping gently churn",
            "main first_hop second_hop land", "main land", "compare gently churn"} <= paths
    assert not [path for path in paths if re.search("(descend ){3}descend|. compare", path)]
    assert "main first_hop second_hop land" not in call_paths(
        text_of(subject, tmp_path, *AS_UNWOUND[0], "--no-tail-calls"))

    assert "roughly churn scramble" in " ".join(paths)
    assert "gently churn scramble" not in " ".join(paths)


@variants("calls")
def test_llvm_profgen_loses_the_chains_that_perf_prints_as_offsets(subject, tmp_path):
    printed = run("perf", "script", "-i", subject.recording, "-F", "ip").stdout.split()
    if max(int(word, 16) for word in printed[:1000]) > 1 << 32:
        pytest.skip("this perf prints call chains as addresses")
    theirs = parse_llvm(llvm_profgen(subject.binary, subject.recording, tmp_path / "theirs",
                                     "--format=text", *AS_UNWOUND[1]).read_text())

    def share_with_every_caller(profile):
        totals = {name: copy.total for name, copy in profile.items() if name.endswith("churn]")}
        whole = [name for name in totals if name.startswith(("[main:", "[compare:"))]
        return sum(map(totals.get, whole)) / sum(totals.values())

    assert share_with_every_caller(text_of(subject, tmp_path, *AS_UNWOUND[0])) > 0.95
    assert share_with_every_caller(theirs) < 0.92
    assert_same(text_of(subject, tmp_path, *AS_UNWOUND[0], "--chain-depth", 0), theirs,
                WITHOUT_PREINLINER)


def calls_and_heads(profile, callee):
    return (sum(count for copy in profile.values()
                for (_, name), count in copy.calls.items() if name == callee),
            sum(copy.head for name, copy in profile.items() if name.endswith(f"{callee}]")))


def test_a_call_with_a_discriminator_counts_once(tmp_path, tmp_path_factory):
    """llvm-profgen files its head under the raw discriminator, and then infers the call again."""
    subject = recorded(chained("clang", "-fdebug-info-for-profiling", "calls"), tmp_path_factory)
    branches = text_of(subject, tmp_path, *AS_UNWOUND[0], "--chain-depth", 0)
    calls, heads = calls_and_heads(branches, "descend")
    assert any("." in place for copy in branches.values()
               for place, name in copy.calls if name == "descend")
    assert calls == heads == text_of(subject, tmp_path, "--ignore-call-chains")["descend"].head


def test_two_functions_inlined_on_one_line_keep_their_own_lines(tmp_path, tmp_path_factory):
    """With contexts, llvm-profgen can give the lines of one to the other, as with the `!=` and the
    `++` of a loop. Its flat profile is right."""
    subject = recorded(chained("clang++", "-fuse-ld=lld"), tmp_path_factory)
    flat = copies(peers_flat_text_of(subject, tmp_path))
    contexts = text_of(subject, tmp_path, *AS_UNWOUND[0], "--chain-depth", 0)
    lines = {(name.strip("[]").split()[-1], place) for name, copy in contexts.items()
             for place in copy.lines.keys() - {place for place, _ in copy.calls}}
    right = {(path[-1], place) for path, copy in flat.items()
             for place, count in copy.lines.items() if count}
    assert len(lines) > 30 and lines <= right


def shown(profile, option):
    return run("llvm-profdata", "show", "--sample", option, profile).stdout


def section_flags(profile):
    layout = shown(profile, "--show-sec-info-only")
    return dict(re.findall(r"(\w+) - Offset: .* Flags: (.*)", layout))


def summary(profile):
    text = shown(profile, "--detailed-summary")
    return text[text.index("Total functions:"):]


@pytest.mark.slow
@variants("calls", "unique-names", "flow-sensitive", "lines")
@pytest.mark.parametrize("md5", [False, True], ids=["names", "md5"])
@pytest.mark.parametrize(("options", "peers"), [
    ([], []), NO_PREINLINER, AS_UNWOUND, (["--full-contexts"], ["--gen-cs-nested-profile=0"]),
], ids=["usual", "no-preinliner", "as-unwound", "full-contexts"])
def test_extbinary_is_llvm_profgens(subject, tmp_path, options, peers, md5):
    options = AS_PEER, *options
    ours = subject.convert("llvm", tmp_path / "ours.prof", *options, *["--md5"] * md5)
    theirs = llvm_profgen_with_chains(subject.binary, subject.recording, tmp_path / "theirs.prof",
                                      *peers, *["--use-md5"] * md5)
    flags = section_flags(theirs)
    if md5 and any(".__uniq." in name for name in symbols(subject.binary)):
        flags["NameTableSection"] = "{fixlenmd5,uniq}"  # which llvm-profgen forgets
    assert section_flags(ours) == flags != {}
    assert_same(read_llvm(ours), read_llvm(theirs), WITH_PREINLINER)
    # One count more or less changes a summary, so LLVM works one out for our counts.
    run("llvm-profdata", "merge", "--sample", "--extbinary", ours, "-o", tmp_path / "again")
    assert summary(ours) == summary(tmp_path / "again")
    if read_llvm(ours) == read_llvm(theirs):
        assert summary(ours) == summary(theirs)
    if not md5:
        text = read_llvm(subject.convert("llvm-text", tmp_path / "text", *options))
        if "attr" not in flags["FunctionMetadata"]:
            for copy in copies(text).values():
                copy.attributes = 0
        assert read_llvm(ours) == text


@variants("calls", "coroutines", "thinlto", "lines")
def test_any_number_of_threads_gives_the_same_bytes(subject, tmp_path):
    for options in [], AS_UNWOUND[0], ["--ignore-call-chains"]:
        assert len({subject.convert("llvm", tmp_path / "out", "-j", threads, *options).read_bytes()
                    for threads in (1, 2, 7)}) == 1


@variants("calls")
@pytest.mark.parametrize("stripping", ["--strip-all", "--strip-debug"])
def test_probes_in_a_separate_debug_file(subject, tmp_path, stripping):
    binary, debug = shutil.copy(subject.binary, tmp_path / "program"), tmp_path / "program.debug"
    run("llvm-objcopy", "--only-keep-debug", binary, debug)
    run("llvm-objcopy", stripping, "--wildcard", "--remove-section=.pseudo_probe*", binary)
    assert ".pseudo_probe" not in sections(binary)
    whole = text_of(subject, tmp_path)
    assert text_of(subject, tmp_path, "--debug-file", debug, binary=binary) == whole
    run("llvm-objcopy", f"--add-gnu-debuglink={debug}", binary)
    assert text_of(subject, tmp_path, binary=binary) == whole


def findings(subject, folder):
    report = convert(subject.binary, "llvm", folder / "profile", subject.recording)
    return [finding["id"] for finding in report["findings"]], report["call_chains"]


@variants(*(name for name in VARIANTS if name != "calls-static"))
def test_a_healthy_build_gives_no_warning(subject, tmp_path):
    ids, chains = findings(subject, tmp_path)
    assert ids == []
    assert chains["checked"] > 5 and chains["inconsistent"] == 0


def test_a_build_without_frame_pointers(tmp_path, tmp_path_factory):
    """Without unwind tables, the recorder follows frame pointers, as perf does."""
    variant = replace(VARIANTS["calls"],
                      flags=f"{PROBES} -fno-asynchronous-unwind-tables -fno-unwind-tables")
    assert findings(recorded(variant, tmp_path_factory), tmp_path)[0] == ["no-frame-pointers"]


def test_same_named_static_functions(tmp_path, tmp_path_factory):
    """Both `helper`s count under their one name, each with its own probes: as much as they count
    with unique names. llvm-profgen puts the probes of both at the address of one."""
    subject = recorded(chained("clang", f"{PROBES} {PLAIN_NAMES}"), tmp_path_factory)
    profile = text_of(subject, tmp_path, "--ignore-call-chains")
    lines = text_of(subject, tmp_path, "--ignore-call-chains", "--ignore-probes")
    callers = {name for name, copy in profile.items() for _, callee in copy.calls
               if callee == "helper"}
    assert callers == {"halve", "interpret"}
    assert profile["helper"].head == pytest.approx(lines["helper"].head, rel=0.15)
    assert [name for _, name in profile["helper"].inlined] == ["scramble"]


Compiled = namedtuple("Compiled", "stale functions applied")


def compile_with(profile, variant, source):
    """What clang says of the profile."""
    flags = [flag for flag in variant.flags.split() if not re.match("-Wl|-no-pie|-fuse-ld", flag)]
    log = run(variant.compiler, "-O2", "-g", *flags, "-c", "-o", profile.with_suffix(".o"),
              f"-fprofile-sample-use={profile}", "-Werror", "-Rpass-analysis=sample-profile",
              "-mllvm", "-report-profile-staleness", PROGRAMS / source).stderr
    stale, functions = re.search(r"\((\d+)/(\d+)\) of functions' profile are invalid", log).groups()
    return Compiled(int(stale), int(functions),
                    sum(map(int, re.findall(r"Applied (\d+) samples", log))))


@variants("calls", "calls-clang-19", "unique-names", "coroutines")
def test_clang_finds_no_checksum_mismatch(subject, tmp_path):
    source = max(subject.variant.sources, key=lambda name: (PROGRAMS / name).stat().st_size)

    def compiled(format, *options):
        return compile_with(subject.convert(format, tmp_path / "ours", *options), subject.variant,
                            source)

    def compiled_with_peers(*options):
        return compile_with(llvm_profgen_with_chains(
            subject.binary, subject.recording, tmp_path / "theirs", *options), subject.variant,
            source)

    usual = compiled("llvm")
    assert usual.stale == 0 < usual.functions
    assert usual.applied >= 0.99 * compiled_with_peers().applied > 0
    assert compiled("llvm-text") == usual
    # llvm-profgen does not flag unique names once they are hashed, and so clang misses those.
    assert compiled("llvm", "--md5").applied == usual.applied
    full = compiled("llvm", "--full-contexts")
    assert full.stale == 0
    assert full.applied >= 0.99 * compiled_with_peers("--gen-cs-nested-profile=0").applied > 0


@variants("unique-names", "thinlto")
def test_only_lto_lets_the_preinliner_cross_files(subject, tmp_path):
    """Without LTO, clang finds no counts for a function that is nested under another file's.
    llvm-profgen nests it all the same."""
    usual, peers = text_of(subject, tmp_path), text_of(subject, tmp_path, AS_PEER)
    if "-flto" in subject.variant.flags:
        assert usual == peers
        return

    def applied(*options):
        profile = subject.convert("llvm", tmp_path / "profile", *options)
        return [compile_with(profile, subject.variant, source).applied
                for source in subject.variant.sources]

    assert sum(applied()) > sum(applied(AS_PEER))
    assert any(copy.attributes & SHOULD_BE_INLINED for copy in copies(usual).values())


@variants("calls")
def test_clang_would_notice_a_wrong_checksum(subject, tmp_path):
    profile = subject.convert("llvm-text", tmp_path / "ours")
    profile.write_text(profile.read_text().replace("!CFGChecksum: ", "!CFGChecksum: 1"))
    assert compile_with(profile, subject.variant, "calls.c").stale > 0


@pytest.fixture
def split(subject, tmp_path_factory):
    """With these settings clang moves all but the entry block out, so both parts run."""
    profile = subject.convert("llvm", subject.recording.with_suffix(".prof"))
    return recorded(replace(subject.variant, flags=(
        f"{subject.variant.flags} -fprofile-sample-use={profile} -fsplit-machine-functions "
        "-mllvm -mfs-psi-cutoff=0 -mllvm -mfs-count-threshold=1000000")), tmp_path_factory)


@variants("calls-clang-19")
def test_probes_of_split_machine_functions_are_not_trusted(split, tmp_path):
    """clang 19 gives the probes of a cold part offsets in one section from a symbol in another, and
    clang 22 refuses to assemble them. llvm-profgen counts whatever code lies at those offsets."""
    assert "main.cold" in symbols(split.binary)
    assert findings(split, tmp_path)[0] == ["damaged-probes"]
    assert "main" not in text_of(split, tmp_path, "--ignore-call-chains")

    by_lines = text_of(split, tmp_path, "--ignore-probes", *AS_UNWOUND[0])
    assert "[main]" in by_lines and not [name for name in by_lines if "cold" in name]


@variants("calls-clang-19")
def test_a_split_function_whose_cold_part_is_listed_first(split, tmp_path):
    assert_same(text_of(split, tmp_path, "--ignore-probes", "--ignore-call-chains"),
                peers_flat_text_of(split, tmp_path, "--use-dwarf-correlation"), WITHOUT_PREINLINER)
