"""The bench of `merge` and `show`."""
from pathlib import Path

import fleet
import iprof
from measure import LLVM, OUR_RUNS, PEER_RUNS, ROOT, Bench

ANDROID = "android-keystore2.afdo"


def compare_merges(bench: Bench, title: str, profiles: list[Path], peer: list[object],
                   faster: int, smaller: int, peer_runs: int = PEER_RUNS) -> None:
    merge = (bench.inputs.pgokit, "merge", "-j2", "-o", bench.ours, *profiles)
    ours = bench.measure(OUR_RUNS, *merge)
    theirs = bench.measure(peer_runs, *peer, "-o", bench.theirs, *profiles)
    bench.compare(f"merging {len(profiles)} {title}", ours, theirs, faster, smaller)
    bench.report_serial_share(OUR_RUNS, *merge)
    totals = [bench.report("show", path)["total"] for path in (bench.ours, bench.theirs)]
    overlap = bench.report("overlap", bench.ours, bench.theirs)["overlap"]
    bench.check(totals[0] == totals[1] and overlap == 100,
                f"totals: {totals[0]:,} and {totals[1]:,}, with an overlap of {overlap}%")


def bench_merges(bench: Bench) -> None:
    inputs, profdata = bench.inputs, LLVM / "llvm-profdata"
    samples: list[object] = [profdata, "merge", "--sample", "--extbinary"]
    # The peer takes half a minute and 10 GiB for these.
    compare_merges(bench, "sample profiles of a JVM", fleet.converted(inputs, "llvm"), samples,
                   12, 90, peer_runs=1)
    # Android's profile is not ours to ship.
    for folder in inputs.folder, ROOT.parent / "shared/corpus/llvm-sample":
        if (folder / ANDROID).exists():
            compare_merges(bench, f"variants of {ANDROID}",
                           fleet.varied(inputs, folder / ANDROID), samples, 12, 90, peer_runs=1)
            break
    compare_merges(bench, "fdata files of a JVM", fleet.converted(inputs, "bolt"),
                   [LLVM / "merge-fdata"], 4, 2)
    compare_merges(bench, "raw profiles", fleet.raw(inputs), [profdata, "merge"], 4, 2)
    compare_merges(bench, "indexed profiles", fleet.indexed(inputs, profdata),
                   [profdata, "merge"], 4, 2)


def bench_toolbox(bench: Bench) -> None:
    bench_merges(bench)
    large = bench.inputs.get("large.iprof", lambda path: iprof.write_large(path, 200))
    size = large.stat().st_size / 2**20
    cost = bench.measure(PEER_RUNS, bench.inputs.pgokit, "show", large)
    print(f"showing a made-up .iprof of {size:.0f} MiB\n  pgokit {cost}")
    bench.check(cost.mebibytes < size,
                f"memory: {cost.mebibytes / size:.2f} of its size (target 1)")
