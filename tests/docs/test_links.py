"""Every relative link of the manual leads to a file, and to a heading if it names one."""

import re


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them."""
    found = set()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE):
        anchor = re.sub(r"[^\w\- ]", "", re.sub(r"\]\(.*?\)", "", heading).lower()).replace(" ", "-")
        found.add(next(each for n in range(len(found) + 1) if (each := f"{anchor}-{n}" if n else anchor) not in found))
    return found


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [target for target in targets if not re.match(r"[a-z]+:", target)]


def broken_links(page):
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def test_every_link_resolves(root):
    pages = [root / "README.md", root / "CONTRIBUTING.md", *(root / "docs").rglob("*.md")]
    assert [(page.name, link) for page in pages for link in broken_links(page)] == []


def test_the_readme_lists_every_page(root):
    pages = {f"docs/{page.name}" for page in (root / "docs").glob("*.md")}
    assert pages - set(links(root / "README.md")) == set()


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    text = "# The `a.b` key\n## Twice\n## Twice\n```\n# code\n[x](in-code.md)\n```\n"
    page.write_text(text + "[a](#the-ab-key) [b](page.md#twice-1) [c](#twice-2) [d](gone.md) [`e`](#code)")
    assert list(broken_links(page)) == ["#twice-2", "gone.md", "#code"]
