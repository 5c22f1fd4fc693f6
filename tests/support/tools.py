"""Running pgokit and other programs."""
import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any, NoReturn

import pytest

from support.findings import check_severities

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("PGOKIT_BUILD", "build")
PGOKIT = BUILD / "pgokit"
SHARED = ROOT.parent / "shared"
LLVM = Path("/usr/lib/llvm-22/bin")
TIMEOUT = 120

Result = subprocess.CompletedProcess[Any]


# What `make check` may use: the compiler that builds pgokit, and the binutils that come with it.
BASIC_TOOLS = {"gcc", "ld", "nm", "objcopy", "objdump", "readelf", "strip", "sh", "gzip"}
BEYOND_CHECK = "left for `make test`"


def beyond_check() -> None:
    """Ends a test under `make check`, which has no peers and records no live program."""
    if os.environ.get("PGOKIT_CHECK"):
        pytest.skip(BEYOND_CHECK)


def missing(what: str) -> NoReturn:
    """Skips the test, or fails it in CI, where everything is meant to be installed."""
    beyond_check()
    if os.environ.get("CI") == "true":
        pytest.fail(f"{what} is missing", pytrace=False)
    pytest.skip(f"{what} is missing")


def tool(name: str) -> str:
    """The path of a peer or a compiler. Plain names such as clang and perf2bolt mean LLVM 22's."""
    if name not in BASIC_TOOLS:
        beyond_check()
    if (LLVM / name).exists():
        return str(LLVM / name)
    is_llvm = name.startswith(("llvm-", "clang", "perf2bolt", "merge-fdata", "ld.lld"))
    versioned = f"{name}-22" if is_llvm and not name[-1].isdigit() else name
    return shutil.which(versioned) or missing(versioned)


def shared(path: str) -> Path:
    """A file or folder of ../shared, which is optional even in CI."""
    beyond_check()
    if not (SHARED / path).exists():
        pytest.skip(f"../shared/{path} is not there")
    return SHARED / path


def run(program: str | Path, *arguments: object, status: int | None = 0, **options: Any) -> Result:
    """Runs a program, given as a Path or as a name for `tool`, and checks its exit status.

    `status=None` accepts any. Output is captured as text, unless `options` for subprocess.run say
    `text=False` or redirect it.
    """
    command = [str(program) if isinstance(program, Path) else tool(program), *map(str, arguments)]
    defaults: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
                                "timeout": TIMEOUT}
    if options.get("text", True):
        defaults |= {"text": True, "errors": "backslashreplace"}
    if "input" not in options:
        defaults["stdin"] = subprocess.DEVNULL
    result = subprocess.run(command, **(defaults | options))
    if status is not None and result.returncode != status:
        pytest.fail(f"{' '.join(command)}\nexited with {result.returncode}, not {status}:\n"
                    f"{str(result.stderr)[-4000:]}")
    return result


def pgokit(*arguments: object, status: int | None = 0, **options: Any) -> Result:
    """Like `run`, but a sanitizer's report fails the test whatever the status."""
    if arguments[:1] == ("record",):
        beyond_check()
    result = run(PGOKIT, *arguments, status=status, **options)
    for report in ("Sanitizer", "runtime error:"):
        assert report not in str(result.stderr), result.stderr
    if "--json" in arguments and result.stdout:
        output = result.stdout
        check_severities(output if isinstance(output, str) else output.decode(errors="replace"))
    return result


def without_advice(report: dict[str, Any]) -> dict[str, Any]:
    """Drops the verdict, and what small programs usually earn. test_doctor.py checks those."""
    usual = "too-few-samples", "no-relocations", "no-discriminators"
    findings = [each for each in report["findings"] if each["id"] not in usual]
    return {key: report[key] for key in report if key != "verdict"} | {"findings": findings}


def convert(binary: Path, format: str, output: Path, *arguments: object, status: int = 0,
            **options: Any) -> dict[str, Any]:
    """Runs `pgokit convert` and gives its JSON report. `arguments` include the recordings."""
    result = pgokit("convert", "-b", binary, "-f", format, "-o", output, "--json", *arguments,
                    status=status, **options)
    report: dict[str, Any] = json.loads(result.stdout)
    assert report["ok"] == (status == 0)
    return without_advice(report)


def built(path: str) -> Path:
    """A program that only -Dtests=enabled builds."""
    return BUILD / path if (BUILD / path).exists() else missing(f"{BUILD / path} (-Dtests=enabled)")


def save(name: str, content: str | bytes) -> str:
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name
