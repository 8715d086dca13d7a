import re
from pathlib import Path

import pytest

from app.main import create_app
from care_core.cli.main import build_parser
from care_core.schemas.config import JobOptions
from care_core.schemas.report import Report
from care_core.service.settings import Settings

ROOT = Path(__file__).parents[1]


def missing(page, names):
    text = (ROOT / "docs" / page).read_text()
    return [name for name in names if f"`{name}" not in text]


def test_every_setting():
    assert missing("reference/settings.md", [f"CARE_{name.upper()}`" for name in Settings.model_fields]) == []


def test_every_option_and_report_field():
    assert missing("reference/options.md", [f"{name}`" for name in JobOptions.model_fields]) == []
    assert missing("reference/results.md", [f"{name}`" for name in Report.model_fields]) == []


def test_every_route():
    paths = create_app().openapi()["paths"]
    assert missing("reference/api.md", [f"{method.upper()} {path}`" for path in paths for method in paths[path]]) == []


def test_every_command():
    commands = re.findall(r"^    (\w+)", build_parser().format_help(), re.MULTILINE)
    assert "clean" in commands
    assert missing("reference/command.md", [f"care {command}" for command in commands]) == []


def test_the_relabel_example_runs():
    example = re.findall(r"```python\n(.*?)```", (ROOT / "docs/guides/python.md").read_text(), re.DOTALL)[-1]
    names = {}
    exec(example, names)
    assert names["result"].report.changed > 0


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/**/*.md"))], ids=lambda page: page.name)
def test_links(page):
    def leads_somewhere(path, anchor):
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\(([\w/.-]*)#?([\w-]*)\)", page.read_text())
    assert [link for link in links if not leads_somewhere(*link)] == []
