"""embed.py PAGE OUTPUT DEPFILE: makes the C of page.h from the page, its styles and its scripts."""
import re
import sys
from pathlib import Path

LINKS = {"style": r'<link rel="stylesheet" href="(.+?)">',
         "script": r'<script src="(.+?)"></script>'}


def inline(page: Path) -> tuple[str, list[Path]]:
    """The page as one text, and the files that went into it."""
    html, parts = page.read_text("utf-8"), []
    for tag, pattern in LINKS.items():
        for link in list(re.finditer(pattern, html)):
            parts.append(page.with_name(link[1]))
            html = html.replace(link[0], f"<{tag}>\n{parts[-1].read_text('utf-8')}</{tag}>")
    return html, parts


def array(name: str, text: str) -> str:
    data = text.encode() + b"\0"
    rows = (",".join(f"'\\{byte:o}'" for byte in data[at:at + 12])
            for at in range(0, len(data), 12))
    return f"const char {name}[] = {{\n" + ",\n".join(rows) + "};\n"


def main() -> None:
    page, output, depfile = map(Path, sys.argv[1:])
    html, parts = inline(page)
    before, after = html.split("@DATA@")
    output.write_text('#include "report/page.h"\n' + array("page_before_data", before)
                      + array("page_after_data", after))
    names = (str(part).replace(" ", "\\ ") for part in parts)
    depfile.write_text(f"{output}: {' '.join(names)}\n", "utf-8")


if __name__ == "__main__":
    main()
