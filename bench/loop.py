"""The whole loop on Duktape: record, convert and rebuild, against instrumented PGO."""
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from duktape import (CLANG, LINES, OTHER, TRAINING, compile_js, kept_js, mapped_js, plain_js,
                     propeller_flags, timed)
from inputs import PROBES, Inputs, call
from measure import LLVM, Bench
from turns import run_in_turns

SECONDS, FREQUENCY, RUNS = 10, 20000, 7
BOLT = ("-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions",
        "-split-all-cold", "-icf=all")
PROBES_WITHOUT_FRAMES = ("-g", "-fpseudo-probe-for-profiling")


def profile(inputs: Inputs, binary: Path, form: str, *options: str) -> Path:
    """Runs the training script over and over, and records the first ten seconds."""
    data, output = (inputs.scratch / f"{binary.name}.{suffix}" for suffix in ("data", form))
    if not data.exists():
        timed(inputs.pgokit, "record", "--software", "-F", FREQUENCY, "--duration", SECONDS,
              "-o", data, *options, "--", "bash", "-c",
              f'while ((SECONDS <= {SECONDS})); do "$0" "$1"; done', binary, TRAINING)
    timed(inputs.pgokit, "convert", "-b", binary, "-f", form, "-o", output, data)
    return output


def instrumented(inputs: Inputs) -> Path:
    def count(path: Path) -> None:
        raw = inputs.scratch / "raw"
        call(compile_js(inputs.scratch / "generating", *CLANG, f"-fprofile-generate={raw}"),
             TRAINING)
        call(LLVM / "llvm-profdata", "merge", "-o", path, raw)
    counts = inputs.get(f"{TRAINING.stem}.profdata", count)
    return kept_js(inputs, "instrumented", *CLANG, f"-fprofile-use={counts}")


def build_all(inputs: Inputs) -> dict[str, Path]:
    with ThreadPoolExecutor(2) as pool:
        bases = [pool.submit(instrumented, inputs), pool.submit(plain_js, inputs),
                 pool.submit(kept_js, inputs, "probes", *CLANG, *PROBES),
                 pool.submit(kept_js, inputs, "gcc", "gcc", "-g"), pool.submit(mapped_js, inputs)]
        counted, plain, probed, gcc, mapped = (base.result() for base in bases)
        commands = {
            "AutoFDO": (*CLANG, *LINES, f"-fprofile-sample-use={profile(inputs, plain, 'llvm')}"),
            "CSSPGO": (*CLANG, *PROBES_WITHOUT_FRAMES,
                       f"-fprofile-sample-use={profile(inputs, probed, 'llvm', '-g')}"),
            "GCC AutoFDO": ("gcc", "-g", f"-fauto-profile={profile(inputs, gcc, 'gcc')}"),
            "Propeller": propeller_flags(profile(inputs, mapped, "propeller")),
            "link order": (*CLANG, *LINES, "-ffunction-sections",
                           f"-Wl,--symbol-ordering-file={profile(inputs, mapped, 'symbol-order')}"),
        }
        built = {name: pool.submit(compile_js, inputs.scratch / name.replace(" ", "-"), *command)
                 for name, command in commands.items()}
        bolted = inputs.scratch / "BOLT"
        timed(LLVM / "llvm-bolt", plain, "-data", profile(inputs, plain, "bolt"), *BOLT,
              "-o", bolted)
        return {"clang -O2": plain, "GCC -O2": gcc, "instrumented": counted,
                **{name: build.result() for name, build in built.items()}, "BOLT": bolted}


def measure_gains(builds: dict[str, Path], script: Path) -> dict[str, float]:
    """Prints and gives the median share of time that each build saves over its compiler's -O2."""
    runs = [run_in_turns({name: (binary, script) for name, binary in builds.items()})
            for _ in range(RUNS)]
    if len({each.output for run in runs for each in run.values()}) != 1:
        sys.exit(f"the builds disagree on {script}")
    print(f"Duktape on {script.name}, trained on {TRAINING.name}")
    medians = {}
    for name in builds:
        base = "GCC -O2" if "GCC" in name else "clang -O2"
        gains = [1 - run[name].processor_seconds / run[base].processor_seconds for run in runs]
        medians[name] = statistics.median(gains)
        seconds = statistics.median(run[name].processor_seconds for run in runs)
        print(f"  {name:13} {seconds:.2f} s {medians[name]:6.1%} less "
              f"({min(gains):.1%} to {max(gains):.1%})", flush=True)
    return medians


def bench_loop(bench: Bench) -> None:
    builds = build_all(bench.inputs)
    gains = measure_gains(builds, TRAINING)
    best = max(("AutoFDO", "CSSPGO", "BOLT"), key=lambda name: gains[name])
    share = gains[best] / gains["instrumented"]
    bench.check(share >= 0.85, f"{best}: {share:.0%} of the instrumented gain (target 85%)")
    measure_gains(builds, OTHER)
