import base64
import hashlib
import html
import json
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from care_core.schemas.report import Report
from care_core.schemas.resources import Frequencies
from care_core.schemas.review import ReviewItem, Selection

ASSETS = Path(__file__).with_name("assets")
PICTURES = 12  # For each confused pair, changed tag and audit finding.
PICTURED_PAIRS, PICTURED_TAGS, PICTURED_CONFUSIONS = 20, 10, 30

Examples = Callable[[Selection, int], list[tuple[ReviewItem, bytes]]]

_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w-]+\.js)";\n', re.MULTILINE)
_DOCUMENT = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{name} · CARE report</title>
<link rel="icon" href="data:,">
<style>{style}</style>
</head>
<body>
<main class="stack">
<header><p class="muted">CARE report</p><h1>{name}</h1></header>
<noscript>The charts need JavaScript. report.json holds the same figures.</noscript>
</main>
<script type="application/json" id="data">{data}</script>
<script type="module">{script}</script>
</body>
</html>
"""


def render(report: Report, frequencies: Frequencies, name: str, examples: Examples) -> bytes:
    """`examples(selection, limit)` gives the first images that match, each with a JPEG thumbnail."""
    data = {
        "report": report.model_dump(mode="json"),
        "frequencies": frequencies.model_dump(),
        "galleries": [
            {
                "selection": selection.model_dump(exclude_defaults=True),
                "pictures": [
                    _picture(*example) for example in examples(selection, 3 if selection.annotator else PICTURES)
                ],
            }
            for selection in _pictured(report)
        ],
    }
    style = "".join(_read(sheet) for sheet in ("base.css", "controls.css", "charts.css"))
    script = _bundle("standalone.js", set())
    return _DOCUMENT.format(
        policy=f"default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; "
        f"style-src {_digest(style)}; script-src {_digest(script)}",
        name=html.escape(name),
        style=style,
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),  # So that no name can close the tag.
        script=script,
    ).encode()


def _pictured(report: Report) -> list[Selection]:
    selections = [
        Selection(given=pair.given, suggested=pair.suggested, split="train")
        for pair in report.confused_pairs[:PICTURED_PAIRS]
    ]
    for way in ("added", "removed"):
        changed = Counter({tag.name: getattr(tag, way) for tag in report.tags}).most_common(PICTURED_TAGS)
        selections += [Selection.model_validate({way: tag, "split": "train"}) for tag, count in changed if count]
    selections += [Selection(finding=finding.kind) for finding in report.audit if finding.count and not finding.classes]
    # The least accurate annotators, and any with a habit, are those whose work a reader will want to see.
    confusions = [(one.name, pair) for one in reversed(report.annotators) for pair in one.confusions]
    for name, pair in sorted(confusions, key=lambda confusion: not confusion[1].habit)[:PICTURED_CONFUSIONS]:
        selections.append(Selection(annotator=name, voted=pair.given, suggested=pair.suggested))
    return selections


def _picture(item: ReviewItem, jpeg: bytes) -> dict[str, Any]:
    source = f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
    return item.model_dump(include={"file", "box", "given_label", "suggested_label", "confidence"}) | {"source": source}


def _read(asset: str) -> str:
    return (ASSETS / asset).read_text(encoding="utf-8")


def _bundle(module: str, seen: set[str]) -> str:
    """A module with those that it imports written into it, so top-level names must differ between the assets."""
    if module in seen:
        return ""
    seen.add(module)
    return _IMPORT.sub(lambda found: _bundle(found[1], seen), _read(module))


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
