"""A Hugging Face `Dataset` or `DatasetDict`. Its images are passed on as the files that they are."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from care_core.datasets.objects import columns
from care_core.datasets.objects.base import InMemory, first_rows
from care_core.datasets.objects.tagged import Edited
from care_core.datasets.scanning.splits import split_of
from care_core.datasets.tables.base import CONSENSUS
from care_core.errors import InputError, some
from care_core.schemas.reading import ReadOptions


def _names(feature: Any) -> Sequence[str]:
    """Those of a `ClassLabel`, or of a list of them."""
    names: Sequence[str] = getattr(getattr(feature, "feature", feature), "names", ())
    return names


class HuggingFace(InMemory):
    def __init__(self, data: Any, options: ReadOptions) -> None:
        super().__init__(data, options)
        self._plain, names = data.with_format("arrow"), list(data.features)
        sample = self._plain[: columns.SAMPLE]
        kinds = {name: type(feature).__name__ for name, feature in data.features.items()}
        pictures = [name for name in names if kinds[name] in ("Image", "Array2D", "Array3D")]
        pictures = pictures or [name for name in names if any(map(columns.is_picture, sample[name].to_pylist()))]
        self._images = columns.chosen("file_column", options.file_column, names, pictures)
        if self._images is None:
            raise InputError(f"None of the columns {some(names, 20)} holds images. Give one as file_column.")
        free = [name for name in names if name not in (self._images, *pictures)]
        marks = columns.marks(free, lambda name: sample[name].to_pylist(), options)
        free = [name for name in free if name not in marks]
        self.voters = {name: self._column(name) for name in columns.voters(free, marks, options)}
        self.marks = {heading: self._column(name) for name, heading in marks.items()}
        typed = [name for name in free if kinds[name] == "ClassLabel"]
        own = () if self.voters else columns.for_tags(names, free, typed, options)
        own = [name for name in own if kinds[name] != "ClassLabel" and _names(data.features[name])] or own
        cells = {name: list(self._batches(name, 10_000)) for name in own}
        if self._find_tags(cells, _names(data.features[own[0]]) if len(own) == 1 else ()):
            return
        self._label = None if self.voters else columns.label_column(names, free, typed, options)
        if "annotator" in marks.values() or options.several_labels:
            self.firsts = first_rows(self.images())
        self.labels = [None] * len(data) if self._label is None else self._column(self._label)
        self.names = getattr(data.features.get(next(iter(self.voters), self._label)), "names", ())

    def _batches(self, name: str, size: int) -> Iterator[Any]:
        batches = self._plain.select_columns([name]).iter(size)
        return chain.from_iterable(batch[name].to_pylist() for batch in batches)

    def _column(self, name: str) -> list[Any]:
        return columns.values(list(self._batches(name, 10_000)))

    def images(self) -> Iterable[Any]:
        return self._batches(self._images, 16)

    def _with_labels(self, changes: Mapping[int, Any]) -> Any:
        if not changes:
            return self.data
        labels = [changes.get(row, label) for row, label in enumerate(self.labels)]
        feature, rest = self.data.features[self._label], self.data.with_format(None).remove_columns(self._label)
        if not self.names and any(isinstance(label, str) for label in labels):
            feature = None
        elif new := [label for label in dict.fromkeys(labels) if isinstance(label, str)]:  # From `class_map`.
            feature = type(feature)(names=[*self.names, *new])
            labels = [feature.str2int(label) if isinstance(label, str) else label for label in labels]
        return self._formatted(rest.add_column(self._label, labels, feature=feature))

    def _with_tags(self, edited: Edited) -> Any:
        from datasets import ClassLabel, List

        features, result = self.data.features, self.data.with_format(None)
        result = result.remove_columns([name for name in edited.columns if name in features])
        if edited.rows != list(range(len(result))):
            result = result.select(edited.rows)
        for name, cells in edited.columns.items():
            feature = features.get(name, features[next(iter(edited.columns))])
            feature = getattr(feature, "feature", feature)
            feature = ClassLabel(names=edited.names) if edited.names and _names(feature) else feature
            is_list = any(isinstance(cell, list) for cell in cells)
            result = result.add_column(name, cells, feature=List(feature) if is_list else feature)
        return self._formatted(result)

    def _formatted(self, result: Any) -> Any:
        """With the data's own order of columns, and its format."""
        result = result.select_columns(list(dict.fromkeys([*self.data.column_names, *result.column_names])))
        form = self.data.format
        return result.with_format(form["type"], form["columns"], form["output_all_columns"], **form["format_kwargs"])

    def with_consensus(self, labels: list[Any]) -> Any:
        rest = self.data.select_columns([name for name in self.data.column_names if name != CONSENSUS])
        return rest.add_column(CONSENSUS, labels)


class HuggingFaceSplits(InMemory):
    """The rows of its splits, one after another."""

    def __init__(self, data: Any, options: ReadOptions) -> None:
        super().__init__(data, options)
        if unknown := [str(name) for name in data if not split_of(str(name))]:
            raise InputError(f"The splits {some(unknown)} are not train, validation or test. Rename or remove them.")
        self._parts = {name: HuggingFace(part, options) for name, part in data.items()}
        if any(part.has_tags for part in self._parts.values()):  # A small split may not show them.
            told = options.model_copy(update={"task": "tags"})
            self._parts = {
                name: part if part.has_tags else HuggingFace(part.data, told) for name, part in self._parts.items()
            }
        parts = list(self._parts.values())
        if len({tuple(part.names) for part in parts if part.names}) > 1:
            raise InputError("The splits number their classes differently. Cast them to the same features.")
        if any(part.has_votes for part in parts):
            raise InputError("Give a dataset with several votes for an image as one Dataset, with a column of splits.")
        self.labels = [label for part in parts for label in part.labels]
        if any(part.firsts for part in parts if part.has_tags):
            raise InputError("Give a dataset with a row for each tag as one Dataset, with a column of splits.")
        self.names = next((part.names for part in parts if part.names), ())
        self.marks = {"split": [str(name) for name, part in self._parts.items() for _ in part.labels]}
        for heading in ("verified", "group", "annotator"):
            if any(heading in part.marks for part in parts):
                self.marks[heading] = [
                    cell for one in parts for cell in one.marks.get(heading, [None] * len(one.labels))
                ]

    @property
    def has_tags(self) -> bool:
        return any(part.has_tags for part in self._parts.values())

    def classes(self) -> dict[str, Any]:
        own = (part.classes() for part in self._parts.values())
        return dict(chain.from_iterable(map(dict.items, own))) if self.has_tags else super().classes()

    def images(self) -> Iterable[Any]:
        return chain.from_iterable(part.images() for part in self._parts.values())

    def _with_labels(self, changes: Mapping[int, Any]) -> Any:
        result, start = type(self.data)(), 0
        for name, part in self._parts.items():
            rows = range(start, start := start + len(part.labels))
            result[name] = part.relabelled({row - rows.start: label for row, label in changes.items() if row in rows})
        return result
