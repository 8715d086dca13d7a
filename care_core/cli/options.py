"""A flag for each field of `JobOptions` and `ReadOptions`."""

import argparse
import json
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from care_core.errors import InputError
from care_core.schemas.config import SUPPLIED_FILES, JobOptions
from care_core.schemas.formats import Layout
from care_core.schemas.reading import ReadOptions
from care_core.schemas.resources import Task


def _json_file(path: str) -> Any:
    try:
        return json.loads(Path(path).read_bytes())
    except (OSError, ValueError) as error:
        raise argparse.ArgumentTypeError(f"{path} cannot be read as JSON: {error}") from None


def add_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("job options", argument_default=argparse.SUPPRESS)
    group.add_argument("--config", type=_json_file, metavar="FILE", help="A JSON object of options. Flags override it.")
    for name, field in JobOptions.model_fields.items():
        kind, text = get_origin(field.annotation) or field.annotation, str(field.description)
        flag: dict[str, Any] = {"help": text if field.default is None else f"{text} (default: {field.default})"}
        if kind is Literal:
            flag["choices"] = get_args(field.annotation)
        elif kind is bool:
            flag["action"] = argparse.BooleanOptionalAction
        elif kind is list:
            flag = {"action": "extend", "nargs": "+", "metavar": "TEXT", "help": text}
        elif kind is dict:
            flag = {"type": _json_file, "metavar": "FILE", "help": f"{text} A JSON object in a file."}
        else:
            flag["metavar"] = "URL" if name == "webhook" else "FILE" if name in SUPPLIED_FILES else "N"
        group.add_argument(f"--{name.replace('_', '-')}", **flag)


def read_flags(args: argparse.Namespace, **defaults: Any) -> JobOptions:
    from_file = getattr(args, "config", {})
    if not isinstance(from_file, dict):
        raise InputError("--config: the file must hold a JSON object.")
    flags = {name: value for name, value in vars(args).items() if name in JobOptions.model_fields}
    return JobOptions.checked(**defaults | from_file | flags)


def add_reading_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading options", argument_default=argparse.SUPPRESS)
    group.add_argument("--labels", type=Path, default=None, metavar="FILE", help="A label table apart from the images.")
    special: dict[str, dict[str, Any]] = {
        "format": {"choices": get_args(Layout)},
        "annotator_columns": {"action": "extend", "nargs": "+", "metavar": "NAME"},
        "several_labels": {"choices": ["votes", "tags"]},
        "task": {"choices": get_args(Task)},
        "tag_separator": {"metavar": "TEXT"},
        "box_columns": {"action": "extend", "nargs": "+", "metavar": "NAME"},
        "box_format": {"metavar": "xyxy|xywh|cxcywh|yxyx"},
        "box_units": {"metavar": "pixels|fractions|percent"},
        "split_names": {"action": "extend", "nargs": "+", "metavar": "SPLIT"},
        "unlabelled": {"action": "store_true"},
        "class_depth": {"metavar": "N"},
        "name_pattern": {"metavar": "PATTERN"},
        "bands": {"action": "extend", "nargs": "+", "metavar": "N"},
        "class_names": {"action": "extend", "nargs": "+", "metavar": "NAME"},
    }
    for name, field in ReadOptions.model_fields.items():
        flag = special.get(name, {"metavar": "NAME"})
        group.add_argument(f"--{name.replace('_', '-')}", help=field.description, **flag)


def read_options(args: argparse.Namespace) -> ReadOptions:
    return ReadOptions.checked(
        **{name: value for name, value in vars(args).items() if name in ReadOptions.model_fields}
    )
