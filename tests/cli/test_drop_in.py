"""Other tools' command lines give what the native commands give, and what those tools give."""
import os
import re
import shlex
import shutil

import pytest

from support import instr, perfdata
from support.chains import write_script
from support.profiles import assert_agreement, llvm_counts, read_fdata, read_llvm
from support.programs import PROGRAMS, WORKLOAD, build, record_workload
from support.toolbox import counters, finding_ids, report, totals
from support.tools import PGOKIT, ROOT, convert, pgokit, run
from support.toy import OTHER_BUILD_ID, build_toy, store
from support.variants import FRAMES

NAMES = ["perf2bolt", "llvm-profgen", "create_llvm_prof", "create_gcov", "merge-fdata",
         "llvm-profdata", "generate_propeller_profiles", "profile_merger"]
ALONE = os.environ | {"PATH": ""}  # so that nothing is handed over


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """`app` is GCC's, with perf.data; `probed` is clang's, with call chains in chains.data."""
    folder = tmp_path_factory.mktemp("inputs")
    flags = "-O2", "-g", *FRAMES.split(), *WORKLOAD
    app = build(folder / "app", "gcc", "-fno-reorder-blocks-and-partition", *flags)
    probed = build(folder / "probed", "clang", "-fpseudo-probe-for-profiling", *flags)
    data = record_workload(folder / "perf.data", app)
    write_script(record_workload(folder / "chains.data", probed, call_chains=True),
                 folder / "chains.txt")
    for name in "a.out", "data.binary":
        shutil.copy(app, folder / name)
    shutil.copy(data, folder / "second.data")
    run("objcopy", "--only-keep-debug", app, folder / "app.debug")
    run("objcopy", "--strip-debug", app, folder / "stripped")
    # A sample profile is called .profraw in Clang's build.
    for format, name in [("bolt", "a.fdata"), ("bolt", "b.fdata"), ("bolt-preagg", "preagg"),
                         ("llvm", "sample.profraw"), ("llvm-text", "sample.txt"),
                         ("llvm-unsymbolized", "ranges"), ("gcc", "a.fda")]:
        convert(app, format, folder / name, data)
    (folder / "raw").mkdir()
    counters(folder / "raw/a", {("hot", 1): [5, 2], ("never", 2): [0, 0]})
    counters(folder / "raw/b", {("hot", 1): [1, 1], ("rare", 3): [0, 1]})
    store(folder / "list", "raw/a\n3,raw/b\n")
    store(folder / "traced",
          ":ir\n:temporal_prof_traces\n1\n1\n1\nf,g\nf\n1\n1\n5\n\ng\n1\n1\n2\n")
    store(folder / "junk", "no profile")
    (folder / "links").mkdir()
    for name in NAMES:
        for suffix in "", "-22":
            (folder / "links" / (name + suffix)).symlink_to(PGOKIT)
    return folder


def output_of(inputs, path, program, line):
    """Runs a command line that writes to OUT, or else to standard output."""
    with path.with_suffix(".stdout").open("wb") as stdout:
        run(program, *shlex.split(line.replace("OUT", str(path))), cwd=inputs, stdout=stdout,
            env=None if isinstance(program, str) else ALONE)
    return path if "OUT" in line else path.with_suffix(".stdout").rename(path)


APP, PROBED = "convert -b app perf.data -f", "convert -b probed chains.txt -f"
PROFGEN = "llvm-profgen --binary=app --perfdata=perf.data"
CSSPGO = "llvm-profgen --binary probed --perfscript chains.txt -o OUT"

# The original takes these too.
SHARED_LINES = {
    "perf2bolt -p perf.data -o OUT app": f"{APP} bolt",
    "perf2bolt app --perfdata=perf.data -o=OUT -strict=0 --aggregate-only --ignore-build-id "
    "--profile-format=fdata -pid 0 -ba=false": f"{APP} bolt",
    "perf2bolt app -p perf.data -o OUT -nl": f"{APP} bolt --ip-samples",
    "perf2bolt --pa -p preagg app -o OUT": "convert -b app preagg -f bolt",
    f"{PROFGEN} -o OUT": f"{APP} llvm",
    f"{PROFGEN} --output OUT -format text --use-md5 --populate-profile-symbol-list":
        f"{APP} llvm-text",
    f"{PROFGEN} --output=OUT --format=binary --use-md5=false": f"{APP} llvm",
    "llvm-profgen --binary stripped --debug-binary app.debug --up ranges -o OUT": f"{APP} llvm",
    CSSPGO: f"{PROBED} llvm --lto",
    f"{CSSPGO} --ignore-stack-samples --use-dwarf-correlation":
        f"{PROBED} llvm --ignore-call-chains --ignore-probes",
    f"{CSSPGO} --csspgo-preinliner=0 --gen-cs-nested-profile=false --csprof-merge-cold-context=0 "
    "--compress-recursion=-1 --csprof-max-context-depth 2 --infer-missing-frames=0":
        f"{PROBED} llvm --no-preinliner --full-contexts --no-merge-cold --context-depth 2 "
        "--no-tail-calls",
    "merge-fdata a.fdata b.fdata": "merge a.fdata b.fdata",
    "merge-fdata a.fdata -q -o OUT b.fdata": "merge a.fdata b.fdata",
    "llvm-profdata merge -o OUT raw": "merge -f llvm-instr raw",
    "llvm-profdata merge -sparse raw/a raw/b --output=OUT -j 1 --instr --binary":
        "merge -f llvm-instr --sparse raw",
    "llvm-profdata merge --text --weighted-input=2,raw/a -weighted-input 3,raw/b --num-threads=0":
        "merge -f llvm-instr-text -w 2,raw/a -w 3,raw/b",
    "llvm-profdata merge -f list -o OUT": "merge -f llvm-instr @list",
    "llvm-profdata merge --failure-mode=all junk raw -o OUT": "merge -f llvm-instr raw",
    "llvm-profdata merge --sample --sparse sample.txt -o OUT": "merge -f llvm sample.txt",
    "llvm-profdata merge --sample --text sample.profraw sample.txt -o OUT":
        "merge -f llvm-text -w 2,sample.txt",
}
LINES = SHARED_LINES | {
    "perf2bolt app -p perf.data -o OUT --profile-format=yaml": f"{APP} bolt-yaml",
    "perf2bolt app -p perf.data -o /dev/null -w OUT": f"{APP} bolt-yaml",
    "perf2bolt app -p perf.data -o OUT -w /dev/null": f"{APP} bolt",
    "perf2bolt app -p perf.data,second.data -o OUT --spe": f"{APP} bolt second.data",
    "perf2bolt app -p perf.data --basic-events=true -o OUT": f"{APP} bolt --ip-samples",
    f"{PROFGEN} --kernel -o OUT --use-md5 --populate-profile-symbol-list=1 --trim-cold-profile":
        f"{APP} llvm --md5 --symbol-list --trim-cold",
    f"{PROFGEN} -o OUT --skip-symbolization --format=text": f"{APP} llvm-unsymbolized",
    f"{PROFGEN} -o OUT --format=text --skip-symbolization --skip-symbolization=0":
        f"{APP} llvm-text",
    f"{CSSPGO} --csprof-merge-cold-context --csprof-max-cold-context-depth=2 "
    "--compress-recursion=0 --csspgo-preinliner=0 --csspgo-preinliner":
        f"{PROBED} llvm --lto --merge-cold --cold-frames 2 --compress-recursion 0",
    "create_llvm_prof --out OUT": f"{APP} llvm-text",
    "create_llvm_prof --binary=app --profile=second.data --format=extbinary --out=OUT "
    "--prof_sym_list --logtostderr --use_lbr --ignore_build_id": f"{APP} llvm --symbol-list",
    "create_llvm_prof -gcov=OUT --format binary --profiler=text --profile ranges "
    "--noprof_sym_list": f"{APP} llvm",
    "create_llvm_prof --out=OUT --nouse_lbr": f"{APP} llvm-text --ip-samples",
    "create_llvm_prof --binary=probed --profile=chains.txt --out=OUT":
        f"{PROBED} llvm-text --ignore-call-chains --ignore-probes",
    "create_gcov -binary app -gcov OUT -profile perf.data -gcov_version 2":
        f"{APP} gcc --gcc-version 2",
    "create_gcov --gcov=OUT --gcov-version=0x1 --use_lbr=false":
        f"{APP} gcc --gcc-version 1 --ip-samples",
    "profile_merger a.fda a.fda --output_file OUT -gcov_version 2":
        "merge --gcc-version 2 -w 2,a.fda",
    "llvm-profdata merge -o OUT sample.profraw sample.txt": "merge -f llvm -w 2,sample.txt",
}


@pytest.mark.parametrize("line", LINES)
def test_a_line_gives_the_native_profile(inputs, tmp_path, line):
    expected = output_of(inputs, tmp_path / "native", PGOKIT, f"{LINES[line]} -o OUT").read_bytes()
    name, words = line.split(" ", 1)
    for number, way in enumerate([(PGOKIT, line), (inputs / "links" / name, words),
                                  (inputs / "links" / f"{name}-22", words)]):
        assert output_of(inputs, tmp_path / str(number), *way).read_bytes() == expected


@pytest.mark.parametrize("line", SHARED_LINES)
def test_the_original_takes_the_line_and_agrees(inputs, tmp_path, line):
    assert_agrees_with_original(inputs, tmp_path, line)


def assert_agrees_with_original(inputs, tmp_path, line):
    name, words = line.split(" ", 1)
    ours = output_of(inputs, tmp_path / "ours", PGOKIT, line)
    theirs = output_of(inputs, tmp_path / "theirs", name, words)
    if words.startswith(("show", "order")):
        shown = [re.sub("# Warning.*\n", "", path.read_text()) for path in (ours, theirs)]
        assert shown[0] == shown[1] != ""
        return
    formats = [report("show", path)["format"] for path in (ours, theirs)]
    assert formats[0] == formats[1] or "--format=binary" in line
    if name in ("merge-fdata", "llvm-profdata"):
        assert totals(ours) == totals(theirs)
    elif name == "llvm-profgen":
        assert_agreement(llvm_counts(read_llvm(ours)), llvm_counts(read_llvm(theirs)), 98)
    elif "-nl" in line or "yaml" in line:
        assert report("overlap", ours, theirs)["overlap"] > 99
    else:
        assert_agreement(read_fdata(ours), read_fdata(theirs), 99)


PLACEHOLDERS = {"PROFRAW": "raw/a raw/b", "DIR": "raw", "PROFDATA": "traced", "LIST": "list",
                "SAMPLES": "sample.profraw sample.txt", "FDATA": "a.fdata b.fdata",
                "AFDO": "a.fda a.fda", "BINARY": "app", "PERF": "perf.data", "N": "2"}
# LLVM 22 wants --sample and a recording of a real kernel, and its YAML has no counts with -ba.
# AutoFDO's tools are in no package.
WITHOUT_ORIGINAL = {
    "perf2bolt BINARY --aggregate-only --profile-format=yaml -ba -p PERF -o OUT":
        f"{APP} bolt-yaml --ip-samples",
    "llvm-profdata merge -o OUT SAMPLES": "merge -f llvm -w 2,sample.txt",
    "llvm-profgen --kernel --binary=BINARY --perfdata=PERF -o OUT": f"{APP} llvm",
    "create_llvm_prof --binary=BINARY --profile=PERF --format=extbinary --out=OUT": f"{APP} llvm",
    "create_gcov -binary BINARY -gcov OUT -profile PERF -gcov_version N":
        f"{APP} gcc --gcc-version 2",
    "profile_merger AFDO --output_file OUT -gcov_version N": "merge --gcc-version 2 -w 2,a.fda"}


def documented_lines():
    """All but Propeller's, which test_propeller.py runs on a kernel with a map of its blocks."""
    table = (ROOT / "docs/drop-in.md").read_text().split("## Projects")[1].split("\n## ")[0]
    lines = re.findall(r"^\|.*\| `([^`]+)` \|$", table, re.M)
    assert len(lines) > 15 and set(WITHOUT_ORIGINAL) <= set(lines)
    return sorted({line for line in lines if "propeller" not in line})


@pytest.mark.parametrize("line", documented_lines())
def test_the_projects_lines(inputs, tmp_path, line):
    filled = re.sub(r"\b[A-Z]+\b", lambda word: PLACEHOLDERS.get(word[0], word[0]), line)
    if line not in WITHOUT_ORIGINAL:
        assert_agrees_with_original(inputs, tmp_path, filled)
        return
    native = output_of(inputs, tmp_path / "native", PGOKIT, f"{WITHOUT_ORIGINAL[line]} -o OUT")
    assert output_of(inputs, tmp_path / "ours", PGOKIT, filled).read_bytes() == native.read_bytes()


@pytest.mark.parametrize(("line", "words"), [
    ("perf2bolt app -p perf.data -o OUT --itrace=l64", "implement --itrace"),
    ("perf2bolt app -p perf.data -o OUT --ba=perhaps", "true or false"),
    ("perf2bolt app probed -p perf.data -o OUT", "'probed' belongs to no option"),
    ("perf2bolt -p perf.data -o OUT", "no binary"),
    ("perf2bolt app -o OUT", "--perfdata is not given"),
    ("perf2bolt app -o OUT -p", "-p needs a value"),
    ("perf2bolt app -p perf.data -o OUT --pid 1", "no samples of process 1"),
    (f"{PROFGEN} -o OUT --pid=1", "no samples of process 1"),
    (f"{PROFGEN} -o list --dwp list", "list is"),
    (f"{PROFGEN} -o OUT --format gcc", "implement --format gcc"),
    (f"{PROFGEN} -o OUT --update-total-samples", "implement --update-total-samples"),
    (f"{PROFGEN} -o OUT --nouse-md5", "implement --nouse-md5"),
    ("create_llvm_prof --out=OUT --format=propeller", "--propeller_symorder is not given"),
    ("create_llvm_prof --out=OUT --profiler=prefetch", "implement --profiler=prefetch"),
    ("create_llvm_prof --out=OUT --use_lbr false", "'false' belongs to no option"),
    ("create_llvm_prof --out=OUT --binary=probed", "has no file with the build id"),
    ("create_gcov --gcov=OUT --gcov_version=12", "implement --gcov_version=12"),
    ("create_gcov --gcov=OUT --nobinary", "implement --nobinary"),
    ("create_gcov --gcov=OUT --profile=junk", "junk"),
    ("merge-fdata -o OUT", "no profile"),
    ("llvm-profdata show --sample sample.txt -o OUT", "implement --sample"),
    ("llvm-profdata merge raw -o OUT --remapping-file=list", "implement --remapping-file"),
    ("llvm-profdata merge raw junk -o OUT --failure-mode=any", "junk"),
    ("llvm-profdata merge raw -o list --profiled-binary list", "list is"),
    ("llvm-profdata merge --sparse sample.txt -o OUT", "--sparse is for"),
    ("llvm-profdata merge --instr sample.txt -o OUT", "--instr is for"),
    ("llvm-profdata merge --sample raw -o OUT", "--sample is for"),
    ("llvm-profdata merge raw -o OUT --gcc", "'gcc' is no format")])
def test_refusals(inputs, tmp_path, line, words):
    result = pgokit(*line.replace("OUT", str(tmp_path / "out")).split(), cwd=inputs, status=2,
                    env=ALONE)
    assert words in result.stderr and not list(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "option"), zip(NAMES, [
    "--basic-events", "--perfscript", "--prof_sym_list", "--gcov_version", "-o=", "--sparse"]))
def test_help_and_version(inputs, name, option):
    assert name in pgokit("--help").stdout
    assert option in run(inputs / "links" / name, "--help").stdout
    assert "pgokit" in run(inputs / "links" / name, "--version").stdout


def test_create_gcov_has_its_own_default_files(inputs, tmp_path):
    for name in "data.binary", "perf.data":
        shutil.copy(inputs / name, tmp_path)
    pgokit("create_gcov", cwd=tmp_path)
    convert(inputs / "app", "gcc", tmp_path / "native", inputs / "perf.data")
    assert (tmp_path / "fbdata.afdo").read_bytes() == (tmp_path / "native").read_bytes()


@pytest.mark.parametrize("has_samples", [True, False])
@pytest.mark.parametrize("options", [[], ["-gcov_version", 2]])
def test_create_gcov_lets_a_bootstrap_go_on(inputs, tmp_path, toy, options, has_samples):
    empty, full = tmp_path / "empty", tmp_path / "full"
    data = store(tmp_path / "other.data", perfdata.file(toy.records(3 * has_samples)))
    result = pgokit("create_gcov", "-binary", inputs / "app", "-profile", data, "-gcov", empty,
                    *options)
    assert "warning: the profile is empty" in result.stderr
    assert not run("gcc", "-O2", f"-fauto-profile={empty}", "-c", PROGRAMS / "machine.c",
                   cwd=tmp_path).stderr
    convert(inputs / "app", "gcc", full, inputs / "perf.data")
    pgokit("merge", "-o", tmp_path / "sum", empty, full)
    assert (tmp_path / "sum").read_bytes() == full.read_bytes()
    convert(inputs / "app", "gcc", empty, data, status=2)


def test_another_build_is_not_an_absent_binary(tmp_path, toy):
    other = build_toy(tmp_path, build_id=OTHER_BUILD_ID)
    data = store(tmp_path / "perf.data",
                 perfdata.file([toy.mmap(build_id=bytes(range(20))), toy.sample()]))
    assert "build id" in pgokit("create_gcov", "-binary", other.path, cwd=data.parent,
                                status=2).stderr


def test_sparse_drops_what_llvm_profdata_drops(tmp_path):
    source = store(tmp_path / "in", instr.text([
        instr.Function("never", 1, [0, 0]), instr.Function("ran", 2, [0, 1]),
        instr.Function("twice", 3, [0]), instr.Function("twice", 4, [7]),
        instr.Function("decided", 5, [0], bitmap=b"\x02")]))
    ours = pgokit("merge", "--sparse", "-f", "text", "-o", "-", source).stdout
    assert [each.name for each in instr.parse(ours)[1]] == ["decided", "ran", "twice", "twice"]
    theirs = run("llvm-profdata", "merge", "--sparse", "--text", source).stdout
    assert instr.parse(ours) == instr.parse(theirs)


@pytest.mark.parametrize("options", ["", "--use-offset=0"])
def test_llvm_profgen_reads_unsymbolized_output(inputs, tmp_path, options):
    profiles = []
    for name, writer in ("ours", (PGOKIT, PROFGEN)), ("theirs", PROFGEN.split(" ", 1)):
        text = output_of(inputs, tmp_path / name, writer[0],
                         f"{writer[1]} --skip-symbolization -o OUT {options}")
        profile = output_of(inputs, tmp_path / f"{name}.prof", "llvm-profgen",
                            f"--binary app --unsymbolized-profile {text} -o OUT {options}")
        profiles.append(llvm_counts(read_llvm(profile)))
    assert_agreement(*profiles, 99.9)


@pytest.mark.parametrize("recording", ["chains.data", "chains.txt"])
def test_unsymbolized_output_says_what_it_lacks(inputs, tmp_path, recording):
    arguments = inputs / "probed", "llvm-unsymbolized", tmp_path / "out", inputs / recording
    assert finding_ids(convert(*arguments)) == ["contexts-left-out"]
    assert finding_ids(convert(*arguments, "--ignore-call-chains")) == []
    assert "usage" in finding_ids(convert(*arguments, "--ip-samples", status=2))
