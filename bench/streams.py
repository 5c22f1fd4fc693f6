"""The bench of recordings that are compressed, many, or far too long to keep."""
import json
import math
import os
import struct
import subprocess
import time
from pathlib import Path

from fleet import Slices
from inputs import call
from measure import Bench, Cost

PIPED_GIBIBYTES, HOSTS, BUFFERS = 20, 100, 16


def convert_pipe(bench: Bench, slices: Slices, recording: Path, times: int) -> tuple[Cost, int]:
    """Sends the recording's samples so many times. Gives the cost, and how many arrived."""
    peak = bench.inputs.scratch / "time"
    header = bytearray(slices.whole[:slices.start])
    spans = [(slices.start, slices.end)] + slices.stretches_of_samples() * (times - 1)
    struct.pack_into("<Q", header, 48, sum(end - start for start, end in spans))
    header[72:104] = bytes(32)  # no sections follow the data
    started = time.perf_counter()
    with recording.open("rb") as source, subprocess.Popen(
            ["/usr/bin/time", "-f", "%M", "-o", peak, bench.inputs.pgokit, "convert", "--json",
             "-b", bench.inputs.jvm(), "-f", "bolt", "-o", bench.ours, "-"], bufsize=0,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        assert child.stdin and child.stdout
        child.stdin.write(header)
        for start, end in spans:
            while start < end:
                start += os.sendfile(child.stdin.fileno(), source.fileno(), start, end - start)
        child.stdin.close()
        samples = json.load(child.stdout)["samples"]
    return Cost(time.perf_counter() - started, int(peak.read_text()) / 1024), samples


def bench_pipe(bench: Bench, slices: Slices, recording: Path) -> None:
    times = math.ceil(PIPED_GIBIBYTES * 2**30 / (slices.end - slices.start))
    runs = [convert_pipe(bench, slices, recording, 1) for _ in range(3)]
    once = Cost(sorted(cost.seconds for cost, _ in runs)[1],
                max(cost.mebibytes for cost, _ in runs))
    long, samples = convert_pipe(bench, slices, recording, times)
    print(f"the JVM to BOLT through a pipe: {once}\n"
          f"  its samples {times} times over, {PIPED_GIBIBYTES} GiB: {long}")
    bench.check(samples == times * runs[0][1], f"{samples:,} samples arrived")
    bench.check(long.seconds <= 1.2 * times * once.seconds,
                f"time: {long.seconds / once.seconds:.1f} times (target {1.2 * times:.1f})")
    bench.check(long.mebibytes <= 1.1 * once.mebibytes,
                f"memory: {long.mebibytes / once.mebibytes:.2f} times (target 1.1)")


def bench_threads(bench: Bench, title: str, *recordings: Path) -> None:
    convert = (bench.inputs.pgokit, "convert", "-b", bench.inputs.jvm(), "-f", "bolt")
    print(f"{title}, to BOLT: {bench.measure(3, *convert, '-o', bench.ours, *recordings)}")
    bench.report_serial_share(3, *convert, "--stats", "-o", bench.ours, *recordings)
    for threads in 1, 16:
        cost = bench.measure(1, *convert, "-j", threads, "-o", bench.theirs, *recordings)
        bench.check(bench.ours.read_bytes() == bench.theirs.read_bytes(),
                    f"the same bytes with -j {threads}: {cost}")


def bench_streams(bench: Bench) -> None:
    inputs = bench.inputs
    recording = inputs.real_jvm_recording()
    slices = Slices(recording)
    bench_pipe(bench, slices, recording)
    bench_threads(bench, "the JVM", recording)
    bench_threads(bench, "the same, compressed by zstd", inputs.get(
        "jvm-real.data.zst", lambda path: call("zstd", "-q", "-1", "-o", path, recording)))

    bench_threads(bench, f"its samples in {BUFFERS} files, as from perf record --threads -z",
                  inputs.get("jvm-real.folder", lambda path: slices.write_folder(path, BUFFERS)))

    hosts = [slices.write(host, inputs.scratch / f"host-{host}.data") for host in range(HOSTS)]
    bench_threads(bench, f"{HOSTS} recordings of its samples", *hosts)
    call("zstd", "-q", "-1", "--rm", *hosts)
    bench_threads(bench, "the same, compressed by zstd",
                  *[host.with_suffix(".data.zst") for host in hosts])
