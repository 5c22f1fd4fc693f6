"""rustc's flags for sampling change their names. What pgokit gives must suit the rustc at hand."""
import os
import re

from support.conda import conda_tool
from support.programs import build, record_workload
from support.projects import Project, assert_applied
from support.toolbox import finding_ids, report
from support.tools import ROOT, run
from support.toy import store

# conda-forge has no release with the new names yet, so this gives them to the one that it has.
NEWER_RUSTC = """#!/bin/sh
case $* in
'-C help') {rustc} "$@"; echo '    -C   profile-sample-use=val -- no longer -Z '; exit ;;
'-Z help') {rustc} "$@" | sed '/ profile-sample-use=/d; s/debug-info-for/debuginfo-for/'; exit ;;
esac
for word; do
    shift
    case $word in
    -Zdebug-info-for-profiling | -Zprofile-sample-use*) echo "unknown option $word" >&2; exit 1 ;;
    -Zdebuginfo-for-profiling) word=-Zdebug-info-for-profiling ;;
    -Cprofile-sample-use=*) word=-Z${{word#-C}} ;;
    esac
    set -- "$@" "$word"
done
exec {rustc} "$@"
"""
PROGRAM = """
extern "C" { fn rand() -> u32; }
#[inline(never)]
fn stir(mut state: u32) -> u32 {
    for _ in 0..2000 {
        state = state.wrapping_mul(1664525).wrapping_add(1013904223);
        if state >> 20 == 0 { state ^= unsafe { rand() } }
    }
    state
}
fn main() {
    let rounds: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    println!("{}", (0..rounds).fold(1, |state, _| stir(state)));
}
"""


def newer_rustc(folder):
    (folder / "bin").mkdir()
    store(folder / "bin/rustc", NEWER_RUSTC.format(rustc=conda_tool("rustc"))).chmod(0o755)
    return folder / "bin"


def test_the_guide_finds_the_new_names(tmp_path):
    """test_guides.py follows all of it with the old ones."""
    [block] = re.findall(r"(?m)^```sh\n(export RUSTC_BOOTSTRAP[^`]*)```",
                         (ROOT / "docs/guides/rust.md").read_text())
    found = run("sh", "-c", block + 'echo "$for_profiling" "$sample_use"',
                env=os.environ | {"PATH": f"{newer_rustc(tmp_path)}:{os.environ['PATH']}"})
    assert found.stdout == "-Zdebuginfo-for-profiling -Cprofile-sample-use\n"


def test_optimize_uses_the_new_names(tmp_path):
    project = Project(tmp_path, {
        "main.rs": PROGRAM, "Makefile": "prog: main.rs\n\trustc -O main.rs -o prog\n"
                                        "clean:\n\trm -f prog\n"})
    project.add_to_path(newer_rustc(tmp_path))
    assert_applied(project.optimize("--route", "autofdo"), "autofdo")
    script = (project.output / "rebuild.sh").read_text()
    assert "-Zdebuginfo-for-profiling" in script and "-Cprofile-sample-use=" in script


def test_doctor_names_the_flag_of_the_rustc_that_built_it(tmp_path, monkeypatch):
    monkeypatch.setenv("RUSTC_BOOTSTRAP", "1")

    def diagnose(*flags):
        binary = build(tmp_path / "program", conda_tool("rustc"), "-O", "-g", *flags,
                       store(tmp_path / "main.rs", PROGRAM))
        record_workload(tmp_path / "perf.data", binary, stops=20)
        return doctor()

    def doctor():
        return report("doctor", tmp_path / "perf.data", "-b", tmp_path / "program", "-f", "llvm")

    def advice(result):
        [fix] = (each["fix"] for each in result["findings"] if each["id"] == "no-discriminators")
        return re.findall(r"-Z[\w-]+", fix)

    [flag] = advice(diagnose())
    with open(tmp_path / "program", "r+b") as file:
        newer = re.sub(rb"rustc version 1\.\d\d", b"rustc version 1.98", file.read())
        file.seek(0)
        file.write(newer)
    assert advice(doctor()) == ["-Zdebuginfo-for-profiling"]
    assert "no-discriminators" not in finding_ids(diagnose(flag))
