"""Real programs for `pgokit optimize`, from Debian's packages: how to get, build and load each."""
import os
import shlex
import shutil
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Literal

from inputs import PROGRAMS, Inputs, call
from server_programs import unpack_debian_source
from support.conda import conda_tool

CRATES = Path("/usr/share/cargo/registry")
GO_PACKAGES = Path("/usr/share/gocode/src")
CLANG = {"CC": "clang-22", "CXX": "clang++-22"}


@dataclass
class Program:
    source: Path
    compiler: Literal["gcc", "clang", "rustc", "go"]
    train: list[str]
    bench: str
    # A shell command that builds `output` as the project's users would, with $FLAGS added.
    by_hand: str
    output: str
    options: tuple[str, ...] = ()
    environment: dict[str, str] = field(default_factory=dict)

    def with_environment(self, *command: object) -> tuple[object, ...]:
        return "env", *(f"{name}={value}" for name, value in self.environment.items()), *command


def quote(path: Path) -> str:
    return shlex.quote(str(path))


def debian_source(inputs: Inputs, package: str) -> Path:
    return inputs.get(f"{package}-source", lambda path: unpack_debian_source(package, path))


def written(name: str) -> str:
    return quote(PROGRAMS / name)


def generated(inputs: Inputs, name: str) -> str:
    return quote(inputs.get(name, lambda path: call(PROGRAMS / "write_load.py", name, path)))


def joined(inputs: Inputs, name: str, files: list[Path]) -> str:
    return quote(inputs.get(name, lambda path: path.write_bytes(
        b"".join(each.read_bytes() for each in sorted(files)))))


def path_with(tool: str) -> str:
    return f"{conda_tool(tool).parent}:{os.environ['PATH']}"


def lua(inputs: Inputs) -> Program:
    # Debian's patches compile every file four times, through libtool.
    source = inputs.get("lua5.4-upstream-source",
                        lambda path: unpack_debian_source("lua5.4", path, patched=False))
    return Program(
        source, "gcc",
        train=[f"{{}} {written('ledger.lua')}"], bench=f"{{}} {written('routes.lua')}",
        by_hand='make -j2 MYCFLAGS="$FLAGS" MYLDFLAGS="$FLAGS"', output="src/lua",
        options=("--binary", "lua"), environment={"CC": "gcc"})


def mujs(inputs: Inputs) -> Program:
    """Its Makefile overrides CFLAGS, and strips the program."""
    return Program(
        debian_source(inputs, "mujs"), "clang",
        train=[f"{{}} {written('library.js')}"], bench=f"{{}} {written('formulas.js')}",
        by_hand='XCFLAGS="$FLAGS" LDFLAGS="$FLAGS" make -j2', output="build/release/mujs",
        options=("--binary", "mujs"), environment=CLANG)


def brotli(inputs: Inputs) -> Program:
    source = debian_source(inputs, "brotli")
    code = joined(inputs, "brotli-code.txt", list(source.glob("c/dec/*.[ch]")))
    more = joined(inputs, "brotli-more-code.txt", list(source.glob("c/*/*.[ch]")))
    events = generated(inputs, "events.json")
    return Program(
        source, "clang",
        train=[f"{{}} -c -q 11 {code}",
               f"for q in 2 5 9; do {{}} -c -q $q {more} | {{}} -d || exit; done"],
        bench=f"{{}} -c -q 10 -w 18 {events}",
        by_hand='CFLAGS="$FLAGS" cmake -B out -DCMAKE_BUILD_TYPE=Release && '
                "cmake --build out -j2 --target brotli", output="out/brotli",
        options=("--binary", "brotli"), environment=CLANG)


def write_cargo_home(home: Path, source: Path, place: Path) -> None:
    """Offline, with Debian's crates. `place` is where `home` will be."""
    shutil.copytree(CRATES, home / "crates", ignore_dangling_symlinks=True)
    # Cargo looks up what only the tests need, which Debian has in other versions. None is compiled.
    manifest = tomllib.loads((source / "Cargo.toml").read_text())
    for name, need in manifest["dev-dependencies"].items():
        version = ".".join((*need["version"].split("."), "0")[:3])
        crate = home / "crates" / f"{name}-{version}"
        if not crate.exists():
            (crate / "src").mkdir(parents=True)
            (crate / "src/lib.rs").touch()
            (crate / ".cargo-checksum.json").write_text('{"files": {}}')
            (crate / "Cargo.toml").write_text(f'package = {{name="{name}", version="{version}"}}')
    (home / "config.toml").write_text('net.offline = true\n'
                                      'source.crates-io.replace-with = "debian"\n'
                                      f'source.debian.directory = "{place / "crates"}"\n')


def pulldown_cmark(inputs: Inputs) -> Program:
    # Debian's package of a crate is its source.
    source = inputs.get("pulldown-cmark-source",
                        lambda path: shutil.copytree(next(CRATES.glob("pulldown-cmark-0*")), path))
    home = inputs.get("cargo-home",
                      lambda path: write_cargo_home(path, source, path.with_suffix("")))
    manual = generated(inputs, "manual.md")
    return Program(
        source, "rustc",
        train=[f"for round in 1 2 3 4 5 6 7 8; do {{}} <{manual} || exit; done"],
        bench=f"{{}} --enable-tables --enable-footnotes --enable-strikethrough --enable-tasklists "
              f"<{generated(inputs, 'tracker.md')}",
        by_hand='RUSTFLAGS="$FLAGS" cargo build --release', output="target/release/pulldown-cmark",
        environment={"PATH": path_with("rustc"), "CARGO_HOME": str(home)})


def entry_point(inputs: Inputs, name: str, folder: Path, pattern: str, copies: int) -> str:
    """Of a large project, made of copies of a small one."""
    def write(path: Path) -> None:
        for copy in range(copies):
            shutil.copytree(folder, path / str(copy), symlinks=True)
        (path / "index.js").write_text("".join(
            f'export * as part{number} from "./{file.relative_to(path)}";\n'
            for number, file in enumerate(sorted(path.glob(f"*/{pattern}")))))
    return quote(inputs.get(name, write) / "index.js")


def esbuild(inputs: Inputs) -> Program:
    source = debian_source(inputs, "golang-github-evanw-esbuild")
    # Offline: a go.mod outside the source points at Debian's copy of its one dependency.
    module = inputs.get("esbuild.mod", lambda path: path.write_text(
        (source / "go.mod").read_text() +
        f"replace golang.org/x/sys => {GO_PACKAGES}/golang.org/x/sys\n"))
    scripts = entry_point(inputs, "esbuild-scripts", source / "scripts", "*-api-tests.js", 25)
    library = entry_point(inputs, "esbuild-library", source / "lib/shared", "*.ts", 25)
    bundle = "{} --bundle --platform=node --log-level=error"
    return Program(
        source, "go",
        train=[f"{bundle} --minify --sourcemap=inline '--external:*/esbuild' {scripts}"],
        # One thread, since the times of two vary with whatever else runs.
        bench=f"GOMAXPROCS=1 {bundle} --target=es2016 --format=esm {library}",
        by_hand="go build $FLAGS ./cmd/esbuild", output="esbuild",
        environment={"PATH": path_with("go"), "GOFLAGS": f"-modfile={module}", "GOPROXY": "off",
                     "GOTOOLCHAIN": "local", "CGO_ENABLED": "0"})


def redis(inputs: Inputs) -> Program:
    load = f"{written('load-redis')} {{}}"
    # A plain `make` would also build the clients and jemalloc.
    make = 'make -j2 -C src redis-server CC="$CC" MALLOC=libc'
    return Program(
        debian_source(inputs, "redis"), "clang",
        train=[f"{load} redis-benchmark -q -c 4 -P 64 -r 10000 -n 40000 "
               "-t set,get,incr,lpush,lpop,sadd,hset,zadd",
               f"{load} redis-cli --pipe <{generated(inputs, 'shop.resp')}"],
        bench=f"{load} redis-cli --pipe <{generated(inputs, 'game.resp')}",
        by_hand=f'CFLAGS="$CFLAGS $FLAGS" LDFLAGS="$LDFLAGS $FLAGS" {make}',
        output="src/redis-server", options=("--build", make, "--binary", "src/redis-server"),
        environment=CLANG | {"CFLAGS": "-I/usr/include/liblzf", "LDFLAGS": "-llzf"})


SUBJECTS: dict[str, Callable[[Inputs], Program]] = {
    "lua": lua, "mujs": mujs, "brotli": brotli, "pulldown-cmark": pulldown_cmark,
    "esbuild": esbuild, "redis": redis}
