"""`pgokit coverage` of a made-up .iprof, with real class files."""
import io
import json
import re
import shutil
import zipfile
from pathlib import Path

import pytest

from kinds.iprof import CALLS, CONDITIONALS, SAMPLES, Method, Profile, write
from support import java
from support.lcov import check_rules, parse_lcov
from support.tools import pgokit, run, tool

pytestmark = pytest.mark.xdist_group("javac")

SOURCE_LINES = list(enumerate(java.SOURCE.read_text().splitlines(), 1))
EXPECTED_LINES = {number: int(found[1]) for number, text in SOURCE_LINES
                  if (found := re.search(r"// (\d+)$", text))}
SUM = "demo.Covered.sum([ILjava/lang/String;)I"


def line_of(code):
    return next(number for number, text in SOURCE_LINES if code in text)


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    return java.compile_classes(tmp_path_factory.mktemp("classes"))


@pytest.fixture(scope="module")
def profile(classes, tmp_path_factory):
    return write(tmp_path_factory.mktemp("profile") / "a.iprof", java.profile_of(classes))


def cover(profile, folder, *classpath):
    """Gives the LCOV text, and the warnings by id."""
    options = ["--classpath", ":".join(map(str, classpath))] if classpath else []
    result = pgokit("coverage", profile, "-o", folder / "out.info", "--json", *options)
    findings = {each["id"]: each["message"] for each in json.loads(result.stdout)["findings"]}
    lcov = (folder / "out.info").read_text()
    check_rules(parse_lcov(lcov))
    return lcov, findings


def refusal(profile, folder, classpath):
    error = pgokit("coverage", profile, "-o", folder / "out.info", "--classpath", classpath,
                   status=2).stderr
    assert "fix: " in error and not (folder / "out.info").exists()
    return error


def fields(lcov, tag):
    return [line.split(",") for line in re.findall(f"^{tag}:(.*)", lcov, re.M)]


def lines(lcov):
    return {int(line): int(count) for line, count in fields(lcov, "DA")}


def functions(lcov):
    return {name: int(count) for count, name in fields(lcov, "FNDA")}


def zipped(classes, path, method):
    with zipfile.ZipFile(path, "w", method) as jar:
        jar.comment = b"a comment"
        for file in sorted(classes.rglob("*.class")):
            jar.write(file, file.relative_to(classes))
    return path


def test_files_functions_lines_and_branches(classes, profile, tmp_path):
    lcov, findings = cover(profile, tmp_path, classes)
    assert fields(lcov, "SF") == [["demo/Covered.java"]]
    assert lines(lcov) == EXPECTED_LINES
    assert functions(lcov) == {
        SUM: 2, "demo.Covered.sum(D)D": 0, "demo.Covered.pick(I)I": 7,
        "demo.Covered.guarded(Ljava/lang/String;)I": 5, "demo.Covered.folded(Z)I": 6,
        "demo.Secondary$Inner.run()V": 3}
    assert [str(line_of("int total")), SUM] in fields(lcov, "FN")
    branches = {}
    for line, _, _, count in fields(lcov, "BRDA"):
        branches.setdefault(int(line), []).append(int(count))
    assert branches == {
        line_of("for ("): [10, 2], line_of("values[i] < 0"): [0, 10], line_of("label =="): [0, 0],
        line_of("value > 0"): [0, 0], line_of("(key) { // 7"): [4, 0, 3],
        line_of("(key) { // 3"): [1, 2]}
    assert list(findings) == ["missing-classes"] and "1 of the 6" in findings["missing-classes"]

    (tmp_path / "demo").mkdir()
    shutil.copy(java.SOURCE, tmp_path / "demo")
    page = run("genhtml", "--branch-coverage", "-o", "report", "out.info", cwd=tmp_path)
    assert "5 of 6 functions" in page.stdout and not page.stderr


def test_every_sort_of_jar_gives_the_same(classes, profile, tmp_path, monkeypatch):
    expected = cover(profile, tmp_path, classes)
    run("jar", "cf", tmp_path / "real.jar", "-C", classes, ".")
    script = tmp_path / "script.jar"
    script.write_bytes(b"#!/bin/sh\n" + (tmp_path / "real.jar").read_bytes())
    jars = [tmp_path / "real.jar", script, zipped(classes, tmp_path / "0.jar", zipfile.ZIP_STORED)]
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    jars.append(zipped(classes, tmp_path / "64.jar", zipfile.ZIP_DEFLATED))
    for jar in jars:
        assert cover(profile, tmp_path, jar) == expected
    assert cover(profile, tmp_path, tmp_path, *jars, classes) == expected


def jar_of(members):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as jar:
        for name, content in members.items():
            jar.writestr(name, content)
    return archive.getvalue()


def test_class_paths_as_java_programs_are_shipped(classes, profile, tmp_path):
    expected = cover(profile, tmp_path, classes)
    files = {str(file.relative_to(classes)): file.read_bytes() for file in classes.rglob("*.class")}
    own = {"demo/Covered.class": files.pop("demo/Covered.class")}
    manifest = "META-INF/MANIFEST.MF"

    def below(folder, members):
        return {f"{folder}/{name}": content for name, content in members.items()}

    boot, war = (below(f"{top}/classes", own) | {f"{top}/lib/more.jar": jar_of(files)}
                 for top in ("BOOT-INF", "WEB-INF"))
    layouts = {
        "lib/*": {"lib/a.jar": jar_of(own), "lib/b.JAR": jar_of(files), "lib/notes.txt": b"x"},
        "boot.jar": {"boot.jar": jar_of(boot)},
        "app.war": {"app.war": jar_of(war)},
        "unpacked": below("unpacked", boot),
        "thin.jar": {"my libs/more.jar": jar_of(files), "thin.jar": jar_of(own | {
            manifest: "Class-Path: thin.jar absent.jar my%20li\r\n bs/more.jar\r\n"})},
        "versions.jar": {"versions.jar": jar_of(
            {manifest: "Multi-Release: true\n", "demo/Covered.class": b"old"} | files
            | below("META-INF/versions/9", dict.fromkeys(own, b"old"))
            | below("META-INF/versions/11", own))}}
    for classpath, layout in layouts.items():
        for name, content in layout.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content)
        assert cover(profile, tmp_path, tmp_path / classpath) == expected, classpath

    (tmp_path / "out.info").unlink()
    assert "cannot open" in refusal(profile, tmp_path, tmp_path / "absent/*")
    (tmp_path / "boot.jar").write_bytes(jar_of(boot | {"BOOT-INF/lib/bad.jar": b"text"}))
    assert "boot.jar: BOOT-INF/lib/bad.jar: " in refusal(profile, tmp_path, tmp_path / "boot.jar")


def test_the_first_class_wins_even_without_debug_information(classes, profile, tmp_path):
    bare = java.compile_classes(tmp_path / "bare", "-g:none")
    lcov, findings = cover(profile, tmp_path, bare, classes)
    assert fields(lcov, "SF") == [["demo/Covered.java"], ["demo/Secondary.java"]]
    assert list(lines(lcov)) == [1] and "no-line-numbers" in findings


def test_without_a_classpath_there_are_methods_only(profile, tmp_path):
    lcov, findings = cover(profile, tmp_path)
    assert "methods only" in findings["methods-only"]
    assert fields(lcov, "SF") == [["demo/Covered.java"], ["demo/Secondary.java"],
                                  ["java/lang/String.java"]]
    assert functions(lcov)[SUM] == 2 and functions(lcov)["demo.Covered.sum(D)D"] == 0
    assert len(functions(lcov)) == len(fields(lcov, "DA")) == 7 and "BRDA" not in lcov


def test_a_table_of_only_what_ran_is_completed_from_the_classes(classes, tmp_path):
    profile = write(tmp_path / "a.iprof", Profile({(CALLS, ((java.FOLDED, 0),)): 6}))
    assert "hits-only" in cover(profile, tmp_path)[1]
    for classpath in classes, zipped(classes, tmp_path / "a.jar", zipfile.ZIP_DEFLATED):
        lcov, findings = cover(profile, tmp_path, classpath)
        assert not findings and lines(lcov)[line_of("int total")] == 0
        assert [count for count in functions(lcov).values() if count] == [6]
        assert {SUM, "demo.Secondary$Inner.run()V"} < set(functions(lcov))


def test_samples_never_show_that_code_did_not_run(classes, tmp_path):
    sampled = Profile({(SAMPLES, ((java.PICK, 0), (java.RUN, 1))): 40}, methods={java.SUM})
    lcov, _ = cover(write(tmp_path / "a.iprof", sampled), tmp_path, classes)
    assert lines(lcov) == {line_of("(key) { // 7"): 1, line_of("Covered.pick"): 1}
    assert list(functions(lcov).values()) == [1, 1] and "BRDA" not in lcov


def test_a_profile_of_other_bytecode_gives_no_lines(classes, tmp_path):
    stale = Profile({(CALLS, ((java.SUM, 0),)): 2, (CALLS, ((java.FOLDED, 0),)): 1,
                     (CONDITIONALS, ((java.SUM, 1),)): [(4, 0, 1), (9, 1, 1)]})
    lcov, findings = cover(write(tmp_path / "a.iprof", stale), tmp_path, classes)
    assert SUM in findings["stale-class"]
    first = line_of("int total")
    assert functions(lcov)[SUM] == 2 and line_of("for (") not in lines(lcov)
    assert {line: count for line, count in lines(lcov).items() if count} == {
        first: 2, line_of("if (debug)"): 1}


def test_lines_of_the_jdks_own_classes_are_javaps(tmp_path):
    module = Path(tool("javac")).resolve().parents[1] / "jmods" / "java.base.jmod"
    names = ["java.util.HashMap", "java.util.Arrays", "java.math.BigDecimal", "java.lang.Math",
             "java.util.regex.Pattern", "java.util.concurrent.ConcurrentHashMap"]
    with zipfile.ZipFile(module) as archive:
        files = [archive.extract(f"classes/{name.replace('.', '/')}.class", tmp_path)
                 for name in names]
    primitives = dict(zip("ZBSCIJFDV",
                          "boolean byte short char int long float double void".split()))
    methods, expected = set(), {}
    for owner, listing in zip(names, run("javap", "-p", "-s", "-l", *files).stdout.split("\n}\n")):
        for name, descriptor, table in re.findall(
                r"([\w$]+)\(.*\n +descriptor: (\S+)\n +LineNumberTable:((?:\n +line .*)+)",
                listing):
            *parameters, result = [
                primitives.get(each) or (each if each[0] == "[" else each[1:-1]).replace("/", ".")
                for each in re.findall(r"\[*(?:L.*?;|[A-Z])", descriptor)]
            if not owner.endswith(name):
                methods.add(Method(owner, name, result, tuple(parameters)))
                expected.setdefault(owner, set()).update(map(int, re.findall(r"(\d+):", table)))
    unrun = Profile({(CALLS, ((java.RUN, 0),)): 1}, methods=methods)
    lcov, _ = cover(write(tmp_path / "a.iprof", unrun), tmp_path, tmp_path / "classes")
    assert len(functions(lcov)) == len(methods) > 500
    assert [set(lines(part)) for part in lcov.split("end_of_record")[:-1]] == [
        expected[owner] for owner in sorted(names)]


def test_bad_classpaths(classes, profile, tmp_path):
    assert "none of the profile's methods" in refusal(profile, tmp_path, classes / "demo")
    assert "cannot open" in refusal(profile, tmp_path, tmp_path / "absent.jar")
    assert "not a jar" in refusal(profile, tmp_path, profile)
    jar = zipped(classes, tmp_path / "a.jar", zipfile.ZIP_BZIP2)
    assert "neither stored nor deflated" in refusal(profile, tmp_path, jar)
    stored = zipped(classes, jar, zipfile.ZIP_STORED).read_bytes()
    jar.write_bytes(stored.replace(b"guarded", b"guardeD"))
    assert re.search(r"a.jar: demo/Covered.class: offset \w+: .* checksum",
                     refusal(profile, tmp_path, jar))
    jar.write_bytes(stored[:-30])
    assert "cut short" in refusal(profile, tmp_path, jar)

    cut = shutil.copytree(classes, tmp_path / "cut") / "demo" / "Covered.class"
    cut.write_bytes(cut.read_bytes()[:-40])
    assert re.search(r"Covered.class: offset \w+: .* cut short",
                     refusal(profile, tmp_path, tmp_path / "cut"))
