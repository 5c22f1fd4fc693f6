"""Made-up profiles of every kind, in any size and shape. Each is written from a list of calls."""
import json
import random
from collections import defaultdict
from typing import Callable, Iterable, Iterator

from kinds import bolt_yaml, gcc_afdo, gcda
from kinds.pprof import field, message
from support import counts, instr, memprof

# By function and site, the callees. All are numbers from 1.
Calls = dict[int, dict[int, list[int]]]


def shuffled(first: int, count: int) -> list[int]:
    """Input that is in order would hide what it costs to keep a list sorted."""
    return random.Random(1).sample(range(first, first + count), count)


def many_functions(count: int, first: int = 1) -> Calls:
    return {each: {1: [first + each % count]} for each in shuffled(first, count)}


def many_sites(count: int, first: int = 1) -> Calls:
    return {1: {site: [1] for site in shuffled(first, count)}}


def many_callees(count: int, first: int = 1) -> Calls:
    return {1: {1: shuffled(first + 1, count)}}


def each_call(calls: Calls) -> Iterator[tuple[int, int, int]]:
    return ((caller, site, callee) for caller, sites in calls.items()
            for site, callees in sites.items() for callee in callees)


def everyone(calls: Calls) -> list[int]:
    return sorted({*calls, *(callee for _, _, callee in each_call(calls))})


def joined(lines: Iterable[str]) -> bytes:
    return "".join(lines).encode()


def counts_file(calls: Calls) -> bytes:
    """Its functions are binaries."""
    blocks = []
    for caller, sites in calls.items():
        blocks.append(counts.binary(f"/lib/{caller}.so", caller.to_bytes(8, "little")))
        items = [counts.item(counts.trace(site, callee, callee + 9), 5)
                 for site, callees in sites.items() for callee in callees]
        blocks += (counts.block(b"I", b"".join(items[at:at + 10000]))
                   for at in range(0, len(items), 10000))
    return counts.file(*blocks)


def afdo(calls: Calls) -> bytes:
    """kinds.gcc_afdo.encode is itself quadratic."""
    words, counters = gcc_afdo.words, gcc_afdo.counters
    index = {each: number for number, each in enumerate(everyone(calls), 1)}
    names = words(len(index) + 1) + b"".join(
        gcc_afdo.string(name, 2) for name in ["", *(f"f{each}" for each in index)])
    records = [words(len(calls))]
    for caller, sites in calls.items():
        records.append(counters(1) + words(index[caller], len(sites), 0))
        for site, callees in sites.items():
            records.append(words(site % 60000 << 16 | site // 60000, len(callees)) + counters(5))
            records += (words(7) + counters(index[callee], 1) for callee in callees)
    return (words(0x67636461, 2, 0) + gcc_afdo.section(0xaa000000, names)
            + gcc_afdo.section(0xac000000, b"".join(records))
            + gcc_afdo.section(0xae000000, words(0)))


def heap_yaml(calls: Calls) -> bytes:
    return memprof.yaml(
        memprof.Context([memprof.Frame(f"f{callee}"), memprof.Frame(f"f{caller}", site)])
        for caller, site, callee in each_call(calls)).encode()


def heap_raw(calls: Calls) -> bytes:
    """An address has two parts here, since the made-up program has only 32 KiB of code."""
    return memprof.raw({tuple(0x1001 + part for number in call for part in divmod(number, 0x7000)):
                        100 for call in each_call(calls)})


def instrumented(calls: Calls, has_values: bool) -> list[instr.Function]:
    return [instr.Function(f"f{caller}", 1, [5] * len(sites), {instr.CALL: [
        [(f"f{callee}", 1) for callee in callees] for callees in sites.values()
    ]} if has_values else {}) for caller, sites in calls.items()]


def gcda_file(calls: Calls) -> bytes:
    return gcda.file(*(gcda.function(caller, arcs=[5] * len(sites), indirect_call=[
        (len(callees), dict.fromkeys(callees, 1)) for callees in sites.values()])
        for caller, sites in calls.items()))


def iprof(calls: Calls) -> bytes:
    return json.dumps({
        "version": "1.0.0", "types": [{"id": 0, "name": "A"}],
        "methods": [{"id": each, "name": f"f{each}", "signature": [0, 0]}
                    for each in everyone(calls)],
        "callCountProfiles": [{"ctx": f"{callee}:0<{caller}:{site}", "records": [5]}
                              for caller, site, callee in each_call(calls)]}).encode()


def place(site: int) -> str:
    return f"{site % 60000}.{site // 60000}"


def llvm_calls(calls: Calls) -> bytes:
    return joined(f"f{caller}:5:1\n" + "".join(
        f" {place(site)}: 5{''.join(f' f{callee}:1' for callee in callees)}\n"
        for site, callees in sites.items()) for caller, sites in calls.items())


def llvm_contexts(calls: Calls) -> bytes:
    return joined(f"[f{caller}:{place(site)} @ f{callee}]:5:1\n 1: 5\n"
                  for caller, site, callee in each_call(calls))


def fdata(calls: Calls) -> bytes:
    return joined(f"1 f{caller} {site:x} 1 f{callee} 0 0 5\n"
                  for caller, site, callee in each_call(calls))


def yaml(calls: Calls) -> bytes:
    lines = [bolt_yaml.header()]
    for caller, sites in calls.items():
        lines.append(f"- {{name: f{caller}, fid: {caller}, hash: 1, exec: 1, nblocks: 9, blocks: [")
        for site, callees in sites.items():
            listed = ", ".join(f"{{off: 4, fid: {callee}, cnt: 5}}" for callee in callees)
            lines.append(f"{{bid: {site}, insns: 1, calls: [{listed}]}}, ")
        lines.append("]}\n")
    return joined([*lines, "...\n"])


def clusters(calls: Calls) -> bytes:
    return b"v1\n" + joined(
        f"f f{caller}\nc 0 {' '.join(map(str, sites))}\ng 0:5 " + " ".join(
            f"{site}:5" + "".join(f",{callee}:1" for callee in callees)
            for site, callees in sites.items()) + "\n" for caller, sites in calls.items())


def call_graph(calls: Calls) -> bytes:
    return joined(f"f{caller} f{callee} 5\n" for caller, _, callee in each_call(calls))


def link_order(calls: Calls) -> bytes:
    return joined(f"f{caller}\n" for caller in calls)


def pprof(calls: Calls) -> bytes:
    locations: dict[tuple[int, int], int] = defaultdict(lambda: len(locations) + 1)
    parts = [field(1, message(1, 2))]
    parts += (field(2, field(1, locations[callee, 0]) + field(1, locations[caller, site])
                    + field(2, 5)) for caller, site, callee in each_call(calls))
    parts += (field(4, message(number) + field(4, message(function, 3 * function + line)))
              for (function, line), number in locations.items())
    functions = everyone(calls)
    parts += (field(5, message(each, name, name, 3, 3 * each))
              for name, each in enumerate(functions, 4))
    parts += (field(6, text.encode()) for text in
              ["", "samples", "count", "main.go", *(f"main.f{each}" for each in functions)])
    return b"".join(parts)


# A name starts with the kind's in src/profile/kinds.def.
WRITERS: dict[str, Callable[[Calls], bytes]] = {
    "counts": counts_file,
    "gcc_afdo": afdo,
    "memprof YAML": heap_yaml,
    "memprof raw": heap_raw,
    "llvm_instr raw": lambda calls: instr.raw(instrumented(calls, has_values=False)),
    "llvm_instr text": lambda calls: instr.text(instrumented(calls, has_values=True)),
    "gcda": gcda_file,
    "iprof": iprof,
    "llvm_sample text": llvm_calls,
    "llvm_sample contexts": llvm_contexts,
    "bolt_fdata": fdata,
    "bolt_yaml": yaml,
    "propeller": clusters,
    "call_graph": call_graph,
    "symbol_order": link_order,
    "pprof": pprof,
}
