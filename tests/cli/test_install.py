"""`make install`, `make uninstall` and `make deb`, and using what they install."""
import os
import re
from pathlib import Path

import pytest

from support import perfdata
from support.tools import BUILD, ROOT, pgokit, run, tool
from support.toy import store

# They all set the prefix of the one build folder, so they must take turns.
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("install")]


def make(*arguments, status=0):
    inherited = "MAKEFLAGS", "PREFIX", "LIBDIR", "DESTDIR"
    done = run("make", "-C", ROOT, f"BUILD={BUILD}", *arguments, status=status,
               env={name: value for name, value in os.environ.items() if name not in inherited})
    assert not re.search("Compiling|Linking", done.stdout)
    return done


def files(folder):
    return [path for path in folder.rglob("*") if path.is_symlink() or path.is_file()]


def check_installed(prefix, libraries, toy, folder, sysroot=""):
    """`sysroot` is where a package was unpacked."""
    folder.mkdir()
    recording = store(folder / "perf.data", perfdata.file(toy.records(3)))
    converting = "convert", "-b", toy.path, "-f", "llvm", "-o", "-", recording
    expected = pgokit(*converting, text=False).stdout
    assert run(prefix / "bin/pgokit", *converting, cwd=folder, env={},
               text=False).stdout == expected

    links = prefix / "libexec/pgokit"
    names = re.search("^  (perf2bolt, .*)", pgokit("--help").stdout, re.M)[1].split(", ")
    assert {path.name: path.resolve() for path in links.iterdir()} == {
        name: prefix / "bin/pgokit" for name in names}
    run(Path("/bin/sh"), "-c", 'llvm-profgen --binary="$0" --perfdata=perf.data -o linked.prof',
        toy.path, cwd=folder, env={"PATH": links})
    assert (folder / "linked.prof").read_bytes() == expected

    assert "--format" in run("man", "-M", prefix / "share/man", "pgokit", "convert").stdout
    assert (prefix / "share/bash-completion/completions/pgokit").is_file()
    assert (prefix / "share/doc/pgokit/examples/query.c").is_file()

    flags = run("pkg-config", "--cflags", "--libs", "pgokit", env={
        "PKG_CONFIG_LIBDIR": libraries / "pkgconfig", "PKG_CONFIG_SYSROOT_DIR": sysroot}).stdout
    run("gcc", "-Wall", "-Wextra", "-Werror", prefix / "share/doc/pgokit/examples/hottest.c",
        *flags.split(), "-o", "hottest", cwd=folder)
    done = run(folder / "hottest", toy.path, "toy.prof", recording, cwd=folder,
               env={"LD_LIBRARY_PATH": libraries})
    assert (folder / "toy.prof").read_bytes() == expected
    assert sorted(done.stdout.split()[1::2]) == ["leaf", "main"]
    assert "[too-few-samples]" in done.stderr


def test_install_and_uninstall(toy, tmp_path):
    prefix = tmp_path / "prefix"
    (prefix / "bin").mkdir(parents=True)
    other = store(prefix / "bin/other", "not ours")
    make("install", f"PREFIX={prefix}")
    check_installed(prefix, prefix / "lib", toy, tmp_path / "work")
    assert (prefix / "share/zsh/site-functions/_pgokit").is_file()

    # In between, so that uninstalling cannot go by the latest installation.
    stage, absent = tmp_path / "a stage", tmp_path / "absent"
    staged = f"PREFIX={absent}", "LIBDIR=lib64", f"DESTDIR={stage}"
    make("install", *staged)
    assert not absent.exists() and len(files(stage)) == len(files(prefix)) - 1
    assert f"prefix={absent}\n" in next(stage.rglob("lib64/pkgconfig/pgokit.pc")).read_text()

    make("uninstall", f"PREFIX={prefix}")
    assert files(prefix) == [other] and not list(prefix.rglob("*pgokit*")) and files(stage)
    make("uninstall", *staged)
    assert files(stage) == []


def test_a_relative_prefix_is_refused():
    assert "absolute" in make("install", "PREFIX=here", status=2).stderr


def test_the_package(toy, tmp_path):
    tool("dpkg-shlibdeps")
    (package,) = re.findall("^Made (.*)", make("deb").stdout, re.M)
    depends = run("dpkg-deb", "--field", package, "Depends").stdout
    assert "libzydis" in depends and "libc6 (>=" in depends and "libstdc++" not in depends
    listing = run("dpkg-deb", "--contents", package).stdout.splitlines()
    assert {tuple(line.split()[:2]) for line in listing} == {
        (mode, "root/root") for mode in ("drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--", "lrwxrwxrwx")}

    root = tmp_path / "root"
    run("dpkg-deb", "--extract", package, root)
    (library,) = root.glob("usr/lib/*/libpgokit.so")
    check_installed(root / "usr", library.parent, toy, tmp_path / "work", sysroot=root)
    documents = root / "usr/share/doc/pgokit"
    for link in re.findall(r"\]\(([^)#]+)", (documents / "README.md").read_text()):
        assert (documents / link).is_file()
    assert (root / "usr/share/zsh/vendor-completions/_pgokit").is_file()
    for binary in root / "usr/bin/pgokit", library:
        headers = run("readelf", "--sections", "--dynamic", binary).stdout
        assert not re.search(r"\.debug_|\.symtab|R(UN)?PATH", headers)
    for path in files(root):
        assert f"{ROOT}/".encode() not in path.read_bytes(), path
