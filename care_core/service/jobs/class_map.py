"""A job's classes: the dataset's, merged and renamed by the option `class_map`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from care_core.datasets.contents import composed
from care_core.errors import InputError, some


class ClassMap:
    def __init__(self, names: Sequence[str], wanted: Mapping[str, str]) -> None:
        spellings = {composed(name): name for name in (*wanted.values(), *names)}

        def spelled(name: str) -> str:
            return spellings.get(composed(name), name)

        self._names = names
        self.renamed = {spelled(old): spelled(new) for old, new in wanted.items()}
        self._sources: dict[str, list[str]] = defaultdict(list)
        for name in names:
            self._sources[self.renamed.get(name, name)].append(name)
        self.classes = list(self._sources)

    def check(self) -> None:
        if unknown := self.renamed.keys() - set(self._names):
            raise InputError(f"class_map: the dataset has no class {some(unknown)}. It has {some(self._names, 20)}.")

    def __call__(self, label: str | None) -> str | None:
        return label and self.renamed.get(label, label)

    def undo(self, label: str | None, given: str | None) -> str | None:
        """The dataset's own name for one of the job's classes, where it has one."""
        if label is None or self(given) == label:
            return label and given
        sources = self._sources.get(label, [])
        return sources[0] if len(sources) == 1 else label
