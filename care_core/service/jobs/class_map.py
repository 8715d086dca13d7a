"""A job's classes: a view of the dataset's, merged and renamed by the option `class_map`."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

from care_core.datasets.contents import composed
from care_core.errors import InputError, some
from care_core.service.db.tables import Result


class ClassMap:
    """Also turns the ids that SQL holds into labels, where an item has one class. `TagMap` does so for tags."""

    columns: ClassVar[tuple[Any, ...]] = Result.given_id, Result.label_id, Result.suggested_id

    def __init__(self, names: Sequence[str], wanted: Mapping[str, str], in_use: Collection[int] | None = None) -> None:
        """`names` are the dataset's classes by id, of which the job scores those that were `in_use` when it ran."""
        spellings = {composed(name): name for name in (*wanted.values(), *names)}

        def spelled(name: str) -> str:
            return spellings.get(composed(name), name)

        self.names = names
        self.renamed = {spelled(old): spelled(new) for old, new in wanted.items()}
        self._mapped = [self.renamed.get(name, name) for name in names]
        self.members: dict[str, list[int]] = {}  # The ids behind each of the job's names.
        for class_id, name in enumerate(self._mapped):
            self.members.setdefault(name, []).append(class_id)
        scored = range(len(names)) if in_use is None else sorted(in_use)
        self.classes = self.distinct(scored)  # In the order of its scores.

    def check(self) -> None:
        if unknown := self.renamed.keys() - set(self.names):
            raise InputError(f"class_map: the dataset has no class {some(unknown)}. It has {some(self.names, 20)}.")

    def __call__(self, class_id: int | None) -> str | None:
        """The job's name for a class."""
        return None if class_id is None else self._mapped[class_id]

    def original(self, class_id: int | None) -> str | None:
        """The dataset's."""
        return None if class_id is None else self.names[class_id]

    def distinct(self, class_ids: Iterable[int]) -> list[str]:
        """The job's names for some classes. They are one where it merges them all."""
        return list(dict.fromkeys(self._mapped[class_id] for class_id in class_ids))

    def choices(self, class_ids: Iterable[int] | None) -> list[str]:
        """The labels that a decision leaves open: one, or several for a merged class that this job keeps apart."""
        return self.distinct(class_ids or ())

    def meaning(self, label: str | None, given_id: int | None) -> list[str] | None:
        """The dataset's classes that a person means by a label. If the item was given one of them, it is that one."""
        if not label:
            return []
        ids = [given_id] if given_id is not None and self._mapped[given_id] == label else self.members.get(label)
        return [self.names[class_id] for class_id in ids] if ids else [label]

    def classes_in(self, label: str | None) -> list[str]:
        return [label] if label else []

    def label_of(self, label: str | None, tags: Sequence[str] | None, named: Callable[[str], str]) -> str | None:
        """The label that a request asks for, with each class as `named` spells it."""
        if tags is not None:
            raise InputError("tags: in this dataset, an item has one class. Give it as label.")
        return label and named(label)

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {composed(name): new for name, new in (self.renamed | {name: name for name in self.members}).items()}

    def spelled(self, names: Collection[str], option: str) -> list[str]:
        """The job's names for the classes in an option, which may use an old name unless another class has it now."""
        known = self._spellings
        if unknown := {name for name in names if composed(name) not in known}:
            raise InputError(f"{option}: the dataset has no class {some(unknown)}. It has {some(self.classes, 20)}.")
        return [known[composed(name)] for name in names]
