"""`-j` bounds the threads of every reader, also of one that runs within a worker."""
import os
import re

import pytest

from support.memprof import Context, Frame, context_line, yaml
from support.tools import PGOKIT, pgokit, run
from support.toy import store


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Has a profile and a log that are large enough to be read by several threads."""
    folder = tmp_path_factory.mktemp("jobs")
    text = yaml(Context([Frame(f"f{n}"), Frame("main", n)]) for n in range(5000))
    pgokit("merge", "-o", folder / "heap", store(folder / "text", text))
    store(folder / "log", context_line(1) * 10000)
    return folder


def most_threads(folder, *words):
    # LeakSanitizer needs ptrace itself.
    run("strace", "-f", "-e", "trace=clone,clone3,exit", "-o", "trace", PGOKIT, *words, cwd=folder,
        env=os.environ | {"ASAN_OPTIONS": "detect_leaks=0"})
    alive = most = 1
    for call in re.findall(r"CLONE_THREAD|\bexit\(", (folder / "trace").read_text()):
        alive += 1 if call == "CLONE_THREAD" else -1
        most = max(most, alive)
    return most


@pytest.mark.parametrize("command", ["merge -o out heap", "merge -o out heap heap heap",
                                     "doctor heap", "memprof match heap log"])
def test_no_reader_starts_more_threads(folder, command):
    assert most_threads(folder, *command.split(), "-j1") == 1
    assert 1 < most_threads(folder, *command.split(), "-j3") <= 3
