"""The kernel and its modules, on stand-ins. `make bench` does the same on Debian's kernel."""
import shutil
from collections import Counter

import pytest

from support import perfdata
from support.kernels import EVENT, MODULE_BASE, SIZE, TEXT, link
from support.kernel_runs import SLIDE, Workload, recording
from support.peers import llvm_profgen
from support.perfdata import Branch
from support.profiles import assert_agreement, llvm_counts, read_fdata, read_llvm
from support.programs import PROGRAMS, build, labels
from support.tools import convert, pgokit, run
from support.toy import OTHER_BUILD_ID, store


BUILDS = {"gcc": ("gcc", "-gdwarf-5"), "gcc-sections": ("gcc", "-gdwarf-4", "-ffunction-sections"),
          "clang": ("clang", "-fdebug-info-for-profiling", "-ffunction-sections", "-gz=zlib")}


@pytest.fixture(scope="module")
def workloads(tmp_path_factory):
    made = {}

    def get(name):
        if name not in made:
            made[name] = Workload(tmp_path_factory.mktemp("kernel"), *BUILDS[name])
        return made[name]
    return get


@pytest.fixture
def workload(workloads):
    return workloads("gcc")


pytestmark = pytest.mark.xdist_group("kernel")


def profile(binary, data, folder, *options, format="llvm-text"):
    report = convert(binary, format, folder / "profile", data, *options)
    assert report["findings"] == []
    return (folder / "profile").read_text()


@pytest.mark.parametrize("name", BUILDS)
def test_kernel_and_module_agree_with_llvm_profgen(workloads, name, tmp_path):
    """https://github.com/llvm/llvm-project/issues/99373
    https://github.com/google/autofdo/pull/264"""
    work = workloads(name)
    slid = work.as_kernel(tmp_path / "slid", SLIDE)
    ours = profile(work.kernel, slid, tmp_path)
    theirs = read_llvm(llvm_profgen(work.kernel, slid, tmp_path / "theirs", "--kernel"))
    assert len(theirs) > 4
    assert_agreement(llvm_counts(read_llvm(tmp_path / "profile")), llvm_counts(theirs), 99.9)
    assert profile(work.kernel, work.as_kernel(tmp_path / "unslid", 0), tmp_path) == ours
    module_data = work.as_module(tmp_path / "module")
    assert profile(work.module, module_data, tmp_path) == ours
    assert (profile(work.module, module_data, tmp_path, format="bolt")
            == profile(work.kernel, slid, tmp_path, format="bolt"))


def test_the_kernel_is_known_by_its_id_or_its_pseudo_name(workload, tmp_path):
    """https://github.com/llvm/llvm-project/issues/151368"""
    renamed = shutil.copy(workload.kernel, tmp_path / "image")
    data = workload.as_kernel(tmp_path / "listed", SLIDE)
    expected = profile(renamed, data, tmp_path)
    assert profile(renamed, workload.as_kernel(tmp_path / "unlisted", SLIDE, False),
                   tmp_path) == expected
    script = run("perf", "script", "--show-mmap-events", "-F", "ip,brstack", "-i", data).stdout
    assert profile(renamed, store(tmp_path / "script", script), tmp_path) == expected


@pytest.mark.parametrize("name", ["[work_load]", "/lib/modules/work-load.ko.zst"])
def test_a_module_is_known_by_its_name(workload, tmp_path, name):
    assert (profile(workload.module, workload.as_module(tmp_path / "a", name, False), tmp_path)
            == profile(workload.module, workload.as_module(tmp_path / "b"), tmp_path))


def test_a_module_with_a_debug_file(workload, tmp_path):
    stripped, debug = tmp_path / "work-load.ko", tmp_path / "debug"
    run("objcopy", "--strip-debug", workload.module, stripped)
    run("objcopy", "--only-keep-debug", workload.module, debug)
    data = workload.as_module(tmp_path / "data")
    assert (profile(stripped, data, tmp_path, "--debug-file", debug)
            == profile(workload.module, data, tmp_path))


def refusal(binary, data, folder, format="llvm"):
    finding = convert(binary, format, folder / "profile", data, status=2)["findings"][0]
    return finding["id"], finding["message"] + finding["fix"]


def test_refusals(workload, tmp_path):
    data, stacks = tmp_path / "data", workload.at(TEXT + SLIDE)
    for mappings in [], [perfdata.kernel_mmap(0, 2**64 - 1, event=EVENT)]:
        id, text = refusal(workload.kernel, recording(data, mappings, stacks), tmp_path)
        assert id == "unmapped" and "kptr_restrict" in text

    mappings = [perfdata.kernel_mmap(TEXT + SLIDE, SIZE, event=EVENT)]
    recording(data, mappings, stacks, [("/boot/vmlinux", OTHER_BUILD_ID)])
    assert refusal(workload.kernel, data, tmp_path)[0] == "build-id-mismatch"
    id, text = refusal(workload.kernel, workload.folder / "user.data", tmp_path)
    assert id == "binary-not-sampled" and ":k" in text

    assert refusal(workload.module, workload.as_module(data, shift=3),
                   tmp_path)[0] == "code-mismatch"
    assert refusal(workload.module, workload.as_module(data), tmp_path, "bolt-preagg")[0] == "usage"
    id, text = refusal(store(tmp_path / "a.ko.xz", b"\xfd7zXZ\0"), data, tmp_path)
    assert id == "not-elf" and "uncompressed" in text


def test_doctor_and_all_know_of_modules(workload, tmp_path):
    data = workload.as_module(tmp_path / "data")
    assert "work-load.ko.xz" in pgokit("doctor", data, "-b", workload.module, status=None).stdout
    pgokit("convert", "--all", "--symfs", workload.folder, "-f", "llvm-text", "-o",
           tmp_path / "out", data, workload.as_kernel(tmp_path / "kernel", SLIDE))
    assert {path.name: path.read_text() for path in (tmp_path / "out").iterdir()} == dict.fromkeys(
        ["vmlinux.prof", "work-load.ko.prof"], profile(workload.module, data, tmp_path))


class Patched:
    def __init__(self, folder, is_kernel=True, alternative_size=14):
        self.folder, self.is_kernel = folder, is_kernel
        part = folder / "patched_code.ko"
        run("as", PROGRAMS / "patched.s", "-o", part,
            f"--defsym=ALTERNATIVE_SIZE={alternative_size}",
            *["--defsym=KERNEL=1"] * is_kernel)
        linked = link(part, TEXT if is_kernel else MODULE_BASE, folder / "vmlinux")
        self.path, self.labels = linked if is_kernel else part, labels(linked)

    def address(self, place):
        label, _, offset = place.partition("+")
        return self.labels[label] + int(offset or 0) + SLIDE * self.is_kernel

    def convert(self, *pairs, symbol="_text", status=0):
        """The edges of BOLT's profile, by their labels, and the findings."""
        mapping = (perfdata.kernel_mmap(self.address(symbol), SIZE, symbol, EVENT) if self.is_kernel
                   else perfdata.module_mmap(MODULE_BASE, SIZE, "[patched_code]", event=EVENT))
        stack = [Branch(*map(self.address, pair.split())) for pair in pairs]
        report = convert(self.path, "bolt", self.folder / "out",
                         recording(self.folder / "data", [mapping], [stack]), status=status)
        names = {address: label for label, address in sorted(self.labels.items())}
        edges = Counter() if status else read_fdata(self.folder / "out")
        return ({f"{names[self.labels[edge.source] + edge.source_offset]} "
                 f"{names[self.labels[edge.target] + edge.target_offset]}" for edge in edges},
                [finding["id"] for finding in report["findings"]])


@pytest.mark.parametrize("is_kernel", [True, False])
@pytest.mark.parametrize("alternative_size", [12, 13, 14])
def test_patched_code_does_not_derail(tmp_path, is_kernel, alternative_size):
    edges, findings = Patched(tmp_path, is_kernel, alternative_size).convert(
        "leaves main", "retpoline leaf", "returns retpoline+2", "alternative leaf",
        "returns alternative+5", "static leaf", "returns after", "fixed unusual", "leaves main",
        "key unusual", "leaves main")
    assert findings == []
    assert edges == {"off retpoline", "retpoline leaf", "alternative leaf", "static leaf",
                     "fixed unusual", "key unusual"}


def test_the_rest_of_the_code_is_still_checked(tmp_path):
    patched = Patched(tmp_path)
    assert patched.convert("static leaf", "returns after",
                           "leaves main")[1] == ["impossible-ranges"]
    assert patched.convert("fixed leaf", "returns after", status=2)[1] == ["code-mismatch"]


def test_a_mapping_that_starts_at_stext(tmp_path):
    assert Patched(tmp_path).convert("fixed unusual", "leaves main", symbol="_stext") == (
        {"fixed unusual"}, [])


def test_text_that_was_decoded_with_an_unrelocated_module(tmp_path):
    source = store(tmp_path / "module.s", """
        .globl caller, callee
        caller: bl callee; bl imported; ret
        callee: ret
        .section .modinfo, "a"; .asciz "name=arm"
    """)
    module = build(tmp_path / "arm.ko", "clang", "--target=aarch64-linux-gnu", "-c", source)
    text = store(tmp_path / "text", "1\n0-0:5\n0\n2\n0->0:5\n4->4:5\n")
    assert profile(module, text, tmp_path, "--text-base", "ffffffffc0000000", format="bolt") == (
        "1 caller 0 1 callee 0 0 5\n1 caller 4 0 [unknown] 0 0 5\n")
