import re
import runpy

import pytest

from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture(scope="module")
def refreshed():
    return runpy.run_path(str(ROOT / "docs/generate.py"))["refreshed"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_generated_tables_are_current_and_links_lead_somewhere(page, refreshed):
    text = page.read_text()
    assert refreshed(text) == text, "run docs/generate.py"
    assert [link for link in re.findall(r"\]\(([^)#:]+)[)#]", text) if not (page.parent / link).exists()] == []


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
def test_the_examples_run_and_print_what_they_say(page, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    for example in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
        exec(example, {})
        assert capsys.readouterr().out.splitlines() == re.findall(r"# prints: (.*)", example)
