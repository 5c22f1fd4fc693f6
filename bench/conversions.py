"""The bench of `convert`."""
import statistics
from pathlib import Path

from inputs import PROGRAMS, call
from measure import LLVM, OUR_RUNS, Bench, Cost
from support import chains

MOST_SERIAL = 0.05


def describe(bench: Bench, title: str, recording: Path, *options: str) -> None:
    """With the floors: what it takes to read the file, and to count its branches and no more."""
    size = recording.stat().st_size / 2**30
    loop = (bench.inputs.program(PROGRAMS / "count_only.c"), recording, *options)
    print(f"{title}: {int(call(*loop)):,} branches")
    bench.check(size >= 1, f"it has {size:.2f} GiB (target 1; a slower machine gives more)")
    cat = bench.measure(OUR_RUNS, "sh", "-c", 'cat "$0" >/dev/null', recording)
    print(f"  on one thread: cat {cat.seconds:.3f} s; "
          f"a loop that only counts {bench.measure(OUR_RUNS, *loop).seconds:.3f} s")


def conversion(bench: Bench, form: str, recording: Path, binary: Path | None) -> list[object]:
    return [bench.inputs.pgokit, "convert", *(["-b", binary] if binary else []), "-f", form,
            "-o", bench.ours, recording]


def check_serial_share(bench: Bench, command: list[object]) -> None:
    share = bench.report_serial_share(OUR_RUNS, *command, "--stats")
    bench.check(share < MOST_SERIAL, f"serial share (target under {MOST_SERIAL:.0%})")


def compare_with_llvm(bench: Bench, command: list[object], llvm: list[object]) -> None:
    """In turns, since the machine's speed drifts by more than the target allows."""
    pairs = [(bench.measure(1, *command), bench.measure(1, *llvm)) for _ in range(OUR_RUNS)]
    own = Cost(statistics.median(ours.seconds for ours, _ in pairs),
               max(ours.mebibytes for ours, _ in pairs))
    longer = statistics.median(ours.seconds / other.seconds for ours, other in pairs)
    larger = own.mebibytes / max(other.mebibytes for _, other in pairs)
    print(f"  pgokit {own}")
    bench.check(longer <= 1.2, f"time: {longer:.2f} times that to LLVM (target 1.2)")
    bench.check(larger <= 1.5, f"memory: {larger:.2f} times that to LLVM (target 1.5)")
    check_serial_share(bench, command)


def bench_jvm(bench: Bench) -> None:
    inputs = bench.inputs
    jvm, recording = inputs.jvm(), inputs.real_jvm_recording()
    describe(bench, "a recording of a JVM", recording)

    ours = bench.convert(jvm, "bolt", recording)
    bench.compare("libjvm.so to BOLT", ours, bench.perf2bolt(jvm, recording), 80, 80)
    bench.check_agreement("bolt", 99.99)
    check_serial_share(bench, conversion(bench, "bolt", recording, jvm))

    llvm = conversion(bench, "llvm", recording, jvm)
    ours, theirs = bench.convert(jvm, "llvm", recording), bench.llvm_profgen(jvm, recording)
    bench.compare("libjvm.so to LLVM", ours, theirs, 80, 30)
    bench.check_agreement("llvm", 99.98)
    check_serial_share(bench, llvm)

    ours = bench.convert(inputs.stripped_jvm(), "llvm", recording,
                         "--debug-file", inputs.compressed_jvm_debug_file())
    print(f"libjvm.so to LLVM, with the compressed debug file\n  pgokit {ours}")
    bench.check_ratio("memory", ours.mebibytes, theirs.mebibytes, 5)
    bench.check_agreement("llvm", 99.98)

    for form, binary in ("gcc", jvm), ("pprof", jvm), ("counts", None):
        print(f"the same recording to {form}")
        compare_with_llvm(bench, conversion(bench, form, recording, binary), llvm)


def check_context_agreement(bench: Bench, binary: Path, recording: Path) -> None:
    """On text, since the peer loses the call chains of perf.data: see support/chains.py."""
    script = chains.write_script(recording, bench.inputs.scratch / "script")
    cases: list[tuple[list[str], list[str], float]] = [
        (["--lto"], [], 99), (["--no-preinliner"], ["--csspgo-preinliner=0"], 99.9)]
    for ours, theirs, minimum in cases:
        bench.measure(1, bench.inputs.pgokit, "convert", "-b", binary, "-f", "llvm", *ours,
                      "-o", bench.ours, recording)
        bench.measure(1, LLVM / "llvm-profgen", "--binary", binary, "--perfscript", script, *theirs,
                      "-o", bench.theirs)
        bench.check_agreement("llvm", minimum, *ours)


def bench_distinct_samples(bench: Bench, binary: Path) -> None:
    print("js-probe, no two samples alike")
    results = []
    for mebibytes in 23.6, 236:
        recording = bench.inputs.distinct_js_recording(mebibytes)
        cost = bench.convert(binary, "llvm", recording)
        report = bench.report("convert", "-b", binary, "-f", "llvm", "-o", bench.ours, recording)
        print(f"  {report['samples']:,} samples, {report['distinct_branches']:,} distinct branches "
              f"in {report['distinct_contexts']:,} contexts: pgokit {cost}")
        results.append((cost.mebibytes, report["distinct_branches"]))
    print(f"  peer, on the longer: {bench.llvm_profgen(binary, recording)}")
    memory, branches = (more / fewer for fewer, more in zip(*results))
    bench.check(memory <= 1.2 * branches, f"ten times the samples: {memory:.2f} times the memory, "
                f"for {branches:.2f} times the distinct branches (target 1.2 times that)")


def bench_contexts(bench: Bench) -> None:
    inputs = bench.inputs
    js, recording = inputs.js_with_probes(), inputs.real_js_recording()
    describe(bench, "a recording of an interpreter, with call chains", recording, "-g")
    bench.compare("js-probe to CSSPGO", bench.convert(js, "llvm", recording),
                  bench.llvm_profgen(js, recording), 40, 16)
    bench.report_serial_share(OUR_RUNS, *conversion(bench, "llvm", recording, js), "--stats")
    check_context_agreement(bench, js, inputs.js_recording())
    bench_distinct_samples(bench, js)

    wide, recording = inputs.wide(), inputs.wide_recording()
    bench.compare("wide to CSSPGO", bench.convert(wide, "llvm", recording),
                  bench.llvm_profgen(wide, recording), 15, 8)
    check_context_agreement(bench, wide, recording)


def bench_counts(bench: Bench) -> None:
    """No peer does this, so the only target is the same profile."""
    inputs = bench.inputs
    counts = inputs.scratch / "counts"
    for name, binary, recording in [
            ("libjvm.so", inputs.jvm(), inputs.real_jvm_recording()),
            ("js-probe", inputs.js_with_probes(), inputs.real_js_recording())]:
        cost = bench.measure(3, inputs.pgokit, "convert", "-f", "counts", "-o", counts, recording)
        print(f"{name}, to counts of {counts.stat().st_size / 2**20:.2f} MiB: pgokit {cost}")
        bench.measure(1, inputs.pgokit, "convert", "-b", binary, "-f", "llvm", "-o", bench.theirs,
                      recording)
        print(f"  from those to LLVM: pgokit {bench.convert(binary, 'llvm', counts)}")
        bench.check(bench.ours.read_bytes() == bench.theirs.read_bytes(),
                    "the same bytes as from the recording")
