"""Label Studio's multiple choice."""

from collections.abc import Iterator
from typing import Any

from care_core.datasets.formats import label_studio
from care_core.datasets.scanning.documents import Document
from care_core.datasets.tables.base import Editor

write = label_studio.write


def rewrite(document: Document, form: dict[str, Any], editor: Editor) -> Iterator[bytes]:
    return label_studio.rewrite(document, form, editor, _choose)


def _choose(task: dict[str, Any], new: dict[str, Any]) -> None:
    """Each annotation gets the whole set. As in Label Studio, one with no choice has no result."""
    if not label_studio.annotations_of(task):
        task["annotations"] = [*(task.get("annotations") or []), {}]
    for annotation in label_studio.annotations_of(task):
        own = [one for one in label_studio.chosen_in(annotation) if one.get("from_name", "choice") == new["from_name"]]
        results = annotation["result"] = annotation.get("result") or []
        staying = own[:1] if any(new["value"].values()) else []
        results[:] = [one for one in results if one not in own or any(one is kept for kept in staying)]
        if staying:
            staying[0]["value"] |= new["value"]
        elif any(new["value"].values()):
            results.append(new)
