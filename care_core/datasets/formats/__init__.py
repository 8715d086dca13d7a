"""A module for each format. A new one is a file here, and a line in `schemas/formats.py`.

A format that is told by a label file has `read` and `rewrite`, as `discovery.Reader` describes. One that is exported
has `write`, which checks at once, and returns a file that is made as it is read.
"""

from importlib import import_module
from typing import Any

from care_core.datasets.exporting.base import Export, File
from care_core.datasets.layout.discovery import Readers
from care_core.schemas.formats import FORMATS, OF_BOXES_ALONE, OF_ROWS, ExportName, check_export


def readers() -> Readers:
    return {one.name: _module(one.name) for one in FORMATS if one.told_by == "file" and one.name not in OF_BOXES_ALONE}


def write(name: ExportName, export: Export) -> File:
    check_export(name, task := export.results.task)
    is_shared = task == "images" or name in OF_ROWS
    own = f"care_core.datasets.{task}.formats.{name.replace('-', '_')}"
    file: File = (_module(name) if is_shared else import_module(own)).write(export)
    return file


def _module(name: str) -> Any:
    folder = "" if any(one.name == name and one.told_by for one in FORMATS) else "results."
    return import_module(f"{__name__}.{folder}{name.replace('-', '_')}")
