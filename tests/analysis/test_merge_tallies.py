"""Many files that threads add to one sum at once, against that of the files read one by one."""
import json
import random
from collections import Counter
from pathlib import Path

import pytest
from kinds import llvm_sample
from support import instr
from support.instr import MEMOP, Function
from support.tools import pgokit, save

HOSTS = 12

pytestmark = pytest.mark.usefixtures("in_scratch")


def merged(*arguments):
    return pgokit("merge", "-o", "-", *arguments).stdout


def test_fdata_however_it_is_spelled():
    counts, missed, inputs = Counter(), Counter(), []
    spellings = ["1 f{} {:x} 1 g 0 {} {}\n"] * 9 + [
        "1 f{} {:x} 1 g 0 {} {}\r\n", " 1 f{} 0{:X} 1 g 0 {}  {} \n\n", "1 f{} {:x} 1 g 0 {}\t{}\n"]
    for host in range(HOSTS):
        rng, lines = random.Random(host), []
        for _ in range(6000):
            place = rng.randrange(50), rng.randrange(200)
            miss, count = (rng.randrange(10 ** rng.randrange(12)) for _ in range(2))
            lines.append(rng.choice(spellings).format(*place, miss, count))
            missed[place] += miss
            counts[place] += count
        inputs.append(save(f"{host}", "".join(lines).rstrip()))
    expected = "".join(f"1 f{name} {offset:x} 1 g 0 {missed[name, offset]} {counts[name, offset]}\n"
                       for name, offset in sorted(counts, key=lambda key: (str(key[0]), key[1])))
    assert merged("-j1", *inputs) == merged("-j7", *inputs) == expected


def test_fdata_is_rounded_once_for_a_record_that_repeats():
    thirds = "-w", "1/3," + save("repeats", "1 f 0 1 g 0 1 1\n" * 6)
    other = save("other", "1 e 0 1 g 0 0 4\n1 f 0 1 g 0 0 5\n")
    assert merged(*thirds) == "1 f 0 1 g 0 2 2\n"
    for jobs in "-j1", "-j3":
        assert merged(jobs, other, *thirds, *thirds) == "1 e 0 1 g 0 0 4\n1 f 0 1 g 0 4 9\n"


def test_a_repeated_fdata_record_is_one_site():
    shown = json.loads(pgokit("show", "--json", save("p", "1 f 0 1 g 0 0 2\n" * 3)).stdout)
    assert (shown["total"], shown["sites"]) == (6, 1)


def test_the_first_bad_line_of_fdata_is_named():
    good = "1 f 10 1 g 0 0 1\n" * 3
    bad = save("bad", good + "1 f zz 1 g 0 0 1\n" + good + "junk\n")
    assert "bad: line 4: expected a hexadecimal offset" in pgokit(
        "merge", "-o", "sum", save("good", good), bad, status=2).stderr


@pytest.mark.parametrize("sort", [{}, {"probes": True}, {"contexts": True}])
def test_sample_profiles_in_each_encoding(sort):
    texts, inputs = [llvm_sample.text(host, **sort) for host in range(HOSTS)], []
    for host, text in enumerate(texts):
        options = [["-f", "text"], ["-f", "llvm"], ["-f", "llvm", "--compress"]][host % 3]
        inputs.append(f"{host}")
        pgokit("merge", *options, "-o", inputs[-1], save("text", text))
    expected = merged(save("joined", "".join(texts)))
    assert merged("-j1", "-f", "text", *inputs) == merged("-j7", "-f", "text", *inputs) == expected


def runs_of_two_builds():
    """The builds have the same names, and another hash for each tenth function."""
    for host in range(HOSTS):
        rng = random.Random(host)
        yield [Function(f"f{number}", 1 + (number % 10 == 0 and host % 2),
                        [rng.choice([0, 0, 7, host]) for _ in range(1 + number % 3)],
                        {MEMOP: [[(str(rng.randrange(9)), 1)]]} if number % 7 == 0 else {})
               for number in range(300)]


def test_instrumentation_profiles_in_each_encoding():
    runs = list(runs_of_two_builds())
    encoders = [instr.raw, instr.raw, lambda functions: instr.indexed(functions, 12)]
    inputs = [save(f"{host}", encoders[host % 3](run)) for host, run in enumerate(runs)]
    expected = merged(save("joined", instr.text([each for run in runs for each in run])))
    assert merged("-j1", "-f", "text", *inputs) == merged("-j7", "-f", "text", *inputs) == expected


@pytest.mark.parametrize("kind", ["fdata", "text", "binary", "raw", "indexed"])
def test_nothing_is_kept_of_a_file_that_proves_damaged(kind):
    functions = next(runs_of_two_builds())
    pgokit("merge", "-f", "llvm", "-o", "binary", save("text", llvm_sample.text(1)))
    whole = {"fdata": b"1 f 10 1 g 0 0 1\n" * 20000, "text": Path("text").read_bytes(),
             "binary": Path("binary").read_bytes(), "raw": instr.raw(functions),
             "indexed": instr.indexed(functions, 12)}[kind]
    good, bad = save("good", whole), save("bad", whole[:-5] + b"!\n" * (kind == "text"))
    pgokit("merge", "-o", "expected", good, good)
    for jobs in "-j1", "-j3":
        report = pgokit("merge", jobs, "--keep-going", "--json", "-o", "sum", good, bad, good)
        assert [each["file"] for each in json.loads(report.stdout)["skipped"]] == [bad]
        assert Path("sum").read_bytes() == Path("expected").read_bytes()


@pytest.mark.parametrize("encode", [lambda functions: instr.raw(functions, compress=False),
                                    lambda functions: instr.indexed(functions, 12)])
def test_a_known_function_with_a_damaged_name_is_refused(encode):
    whole = encode([Function("main", 1, [1]), Function("other", 1, [0])])
    inputs = save("good", whole), save("bad", whole.replace(b"other", b"0ther"))
    assert "bad: " in pgokit("merge", "-j1", "-o", "sum", *inputs, status=2).stderr
