"""COCO's JSON with an annotation for each tag, and no boxes. It is only handed back."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from typing import Any

from care_core.datasets.layout.class_names import distinct
from care_core.datasets.scanning.documents import Document
from care_core.datasets.tables import records
from care_core.datasets.tables.base import Editor, text_of
from care_core.datasets.tags.renames import without_clashes


def rewrite(document: Document, form: dict[str, Any], editor: Editor) -> Iterator[bytes]:
    whole, own = records.load(document, form["codec"]), defaultdict(list)
    annotations, categories = whole["annotations"], whole.setdefault("categories", [])
    for annotation in annotations:
        own[annotation["image_id"]].append(annotation)
    names = {one["category_id"]: text_of(one["category_id"]) for one in annotations}
    listed = distinct(text_of(one.get("name", one["id"])) for one in categories).values()
    names |= zip((one["id"] for one in categories), listed, strict=True)
    renames = without_clashes(form["renames"], {names[one["id"]] for one in categories})
    for category in (one for one in categories if names[one["id"]] in renames):
        category["name"] = renames[names[category["id"]]]
    ids = {renames.get(name, name): number for number, name in names.items()}
    new_class, new_id = _unused(list(names)), _unused([one.get("id") for one in annotations])
    images, removed, added = [], set[int](), []
    for number, image in enumerate(whole["images"], start=1):
        held = own[image["id"]]
        if (changes := editor.edit(number, [image["file_name"], [names[one["category_id"]] for one in held]])) is None:
            removed.update(map(id, held))
            continue
        images.append(image)
        if 1 not in changes:
            continue
        tags = [*map(text_of, changes[1] or [])]
        for tag in (tag for tag in tags if tag not in ids):
            ids[tag] = next(new_class)
            categories.append({"id": ids[tag], "name": tag})
        wanted, had = [ids[tag] for tag in tags], {one["category_id"] for one in held}
        removed.update(id(one) for one in held if one["category_id"] not in wanted)
        added += [{"id": next(new_id), "image_id": image["id"], "category_id": at} for at in wanted if at not in had]
    kept = [one for one in annotations if id(one) not in removed]
    yield records.dump(whole | {"images": images, "annotations": kept + added})


def _unused(ids: list[Any]) -> Iterator[int]:
    return count(max((one for one in ids if isinstance(one, int)), default=0) + 1)
