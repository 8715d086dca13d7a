"""Sets of tags, written in each form that users have."""

import csv
import io
import json

from care_core.datasets.tag_sets import tags_in
from tests.care_core.datasets.support import parquet, pictures, task, workbook

IMAGES = pictures("a.jpg", "b.jpg", "c.jpg", "d.jpg", "e.jpg")
NAMES = ["cat", "dog", "eel"]
SETS = {"a.jpg": ["dog", "cat"], "b.jpg": ["dog"], "c.jpg": [], "d.jpg": ["cat"], "e.jpg": ["eel"]}


def tags(contents):
    return {image.file: image.label and tags_in(image.label) for image in contents.images}


def ordered(sets):
    return {file: own and sorted(own) for file, own in sets.items()}


def text(header, rows):
    csv.writer(stream := io.StringIO(), lineterminator="\n").writerows([header, *rows])
    return stream.getvalue()


def in_cell(write, heading="labels"):
    return lambda sets: {"t.csv": text(["file", heading], [(file, write(own)) for file, own in sets.items()])}


def numbers(own):
    return [NAMES.index(tag) for tag in own]


def flag_rows(sets, yes, no):
    return [[file, *(yes if name in own else no for name in NAMES)] for file, own in sets.items()]


def flags(yes, no, name="t.csv"):
    return lambda sets: {name: text(["file", *NAMES], flag_rows(sets, yes, no))}


def rows(sets):
    return [(file, tag) for file, own in sets.items() for tag in own or [""]]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def label_studio(sets):
    tasks = [task(f"/data/upload/1/{file}", *own) for file, own in sets.items()]
    return {"t.json": json.dumps([one | {"annotations": one["annotations"] or [{"result": []}]} for one in tasks])}


def label_studio_csv(sets):
    cells = {file: json.dumps({"choices": own}) if len(own) > 1 else "".join(own) for file, own in sets.items()}
    return {"t.csv": text(["annotation_id", "annotator", "choice", "image"], [(7, 1, cells[f], f) for f in sets])}


def cvat(sets):
    images = (
        f'<image id="{at}" name="{file}">{"".join(f"""<tag label="{tag}" source="manual"/>""" for tag in own)}</image>'
        for at, (file, own) in enumerate(sets.items())
    )
    return {"t.xml": f"<annotations><meta><task><labels/></task></meta>{''.join(images)}</annotations>"}


def coco(sets):
    pairs = [(at, number) for at, own in enumerate(sets.values()) for number in numbers(own)]
    whole = {
        "images": [{"id": at, "file_name": file} for at, file in enumerate(sets)],
        "annotations": [{"id": at, "image_id": image, "category_id": tag} for at, (image, tag) in enumerate(pairs)],
        "categories": [{"id": at, "name": name} for at, name in enumerate(NAMES)],
    }
    return {"t.json": json.dumps(whole)}


def hugging_face(sets):
    feature = {"feature": {"names": NAMES, "_type": "ClassLabel"}, "_type": "Sequence"}
    info = {"huggingface": json.dumps({"info": {"features": {"image": {"_type": "Image"}, "labels": feature}}})}
    import pyarrow as pa

    images = [{"bytes": IMAGES[file], "path": file} for file in sets]
    return parquet({"image": images, "labels": pa.array(map(numbers, sets.values()), pa.list_(pa.int64()))}, info)


def numbered(form):
    return lambda sets: form({file: numbers(own) for file, own in sets.items()}) | {"classes.txt": "\n".join(NAMES)}


def parquet_lists(sets):
    import pyarrow as pa

    return {"t.parquet": parquet({"file": list(sets), "labels": pa.array(sets.values(), pa.list_(pa.string()))})}


def columns(header, cells):
    return parquet(dict(zip(header, map(list, zip(*cells, strict=True)), strict=True)))


FORMS = {
    "json": in_cell(json.dumps),
    "python": in_cell(repr),
    "tuple": in_cell(lambda own: repr(tuple(own))),
    "numpy": in_cell(lambda own: f"[{' '.join(map(repr, own))}]"),
    "spark": in_cell(lambda own: f"[{', '.join(own)}]"),
    "comma": in_cell(",".join),
    "comma and space": in_cell(", ".join),
    "semicolon": in_cell(";".join),
    "pipe": in_cell("|".join, "genres"),
    "space": in_cell(" ".join, "tags"),
    "numbers": numbered(in_cell(lambda own: " ".join(map(str, own)), "Target")),
    "listed numbers": numbered(in_cell(repr)),
    "0 and 1": flags(1, 0),
    "true and false": flags("True", "False"),
    "1 and -1": flags(1, -1),
    "crosses": flags("x", ""),
    "roboflow": flags(" 1", " 0", "_classes.csv"),
    "excel": lambda sets: {"t.xlsx": workbook([["file", *NAMES], *flag_rows(sets, 1, 0)])},
    "parquet flags": lambda sets: {"t.parquet": columns(["file", *NAMES], flag_rows(sets, True, False))},
    "json flags": lambda sets: {
        "t.jsonl": lines({"file": file, "tags": {one: one in own for one in NAMES}} for file, own in sets.items())
    },
    "rows": lambda sets: {"t.csv": text(["file", "tag"], rows(sets))},
    "excel rows": lambda sets: {"t.xlsx": workbook([["file", "tag"], *rows(sets)])},
    "parquet rows": lambda sets: {"t.parquet": columns(["file", "tag"], rows(sets))},
    "json rows": lambda sets: {"t.jsonl": lines({"file": file, "tag": tag} for file, tag in rows(sets))},
    "slots": lambda sets: {
        "t.csv": text(["file", "tag1", "tag2", "tag3"], [[file, *own, "", "", ""][:4] for file, own in sets.items()])
    },
    "list beside flags": lambda sets: {
        "t.csv": text(["file", *NAMES, "genre"], [[*row, repr(sets[row[0]])] for row in flag_rows(sets, 1, 0)])
    },
    "turk": lambda sets: {
        "t.csv": text(
            ["Input.url", *(f"Answer.pet.{name}" for name in NAMES), "WorkerId"],
            [[*row, "w"] for row in flag_rows(sets, "true", "false")],
        )
    },
    "imagefolder": lambda sets: {"metadata.jsonl": lines({"file_name": f, "labels": own} for f, own in sets.items())},
    "map": lambda sets: {"t.json": json.dumps(sets)},
    "parquet": parquet_lists,
    "label studio": label_studio,
    "label studio csv": label_studio_csv,
    "cvat": cvat,
    "coco": coco,
    "fiftyone": lambda sets: {
        "labels.json": json.dumps({"classes": NAMES, "labels": {f[0]: numbers(own) for f, own in sets.items()}})
    },
}
