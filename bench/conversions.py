"""The bench of `convert`."""
from pathlib import Path

from measure import LLVM, Bench
from support import chains


def bench_jvm(bench: Bench) -> None:
    inputs = bench.inputs
    jvm, recording = inputs.jvm(), inputs.long_jvm_recording()
    tenth = inputs.tenth_of_long_jvm_recording()

    ours = bench.convert(jvm, "bolt", recording)
    bench.compare("libjvm.so to BOLT", ours, bench.perf2bolt(jvm, recording), 25, 12)
    bench.check_agreement("bolt", 99.5)
    bench.check_growth(bench.convert(jvm, "bolt", tenth), ours)

    ours, theirs = bench.convert(jvm, "llvm", recording), bench.llvm_profgen(jvm, recording)
    bench.compare("libjvm.so to LLVM", ours, theirs, 20, 10)
    bench.check_agreement("llvm", 99.9)
    bench.check_growth(bench.convert(jvm, "llvm", tenth), ours)

    ours = bench.convert(inputs.stripped_jvm(), "llvm", recording,
                         "--debug-file", inputs.compressed_jvm_debug_file())
    print(f"libjvm.so to LLVM, with the compressed debug file\n  pgokit {ours}")
    bench.check_ratio("memory", ours.mebibytes, theirs.mebibytes, 5)
    bench.check_agreement("llvm", 99.9)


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
    js, recording = inputs.js_with_probes(), inputs.long_js_recording()
    bench.compare("js-probe to CSSPGO", bench.convert(js, "llvm", recording),
                  bench.llvm_profgen(js, recording), 12, 4)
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
            ("libjvm.so", inputs.jvm(), inputs.long_jvm_recording()),
            ("js-probe, no two samples alike", inputs.js_with_probes(),
             inputs.distinct_js_recording(236))]:
        cost = bench.measure(3, inputs.pgokit, "convert", "-f", "counts", "-o", counts, recording)
        print(f"{name}, to counts of {counts.stat().st_size / 2**20:.2f} MiB: pgokit {cost}")
        bench.measure(1, inputs.pgokit, "convert", "-b", binary, "-f", "llvm", "-o", bench.theirs,
                      recording)
        print(f"  from those to LLVM: pgokit {bench.convert(binary, 'llvm', counts)}")
        bench.check(bench.ours.read_bytes() == bench.theirs.read_bytes(),
                    "the same bytes as from the recording")
