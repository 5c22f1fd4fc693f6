"""The peak memory of a command."""
import os
from pathlib import Path

from support.tools import PGOKIT, run


def peak_mib(*arguments: object) -> float:
    """Of pgokit. AddressSanitizer is told not to hold on to what was freed."""
    options = os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0"
    said = run(Path("/usr/bin/time"), "-f", "%M", PGOKIT, *arguments,
               env=os.environ | {"ASAN_OPTIONS": options}).stderr
    return int(said.split()[-1]) / 1024
