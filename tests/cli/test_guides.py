"""Runs the `sh` blocks of each page of docs/guides, and checks what the page promises."""
import os
import re
import shutil
import zipfile
from pathlib import Path

import pytest

from kinds import iprof
from support import java, perfdata
from support.conda import conda_tool
from support.gcc import gcc_tool
from support.kernels import EVENT, MODULE_BASE, SIZE, TEXT
from support.kernel_runs import SLIDE, Workload, recording
from support.programs import PROGRAMS, build_id
from support.toolbox import report
from support.tools import BUILD, LLVM, ROOT, run, tool

GUIDES = ROOT / "docs" / "guides"
HOT_CALLEES = {"revenue", "is_large", "sum"}

pytestmark = pytest.mark.slow


class Reader:
    """Someone with a shell in a copy of examples/."""

    def __init__(self, folder):
        self.folder = Path(shutil.copytree(ROOT / "examples", folder / "examples"))
        self.path = [BUILD, LLVM]

    def needs(self, *tools):
        """Tools are named as for `run`."""
        for each in tools:
            if isinstance(each, Path):
                self.path.append(each.parent)
            else:
                tool(each)

    def shell(self, script, status=0):
        path = os.pathsep.join([*map(str, self.path), os.environ["PATH"]])
        settings = {"PATH": path, "CGO_ENABLED": "0", "GOTOOLCHAIN": "local", "GOPROXY": "off",
                    "GOGC": "400"}  # so that Go's runtime is rebuilt sooner
        result = run("bash", "-euxo", "pipefail", "-c", script, cwd=self.folder,
                     env=os.environ | settings, status=status, timeout=1800)
        return result.stdout + result.stderr

    def follow(self, guide):
        blocks = re.findall(r"(?ms)^```sh\n(.*?)^```$", (GUIDES / f"{guide}.md").read_text())
        said = self.shell("".join(blocks))
        # The number of samples follows the speed of the machine.
        assert set(re.findall(r"(?m)^(?:warning|error) \[(.*?)\]", said)) <= {"too-few-samples"}
        return said

    def read(self, name):
        return (self.folder / name).read_text()

    def assert_same_output(self, *programs):
        assert len({run(self.folder / name).stdout for name in programs}) == 1

    def stale_share(self, profile, binary):
        return report("doctor", self.folder / profile, "-b", self.folder / binary)["stale"]["share"]


@pytest.fixture
def reader(tmp_path):
    return Reader(tmp_path)


def test_clang(reader):
    reader.needs("clang")
    reader.follow("clang")
    assert set(re.findall(r"Promote indirect call to (\w+)",
                          reader.read("remarks.txt"))) == HOT_CALLEES
    reader.assert_same_output("query", "query-pgo")


def test_csspgo(reader):
    reader.needs("clang")
    assert "by pseudo probe, pre-inlined" in reader.follow("csspgo")
    inlined = re.findall(r"'_ZL(\d+)(\w+)\S*' inlined into .*: preinliner",
                         reader.read("remarks.txt"))
    assert {name[:int(length)] for length, name in inlined} == HOT_CALLEES
    assert reader.stale_share("query.prof", "query-pgo") == 0
    reader.assert_same_output("query", "query-pgo")


def test_bolt(reader):
    reader.needs("clang", "llvm-bolt")
    reader.follow("bolt")
    log = reader.read("bolt.log")
    assert int(re.findall(r"(\d+) out of \d+ functions .* non-empty execution", log)[0]) >= 4
    assert "enabling relocation mode" in log and "possibly stale" not in log
    assert int(re.findall(r"(\d+) out of \d+ functions", reader.read("next.log"))[0]) >= 4
    for profile in "query.yaml", "query.prof":
        assert reader.stale_share(profile, "query") == 0
    reader.assert_same_output("query", "query-bolt", "query-next-bolt")


def test_propeller(reader):
    reader.needs("clang", "ld.lld")
    reader.follow("propeller")
    order = reader.read("query_ld_profile.txt").split()
    assert len(order) > 4 and set(order) <= set(reader.read("symbols.txt").split())
    assert reader.stale_share("query_cc_profile.txt", "query-propeller") == 0
    reader.assert_same_output("query", "query-propeller")


def test_order(reader):
    reader.needs("clang", "ld.lld", "ld.gold")
    reader.follow("order")
    own = run("llvm-nm", "--just-symbol-name", "--defined-only", reader.folder / "query.o").stdout
    order = [name for name in reader.read("query.order").split() if name in own.split()]
    assert len(order) >= 4
    assert [name for name in reader.read("symbols.txt").split() if name in order] == order
    reader.assert_same_output("query", "query-lld", "query-graph", "query-bfd", "query-gold")


@pytest.mark.parametrize("toolchain", ["debian", "conda"])
def test_gcc(reader, toolchain):
    gcc = gcc_tool(toolchain, "gcc")
    reader.needs(gcc)
    release = run(gcc, "-dumpversion").stdout.strip().split(".")[0]
    assert f"the profile is for GCC {release}," in reader.follow("gcc")
    assert set(re.findall(r"direct call \S+ => (\w+)", reader.read("remarks.txt"))) == HOT_CALLEES
    reader.assert_same_output("query", "query-pgo")


def test_rust(reader):
    """Debian's rustc has no profiling runtime."""
    reader.needs(conda_tool("rustc"))
    reader.follow("rust")
    remarks = reader.read("remarks.txt")
    assert re.search(r"Promote indirect call to \S*Large\S* with count 4096000 ", remarks)
    assert "mismatch" not in remarks
    call = reader.read("query.rs").splitlines().index("        if filter.keeps(price) {") + 1
    assert re.search(rf"query\.rs:{call}:.*Applied [1-9]\d+ samples", reader.read("samples.txt"))
    reader.assert_same_output("query", "query-pgo", "query-autofdo", "target/release/query")
    assert re.search(rf"query\.rs:{call}:.*Applied [1-9]\d+ samples", reader.read("cargo.log"))


def test_builds(reader):
    reader.needs("clang", "cmake", "make")
    reader.follow("builds")
    for log in "make.log", "cmake.log":
        assert set(re.findall(r"Promote indirect call to (\w+)", reader.read(log))) == HOT_CALLEES
    reader.assert_same_output("query", "first/query", "second/query")


def test_go(reader):
    reader.needs(conda_tool("go"))
    reader.follow("go")
    assert ("PGO devirtualizing interface call chosen.keeps to large.keeps"
            in reader.read("remarks.txt"))


def test_kernel(reader, tmp_path):
    """The flags are those of the kernel's scripts/Makefile.autofdo."""
    flags = ("-fdebug-info-for-profiling", "-mllvm", "-enable-fs-discriminator=true",
             "-mllvm", "-improved-fs-discriminator=true")
    work = Workload(tmp_path, "clang", *flags)
    (reader.folder / "fs").mkdir()
    shutil.copy(work.kernel, reader.folder)
    shutil.copy(work.module, reader.folder / "fs")
    module = "/lib/modules/6.13/work-load.ko.xz"
    recording(reader.folder / "perf.data",
              [perfdata.kernel_mmap(TEXT + SLIDE, SIZE, event=EVENT),
               perfdata.module_mmap(MODULE_BASE, SIZE, module, event=EVENT)],
              work.at(TEXT + SLIDE) + work.at(MODULE_BASE),
              [(name, bytes.fromhex(build_id(binary)))
               for name, binary in [("[kernel.kallsyms]", work.kernel), (module, work.module)]])
    reader.follow("kernel")
    totals = [report("show", path)["total"] for path in (reader.folder / "profiles").iterdir()]
    assert totals == [report("show", reader.folder / "kernel.prof")["total"] / 2] * 2
    remarks = run("clang", "-O2", "-g", *flags, "-fprofile-sample-use=kernel.prof", "-c",
                  "-Rpass=sample-profile-inline", PROGRAMS / "workload.c", cwd=reader.folder).stderr
    assert "to match profiling context" in remarks


def test_graalvm(reader, tmp_path):
    classes = java.compile_classes(tmp_path / "classes")
    with zipfile.ZipFile(reader.folder / "app.jar", "w") as jar:
        for path in classes.rglob("*.class"):
            jar.write(path, path.relative_to(classes))
    for name, method, calls in ("web", java.GUARDED, 2000), ("batch", java.FOLDED, 50000):
        iprof.write(reader.folder / f"{name}.iprof",
                    iprof.Profile({(iprof.CALLS, ((method, 0),)): calls}, methods={java.PICK}))
    reader.follow("graalvm")
    calls = re.findall(r"FNDA:(\d+),.*(guarded|folded|pick)", reader.read("app.info"))
    assert {name: int(count) for count, name in calls} == {
        "guarded": 150000, "folded": 50000, "pick": 0}


def test_memprof(reader):
    reader.needs("clang++", "ld.lld")
    said = reader.follow("memprof")
    assert re.findall(r"MemProf (\w+) context", reader.read("build.log")).count("cold") == 1
    assert "\n64 allocations were cold" in said


def test_ci(reader):
    reader.needs("clang")
    reader.follow("ci")
    reader.shell("sh pgo-gate 10000 price small maximum", status=1)
    assert report("overlap", reader.folder / "query.prof",
                  reader.folder / "today.prof")["overlap"] < 85
    (reader.folder / "query.c").write_text(reader.read("query.c").replace("scan(", "search("))
    assert "error [stale-profile]" in reader.shell("sh pgo-gate 10000", status=1)


@pytest.mark.parametrize("page", sorted(GUIDES.glob("*.md")), ids=lambda page: page.stem)
def test_no_command_escapes_the_tests_unmarked(page):
    blocks = re.findall(r"(?ms)^```(\w*)\n(.*?)^```$", page.read_text())
    for language, text in blocks:
        assert language in ("sh", "console")
        assert {line.startswith("$ ") for line in text.splitlines()} == {language == "console"}
    if page.stem != "README":
        assert f"test_{page.stem}" in globals()
        assert f"]({page.name})" in (GUIDES / "README.md").read_text()
