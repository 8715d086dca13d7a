"""A job's classes: a view of the dataset's, merged and renamed by the option `class_map`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property

from care_core.datasets.contents import composed
from care_core.errors import InputError, some


class ClassMap:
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

    def meaning(self, name: str, given_id: int | None) -> list[int]:
        """The ids that a person means by one of the job's names. If the item was given one of them, it is that one."""
        return [given_id] if given_id is not None and self._mapped[given_id] == name else self.members[name]

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {composed(name): new for name, new in (self.renamed | {name: name for name in self.members}).items()}

    def spelled(self, names: Collection[str], option: str) -> list[str]:
        """The job's names for the classes in an option, which may use an old name unless another class has it now."""
        known = self._spellings
        if unknown := {name for name in names if composed(name) not in known}:
            raise InputError(f"{option}: the dataset has no class {some(unknown)}. It has {some(self.classes, 20)}.")
        return [known[composed(name)] for name in names]
