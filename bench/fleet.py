"""The profiles of a fleet: one build, and on each host other counts and partly other functions."""
import mmap
import random
import re
import struct
import subprocess
import sys
from pathlib import Path
from typing import Callable

from inputs import Inputs, call
from support import perfdata
from support.perfdata import Feature, Type
from wide import FILES, FUNCTIONS_PER_FILE, write_wide_sources

HOSTS, SAMPLES_PER_HOST = 200, 8000

# Each run calls a tenth of the functions, of its own choice, through one pointer.
MAIN = """
#include <stdlib.h>
volatile unsigned last_seen;
int main(int count, char **words) {
    unsigned x = (unsigned)atoi(words[count - 1]), all = sizeof(steps) / sizeof(*steps);
    srand(x);
    for (unsigned chosen = 0; chosen < all / 10; chosen++)
        for (unsigned step = rand() % all, turns = rand() % 200; turns > 0; turns--)
            x += steps[step](x);
}
"""


def quietly(*command: object) -> None:
    """Each host's profile is too small to be good, and need not say so."""
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(result.stderr)


def fleet(inputs: Inputs, name: str, make: Callable[[int, Path], object]) -> list[Path]:
    def make_all(folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        for host in range(HOSTS):
            make(host, folder / f"{host:03}")
    return sorted(inputs.get(f"fleet-{name}", make_all).iterdir())


class Slices:
    """Recordings that each have other samples of one long recording."""

    def __init__(self, recording: Path) -> None:
        with recording.open("rb") as file:
            self.whole = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        self.start, size = struct.unpack_from("<2Q", self.whole, 40)
        self.samples: list[tuple[int, int]] = []
        self.others: list[tuple[int, int]] = []
        at, self.end = self.start, self.start + size
        while at < self.end:
            kind, length = struct.unpack_from("<I2xH", self.whole, at)
            (self.samples if kind == Type.SAMPLE else self.others).append((at, at + length))
            at += length

    def stretches_of_samples(self) -> list[tuple[int, int]]:
        """With the ends of rounds that lie between them."""
        gaps = [gap for gap in self.others if self.whole[gap[0]] != Type.FINISHED_ROUND]
        edges = [self.start, *(edge for gap in gaps for edge in gap), self.end]
        return list(zip(edges[::2], edges[1::2]))

    def write_folder(self, path: Path, files: int) -> None:
        """As from `perf record --threads -z`. The samples are dealt out in long turns."""
        path.mkdir()
        header = bytearray(self.whole[:self.start])
        others = b"".join(self.whole[start:end] for start, end in self.others)
        struct.pack_into("<Q", header, 48, len(others))
        features = {int(Feature.DIR_FORMAT): perfdata.words(1)} | perfdata.ZSTD_FEATURE
        header[72:104] = sum(1 << bit for bit in features).to_bytes(32, "little")
        (path / "data").write_bytes(
            header + others + perfdata.feature_sections(features, len(header) + len(others)))
        for number in range(files):
            own = (self.whole[start:end] for index, (start, end) in enumerate(self.samples)
                   if index // SAMPLES_PER_HOST % files == number)
            (path / f"data.{number}").write_bytes(b"".join(perfdata.compressed(own)))

    def write(self, seed: int, path: Path) -> Path:
        chosen = random.Random(seed).sample(self.samples,
                                            min(SAMPLES_PER_HOST, len(self.samples) // 2))
        data = b"".join(self.whole[start:end] for start, end in sorted(self.others + chosen))
        header = bytearray(self.whole[:self.start])
        struct.pack_into("<Q", header, 48, len(data))
        header[72:104] = bytes(32)  # no sections follow the data
        path.write_bytes(header + data)
        return path


def converted(inputs: Inputs, form: str) -> list[Path]:
    slices: list[Slices] = []

    def make(host: int, path: Path) -> None:
        if not slices:
            slices.append(Slices(inputs.real_jvm_recording()))
        quietly(inputs.pgokit, "convert", "-b", inputs.jvm(), "-f", form, "-o", path,
                slices[0].write(host, inputs.scratch / "host.data"))
    return fleet(inputs, form, make)


def varied(inputs: Inputs, profile: Path) -> list[Path]:
    """Of a sample profile without its recording: each host has most functions, at its weight."""
    text = inputs.scratch / "varied.txt"
    quietly(inputs.pgokit, "merge", "-f", "text", "-o", text, profile)
    functions = re.findall(r"\S.*\n(?: .*\n)*", text.read_text())

    def make(host: int, path: Path) -> None:
        chance = random.Random(host)
        text.write_text("".join(function for function in functions if chance.random() < 0.9))
        quietly(inputs.pgokit, "merge", "-f", "llvm", "-o", path,
                "-w", f"{chance.uniform(1, 3):.3f},{text}")
    return fleet(inputs, profile.stem, make)


def raw(inputs: Inputs) -> list[Path]:
    def build(path: Path) -> None:
        sources = write_wide_sources(inputs.scratch)
        steps = [f"step{number}" for number in range(FILES * FUNCTIONS_PER_FILE)]
        (inputs.scratch / "main.c").write_text(
            "".join(f"unsigned {step}(unsigned);\n" for step in steps)
            + f"unsigned (*steps[])(unsigned) = {{{', '.join(steps)}}};\n{MAIN}")
        call("clang-22", "-fprofile-generate", *sources, "-o", path)

    def run(host: int, path: Path) -> None:
        subprocess.run([inputs.get("wide-instrumented", build), str(host + 1)], check=True,
                       env={"LLVM_PROFILE_FILE": str(path)})
    return fleet(inputs, "raw", run)


def indexed(inputs: Inputs, llvm_profdata: Path) -> list[Path]:
    runs = raw(inputs)
    return fleet(inputs, "indexed",
                 lambda host, path: call(llvm_profdata, "merge", runs[host], "-o", path))
