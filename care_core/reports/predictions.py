"""From a model's predictions for a batch of images to the rows of its `labels.csv`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from care_core.cleaning.actions import for_prediction
from care_core.datasets.contents import classes_in, composed
from care_core.datasets.ingest import Entry
from care_core.datasets.tables.rows import COLUMNS, FURTHER, box_cells
from care_core.datasets.tag_sets import as_label, tags_in
from care_core.errors import InputError
from care_core.models.adapter import Predictions
from care_core.models.description import Description
from care_core.schemas.predictions import PredictionCounts
from care_core.schemas.resources import Action, Task


class PredictionRows:
    """For a model that gives an image or a box one class."""

    task: Task = "images"

    def __init__(self, description: Description) -> None:
        names = {**{name: name for name in description.classes}, **description.class_map}
        spellings = {composed(name): name for name in description.classes}
        self._classes = {composed(given): spellings.get(composed(name)) for given, name in names.items()}
        self._actions: Counter[Action] = Counter()
        self._suggested: Counter[str] = Counter()
        self._unknown: Counter[str] = Counter()
        self.columns: tuple[str, ...] = COLUMNS

    def _unwrapped(self, images: list[Entry], layout: str) -> list[Entry]:
        """Images that all lie in one folder have no label, unless the model knows it as a class."""
        labels = {image.label for image in images}
        if layout == "folders" and len(labels) == 1 and self._class_of(labels.pop()) is None:
            return [image._replace(label=None) for image in images]
        return images

    def take(self, items: list[Entry], layout: str, task: Task) -> list[Entry]:
        """A dataset's items, with labels of the kind that the model gives. `columns` then holds for them too."""
        if task == "tags":
            raise InputError("These images have tags, and the model gives each one class. Give unlabelled to use it.")
        if task == "boxes":
            self.columns = COLUMNS + FURTHER[task].columns
        return self._unwrapped(items, layout)

    def rows(self, images: Iterable[Entry], predictions: Predictions) -> Iterator[tuple[object, ...]]:
        self._suggested.update(name for label in predictions.labels for name in classes_in(label, self.task))
        for image, suggested, exact in zip(images, predictions.labels, predictions.confidence.tolist(), strict=True):
            known, confidence = self._known(image.label), round(exact, 4)
            confirmed = known is not None and (known == suggested or image.verified)
            label, action = (
                known or image.label or suggested,
                for_prediction(image.label is not None, confirmed, confidence),
            )
            self._unknown.update(name for name in classes_in(image.label, self.task) if not self._class_of(name))
            self._actions[action] += 1
            row = image.file, image.split, image.label, label, suggested, confidence, action
            yield *row, *[None] * (len(COLUMNS) - len(row)), *box_cells(image.box)

    def counts(self) -> PredictionCounts:
        """Of the rows made so far."""
        return PredictionCounts(
            images=self._actions.total(), actions=self._actions, suggested=self._suggested, unknown_labels=self._unknown
        )

    def _known(self, label: str | None) -> str | None:
        """A given label in the model's own names, if it knows them."""
        return self._class_of(label)

    def _class_of(self, name: str | None) -> str | None:
        return None if name is None else self._classes.get(composed(name))


class TagRows(PredictionRows):
    task = "tags"

    def take(self, items: list[Entry], layout: str, task: Task) -> list[Entry]:
        if task == "boxes":
            raise InputError("These images have boxes, and the model gives each image tags. Set task to tags.")
        if task == "tags":
            return items
        return [item._replace(label=item.label and as_label([item.label])) for item in self._unwrapped(items, layout)]

    def _known(self, label: str | None) -> str | None:
        names: Sequence[str | None] = [self._class_of(name) for name in tags_in(label)]
        return None if label is None or None in names else as_label(map(str, names))


def prediction_rows(description: Description) -> PredictionRows:
    return (TagRows if description.task == "tags" else PredictionRows)(description)
