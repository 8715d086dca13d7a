"""`care inspect`: what CARE finds in a dataset. Names are printed as text, never as control codes."""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from care_core.cli.display import in_words
from care_core.cli.options import read_options
from care_core.datasets.ingest import Contents
from care_core.datasets.sources import opened
from care_core.schemas.resources import SPLITS, Split
from care_core.service.queue.estimate import seconds_for
from care_core.service.settings import Settings


def run(args: argparse.Namespace) -> None:
    limits = Settings.load()
    with opened(args.paths, None, limits, read_options(args), args.labels) as (contents, _):
        summary = _summary(contents := contents.without_lone_class())
    unlabelled = Counter(item.split for item in contents.images if not item.label)
    print(json.dumps(summary, indent=2) if args.json else "\n".join(map(_printable, _lines(summary, unlabelled))))
    contents.check(limits)


def _summary(contents: Contents) -> dict[str, Any]:
    """With the field names of `GET /v1/datasets/{id}`."""
    splits = Counter(image.split for image in contents.images)
    return {
        "layout": contents.layout,
        "task": contents.task,
        "images": len(contents.images),
        "splits": {split: splits[split] for split in SPLITS if splits[split]},
        "classes": [item.model_dump() for item in contents.classes],
        "skipped": [skip._asdict() for skip in contents.skipped],
        "unmatched": [row._asdict() for row in contents.unmatched],
        "notes": contents.notes,
        "has_table": bool(contents.tables),
        "estimated_seconds": seconds_for(len(contents.images)),
    }


def _lines(summary: dict[str, Any], unlabelled: Counter[Split]) -> Iterator[str]:
    splits, classes = summary["splits"], summary["classes"]
    yield f"Layout: {summary['layout']}"
    yield in_words(summary["task"], summary["images"], len(classes))
    if splits:
        counts = [(item["name"], item["splits"]) for item in classes]
        counts += [("(no label)", unlabelled)] * bool(unlabelled) + [("(all)", splits)]
        yield ""
        yield "".join(f"{split:>12}" for split in splits) + "  class"
        for name, by_split in counts:
            yield "".join(f"{by_split.get(split, 0):>12,}" for split in splits) + f"  {name}"
    if summary["skipped"]:
        yield from ("", f"Files that are not images of the dataset ({len(summary['skipped']):,}):")
        yield from (f"  {skip['file']}: {skip['reason']}" for skip in summary["skipped"])
    if summary["unmatched"]:
        yield from ("", f"Unmatched rows and images ({len(summary['unmatched']):,}):")
        for row in summary["unmatched"]:
            place = f"{row['table']}, row {row['row']}: " if row["table"] else ""
            yield f"  {place}{row['file']}: {row['reason']}"
    yield ""
    yield from (f"Note: {note}" for note in summary["notes"])
    yield f"A first job takes about {timedelta(seconds=round(summary['estimated_seconds']))} on two cores."


def _printable(line: str) -> str:
    if not line.isprintable():
        line = "".join(mark if mark.isprintable() else repr(mark)[1:-1] for mark in line)
    return line.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding)
