"""Programs that GCC instruments."""
import os
from pathlib import Path

from support.conda import conda_tool
from support.programs import PROGRAMS
from support.tools import Result, run, tool

# Each further one is the start of its programs' paths, such as /opt/gcc-9/bin/.
MORE_GCCS = os.environ.get("PGOKIT_MORE_GCCS", "").split()
TOOLCHAINS = ["debian", "conda", "gcc-11", *MORE_GCCS]


def gcc_tool(toolchain: str, name: str) -> Path:
    if toolchain.startswith("/"):
        return Path(toolchain + name)
    if toolchain == "conda":
        return conda_tool(name)
    return Path(tool(name if toolchain == "debian" else name + toolchain.removeprefix("gcc")))


def gcc_release(toolchain: str) -> int:
    return int(run(gcc_tool(toolchain, "gcc"), "-dumpversion").stdout.split(".")[0])


def compiler(toolchain: str, source: str) -> Path:
    return gcc_tool(toolchain, "g++" if source.endswith(".cpp") else "gcc")


def compile_unit(toolchain: str, folder: Path, source: str, *flags: str, status: int = 0) -> Result:
    """Compiles one of tests/programs to folder/unit.o, whose counts are in unit.gcda."""
    return run(compiler(toolchain, source), *flags, "-c",
               os.path.relpath(PROGRAMS / source, folder), "-o", "unit.o", cwd=folder,
               status=status)


def instrument(toolchain: str, folder: Path, source: str, *flags: str) -> Path:
    compile_unit(toolchain, folder, source, *flags)
    # The ior counters hold addresses, which -no-pie keeps the same in every run.
    run(compiler(toolchain, source), *flags, "-no-pie", "unit.o", "-o", "program", cwd=folder)
    return folder / "program"


def train(program: Path, tree: Path, *arguments: object) -> Path:
    """Runs a program, which adds its counts to those in `tree`."""
    place = {"GCOV_PREFIX": str(tree), "GCOV_PREFIX_STRIP": "99"}
    assert not run(program, *arguments, env=os.environ | place).stderr
    return tree
