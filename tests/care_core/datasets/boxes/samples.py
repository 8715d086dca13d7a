"""One small detection dataset, as each tool would write it."""

import json

import numpy as np
from PIL import Image

from benchmarks.harness.samples import encoded
from care_core.datasets.limits import Limits
from tests.care_core.datasets.support import parquet, read

WIDTH, HEIGHT = 80, 40
NAMES = ["cat", "dog", "bird"]
BOXES = {
    "a": [("cat", 8, 4, 16, 10), ("dog", 40, 20, 32, 16)],
    "b": [("dog", 2, 2, 10, 30), ("bird", 60, 10, 12, 4), ("cat", 30, 22, 8, 6)],
    "c": [],
    "d": [("bird", 50, 1, 28, 8)],
}
TRUTH = {name: own for name, own in BOXES.items() if own}


def photo(name, size=(WIDTH, HEIGHT), kind="PNG", **options):
    pixels = np.random.default_rng(list(name.encode())).integers(0, 255, (size[1], size[0], 3), np.uint8)
    return encoded(Image.fromarray(pixels), kind, **options)


def photos(boxes=BOXES, folder="images"):
    return {f"{folder}/{name}.png": photo(name) for name in boxes}


def yolo(boxes=BOXES, names=NAMES):
    def line(label, x, y, width, height):
        centre = f"{(x + width / 2) / WIDTH} {(y + height / 2) / HEIGHT}"
        return f"{names.index(label)} {centre} {width / WIDTH} {height / HEIGHT}\n"

    labels = {f"labels/{name}.txt": "".join(line(*box) for box in own) for name, own in boxes.items()}
    return labels | {"data.yaml": f"# Pets\ntrain: images\nnc: {len(names)}\nnames: {names}  # In order\n"}


def coco_of(boxes=BOXES):
    images = [{"id": ord(name), "file_name": f"{name}.png", "width": WIDTH, "height": HEIGHT} for name in boxes]
    annotations = [
        {"id": 10 * ord(name) + at, "image_id": ord(name), "category_id": 2 * NAMES.index(label) + 1, "bbox": box}
        | {"iscrowd": 0, "area": 1, "segmentation": []}
        for name, own in boxes.items()
        for at, (label, *box) in enumerate(own)
    ]
    categories = [{"id": 2 * at + 1, "name": name, "supercategory": "pet"} for at, name in enumerate(NAMES)]
    return {"info": {}, "licenses": [], "images": images, "annotations": annotations, "categories": categories}


def coco(boxes=BOXES):
    return {"annotations/instances.json": json.dumps(coco_of(boxes), indent=1)}


def voc_object(label, x, y, width, height, more=""):
    corners = f"<xmin>{x + 1}</xmin><ymin>{y + 1}</ymin><xmax>{x + width}</xmax><ymax>{y + height}</ymax>"
    return f"<object><name>{label}</name>{more}<bndbox>{corners}</bndbox></object>\n"


def voc_file(name, objects, size=(WIDTH, HEIGHT)):
    about = f"<filename>{name}.png</filename><size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"<annotation>{about}\n{objects}</annotation>\n"


def voc(boxes=BOXES):
    return {
        f"Annotations/{name}.xml": voc_file(name, "".join(voc_object(*box) for box in own))
        for name, own in boxes.items()
    }


def cvat_file(shapes):
    labels = "".join(f"<label><name>{name}</name></label>" for name in NAMES)
    images = "".join(
        f'<image id="{at}" name="{name}.png" width="{WIDTH}" height="{HEIGHT}">{own}</image>'
        for at, (name, own) in enumerate(shapes.items())
    )
    return {
        "annotations.xml": f"<annotations><meta><task><labels>{labels}</labels></task></meta>{images}</annotations>"
    }


def cvat(boxes=BOXES):
    def box(label, x, y, width, height):
        return f'<box label="{label}" xtl="{x}.00" ytl="{y}" xbr="{x + width}" ybr="{y + height}" occluded="1"/>'

    return cvat_file({name: "".join(box(*one) for one in own) for name, own in boxes.items()})


def region(label, x, y, width, height, **more):
    percent = {
        "x": 100 * x / WIDTH,
        "y": 100 * y / HEIGHT,
        "width": 100 * width / WIDTH,
        "height": 100 * height / HEIGHT,
    }
    size = {"original_width": WIDTH, "original_height": HEIGHT}
    return {"id": f"r{x}", "type": "rectanglelabels", "value": percent | {"rectanglelabels": [label]} | more} | size


def tasks(results):
    def task(name, own):
        return {"annotations": [{"result": own}], "data": {"image": f"/data/upload/3/8f2a11bc-{name}.png"}}

    return {"project.json": json.dumps([task(*item) for item in results.items()])}


def label_studio(boxes=BOXES):
    return tasks({name: [region(*box) for box in own] for name, own in boxes.items()})


def table(boxes=BOXES):
    rows = [
        f"{name}.png,{WIDTH},{HEIGHT},{label},{x},{y},{x + width},{y + height}\n"
        for name, own in boxes.items()
        for label, x, y, width, height in own
    ]
    return {"boxes.csv": "filename,width,height,class,xmin,ymin,xmax,ymax\n" + "".join(rows)}


def hugging_face():
    objects = [
        {"bbox": [[float(value) for value in box[1:]] for box in own], "category": [NAMES.index(box[0]) for box in own]}
        for own in BOXES.values()
    ]
    features = {"objects": {"feature": {"category": {"names": NAMES, "_type": "ClassLabel"}}}}
    images = [{"bytes": photo(name), "path": f"{name}.png"} for name in BOXES]
    info = {"huggingface": json.dumps({"info": {"features": features}})}
    return {"train.parquet": parquet({"image": images, "objects": objects}, info)}


FORMATS = {"yolo": yolo, "coco": coco, "voc": voc, "cvat": cvat, "label-studio": label_studio, "table": table}


def boxes_in(contents):
    """In the form of `BOXES`."""
    found = {}
    for item in contents.images:
        name = item.file.rpartition("/")[2].partition(".")[0]
        found.setdefault(name, []).append((item.label, *(round(value, 2) for value in item.box[1:5])))
    return found


def checked(files, **options):
    (contents := read(files, **options)).check(Limits())
    return contents
