"""Projects that make it hard to get flags in: each works, or fails with its cause."""
import shutil

import pytest

from support.conda import conda_tool
from support.projects import MAKEFILE, Project, assert_applied, code_of, sections_of
from support.tools import run, tool

pytestmark = pytest.mark.slow

ONE = "--route", "instrumented"
BOTH = "--route", "instrumented,autofdo"


def make_project(tmp_path, settings="", after_link=""):
    text = MAKEFILE.replace("CFLAGS = -O2", f"CFLAGS = -O2\n{settings}")
    return Project(tmp_path, {"Makefile": text.replace("-o prog\n", f"-o prog{after_link}\n")})


def test_the_projects_own_flags_are_kept_and_ours_come_after_them(tmp_path):
    project = make_project(tmp_path, "override CFLAGS = -O2 -Wall -Werror -g0 -DOWN "
                                     "-fno-profile-use -fno-profile-sample-use\nCC = clang")
    with open(project.root / "work.c", "a") as source:
        source.write("#ifndef OWN\n#error\n#endif\n")
    assert_applied(project.optimize(*BOTH, CFLAGS="-O0"), "instrumented", "autofdo")


@pytest.mark.parametrize("way", ["by name", "by its path", "in the compiler's name"])
def test_ccache_neither_gives_nor_keeps_an_object(tmp_path, way):
    ccache = tool("ccache")
    launcher = {"by name": "ccache", "by its path": ccache}.get(way, "")
    project = make_project(tmp_path, f"CC = {launcher} gcc")
    if way == "in the compiler's name":
        (project.notes / "gcc").symlink_to(ccache)
        project.add_to_path(project.notes)

    def build():
        run("make", "clean", "prog", cwd=project.root, env=project.environment)
        return (project.root / "prog").read_bytes()

    plain = build()
    assert list((project.notes / "ccache").rglob("*R"))
    assert_applied(project.optimize(*ONE), "instrumented")
    assert build() == plain


@pytest.mark.parametrize("settings, after_link", [
    ("LDFLAGS = -s", ""), ("LDFLAGS = -Wl,-O1,--strip-all,-s", ""), ("", "; strip prog"),
    ("", ".full; install -s prog.full prog; rm prog.full")])
def test_a_program_that_is_stripped_is_optimised_and_then_stripped(tmp_path, settings, after_link):
    project = make_project(tmp_path, settings, after_link)
    assert_applied(project.optimize("--route", "autofdo"), "autofdo")
    assert ".symtab" not in sections_of(project.output / "prog")


def test_bolts_output_is_stripped_and_runs(tmp_path):
    project = make_project(tmp_path, "LDFLAGS = -s")
    assert_applied(project.optimize("--route", "bolt"), "bolt")
    assert ".symtab" not in sections_of(project.output / "prog")


def test_stripping_by_other_means_is_named(tmp_path):
    report = make_project(tmp_path, after_link="; objcopy --strip-all prog").optimize(*BOTH)
    assert_applied(report, "instrumented")
    assert "was stripped" in report["routes"]["autofdo"]["skipped"]


def test_a_compilers_path_in_a_makefile_or_in_cc_works(tmp_path):
    project = make_project(tmp_path, f"CC = {tool('gcc')} -DOWN")
    with open(project.root / "work.c", "a") as source:
        source.write("#ifndef OWN\n#error\n#endif\n")
    assert_applied(project.optimize(*ONE), "instrumented")
    (project.notes / "first").unlink()
    report = project.optimize(*ONE, "--build", "$CC -O2 -DOWN *.c -o prog", CC=tool("clang-19"))
    assert_applied(report, "instrumented")
    assert "clang version 19" in run("readelf", "-p", ".comment", project.output / "prog").stdout


def test_a_compilers_path_elsewhere_is_named(tmp_path):
    gcc = tool("gcc")
    project = Project(tmp_path, {"build.sh": f"set -x; {gcc} -O2 *.c -o prog"})
    finding = project.optimize("--build", "sh build.sh", status=2)["findings"][0]
    assert finding["id"] == "flags-did-not-arrive"
    assert f"absolute path, {gcc}," in finding["message"]


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_hot_code_that_was_left_out_is_named_from_any_linkers_map(tmp_path, linker):
    tool(f"ld.{linker}")
    project = Project(tmp_path, {})
    run("gcc", "-O2", "-ffunction-sections", "-c", "work.c", cwd=project.root)
    run("ar", "rc", "libwork.a", "work.o", cwd=project.root)
    report = project.optimize(*ONE, "--build", "clang -O2 -ffunction-sections main.c libwork.a "
                              f"-fuse-ld={linker} -o prog")
    route = report["routes"]["instrumented"]
    missed = route["not_applied"][0]
    assert 15 < route["applied"] < 80 and route["applied"] + missed["share"] > 95
    assert missed["file"] == "libwork.a" and "prebuilt" in missed["cause"]
    assert "is in libwork.a" in report["findings"][0]["message"]


def test_a_profile_that_matches_nothing_fails_its_route(tmp_path):
    """Each build gives the hot functions other names."""
    project = Project(tmp_path, {})
    report = project.optimize(*ONE, "--build", "clang -O2 -Dstir=s$$ -Dchurn=c$$ *.c -o prog",
                              status=2)
    assert "applied to 0%" in report["routes"]["instrumented"]["skipped"]


def test_gccs_main_counts_though_it_is_never_in_text_hot(tmp_path):
    project = Project(tmp_path, {})
    report = project.optimize(*ONE, "--build", "gcc -O2 -flto -Dnoinline= *.c -o prog")
    assert_applied(report, "instrumented")
    assert "stir" not in run("nm", project.output / "prog").stdout


def test_a_build_that_does_not_optimise_is_told(tmp_path):
    report = Project(tmp_path).optimize(*ONE, "--build", "clang *.c -o prog", status=None)
    assert "not-optimised" in {finding["id"] for finding in report["findings"]}


def test_a_server_is_waited_for_and_one_that_is_killed_can_still_be_sampled(tmp_path):
    project = Project(tmp_path)
    assert_applied(project.optimize(*ONE, train="setsid {} 30000 &"), "instrumented")
    report = project.optimize(*BOTH, train="{} 99999999 & sleep 0.3; kill -9 $!")
    assert "only when it calls exit" in report["routes"]["instrumented"]["skipped"]
    assert_applied(report, "autofdo")


def test_a_built_tree_without_a_clean_target_and_with_a_neighbour(tmp_path):
    project = Project(tmp_path, {"Makefile": "VPATH = ../common\n" + MAKEFILE.split("clean:")[0]})
    (tmp_path / "common").mkdir()
    shutil.move(project.root / "work.c", tmp_path / "common")
    run("make", cwd=project.root, env=project.environment)
    assert_applied(project.optimize(*ONE), "instrumented")


@pytest.mark.parametrize("name, text", [
    ("CMakeLists.txt", "cmake_minimum_required(VERSION 3.10)\nproject(p C)\n"
     "set(CMAKE_C_FLAGS_RELEASE -O2)\nadd_library(work SHARED work.c)\n"
     "set_target_properties(work PROPERTIES SOVERSION 1 VERSION 1.2)\n"
     "add_executable(prog main.c)\ntarget_link_libraries(prog work)\n"),
    ("meson.build", "project('p', 'c')\nexecutable('prog', 'main.c', link_with: "
     "shared_library('work', 'work.c', version: '1.2.0'))\n")], ids=["cmake", "meson"])
def test_the_projects_shared_library_is_optimised_and_goes_with_it(tmp_path, name, text):
    tool("cmake")
    project = Project(tmp_path, {name: text})
    route = "instrumented" if name == "CMakeLists.txt" else "autofdo"
    assert_applied(project.optimize("--route", route, CC="gcc"), route)
    assert str(project.output / "libwork.so.1") in run("ldd", project.output / "prog").stdout
    assert bytes(project.temporary) not in (project.output / "prog").read_bytes()
    rebuilt = project.rebuild_elsewhere()
    assert code_of(rebuilt.with_name("libwork.so.1")) == code_of(project.output / "libwork.so.1")


CARGO = {
    "Cargo.toml": '[package]\nname = "prog"\nversion = "1.0.0"\nedition = "2021"\n'
                  "[profile.release]\nstrip = true\n",
    ".cargo/config.toml": '[build]\nrustflags = ["--cfg", "own", "-Cdebuginfo=0"]\n',
    "build.rs": """use std::process::Command;
fn main() {
    let out = std::env::var("OUT_DIR").unwrap();
    let script = "${CC:-cc} -O2 -fPIC -c work.c -o $0/work.o && ar rc $0/libwork.a $0/work.o";
    assert!(Command::new("sh").args(["-c", script, &out]).status().unwrap().success());
    println!("cargo:rustc-link-search={out}\\ncargo:rustc-link-lib=static=work");
}
""",
    "src/main.rs": """extern "C" { fn work(state: u32, rounds: i64) -> u32; fn rand() -> u32; }
#[cfg(own)]
#[inline(never)]
fn stir(mut state: u32) -> u32 {
    for _ in 0..1000 {
        state = state.wrapping_mul(1664525).wrapping_add(1013904223);
        if state >> 20 == 0 { state ^= unsafe { rand() } }
    }
    state
}
fn main() {
    let rounds: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    println!("{}", (0..rounds).fold(1, |state, _| unsafe { work(stir(state), 1000) }));
}
"""}


@pytest.mark.parametrize("compiler, routes", [("gcc", "instrumented,autofdo"),
                                              ("clang", "instrumented")])
def test_cargo_with_its_own_rustflags_stripping_and_c(tmp_path, compiler, routes):
    project = Project(tmp_path, CARGO)
    project.add_to_path(conda_tool("rustc").parent)
    project.environment["CARGO_HOME"] = str(project.notes / "cargo")
    assert_applied(project.optimize("--route", routes, CC=compiler), *routes.split(","))
    assert ".symtab" not in sections_of(project.output / "prog")
    if compiler == "clang":
        assert code_of(project.rebuild_elsewhere()) == code_of(project.output / "prog")


def test_go_with_its_own_pgo_and_stripping(tmp_path):
    """It imports nothing, so that only the runtime is built again for the profile."""
    project = Project(tmp_path, {"go/go.mod": "module prog\ngo 1.21\n",
                                 "go/main.go": """package main

//go:noinline
func stir(state uint32) uint32 {
    for i := 0; i < 1000; i++ {
        state = state*1664525 + 1013904223
    }
    return state
}

func main() {
    state := uint32(1)
    for i := 0; i < 20000; i++ {
        state = stir(state)
    }
    println(state)
}
"""})
    project.add_to_path(conda_tool("go").parent)
    report = project.optimize("--build", "cd go && go build -pgo=off -ldflags '-s -w' -o prog .",
                              CGO_ENABLED="0", GOTOOLCHAIN="local", GOGC="400")
    assert_applied(report, "autofdo")
    assert [name for name, route in report["routes"].items() if "Go" in (route["skipped"] or "")] \
        == ["instrumented", "bolt", "propeller", "order"]
    assert "default.pgo" in run(conda_tool("go"), "version", "-m", project.output / "prog").stdout
    assert ".symtab" not in sections_of(project.output / "prog")
