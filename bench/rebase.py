"""The bench of `pgokit rebase`: from Debian 12's release of a program to Debian 13's."""
import re
import shlex
import statistics
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

from inputs import Inputs, call
from measure import LLVM, OUR_RUNS, Bench
from optimize import gain, with_binary
from optimize_programs import generated, written
from server_programs import quietly, unpack_debian_source

LINES = "-O2", "-g", "-w", "-fdebug-info-for-profiling"
SALVAGE = "-salvage-stale-profile", "-salvage-unused-profile"
# What clang runs before it reads a profile.
PASSES = "function(add-discriminators,lower-expect,simplifycfg,sroa,early-cse),sample-profile"


@dataclass
class Subject:
    package: str
    compiler: tuple[str, ...]
    sources: Callable[[Path], list[Path]]
    load: str


def subjects(inputs: Inputs) -> list[Subject]:
    def of_ninja(folder: Path) -> list[Path]:
        others = r"test|bench|win32|\.in\.|browse|msvc|minidump"
        return [path for path in folder.glob("src/*.cc") if not re.search(others, path.name)]

    return [
        Subject("lua5.4", ("clang-22", "-DLUA_USE_POSIX"),
                lambda folder: [path for path in folder.glob("src/*.c") if path.name != "luac.c"],
                f"{{}} {written('ledger.lua')}"),
        Subject("ninja-build", ("clang++-22",), of_ninja,
                f"{{}} -f {generated(inputs, 'build.ninja')} -t commands all")]


def compile_all(subject: Subject, source: Path, folder: Path, *flags: str) -> list[Path]:
    def compile_one(path: Path) -> Path:
        output = folder / f"{path.stem}.o"
        quietly(*subject.compiler, *LINES, *flags, "-c", path.relative_to(source), "-o", output,
                cwd=source)
        return output

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(compile_one, sorted(subject.sources(source))))


def build(inputs: Inputs, subject: Subject, source: Path, output: Path, *flags: str) -> Path:
    call(subject.compiler[0], *compile_all(subject, source, inputs.scratch, *flags), "-lm",
         "-Wl,--build-id", "-o", output)
    return output


def record(inputs: Inputs, subject: Subject, binary: Path, name: str) -> Path:
    def make(path: Path) -> None:
        data = inputs.scratch / "perf.data"
        loop = f"for i in $(seq 12); do {with_binary(subject.load, binary)}; done >/dev/null"
        call(inputs.pgokit, "record", "--software", "-F", 20000, "-o", data, "--", "sh", "-c", loop)
        call(inputs.pgokit, "convert", "-b", binary, "-f", "llvm", "-o", path, data)
    return inputs.get(f"{subject.package}-{name}.prof", make)


def branch_weights(modules: list[Path], profile: Path, *options: str) -> list[tuple[int, int]]:
    """Of each two-way branch, as LLVM's sample loader sets them."""
    weights = []
    for module in modules:
        text = call(LLVM / "opt", "-S", f"-passes={PASSES}", f"-sample-profile-file={profile}",
                    "-disable-sample-loader-inlining", "-no-warn-sample-unused", *options, module)
        known = {node: (int(first), int(second)) for node, first, second in re.findall(
            r'(?m)^(!\d+) = !\{!"branch_weights", i32 (\d+), i32 (\d+)\}', text)}
        weights += [known.get(node, (0, 0))
                    for node in re.findall(r"(?m)^  br i1 .*?(?:!prof (!\d+).*)?$", text)]
    return weights


def probability_error(fresh: list[tuple[int, int]], other: list[tuple[int, int]]) -> float:
    """The mean, by the fresh counts, in points. A branch without weights is taken for even."""
    def probability(pair: tuple[int, int]) -> float:
        return pair[0] / sum(pair) if sum(pair) else 0.5

    return 100 * statistics.fmean(
        [abs(probability(ours) - probability(theirs))
         for ours, theirs in zip(fresh, other, strict=True)], [sum(pair) for pair in fresh])


def check_gains(bench: Bench, subject: Subject, builds: dict[str, Path],
                errors: dict[str, float]) -> None:
    report = bench.report("compare", "--time-limit", 100,
                          *(with_binary(subject.load, binary) for binary in builds.values()))
    gains: dict[str, Any] = dict(zip(builds, report["commands"]))
    for name, error in errors.items():
        print(f"  {name:24} {gain(gains[name]) if name in gains else '':30} "
              f"error in branch probabilities {error:4.1f} points")
    fresh, rebased, stale = gains["fresh"], gains["rebased"], gains["stale, salvaged"]
    share = rebased["speedup"] / fresh["speedup"]
    bench.check(share >= 0.9, f"rebased keeps {share:.0%} of the fresh gain (target 90%)")
    is_resolved = rebased["low"] > stale["high"] or rebased["high"] < stale["low"]
    bench.check(rebased["speedup"] > stale["speedup"] if is_resolved
                else errors["rebased"] < errors["stale, salvaged"],
                f"rebased beats stale with -salvage, by {'time' if is_resolved else 'its error'}")


def bench_releases(bench: Bench, subject: Subject) -> None:
    inputs, scratch = bench.inputs, bench.inputs.scratch

    def release(name: str) -> tuple[Path, Path]:
        source = inputs.get(f"{subject.package}-{name}",
                            lambda path: unpack_debian_source(subject.package, path, name, False))
        return source, inputs.get(f"{subject.package}-{name}-O2",
                                  lambda path: build(inputs, subject, source, path))

    (old_source, old), (source, new) = release("bookworm"), release("trixie")
    stale = record(inputs, subject, old, "stale")
    profiles = {"fresh": record(inputs, subject, new, "fresh"),
                "fresh, recorded again": record(inputs, subject, new, "again"),
                "stale": stale, "stale, salvaged": stale}
    print(f"rebase {subject.package}")
    # One folder for both is no evidence, so only the binaries are then aligned.
    for name, before in ("rebased", old_source), ("rebased, no sources", source):
        profiles[name] = scratch / f"{name}.prof"
        report = bench.report("rebase", stale, "--from", old, "-b", new, "-o", profiles[name],
                              "--old-source", before, "--source", source)
        print(f"  {name}:", ", ".join(f"{report[key]:.1f}% {key}"
                                      for key in ("kept", "moved", "renamed", "dropped")))

    (scratch / subject.package).mkdir()
    modules = compile_all(subject, source, scratch / subject.package, "-emit-llvm", "-Xclang",
                          "-disable-llvm-passes", f"-fprofile-sample-use={stale}")
    fresh = branch_weights(modules, profiles["fresh"])
    errors, builds = {}, {"plain": new}
    for name, profile in profiles.items():
        options = SALVAGE if "salvaged" in name else ()
        errors[name] = probability_error(fresh, branch_weights(modules, profile, *options))
        if name in ("fresh", "stale, salvaged", "rebased"):
            builds[name] = build(inputs, subject, source, scratch / f"build-{len(builds)}",
                                 f"-fprofile-sample-use={profile}",
                                 *shlex.split(" -mllvm ".join(("", *options))))
    check_gains(bench, subject, builds, errors)


def bench_speed(bench: Bench) -> None:
    binary, recording = bench.inputs.jvm(), bench.inputs.jvm_recording()
    print("rebase libjvm.so onto itself")
    for form in "llvm", "gcc", "pprof", "bolt":
        converting = bench.convert(binary, form, recording)
        rebasing = bench.measure(OUR_RUNS, bench.inputs.pgokit, "rebase", bench.ours,
                                 "--from", binary, "-b", binary, "-o", bench.theirs)
        ratio = rebasing.seconds / converting.seconds
        bench.check(ratio <= 3, f"{form}: {rebasing}, {ratio:.1f} times converting (target 3)")


def bench_rebase(bench: Bench) -> None:
    bench_speed(bench)
    for subject in subjects(bench.inputs):
        bench_releases(bench, subject)
