"""Seeds for the three readers of MemProf profiles, and for that of build logs."""
import subprocess
from pathlib import Path
from typing import Iterable, Iterator

from support import memprof
from support.memprof import Context, Frame, call_site_line, context_line
from support.tools import PGOKIT

TEXT = memprof.yaml([Context([Frame("f", is_inlined=True), Frame("g"), Frame("main")]),
                     Context([Frame("h"), Frame("g", 2), Frame("main")], lifetime=10**6)]).encode()
WITH_ACCESSES = TEXT.replace(b"...", memprof.DATA_ACCESSES.encode())
OF_RAW_PROFILE = b"""MemprofProfile:
  Summary: { Version: 5 }
  Records:
  - FunctionGUID: 7
    CallSites:
    - - { Function: 8, SymbolName: f, LineOffset: 1, Column: 2, Inline: 1 }
    - - { Function: 7, LineOffset: 1, Column: 2, Inline: 0 }
"""


def indexed(scratch: Path) -> Iterator[bytes]:
    (scratch / "heap.yaml").write_bytes(WITH_ACCESSES)
    for version in 2, 3, 4:
        subprocess.run(["llvm-profdata-22", "merge", f"--memprof-version={version}", "-o",
                        scratch / "heap", scratch / "heap.yaml"], check=True)
        yield (scratch / "heap").read_bytes()


def seeds(scratch: Path) -> dict[str, Iterable[bytes]]:
    dumped = subprocess.run([PGOKIT, "memprof", "dump", "-"], input=TEXT, check=True,
                            stdout=subprocess.PIPE).stdout.decode().split()
    ids = [word.rstrip(":") for word in dumped if len(word) > 15]
    log = (context_line(ids[0], 2) + call_site_line(*ids[1:3]) + "MemProf " + call_site_line(ids[3])
           + f"MemProf: Function GUID {memprof.guid('g')} is g\n"
           + f"\x1b_t\a\x1b[1mremark: full context id {ids[4]} frame count 1\x1b(B\n")
    return {"memprof": indexed(scratch),
            "memprof_raw": [memprof.raw({(0x1100, 0x1200): 7, (5,): 9}, version=version) * 2
                            for version in (3, 5)],
            "memprof_yaml": [WITH_ACCESSES, OF_RAW_PROFILE],
            "memprof_log": [TEXT + b"\0" + log.encode()]}
