"""Made-up pseudo probes in tests/programs/callers.s: exact counts, and damage of every kind."""
import pytest

from support.callers import PROBED, counts, spin
from support.perfdata import words
from support.probes import (RELATIVE, Node, Probe, checksum, descriptors, guid, leb, old_records,
                            record)
from support.profiles import Function, copies, parse_llvm
from support.tools import run

LOOP = 5  # the offset of inner.loop
NAMES = descriptors([*PROBED, "inlined"])


def flat(callers, *functions):
    return callers.convert(*(callers.sample("", *spin(name), times=3) for name in functions),
                           options=())


def refusal(callers):
    text = callers.toy.refusal("damaged-probes", callers.script(callers.sample("", *spin("inner"))),
                               format="llvm")
    assert str(callers.toy.path) in text and "--ignore-probes" in text
    return text


def test_only_sampled_functions_are_decoded(callers):
    result = flat(callers, "inner")
    assert parse_llvm(result.text) == {
        "inner": Function(3, 0, checksum("inner"), lines={"1": 0, "2": 3})}
    assert result.report["probes"] == {"decoded": 2, "total": 26}
    assert result.report["symbols"] == {"decoded": 1, "total": 9}


def test_stats(callers):
    stderr = callers.convert(callers.sample("inner.loop", *spin("inner")),
                             options=("--stats",)).stderr
    for text in ("read probes", "build contexts", "MiB", "decoded 1 of 9 functions and 2 of 26 "):
        assert text in stderr


def test_copies_add_up_and_discriminators_stay_apart(callers, tmp_path):
    probes = [Probe(2, LOOP + 2), Probe(2, LOOP), Probe(3, LOOP, discriminator=1 << 20)]
    result = flat(callers.with_probes(tmp_path, record(Node("inner", probes))), "inner")
    assert counts(result) == {"inner": {"2": 6, "3.1048576": 3}}


def test_an_inlined_function(callers, tmp_path):
    tree = Node("inner", [Probe(1, 4)], [(7, Node("inlined", [Probe(1, LOOP), Probe(2, 4)]))])
    subject = callers.with_probes(tmp_path, record(tree) + callers.records("main", "outer"), NAMES)
    assert parse_llvm(flat(subject, "inner").text) == {"inner": Function(
        3, 0, checksum("inner"), lines={"1": 0}, inlined={
            ("7", "inlined"): Function(3, 0, checksum("inlined"), lines={"1": 3, "2": 0})})}

    result = subject.convert(subject.sample("inner.loop outer.inner.back", *spin("inner")))
    assert counts(result) == {"outer:2 @ inner": {"7": 1}, "outer:2 @ inner:7 @ inlined": {"1": 1}}
    assert parse_llvm(result.text)["[outer:2 @ inner:7 @ inlined]"].attributes == 1


@pytest.mark.parametrize(("parts", "lines"), [
    (["inner", "inner.cold"], {"1": 0, "2": 3, "9": 3}),
    (["inner"], {"1": 0, "2": 3, "9": 0}),
    (["inner.cold"], {"1": 0, "2": 0, "9": 3}),
])
def test_a_sentinel_names_the_part_of_a_split_function(callers, tmp_path, parts, lines):
    records = callers.records() + record(Node("inner", [Probe(9, 1)]), symbol="inner.cold")
    profile = parse_llvm(flat(callers.with_probes(tmp_path, records), *parts).text)
    assert {name: function.lines for name, function in profile.items()} == {"inner": lines}


def test_probes_that_lost_their_inliner_count_only_for_a_sampled_function(callers, tmp_path):
    """As in llvm-profgen. Coroutines have such probes, and all inlined code does without -g."""
    strays = [record(Node(name, [Probe(9, LOOP)]), symbol="inner") for name in ("bare", "inlined")]
    subject = callers.with_probes(tmp_path, b"".join(strays) + callers.records(), NAMES)
    assert counts(flat(subject, "inner", "bare")) == {"inner": {"2": 3}, "bare": {"2": 3, "9": 3}}


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_records_with_one_name_the_better_fit_counts(callers, tmp_path, order):
    """The probes of a smaller static function in another file lie on instructions by chance."""
    records = [record(Node("inner", [Probe(7, LOOP)])), callers.records("inner")][::order]
    assert counts(flat(callers.with_probes(tmp_path, b"".join(records)), "inner")) == {
        "inner": {"2": 3}}


@pytest.mark.parametrize("suffix", [".cold", ".cold.1"])
def test_a_guid_without_a_descriptor_goes_by_its_symbol(callers, tmp_path, suffix):
    """https://github.com/llvm/llvm-project/issues/98127"""
    symbol = f"inner{suffix}"
    records = callers.records() + record(Node(symbol, [Probe(9, 1)]))
    subject = callers.with_probes(tmp_path, records)
    if symbol != "inner.cold":
        run("objcopy", f"--redefine-sym=inner.cold={symbol}", subject.toy.path)
    result = flat(subject, "inner", "inner.cold")
    assert (counts(result), result.findings) == ({"inner": {"2": 3, "9": 3}}, [])


def test_a_function_without_any_descriptor_is_left_out_and_counted(callers, tmp_path):
    lost = Node("unknown", [Probe(1, LOOP)], [(2, Node("inlined", [Probe(1, LOOP)]))])
    tree = Node("inner", [Probe(2, LOOP)], [(5, lost), (7, Node("inlined", [Probe(3, LOOP)]))])
    result = flat(callers.with_probes(tmp_path, record(tree), NAMES), "inner")
    assert {path: copy.lines for path, copy in copies(parse_llvm(result.text)).items()} == {
        ("inner",): {"2": 3}, ("inner", "7", "inlined"): {"3": 3}}
    assert result.findings == ["damaged-probes"] and "2 probes" in result.message


def test_absolute_addresses_run_on_through_records_that_are_not_sampled(callers, tmp_path):
    """As clang 13 to 15 write them."""
    def absolute(*functions, shift=0):
        nodes = [(callers.toy.addresses[name] + shift, callers.node(name)) for name in functions]
        return old_records(nodes)

    subject = callers.with_probes(
        tmp_path, absolute("fatal", "main", "inner") + absolute("callback", "outer"))
    assert flat(subject, "inner", "callback").text == flat(callers, "inner", "callback").text
    assert flat(subject, "inner").report["probes"]["decoded"] == 2
    assert "do not lie on" in refusal(callers.with_probes(tmp_path, absolute("inner", shift=1)))


def test_sections_larger_than_what_is_read_at_once(callers, tmp_path):
    names = [f"unsampled{number}" for number in range(20000)]
    others = b"".join(record(Node(name, [Probe(1, 0), Probe(2, 300)])) for name in names)
    subject = callers.with_probes(tmp_path, others + callers.records("inner") + others,
                                  descriptors([*names, "inner"]))
    result = flat(subject, "inner")
    assert counts(result) == {"inner": {"2": 3}}
    assert result.report["probes"] == {"decoded": 2, "total": 80002}


def nested(depth):
    node = Node("inlined", [Probe(1, LOOP)])
    for _ in range(depth - 1):
        node = Node("inlined", [], [(2, node)])
    return record(Node("inner", [], [(2, node)]))


def test_inlining_has_a_limit(callers, tmp_path):
    text = flat(callers.with_probes(tmp_path, nested(1024), NAMES), "inner").text
    assert text.count("inlined") == 1024
    assert "limit of 1024" in refusal(callers.with_probes(tmp_path, nested(1025), NAMES))


def test_sections_cut_at_any_byte(callers, tmp_path):
    tree = Node("inner", [Probe(1, 4)], [(7, Node("inlined", [Probe(1, LOOP, discriminator=300)]))])
    records, names = record(tree, symbol="inner"), descriptors(["inlined", "inner"])
    assert len(copies(parse_llvm(
        flat(callers.with_probes(tmp_path, records, names), "inner").text))) == 2
    for size in range(1, len(records)):
        assert ".pseudo_probe" in refusal(callers.with_probes(tmp_path, records[:size], names))
    for size in range(1, len(names)):
        assert ".pseudo_probe_desc" in refusal(callers.with_probes(tmp_path, records, names[:size]))


@pytest.mark.parametrize("function", ["inner", "fatal"], ids=["sampled", "skimmed"])
@pytest.mark.parametrize(("rest", "cause"), [
    (b"\1\0" + bytes([1, RELATIVE | 3, 0]), "unknown type 3"),
    (b"\1\0" + bytes([1, RELATIVE | 0x10, 0]), "unknown attribute 1"),
    (b"\1\0" + bytes([1, 0]) + words(0x1000)[:7], "a record"),
    (leb(1 << 62) + b"\0" + bytes([1, RELATIVE, 0]), "a record"),
    (b"\0" + leb(1 << 62), "a record"),
    (b"\xff" * 100, "a record"),
], ids=["type", "attribute", "cut-address", "probe-count", "callee-count", "endless-number"])
def test_a_damaged_record(callers, tmp_path, function, rest, cause):
    damaged = callers.records() + words(guid(function)) + rest
    assert cause in refusal(callers.with_probes(tmp_path, damaged))


@pytest.mark.parametrize(("names", "cause"), [
    (None, "no descriptor"),
    (descriptors(["main"]), "no descriptor"),
    (words(guid("inner"), 1) + leb(1 << 62) + b"inner", "cut short"),
    (words(guid("inner"), 1) + b"\5in\0er", "zero byte"),
    (words(guid("inner"), 1) + b"\5inmer", "hash"),
], ids=["no-section", "missing", "long-name", "zero", "changed-name"])
def test_a_damaged_descriptor(callers, tmp_path, names, cause):
    assert cause in refusal(callers.with_probes(tmp_path, callers.records(), names))


@pytest.mark.parametrize("probe", [Probe(1, LOOP + 1), Probe(1, 1000), Probe(1, -1)],
                         ids=["within-an-instruction", "after", "before"])
def test_probes_that_miss_their_instructions(callers, tmp_path, probe):
    records = record(Node("inner", [Probe(2, LOOP), probe])) + callers.records("callback")
    subject = callers.with_probes(tmp_path, records)
    assert "1 sampled function" in refusal(subject)
    result = flat(subject, "inner", "callback")
    assert counts(result) == {"callback": {"2": 3}}
    assert result.findings == ["damaged-probes"] and "50.0%" in result.message


def test_code_without_probes(callers, tmp_path):
    subject = callers.with_probes(tmp_path, callers.records("callback"))
    result = flat(subject, "inner", "callback")
    assert result.findings == ["no-probes"] and "50.0%" in result.message
    assert "-fpseudo-probe-for-profiling" in subject.toy.refusal(
        "no-probes", subject.script(subject.sample("", *spin("inner"))), format="llvm")
