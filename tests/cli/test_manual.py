"""The man pages in man, and Tab in bash and zsh. --help is the reference."""
import os
import pty
import re
import select
import shlex
import subprocess

import pytest

from support.tools import BUILD, TIMEOUT, pgokit, run, tool

# `make install` writes the pages again.
pytestmark = pytest.mark.xdist_group("install")

MANUAL = BUILD / "src/cli/manual"
ENVIRONMENT = {"PATH": os.environ["PATH"], "TERM": "dumb", "LC_ALL": "C.UTF-8"}


def commands():
    listed = pgokit("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    return [line.split()[0] for line in listed.splitlines()]


def long_options(command):
    return re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", pgokit(command, "--help").stdout, re.M)


def page(name):
    done = run("man", "--warnings=w", "--local-file", MANUAL / "man1" / f"{name}.1",
               env=ENVIRONMENT | {"MANWIDTH": "200"})
    assert done.stderr == ""
    return " ".join(done.stdout.split())


def test_the_pages_say_all_that_help_does():
    main = page("pgokit")
    assert len(commands()) >= 8 and "perf2bolt, llvm-profgen" in main
    for command in commands():
        assert f"pgokit-{command}(1)" in main
        text = page(f"pgokit-{command}").lower()
        for line in pgokit(command, "--help").stdout.splitlines():
            wanted = re.sub("^(Usage|Options|Examples):", "", line)
            assert " ".join(wanted.lower().split()) in text
    assert f"pgokit-show - {pgokit('show', '--help').stdout.splitlines()[0]}".lower() in run(
        "lexgrog", MANUAL / "man1/pgokit-show.1").stdout.lower()


class Shell:
    """An interactive shell. Ctrl-T prints the line that is being typed, and clears it."""

    SETUP = {
        "bash": f"""source '{MANUAL}/pgokit'; bind 'set show-all-if-ambiguous on'
            bind 'set page-completions off'; bind 'set completion-query-items 0'
            bind -x '"\\C-t": echo "<""<$READLINE_LINE>"">"; READLINE_LINE='""",
        "zsh": f"""fpath=('{MANUAL}' $fpath); autoload -U compinit; compinit -uD; LISTMAX=999
            show() {{ print -r -- "<""<$BUFFER>"">"; BUFFER= }}; zle -N show
            bindkey -e; bindkey '^T' show; unsetopt list_ambiguous"""}

    def __init__(self, name, folder):
        self.terminal, theirs = pty.openpty()
        plain = ["--norc", "--noprofile"] if name == "bash" else ["--no-rcs"]
        self.process = subprocess.Popen(
            [tool(name), *plain, "-i"], stdin=theirs, stdout=theirs, stderr=theirs, cwd=folder,
            env=ENVIRONMENT | {"HISTFILE": "", "COLUMNS": "200", "LINES": "200"},
            start_new_session=True)
        os.close(theirs)
        setup = folder.parent / f"setup.{name}"
        setup.write_text(self.SETUP[name] + "\nPS1='<''<ready>''>'\n")
        self.type(f"source '{setup}'\n", "<<ready>>")
        self.type("PS1=; echo '<''<set>''>'\n", "<<set>>")

    def type(self, keys, ending):
        os.write(self.terminal, keys.encode())
        screen = b""
        while ending.encode() not in screen:
            assert select.select([self.terminal], [], [], TIMEOUT)[0], screen
            screen += os.read(self.terminal, 65536)
        return screen.decode()

    def press_tab(self, words):
        """What the words became, and the words that were listed."""
        listed, line = self.type(f"pgokit {words}\t\x14", ">>").split("<<")
        return line.split(">>")[0].removeprefix("pgokit ").strip(), set(listed.split())

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.terminal)


@pytest.fixture(scope="module", params=["bash", "zsh"])
def shell(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param) / "work"
    (folder / "symbols").mkdir(parents=True)
    for name in "server.prof", "two words.data":
        (folder / name).touch()
    shell = Shell(request.param, folder)
    yield shell
    shell.close()


@pytest.mark.parametrize(("typed", "completed"), [
    ("conv", "convert"), ("--vers", "--version"), ("perf2", "perf2bolt"),
    ("perf2bolt se", "perf2bolt server.prof"),
    ("convert --ignore-b", "convert --ignore-build-id"),
    ("convert -f pp", "convert -f pprof"), ("convert --format=pp", "convert --format=pprof"),
    ("doctor x --format bolt-p", "doctor x --format bolt-preagg"),
    ("merge -f bolt-", "merge -f bolt-yaml"),
    ("convert -b se", "convert -b server.prof"),
    ("merge --output=se", "merge --output=server.prof"),
    ("convert -b a -b se", "convert -b a -b server.prof"),
    ("convert --debug-dir s", "convert --debug-dir symbols/"),
    ("convert -j se", "convert -j se"),
    ("show tw", r"show two\ words.data"), ("show --json se", "show --json server.prof"),
    ("merge -w 3,se", "merge -w 3,server.prof"), ("merge -w 3,tw", r"merge -w 3,two\ words.data"),
    ("merge -w 3,sy", "merge -w 3,symbols/"),
    ("memprof d", "memprof dump"), ("memprof --top 5 m", "memprof --top 5 match"),
    ("memprof --top=5 m", "memprof --top=5 match"),
    ("memprof dump se", "memprof dump server.prof"),
    ("record -- sha256su", "record -- sha256sum"),
    ("record -F 9 sha256su", "record -F 9 sha256sum"),
    ("record -- ./x se", "record -- ./x server.prof"),
    ("record ./x --softw", "record ./x --softw")])
def test_completion(shell, typed, completed):
    assert shlex.split(shell.press_tab(typed)[0]) == shlex.split(completed)


def test_everything_is_offered(shell):
    assert set(commands()) <= shell.press_tab("")[1]
    for command in commands():
        assert {*long_options(command), "--help"} <= shell.press_tab(f"{command} --")[1]
    remedy = pgokit("convert", "-b", "x", "-f", "x", "-o", "x", "x", status=2).stderr
    formats = remedy.split("choose one of")[1].replace(",", " ").split()
    assert "llvm" in formats and set(formats) <= shell.press_tab("convert -f ")[1]
