"""The bench of BOLT's YAML, of rewritten binaries, of Propeller and of link order."""
from pathlib import Path

import recordings
from duktape import TRAINING, compile_js, mapped_js, propeller_flags
from inputs import Inputs, call
from measure import LLVM, PEER_RUNS, Bench
from support import bolt, peers
from support.exact import run_exactly


def compare_with_perf2bolt(bench: Bench, title: str, binary: Path, form: str,
                           recording: Path) -> None:
    ours = bench.convert(binary, form, recording)
    theirs = bench.measure(PEER_RUNS, LLVM / "perf2bolt", binary, "-p", recording, "-o",
                           bench.theirs, *["--profile-format=yaml"] * (form == "bolt-yaml"))
    bench.compare(title, ours, theirs, 30, 15)


def check_is_accepted(bench: Bench, binary: Path, minimum: float) -> None:
    log = bolt.rewrite(binary, bench.ours, Path("/dev/null"), "-reorder-functions=none")
    accepted = 100 - bolt.stale_percent(log)
    bench.check(accepted >= minimum, f"llvm-bolt accepts {accepted:.2f}% (target {minimum}%)")


def record_js(inputs: Inputs, binary: Path, name: str) -> Path:
    return inputs.record(f"{name}.data", "-F", 20000, "--", binary, TRAINING)


def bench_rewritten(bench: Bench, original: Path, recording: Path) -> Path:
    inputs = bench.inputs

    def rewrite(path: Path) -> None:
        call(inputs.pgokit, "convert", "-b", original, "-f", "bolt", "-o", bench.ours, recording)
        bolt.rewrite(original, bench.ours, path, "--enable-bat")

    rewritten = inputs.get(f"{original.name}-bat", rewrite)
    short = record_js(inputs, rewritten, rewritten.name)
    long = inputs.scratch / "rewritten-236.data"
    recordings.repeat(peers.with_short_stacks(short, inputs.scratch / "short.data"), long, 236)
    compare_with_perf2bolt(bench, "rewritten Duktape to fdata", rewritten, "bolt", long)
    bench.check_agreement("bolt", 99.9)
    check_is_accepted(bench, original, 100)
    compare_with_perf2bolt(bench, "rewritten Duktape to YAML", rewritten, "bolt-yaml", long)
    check_is_accepted(bench, original, 100)

    def overlap(binary: Path, *arguments: object) -> float:
        call(inputs.pgokit, "convert", "-b", binary, "-f", "llvm", "-o", bench.theirs, *arguments)
        return float(bench.report("overlap", bench.ours, bench.theirs)["overlap"])

    print("rewritten Duktape to LLVM, against the original's own profile")
    call(inputs.pgokit, "convert", "-b", original, "-f", "llvm", "-o", bench.ours, recording)
    again = overlap(original, record_js(inputs, original, f"{original.name}-again"))
    sampled = overlap(rewritten, "--original", original, short)
    bench.check(sampled >= again - 1, f"sampled: {sampled:.1f}% (target: within a point of a "
                                      f"second recording's {again:.1f}%)")
    # Duktape sorts by random pivots, so two runs differ a little.
    own, moved = (run_exactly(binary, brief_script(inputs)).save(inputs.scratch / binary.name)
                  for binary in (original, rewritten))
    call(inputs.pgokit, "convert", "-b", original, "-f", "llvm", "-o", bench.ours, own)
    exact = overlap(rewritten, "--original", original, moved)
    bench.check(exact >= 99, f"from every branch: {exact:.2f}% (target 99%)")
    return rewritten


def brief_script(inputs: Inputs) -> Path:
    """Short enough to trace in full."""
    path = inputs.scratch / "brief.js"
    path.write_text("""
        function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
        var rows = [], seen = {};
        for (var i = 0; i < 100; i++) rows.push({id: i * 1103 % 97, name: "row" + i.toString(36)});
        rows.sort(function (a, b) { return a.id - b.id; });
        rows.forEach(function (r) { seen[r.name.slice(0, 5).toUpperCase()] = 1; });
        fib(16) + JSON.parse(JSON.stringify(rows).replace(/row([a-f]+)/g, "$1")).length;""")
    return path


def bench_propeller(bench: Bench, original: Path, recording: Path, rewritten: Path) -> None:
    inputs = bench.inputs
    call(inputs.pgokit, "convert", "-b", original, "-f", "propeller", "-o", bench.ours, recording)
    result = compile_js(inputs.scratch / "propeller", *propeller_flags(bench.ours))
    before, ours, bolts = (run_exactly(each, brief_script(inputs)).instructions_per_taken_branch
                           for each in (original, result, rewritten))
    print("Duktape through Propeller")
    bench.check(ours >= bolts, f"{ours:.1f} instructions for each taken branch, from {before:.1f} "
                               f"(target: BOLT's {bolts:.1f})")

    wide, recording = inputs.busy_wide(), inputs.busy_wide_recording()
    fdata = bench.convert(wide, "bolt", recording)
    functions = bench.report("convert", "-b", wide, "-f", "propeller", "-o", bench.ours,
                             recording)["functions"]
    print(f"24,000 functions, of which {functions:,} were sampled\n  fdata {fdata}")
    for form in "propeller", "symbol-order", "call-graph":
        cost = bench.convert(wide, form, recording)
        ratio = cost.seconds / fdata.seconds
        bench.check(ratio <= 3, f"{form} {cost}: {ratio:.2f} of fdata's time (target 3)")


def bench_post_link(bench: Bench) -> None:
    inputs = bench.inputs
    compare_with_perf2bolt(bench, "libjvm.so to YAML", inputs.jvm(), "bolt-yaml",
                           inputs.long_jvm_recording())
    check_is_accepted(bench, inputs.jvm(), 99)
    original = mapped_js(inputs)
    recording = record_js(inputs, original, original.name)
    bench_propeller(bench, original, recording, bench_rewritten(bench, original, recording))
