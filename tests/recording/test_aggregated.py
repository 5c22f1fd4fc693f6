"""Text in which other tools have added up the samples."""
import gzip
from collections import Counter

import pytest

from support import perfdata
from support.peers import llvm_profgen, perf2bolt
from support.profiles import assert_agreement, llvm_counts, read_fdata, read_llvm
from support.programs import WORKLOAD, build, record_workload
from support.tools import convert, pgokit, shared
from support.toy import BUILD_ID, OTHER_BUILD_ID, build_toy, store, turns
from support.variants import FRAMES

ID, OTHER_ID = BUILD_ID.hex(), OTHER_BUILD_ID.hex()


class Places(dict):
    """For str.format_map."""

    def __init__(self, toy, base):
        super().__init__({label: f"{address - base:x}" for label, address in toy.addresses.items()})


def unpaired(count):
    """turns(count), from text that does not say how each line was entered."""
    return Counter({(kind.upper(), start, end): count for kind, start, end in turns(count)})


RANGES = "2\n{leaf}-{returns}:5\n{resume}-{repeat}:5\n"
BRANCHES = "3\n{calls}->{leaf}:5\n{returns}->{resume}:5\n{repeat}->{again}:5\n"


@pytest.fixture(scope="module", params=["-pie", "-no-pie"])
def any_toy(request, tmp_path_factory):
    return build_toy(tmp_path_factory.mktemp("toy"), request.param, PADDING=64)


@pytest.mark.parametrize("text", [
    "B {calls} {leaf} 5 0\nF {leaf} {returns} 5\nB {returns} {resume} 5 0\nf {resume} {repeat} 5\n"
    "B {repeat} {again} 5 0\n",
    "E cycles\nT {calls} {leaf} {returns} 5\nR {returns} {resume} {repeat} 5 0\n"
    "T {repeat} {again} -1 5\nS {leaf} 9\n",
    f"T {ID}:{{calls}} {ID}:{{leaf}} ffffffffffffffff 5\nT -1 {{leaf}} {{returns}} 5\n"
    "B {returns} {resume} 5 0\nR -3 {resume} {repeat} 2\nr {resume} {repeat} 3\n"
    f"B {{repeat}} {{again}} 5 0\nB X:0 X:0 1 0\nF {OTHER_ID}:{{leaf}} {OTHER_ID}:{{returns}} 7\n"])
def test_every_line_of_bolt(any_toy, text):
    assert any_toy.profile(text.format_map(Places(any_toy, 0))) == turns(5)


def test_each_form_has_its_own_base(any_toy):
    toy = any_toy
    by_offset = Places(toy, toy.text_address - toy.text_offset)
    assert toy.profile((RANGES + "0\n" + BRANCHES).format_map(by_offset)) == unpaired(5)
    by_page = Places(toy, toy.text_address & ~0xfff)
    assert toy.profile((RANGES + BRANCHES).format_map(by_page)) == unpaired(5)

    shifted = (RANGES + BRANCHES).format_map(Places(toy, toy.text_address + 7))
    assert "--text-base" in toy.refusal("code-mismatch", shifted)
    assert toy.profile(shifted,
                       options=("--text-base", f"{toy.text_address + 7:#x}")) == unpaired(5)


def test_simpleperf_names_its_binaries(toy):
    """https://github.com/google/autofdo/issues/175
    https://github.com/google/llvm-propeller/issues/305"""
    lists = (RANGES + "1\n{body}:4\n" + BRANCHES).format_map(Places(toy, 0))
    text = ("// Please split this file.\n" + "".join(
        f"{lists}// build_id: 0x{id}\n// {path}\n\n"
        for id, path in [(OTHER_ID, "/bin/toy"), (ID, "/renamed"), ("0" * 40, "/bin/toy")]))
    assert toy.profile(text) == unpaired(10)
    assert toy.profile(gzip.compress(("\ufeff"
                                      + text.replace("\n", "\r\n")).encode())) == unpaired(10)
    assert toy.convert(text, options=("--ip-samples",),
                       format="bolt").text == "no_lbr\n1 leaf 4 8\n"
    toy.refusal("build-id-mismatch", f"{lists}// build_id: 0x{OTHER_ID}\n// /bin/toy\n")


def test_text_adds_to_a_recording(toy):
    data = perfdata.file(toy.records(3))
    assert toy.profile(data, toy.convert(data).text) == turns(6)


@pytest.mark.parametrize(("text", "id", "words"), [
    ("B 1 2 3 0\nB 1 2 3\n", "damaged", "line 2: expected the number of mispredictions"),
    ("B 1 2 3 0\nQ 1\n", "damaged", "line 2: expected one of the letters"),
    ("F 1 x 3\n", "damaged", "line 1: expected an address"),
    ("F 1 2 3 4\n", "damaged", "expected the end of the line"),
    ("2\n1-2:3\n", "damaged", "the end of the file"),
    ("1\n1-2:3\n4-5:6\n0\n", "damaged", "line 3: expected the length of a list"),
    ("1\n1-2:3\n2\n1->2:3\n1-2:3\n", "damaged", "line 5: expected a branch"),
    ("1\n1-2:3\n1\n4:1\n", "damaged", "expected the length of a list"),
    (f"F 1000 1005 {2**48}\nF 1000 1005 1\n", "limit", "2^48"),
    ("1\n1-2:3\n0\n", "damaged", "expected a list of branches"),
    ("1\n1-2:3\n0\n0\n// build_id: 0x1011\n", "damaged", "expected the binary's name"),
    ("1\n1-2:3\n0\n0\n// /bin/other\n1\n1-2:3\n0\n0\n", "damaged", "expected the binary's name"),
    ("S 1000 3\n", "no-branch-stacks", "plain samples, and no branches\ngive convert --ip-")])
def test_bad_text(toy, text, id, words):
    assert words in toy.refusal(id, text)


def test_branches_are_not_plain_samples(toy):
    assert "leave out --ip-samples" in toy.refusal("no-samples", "F 1000 1005 1\n",
                                                   options=("--ip-samples",))


@pytest.mark.parametrize("form", ["T {calls} {leaf} {returns} 500\n",
                                  "1\n{leaf}-{returns}:500\n0\n1\n{calls}->{leaf}:500\n"])
def test_text_that_ends_within_a_count(toy, form):
    assert toy.convert(form.format_map(Places(toy, 0))[:-2]).findings == ["truncated"]


def test_text_that_names_no_binary_needs_one(toy, tmp_path):
    text = store(tmp_path / "text", "F 1000 1005 1\n")
    assert "with -b" in pgokit("convert", "--all", "-f", "bolt", "-o", tmp_path, text,
                               status=2).stderr
    assert "aggregated counts" in pgokit("doctor", text, "-b", toy.path, status=None).stdout


@pytest.mark.parametrize("flags", ["gcc -no-pie -fno-reorder-blocks-and-partition",
                                   "clang -fuse-ld=lld"])
def test_the_peers_own_text(tmp_path, flags):
    binary = build(tmp_path / "program", *flags.split(), "-O2", "-g", *FRAMES.split(), *WORKLOAD)
    data = record_workload(tmp_path / "perf.data", binary)

    def ours(format, *inputs):
        assert convert(binary, format, tmp_path / "ours", *inputs)["findings"] == []
        return tmp_path / "ours"

    expected = llvm_counts(read_llvm(ours("llvm", data)))
    text = llvm_profgen(binary, data, tmp_path / "text", "--skip-symbolization")
    assert_agreement(llvm_counts(read_llvm(ours("llvm", text))), expected, 99.9)

    text = ours("bolt-preagg", data).rename(tmp_path / "text")
    assert llvm_counts(read_llvm(ours("llvm", text))) == expected
    assert read_fdata(ours("bolt", text)) == read_fdata(ours("bolt", data))
    assert_agreement(read_fdata(ours("bolt", text)),
                     read_fdata(perf2bolt(binary, text, tmp_path / "theirs", "--pa")), 99.5)


def test_contexts_are_added_up(toy):
    lists = (RANGES + BRANCHES).format_map(Places(toy, toy.text_address))
    indented = "".join(f"  {line}\n" for line in lists.splitlines())
    result = toy.convert(f"[]\n{indented}[main:2 @ leaf]\n{indented}")
    assert (result.profile, result.findings) == (unpaired(10), ["contexts-left-out"])


def test_the_corpus_is_read_to_its_end(toy):
    result = toy.convert(shared("corpus/autofdo-text/autofdo-kernel-module.textprof"), status=2)
    assert result.findings == ["code-mismatch"] and result.report["samples"] > 10**6
