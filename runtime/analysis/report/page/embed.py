"""Writes the report's page as a C++ header. usage: embed.py HEADER HTML CSS JS"""

import sys
from pathlib import Path

if __name__ == "__main__":
    header, html, style, script = map(Path, sys.argv[1:])
    page = html.read_text("utf-8").replace("@STYLE@", style.read_text("utf-8"))
    before, after = page.replace("@SCRIPT@", script.read_text("utf-8")).split("@DATA@")
    header.write_text(
        "#pragma once\n\n"
        f'inline constexpr const char* kPageBeforeData = R"page({before})page";\n'
        f'inline constexpr const char* kPageAfterData = R"page({after})page";\n',
        "utf-8",
    )
