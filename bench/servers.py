"""The recorder on real servers: its accuracy, its cost, and what a rebuild gains."""
import re
import time
from collections import Counter
from pathlib import Path

from duktape import timed
from inputs import call
from loop import BOLT, FREQUENCY
from measure import LLVM, Bench, Slowdown
from server_programs import Memcached, Redis, Server
from support.profiles import Edge, read_fdata

REQUESTS, TRAINING_ROUNDS = 400_000, 3
# A turn varies by tens of percent, so it takes hundreds of pairs to tell 2% from nothing.
COST_LAUNCHES, COST_PAIRS, COST_REQUESTS = 12, 60, 8_000
COUNTED_REQUESTS = 80_000
LINES, PROBES = "-fdebug-info-for-profiling", "-fpseudo-probe-for-profiling"


def recorder(bench: Bench, data: Path, *options: object) -> tuple[object, ...]:
    return bench.inputs.pgokit, "record", "--software", "-o", data, *options, "--"


def train(bench: Bench, server: Server, binary: Path, *options: str) -> Path:
    """Each round has a fresh server, as the exact counts have."""
    folder = bench.inputs.scratch / f"{binary.name}.recordings"
    folder.mkdir()
    for number in range(TRAINING_ROUNDS):
        command = recorder(bench, folder / f"{number}.data", "-F", FREQUENCY, *options)
        with server.running(*command, binary) as port:
            server.load(port, REQUESTS)
    report = bench.report("doctor", "-b", binary, folder / "0.data")
    print(f"  doctor on {report['samples']:,} samples of {binary.name}: {report['verdict']}",
          *(f"({finding['id']})" for finding in report["findings"]))
    return folder


def convert(bench: Bench, binary: Path, recordings: Path, form: str, *options: str) -> Path:
    output = recordings.with_suffix(f".{form}{''.join(options)}")
    timed(bench.inputs.pgokit, "convert", "-b", binary, "-f", form, "-o", output, *options,
          *recordings.iterdir())
    return output


def exact_counts(server: Server, binary: Path) -> Path:
    def count(path: Path) -> None:
        counting = server.inputs.scratch / "counting"
        timed(LLVM / "llvm-bolt", binary, "-instrument", "-o", counting,
              f"--instrumentation-file={path}")
        with server.running(counting) as port:
            server.load(port, REQUESTS)
    return server.inputs.get(f"{server.name}-exact.fdata", count)


def own_edges(path: Path) -> Counter[Edge]:
    """Instrumentation does not know the source of every call, nor see calls to libraries."""
    edges: Counter[Edge] = Counter()
    for edge, count in read_fdata(path).items():
        is_call = edge.target_offset == 0 and edge.source != edge.target
        if edge.target != "[unknown]" and "@PLT" not in edge.target:
            edges[Edge("", 0, edge.target, 0) if is_call else edge] += count
    return edges


def check_accuracy(bench: Bench, exact: Counter[Edge], sampled: Counter[Edge]) -> None:
    scale = exact.total() / sum(sampled[edge] for edge in exact)
    overlap = sum(min(count, sampled[edge] * scale) for edge,
                  count in exact.items()) / exact.total()
    bench.check(overlap >= 0.9, f"overlap with exact counts: {overlap:.1%} (target 90%)")
    ratios = [sampled[edge] * scale / count for edge, count in exact.items()
              if not edge.source and abs(count / REQUESTS - 1) < 0.01]
    bench.check(0.5 <= min(ratios) and max(ratios) <= 2,
                f"{len(ratios)} functions that run once a request: {min(ratios):.2f} to "
                f"{max(ratios):.2f} times their counts (target 0.5 to 2)")


def measure_cost(bench: Bench, server: Server, binary: Path, launches: int,
                 *options: object) -> Slowdown:
    """Two servers are loaded in turns of a fraction of a second, and one of them is recorded."""
    def seconds(port: int) -> float:
        start = time.perf_counter()
        server.load(port, COST_REQUESTS)
        return time.perf_counter() - start

    ratios = []
    for _ in range(launches):
        with (server.running(binary) as alone,
              server.running(*recorder(bench, bench.ours, *options), binary) as recorded):
            for number in range(COST_PAIRS):
                times = {port: seconds(port) for port in (alone, recorded)[::(-1) ** number]}
                ratios.append(times[recorded] / times[alone])
    return Slowdown.of(ratios)


def run_valgrind(server: Server, binary: Path, requests: int, tool: str, *options: str) -> str:
    stripped, output = (server.inputs.scratch / name for name in ("stripped", tool))
    # valgrind cannot read clang's DWARF 5. BOLT's own output has none.
    call("cp", binary, stripped)
    if ".debug_info" in call("readelf", "--sections", "--wide", binary):
        call(LLVM / "llvm-strip", "--strip-debug", stripped)
    # memcached sets its limit on files, which valgrind allows only if nothing changes.
    with server.running("prlimit", "--nofile=1024:2048", "valgrind", "--log-file=/dev/null",
                        f"--tool={tool}", f"--{tool}-out-file={output}", "--cache-sim=no",
                        *options, stripped) as port:
        server.load(port, requests)
    return output.read_text()


def instructions_per_request(server: Server, binary: Path) -> float:
    """In user code, with the libraries, less those of starting and stopping."""
    few, many = (int(re.findall(r"^summary: (\d+)",
                                run_valgrind(server, binary, requests, "cachegrind"), re.M)[0])
                 for requests in (COUNTED_REQUESTS // 10, COUNTED_REQUESTS * 11 // 10))
    return (many - few) / COUNTED_REQUESTS


def exact_ranges(server: Server, binary: Path) -> Path:
    """callgrind's count of each instruction and call, in BOLT's pre-aggregated form."""
    lines = iter(run_valgrind(server, binary, REQUESTS, "callgrind", "--dump-instr=yes",
                              "--dump-line=no", "--compress-pos=no", "--compress-strings=no",
                              "--skip-plt=no").splitlines())
    records = []
    is_own = calls_own = False
    for line in lines:
        if line.startswith("ob="):
            is_own = calls_own = line.endswith("/stripped")
        elif line.startswith("cob="):
            calls_own = line.endswith("/stripped")
        elif line.startswith("calls="):
            count, target = line.removeprefix("calls=").split()
            source = next(lines).split()[0]
            if is_own and calls_own:
                records.append(f"B {source[2:]} {target[2:]} {count} 0\n")
            calls_own = is_own
        elif line.startswith("0x") and is_own:
            address, count = line[2:].split()
            records.append(f"F {address} {address} {count}\n")
    folder = server.inputs.scratch / f"{server.name}-exact.ranges"
    folder.mkdir()
    (folder / "ranges").write_text("".join(records))
    return folder


def instrumented(server: Server) -> Path:
    def count(path: Path) -> None:
        raw = server.inputs.scratch / f"{server.name}-raw"
        with server.running(server.build(raw.with_suffix(".counting"),
                                         f"-fprofile-generate={raw}")) as port:
            server.load(port, REQUESTS)
        call(LLVM / "llvm-profdata", "merge", "-o", path, raw)
    counts = server.inputs.get(f"{server.name}.profdata", count)
    return server.kept("instrumented", f"-fprofile-use={counts}")


def check_gains(bench: Bench, server: Server, plain: Path, recordings: Path) -> None:
    scratch, probed = bench.inputs.scratch, server.kept("probes", PROBES)
    by_lines = convert(bench, plain, recordings, "llvm")
    with_chains = train(bench, server, probed, "-g")
    by_probes = convert(bench, probed, with_chains, "llvm", "--ignore-call-chains")
    by_contexts = convert(bench, probed, with_chains, "llvm")
    as_peer = convert(bench, probed, with_chains, "llvm", "--lto")
    exact = convert(bench, plain, exact_ranges(server, plain), "llvm")
    builds = {
        "instrumented": instrumented(server),
        "AutoFDO": server.build(scratch / "AutoFDO", LINES, f"-fprofile-sample-use={by_lines}"),
        "exact AutoFDO": server.build(scratch / "exact", LINES, f"-fprofile-sample-use={exact}"),
        "flat probes": server.build(scratch / "flat", PROBES, f"-fprofile-sample-use={by_probes}"),
        "CSSPGO": server.build(scratch / "CSSPGO", PROBES, f"-fprofile-sample-use={by_contexts}"),
        "CSSPGO, --lto": server.build(scratch / "lto", PROBES, f"-fprofile-sample-use={as_peer}"),
        "BOLT": scratch / "BOLT",
    }
    timed(LLVM / "llvm-bolt", plain, "-data", recordings.with_suffix(".bolt"), *BOLT,
          "-o", builds["BOLT"])
    base = instructions_per_request(server, plain)
    print(f"  {'-O2':13} {base:,.0f} instructions a request")
    gains = {}
    for name, binary in builds.items():
        gains[name] = 1 - instructions_per_request(server, binary) / base
        print(f"  {name:13} {gains[name]:6.1%} fewer", flush=True)
    best = max(("AutoFDO", "flat probes", "CSSPGO", "BOLT"), key=lambda name: gains[name])
    share = gains[best] / gains["instrumented"]
    bench.check(share >= 0.85, f"{best}: {share:.0%} of the instrumented gain (target 85%)")


def bench_server(bench: Bench, server: Server) -> None:
    plain = server.kept("O2", LINES)
    print(f"{server.name}, recorded at -F {FREQUENCY}")
    recordings = train(bench, server, plain)
    check_accuracy(bench, own_edges(exact_counts(server, plain)),
                   own_edges(convert(bench, plain, recordings, "bolt")))
    check_gains(bench, server, plain, recordings)
    cost = measure_cost(bench, server, plain, COST_LAUNCHES)
    bench.check(cost.median <= 0.02, f"time for a request at the default rate: {cost} (target 2%)")
    cost = measure_cost(bench, server, plain, 2, "-F", FREQUENCY)
    print(f"  at -F {FREQUENCY}: {cost}", flush=True)


def bench_servers(bench: Bench) -> None:
    for kind in Redis, Memcached:
        bench_server(bench, kind(bench.inputs))
