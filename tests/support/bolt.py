"""Running llvm-bolt, and real profiles of tests/programs/choices.c from its instrumentation."""
import re
from importlib import import_module
from pathlib import Path
from typing import Any

from support.programs import build
from support.tools import run


def profile_choices(folder: Path) -> tuple[Path, list[Path]]:
    """The binary, and its fdata for the arguments 0 and 1."""
    binary, counting, output = folder / "choices", folder / "counting", folder / "last.fdata"
    build(binary, "clang", "-O2", "-no-pie", "-Wl,-q", "choices.c")
    run("llvm-bolt", binary, "-instrument", f"-instrumentation-file={output}", "-o", counting)
    profiles = []
    for choice in 0, 1:
        run(counting, choice)
        profiles.append(output.rename(folder / f"{choice}.fdata"))
    return binary, profiles


def as_bolt_sees_it(binary: Path, profile: Path, output: Path) -> Path:
    """Has llvm-bolt attach the profile to the binary, and write as YAML what it attached."""
    run("llvm-bolt", binary, "-data", profile, "-w", output, "-o", output.with_suffix(".bolt"))
    return output


def rewrite(binary: Path, profile: Path, output: Path, *options: str) -> str:
    """Lays the binary out, and gives llvm-bolt's log."""
    result = run("llvm-bolt", binary, "-data", profile, "-o", output, "-reorder-blocks=ext-tsp",
                 "-reorder-functions=cdsort", "-split-functions", "-split-all-cold", "-split-eh",
                 "-dyno-stats", *options)
    return str(result.stdout + result.stderr)


def stale_percent(log: str) -> float:
    """Of the samples, by llvm-bolt's log."""
    assert "non-empty execution profile" in log
    found = re.search(r"(\d+) out of (\d+) samples .* invalid", log)
    return 100 * int(found[1]) / int(found[2]) if found else 0


def yaml_functions(path: Path) -> dict[str, Any]:
    yaml = import_module("yaml")  # `make check` does without it
    functions = yaml.load(path.read_text(), Loader=yaml.CSafeLoader)["functions"]
    return {re.sub(r"\(\*\d+\)$", "", each["name"]): each for each in functions}
