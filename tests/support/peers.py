"""What perf, llvm-profgen and perf2bolt make of a recording."""
import re
import struct
from pathlib import Path
from typing import NamedTuple

from support.chains import write_script
from support.perfdata import Type, records_of, words
from support.tools import run

# A sample of `pgokit record` starts with its header, address, process, time and period.
BRANCHES_OFFSET = 40


def llvm_profgen(binary: Path, recording: Path, output: Path, *options: object) -> Path:
    run("llvm-profgen", "--binary", binary, "--perfdata", recording, "--output", output, *options,
        cwd=output.parent)
    return output


def llvm_profgen_with_chains(binary: Path, recording: Path, output: Path, *options: object) -> Path:
    """See support/chains.py."""
    script = write_script(recording, output.with_suffix(".script"))
    run("llvm-profgen", "--binary", binary, "--perfscript", script, "--output", output, *options)
    return output


def perf2bolt(binary: Path, recording: Path, output: Path, *options: object) -> Path:
    run("perf2bolt", binary, "-p", recording, "-o", output, *options)
    return output


class Branch(NamedTuple):
    source: int
    target: int


class Sample(NamedTuple):
    name: str
    pid: int
    tid: int
    branches: list[Branch]  # newest first
    files: set[str]  # that the branches lie in


def perf_samples(recording: Path) -> list[Sample]:
    samples = []
    for line in run("perf", "script", "-i", recording, "-F",
                    "comm,pid,tid,brstack,dso").stdout.splitlines():
        header = re.match(r" *(.+?) +(\d+)/(\d+) ", line)
        assert header, f"not a sample: {line}"
        branches = re.findall(r"0x(\w+)\((.*?)\)/0x(\w+)\((.*?)\)/[-PM]/", line)
        samples.append(Sample(header[1], int(header[2]), int(header[3]),
                              [Branch(int(each[0], 16), int(each[2], 16)) for each in branches],
                              {file for each in branches for file in each[1::2]}))
    return samples


def with_short_stacks(recording: Path, output: Path) -> Path:
    """Keeps 31 branches of each sample without a chain. Given a rewritten binary, perf2bolt
    drops two of each stack of 32, for a fault of Skylake."""
    data = recording.read_bytes()
    records = []
    for kind, record in records_of(data):
        if kind == Type.SAMPLE:
            at = BRANCHES_OFFSET
            assert len(record) == at + 8 + 24 * int.from_bytes(record[at:at + 8], "little")
            record = record[:at] + words(min((len(record) - at) // 24, 31)) + record[at + 8:]
        records.append(record)
    start, size = struct.unpack_from("<2Q", data, 40)
    output.write_bytes(data[:start] + b"".join(records) + data[start + size:])
    return output
