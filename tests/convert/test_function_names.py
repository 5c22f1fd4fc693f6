"""A function goes into a profile under the name that the profile's reader looks up."""
import re

import pytest

from support import perfdata
from support.peers import perf2bolt
from support.profiles import copies, parse_llvm, read_fdata
from support.programs import PROGRAMS, build, record_workload, symbols
from support.toolbox import finding_ids, totals
from support.tools import convert, run
from support.toy import store
from support.variants import FRAMES, PROBES, RELOCATIONS

PROFILING = "-fdebug-info-for-profiling"
OUTLINING = "-mllvm -hot-cold-split -mllvm -hotcoldsplit-threshold=0"


def profile_of(binary, data, *options):
    """Leaves it beside the binary, for `applied`."""
    output = binary.with_suffix(".prof")
    assert convert(binary, "llvm-text", output, *options, data)["findings"] == []
    return parse_llvm(output.read_text())


def names_in(profile):
    """Of functions, inlined ones and call targets."""
    return {name for path, copy in copies(profile).items()
            for name in [path[-1], *(callee for _, callee in copy.calls)]}


def applied(binary, command, source, text):
    """The samples that clang applies to the line of the source that has `text`."""
    (line,) = (line for line, code in enumerate(source.read_text().splitlines(), 1) if text in code)
    log = run(*command, "-c", source, "-o", binary.with_suffix(".o"),
              f"-fprofile-sample-use={binary}.prof", "-Rpass-analysis=sample-profile").stderr
    return sum(map(int, re.findall(rf"{source.name}:{line}:\d+: remark: Applied (\d+)", log)))


def test_the_parts_of_a_coroutine_count_as_the_coroutine(tmp_path):
    """The body of `randoms` is inlined where it is resumed, and that of `rare_steps` is called.

    https://github.com/llvm/llvm-project/pull/217980"""
    source = store(tmp_path / "inlined.cc", (PROGRAMS / "coroutines.cpp").read_text().replace(
        "__attribute__((noinline)) Numbers randoms", "Numbers randoms"))
    command = ["clang++", "-std=c++20", "-O2", "-g", PROFILING, *FRAMES.split()]
    binary = build(tmp_path / "program", *command, source)
    assert "_Z10rare_stepsj.resume" in symbols(binary)
    assert re.search(r'abstract_origin.*"_Z7randomsjj.resume"',
                     run("llvm-dwarfdump", binary).stdout)
    data = record_workload(tmp_path / "perf.data", binary, rounds=100, stops=40, call_chains=True)
    for options in ["--ignore-call-chains"], []:
        names = names_in(profile_of(binary, data, *options))
        assert not [name for name in names if re.search(r"\.(resume|destroy|cleanup)", name)]
        for text in "state * 1103515245", "value % 64":
            assert applied(binary, command, source, text) > 0


@pytest.mark.parametrize("flag", [PROFILING, PROBES], ids=["lines", "probes"])
def test_outlined_code_counts_as_its_function(tmp_path, flag):
    """https://github.com/llvm/llvm-project/issues/98127"""
    command, source = ["clang", "-O2", "-g", flag, *FRAMES.split()], PROGRAMS / "sections.c"
    binary = build(tmp_path / "program", *command, *OUTLINING.split(), source)
    assert "step.cold.1" in symbols(binary)
    data = record_workload(tmp_path / "perf.data", binary, stops=20, call_chains=True)
    profile = profile_of(binary, data, "--ignore-call-chains")
    calls = [count for (_, callee), count in profile["step"].calls.items() if callee == "note"]
    assert len(calls) == 3 and sum(calls) == pytest.approx(profile["note"].head, rel=0.1)
    assert profile["step"].head == pytest.approx(sum(profile["main"].calls.values()), rel=0.1)
    assert applied(binary, command, source, "note(value + sink)") > 0

    contexts = profile_of(binary, data, "--no-preinliner", "--no-merge-cold", "--full-contexts")
    assert not [name for name in names_in(profile) | names_in(contexts)
                if "cold" in name or name.count("step") > 1]


def test_probes_of_a_local_coroutine_under_thinlto(tmp_path):
    """Their GUID is that of the promoted name, which has no descriptor.

    https://github.com/llvm/llvm-project/pull/191354"""
    whole = (PROGRAMS / "coroutines.cpp").read_text()
    types = whole[:whole.index("struct Guard")].replace("namespace\n{\nvolatile unsigned sink;", "")
    store(tmp_path / "one.cc", types + """
        __attribute__((noinline)) static Numbers local(unsigned state) {
            for (int i = 0; i < 50; i++) co_yield state = state & 1 ? state * 3 + 1 : state / 2;
        }
        Numbers make(unsigned state) { return local(state); }""")
    store(tmp_path / "two.cc", types + """
        Numbers make(unsigned);
        volatile unsigned sink;
        int main(int, char **words) {
            for (unsigned turn = 30 * atoi(words[1]), value; turn > 0; turn--)
                for (Numbers numbers = make(turn); numbers.next(value);) sink = value;
        }""")
    binary = build(tmp_path / "program", "clang++", "-std=c++20", "-O2", "-g", PROBES,
                   "-flto=thin", "-fuse-ld=lld", "one.cc", "two.cc")
    (body,) = (name for name in symbols(binary) if re.search(r"\.llvm\.\d+\.resume$", name))
    data = record_workload(tmp_path / "perf.data", binary, stops=20)
    assert convert(binary, "llvm-text", tmp_path / "ours", data)["findings"] == []
    coroutine = parse_llvm((tmp_path / "ours").read_text())[body.partition(".llvm.")[0]]
    assert coroutine.checksum and coroutine.total > 100


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_the_stub_of_an_ifunc_has_bolts_name(tmp_path, linker):
    """https://github.com/llvm/llvm-project/pull/71104"""
    source = store(tmp_path / "ifuncs.c", """
        #include <stdlib.h>
        static unsigned twice(unsigned x) { return 2 * x; }
        static void *choose(void) { return twice; }
        unsigned chosen(unsigned) __attribute__((ifunc("choose")));
        __attribute__((target_clones("avx2", "default"))) unsigned cloned(unsigned x) { return ~x; }
        int main(int count, char **words) {
            unsigned x = 0;
            for (int turn = 2000 * atoi(words[1]); turn > 0; turn--) x = chosen(cloned(x));
            return x == 1;
        }""")
    binary = build(tmp_path / "program", "gcc", "-O2", f"-fuse-ld={linker}", RELOCATIONS, source)
    data = record_workload(tmp_path / "perf.data", binary, stops=10)
    convert(binary, "bolt", tmp_path / "ours", data)
    ours, theirs = ({edge.target for edge in read_fdata(path) if "@PLT" in edge.target}
                    for path in (tmp_path / "ours", perf2bolt(binary, data, tmp_path / "theirs")))
    assert ours == theirs >= {"choose/1@PLT", "cloned.resolver@PLT"}


def unescaped(name):
    return re.sub(r"\\x(..)", lambda match: chr(int(match[1], 16)), name)


@pytest.mark.parametrize(("name", "refused_by"), [
    ("l;af", {"gcc"}), ("l\naf", {"bolt", "llvm-text"}), ("lea\r", {"bolt", "llvm-text"}),
    ("#eaf", {"llvm-text"}), (":eaf", {"llvm-text"}), ("l af", set()), ("lea\\", set()),
    ("läf", set()),
], ids=lambda value: ascii(value) if isinstance(value, str) else "")
def test_an_odd_name_is_read_back_or_refused(toy, tmp_path, name, refused_by):
    """The toy's `leaf` is renamed in its symbols and its debug information alike."""
    assert len(name.encode()) == len("leaf")
    binary = store(tmp_path / "toy",
                   toy.path.read_bytes().replace(b"leaf\0", name.encode() + b"\0"))
    data = store(tmp_path / "data", perfdata.file(toy.records(3)))
    for format in "bolt", "gcc", "llvm", "llvm-text", "pprof":
        options = ["--gcc-version", 16] * (format == "gcc")
        result = convert(binary, format, tmp_path / format, *options, data,
                         status=2 if format in refused_by else 0)
        if format in refused_by:
            assert "unwritable-name" in finding_ids(result)
        else:
            assert name in [each.rpartition(";")[2] if format == "gcc" else each
                            for each in map(unescaped, totals(tmp_path / format))]
