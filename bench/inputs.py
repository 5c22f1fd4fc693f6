"""The bench's inputs. Each is made when it is first needed, unless the folder has it already."""
import shutil
import subprocess
from pathlib import Path
from typing import Callable

import recordings
from support.programs import build_id
from wide import write_wide_sources

PROGRAMS = Path(__file__).resolve().parent / "programs"
PROBES = ("-g", "-fpseudo-probe-for-profiling", "-fno-omit-frame-pointer",
          "-mno-omit-leaf-frame-pointer", "-fuse-ld=lld", "-Wl,--build-id")
# Samples a second, for recordings of over a GiB in which nothing is copied.
REAL_RATE = 60000
BLOCK_MAP = ("-ffunction-sections", "-fbasic-block-address-map")


def call(*command: object, cwd: Path | None = None) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


class Inputs:
    def __init__(self, folder: Path, scratch: Path, pgokit: Path) -> None:
        self.folder, self.scratch, self.pgokit = folder, scratch, pgokit
        folder.mkdir(parents=True, exist_ok=True)

    def get(self, name: str, make: Callable[[Path], object]) -> Path:
        path = self.folder / name
        if not path.exists():
            print(f"making {path}", flush=True)
            partial = path.with_name(f"{name}.partial")
            make(partial)
            partial.rename(path)
        return path

    def program(self, source: Path) -> Path:
        """A small one of the bench's own."""
        path = self.scratch / source.stem
        if not path.exists():
            call("cc", "-O2", "-pthread", source, "-o", path)
        return path

    def record(self, name: str, *arguments: object) -> Path:
        return self.get(name, lambda path: call(self.pgokit, "record", "--software", "-o", path,
                                                *arguments))

    def jdk(self) -> Path:
        def unpack(path: Path) -> None:
            call("apt-get", "-qq", "download", "openjdk-17-jre-headless", "openjdk-17-jdk-headless",
                 "openjdk-17-dbg", cwd=self.scratch)
            for package in self.scratch.glob("openjdk-*.deb"):
                call("dpkg", "--extract", package, path)
            # The JDK links to its settings in /etc, which only an installed one has.
            for link in path.glob("usr/lib/jvm/java-17-*/**/*"):
                if link.is_symlink() and str(link.readlink()).startswith("/etc/java"):
                    settings = path / link.readlink().relative_to("/")
                    link.unlink()
                    if settings.is_file():
                        shutil.copy(settings, link)
        return self.get("jdk", unpack)

    def stripped_jvm(self) -> Path:
        return next(self.jdk().glob("usr/lib/jvm/java-17-*/lib/server/libjvm.so"))

    def compressed_jvm_debug_file(self) -> Path:
        digits = build_id(self.stripped_jvm())
        return self.jdk() / "usr/lib/debug/.build-id" / digits[:2] / f"{digits[2:]}.debug"

    def jvm(self) -> Path:
        def join(path: Path) -> None:
            call("eu-unstrip", "-o", path, self.stripped_jvm(), self.compressed_jvm_debug_file())
            call("eu-elfcompress", "--quiet", "--type=none", path)
        return self.get("libjvm.so", join)

    def record_jvm(self, name: str, rate: int) -> Path:
        java = self.stripped_jvm().parents[2] / "bin/java"
        return self.record(name, "-F", rate, "--", java, "-Xcomp", PROGRAMS / "Workload.java")

    def jvm_recording(self) -> Path:
        return self.record_jvm("jvm.data", 1500)

    def real_jvm_recording(self) -> Path:
        return self.record_jvm("jvm-real.data", REAL_RATE)

    def long_jvm_recording(self) -> Path:
        return self.get("jvm-236.data",
                        lambda path: recordings.repeat(self.jvm_recording(), path, 236))

    def js_with_probes(self) -> Path:
        duktape = Path("/usr/share/duktape")
        return self.get("js-probe", lambda path: call(
            "clang-22", "-O2", *PROBES, f"-I{duktape}", PROGRAMS / "interpret.c",
            duktape / "duktape.c", "-lm", "-o", path))

    def js_recording(self) -> Path:
        return self.record("js-probe.data", "-g", "-F", 5000, "--", self.js_with_probes(),
                           PROGRAMS / "workload.js")

    def real_js_recording(self) -> Path:
        script = self.scratch / "long.js"
        script.write_text(16 * (PROGRAMS / "workload.js").read_text())
        return self.record("js-real.data", "-g", "-F", REAL_RATE, "--", self.js_with_probes(),
                           script)

    def distinct_js_recording(self, mebibytes: float) -> Path:
        path = self.scratch / "js-distinct.data"
        recordings.recombine(self.js_recording(), path, mebibytes)
        return path

    def wide(self) -> Path:
        return self.get("wide", lambda path: call(
            "clang-22", "-O1", *PROBES, *write_wide_sources(self.scratch), "-o", path))

    def wide_recording(self) -> Path:
        return self.record("wide.data", "-g", "-F", 5000, "--", self.wide())

    def busy_wide(self) -> Path:
        return self.get("busy-wide", lambda path: call(
            "clang-22", "-O1", "-fuse-ld=lld", *BLOCK_MAP,
            *write_wide_sources(self.scratch, one_in=1), "-o", path))

    def busy_wide_recording(self) -> Path:
        return self.record("busy-wide.data", "-F", 20000, "--", self.busy_wide())
