#!/usr/bin/python3
"""Runs pgokit and its peers side by side, and exits with 1 if a target is missed."""
import argparse
import os
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))

from always_on import bench_always_on  # noqa: E402
from compare import bench_compare  # noqa: E402
from conversions import bench_contexts, bench_counts, bench_jvm  # noqa: E402
from doctor import bench_doctor  # noqa: E402
from drop_in import bench_drop_in  # noqa: E402
from growth import bench_growth  # noqa: E402
from heap import bench_memprof  # noqa: E402
from inputs import Inputs  # noqa: E402
from kernel import bench_kernel  # noqa: E402
from loop import bench_loop  # noqa: E402
from measure import ROOT, Bench  # noqa: E402
from noise import bench_noise  # noqa: E402
from optimize import bench_optimize  # noqa: E402
from post_link import bench_post_link  # noqa: E402
from rebase import bench_rebase  # noqa: E402
from record import bench_record  # noqa: E402
from servers import bench_servers  # noqa: E402
from streams import bench_streams  # noqa: E402
from toolbox import bench_toolbox  # noqa: E402

BUILD = ROOT / os.environ.get("PGOKIT_BUILD", "build")
PARTS = {"convert": bench_jvm, "contexts": bench_contexts, "counts": bench_counts,
         "kernel": bench_kernel, "toolbox": bench_toolbox, "doctor": bench_doctor,
         "memprof": bench_memprof, "record": bench_record, "loop": bench_loop,
         "servers": bench_servers, "post-link": bench_post_link, "compare": bench_compare,
         "optimize": bench_optimize, "rebase": bench_rebase, "noise": bench_noise,
         "drop-in": bench_drop_in, "always-on": bench_always_on, "growth": bench_growth,
         "streams": bench_streams}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=BUILD / "bench-inputs",
                        help="holds the inputs; those that are missing are made there")
    parser.add_argument("--only", choices=PARTS)
    options = parser.parse_args()
    # The targets are for two cores.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Inputs(options.folder.resolve(), Path(scratch), BUILD / "pgokit"))
        for name, part in PARTS.items():
            if options.only in (None, name):
                part(bench)
    print(f"{bench.passed} passed, {bench.failed} failed")
    return bench.failed != 0


if __name__ == "__main__":
    sys.exit(main())
