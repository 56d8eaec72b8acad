"""Runs each page's examples in order, in a folder of its own.

A block whose first line is a comment with a file name is saved under it. Python blocks, saved test files and
`gridstage` commands are run; a `text` block after a command must be part of its output.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from grids import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"(?:#|;|<!--) ([\w-]+\.\w+)(?: -->)?\n")
CODE = re.compile(r"`[^`]*`")
SENTENCE_BREAK = re.compile(r"(?<!et al)[.?!][)*\"]* +\S")


@pytest.mark.parametrize("page", [page for page in PAGES if "```" in page.read_text()], ids=lambda page: page.name)
def test_examples_run(cli, page):
    output, names = "", {"__name__": __name__}
    for language, text in BLOCK.findall(page.read_text()):
        if saved := FILE_NAME.match(text):
            Path(saved[1]).write_text(text)
            if saved[1].startswith("test_"):
                subprocess.run([sys.executable, "-m", "pytest", "-q", saved[1]], check=True)
        elif language == "python":
            exec(compile(text, page.name, "exec"), names)
        elif language == "sh":
            for line in text.splitlines():
                if line.startswith("gridstage "):
                    status, output = cli(*shlex.split(line, comments=True)[1:])
                    assert status == (int(expected[1]) if (expected := re.search(r"# exits (\d)", line)) else 0), output
        elif language == "text":
            assert text.rstrip() in output
        else:
            assert language == "", f"name the file of this {language} block, so that it is checked: {text[:80]}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / (target or page.name)
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_table_cell_holds_several_sentences(page):
    rows = re.findall(r"(?m)^\|.*", CODE.sub("code", BLOCK.sub("", page.read_text(encoding="utf-8"))))
    crowded = [cell for row in rows for cell in row.split("|") if SENTENCE_BREAK.search(cell)]
    assert not crowded, "move the further sentences into prose or a list below the table"


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\(([^)#]*)", (ROOT / "README.md").read_text(encoding="utf-8")))
    assert {page.relative_to(ROOT).as_posix() for page in PAGES} - linked == {"README.md"}


def test_the_reference_of_keys_is_current(cli):
    """To renew it: gridstage list --markdown > docs/keys.md"""
    page = (ROOT / "docs" / "keys.md").read_text(encoding="utf-8")
    assert cli("list", "--markdown") == (0, page)
    assert not re.findall(r"(?m)^.*\| +\|$", page), "give these settings a description where they are declared"


def test_the_reference_calls_no_key_required_that_a_model_gives():
    page = (ROOT / "docs" / "keys.md").read_text(encoding="utf-8")
    sections = {section.partition("\n")[0].strip("`"): section for section in page.split("\n### ")}
    assert [name for name in ("information", "policies", "JobScheduler") if "| required |" in sections[name]] == []
    assert "| `capacity` | size | required |" in sections["StorageElement"]
