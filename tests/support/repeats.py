"""Profiles that only repeat one line or record, for each kind and each list within it."""
import gzip
from pathlib import Path
from typing import NamedTuple

from kinds import bolt_yaml, gcda, pprof
from support import counts, instr, memprof


class Repeats(NamedTuple):
    head: bytes
    unit: bytes
    tail: bytes = b""
    worth: int = 1  # what each unit adds to the profile's total

    def write(self, path: Path, times: int) -> Path:
        path.write_bytes(gzip.compress(self.head + self.unit * times + self.tail, 1))
        return path


def text(head: str, unit: str, tail: str = "", worth: int = 1) -> Repeats:
    return Repeats(head.encode(), unit.encode(), tail.encode(), worth)


YAML_FUNCTION = "  - name: f\n    fid: 1\n    hash: 1\n    exec: 0\n    nblocks: 2\n    blocks:\n"
YAML_BLOCK = "      - bid: 0\n        insns: 1\n"
YAML_EDGE = "        succ: [ { bid: 1, cnt: 1 } ]\n"
YAML_START = bolt_yaml.header() + YAML_FUNCTION

HEAP_RECORD = "  - GUID: f\n    AllocSites:\n"
HEAP_SITE = (f"      - {{ Callstack: [{memprof.Frame('f')}], "
             "MemInfoBlock: { AllocCount: 1, TotalSize: 1 } }\n")
HEAP_START = "---\nHeapProfileRecords:\n"

IPROF_TYPE = '{"id":0,"name":"A"}'
IPROF_START = (f'{{"version":"1.0.0","types":[{IPROF_TYPE}],'
               '"methods":[{"id":0,"name":"f","signature":[0,0]}],')

TRACE = counts.item(counts.trace(16, 32, 48), 1)
END_OF_COUNTS = counts.block(b"Z")

# Their repeats add up, or count once.
ADDED_UP = {
    "counts": Repeats(counts.file(counts.binary("/app", b"id")).removesuffix(END_OF_COUNTS),
                      counts.block(b"I", TRACE), END_OF_COUNTS),
    "memprof raw": Repeats(b"", memprof.raw({(0x1100, 0x1200): 1})),
    "memprof YAML records": text(HEAP_START, HEAP_RECORD + HEAP_SITE, "...\n"),
    "memprof YAML sites": text(HEAP_START + HEAP_RECORD, HEAP_SITE, "...\n"),
    "llvm_instr raw": Repeats(b"", instr.raw([instr.Function("f", 1, [1])])),
    "llvm_instr text": text(":ir\n", "f\n1\n1\n1\n\n"),
    "iprof calls": text(IPROF_START + '"callCountProfiles":[', '{"ctx":"0:0","records":[1]},',
                        '{"ctx":"0:0","records":[0]}]}'),
    "iprof conditionals": text(IPROF_START + '"conditionalProfiles":[',
                               '{"ctx":"0:4","records":[7,0,1,9,1,2]},',
                               '{"ctx":"0:4","records":[7,0,0,9,1,0]}]}', worth=3),
    "llvm_sample lines": text("f:1:1\n", " 1: 1\n"),
    "llvm_sample functions": text("", "f:1:1\n 1: 1 g:1\n"),
    "bolt_fdata": text("", "1 f 1 1 f 9 0 1\n"),
    "bolt_yaml functions": text(bolt_yaml.header(), YAML_FUNCTION + YAML_BLOCK + YAML_EDGE,
                                "...\n"),
    "bolt_yaml blocks": text(YAML_START, YAML_BLOCK + YAML_EDGE, "...\n"),
    "bolt_yaml successors": text(YAML_START + YAML_BLOCK + "        succ:\n",
                                 "          - { bid: 1, cnt: 1 }\n", "...\n"),
    "bolt_yaml calls": text(YAML_START + YAML_BLOCK + "        calls:\n",
                            "          - { off: 4, fid: 1, cnt: 1 }\n", "...\n"),
    "call_graph": text("", "f g 1\n"),
    "symbol_order": text("", "f\ng\n", worth=0),
    "pprof": Repeats(pprof.encode({("main.main+1",): 0}, types=["samples/count"]),
                     pprof.field(2, pprof.field(1, 1) + pprof.field(2, 1))),
}

# Their format allows no repeats.
REFUSED = {
    "gcda": Repeats(gcda.file()[:-4], gcda.function(1), bytes(4)),
    "iprof types": text('{"version":"1.0.0","methods":[],"types":[', IPROF_TYPE + ",",
                        IPROF_TYPE + "]}"),
    "propeller functions": text("v1\n", "f main\nc 0 1\n"),
    "propeller clusters": text("v1\nf main\n", "c 0 1\n"),
    "propeller counts": text("v1\nf main\n", "g 0:5,1:5\n"),
}
