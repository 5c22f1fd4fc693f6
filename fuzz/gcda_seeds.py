"""Seeds for the targets gcda and gcno."""
import random
import subprocess
from pathlib import Path
from typing import Iterator

from kinds import gcda

SOURCE = Path(__file__).resolve().parents[1] / "tests" / "programs" / "counted.c"


def with_notes(scratch: Path) -> Iterator[bytes]:
    for compiler, level in [("gcc", "-O0"), ("gcc", "-O2"), ("clang-22", "-O0"),
                            ("clang-14", "-O0")]:
        subprocess.run([compiler, level, "--coverage", "-c", SOURCE, "-o", "unit.o"], check=True,
                       cwd=scratch)
        subprocess.run([compiler, "--coverage", "unit.o", "-o", "counted"], check=True, cwd=scratch)
        subprocess.run([scratch / "counted"], check=True, stdout=subprocess.DEVNULL)
        yield (scratch / "unit.gcda").read_bytes() + (scratch / "unit.gcno").read_bytes()
        (scratch / "unit.gcda").unlink()


def data_files() -> Iterator[bytes]:
    yield gcda.random_file(random.Random(1), [2, 1])
    yield gcda.file(gcda.PLACEHOLDER, gcda.function(5, arcs=[0, 0], topn=[(-9, {3: 4})]),
                    version="B22*")
    for version in ["A85*", "A95*", "B05*", "B14*"]:
        release = gcda.release_of(version)
        program = gcda.program(7, 1, 9, 9, {0: (1, 0, 0), 8: (2, 8, 17)}) * (release == 8)
        yield gcda.file(program, gcda.function(5, release=release, arcs=[0, 8, 9],
                                               topn=[(9, {3: 4})]), version=version)
