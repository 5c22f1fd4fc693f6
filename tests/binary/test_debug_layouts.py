"""The same code, with its debug information stored in every way, gives the same profile.

Each layout is compared with the plain binary's profile, which is compared with llvm-profgen's.
The peer is no reference for the layouts themselves: it misreads dwz files and cannot find most
separate ones.
"""
import shutil

import pytest

from support.peers import llvm_profgen
from support.profiles import assert_agreement, llvm_counts, read_llvm
from support.programs import build_id, sections
from support.tools import convert, pgokit, run
from support.variants import Variant, case, recorded

# A fixed build id lets one recording serve builds that differ only in their debug information.
FIXED_ID = "-Wl,--build-id=0x" + "5a" * 20
VARIANTS = {
    "gcc": Variant("gcc", FIXED_ID),
    "g++": Variant("g++", FIXED_ID),
    "clang": Variant("clang", f"{FIXED_ID} -fuse-ld=lld -fdebug-info-for-profiling"),
}


@pytest.fixture
def subject(request, tmp_path_factory):
    return recorded(VARIANTS[request.param], tmp_path_factory)


@pytest.fixture
def binary(subject, tmp_path):
    """A copy to change."""
    return shutil.copy(subject.binary, tmp_path / "copy")


def layouts(argument, **values_by_compiler):
    cases = [case(f"layouts-{name}", name, value, id=f"{name} {value}")
             for key, values in values_by_compiler.items() for name in [key.replace("xx", "++")]
             for value in values]
    return pytest.mark.parametrize(("subject", argument), cases, indirect=["subject"])


def compilers(*names):
    return pytest.mark.parametrize("subject", [case(f"layouts-{name}", name) for name in names],
                                   indirect=True)


def assert_same_profiles(subject, binary, *options):
    for format in ["llvm-text"] if "--dwp" in options else ["llvm-text", "bolt"]:
        plain = subject.convert(format, binary.parent / "plain.out")
        other = subject.convert(format, binary.parent / "other.out", *options, binary=binary)
        assert other.read_text() == plain.read_text()


def rebuild(subject, folder, flags):
    def code(binary):
        run("objcopy", "-O", "binary", "--only-section=.text", binary, folder / "text")
        return (folder / "text").read_bytes()

    binary = subject.variant.build(folder / "rebuilt", *flags.split())
    assert code(binary) == code(subject.binary)
    return binary


def split_off(binary, debug_file, strip="--strip-debug"):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", binary, debug_file)
    run("objcopy", strip, binary)
    assert ".debug_info" not in sections(binary)
    return debug_file


def by_build_id(folder, binary):
    digits = build_id(binary)
    return folder / ".build-id" / digits[:2] / f"{digits[2:]}.debug"


@compilers(*VARIANTS)
def test_the_plain_binary_agrees_with_llvm_profgen(subject, tmp_path):
    theirs = llvm_profgen(subject.binary, subject.recording, tmp_path / "theirs")
    assert_agreement(llvm_counts(read_llvm(subject.convert("llvm", tmp_path / "ours"))),
                     llvm_counts(read_llvm(theirs)), 99.9)


# clang writes no discriminators before DWARF 4, so its older versions are separate programs.
@layouts("flags",
         gcc=["-gdwarf-2", "-gdwarf-3", "-gdwarf-4", "-gdwarf-4 -gdwarf64", "-gdwarf-5 -gdwarf64",
              "-g3"],
         gxx=["-gdwarf-2", "-gdwarf-4 -fdebug-types-section", "-gdwarf-5 -fdebug-types-section"],
         clang=["-gdwarf-4", "-gdwarf-4 -gdwarf64", "-gdwarf-5 -gdwarf64", "-gdwarf-aranges",
                "-gembed-source"])
def test_dwarf_versions(subject, tmp_path, flags):
    assert_same_profiles(subject, rebuild(subject, tmp_path, flags))


@compilers("gcc", "g++")
def test_without_aranges(subject, binary):
    assert ".debug_aranges" in sections(binary)
    run("objcopy", "--remove-section=.debug_aranges", binary)
    assert_same_profiles(subject, binary)


@layouts("method", gxx=["zlib", "zlib-gnu", "zstd"], clang=["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections(subject, binary, method):
    run("llvm-objcopy" if method == "zstd" else "objcopy", f"--compress-debug-sections={method}",
        binary)
    found = sections(binary)
    assert ".zdebug_info" in found if method == "zlib-gnu" else "C" in found[".debug_info"]
    assert_same_profiles(subject, binary)


@layouts("version", gcc=[4, 5], gxx=[4, 5], clang=[4, 5])
def test_dwo_files(subject, tmp_path, version):
    binary = rebuild(subject, tmp_path, f"-gdwarf-{version} -gsplit-dwarf")
    assert len(list(tmp_path.glob("*.dwo"))) == len(subject.variant.sources)
    assert_same_profiles(subject, binary)


@layouts("packing", gcc=["4 dwp", "4 llvm-dwp"], clang=["4 dwp", "4 llvm-dwp", "5 llvm-dwp"])
def test_dwp_packages(subject, tmp_path, packing):
    version, packer = packing.split()
    binary = rebuild(subject, tmp_path, f"-gdwarf-{version} -gsplit-dwarf")
    parts = list(tmp_path.glob("*.dwo"))
    package = tmp_path / f"{binary.name}.dwp"
    run(packer, *parts, "-o", package)
    for part in parts:
        part.unlink()
    assert_same_profiles(subject, binary)
    assert_same_profiles(subject, binary, "--dwp", package.rename(tmp_path / "elsewhere"))

    index = tmp_path / "index"
    run("llvm-objcopy", f"--dump-section=.debug_cu_index={index}", tmp_path / "elsewhere", package)
    index.write_bytes(b"\6" + index.read_bytes()[1:])
    run("llvm-objcopy", f"--update-section=.debug_cu_index={index}", package)
    assert "version 6 is unknown" in pgokit("convert", "-b", binary, "-f", "llvm", "-o",
                                            tmp_path / "out", subject.recording, status=2).stderr


@compilers("gcc", "g++")
def test_dwz(subject, binary):
    run("dwz", binary)
    assert binary.stat().st_size < subject.binary.stat().st_size
    assert_same_profiles(subject, binary)


@layouts("link", gcc=["absolute"], gxx=["absolute", "relative", "build-id", "dwarf-5"])
def test_dwz_with_an_alternate_file(subject, binary, tmp_path, link):
    common = tmp_path / "common.debug"
    options = {"absolute": [], "relative": ["--relative"], "dwarf-5": ["--dwarf-5"],
               "build-id": ["-M", tmp_path / "absent"]}[link]
    run("dwz", "-m", common, *options, binary, shutil.copy(binary, tmp_path / "twin"))
    assert (".debug_sup" if link == "dwarf-5" else ".gnu_debugaltlink") in sections(binary)
    if link == "build-id":
        moved = by_build_id(tmp_path / "debug", common)
        moved.parent.mkdir(parents=True)
        common.rename(moved)
    assert_same_profiles(subject, binary, "--debug-dir", tmp_path / "debug")


@layouts("strip", gxx=["--strip-debug", "--strip-all"], clang=["--strip-debug", "--strip-all"])
def test_debug_file(subject, binary, tmp_path, strip):
    debug_file = split_off(binary, tmp_path / "elsewhere" / "symbols", strip)
    assert (".symtab" in sections(binary)) == (strip == "--strip-debug")
    assert_same_profiles(subject, binary, "--debug-file", debug_file)


@layouts("place", gcc=["beside", "hidden-folder", "debug-dir"])
def test_debuglink(subject, binary, tmp_path, place):
    folder = {"beside": tmp_path, "hidden-folder": tmp_path / ".debug",
              "debug-dir": tmp_path / "debug" / tmp_path.relative_to("/")}[place]
    debug_file = split_off(binary, folder / "linked.debug", "--strip-all")
    run("objcopy", f"--add-gnu-debuglink={debug_file}", binary)
    assert_same_profiles(subject, binary, "--debug-dir", tmp_path / "debug")


@compilers("gcc", "clang")
def test_eu_strip(subject, binary, tmp_path):
    run("eu-strip", "-f", tmp_path / "copy.debug", binary)
    assert ".symtab" not in sections(binary)
    assert_same_profiles(subject, binary)


@compilers("g++")
def test_as_debian_packages_it(subject, binary, tmp_path):
    """dwz, then stripped, with a compressed debug file in the build-id directory."""
    run("dwz", "-m", tmp_path / "common.debug", binary, shutil.copy(binary, tmp_path / "twin"))
    debug_file = split_off(binary, by_build_id(tmp_path / "debug", binary), "--strip-all")
    for file in (debug_file, tmp_path / "common.debug"):
        run("objcopy", "--compress-debug-sections=zlib", file)
    assert_same_profiles(subject, binary, "--debug-dir", tmp_path / "debug")

    convert(binary, "llvm", tmp_path / "none", "--debug-dir", tmp_path, subject.recording, status=2)
    assert not (tmp_path / "none").exists()
