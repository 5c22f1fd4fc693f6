"""A program of 24,000 functions, each with some forty inlined probes, of which 1% run."""
from pathlib import Path
from typing import Iterator

FILES, FUNCTIONS_PER_FILE, ONE_IN = 12, 2000, 100

HELPERS = """
extern volatile unsigned last_seen;
#define INLINE static inline __attribute__((always_inline)) unsigned
INLINE rotate(unsigned x, unsigned by) { return x << by | x >> (32 - by); }
INLINE scramble(unsigned x, unsigned key) { return rotate(x * key, 5) ^ rotate(x, 11); }
INLINE note(unsigned x, unsigned key) {
    if (x & key & 0x111)
        last_seen = x;
    return scramble(x, key);
}
INLINE stir(unsigned x, unsigned key) { return note(x, key) + note(x >> 3, key + 2); }
"""


def function(number: int, one_in: int) -> str:
    """Those that run call the next that does, four deep."""
    calls = number % one_in == 0 and number // one_in % 4 != 3
    onward = f"step{number + one_in}(x)" if calls else "1"
    return (f"unsigned step{number + one_in}(unsigned);\n"
            f"__attribute__((noinline)) unsigned step{number}(unsigned x) {{\n"
            f"    x = stir(stir(x, {2 * number + 1}), {6 * number + 7});\n"
            f"    return x ^ {onward};\n}}\n")


def wide_sources(one_in: int) -> Iterator[tuple[str, str]]:
    for file in range(FILES):
        numbers = range(file * FUNCTIONS_PER_FILE, (file + 1) * FUNCTIONS_PER_FILE)
        yield f"steps{file}.c", HELPERS + "".join(function(each, one_in) for each in numbers)

    firsts = range(0, FILES * FUNCTIONS_PER_FILE, 4 * one_in)
    yield "main.c", ("volatile unsigned last_seen;\n"
                     + "".join(f"unsigned step{number}(unsigned);\n" for number in firsts)
                     + "int main(void) {\n    unsigned x = 1;\n"
                     + f"    for (int turn = 0; turn < {2000 * one_in}; turn++) {{\n"
                     + "".join(f"        x += step{number}(x);\n" for number in firsts)
                     + "    }\n    last_seen = x;\n}\n")


def write_wide_sources(folder: Path, one_in: int = ONE_IN) -> list[Path]:
    texts = {folder / name: text for name, text in wide_sources(one_in)}
    for path, text in texts.items():
        path.write_text(text)
    return list(texts)
