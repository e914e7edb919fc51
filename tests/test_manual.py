import re
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import medbench_utils as mb

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def targets(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    found = [token.attrGet("href") or token.attrGet("src") for token in inline]
    return [target for target in found if target and not target.startswith("http")]


def anchors(page):
    parts = tokens(page)
    titles = [parts[i + 1].content for i, each in enumerate(parts) if each.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_the_readmes_python_runs():
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
    assert len(mb.list_runs()) == 1


def test_a_link_leads_to_every_page():
    linked = {page.parent / each.partition("#")[0] for page in PAGES for each in targets(page)}
    assert set(PAGES[1:]) <= linked


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in targets(page):
        file, _, anchor = target.partition("#")
        path = page.parent / file if file else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), target
