"""Programs edited at random. Each statement has a count of its own, so it can be followed."""
import random
from dataclasses import dataclass, field

import pytest

from support.profiles import read_llvm
from support.toolbox import report
from support.tools import run

FORMS = ("x = x * {a} + {b};", "if (x % {a} == 0) sink = x + {b};",
         "x ^= table[(x + {a}) & 63] + {b};", "while (x > {a}{b}) x = x / {a} + sink;",
         "x += helper{c}(x + {a});", "sink = x | {a};")


@dataclass
class Function:
    identity: int
    name: str
    statements: list = field(default_factory=list)


class Program:
    """Statements are pairs of a count and a text."""

    def __init__(self, seed):
        self.chance, self.serial = random.Random(seed), 0
        self.functions = [self.new_function() for _ in range(16)]

    def new_statement(self, identity):
        self.serial += 1
        chance = self.chance
        return identity * 10000 + self.serial, chance.choice(FORMS).format(
            a=chance.randrange(3, 999), b=chance.randrange(3, 999), c=chance.randrange(4))

    def new_function(self, name=None):
        self.serial += 1
        function = Function(self.serial, name or f"f{self.serial}")
        function.statements = [self.new_statement(function.identity)
                               for _ in range(self.chance.randint(6, 14))]
        return function

    def edit(self, reuses_names):
        chance, functions = self.chance, self.functions
        for function in chance.sample(functions, 8):
            at = chance.randrange(len(function.statements))
            function.statements[at:at + chance.randrange(2)] = [
                self.new_statement(0) for _ in range(chance.randrange(3))]
        for function in chance.sample(functions, 3):
            function.name += "_renamed"
        for _ in range(3):
            gone = functions.pop(chance.randrange(len(functions)))
            functions.append(self.new_function(gone.name if reuses_names else None))
        chance.shuffle(functions)

    def build(self, folder):
        """Gives the count at each function's lines."""
        lines = ["volatile unsigned sink; unsigned table[64];",
                 *(f"__attribute__((weak)) unsigned helper{i}(unsigned x) {{ return x; }}"
                   for i in range(4)), "int main(void) { return 0; }"]
        counts = {}
        for function in self.functions:
            lines.append(f"unsigned {function.name}(unsigned x) {{")
            first = len(lines)
            for count, text in function.statements:
                lines += ["", "/* a remark */"][:self.chance.randrange(3)] + [text]
                counts[function.name, str(len(lines) - first)] = count
            lines += ["return x;", "}"]
        folder.mkdir()
        (folder / "program.c").write_text("\n".join(lines) + "\n")
        run("clang", "-O1", "-g", "program.c", "-o", "program", cwd=folder)
        return counts


@pytest.mark.parametrize("has_sources", [True, False])
@pytest.mark.parametrize("seed", range(6))
def test_no_count_lands_on_an_unrelated_function(tmp_path, seed, has_sources):
    program = Program(seed)
    before, text = program.build(tmp_path / "old"), ""
    for function in program.functions:
        lines = {line: count for (name, line), count in before.items() if name == function.name}
        text += f"{function.name}:{sum(lines.values())}:1\n"
        text += "".join(f" {line}: {count}\n" for line, count in lines.items())
    (tmp_path / "stale").write_text(text)
    program.edit(reuses_names=seed % 2)
    after = program.build(tmp_path / "new")
    if not has_sources:
        for side in "old", "new":
            (tmp_path / side / "program.c").unlink()

    report("rebase", tmp_path / "stale", "--from", tmp_path / "old/program", "-b",
           tmp_path / "new/program", "-o", tmp_path / "rebased")
    landed = {(name, line): count for name, function in read_llvm(tmp_path / "rebased").items()
              for line, count in function.lines.items()}
    identities = {function.name: function.identity for function in program.functions}
    assert not [place for place, count in landed.items() if count // 10000 != identities[place[0]]]
    survivors = {place: count for place, count in after.items() if count in before.values()}
    right = sum(landed.get(place) == count for place, count in survivors.items())
    wrong = sum(landed.get(place, count) != count for place, count in survivors.items())
    assert right >= (0.9 if has_sources else 0.6) * len(survivors)
    assert wrong <= (0 if has_sources else 0.03) * len(survivors)
