"""Numbers each distinct set of tags, so that a job's labels and decisions are columns, as they are for classes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from care_core.cleaning.problem import UNLABELLED
from care_core.datasets.contents import Entry
from care_core.datasets.tag_sets import as_label, tags_in
from care_core.errors import InputError
from care_core.service.db.tables import Decision
from care_core.service.jobs.class_map import ClassMap
from worker.inputs import Names


class TagNames(Names):
    def __init__(self, images: Sequence[Entry], class_map: ClassMap) -> None:
        super().__init__(images, class_map)
        self.sets: dict[str, int] = {}  # By label, in the job's names.

    def number(self, label: str | None) -> int:
        if label is None:
            return UNLABELLED
        return self._numbered(as_label(self.class_map.renamed.get(tag, tag) for tag in tags_in(label)))

    def decided(self, decision: Decision) -> int:
        return next(map(self._numbered, self.class_map.choices(decision.class_ids)), UNLABELLED)

    def completed(self, table: NDArray[np.float32], option: str) -> NDArray[np.float32]:
        """Each tag has a probability of its own. An image that is given none gets each tag's mean."""
        if table.max() > 1:
            raise InputError(f"{option}: a probability of {self.images[int(table.max(1).argmax())].name!r} is above 1.")
        if (named := table.any(1)).any():
            table[~named] = table[named].mean(0)
        return table

    def members(self) -> NDArray[np.bool_]:
        """[S + 1, C]: each set's tags, and then none, for UNLABELLED."""
        table = np.zeros((len(self.sets) + 1, len(self.classes)), dtype=bool)
        for label, number in self.sets.items():
            table[number, [self._exact[tag] for tag in tags_in(label)]] = True
        return table

    def _numbered(self, label: str) -> int:
        return self.sets.setdefault(label, len(self.sets))
