"""Seeds for the targets iprof, class_file and zip."""
import io
import json
import zipfile
from pathlib import Path
from typing import Iterator
from unittest import mock

from kinds import iprof
from support import java


def profiles() -> Iterator[bytes]:
    for version in ["0.2.0", "1.1.0"]:
        entries = iprof.random_profile(1, version).entries
        one_of_each = {section: (section, frames) for section, frames in entries}.values()
        document = iprof.encode(iprof.Profile({key: entries[key] for key in one_of_each}, version))
        yield json.dumps(document, separators=(",", ":")).encode()
    yield json.dumps(document).replace("instanceof", "instanceOf").encode()
    conditionals = document[iprof.CONDITIONALS]
    conditionals.append(conditionals[0] | {"records": [9, 0, 2**63, 7, 1, 0]})
    yield json.dumps(document | {"new": [{"key": None}]}).encode()
    yield json.dumps(document | {"types": [{"id": -1, "name": ""}]}).encode()


def class_files(scratch: Path) -> Iterator[bytes]:
    for path in sorted(java.compile_classes(scratch / "classes", "-g").rglob("*.class")):
        yield path.read_bytes()


def zip_files() -> Iterator[bytes]:
    for zip64_limit in [zipfile.ZIP64_LIMIT, 1]:
        archive = io.BytesIO()
        with mock.patch("zipfile.ZIP64_LIMIT", zip64_limit), zipfile.ZipFile(archive, "w") as jar:
            for method in [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]:
                jar.writestr(zipfile.ZipInfo(f"a/{method}.class"), "some text " * 5, method)
        yield b"prefix" + archive.getvalue()
    outer = io.BytesIO()
    with zipfile.ZipFile(outer, "w") as jar:
        jar.writestr(zipfile.ZipInfo("META-INF/MANIFEST.MF"),
                     "Multi-Release: true\r\nClass-Path: a%20b.jar fi\r\n le:/c/\r\n\r\n")
        jar.writestr(zipfile.ZipInfo("BOOT-INF/lib/a.jar"), archive.getvalue())
    yield outer.getvalue()


def seeds(scratch: Path) -> dict[str, Iterator[bytes]]:
    return {"iprof": profiles(), "class_file": class_files(scratch), "zip": zip_files()}
