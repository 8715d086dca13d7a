"""A job's model card in Markdown, from its report."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from care_core.schemas.report import Report, Scores
from care_core.schemas.resources import Task

FEW_IMAGES = 20

_FRONT = """---
pipeline_tag: image-classification
tags:
- care-adapter
---
"""
_USE = """## Use

```sh
care predict adapter.safetensors photos/ --out predictions.csv
care onnx adapter.safetensors --out model.onnx
```

```python
import care_core

print(care_core.load_adapter("adapter.safetensors").{})
```

The file's metadata holds the classes, the encoders' names and their preprocessing.
"""


class _Words(NamedTuple):
    title: str
    call: str
    limits: tuple[str, ...]


_ONE_CLASS = "It gives every image one of its classes, and can be confident of an image that belongs to none."
_WORDS: dict[Task, _Words] = {
    "images": _Words("Image classifier for {:,} classes", 'predict(["photo.jpg"]).labels', (_ONE_CLASS,)),
    "boxes": _Words(
        "Box classifier for {:,} classes",
        'predict_boxes("photo.jpg", [[10, 20, 80, 60]]).labels',
        ("It finds no boxes. Its images are crops, with a tenth of a box's size as context on each side.", _ONE_CLASS),
    ),
    "tags": _Words(
        "Image tagger for {:,} tags",
        'predict(["photo.jpg"]).tags',
        ("It gives each tag a probability of its own, and predicts those above one half.",),
    ),
}


def render(report: Report, origin: str) -> str:
    words = _WORDS[report.task]
    title = f"# {words.title.format(len(report.classes))}\n\n{origin}\n"
    parts = [
        _FRONT,
        title,
        _USE.format(words.call),
        *_training(report),
        *_scores(report),
        *_limits(report),
        *_classes(report),
    ]
    return "\n".join(parts)


def as_text(name: str) -> str:
    """A code span, or character references for a name that could end the span or its table cell."""
    if name.isprintable() and re.fullmatch(r"[^`|\\ ]([^`|\\]*[^`|\\ ])?", name):
        return f"`{name}`"
    return re.sub(r"[\W_]", lambda found: f"&#{ord(found[0])};", name)


def _table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    titles = list(header)
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in (titles, ["---"] * len(titles), *rows))


def _training(report: Report) -> Iterator[str]:
    options = report.options
    facts = {"Encoders": ", ".join(map(as_text, options["encoders"]))}
    named = ("seed",) if report.tags else ("method", "tuning", "epochs", "seed")
    facts |= {name.title(): str(options[name]) for name in named if name in options}
    facts |= {
        "Device": str(report.device),
        "Training labels"
        if report.tags
        else "Labelled training images": f"{sum(item.count_after for item in report.classes):,}",
        "Labels changed by cleaning": f"{report.changed:,}",
        "Wrong labels as given, estimated": report.noise_in_words[0],
        "Wrong labels after cleaning, estimated": report.noise_in_words[1],
    }
    yield "## Training\n"
    yield _table(("Fact", "Value"), facts.items())


def _scores(report: Report) -> Iterator[str]:
    measured: dict[str, Mapping[str, Scores]] = {}
    if report.evaluation:
        measured["This model, against the job's `truth` on validation and test images"] = report.evaluation.model
    if benefit := report.benefit:
        twin = "A separate head, trained on the same corrected labels, against"
        measured[f"{twin} {benefit.test_images:,} test labels as given"] = benefit.corrected.test
        measured[f"{twin} {benefit.verified_images:,} verified test labels"] = benefit.corrected.verified
    yield "## Scores\n"
    if not any(measured.values()):
        yield "Not measured." + ("\n" if report.tags else " Add a labelled `test` split and run the job again.\n")
        return
    for title, scores in measured.items():
        if scores:
            yield f"{title}:\n"
            rows = ((part, f"{each.accuracy:.1%}", f"{each.macro_f1:.1%}") for part, each in scores.items())
            yield _table(("Classes", "Accuracy", "Macro-F1"), rows)
    yield "Head and tail are the commonest and the rarest 30% of classes.\n"


def _limits(report: Report) -> Iterator[str]:
    limits = [
        *_WORDS[report.task].limits,
        "It favours the classes that were common in training."
        if report.options.get("loss") == "plain" or report.tags
        else "It treats all classes as equally common.",
        "It learned from the labels as the job left them. Decisions made in review since then are not in it.",
        "The encoders' licences and biases carry over, as do those of the training images.",
    ]
    if few := sum(item.count_after < FEW_IMAGES for item in report.classes):
        limits.append(f"Classes with fewer than {FEW_IMAGES} training images, where it is least reliable: {few:,}.")
    yield "## Limits\n"
    yield "".join(f"- {limit}\n" for limit in limits)


def _classes(report: Report) -> Iterator[str]:
    rows = (
        (position, as_text(item.name), f"{item.count_before:,}", f"{item.count_after:,}")
        for position, item in enumerate(report.classes)
    )
    yield "## Classes\n"
    yield _table(("Output", "Class", "Training images as given", "After cleaning"), rows)
