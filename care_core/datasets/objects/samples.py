"""A torch dataset whose items are an image and a label, as torchvision's are."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import Any

from care_core.datasets.objects.base import InMemory, list_like, plain_cell, plain_value
from care_core.datasets.objects.columns import is_picture
from care_core.datasets.objects.tagged import Edited
from care_core.errors import InputError
from care_core.schemas.reading import ReadOptions

_LABELS = ("targets", "labels", "_labels")  # Where torchvision's datasets keep theirs,
_PAIRS = ("samples", "imgs", "_samples")  # or each path with its label.
_TRANSFORMS = ("transform", "target_transform", "transforms")


class Relabelled:
    """A dataset with other labels for some of its items."""

    def __init__(self, dataset: Any, changes: Mapping[int, Any]) -> None:
        self.dataset, self.changes = dataset, changes

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, index: int) -> tuple[Any, ...]:
        image, label, *rest = self.dataset[index]
        if (row := range(len(self))[index]) in self.changes:
            transform = getattr(_innermost(self.dataset), "target_transform", None)
            label = transform(self.changes[row]) if transform else _like(label, self.changes[row])
        return image, label, *rest


class Samples(InMemory):
    def __init__(self, data: Any, options: ReadOptions) -> None:
        super().__init__(data, options)
        if any("_column" in name for name in options.model_dump(exclude_defaults=True)):
            raise InputError("A torch dataset has no columns to name.")
        self._bare = _untransformed(data)
        self._pairs = _folder_samples(self._bare)
        self.labels = [plain_cell(self._item(row)[1]) for row in range(len(data))]
        self.names = [str(name) for name in getattr(_innermost(data), "classes", None) or ()]
        self._own = self.labels
        if not self._find_tags({"label": self._own}, self.names):
            self.labels = list(map(plain_value, self._own))
        if self.labels and not is_picture(self._item(0)[0]):
            raise InputError("Each item of a torch dataset must be an image, or an image and its label.")

    def _item(self, row: int) -> tuple[Any, Any]:
        item = (self._pairs or self._bare)[row]
        return (item[0], next(iter(item[1:]), None)) if isinstance(item, tuple | list) else (item, None)

    def images(self) -> Iterable[Any]:
        return (self._item(row)[0] for row in range(len(self.labels)))

    def _first_rows(self) -> Sequence[int]:
        return ()

    def _with_tags(self, edited: Edited) -> Any:
        return Relabelled(
            self.data, {row: new for row, new in enumerate(edited.columns["label"]) if new != self._own[row]}
        )

    def _with_labels(self, changes: Mapping[int, Any]) -> Any:
        """Of the same type where its labels can be found and replaced, which is then checked."""
        if unknown := [label for label in changes.values() if isinstance(label, str) and self.names]:
            raise InputError(f"The torch dataset has no number for the class {unknown[0]!r}. Use the result's table.")
        result = _with_labels(self.data, changes)
        bare = _untransformed(result)
        items = _folder_samples(bare) or bare
        return (
            result
            if all(plain_value(items[row][1]) == new for row, new in changes.items())
            else Relabelled(self.data, changes)
        )


def _is_subset(data: Any) -> bool:
    return hasattr(data, "dataset") and hasattr(data, "indices")


def _innermost(data: Any) -> Any:
    return _innermost(data.dataset) if _is_subset(data) else data


def _untransformed(data: Any) -> Any:
    """Crops, flips and normalising are for the user's model, and would only hide the image."""
    bare = copy(data)
    if _is_subset(data):
        bare.dataset = _untransformed(data.dataset)
    elif any(kind.__module__.startswith("torchvision") for kind in type(data).__mro__):
        vars(bare).update(dict.fromkeys(vars(bare).keys() & _TRANSFORMS))
    return bare


def _folder_samples(data: Any) -> list[tuple[str, int]]:
    """An `ImageFolder`'s files are read as they are."""
    if _is_subset(data):
        return [whole[int(row)] for row in data.indices] if (whole := _folder_samples(data.dataset)) else []
    return data.samples if type(data).__getitem__.__qualname__ == "DatasetFolder.__getitem__" else []


def _with_labels(data: Any, changes: Mapping[int, Any]) -> Any:
    result = copy(data)
    if _is_subset(data):
        result.dataset = _with_labels(data.dataset, {int(data.indices[row]): new for row, new in changes.items()})
        return result

    def changed(labels: Any, as_pairs: bool = False) -> Any:
        labels = (
            labels.clone() if hasattr(labels, "clone") else list(labels) if isinstance(labels, tuple) else copy(labels)
        )
        for row, new in changes.items():
            labels[row] = (labels[row][0], new) if as_pairs else new
        return labels

    for name, held in vars(data).items():
        if name == "tensors" and len(held) > 1:
            result.tensors = held[0], changed(held[1]), *held[2:]
        elif name in (*_LABELS, *_PAIRS) and hasattr(held, "__len__") and len(held) == len(data) > 0:
            are_pairs = isinstance(held[0], tuple) and len(held[0]) == 2
            setattr(result, name, changed(held, are_pairs) if are_pairs or name in _LABELS else held)
    return result


def _like(old: Any, new: Any) -> Any:
    if isinstance(new, list):
        return old.new_tensor(new) if hasattr(old, "new_tensor") else list_like(old, new)
    return old.new_full(old.shape, new) if hasattr(old, "new_full") else new
