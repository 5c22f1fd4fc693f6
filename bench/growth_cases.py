"""What the bench of growth runs: an axis, commands, and a maker of input of any size."""
import functools
import re
import subprocess
from pathlib import Path
from typing import Callable, Iterator, NamedTuple, Sequence

import growth_profiles as profiles
import growth_programs as programs
from inputs import Inputs, call
from measure import ROOT
from support import memprof, repeats

# The files that the words in capitals of a command stand for.
Files = dict[str, Sequence[object]]
Maker = Callable[[Inputs, Path, int], Files]


class Case(NamedTuple):
    axis: str
    subject: str
    size: int  # and ten times that
    make: Maker  # fills an empty folder
    commands: Sequence[str]
    only_repeats: bool = False  # so that memory must stay flat
    is_refused: bool = False


SHOW, DETAILS, DOCTOR = "show IN", "show IN --function f", "doctor IN"
MERGE, OVERLAP, REPORT = "merge -o OUT IN IN", "overlap IN IN", "report IN -o OUT"
COVERAGE = "coverage IN -o OUT"

LAYOUTS = "propeller", "symbol_order"
# A raw heap profile needs its binary for more than these.
WITHOUT_SYMBOLS = SHOW, DETAILS, DOCTOR, REPORT
WITHOUT_SITES = "call_graph", "symbol_order"
WITHOUT_CALLEES = "llvm_instr raw", "symbol_order"
FILE_SIZE = 100


def applicable(kind: str, *commands: str) -> list[str]:
    return [command for command in commands
            if (kind != "memprof raw" or command in WITHOUT_SYMBOLS)
            and not (kind in LAYOUTS and command.startswith("merge"))
            and not (kind == "counts" and command == DOCTOR)
            and not (kind not in ("iprof", "pprof") and command == COVERAGE)]


def words_of(command: str, files: Files) -> list[str]:
    return [str(each) for word in command.split() for each in files.get(word, [word])]


def prepare(inputs: Inputs, *words: object) -> None:
    """Without its warnings of how thin the input is."""
    subprocess.run([inputs.pgokit, *map(str, words)], check=True, capture_output=True)


def store(path: Path, content: bytes) -> Path:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    return path


def one_profile(kind: str, shape: Callable[[int], profiles.Calls], form: str = "") -> Maker:
    def make(inputs: Inputs, folder: Path, size: int) -> Files:
        path = store(folder / "profile", profiles.WRITERS[kind](shape(size)))
        if form:
            prepare(inputs, "merge", "-f", form, "-o", folder / form, path)
        return {"IN": [folder / form if form else path]}
    return make


def many_profiles(kind: str, shape: Callable[[int, int], profiles.Calls] | None) -> Maker:
    """Without a shape they are all the same."""
    def make(_: Inputs, folder: Path, size: int) -> Files:
        write = profiles.WRITERS[kind]
        if shape:
            paths = [store(folder / str(each) / "unit",
                           write(shape(FILE_SIZE, 1 + each * FILE_SIZE)))
                     for each in profiles.shuffled(0, size)]
        else:
            paths = [store(folder / "unit", write(profiles.many_functions(FILE_SIZE)))] * size
        return {"IN": paths}
    return make


def profile_cases() -> Iterator[Case]:
    kinds = re.findall(r"^KIND\((\w+)", (ROOT / "src/profile/kinds.def").read_text(), re.M)
    assert set(kinds) == {name.split()[0] for name in profiles.WRITERS}, "a kind has no writer"
    for kind in profiles.WRITERS:
        size = 1500 if "YAML" in kind.upper() else 3000
        # A counts file's functions are binaries, of which no fleet has that many.
        functions, files = (300, 3) if kind == "counts" else (size, size // FILE_SIZE)
        yield Case("functions", kind, functions, one_profile(kind, profiles.many_functions),
                   applicable(kind, SHOW, DOCTOR, MERGE, OVERLAP, REPORT, COVERAGE))
        if kind not in WITHOUT_SITES:
            yield Case("sites in a function", kind, size, one_profile(kind, profiles.many_sites),
                       applicable(kind, MERGE, OVERLAP))
        if kind not in WITHOUT_CALLEES:
            yield Case("contexts at a site", kind, size, one_profile(kind, profiles.many_callees),
                       applicable(kind, DETAILS, MERGE))
        if not applicable(kind, MERGE):
            continue
        merge = ["merge -o OUT IN"]
        yield Case("files", kind, files, many_profiles(kind, profiles.many_functions), merge)
        if kind not in WITHOUT_CALLEES:
            yield Case("files that add to a site", kind, size // FILE_SIZE,
                       many_profiles(kind, profiles.many_callees), merge)
        yield Case("equal files", kind, size // FILE_SIZE, many_profiles(kind, None), merge,
                   only_repeats=True)
    for kind, form in [("llvm_sample text", "llvm"), ("llvm_sample contexts", "llvm"),
                       ("llvm_instr raw", "llvm-instr"), ("memprof YAML", "memprof")]:
        yield Case("functions", f"{kind}, as {form}", 3000,
                   one_profile(kind, profiles.many_functions, form), [SHOW, MERGE])


def repeating(profile: repeats.Repeats) -> Maker:
    return lambda _, folder, size: {"IN": [profile.write(folder / "profile", size)]}


def repeat_cases() -> Iterator[Case]:
    for name, profile in (repeats.ADDED_UP | repeats.REFUSED).items():
        is_refused = name in repeats.REFUSED
        times = max(500_000 // len(profile.unit), 20000 if is_refused else 3000)
        # A .gcda file is held whole while it is read, as docs/limits.md says.
        yield Case("repeats", name, times, repeating(profile), [SHOW], name != "gcda", is_refused)


def heap_with_log(inputs: Inputs, folder: Path, size: int) -> Files:
    """Every other context and call site matched."""
    files = one_profile("memprof YAML", profiles.many_functions, "memprof")(inputs, folder, size)
    dump = call(inputs.pgokit, "memprof", "dump", *files["IN"])
    log = [*map(memprof.context_line, re.findall(r"^context (\d+)", dump, re.M)[::2]),
           *map(memprof.call_site_line, re.findall(r"^call site\n\s+(\d+)", dump, re.M)[::2])]
    return files | {"LOG": [store(folder / "log", "".join(log).encode())]}


PROGRAM_SIZE = 1000
SHAPES = {"functions": "functions", "sites in a function": "huge", "namesakes": "namesakes"}
code_of = functools.cache(programs.Code.of)
Items = Callable[[programs.Code, int], Iterator[programs.Item]]


def recording(items: Items, shape: str = "", build: str = "plain", has_chains: bool = False,
              is_text: bool = False) -> Maker:
    """With a shape, the program grows too."""
    def make(inputs: Inputs, folder: Path, size: int) -> Files:
        binary = programs.program(inputs, shape or "functions", size if shape else PROGRAM_SIZE,
                                  build)
        made = items(code_of(binary), size)
        content = programs.perf_script(made) if is_text else programs.perf_data(made, has_chains)
        return {"IN": [store(folder / "recording", content)], "BINARY": [binary]}
    return make


def many_recordings(inputs: Inputs, folder: Path, size: int) -> Files:
    files = recording(programs.repeated_samples)(inputs, folder, 200)
    content = Path(str(files["IN"][0])).read_bytes()
    return files | {"IN": [store(folder / str(each), content) for each in range(size)]}


def converting(*forms: str) -> list[str]:
    more = {"gcc": " --gcc-version 14", "propeller": " --ld-profile OUT2"}
    return [f"convert -f {form} -o OUT IN" + " -b BINARY" * (form != "counts") + more.get(form, "")
            for form in forms]


def recording_cases(inputs: Inputs) -> Iterator[Case]:
    forms = re.findall(r"Formats:\n +(.*)", call(inputs.pgokit, "convert", "--help"))[0].split(", ")
    doctor = "doctor IN -b BINARY"
    every, some = [*converting(*forms), doctor], [*converting("llvm", "counts"), doctor, DOCTOR]
    with_chains = converting("llvm", "pprof", "counts", "symbol-order")
    for axis, items, size in [("repeated samples", programs.repeated_samples, 10000),
                              ("distinct samples", programs.distinct_samples, 4000),
                              ("processes", programs.many_processes, 2000),
                              ("mappings", programs.many_mappings, 2000)]:
        is_flat = items is programs.repeated_samples
        yield Case(axis, "perf.data", size, recording(items), [*every, DOCTOR], is_flat)
        yield Case(axis, "perf script", size, recording(items, is_text=True), some, is_flat)
    for axis, shape in SHAPES.items():
        yield Case(axis, "perf.data", PROGRAM_SIZE, recording(programs.every_site, shape), every)
    for build in "plain", "probes":
        subject = f"perf.data with chains, {build}"
        yield Case("contexts", subject, 2000,
                   recording(programs.many_contexts, build=build, has_chains=True), with_chains)
        yield Case("functions", subject, PROGRAM_SIZE,
                   recording(programs.every_site, "functions", build, True), with_chains)
    yield Case("equal files", "perf.data", 50, many_recordings, converting(*forms),
               only_repeats=True)


def converted(shape: str, form: str, build: str = "plain") -> Maker:
    def make(inputs: Inputs, folder: Path, size: int) -> Files:
        files = recording(programs.every_site, shape, build)(inputs, folder, size)
        (binary,), path = files["BINARY"], folder / "profile"
        prepare(inputs, *words_of(converting(form)[0],
                                  files | {"OUT": [path], "OUT2": [folder / "order"]}))
        edited = programs.program(inputs, shape, size, "edited") if build == "plain" else binary
        return {"IN": [path], "BINARY": [binary], "NEW": [edited],
                "SOURCE": [Path(str(binary)).parent]}
    return make


def counted(build: str) -> Maker:
    def make(inputs: Inputs, _: Path, size: int) -> Files:
        binary = programs.program(inputs, "functions", size, build)
        return {"IN": [binary.parent if build == "gcov" else binary.with_name("profraw")],
                "BINARY": [binary], "NEW": [binary], "SOURCE": [binary.parent]}
    return make


def binary_cases() -> Iterator[Case]:
    doctor, coverage = "doctor IN -b BINARY", COVERAGE + " -b BINARY"
    rebase, lines = "rebase IN --from BINARY -b NEW -o OUT", REPORT + " --source SOURCE"
    for axis, shape in SHAPES.items():
        for form in "llvm", "gcc", "bolt", "pprof":
            yield Case(axis, f"{form} profile", PROGRAM_SIZE, converted(shape, form),
                       [doctor, coverage, rebase, *[lines + " -b BINARY"] * (axis == "functions")])
    for form, build, commands in [("llvm", "probes", [doctor, coverage, rebase]),
                                  ("bolt-yaml", "plain", [doctor, coverage]),
                                  ("propeller", "plain", [doctor]),
                                  ("symbol-order", "plain", [doctor]),
                                  ("call-graph", "plain", [doctor])]:
        yield Case("functions", f"{form} profile, {build}", PROGRAM_SIZE,
                   converted("functions", form, build), commands)
    yield Case("functions", "llvm_instr of a run", PROGRAM_SIZE, counted("counting"),
               [doctor, coverage, rebase])
    yield Case("functions", "gcda of a run", PROGRAM_SIZE, counted("gcov"), [doctor, COVERAGE])
    yield Case("functions", "pprof", 5000, stacks_with_source, [lines])


def stacks_with_source(inputs: Inputs, folder: Path, size: int) -> Files:
    store(folder / "main.go", b"x()\n" * (3 * size + 9))
    return one_profile("pprof", profiles.many_functions)(inputs, folder, size) | {
        "SOURCE": [folder]}


def all_cases(inputs: Inputs) -> Iterator[Case]:
    yield from profile_cases()
    yield from repeat_cases()
    yield Case("contexts", "memprof and a log", 3000, heap_with_log,
               ["memprof dump IN", "memprof match IN LOG"])
    yield from binary_cases()
    yield from recording_cases(inputs)
