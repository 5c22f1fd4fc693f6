"""The Duktape interpreter as a subject to record and optimise."""
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from inputs import BLOCK_MAP, PROGRAMS, Inputs, call
from measure import ROOT

DUKTAPE = Path("/usr/share/duktape")
SHARED = ROOT.parent / "shared" / "inputs"
CLANG = ("clang-22", "-fuse-ld=lld")
LINES = ("-g", "-fdebug-info-for-profiling")
RELOCATIONS = "-Wl,--emit-relocs"

if (SHARED / "js.c").exists():
    DRIVER, TRAINING, OTHER = (SHARED / name for name in ("js.c", "train.js", "other.js"))
else:
    DRIVER, TRAINING, OTHER = (PROGRAMS / name
                               for name in ("interpret.c", "workload.js", "puzzles.js"))


@dataclass
class Run:
    seconds: float
    processor_seconds: float  # of all its processes
    output: str
    messages: str


def timed(*command: object) -> Run:
    before, start = os.times(), time.perf_counter()
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    seconds, after = time.perf_counter() - start, os.times()
    if result.returncode != 0:
        sys.exit(f"{' '.join(result.args)} failed:\n{result.stderr}")
    return Run(seconds, after.children_user + after.children_system - before.children_user -
               before.children_system, result.stdout, result.stderr)


def compile_js(output: Path, *compiler: object) -> Path:
    call(*compiler, "-O2", f"-I{DUKTAPE}", DRIVER, DUKTAPE / "duktape.c", "-lm", "-Wl,--build-id",
         "-o", output)
    return output


def kept_js(inputs: Inputs, name: str, *compiler: object) -> Path:
    """A build that does not depend on pgokit, and so is made once."""
    return inputs.get(f"{DRIVER.stem}-{name}", lambda path: compile_js(path, *compiler))


def plain_js(inputs: Inputs) -> Path:
    return kept_js(inputs, "O2", *CLANG, *LINES, RELOCATIONS)


def mapped_js(inputs: Inputs) -> Path:
    return kept_js(inputs, "mapped", *CLANG, *LINES, *BLOCK_MAP, RELOCATIONS)


def propeller_flags(prefix: Path) -> tuple[str, ...]:
    return (*CLANG, *LINES, *BLOCK_MAP, f"-fbasic-block-sections=list={prefix}_cc_profile.txt",
            f"-Wl,--symbol-ordering-file={prefix}_ld_profile.txt,--fatal-warnings")
