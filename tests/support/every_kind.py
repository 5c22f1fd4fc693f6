"""Seeded random profiles of each kind in tests/kinds."""
import importlib
import itertools
import pkgutil
import random

import kinds
from support.tools import pgokit

KINDS = [importlib.import_module(f"kinds.{each.name}")
         for each in pkgutil.iter_modules(kinds.__path__)]


class Case:
    def __init__(self, kind, seed, folder):
        self.kind, self.folder = kind, folder
        self.random = random.Random(seed)
        self.numbers = itertools.count()

    def place(self):
        return self.folder / str(next(self.numbers))

    def make(self):
        folder = self.place()
        folder.mkdir()
        return self.kind.make(folder, self.random.randrange(10**6))

    def merge(self, *arguments):
        output = self.place()
        pgokit("merge", "-o", output, *arguments)
        return output
