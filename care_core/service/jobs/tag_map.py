"""A job's tags. A label is a whole set of them: in SQL their ids, and elsewhere as `tag_sets` describes."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

from pydantic import TypeAdapter, ValidationError

from care_core.datasets.tag_sets import as_label, tags_in
from care_core.errors import InputError, some
from care_core.schemas.reading import Name
from care_core.service.datasets.contents import tag_label
from care_core.service.db.tables import Result
from care_core.service.jobs.class_map import ClassMap

_TAGS = TypeAdapter(list[Name])


class TagMap(ClassMap):
    columns = (
        Result.given_tags.label("given_id"),
        Result.label_tags.label("label_id"),
        Result.suggested_tags.label("suggested_id"),
    )

    def check(self) -> None:
        super().check()
        if merged := [name for name, ids in self.members.items() if len(ids) > 1]:
            raise InputError(
                f"class_map: tags can be renamed but not merged, as they would be into {some(merged)}. A decision on a "
                "merged tag would not say which of its parts the image has."
            )

    def __call__(self, class_id: Any) -> str | None:
        return None if class_id is None else tag_label(self._mapped, class_id)

    def original(self, class_id: Any) -> str | None:
        return None if class_id is None else tag_label(self.names, class_id)

    def choices(self, class_ids: Iterable[int] | None) -> list[str]:
        return [] if class_ids is None else [as_label(self.distinct(class_ids))]

    def meaning(self, label: str | None, given_id: Any) -> list[str] | None:
        """None for no label, since an empty list says that the image has no tags."""
        return [self._originals.get(tag, tag) for tag in tags_in(label)] if label else None

    def classes_in(self, label: str | None) -> list[str]:
        return tags_in(label)

    def label_of(self, label: str | None, tags: Sequence[str] | None, named: Callable[[str], str]) -> str | None:
        """A `label` may hold the tags as labels.csv does."""
        if label is not None:
            try:
                tags = _TAGS.validate_json(label)
            except ValidationError:
                raise InputError(
                    f"An image of this dataset has any number of tags. In place of {label!r}, give them all as a list, "
                    'such as ["cat", "dog"].'
                ) from None
        return None if tags is None else as_label(map(named, tags))

    @cached_property
    def _originals(self) -> dict[str, str]:
        return dict(zip(self._mapped, self.names, strict=True))
