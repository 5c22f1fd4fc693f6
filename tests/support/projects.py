"""Small projects for `pgokit optimize`."""
import json
import os
import shutil

from support.programs import PROGRAMS
from support.tools import LLVM, beyond_check, pgokit, run

MAKEFILE = """\
CFLAGS = -O2
prog: main.o work.o
\t$(CC) $(CFLAGS) $(LDFLAGS) main.o work.o -o prog
clean:
\trm -f *.o prog
"""
TRAIN = "{} 8000"


class Project:
    """tests/programs/project, with more files. What a run writes for the test is in `notes`."""

    def __init__(self, folder, files=None, name="project"):
        beyond_check()
        self.root = shutil.copytree(PROGRAMS / "project", folder / name)
        self.notes, self.temporary = folder / "notes", folder / "tmp"
        self.notes.mkdir()
        self.temporary.mkdir()
        self.output = self.root / "pgokit-out"
        self.environment = {
            key: value for key, value in os.environ.items()
            if key not in ("CC", "CXX", "CFLAGS", "MAKEFLAGS", "MAKELEVEL")
            and not key.startswith("CCACHE_")
        } | {"TMPDIR": str(self.temporary), "NOTES": str(self.notes),
             "CCACHE_DIR": str(self.notes / "ccache")}
        self.add_to_path(LLVM)
        for path, text in ({"Makefile": MAKEFILE} if files is None else files).items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_text(text)

    def add_to_path(self, folder):
        self.environment["PATH"] = f"{folder}:{self.environment['PATH']}"

    def files(self):
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in self.root.rglob("*")
                if path.is_file() and self.output not in path.parents}

    @staticmethod
    def bench(slow):
        """Sleeps for the baseline, which it meets first, or for the others: a sure verdict."""
        test = "&&" if slow == "baseline" else "||"
        return ('[ -e "$NOTES/first" ] || cp {} "$NOTES/first"; '
                f'cmp -s {{}} "$NOTES/first" {test} sleep 0.04; {{}} 1')

    def arguments(self, *more, train=TRAIN, slow="baseline"):
        bench = () if slow is None else ("--bench", self.bench(slow))
        return "optimize", "--train", train, *bench, "--time-limit", "0", "--json", *more

    def optimize(self, *more, status=0, train=TRAIN, slow="baseline", **environment):
        """Gives the report, with the routes by name, and what it said."""
        before = self.files()
        result = pgokit(*self.arguments(*more, train=train, slow=slow), status=status,
                        cwd=self.root, env=self.environment | environment, timeout=600)
        assert self.files() == before and not list(self.temporary.iterdir())
        report = json.loads(result.stdout)
        return report | {"routes": {route["name"]: route for route in report["routes"]},
                         "said": result.stderr}

    def rebuild_elsewhere(self, name="prog"):
        """As the project's CI would, in another checkout and without the steps."""
        checkout = shutil.copytree(self.root, self.notes / "checkout",
                                   ignore=shutil.ignore_patterns("steps", "logs", name))
        run(checkout / "pgokit-out/rebuild.sh", env=self.environment, cwd="/", timeout=600)
        return checkout / "pgokit-out" / name


def assert_applied(report, *routes, least=90):
    for name in routes:
        route = report["routes"][name]
        assert route["skipped"] is None and route["applied"] >= least, (route, report["said"])
        assert route["low"] <= route["speedup"] <= route["high"]


def code_of(binary):
    """Its instructions, without addresses."""
    listing = run("objdump", "-d", "--no-show-raw-insn", "--no-addresses", binary).stdout
    return [line.split()[0] for line in listing.splitlines() if line.startswith("\t")]


def sections_of(binary):
    return run("readelf", "-SW", binary).stdout
