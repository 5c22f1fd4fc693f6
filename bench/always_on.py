"""Redis, recorded for 20 minutes in periods: the recorder's memory, its cost and its counts."""
import re
import statistics
import time
from contextlib import ExitStack
from pathlib import Path

from inputs import call
from measure import Bench, Slowdown
from server_programs import Redis
from servers import COST_REQUESTS, LINES, own_edges, recorder

MINUTES, PERIOD_SECONDS = 20, 10
# How many times more one pair of recordings may differ than another, by chance: the 95th
# percentile, when the stops of two such recordings are drawn again at random.
CHANCE = 1.6


def status(pid: int, field: str) -> int:
    return int(re.findall(rf"^{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text(), re.M)[0])


def recorder_processes(port: int) -> list[int]:
    """The keeper, the tracer and pgokit itself are the server's nearest ancestors."""
    info = call("redis-cli", "-h", "127.0.0.1", "-p", port, "info", "server")
    pids = [int(re.findall(r"process_id:(\d+)", info)[0])]
    for _ in range(3):
        pids.append(status(pids[-1], "PPid"))
    return pids[1:]


def mebibytes(pids: list[int], field: str) -> float:
    return sum(status(pid, field) for pid in pids) / 1024


def overlap(bench: Bench, binary: Path, *recordings: Path) -> float:
    shares = []
    for recording in recordings:
        call(bench.inputs.pgokit, "convert", "-b", binary, "-f", "bolt", "-o", bench.ours,
             recording)
        edges = own_edges(bench.ours)
        total = edges.total()
        shares.append({edge: count / total for edge, count in edges.items()})
    return sum(min(share, shares[1].get(edge, 0)) for edge, share in shares[0].items())


def check_agreement(bench: Bench, binary: Path, periods: Path, long: list[Path]) -> None:
    merged = bench.inputs.scratch / "merged.counts"
    call(bench.inputs.pgokit, "merge", "-o", merged, periods)
    ours = statistics.mean(overlap(bench, binary, merged, each) for each in long)
    usual = overlap(bench, binary, *long)
    bench.check(1 - ours <= (1 - usual) * CHANCE,
                f"the merged periods overlap a long recording by {ours:.1%}; two long recordings, "
                f"by {usual:.1%} (target: at most {CHANCE} times the difference)")


def check_memory(bench: Bench, sizes: list[float], peak: float) -> None:
    tenth = max(len(sizes) // 10, 1)
    early, late = statistics.median(sizes[tenth:2 * tenth]), statistics.median(sizes[-tenth:])
    bench.check(late <= early + 1, f"memory: {early:.1f} MiB in the second tenth of the run, and "
                f"{late:.1f} MiB in the last (target: at most 1 MiB more)")
    bench.check(peak < 30, f"the three processes' peaks add up to {peak:.1f} MiB (target 30)")


def record_redis(bench: Bench, minutes: float, rest: float) -> None:
    """Four servers are loaded in turns: one alone, one in periods, and two in long recordings.

    After each round the load pauses for `rest` times as long, to spare a shared machine.
    """
    server, scratch = Redis(bench.inputs), bench.inputs.scratch
    binary, periods = server.kept("O2", LINES), scratch / "periods"
    long = [scratch / f"long-{number}.data" for number in range(2)]
    print(f"redis, recorded for {minutes} minutes in periods of {PERIOD_SECONDS} s", flush=True)

    def seconds(port: int) -> float:
        start = time.perf_counter()
        server.load(port, COST_REQUESTS)
        return time.perf_counter() - start

    ratios: list[float] = []
    sizes = []
    with ExitStack() as stack:
        ports = [stack.enter_context(server.running(*prefix, binary)) for prefix in (
            recorder(bench, long[0]), (),
            recorder(bench, periods, "-f", "counts", "--every", PERIOD_SECONDS),
            recorder(bench, long[1]))]
        alone, in_periods = ports[1:3]
        pids = recorder_processes(in_periods)
        end = time.monotonic() + minutes * 60
        while time.monotonic() < end:
            times = {port: seconds(port) for port in ports[::(-1) ** len(ratios)]}
            ratios.append(times[in_periods] / times[alone])
            sizes.append(mebibytes(pids, "VmRSS"))
            time.sleep(rest * sum(times.values()))
        peak = mebibytes(pids, "VmHWM")

    files = list(periods.iterdir())
    due = minutes * 60 // PERIOD_SECONDS
    size = statistics.median(file.stat().st_size for file in files) / 1024
    bench.check(due <= len(files) <= due + 2,
                f"{len(files)} periods (target {due:.0f}), of {size:.0f} KiB each")
    check_memory(bench, sizes, peak)
    cost = Slowdown.of(ratios)
    bench.check(cost.median <= 0.02,
                f"time for a request: {cost}, in {len(ratios)} pairs of turns (target 2%)")
    check_agreement(bench, binary, periods, long)


def bench_always_on(bench: Bench) -> None:
    record_redis(bench, MINUTES, rest=0)
