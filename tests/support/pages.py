"""The examples in a page of the manual."""

import re


def code_blocks(page):
    """The language and the text of each."""
    return re.findall(r"^```(\w+)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def code_block(page, language):
    """The first in that language."""
    return next(text for own, text in code_blocks(page) if own == language)


def transcript(text):
    """Each command after a `$`, with what it is shown to print."""
    return re.findall(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", text, re.MULTILINE)
