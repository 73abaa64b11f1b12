"""Every relative link in the manual leads to a file, and to a heading of that file."""

import re
from urllib.parse import unquote, urlsplit

import pytest

from harness import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def tokens(page):
    # test/gpu.sh collects this file on machines that lack the package.
    markdown_it = pytest.importorskip("markdown_it")
    parser = markdown_it.MarkdownIt().enable("table")
    return parser.parse(page.read_text(encoding="utf-8"))


def anchors(page):
    """The anchors that GitHub gives to the page's headings."""
    found = tokens(page)
    headings = [found[i + 1] for i, token in enumerate(found) if token.type == "heading_open"]
    texts = ["".join(part.content for part in heading.children) for heading in headings]
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in texts}


def links(page):
    """Yields the file and the anchor of each relative link and image."""
    for part in (part for token in tokens(page) for part in token.children or []):
        if address := part.attrGet("href") or part.attrGet("src"):
            url = urlsplit(address)
            if not url.scheme:
                target = page.parent / unquote(url.path) if url.path else page
                yield target.resolve(), unquote(url.fragment)


def broken_links(page):
    return [
        (target.name, anchor)
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    assert broken_links(page) == []


def test_a_missing_file_and_a_missing_heading_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# The `--x`, again\n[a](#the---x-again) [b](page.md#gone) ![c](gone.png)\n")
    assert broken_links(page) == [("page.md", "gone"), ("gone.png", "")]


def test_the_readme_links_to_every_page():
    linked = {target for target, _ in links(ROOT / "README.md")}
    assert set(ROOT.glob("docs/**/*.md")) - linked == set()
