"""Building the programs in tests/programs, and recording them."""
import os
import re
from pathlib import Path
from typing import Any

from support.perfdata import Type, records_of
from support.tools import LLVM, ROOT, pgokit, run

PROGRAMS = ROOT / "tests" / "programs"
WORKLOAD = "workload_main.c", "workload.c", "machine.c"
# For Python. A thread that only computes gives up its processor only when it is stopped.
UNTIL_SAMPLED = """
import resource, time
def stops(): return resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
enough = stops() + 10
while stops() < enough and time.process_time() < 20: sum(range(10**5))
"""


def build(output: Path, compiler: str, *arguments: object) -> Path:
    """Runs a compiler in the folder of `output`. Sources may be named as in tests/programs."""
    words = [PROGRAMS / word if isinstance(word, str) and word.endswith((".c", ".cpp", ".rs"))
             else word for word in arguments]
    # So that -fuse-ld=lld finds the lld that can read LLVM 22's bitcode.
    environment = os.environ | {"PATH": f"{LLVM}{os.pathsep}{os.environ['PATH']}"}
    run(compiler, *words, "-o", output, cwd=output.parent, env=environment)
    return output


def record(output: Path, *command: object, frequency: int = 5000, call_chains: bool = False,
           status: int = 0, method: str = "interpret", may_miss: bool = False) -> Path:
    """Records a command with `pgokit record`. On a busy machine, the recorder can miss much or all
    of a short one, and says so; it is then run again."""
    for _ in range(5):
        result = pgokit("record", "--method", method, "-F", frequency, "-o", output,
                        *["-g"] * call_chains, "--", *command, status=None)
        missed = "recorder missed" in result.stderr and not may_miss
        if "too little time" not in result.stderr and not missed:
            break
    assert result.returncode == status, result.stderr
    return output


def record_workload(output: Path, *command: object, rounds: int = 2000, stops: int = 100,
                    **options: Any) -> Path:
    """Records a command whose last argument, added here, is how many rounds it runs.

    Each stop of the recorder sees one place in the program, and a fast or busy machine makes fewer.
    The rounds are doubled until `stops` of them gave samples, which the ends of rounds tell.
    """
    for doublings in range(7):
        data = record(output, *command, rounds << doublings, **options).read_bytes()
        if sum(kind == Type.FINISHED_ROUND for kind, _ in records_of(data)) >= stops:
            return output
    raise AssertionError(f"{output} has fewer than {stops} stops")


def labels(binary: Path) -> dict[str, int]:
    """The address of each symbol in code."""
    listing = run("llvm-nm", "--defined-only", binary).stdout
    return {name: int(value, 16) for value, name in re.findall(r"(\w+) [tT] (\S+)", listing)}


def symbols(binary: Path) -> dict[str, range]:
    """The addresses of each function."""
    listing = run("llvm-nm", "--defined-only", "--print-size", binary).stdout
    return {name: range(int(start, 16), int(start, 16) + int(size, 16))
            for start, size, name in re.findall(r"^(\w+) (\w+) [tTwW] (.+)$", listing, re.M)}


def sections(binary: Path) -> dict[str, str]:
    """The flags of each section, as readelf's letters."""
    listing = run("llvm-readelf", "--sections", "--wide", binary).stdout
    return dict(re.findall(r"\] (\.\S+) +\S+ +\w{16} \w+ \w+ \w+ +([A-Za-z]*) +\d", listing))


def build_id(binary: Path) -> str:
    notes = run("llvm-readelf", "--notes", binary).stdout
    return str(re.findall(r"Build ID: (\w+)", notes)[0])
