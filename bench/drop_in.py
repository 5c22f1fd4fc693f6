"""CPython's own PGO build, with links to pgokit under every peer's name first on PATH."""
import os
import re
import subprocess
import sys
from pathlib import Path

from inputs import call
from measure import LLVM, Bench
from server_programs import unpack_debian_source

NAMES = ("perf2bolt", "merge-fdata", "llvm-profgen", "llvm-profdata", "create_llvm_prof",
         "create_gcov", "profile_merger", "generate_propeller_profiles")
# The steps are those of any such build. These only make each of them shorter.
CHEAPLY = ("OPT=-O0", "PROFILE_TASK=-m test --pgo test_bisect test_float test_operator",
           "--disable-test-modules", "--without-ensurepip")
# These have functions of their own, such as `main`, under the names of the interpreter's.
HELPERS = r".* -o \w+/(_freeze_module|getpath_noop|_bootstrap_python|_testembed)\.o "


def build_python(source: Path, folder: Path, links: Path) -> str:
    """Gives all that the build printed."""
    log = folder / "log"
    environment = os.environ | {"PATH": f"{links}:{LLVM}:{os.environ['PATH']}"}
    with log.open("w") as out:
        for command in ([str(source / "configure"), "--enable-optimizations", "CC=clang", *CHEAPLY],
                        ["make"]):
            if subprocess.run(command, cwd=folder, env=environment, stdout=out,
                              stderr=out).returncode != 0:
                sys.exit(f"{command[0]} failed:\n{log.read_text()[-4000:]}")
    return log.read_text()


def bench_drop_in(bench: Bench) -> None:
    inputs = bench.inputs
    source = inputs.get("python3.11-upstream-source",
                        lambda path: unpack_debian_source("python3.11", path, patched=False))
    folder, links = inputs.scratch / "python", inputs.scratch / "links"
    folder.mkdir()
    links.mkdir()
    for name in NAMES:
        (links / name).symlink_to(inputs.pgokit)
    log = build_python(source, folder, links)

    print("CPython's --enable-optimizations build with clang")
    bench.check(f"{links}/llvm-profdata merge" in log and "wrote code.profclangd" in log,
                "pgokit merged the profiles")
    theirs = call(LLVM / "llvm-profdata", "merge", "--text", *folder.glob("*.profclangr"))
    ours = call(LLVM / "llvm-profdata", "merge", "--text", folder / "code.profclangd")
    bench.check(ours == theirs,
                f"the original's counts, in {theirs.count('# Func Hash'):,} records")
    compiles = re.split(r"^clang ", log, flags=re.M)
    uses = [each for each in compiles if "-fprofile-instr-use=" in each]
    stale = [each for each in uses if "-Wprofile-instr-out-of-date]" in each]
    bench.check(len(uses) > 100 and all(re.match(HELPERS, each) for each in stale),
                f"clang took the profile in {len(uses)} commands; {len(stale)} found a mismatch "
                "(target: only the build's helpers)")
    bench.check(call(folder / "python", "-c", "print(sum(range(100)))") == "4950\n",
                "the new interpreter runs")
    ours, theirs = (call(place / "llvm-profdata", "show", "--all-functions", "--counts",
                         folder / "code.profclangd") for place in (links, LLVM))
    bench.check(ours == theirs, f"llvm-profdata show: the original's {len(theirs):,} bytes")
