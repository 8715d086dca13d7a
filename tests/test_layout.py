"""The promises of docs/development.md about the layout. import-linter checks the walls."""

from collections import Counter
from pathlib import Path

from care_core.audit import checks
from care_core.cleaning import experts
from care_core.datasets import formats
from care_core.datasets.formats import results
from care_core.schemas.formats import FORMATS, OF_BOXES_ALONE

ROOT = Path(__file__).parents[1]


def modules(package):
    return {path.stem for path in Path(package.__file__).parent.glob("[a-z]*.py")}


def test_no_folder_holds_more_than_twelve_modules():
    files = (
        path
        for top in ("app", "benchmarks", "care_core", "tests", "worker")
        for path in ROOT.glob(f"{top}/**/[a-z]*.py")
    )
    assert {folder: count for folder, count in Counter(path.parent for path in files).items() if count > 12} == {}


def test_every_expert_check_and_format_is_listed():
    assert modules(experts) - {"base", "ensemble"} == set(experts.KINDS)
    assert modules(checks) == set(checks.KINDS)
    assert modules(formats) | modules(results) == {
        one.name.replace("-", "_") for one in FORMATS if one.export or one.told_by == "file"
    } - set(OF_BOXES_ALONE)
