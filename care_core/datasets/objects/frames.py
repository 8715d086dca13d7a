"""A pandas DataFrame with a column of images: paths, bytes, PIL images or arrays."""

from collections.abc import Iterable, Mapping
from typing import Any

from care_core.datasets.objects import columns
from care_core.datasets.objects.base import InMemory, first_rows, list_like
from care_core.datasets.objects.tagged import Edited
from care_core.datasets.tables.base import CONSENSUS
from care_core.errors import InputError, some
from care_core.schemas.reading import ReadOptions


class Frame(InMemory):
    def __init__(self, data: Any, options: ReadOptions) -> None:
        super().__init__(data, options)
        names = list(data.columns)
        if not data.columns.is_unique:
            raise InputError("Two columns of the DataFrame have one name. Rename one.")
        pictures = [name for name in names if any(map(columns.is_picture, data[name].iloc[: columns.SAMPLE]))]
        self._images = columns.chosen("file_column", options.file_column, names, pictures)
        if self._images is None:
            raise InputError(
                f"None of the columns {some(map(str, names), 20)} holds images, or paths with an image's ending. Give "
                "one as file_column."
            )
        free = [name for name in names if name not in (self._images, *pictures)]
        marks = columns.marks(free, lambda name: data[name].iloc[: columns.SAMPLE].tolist(), options)
        free = [name for name in free if name not in marks]
        self.voters = {str(name): columns.values(data[name].tolist()) for name in columns.voters(free, marks, options)}
        self.marks = {heading: columns.values(data[name].tolist()) for name, heading in marks.items()}
        own = () if self.voters else columns.for_tags(names, free, (), options)
        if self._find_tags({name: data[name].tolist() for name in own}, ()):
            return
        self._label = None if self.voters else columns.label_column(names, free, (), options)
        if "annotator" in marks.values() or options.several_labels:
            self.firsts = first_rows(self.images())
        self.labels = [None] * len(data) if self._label is None else columns.values(data[self._label].tolist())

    def images(self) -> Iterable[Any]:
        yield from self.data[self._images]

    def _with_labels(self, changes: Mapping[int, Any]) -> Any:
        frame = self.data.copy()
        if changes:
            column = frame[self._label]
            if column.dtype == "category":
                column = column.cat.add_categories(sorted(set(changes.values()) - set(column.cat.categories)))
            elif any(isinstance(label, str) for label in changes.values()) and column.dtype.kind != "O":
                column = column.astype(object)
            column = column.copy()
            column.iloc[list(changes)] = list(changes.values())
            frame[self._label] = column.array
        return frame

    def _with_tags(self, edited: Edited) -> Any:
        import pandas as pd

        frame = self.data.iloc[edited.rows].copy()
        for name, cells in edited.columns.items():
            old = frame.get(name, frame[next(iter(edited.columns))])
            held = (list_like(own, cell) for own, cell in zip(old, cells, strict=True))
            column = pd.Series(list(held), frame.index, object)
            is_scalar = not any(isinstance(cell, list) for cell in cells)
            if is_scalar and (old.dtype.kind not in "biu" or None not in cells):
                column = column.astype("category" if old.dtype == "category" else old.dtype)
            frame[name] = column.array
        return frame

    def with_consensus(self, labels: list[Any]) -> Any:
        return self.data.assign(**{CONSENSUS: labels})
