"""Writes the reports' pages as a C++ header. usage: embed.py HEADER HTML...

In a page, @name.ext@ stands for the file of that name beside it, and @DATA@ for the result.
"""

import re
import sys
from pathlib import Path


def definition(page: Path) -> str:
    text = re.sub(r"@(\w+\.\w+)@", lambda name: page.with_name(name[1]).read_text("utf-8"), page.read_text("utf-8"))
    before, after = text.split("@DATA@")
    return f'inline constexpr PageText k{page.stem.title()}Page{{R"page({before})page", R"page({after})page"}};\n'


if __name__ == "__main__":
    header, *pages = map(Path, sys.argv[1:])
    start = "#pragma once\n\nstruct PageText {\n  const char* before_data;\n  const char* after_data;\n};\n\n"
    header.write_text(start + "".join(map(definition, pages)), "utf-8")
