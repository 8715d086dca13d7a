"""The label of an image with tags: its whole set, as a JSON list in the order of the names.

So a set is one text, which whatever only stores or compares labels needs to know nothing about. "[]" is an image that
has none of the tags, and None one that nobody has tagged.
"""

import json
from collections.abc import Iterable

from care_core.schemas.resources import Task


def as_label(tags: Iterable[str]) -> str:
    return json.dumps(sorted(set(tags)), ensure_ascii=False)


def tags_in(label: str | None) -> list[str]:
    tags: list[str] = json.loads(label or "[]")
    return tags


def label_of(name: str | None, task: Task) -> str | None:
    """Of an image that has this one class."""
    return as_label([name]) if name and task == "tags" else name


def listed(label: str | None) -> list[str] | None:
    return None if label is None else tags_in(label)


def united(*labels: str | None) -> str | None:
    return as_label(tag for label in labels for tag in tags_in(label)) if any(labels) else None
