"""Memory follows distinct content, and what is put off for that is still added up right."""
import gzip
import json

import pytest

from kinds import bolt_yaml, gcda, iprof
from support import counts, memprof, repeats
from support.toolbox import content, finding_ids, report
from support.tools import PGOKIT, pgokit, run

# Enough that holding each would take 6 MiB or more.
TIMES = {"memprof raw": 40000, "memprof YAML sites": 100000, "iprof calls": 1200000,
         "bolt_yaml functions": 40000, "bolt_yaml calls": 140000}


def show_with_peak(path):
    """AddressSanitizer would hold on to what was freed."""
    done = run("time", "-f", "%M", PGOKIT, "show", "--json", path,
               env={"ASAN_OPTIONS": "quarantine_size_mb=0:detect_stack_use_after_return=0"})
    return json.loads(done.stdout), int(done.stderr.split()[-1]) / 1024


def refusal(path):
    (finding,) = report("show", path, status=2)["findings"]
    return f"{finding['id']}: {finding['message']}"


@pytest.mark.parametrize("name", TIMES)
def test_repeats_take_no_memory(tmp_path, name):
    profile, times = repeats.ADDED_UP[name], TIMES[name]
    _, few = show_with_peak(profile.write(tmp_path / "few", times // 20))
    shown, many = show_with_peak(profile.write(tmp_path / "many", times))
    assert shown["total"] == times * profile.worth
    assert many < few + 4


def test_a_binary_with_one_trace_takes_little_memory(tmp_path):
    path = tmp_path / "p.counts"
    path.write_bytes(counts.file(*(counts.binary(f"/{each}", b"", repeats.TRACE)
                                   for each in range(3000))))
    shown, peak = show_with_peak(path)
    assert shown["functions"] == 3000 and peak < 64


@pytest.mark.parametrize("name", ["memprof YAML records", "iprof conditionals", "bolt_yaml blocks",
                                  "bolt_yaml successors"])
def test_repeats_are_so_many_copies(tmp_path, name):
    profile, times = repeats.ADDED_UP[name], 20001
    pgokit("merge", "-o", tmp_path / "a", profile.write(tmp_path / "many", times))
    pgokit("merge", "-o", tmp_path / "b", "-w", f"{times},{profile.write(tmp_path / 'one', 1)}")
    assert content(tmp_path / "a") == content(tmp_path / "b")


@pytest.mark.parametrize("name, cause", [
    ("gcda", "two functions before here have the ident 1"), ("iprof types", "id 0 is used twice"),
    *((f"propeller {part}", "mostly repeats") for part in ("functions", "clusters", "counts"))])
def test_forbidden_repeats_are_refused_before_the_end(tmp_path, name, cause):
    assert cause in refusal(repeats.REFUSED[name]._replace(tail=b"!").write(tmp_path / "p", 20000))


def test_a_large_cluster_file_with_namesakes_is_no_repeat(tmp_path):
    path = tmp_path / "clusters"
    path.write_text("v1\n" + "".join(f"m {each}.c\nf init\nc 0 1 2\nf f{each // 2}\nc 0 1\n"
                                     for each in range(10000)))
    assert report("show", path)["total"] == 50000


def test_an_iprof_with_few_repeats_keeps_its_entries(tmp_path):
    path = tmp_path / "p.iprof"
    entries = ",".join(f'{{"ctx":"0:{each // 2}","records":[1]}}' for each in range(40000))
    path.write_text(f'{repeats.IPROF_START}"callCountProfiles":[{entries}]}}')
    assert report("show", path)["sites"] == 40000


def test_a_small_file_may_not_unpack_without_end(tmp_path):
    path = tmp_path / "p.gcda"
    plain = gcda.file(gcda.function(1, arcs=[5])) + bytes(90 << 20)
    path.write_bytes(run("zstd", input=plain, text=False).stdout)
    assert "limit: " in refusal(path) and "1000 times its size" in refusal(path)
    path.write_bytes(plain)
    assert report("show", path)["total"] == 5


def packed(path):
    size, result = path.stat().st_size, path.with_name(path.name + ".zst")
    run("zstd", "-q", "--rm", path)
    assert size > 1000 * result.stat().st_size
    return result


def test_millions_of_gcda_counters_may_be_zeros(tmp_path):
    path = tmp_path / "p.gcda"
    path.write_bytes(gcda.file(gcda.function(1, arcs=[5] + [0] * (3 << 20))))
    assert report("show", packed(path))["total"] == 5


def test_histograms_of_a_heap_profile_are_not_held(tmp_path):
    path = tmp_path / "heap"
    path.write_bytes(2 * memprof.raw({(0x1100,): 7, (0x1200,): 9}, buckets=21 << 20))
    for shown, peak in show_with_peak(path), show_with_peak(packed(path)):
        assert shown["total"] == 32 and peak < 64


def test_counters_alone_may_be_zeros(tmp_path):
    """The section is padded, for a large program of which little ran."""
    program, raw, pad = tmp_path / "program", tmp_path / "raw", tmp_path / "pad.s"
    pad.write_text(f'.section __llvm_prf_cnts,"aw"\n.zero {90 << 20}\n')
    run("clang", "-fprofile-generate", "-mllvm", "-profile-correlate=binary", pad,
        "-xc", "-", "-o", program, input="int main(void) { return 0; }")
    run(program, env={"LLVM_PROFILE_FILE": raw})
    pgokit("merge", "--correlate", program, "-o", tmp_path / "sum", packed(raw))
    assert report("show", tmp_path / "sum")["total"] == 1


def test_a_yaml_value_has_a_limit(tmp_path):
    path = tmp_path / "p.yaml"
    path.write_bytes(gzip.compress(b"---\nheader:\n  binary-name: ")
                     + 65 * gzip.compress(b"a" * (1 << 20)))
    assert "a value is longer than the limit of 64 MiB" in refusal(path)


def test_an_inline_tree_has_a_limit(tmp_path):
    profile = repeats.text(repeats.YAML_START + "    inline_tree:\n", "    - {}\n")
    assert "limit of 1048576 nodes" in refusal(profile.write(tmp_path / "p", (1 << 20) + 1))


def test_a_heap_record_may_name_its_function_last(tmp_path):
    path = tmp_path / "p.yaml"
    path.write_text(f"{repeats.HEAP_START}  - AllocSites:\n{3 * repeats.HEAP_SITE}    GUID: f\n")
    assert report("show", path)["total"] == 3


def test_damage_in_a_later_run_of_a_raw_heap_profile_has_its_offset(tmp_path):
    path, dump = tmp_path / "p", memprof.raw({(0x1100,): 1})
    path.write_bytes(2 * dump + bytes(len(dump)))
    assert f"offset {2 * len(dump):#x}: no MemProf header" in refusal(path)


def gcda_part(path, numbers):
    path.write_bytes(gcda.file(gcda.function(1, arcs=[1], topn=[(1, {numbers[0] % 7: 1})]),
                               *(gcda.function(2 + each, arcs=[1]) for each in numbers)))


def iprof_part(path, numbers):
    iprof.write(path, iprof.Profile({(iprof.CALLS, ((iprof.Method("A", f"f{each}"), 0),)): 1
                                     for each in numbers}))


def yaml_part(path, numbers):
    path.write_text(bolt_yaml.header() + repeats.YAML_FUNCTION + "".join(
        f"      - {{ bid: {each}, insns: 1, succ: [ {{ bid: 0, cnt: 1 }} ] }}\n"
        for each in numbers) + "...\n")


@pytest.mark.parametrize("write, own", [(gcda_part, 1), (iprof_part, 0), (yaml_part, 0)])
def test_small_inputs_add_to_a_large_sum(tmp_path, write, own):
    """They wait for each other, and some have the same new function."""
    parts = [range(100), *([150 - each // 2, each] for each in range(41))]
    paths = [tmp_path / str(number) / "unit" for number in range(len(parts))]
    for path, numbers in zip(paths, parts):
        path.parent.mkdir()
        write(path, numbers)
    outputs = []
    for jobs, inputs in (1, paths), (1, paths[::-1]), (3, paths):
        outputs.append(tmp_path / f"sum{len(outputs)}")
        assert finding_ids(report("merge", "-j", jobs, "-o", outputs[-1], *inputs)) == []
    shown = report("show", outputs[0])
    assert (shown["total"], shown["sites"]) == (182 + own * len(parts), 121 + own)
    assert content(outputs[0]) == content(outputs[1]) == content(outputs[2])
