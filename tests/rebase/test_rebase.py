"""`pgokit rebase` on real builds of each toolchain."""
import os
import random
import re
import shutil
from pathlib import Path

import pytest

from support.conda import conda_tool
from support.exact import run_exactly
from support.gcc import gcc_tool
from support.profiles import copies, read_fdata, read_llvm
from support.programs import PROGRAMS, WORKLOAD, record, record_workload, symbols
from support.toolbox import finding_ids, report, totals
from support.tools import LLVM, ROOT, convert, pgokit, run
from support.toy import store
from support.variants import FRAMES, PROBES

pytestmark = pytest.mark.slow

LINES = "-fdebug-info-for-profiling"
FLOW = f"{LINES} -mllvm -enable-fs-discriminator -mllvm -improved-fs-discriminator"
FATES = "kept", "moved", "renamed", "dropped"


def rebase(profile, old, new, *options, status=0):
    output = profile.with_name(f"rebased-{profile.name}")
    said = report("rebase", profile, "--from", old, "-b", new, "-o", output, *options,
                  status=status)
    assert output.exists() == (status == 0)
    assert status or sum(said[fate] for fate in FATES) == pytest.approx(100)
    return output, said


def overlap(first, second):
    return report("overlap", first, second)["overlap"]


def with_comments(text, seed=1):
    """Blank lines and comments, also in the middle of statements."""
    chance = random.Random(seed)
    fillers = "\n", "// a remark { \"\n", "/* two\n   lines } */\n"
    return re.sub(r"(?m)^(?!\s*(/?\*|//)).*[{};,]\n",
                  lambda line: line[0] + chance.choice(fillers) * (chance.random() < 0.3), text)


def without_namesakes(text):
    """Static functions of one name share their lines' counts, which nothing can then part."""
    return text.replace("helper", f"helper{len(text)}")


def tree(folder, files, edit=lambda text: text):
    folder.mkdir()
    for path in files:
        (folder / path.name).write_text(edit(path.read_text()))
    return folder


def build_workload(folder, compiler, flags, edit=lambda text: text):
    tree(folder, [PROGRAMS / name for name in (*WORKLOAD, "workload.h")], edit)
    run(compiler, "-O2", "-g", "-Wl,--emit-relocs", *flags.split(), *WORKLOAD, "-o", "program",
        cwd=folder)
    return folder / "program"


def without_sources(*binaries):
    for binary in binaries:
        for path in binary.parent.iterdir():
            if path.suffix in (".c", ".h", ".go", ".rs"):
                path.unlink()


@pytest.mark.parametrize("compiler, flags, form, options", [
    ("clang", LINES, "llvm", ""), ("clang", LINES, "llvm", "--md5 --symbol-list"),
    ("clang", FLOW, "llvm", ""), ("clang", f"{PROBES} {FRAMES}", "llvm-text", "--full-contexts"),
    ("clang", f"{LINES} {FRAMES}", "pprof", ""), ("debian", "", "gcc", ""),
    ("conda", "", "gcc", ""), ("debian", "", "bolt", "")])
def test_comments_and_blank_lines_change_nothing(tmp_path, compiler, flags, form, options):
    """The code is the same, so one recording serves both builds."""
    compiler = compiler if compiler == "clang" else gcc_tool(compiler, "gcc")
    old = build_workload(tmp_path / "old", compiler, flags, without_namesakes)
    new = build_workload(tmp_path / "new", compiler, flags,
                         lambda text: with_comments(without_namesakes(text)))
    data = record_workload(tmp_path / "perf.data", old, call_chains=FRAMES in flags)
    stale, fresh = tmp_path / "stale", tmp_path / "fresh"
    convert(old, form, stale, data, *options.split())
    convert(new, form, fresh, data, "--ignore-build-id", *options.split())
    assert overlap(stale, fresh) < 80 or form == "bolt" or PROBES in flags
    without_sources(old, new)
    rebased, said = rebase(stale, old, new)
    assert said["dropped"] < 0.01 and not said["findings"]
    assert overlap(rebased, fresh) > 99.9
    assert report("show", rebased)["description"] == report("show", fresh)["description"]
    if form == "llvm-text":
        assert read_llvm(rebased) == read_llvm(fresh)


def edit_workload(text):
    """A new test at the top of every loop and function, which never holds."""
    if "#pragma once" in text or "#ifndef" in text:
        return text
    text = re.sub(r"(?m)^((?:\t+(?:for|while) .* )?\{\n)",
                  r"\1\tif (never == __LINE__)\n\t\tnever *= 3;\n", text)
    return "static volatile int never;\n" + text


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    folder = tmp_path_factory.mktemp("edited")
    made = {}
    for name, flags in ("lines", LINES), ("probes", f"{PROBES} {FRAMES}"):
        for side, edit in ("old", lambda text: text), ("new", edit_workload):
            binary = build_workload(folder / f"{name}-{side}", "clang", flags, edit)
            made[name, side] = binary, record_workload(binary.with_name("perf.data"), binary,
                                                       call_chains=name == "probes", stops=200)
    return made


def profile_of(build, form, *options):
    binary, data = build
    convert(binary, form, binary.with_name(form), data, *options)
    return binary.with_name(form)


def hot_and_cold(profile):
    """Each line or probe of each function, by whether it ran."""
    ran = {}
    for path, copy in copies(read_llvm(profile)).items():
        for place, count in copy.lines.items():
            key = path[-1].split(".__uniq")[0], place
            ran[key] = ran.get(key, 0) + count
    return ran


@pytest.mark.xdist_group("rebase-edited")
@pytest.mark.parametrize("kind, by", [("lines", "source"), ("lines", "code"), ("probes", "source")])
def test_after_an_edit_counts_go_where_a_fresh_profile_has_them(edited, kind, by):
    (old, _), (new, _) = edited[kind, "old"], edited[kind, "new"]
    stale, fresh = (profile_of(edited[kind, side], "llvm-text", "--ignore-call-chains")
                    for side in ("old", "new"))
    options = ("--old-source", old.parent, "--source", new.parent if by == "source" else old.parent)
    rebased, said = rebase(stale, old, new, *options)
    assert said["dropped"] < 10 and said["moved"] + said["renamed"] > 50
    assert said[f"aligned_by_{by}"] > 3 and said["aligned_by_source"] * (by == "code") == 0
    truth = hot_and_cold(fresh)

    def on_cold_code(profile):
        counts = hot_and_cold(profile)
        return sum(counts[key] for key in counts if not truth.get(key)) / sum(counts.values())

    assert on_cold_code(rebased) < 0.06 < 0.15 < on_cold_code(stale)
    assert report("doctor", rebased, "-b", new)["stale"]["share"] < 3


@pytest.mark.xdist_group("rebase-edited")
def test_bolt_takes_every_function_of_rebased_fdata(edited, tmp_path):
    (old, _), (new, _) = edited["lines", "old"], edited["lines", "new"]
    stale, fresh = (profile_of(edited["lines", side], "bolt") for side in ("old", "new"))
    rebased, said = rebase(stale, old, new)

    def bolt(profile):
        result = run("llvm-bolt", new, "-data", profile, "-o", tmp_path / "out")
        return result.stdout + result.stderr

    assert "possibly stale" in bolt(stale) and "possibly stale" not in bolt(rebased)
    assert said["dropped"] < 25 and overlap(rebased, fresh) > max(55, overlap(stale, fresh) + 30)
    edges, seen = read_fdata(rebased), read_fdata(fresh)
    assert sum(edges[edge] for edge in edges if edge in seen) > 0.85 * edges.total()
    for jobs in 1, 3:
        assert pgokit("rebase", stale, "--from", old, "-b", new, "-o", "-", "-j",
                      jobs).stdout == rebased.read_text()


@pytest.mark.xdist_group("rebase-edited")
def test_doctor_has_a_threshold_and_advises_rebase(edited):
    (old, _), (new, _) = edited["lines", "old"], edited["lines", "new"]
    stale = profile_of(edited["lines", "old"], "llvm")
    share = report("doctor", stale, "-b", new, "--max-stale", 100)["stale"]["share"]
    said = report("doctor", stale, "-b", new, "--max-stale", round(share - 1), status=1)
    assert said["findings"][0]["id"] == "stale-profile" and "rebase" in said["findings"][0]["fix"]
    report("doctor", stale, "-b", new, "--max-stale", round(share + 1))
    report("doctor", stale, "-b", old, "--max-stale", 0)
    assert "needs a profile and -b" in pgokit("doctor", stale, "--max-stale", 5, status=2).stderr


@pytest.mark.xdist_group("rebase-edited")
def test_what_cannot_be_right_is_refused(edited, tmp_path):
    (old, _), (new, _) = edited["lines", "old"], edited["lines", "new"]
    stale = Path(shutil.copy(profile_of(edited["lines", "old"], "llvm"), tmp_path))

    def refusal(*arguments):
        finding = rebase(*arguments, status=2)[1]["findings"][0]
        assert finding["fix"]
        return finding["id"]

    run("objcopy", "--strip-debug", new, tmp_path / "lineless")
    run("objcopy", "--strip-all", new, tmp_path / "stripped")
    run("clang", "-O2", "-g", ROOT / "examples/query.c", "-o", tmp_path / "other")
    assert refusal(stale, old, tmp_path / "lineless") == "no-debug-info"
    assert refusal(stale, old, tmp_path / "stripped") == "no-symbols"
    assert refusal(stale, tmp_path / "other", new) == "binary-mismatch"
    assert refusal(stale, old, new, "--source", tmp_path / "nowhere") == "usage"
    assert refusal(profile_of(edited["probes", "old"], "llvm"), old, new) == "no-probes"
    assert refusal(profile_of(edited["lines", "old"], "bolt-yaml"), old, new) == "unsupported"
    before = stale.read_bytes()
    pgokit("rebase", stale, "--from", old, "-b", new, "-o", stale, status=2)
    assert stale.read_bytes() == before


@pytest.mark.xdist_group("rebase-edited")
def test_sources_of_another_build_are_noticed_and_saved_ones_are_taken(edited, tmp_path):
    (old, _), (new, _) = edited["lines", "old"], edited["lines", "new"]
    stale = profile_of(edited["lines", "old"], "llvm-text")
    right = rebase(stale, old, new)[0].read_text()
    sources = list(new.parent.glob("*.[ch]"))
    saved = tree(tmp_path / "saved", sources, lambda text: "\ufeff" + text.replace("\n", " \r\n"))
    rebased, said = rebase(stale, old, new, "--source", saved)
    by_source = said["aligned_by_source"]
    assert rebased.read_text() == right and not said["findings"]
    other = tree(tmp_path / "other", sources, lambda text: "\n" * 3 + with_comments(text))
    _, said = rebase(stale, old, new, "--source", other)
    assert said["aligned_by_source"] < by_source / 2 and "source-not-used" in finding_ids(said)


def test_go_closures_that_are_numbered_anew(tmp_path):
    text = """package main

import "fmt"

//go:noinline
func apply(f func(uint32) uint32, n int) (x uint32) {
    for i := 0; i < n; i++ {
        x += f(uint32(i))
    }
    return
}

func main() {
    EARLIER
    hot := apply(func(x uint32) uint32 {
        for j := 0; j < 20; j++ {
            x = x*1664525 + 1013904223
        }
        return x
    }, 8000000)
    fmt.Println(hot)
}
"""
    environment = os.environ | {"CGO_ENABLED": "0", "GOTOOLCHAIN": "local", "GOPROXY": "off"}
    earlier = "fmt.Println(apply(func(x uint32) uint32 {\nreturn x ^ x>>7\n}, 1))"
    for side, line in ("old", ""), ("new", earlier):
        (tmp_path / side).mkdir()
        (tmp_path / side / "main.go").write_text(text.replace("EARLIER", line))
        run(conda_tool("go"), "build", "-o", "app", "main.go", cwd=tmp_path / side, env=environment)
    old, new, stale = tmp_path / "old/app", tmp_path / "new/app", tmp_path / "stale"
    convert(old, "pprof", stale, record(tmp_path / "perf.data", old, frequency=1000))
    rebased, said = rebase(stale, old, new)
    assert totals(rebased)["main.main.func2"] == totals(stale)["main.main.func1"]
    assert "main.main.func1" not in totals(rebased) and said["dropped"] < 1
    assert "main.main.func2" in run(conda_tool("go"), "tool", "preprofile", "-i", rebased,
                                    env=environment).stdout


@pytest.mark.parametrize("mangling", ["", "-Csymbol-mangling-version=v0"])
def test_a_crates_version_changes_every_name(tmp_path, mangling):
    def build(version, *flags):
        output = tmp_path / f"query-{version}-{len(flags)}"
        run(conda_tool("rustc"), "-O", "-g", f"-Cmetadata={version}", *mangling.split(), *flags,
            ROOT / "examples/query.rs", "-o", output)
        return output

    old, new, stale = build(1), build(2), tmp_path / "stale"
    convert(old, "llvm", stale, record_workload(tmp_path / "perf.data", old, stops=30))
    assert report("doctor", stale, "-b", new, status=1)["stale"]["share"] > 50
    rebased, said = rebase(stale, old, new)
    assert said["renamed"] > 50 and said["dropped"] < 0.1
    assert report("doctor", rebased, "-b", new)["stale"]["share"] < 0.1

    profiles = []
    for version in 1, 2:
        raw = tmp_path / f"raw-{version}"
        profiles.append((build(version, f"-Cprofile-generate={raw}"), tmp_path / f"{version}.pd"))
        run(profiles[-1][0], 20)
        pgokit("merge", "-o", profiles[-1][1], raw)
    (old, stale), (new, fresh) = profiles
    rebased, said = rebase(stale, old, new)
    assert said["renamed"] > 99
    hot = [{name: count for name, count in totals(each).items() if count > 100}
           for each in (rebased, fresh)]
    assert hot[0] == hot[1]


def test_another_build_folder_changes_unique_names(tmp_path):
    def build(side, *flags):
        folder = tmp_path / side
        if not folder.exists():
            tree(folder, [PROGRAMS / name for name in (*WORKLOAD, "workload.h")])
        run("clang", "-O2", "-g", *flags, *(folder / name for name in WORKLOAD), "-o",
            folder / str(len(flags)))
        return folder / str(len(flags))

    old, new = (build(side, PROBES) for side in ("here", "there"))
    convert(old, "llvm", tmp_path / "stale", record_workload(tmp_path / "perf.data", old))
    rebased, said = rebase(tmp_path / "stale", old, new)
    assert said["renamed"] > 20 and said["dropped"] == 0
    assert report("doctor", rebased, "-b", new)["stale"]["share"] == 0
    assert {name for name in totals(rebased) if "__uniq" in name} & set(symbols(new))

    old, new = (build(side, "-w", f"-fprofile-generate={tmp_path}/raw")
                for side in ("here", "there"))
    run(old, 100)
    pgokit("merge", "-o", tmp_path / "counters", tmp_path / "raw")
    rebased, said = rebase(tmp_path / "counters", old, new)
    assert said["renamed"] > 20 and said["dropped"] == 0
    said = run(LLVM / "clang", "-O2", "-c", f"-fprofile-use={rebased}", "-mllvm",
               "-pgo-warn-missing-function", tmp_path / "there/workload.c", cwd=tmp_path).stderr
    assert said == ""


def two_builds(tmp_path, name, texts, compiler, *flags):
    for side, text in zip(("old", "new"), texts):
        (tmp_path / side).mkdir(exist_ok=True)
        (tmp_path / side / name).write_text(text)
        run(compiler, *flags, name, "-o", "program", cwd=tmp_path / side)
    return tmp_path / "old/program", tmp_path / "new/program"


@pytest.mark.parametrize("flags", [LINES, PROBES])
def test_statements_that_change_places_take_their_counts_along(tmp_path, flags):
    """The instructions stay as they were, and so does the checksum."""
    tests = [f'\tif (!strcmp(word, "{word}"))\n\t\t{word}s++;\n' for word in ("miss", "hit")]
    old, new = two_builds(tmp_path, "count.c", [
        "#include <string.h>\n#include <stdlib.h>\nlong misss, hits;\n"
        f"__attribute__((weak)) void count(const char *word)\n{{\n{''.join(order)}}}\n"
        "int main(int n, char **words) { for (long i = atol(words[1]) * 2000; i--;) "
        'count("hit"); }\n' for order in (tests, tests[::-1])], "clang", "-O2", "-g", flags)
    for binary in old, new:
        convert(binary, "llvm", binary.with_name("profile"),
                record_workload(binary.with_name("perf.data"), binary, stops=40))
    ours, fresh = ({place for place, count in read_llvm(path)["count"].lines.items() if count}
                   for path in (rebase(old.with_name("profile"), old, new)[0],
                                new.with_name("profile")))
    assert len(ours) >= 3 and ours <= fresh
    stale = read_llvm(old.with_name("profile"))["count"].lines
    assert any(count and place not in fresh for place, count in stale.items())


CLOSURES = {
    "main.rs": ("#[inline(never)] fn apply(f: impl Fn(u32) -> u32, n: u32) {\n"
                "for i in 0..std::hint::black_box(n) { std::hint::black_box(f(i)); } }\n"
                "fn main() {\n%s\napply(|x| x.wrapping_mul(1664525) >> 3, 70000);\n"
                "apply(|x| x.rotate_left(5) ^ 99, 300);\n}\n", "apply(|x| x / 7 + 5, 0);"),
    "main.cpp": ("volatile unsigned sink;\ntemplate <class F> __attribute__((noipa)) void "
                 "apply(F f, unsigned n) {\nfor (unsigned i = 0; i < n; i++) sink = f(i); }\n"
                 "int main() {\n%s\napply([](unsigned x) { return x * 1664525 >> 3; }, 70000);\n"
                 "apply([](unsigned x) { return (x << 5) ^ 99; }, 300);\n}\n",
                 "apply([](unsigned x) { return x / 7 + 5; }, 0);"),
}


@pytest.mark.parametrize("mangling", ["", "-Csymbol-mangling-version=v0"])
def test_a_new_closure_gives_the_others_new_names_in_rust(tmp_path, mangling):
    text, earlier = CLOSURES["main.rs"]
    binaries = two_builds(tmp_path, "main.rs", [text % "", text % earlier], conda_tool("rustc"),
                          "-O", "-g", "-Cprofile-generate=raw", *mangling.split())
    for binary in binaries:
        run(binary, cwd=binary.parent)
        pgokit("merge", "-o", binary.with_name("profile"), binary.with_name("raw"))
    stale, fresh = (binary.with_name("profile") for binary in binaries)
    assert overlap(stale, fresh) < 10 and overlap(rebase(stale, *binaries)[0], fresh) > 99.9


def test_a_new_lambda_gives_the_others_new_names_in_gcc(tmp_path):
    text, earlier = CLOSURES["main.cpp"]
    old, new = two_builds(tmp_path, "main.cpp", [text % "", text % earlier], "g++", "-O2")
    first, second = ([name for name in symbols(binary) if "apply" in name and mark in name][0]
                     for binary, mark in ((old, "UljE_"), (new, "UljE0_")))
    (tmp_path / "stale").write_text(f"0 [unknown] 0 1 {first}/1 0 0 500\n")
    assert [edge.target for edge in read_fdata(rebase(tmp_path / "stale", old, new)[0])] == [
        f"{second}/1"]


def test_fdata_gives_up_a_rewritten_function_with_its_calls(tmp_path):
    """With calls into it and no edges, BOLT would move all but its entry to the cold part."""
    bodies = ("for (int i = 0; i < 99; i++) { if (x & 1) x = x * 3 + 1; else sink = x /= 2; }",
              "switch (sink) { case 1: puts(0); case 7: getchar(); case 99: rand(); }")
    old, new = two_builds(tmp_path, "main.c", [
        "#include <stdio.h>\n#include <stdlib.h>\nvolatile unsigned sink;\n"
        f"__attribute__((weak)) unsigned work(unsigned x) {{ {body} return x; }}\n"
        "int main(int n, char **words) { for (long i = atol(words[1]) * 50; i--;) work(i); }\n"
        for body in bodies], "gcc", "-O1")
    convert(old, "bolt", tmp_path / "stale", record_workload(tmp_path / "perf.data", old))
    assert any(edge.target == "work" != edge.source for edge in read_fdata(tmp_path / "stale"))
    rebased, said = rebase(tmp_path / "stale", old, new)
    assert "work" not in rebased.read_text() and said["losses"][0]["name"] == "work"


def test_a_gone_dispatcher_passes_flow_to_its_hottest_cases(tmp_path):
    """An interpreter with more cases than are followed, whose last one is the hot one."""
    cases, jump = range(600), "jmp *(%rdi)"
    old, new = two_builds(tmp_path, "main.s", [
        ".globl main\n.type main, @function\nmain: test %edi, %edi\njs out\n"
        + "".join(f"case{each}: imul ${1000 + each}, %ebx, %ebx\n{end}\n" for each in cases)
        + f"out: ret\n{dispatcher}\n.size main, . - main\n"
        for end, dispatcher in [("{disp32} jmp next", f"next: bswap %eax\n{jump}"), (jump, "")]],
        "gcc", "-Wl,-z,noexecstack")

    def offsets(binary):
        places = {line.split()[2]: int(line.split()[0], 16)
                  for line in run("nm", "--defined-only", binary).stdout.splitlines()}
        return {name: place - places["main"] for name, place in places.items()}

    before, after = offsets(old), offsets(new)
    counts = [10**3] * (len(cases) - 1) + [10**9]
    (tmp_path / "stale").write_text("".join(
        f"1 main {before[f'case{each}'] + 6:x} 1 main {before['next']:x} 0 {count}\n"
        f"1 main {before['next'] + 2:x} 1 main {before[f'case{each}']:x} 0 {count}\n"
        for each, count in zip(cases, counts)))
    run("strip", "--keep-symbol=main", old, new)
    rebased, said = rebase(tmp_path / "stale", old, new)
    hot = after[f"case{cases[-1]}"]
    assert read_fdata(rebased)["main", hot + 6, "main", hot] == 10**18 // sum(counts)
    assert said["dropped"] < 1


def test_names_that_an_older_gcc_cuts_at_a_dot_are_found(tmp_path):
    """All of the work is done in _GLOBAL__sub_I_start.cpp."""
    old, new = two_builds(tmp_path, "start.cpp", [
        f"{start}static volatile int sink;\nstatic struct Table {{ Table() {{\n"
        "for (int i = 0; i < 500; i++)\nsink = i;\n} } table;\n"
        for start in ("", "\n\n")], "g++", "-O2", "-g", "-Wl,--as-needed",
        store(tmp_path / "main.cpp", "int main() {}\n"))
    assert "_GLOBAL__sub_I_start.cpp" in symbols(old)
    convert(old, "gcc", tmp_path / "stale", run_exactly(old).save(tmp_path / "run"))
    assert report("doctor", tmp_path / "stale", "-b", old)["stale"]["share"] == 0
    assert rebase(tmp_path / "stale", old, new)[1]["dropped"] == 0
    lcov = pgokit("coverage", tmp_path / "stale", "-b", old, "-o", "-").stdout
    assert re.search(r"(?m)^FNDA:[1-9]\d*,_GLOBAL__sub_I_start", lcov)


def test_gcc_16_keeps_names_apart_that_differ_after_a_dot(tmp_path):
    source = store(tmp_path / "two.c", (
        'volatile int sink;\nvoid g(void) __asm__("f.other");\n'
        + "".join(f"void {name}(void) {{\nsink = 1;\n}}\n" for name in "fg")
        + "int main(void) { f(); }\n"))
    run("gcc", "-g", source, "-o", tmp_path / "two")
    convert(tmp_path / "two", "gcc", tmp_path / "profile", "--gcc-version", 16,
            run_exactly(tmp_path / "two").save(tmp_path / "run"))
    lcov = pgokit("coverage", tmp_path / "profile", "-b", tmp_path / "two", "-o", "-").stdout
    assert "\nDA:4,1\n" in lcov and "\nDA:7,0\n" in lcov
