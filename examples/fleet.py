"""An Apache Spark job that reduces a fleet's recordings to one counts file.

    spark-submit fleet.py OUTPUT RECORDING...

A recording may also be a folder of periods from `pgokit record --every`, or a folder of such
folders. Every executor needs pgokit on its PATH, and sees the recordings under these paths.
"""
import json
import subprocess
import sys
import tempfile
from pathlib import Path

# What pgokit finds when a host was idle.
EMPTY = frozenset({"no-samples", "empty-profile"})
# A counts file, which may have no bytes, and the recordings that had no samples.
Sum = tuple[bytes, list[str]]


def pgokit(*arguments: str | Path, excused: frozenset[str] = frozenset()) -> bytes:
    """Gives what it wrote, or nothing if it failed for an excused reason."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "output")
        done = subprocess.run(["pgokit", arguments[0], "--json", "-o", output, *arguments[1:]],
                              capture_output=True)
        if done.returncode == 0:
            return output.read_bytes()
    findings = json.loads(done.stdout)["findings"] if done.stdout else []
    if findings and findings[0]["id"] in excused:
        return b""
    raise RuntimeError(done.stderr.decode(errors="replace") or findings[0]["message"])


def entries(folder: Path) -> list[Path]:
    """A period that is still being written is hidden."""
    return sorted(each for each in folder.iterdir() if not each.name.startswith("."))


def tasks(path: Path) -> list[str]:
    """One for each host's folder. Its files are listed when they are read, as old ones expire."""
    inside = entries(path) if path.is_dir() else []
    if inside and all(each.is_dir() and not each.is_symlink() for each in inside):
        return [task for each in inside for task in tasks(each)]
    return [str(path)]


def count(recording: str) -> Sum:
    path = Path(recording)
    has_bytes = bool(entries(path)) if path.is_dir() else path.stat().st_size > 0
    counts = pgokit("convert", "-f", "counts", "--", recording, excused=EMPTY) if has_bytes else b""
    return counts, [] if counts else [recording]


def merge(left: Sum, right: Sum) -> Sum:
    empty = left[1] + right[1]
    if not left[0] or not right[0]:
        return left[0] or right[0], empty
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "left").write_bytes(left[0])
        Path(folder, "right").write_bytes(right[0])
        return pgokit("merge", folder), empty


def main(output: str, *recordings: str) -> None:
    from pyspark import SparkContext  # type: ignore

    paths = [task for each in recordings for task in tasks(Path(each).absolute())]
    if Path(output).exists() and any(Path(output).samefile(each) for each in paths):
        sys.exit(f"the output {output} is also an input")
    if any(Path(each).resolve() in Path(output).resolve().parents for each in recordings):
        sys.exit(f"the output {output} is in a folder of inputs")
    with SparkContext(appName="pgokit") as spark:
        total, empty = spark.parallelize(paths, len(paths)).map(count).treeReduce(merge, depth=3)
    for path in sorted(empty):
        print(f"{path} has no samples, and is left out", file=sys.stderr)
    if not total:
        sys.exit("no recording has samples")
    pending = Path(output + ".part")
    pending.write_bytes(total)
    pending.replace(output)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
