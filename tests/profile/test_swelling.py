"""pprof and GCC AutoFDO files that say little at great length, or are past a limit."""
import gzip
import random
from collections import Counter

import pytest

from kinds import gcc_afdo, pprof
from kinds.gcc_afdo import Function, counters, string, words
from kinds.pprof import PERIOD, field, message, varint
from support.memory import peak_mib
from support.toolbox import report, totals
from support.tools import beyond_check, pgokit

MIB = 2**20
ONE_SAMPLE = pprof.encode({("main.a+1", "main.main+2"): 1})
NAMES = ["", "f", "g", "h"]


def store_repeats(path, head, unit, times, tail=b""):
    """With gzip, whose members are read as one."""
    batch = MIB // len(unit)
    whole, rest = divmod(times, batch)
    path.write_bytes(gzip.compress(head) + gzip.compress(unit * batch, 1) * whole
                     + gzip.compress(unit * rest + tail, 1))
    return path


def afdo_start(names=NAMES):
    return (words(0x67636461, 2, 0, 0xaa000000, 0, len(names))
            + b"".join(string(name, 2) for name in names) + words(0xac000000, 0))


AFDO_END = words(0xae000000, 0, 0)
TARGET = words(7) + counters(2, 1)
LINE = words(1 << 16, 0) + counters(1)


def test_pprof_records_that_repeat_take_no_memory(tmp_path):
    beyond_check()
    sample = field(2, field(1, b"\1\2" * 8) + field(2, varint(1) + varint(PERIOD))
                   + field(3, message(1, 2)))
    unit = sample + field(13, 1) + field(12, PERIOD) + field(11, message(3, 4))
    unit += field(99, bytes(99))

    def peak(times):
        path = store_repeats(tmp_path / "in", ONE_SAMPLE, unit, times)
        memory = peak_mib("merge", "-j1", "-o", tmp_path / "out", path)
        assert totals(tmp_path / "out") == {"main.a": (times + 1) * PERIOD}
        return memory
    assert peak(200_000) < peak(10_000) + 4


@pytest.mark.parametrize("head, unit, expected", [
    (lambda n: words(n), counters(0) + words(1, 1, 0) + LINE,
     lambda n: Function("f", {(1, 0): (n, {})})),
    (lambda n: words(1) + counters(0) + words(1, n, 0), LINE,
     lambda n: Function("f", {(1, 0): (n, {})})),
    (lambda n: words(1) + counters(0) + words(1, 1, 0, 1 << 16, n) + counters(5), TARGET,
     lambda n: Function("f", {(1, 0): (5, {"g": n})})),
    (lambda n: words(1) + counters(0) + words(1, 0, n), words(3, 2, 1, 0) + LINE,
     lambda n: Function("f", {}, (((0, 3), Function("g", {(1, 0): (n, {})})),))),
], ids=["function", "line", "target", "callee"])
def test_afdo_records_that_repeat_take_no_memory(tmp_path, head, unit, expected):
    beyond_check()

    def peak(times):
        path = store_repeats(tmp_path / "in", afdo_start() + head(times), unit, times, AFDO_END)
        memory = peak_mib("merge", "-j1", "-o", tmp_path / "out", path)
        assert (tmp_path / "out").read_bytes() == gcc_afdo.encode([expected(times)], 2)
        return memory
    assert peak(500_000) < peak(20_000) + 4


@pytest.mark.parametrize("seed", range(30))
def test_afdo_records_add_up_in_any_order(tmp_path, seed):
    chance = random.Random(seed)
    sums = Counter()

    def instance(path):
        lines = chance.choices(range(4), k=chance.randrange(4))
        callees = [(chance.randrange(2), chance.randint(1, 3))
                   for _ in range(chance.randrange(4 - len(path)))]
        if chance.random() < 0.5:
            lines, callees = sorted(set(lines)), sorted(set(callees))
        sums[path, None, None] = 0
        data = words(path[-1][1], len(lines), len(callees))
        for line in lines:
            targets = chance.choices([1, 2, 3], k=chance.choice([0, 2, 40]))
            sums.update((path, line, target) for target in [None, *targets])
            data += words(line, len(targets)) + counters(1)
            data += b"".join(words(7) + counters(target, 1) for target in targets)
        return data + b"".join(words(call[0]) + instance((*path, call)) for call in callees)

    def expected(path):
        lines = {(0, line): (count, {NAMES[target]: sums[path, line, target] for target in (1, 2, 3)
                                     if sums[path, line, target]})
                 for (at, line, target), count in sums.items()
                 if at == path and line is not None and target is None}
        callees = sorted({at for at, _, _ in sums if at[:-1] == path})
        return Function(NAMES[path[-1][1]], lines,
                        tuple(((0, each[-1][0]), expected(each)) for each in callees))

    roots = [((0, chance.randint(1, 3)),) for _ in range(6)]
    (tmp_path / "in").write_bytes(afdo_start() + words(len(roots)) + b"".join(
        counters(0) + instance(root) for root in roots) + AFDO_END)
    merged = pgokit("merge", "-o", "-", tmp_path / "in", text=False).stdout
    assert merged == gcc_afdo.encode([expected(root) for root in set(roots)], 2)


@pytest.mark.parametrize("command", ["merge", "show", "coverage"])
def test_pprof_stacks_share_their_callers(tmp_path, command):
    beyond_check()

    def peak(depth):
        stacks = (bytes([1, *(1 + (n >> bit & 1) for bit in range(11))]) + b"\2" * depth
                  for n in range(2048))
        (tmp_path / "in").write_bytes(ONE_SAMPLE + b"".join(
            field(2, field(1, stack) + field(2, varint(1) + varint(PERIOD))) for stack in stacks))
        options = {"merge": ["-j1", "-o", tmp_path / "out"], "show": ["--function", "main.a"],
                   "coverage": ["-o", tmp_path / "out"]}
        return peak_mib(command, tmp_path / "in", *options[command])
    assert peak(2000) < peak(200) + 8
    if command == "merge":
        assert totals(tmp_path / "out") == {"main.a": 2049 * PERIOD}
    if command == "coverage":
        assert {"FNDA:2049,main.main", "DA:102,2049"} <= set((tmp_path / "out").read_text().split())


@pytest.mark.parametrize("head, unit, times, words_said", [
    (ONE_SAMPLE, field(1, message(1, 2)), 255, "256 sample types"),
    (ONE_SAMPLE, field(6, b"a") + field(6, b"b"), 2**20 + 9, "2097152 repeated strings"),
    (ONE_SAMPLE, field(2, field(1, b"\1" * 65537)), 1, "65536 locations in a stack"),
    (ONE_SAMPLE, field(2, field(2, b"\1" * 257)), 1, "256 values in a sample"),
    (ONE_SAMPLE, field(2, field(3, b"") * 1025), 1, "1024 labels"),
    (ONE_SAMPLE, field(4, message(9) + field(4, message(1)) * 1025), 1, "1024 inline frames"),
    (ONE_SAMPLE + b"\x32" + varint(2**40), b"a", 17 * MIB, "16 MiB in a field"),
    (afdo_start()[:20] + words(2**32 - 1), words(0), 2**21 + 9, "2097152 repeated strings"),
    (afdo_start()[:20] + words(1, 2**31), b"a", 17 * MIB, "16 MiB in a name"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_limits(tmp_path, head, unit, times, words_said):
    path = store_repeats(tmp_path / "in", head, unit, times)
    (error,) = report("show", path, status=2)["findings"]
    assert error["id"] == "limit" and f"the limit of {words_said}" in error["message"]


def test_the_deepest_stack_is_read(tmp_path):
    sample = field(2, field(1, b"\1" * 65536) + field(2, varint(1) + varint(PERIOD)))
    (tmp_path / "in").write_bytes(ONE_SAMPLE + sample)
    pgokit("merge", "-o", tmp_path / "out", tmp_path / "in")
    assert totals(tmp_path / "out") == {"main.a": 2 * PERIOD}


@pytest.mark.parametrize("head", [ONE_SAMPLE, afdo_start()], ids=["pprof", "gcc"])
def test_a_file_that_is_too_large(tmp_path, head):
    with open(tmp_path / "in", "wb") as file:
        file.write(head)
        file.truncate(2**32 + 1)
    (error,) = report("show", tmp_path / "in", status=2)["findings"]
    assert error["id"] == "limit" and "4 GiB" in error["message"]
    (tmp_path / "in").unlink()
