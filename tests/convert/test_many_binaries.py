"""Several binaries from one pass over a recording: -b more than once, and --all."""
import json
import os
import resource
import shutil

import pytest

from support import perfdata
from support.perfdata import EVENT, KERNEL
from support.programs import build, record_workload
from support.tools import convert, pgokit, run, without_advice
from support.toy import BUILD_ID, OTHER_BASE, OTHER_BUILD_ID, PID, build_toy, store
from support.variants import FRAMES

pytestmark = pytest.mark.xdist_group("many")


def convert_many(folder, *arguments, format="bolt-preagg", status=0, **options):
    """The report, and the content of each profile."""
    done = pgokit("convert", "-f", format, "-o", folder / "out", "--json", *arguments,
                  status=status,
                  env=os.environ | {"HOME": str(folder)}, **options)
    files = (folder / "out").glob("*")
    return without_advice(json.loads(done.stdout)), {path.name: path.read_bytes() for path in files}


def alone(binary, format, data, folder, *options):
    convert(binary, format, folder / "alone", data, *options)
    return (folder / "alone").read_bytes()


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    folder = tmp_path_factory.mktemp("many")
    flags = "-O2", "-g", "-fPIC", "-Wl,--build-id", *FRAMES.split()
    library = build(folder / "libmachine.so", "gcc", *flags, "-shared", "machine.c")
    program = build(folder / "program", "gcc", *flags, "workload_main.c", "workload.c", library)
    return program, library, record_workload(folder / "perf.data", program, call_chains=True)


@pytest.mark.parametrize(("format", "extension", "options"), [
    ("llvm", "prof", ()), ("bolt", "fdata", ()), ("llvm-text", "prof", ("--ip-samples",))])
def test_each_gets_the_profile_that_it_gets_alone(real, tmp_path, format, extension, options):
    *binaries, data = real
    expected = {f"{binary.name}.{extension}": alone(binary, format, data, tmp_path, *options)
                for binary in binaries}
    report, files = convert_many(tmp_path, "-b", binaries[0], "-b", binaries[1], *options, data,
                                 format=format)
    assert files == expected
    assert [(each["binary"], each["ok"]) for each in report["binaries"]] == [
        (str(binary), True) for binary in binaries]

    shutil.rmtree(tmp_path / "out")
    _, files = convert_many(tmp_path, "--all", "-j3", *options, "-", format=format,
                            input=data.read_bytes(), text=False)
    assert files.items() >= expected.items()


@pytest.fixture
def twins(toy, tmp_path):
    """Two builds of one name, which ran in one process on another machine."""
    (tmp_path / "root").mkdir()
    other = build_toy(tmp_path / "root" / "deep", build_id=OTHER_BUILD_ID, PADDING=64)
    records = [toy.mmap(path="/a/toy", build_id=BUILD_ID), toy.sample(),
               other.mmap(base=OTHER_BASE, path="/b/toy", build_id=OTHER_BUILD_ID),
               other.sample(base=OTHER_BASE), other.sample(base=OTHER_BASE)]
    return other, store(tmp_path / "data", perfdata.file(records))


@pytest.mark.parametrize("place", ["root/a/toy", "root/any/name", "root/.build-id/10/{}",
                                   ".debug/.build-id/10/{}/elf"])
def test_where_all_looks(toy, twins, tmp_path, place):
    other, data = twins
    copy = tmp_path / place.format(BUILD_ID.hex()[2:])
    copy.parent.mkdir(parents=True)
    shutil.copy(toy.path, copy)
    report, files = convert_many(tmp_path, "--all", "--symfs", tmp_path / "root", data)
    assert report["findings"] == []
    assert files == {f"toy-{id.hex()}.preagg": alone(each.path, "bolt-preagg", data, tmp_path)
                     for each, id in [(toy, BUILD_ID), (other, OTHER_BUILD_ID)]}


def test_another_build_at_the_path_is_not_taken(twins, tmp_path):
    other, data = twins
    (tmp_path / "root/a").mkdir()
    shutil.copy(other.path, tmp_path / "root/a/toy")
    report, files = convert_many(tmp_path, "--all", "--symfs", tmp_path / "root", data)
    (finding,) = report["findings"]
    assert finding["id"] == "binary-not-found" and "/a/toy has 33.3%" in finding["message"]
    assert list(files) == ["toy.preagg"]


def test_all_with_nothing_to_find(twins, tmp_path):
    report, files = convert_many(tmp_path, "--all", twins[1], status=2)
    assert [each["id"] for each in report["findings"]] == ["empty-profile", "binary-not-found"]
    assert not (tmp_path / "out").exists()


def test_a_named_binary_without_samples_stops_no_other(toy, real, tmp_path):
    data = store(tmp_path / "data", perfdata.file(toy.records(2)))
    report, files = convert_many(tmp_path, "-b", real[0], "-b", toy.path, data, status=2)
    assert list(files) == ["toy.preagg"] and report["findings"][0]["id"] == "incomplete"
    assert report["binaries"][0]["findings"][0]["id"] == "binary-not-sampled"
    assert report["binaries"][0]["output"] is None


def test_one_path_with_another_build_in_each_recording(toy, twins, tmp_path):
    """Only one is at hand, and that was also recorded under another name."""
    other = twins[0]
    recordings = [store(tmp_path / f"{number}.data",
                        perfdata.file([each.mmap(path=path, build_id=id), each.sample()]))
                  for number, (each, path, id) in enumerate([
                      (toy, "/bin/server", BUILD_ID), (other, "/bin/server", OTHER_BUILD_ID),
                      (other, "/bin/alias", OTHER_BUILD_ID)])]
    for order in recordings, recordings[::-1]:
        report, files = convert_many(tmp_path, "--all", "--symfs", tmp_path / "root", *order)
        (finding,) = report["findings"]
        assert "0.data" in finding["message"] and BUILD_ID.hex() in finding["message"]
        assert list(files) == ["alias.preagg"]
        assert report["binaries"][0]["samples_in_binary"] == 2


def test_all_with_a_process(toy, tmp_path):
    data = store(tmp_path / "data", perfdata.file([
        *toy.records(2), EVENT.sample(PID + 1, 5, [], mode=KERNEL, ip=2**64 - 2**30)]))
    assert convert_many(tmp_path, "--all", "--pid", PID, data)[0]["findings"] == []
    (finding,) = convert_many(tmp_path, "--all", "--pid", 1, data, status=2)[0]["findings"]
    assert "no samples of process 1" in finding["message"]


def test_all_tells_of_a_recording_without_branches(toy, tmp_path):
    plain = EVENT.sample(PID, 2, [], ip=toy.base + toy.addresses["body"])
    report, _ = convert_many(tmp_path, "--all",
                             store(tmp_path / "plain", perfdata.file([toy.mmap(), plain])),
                             store(tmp_path / "data", perfdata.file(toy.records(2))))
    assert [each["id"] for each in report["findings"]] == ["no-branch-stacks"]


def test_findings_suit_many_binaries(toy, twins, tmp_path):
    other, data = twins
    run("strip", other.path)
    two = "convert", "-b", toy.path, "-b", other.path, "-f", "bolt", data, "-o"
    text = pgokit(*two, tmp_path, status=2).stderr
    assert f"{toy.path}: about" in text and "add --debug-dir" in text
    assert "wrote" not in pgokit(*two, store(tmp_path / "file", ""), status=2).stderr


def test_no_profile_replaces_a_binary(toy, twins, tmp_path):
    other, data = twins
    (tmp_path / "out").mkdir()
    victim = shutil.copy(other.path, tmp_path / "out/toy.preagg")
    _, files = convert_many(tmp_path, "-b", toy.path, "-b", victim, data, status=2)
    assert files["toy.preagg"] == other.path.read_bytes()


def test_more_binaries_than_the_soft_limit_on_open_files(toy, tmp_path):
    arguments, records = [], []
    for pid in range(1, 41):
        id = bytes([pid]) * 20
        copy = store(tmp_path / f"toy{pid}", toy.path.read_bytes().replace(BUILD_ID, id))
        arguments += "-b", copy
        records += toy.mmap(pid=pid, path=copy, build_id=id), toy.sample(pid=pid)
    limits = 32, resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    _, files = convert_many(tmp_path, *arguments, store(tmp_path / "data", perfdata.file(records)),
                            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limits))
    assert len(files) == 40 and len(set(files.values())) == 1


def test_usage(toy, real, tmp_path):
    two = "-b", toy.path, "-b", real[0]
    for arguments, words in [((*two, "-b", toy.path, "-o", tmp_path), "the same binary"),
                             ((*two, "-o", "-"), "standard output"),
                             ((*two, "-o", tmp_path, "--debug-file", "x"), "for one binary"),
                             ((*two, "-o", tmp_path, "--symfs", tmp_path), "is for --all"),
                             (("--all", "-o", tmp_path, "--symfs", toy.path), "not a folder")]:
        assert words in pgokit("convert", "-f", "bolt", *arguments, real[2], status=2).stderr


def strip_copy(binary, copy, *options):
    copy.parent.mkdir(parents=True, exist_ok=True)
    run("strip", *options, binary, "-o", copy)
    return copy


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize(("format", "extension", "how"), [
    ("bolt", "fdata", "--strip-all"), ("llvm-text", "prof", "--strip-debug")])
def test_the_fullest_copy_of_a_build_is_taken(toy, tmp_path, format, extension, how, has_ids):
    stripped = strip_copy(toy.path, tmp_path / "deployed/toy", how)
    for paths in (stripped, toy.path), (toy.path, stripped):
        data = store(tmp_path / "data", perfdata.file([
            each for pid, path in enumerate(paths, 1) for each in (
                toy.mmap(pid=pid, path=path, **{"build_id": BUILD_ID} if has_ids else {}),
                toy.sample(pid=pid))]))
        report, files = convert_many(tmp_path, "--all", data, format=format)
        assert [(each["binary"], each["samples_in_binary"]) for each in report["binaries"]] == [
            (str(toy.path), 2)]
        assert files == {f"toy.{extension}": alone(toy.path, format, data, tmp_path)}


def test_the_fullest_copy_below_symfs_is_taken(toy, tmp_path):
    """What its debug file has counts for a copy."""
    root = tmp_path / "root"
    strip_copy(toy.path, root / "a/toy")
    strip_copy(toy.path, root / "b/toy", "--strip-debug")
    linked = strip_copy(toy.path, root / "c/toy")
    run("objcopy", "--only-keep-debug", toy.path, root / "c/toy.debug")
    run("objcopy", f"--add-gnu-debuglink={root}/c/toy.debug", linked)
    data = store(tmp_path / "data", perfdata.file([
        toy.mmap(path="/bin/toy", build_id=BUILD_ID), toy.sample()]))
    report, files = convert_many(tmp_path, "--all", "--symfs", root, data, format="llvm-text")
    assert report["binaries"][0]["binary"] == str(linked)
    assert files == {"toy.prof": alone(toy.path, "llvm-text", data, tmp_path)}


@pytest.mark.parametrize("how", ["--strip-all", "--strip-debug"])
def test_call_chains_that_came_before_the_fullest_copy(real, tmp_path, how):
    """Without symbols they cannot be followed, which takes a second reading."""
    program = real[0]
    stripped = strip_copy(program, tmp_path / "deployed/program", how)
    recordings = record_workload(tmp_path / "data", stripped, call_chains=True), real[2]
    piped = pgokit("convert", "--all", "-f", "llvm", "-o", tmp_path / "piped", "-", real[2],
                   input=recordings[0].read_bytes(), text=False)
    assert (b"a pipe cannot be read again" in piped.stderr) == (how == "--strip-all")
    report, files = convert_many(tmp_path, "--all", *recordings, format="llvm-text")
    assert report["samples"] == convert(program, "llvm-text", tmp_path / "alone",
                                        *recordings)["samples"]
    assert files["program.prof"] == (tmp_path / "alone").read_bytes()
