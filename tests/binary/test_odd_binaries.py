"""Code and debug information that stop other converters. The rest must still be converted."""
import pytest

from support import perfdata, tools
from support.peers import llvm_profgen, perf2bolt
from support.perfdata import EVENT
from support.profiles import parse_llvm, read_fdata, read_llvm
from support.programs import build, record_workload, sections
from support.tools import run
from support.toy import PID, build_toy, load_toy, store

USER_ATTRIBUTE = 0x3ff0

# The code of each form of DWARF 5, and of GNU's and LLVM's own, with a value as gas writes it.
FORMS = {
    0x01: ".quad -1", 0x03: ".short 2, -1", 0x04: ".long 4, -1", 0x05: ".short -1",
    0x06: ".long -1", 0x07: ".quad -1", 0x08: '.asciz "text"', 0x09: ".uleb128 200; .skip 200, 9",
    0x0a: ".byte 1, -1", 0x0b: ".byte -1", 0x0c: ".byte 1", 0x0d: ".sleb128 -300",
    0x0e: ".long -1", 0x0f: ".uleb128 300", 0x10: ".long -1", 0x11: ".byte -1", 0x12: ".short -1",
    0x13: ".long -1", 0x14: ".quad -1", 0x15: ".uleb128 300", 0x16: ".byte 0x16, 0x05; .short -1",
    0x17: ".long -1", 0x18: ".byte 1, 0x9c", 0x19: "", 0x1a: ".uleb128 300", 0x1b: ".uleb128 300",
    0x1c: ".long -1", 0x1d: ".long -1", 0x1e: ".quad -1, -1", 0x1f: ".long -1", 0x20: ".quad -1",
    0x21: "", 0x22: ".uleb128 300", 0x23: ".uleb128 300", 0x24: ".quad -1", 0x25: ".byte -1",
    0x26: ".short -1", 0x27: ".skip 3, 9", 0x28: ".long -1", 0x29: ".byte -1", 0x2a: ".short -1",
    0x2b: ".skip 3, 9", 0x2c: ".long -1", 0x1f01: ".uleb128 300", 0x1f02: ".uleb128 300",
    0x1f20: ".long -1", 0x1f21: ".long -1", 0x2001: ".uleb128 300; .long -1",
}
IMPLICIT_CONST = 0x21


def convert(toy, format="llvm-text", **options):
    return toy.convert(perfdata.file(toy.records(3)), format=format, **options)


def test_every_form_is_stepped_over(toy, tmp_path):
    """https://github.com/google/autofdo/issues/177"""
    abbreviations = [f".uleb128 {USER_ATTRIBUTE}, {form}" + "; .sleb128 -300" * (
        form == IMPLICIT_CONST) for form in FORMS]
    result = convert(build_toy(tmp_path, abbreviations="\n".join(abbreviations),
                               values="\n".join(FORMS.values())))
    assert (result.text, result.findings) == (convert(toy).text, [])


@pytest.mark.parametrize(("damage", "cause"), [
    ({"abbreviations": f".uleb128 {USER_ATTRIBUTE}, 0x7e"}, "form 0x7e is unknown"),
    ({"LEAF_VERSION": 9}, "DWARF version 9 is unknown"),
    ({"abbreviations": f".uleb128 {USER_ATTRIBUTE}, 0x04", "values": ".long -1"}, "cut short"),
    ({"abbreviations": ".byte 0x31, 0x13", "values": ".long 9999"}, ".debug_info"),
    ({"abbreviations": ".byte 0x31, 0x13", "values": ".long 29"}, "circle"),
    ({"abbreviations": ".byte 0x6e, 0x0e", "values": ".long 9999"}, ".debug_str"),
], ids=["form", "version", "block", "reference", "circle", "string"])
def test_a_damaged_unit_is_skipped_and_counted(tmp_path, damage, cause):
    """https://github.com/google/autofdo/issues/196"""
    result = convert(build_toy(tmp_path, **damage))
    assert result.findings == ["damaged-debug-info"]
    assert cause in result.message and " 1 unit" in result.message
    assert {name: function.lines for name, function in parse_llvm(result.text).items()} == {
        "main": {"1": 0, "2": 0, "3": 3, "4": 0}}


def test_a_damaged_line_table_is_named(toy, tmp_path):
    """https://github.com/google/autofdo/issues/112"""
    table = store(tmp_path / "table", b"\x08\0\0\0" + b"\xff" * 8)
    run("objcopy", f"--update-section=.debug_line={table}", toy.path, tmp_path / "toy")
    data = perfdata.file(toy.records(3))
    assert ".debug_line" in toy.refusal("damaged-debug-info", data, binary=tmp_path / "toy",
                                        format="llvm")
    assert convert(toy, "bolt", binary=tmp_path / "toy").text == convert(toy, "bolt").text


def test_a_line_table_of_a_newer_version_is_named(toy, tmp_path):
    table = tmp_path / "table"
    run("objcopy", f"--dump-section=.debug_line={table}", toy.path, tmp_path / "toy")
    store(table, table.read_bytes()[:4] + b"\6" + table.read_bytes()[5:])
    run("objcopy", f"--update-section=.debug_line={table}", toy.path, tmp_path / "toy")
    assert "DWARF version 6" in toy.refusal("damaged-debug-info", perfdata.file(toy.records(3)),
                                            binary=tmp_path / "toy", format="llvm")


def test_a_linked_debug_file_with_zdebug_sections(toy, tmp_path):
    """https://github.com/google/autofdo/issues/63
    https://github.com/google/autofdo/issues/167"""
    padded = build_toy(tmp_path, abbreviations=f".uleb128 {USER_ATTRIBUTE}, 0x04",
                       values=".long 600000; .skip 600000")
    debug = tmp_path / "toy.debug"
    run("objcopy", "--only-keep-debug", "--compress-debug-sections=zlib-gnu", padded.path, debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", padded.path)
    assert ".zdebug_info" in sections(debug)
    for format in "bolt", "llvm-text":
        assert convert(padded, format).text == convert(toy, format).text


def test_missing_dwo_files_are_one_warning_with_their_share(tmp_path):
    """https://github.com/llvm/llvm-project/pull/68019"""
    for name in "one", "two":
        source = store(tmp_path / f"{name}.c", f"void {name}(void) {{}}\n")
        build(tmp_path / f"{name}.o", "gcc", "-c", "-O1", "-g", "-gsplit-dwarf",
              "-fcf-protection=none", source)
        (tmp_path / f"{name}.dwo").unlink()
    toy = build_toy(tmp_path, "one.o", "two.o")
    # Each of the two is a lone return, and makes one straight line to the toy's six.
    visits = [EVENT.sample(PID, 2, toy.branches(f"leaves {name}", f"{name} resume"))
              for name in ("one", "two")]
    result = toy.convert(perfdata.file([*toy.records(3), *visits]), format="llvm-text")
    assert result.findings == ["missing-dwo"]
    assert result.message.startswith("25.0% of") and "2 units" in result.message
    assert parse_llvm(result.text).keys() == {"main", "leaf"}


@pytest.mark.parametrize("format", ["bolt", "llvm-text"])
def test_code_that_was_not_sampled_is_not_decoded(toy, tmp_path, format):
    """https://github.com/facebookarchive/BOLT/issues/73"""
    result = convert(build_toy(tmp_path, DATA_BETWEEN=1), format)
    assert (result.text, result.findings) == (convert(toy, format).text, [])


@pytest.mark.parametrize("format", ["bolt", "llvm-text"])
def test_data_within_a_sampled_function(toy, tmp_path, format):
    """https://github.com/facebookarchive/BOLT/issues/97"""
    result = convert(build_toy(tmp_path, DATA_WITHIN=1), format)
    assert result.findings == ["undecodable-code"]
    lost = set(convert(toy, format).text.splitlines()) - set(result.text.splitlines())
    assert lost <= {"1 leaf 2 1 leaf 4 0 3", "1 leaf 4 1 leaf 6 0 3"}  # its fall-throughs at most


@pytest.mark.parametrize("format", ["bolt", "llvm-text"])
def test_control_flow_that_cannot_be_recovered(toy, tmp_path, format):
    """A jump to anywhere, and one into the middle of an instruction of another function.

    https://github.com/facebookarchive/BOLT/issues/4
    https://github.com/facebookarchive/BOLT/issues/263"""
    store(tmp_path / "wild.s", """
        .globl wild; .type wild, @function
        wild: jmp *(%rax, %rbx, 8)
        stray: jz main + 1
        .size wild, . - wild
        .section .note.GNU-stack
    """)
    odd = build_toy(tmp_path, "wild.s")
    visit = EVENT.sample(PID, 2, odd.branches("wild stray"))
    result = odd.convert(perfdata.file([*odd.records(3), visit]), format=format)
    assert set(result.text.splitlines()) - set(convert(toy, format).text.splitlines()) == (
        {"1 wild 0 1 wild 3 0 1"} if format == "bolt" else set())
    assert set(convert(toy, format).text.splitlines()) <= set(result.text.splitlines())


def test_the_c_library_within_a_static_binary(tmp_path):
    """Its assembly, and the stubs through which it picks a routine for the processor.

    https://github.com/llvm/llvm-project/issues/62730
    https://github.com/llvm/llvm-project/issues/83114"""
    source = store(tmp_path / "static.c", """
        #include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        int main(int count, char **words) {
            char text[64];
            size_t total = 0;
            for (int i = 400 * atoi(words[1]); i > 0; i--) {
                snprintf(text, sizeof(text), "%d %s %g", i, "and", i / 7.0);
                total += strlen(text);
            }
            return total == 0;
        }
    """)
    binary = build(tmp_path / "static", "gcc", "-O1", "-fno-builtin", "-static", source)
    data = record_workload(tmp_path / "perf.data", binary)
    report = tools.convert(binary, "bolt", tmp_path / "out", data)
    assert report["findings"] == []
    targets = {edge.target for edge in read_fdata(tmp_path / "out")}
    assert any("printf" in name for name in targets) and any("strlen" in name for name in targets)


def test_an_assembly_function_of_two_names_goes_by_the_last(tmp_path):
    """As in LLVM's tools."""
    source = store(tmp_path / "alias.s", """
        .globl main; .type main, @function; .type last, @function
        main: last: nop
        repeat: jmp main
        .size main, . - main; .size last, . - last
    """)
    run("gcc", "-g", "-nostdlib", "-Wl,-e,main", source, "-o", tmp_path / "alias")
    toy = load_toy(tmp_path / "alias")
    data = perfdata.file([toy.mmap(), EVENT.sample(PID, 2, toy.branches("repeat main") * 2)])
    theirs = llvm_profgen(toy.path, store(tmp_path / "data", data), tmp_path / "theirs")
    ours = parse_llvm(toy.convert(data, format="llvm-text").text)
    assert ours["last"].lines == read_llvm(theirs)["last"].lines != {}


@pytest.mark.parametrize("flags", ["-fPIE -pie", "-fno-PIE -no-pie"])
def test_cases_of_a_switch_without_a_bounds_check(tmp_path, flags):
    program = build(tmp_path / "tails", "clang", "-O2", *flags.split(), "tails.c")
    data = record_workload(tmp_path / "perf.data", program, stops=20)
    tools.convert(program, "bolt", tmp_path / "ours", data)
    ours, theirs = ({edge for edge in read_fdata(path)
                     if edge.source == edge.target == "add_tail/1"}
                    for path in (tmp_path / "ours", perf2bolt(program, data, tmp_path / "theirs")))
    assert ours == theirs and len(ours) >= 7
