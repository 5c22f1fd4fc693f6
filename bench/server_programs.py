"""Redis and memcached as subjects: built from Debian's sources, and loaded on loopback."""
import os
import shutil
import subprocess
from abc import ABC, abstractmethod
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from inputs import PROGRAMS, Inputs, call
from support.servers import free_port, wait_for_port

SCRIPTS = Path(__file__).resolve().parents[1] / "scripts"


def quietly(*command: object, cwd: Path) -> None:
    result = subprocess.run([str(word) for word in command], cwd=cwd, capture_output=True,
                            text=True)
    if result.returncode != 0:
        raise SystemExit(f"{' '.join(result.args)} failed:\n{result.stderr[-4000:]}")


def unpack_debian_source(package: str, target: Path, release: str = "bookworm",
                         patched: bool = True) -> None:
    quietly(SCRIPTS / "unpack-debian-source", package, target, release,
            *["--skip-patches"] * (not patched), cwd=Path.cwd())


class Server(ABC):
    name: str

    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs

    @abstractmethod
    def make(self, folder: Path, flags: str, link_flags: str) -> Path:
        """Builds in a copy of the source, and gives the program."""

    @abstractmethod
    def arguments(self, port: int) -> tuple[object, ...]:
        ...

    @abstractmethod
    def load(self, port: int, requests: int) -> None:
        ...

    def build(self, output: Path, *flags: str) -> Path:
        source = self.inputs.get(f"{self.name}-source",
                                 lambda path: unpack_debian_source(self.name, path))
        # One folder for all builds, since a profile names static functions by their files.
        folder = self.inputs.scratch / f"{self.name}-build"
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(source, folder, symlinks=True)
        compiling = " ".join(("-O2", "-g", "-w", *flags))
        linking = " ".join(("-fuse-ld=lld", "-Wl,--emit-relocs,--build-id", *flags))
        return Path(shutil.copy(self.make(folder, compiling, linking), output))

    def kept(self, variant: str, *flags: str) -> Path:
        """A build that does not depend on pgokit, and so is made once."""
        return self.inputs.get(f"{self.name}-{variant}", lambda path: self.build(path, *flags))

    @contextmanager
    def running(self, *command: object) -> Iterator[int]:
        """Gives the port. `command` ends with a build of the server."""
        port = free_port()
        words = [str(word) for word in (*command, *self.arguments(port))]
        with subprocess.Popen(words, cwd=self.inputs.scratch, stdout=subprocess.DEVNULL) as process:
            try:
                wait_for_port(port)
                yield port
            finally:
                process.terminate()


class Redis(Server):
    name = "redis"
    COMMANDS = "set", "get", "incr", "lpush", "lpop", "sadd", "hset", "zadd"

    def make(self, folder: Path, flags: str, link_flags: str) -> Path:
        quietly("make", "-j2", "redis-server", "CC=clang-22", "MALLOC=libc",
                f"CFLAGS={flags} -I/usr/include/liblzf", f"LDFLAGS={link_flags} -llzf",
                cwd=folder / "src")
        return folder / "src/redis-server"

    def arguments(self, port: int) -> tuple[object, ...]:
        return "--bind", "127.0.0.1", "--port", port, "--save", ""

    def load(self, port: int, requests: int) -> None:
        call("redis-benchmark", "-h", "127.0.0.1", "-p", port, "-q", "-r", 10000,
             "-n", requests // len(self.COMMANDS), "-t", ",".join(self.COMMANDS))


class Memcached(Server):
    name = "memcached"

    def make(self, folder: Path, flags: str, link_flags: str) -> Path:
        quietly("./configure", "--disable-docs", "--disable-coverage", "CC=clang-22",
                f"CFLAGS={flags}", f"LDFLAGS={link_flags}", cwd=folder)
        quietly("make", "-j2", "memcached", cwd=folder)
        return folder / "memcached"

    def arguments(self, port: int) -> tuple[object, ...]:
        return "-l", "127.0.0.1", "-p", port, "-t", 4, *(("-u", "root") if os.geteuid() == 0
                                                         else ())

    def load(self, port: int, requests: int) -> None:
        call(self.inputs.program(PROGRAMS / "load_memcached.c"), port, requests)
