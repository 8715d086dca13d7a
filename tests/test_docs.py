import re
from pathlib import Path

import pytest

from app.main import create_app
from care_core.cli.main import build_parser
from care_core.schemas.config import JobConfig
from care_core.schemas.report import Report
from care_core.service.settings import Settings

ROOT = Path(__file__).parents[1]


def missing(page, names):
    text = (ROOT / "docs" / page).read_text()
    return [name for name in names if f"`{name}" not in text]


def test_every_setting():
    assert missing("service.md", [f"CARE_{name.upper()}`" for name in Settings.model_fields]) == []


def test_every_option_and_report_field():
    assert missing("jobs.md", [f"{name}`" for name in [*JobConfig.model_fields, *Report.model_fields]]) == []


def test_every_route():
    paths = create_app().openapi()["paths"]
    assert missing("api.md", [f"{method.upper()} {path}`" for path in paths for method in paths[path]]) == []


def test_every_command():
    commands = re.findall(r"^    (\w+)", build_parser().format_help(), re.MULTILINE)
    assert "clean" in commands
    assert missing("command-and-python.md", [f"care {command}" for command in commands]) == []


def test_the_relabel_example_runs():
    example = re.findall(r"```python\n(.*?)```", (ROOT / "docs/command-and-python.md").read_text(), re.DOTALL)[-1]
    names = {}
    exec(example, names)
    assert names["result"].report.changed > 0


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\(([\w/.-]+\.md)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
