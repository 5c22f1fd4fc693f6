"""What a drop-in does not implement goes to the original, and response files are expanded."""
import os
import shutil
import subprocess

import pytest

from support import instr
from support.tools import PGOKIT, pgokit, run, tool
from support.toy import store

FUNCTIONS = [instr.Function("f", 1, [5, 2])]
TOO_NEW = instr.raw(FUNCTIONS, version=99)
# It shows its words and its input.
ORIGINAL = '#!/bin/sh\nprintf "[%s]" "$@"; /bin/cat; echo own >&2; exit 7\n'

pytestmark = pytest.mark.usefixtures("in_scratch")


def place(tmp_path, folder, name="llvm-profdata", script=None):
    path = tmp_path / folder / name
    path.parent.mkdir()
    if script:
        path.write_text(script)
        path.chmod(0o755)
    else:
        path.symlink_to(PGOKIT)
    return path


def along(*programs):
    return os.environ | {"PATH": ":".join(str(each.parent) for each in programs)}


@pytest.mark.parametrize("name, words", [
    ("llvm-profdata", ["sort", "a b", "", "-o", "-"]), ("llvm-profdata-22", ["show", "--sample"]),
    ("llvm-profdata", ["merge", "--remapping-file=x", "-"]), ("perf2bolt", ["--itrace=l64"]),
    ("llvm-profgen", ["--format", "gcc"]), ("merge-fdata", ["--print=exec"]),
    ("create_gcov", ["--gcov_version=12"]), ("create_llvm_prof", ["--profiler=prefetch"]),
    ("profile_merger", ["--is_llvm"]), ("generate_propeller_profiles", ["--propeller_options=x"])])
def test_the_original_gets_words_and_input_and_gives_the_status(tmp_path, name, words):
    link, original = place(tmp_path, "links", name), place(tmp_path, "real", name, ORIGINAL)
    for start in [link], [PGOKIT, name]:
        result = run(*start, *words, input="data", env=along(link, original), status=7)
        assert result.stdout == "".join(f"[{word}]" for word in words) + "data"
        note, own = result.stderr.splitlines()
        assert note.endswith(f"running {original}") and "does not implement" in note
        assert own == "own"


def test_no_pgokit_is_taken_for_the_original(tmp_path):
    link, second, copy = (place(tmp_path, name) for name in ("links", "second", "copy"))
    copy.unlink()
    shutil.copy(PGOKIT, copy)
    plain = place(tmp_path, "plain", script=ORIGINAL)
    plain.chmod(0o644)
    result = run(link, "sort", env=along(link, second, copy, plain, link), status=2)
    assert "does not implement sort" in result.stderr and "running" not in result.stderr
    original = place(tmp_path, "real", script=ORIGINAL)
    result = run(link, "sort", env=along(link, second, copy, plain, original), status=7)
    assert result.stderr.count("running") == 1


def test_a_script_that_leads_back_makes_no_loop(tmp_path):
    link = place(tmp_path, "links")
    back = place(tmp_path, "back", script=f'#!/bin/sh\nexec "{link}" "$@"\n')
    original = place(tmp_path, "real", script=ORIGINAL)
    assert run(link, "sort", env=along(link, back), status=2).stderr.count("running") == 1
    assert run(link, "sort", env=along(link, back, original), status=7).stdout == "[sort]"
    result = run(back, "sort", env=along(back, link, original), status=7)
    assert result.stderr.count("running") == 1


def test_an_unknown_version_is_handed_over_unless_it_was_piped(tmp_path):
    link, original = place(tmp_path, "links"), place(tmp_path, "real", script=ORIGINAL)
    options = {"env": along(link, original), "text": False}
    with store(tmp_path / "new", TOO_NEW).open("rb") as file:
        result = run(link, "merge", "-", "-o", "out", stdin=file, status=7, **options)
    assert result.stdout == b"[merge][-][-o][out]" + TOO_NEW
    result = run(link, "merge", "-", "-o", "out", input=TOO_NEW, status=2, **options)
    assert b"version 99" in result.stderr and not (tmp_path / "out").exists()


def test_other_failures_are_not_handed_over(tmp_path):
    link, original = place(tmp_path, "links"), place(tmp_path, "real", script=ORIGINAL)
    store(tmp_path / "cut", instr.raw(FUNCTIONS)[:-20])
    for words in ["merge", "cut"], ["show", "cut"], ["merge", "absent"], ["merge", "-o"]:
        assert "running" not in run(link, *words, env=along(link, original), status=2).stderr


def test_a_piped_response_file_reaches_the_original_as_words(tmp_path):
    link, original = place(tmp_path, "links"), place(tmp_path, "real", script=ORIGINAL)
    result = run(link, "@/dev/stdin", input="sort 'a b'", env=along(link, original), status=7)
    assert result.stdout == "[sort][a b]"


def test_the_real_tool_shows_a_sample_profile(tmp_path):
    link, real = place(tmp_path, "links"), tool("llvm-profdata")
    store(tmp_path / "sample", "f:10:1\n 1: 10\n")
    environment = os.environ | {"PATH": f"{link.parent}:{os.path.dirname(real)}"}
    expected = subprocess.check_output([real, "show", "--sample", "sample"], text=True)
    assert run(link, "show", "--sample", "sample", env=environment).stdout == expected


def test_response_files_are_split_as_by_llvm(tmp_path):
    for number, name in enumerate(["a b", "c'd", 'e"f', "g\\h"]):
        store(tmp_path / name, instr.text([instr.Function("f", 1, [10**number])]))
    store(tmp_path / "inner", "\"c'd\"\t'e\\\"f' g\\\\h")
    store(tmp_path / "outer",
          "\ufeffmerge\r\n--text\r\n\r\n --weighted-input=2,a\\ b @inner ".encode())
    for ours in pgokit("llvm-profdata", "@outer"), run("llvm-profdata", "@outer"):
        assert instr.parse(ours.stdout)[1] == [instr.Function("f", 1, [1112])]


@pytest.mark.parametrize("content, cause", [(b"@words", "nest over 32"),
                                            ("merge".encode("utf-16"), "UTF-16")])
def test_bad_response_files(tmp_path, content, cause):
    store(tmp_path / "words", content)
    result = pgokit("llvm-profdata", "@words", env=os.environ | {"PATH": ""}, status=2)
    assert cause in result.stderr and "words" in result.stderr


def test_a_response_file_is_not_replaced(tmp_path):
    store(tmp_path / "in", instr.text(FUNCTIONS))
    words = store(tmp_path / "words", "merge in -o words")
    pgokit("llvm-profdata", "@words", status=2)
    assert words.read_text() == "merge in -o words"
