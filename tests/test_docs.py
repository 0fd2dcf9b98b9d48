"""The manual's snippets run, and its links lead somewhere."""

import re

import pytest
from support import ROOT, script

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path):
    text = page.read_text("utf-8")
    for target in re.findall(r"\]\(([^)#]+)", text):
        assert (page.parent / target).exists(), target
    for snippet in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        assert script(snippet, cwd=tmp_path).splitlines() == re.findall(r"print\(.*  # (.*)", snippet)
