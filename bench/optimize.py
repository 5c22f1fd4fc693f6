"""The bench of `pgokit optimize` on real programs, against PGO done by hand.

PGOKIT_BENCH_PROGRAMS=lua,redis chooses some of them. A rerun goes on from the steps that are kept
in optimize/ of the inputs' folder: remove that to measure afresh.
"""
import hashlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from inputs import Inputs, call
from measure import LLVM, Bench
from optimize_programs import SUBJECTS, Program, quote
from server_programs import quietly


def with_binary(command: str, binary: Path) -> str:
    return command.replace("{}", quote(binary))


def snapshot(folder: Path) -> dict[Path, tuple[int, bytes]]:
    return {path: (path.lstat().st_mode,
                   hashlib.sha256(path.read_bytes()).digest() if path.is_file() else b"")
            for path in folder.rglob("*")}


def build_by_hand(inputs: Inputs, program: Program, flags: str, output: Path) -> Path:
    # One folder for all builds, since a profile names static functions by their files.
    folder = inputs.scratch / "by-hand"
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(program.source, folder, symlinks=True)
    quietly(*program.with_environment(f"FLAGS={flags}", "sh", "-c", program.by_hand), cwd=folder)
    return Path(shutil.copy(folder / program.output, output))


def training(program: Program, binary: Path, rounds: int = 1) -> tuple[object, ...]:
    script = " && ".join(f"({with_binary(command, binary)})" for command in program.train * rounds)
    return "sh", "-c", f"exec >/dev/null; {script}"


def pgo_by_hand(inputs: Inputs, program: Program, plain: Path, output: Path) -> None:
    raw, profile = inputs.scratch / f"{output.name}.raw", inputs.scratch / f"{output.name}.profile"
    if program.compiler == "go":
        # One round gives too few samples for `convert` to call the profile good.
        quietly(inputs.pgokit, "record", "--software", "-F", 5000, "-o", raw, "--",
                *training(program, plain, 16), cwd=program.source)
        call(inputs.pgokit, "convert", "-b", plain, "-f", "pprof", "-o", profile, raw)
        build_by_hand(inputs, program, f"-pgo={profile}", output)
        return
    prefix = "-C" if program.compiler == "rustc" else "-f"
    instrumented = build_by_hand(inputs, program, f"{prefix}profile-generate={raw}",
                                 inputs.scratch / "instrumented")
    quietly(*training(program, instrumented), cwd=program.source)
    if not any(raw.glob("*")):
        sys.exit(f"the instrumented build of {program.source} wrote no profile")
    if program.compiler == "gcc":
        profile = raw
    else:
        call(LLVM / "llvm-profdata", "merge", "-o", profile, raw)
    build_by_hand(inputs, program, f"{prefix}profile-use={profile}", output)


def builds_by_hand(inputs: Inputs, name: str, program: Program) -> tuple[Path, Path]:
    """Without a profile and with one. Neither depends on `optimize`, so they are made once."""
    plain = inputs.get(f"{name}-by-hand-plain",
                       lambda path: build_by_hand(inputs, program, "", path))
    return plain, inputs.get(f"{name}-by-hand-pgo",
                             lambda path: pgo_by_hand(inputs, program, plain, path))


def optimize_command(inputs: Inputs, name: str, program: Program) -> tuple[object, ...]:
    trains = [word for command in program.train for word in ("--train", command)]
    return program.with_environment(
        inputs.pgokit, "optimize", *trains, "--bench", program.bench, *program.options,
        "-o", inputs.folder / "optimize" / name, "--json")


def gain(result: Any) -> str:
    return f"{result['speedup']:+6.1f}% ({result['low']:+.1f}% to {result['high']:+.1f}%)"


def print_routes(report: Any) -> None:
    for route in report["routes"]:
        name = route["name"] + (f" on {route['base']}" if route["base"] else "")
        applied = "" if route["applied"] is None else f"{route['applied']:.0f}% applied"
        outcome = (f"skipped: {route['skipped']}" if route["skipped"]
                   else f"{gain(route):30} {applied}")
        print(f"  {name:26} {outcome}".rstrip())


def optimize(bench: Bench, name: str, program: Program) -> Path | None:
    before, start = snapshot(program.source), time.perf_counter()
    try:
        report = json.loads(call(*optimize_command(bench.inputs, name, program),
                                 cwd=program.source))
    except subprocess.CalledProcessError as error:
        bench.check(False, f"optimize exits with {error.returncode}")
        return None
    finally:
        bench.check(snapshot(program.source) == before, "the source is unchanged")
    print_routes(report)
    print(f"  {report['verdict']}: {report['best']}, after {time.perf_counter() - start:.0f} s")
    return program.source / str(report["binary"])


def check_result(bench: Bench, program: Program, *binaries: Path) -> float:
    """Of the plain build, PGO by hand and the result. Gives the last's speed over the second's."""
    report = json.loads(call(bench.inputs.pgokit, "compare", "--json",
                             *(with_binary(program.bench, binary) for binary in binaries),
                             cwd=program.source))
    _, by_hand, result = report["commands"]
    bench.check(report["verdict"] != "slower",
                f"the result over a plain build: {gain(result)} (target: not slower)")
    bench.check(result["high"] >= by_hand["low"],
                f"PGO by hand over a plain build: {gain(by_hand)} (target: the result is within "
                "noise of it, or better)")
    return float((100 + result["speedup"]) / (100 + by_hand["speedup"]))


def bench_optimize(bench: Bench) -> None:
    inputs = bench.inputs
    names = (os.environ.get("PGOKIT_BENCH_PROGRAMS") or ",".join(SUBJECTS)).split(",")
    if unknown := set(names) - set(SUBJECTS):
        sys.exit(f"no program {', '.join(sorted(unknown))}; there are {', '.join(SUBJECTS)}")
    (inputs.folder / "optimize").mkdir(exist_ok=True)
    over_instrumented = {}
    for name in names:
        program = SUBJECTS[name](inputs)
        plain, by_hand = builds_by_hand(inputs, name, program)
        kept = " (from kept steps)" * (inputs.folder / "optimize" / name).exists()
        print(f"optimize {name}, with {program.compiler}{kept}", flush=True)
        if result := optimize(bench, name, program):
            ratio = check_result(bench, program, plain, by_hand, result)
            # Go has no instrumented PGO.
            if program.compiler != "go":
                over_instrumented[name] = ratio
    if over_instrumented:
        each = ", ".join(f"{name} {ratio:.3f}" for name, ratio in over_instrumented.items())
        print(f"speed over instrumented PGO by hand\n  {each}\n  geometric mean "
              f"{statistics.geometric_mean(over_instrumented.values()):.3f} (goal: above 1)")
