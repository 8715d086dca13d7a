"""From a model's predictions for a batch of images to the rows of its `labels.csv`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from care_core.cleaning.actions import for_prediction
from care_core.datasets.contents import composed
from care_core.datasets.ingest import Entry
from care_core.datasets.tables.rows import COLUMNS
from care_core.models.adapter import Predictions
from care_core.schemas.predictions import PredictionCounts
from care_core.schemas.resources import Action


class PredictionRows:
    def __init__(self, classes: Sequence[str], class_map: Mapping[str, str]) -> None:
        names = {**{name: name for name in classes}, **class_map}
        spellings = {composed(name): name for name in classes}
        self._classes = {composed(given): spellings.get(composed(name)) for given, name in names.items()}
        self._actions: Counter[Action] = Counter()
        self._suggested: Counter[str] = Counter()
        self._unknown: Counter[str] = Counter()

    def unwrapped(self, images: list[Entry], layout: str) -> list[Entry]:
        """Images that all lie in one folder have no label, unless the model knows it as a class."""
        labels = {image.label for image in images}
        if layout == "folders" and len(labels) == 1 and self._class_of(labels.pop()) is None:
            return [image._replace(label=None) for image in images]
        return images

    def rows(self, images: Iterable[Entry], predictions: Predictions) -> Iterator[tuple[object, ...]]:
        self._suggested.update(predictions.labels)
        for image, suggested, exact in zip(images, predictions.labels, predictions.confidence.tolist(), strict=True):
            known, confidence = self._class_of(image.label), round(exact, 4)
            confirmed = known is not None and (known == suggested or image.verified)
            label, action = (
                known or image.label or suggested,
                for_prediction(image.label is not None, confirmed, confidence),
            )
            if image.label is not None and known is None:
                self._unknown[image.label] += 1
            self._actions[action] += 1
            row = image.file, image.split, image.label, label, suggested, confidence, action
            yield *row, *[None] * (len(COLUMNS) - len(row))

    def counts(self) -> PredictionCounts:
        """Of the rows made so far."""
        return PredictionCounts(
            images=self._actions.total(), actions=self._actions, suggested=self._suggested, unknown_labels=self._unknown
        )

    def _class_of(self, label: str | None) -> str | None:
        return None if label is None else self._classes.get(composed(label))
