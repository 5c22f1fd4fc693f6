"""The newest GCC, Go and Rust, and clang 23, from conda-forge (scripts/install-conda-tools)."""
import os
from pathlib import Path

from support.tools import beyond_check, missing

FOLDER = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pgokit" / "conda"


def conda_tool(name: str) -> Path:
    """The path of go, rustc, clang-23, nginx, spark-submit, or one of GCC's programs, for `run`."""
    beyond_check()
    prefix = FOLDER / (name if name in ("go", "rustc", "clang-23", "nginx", "spark-submit")
                       else "gcc")
    path = prefix / "bin" / name
    if not (prefix / ".complete").exists() or not path.exists():
        missing(f"conda-forge's {name} (scripts/install-conda-tools)")
    return path
