"""What stays of a detection dataset in its next version. An image that is labelled anew has only its new boxes."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from care_core.datasets.boxes.catalogue import Catalogue, Frame, LabelFile
from care_core.datasets.boxes.found import Found, Key
from care_core.datasets.boxes.lots import Labelled
from care_core.datasets.contents import Earlier, Entry
from care_core.datasets.scanning.documents import Document
from care_core.datasets.scanning.scan import Scan
from care_core.datasets.versions import check_clashes, match, named

Gone = Mapping[str, Sequence[Key]]


def parts(scan: Scan, uploaded: list[Document], held: Catalogue) -> Iterator[tuple[Scan, list[Document], Gone]]:
    """The images and the label files of each lot that is to be read. Reading again goes through all of them."""
    if scan.earlier.change.kind != "reread" or len(held.lots) < 2 or uploaded:
        gone = {} if uploaded else {one.name: one.gone for one in held.files if scan.earlier.change.kind == "reread"}
        yield scan, list((scan.documents | {one.path: one for one in uploaded}).values()), gone
        return
    lot_of = {frame.file: frame.lot for frame in held.frames}
    for lot in range(len(held.lots)):
        files = [one for one in held.files if one.lot == lot]
        part = scan.part({path: one for path, one in scan.images.items() if lot_of.get(path, 0) == lot})
        documents = [one.document(scan.earlier.read_pack) for one in files] if part.images else []
        yield part, documents, {one.name: one.gone for one in files}


def forget(found: Found, gone: Gone) -> None:
    keys = {(name, key) for name, own in gone.items() for key in own}
    found.records = [one for one in found.records if (one.document.path, one.key) not in keys]


def _as_item(frame: Frame) -> Entry:
    return Entry(frame.file, frame.split, None, frame.image_digest, frame.offset, frame.size)


def _said(image: Labelled) -> object:
    return image.frame.file, [(box.digest, box.label, box.verified, box.group) for box in image.boxes]


def merged(
    held: Catalogue, fresh: list[Labelled], files: list[LabelFile], earlier: Earlier, is_carried_on: bool
) -> tuple[list[Labelled], list[LabelFile], set[str]]:
    """The version's images and label files, and those of the `fresh` images that it held already."""
    images, repeated, left = fresh, set[str](), list[Frame]()
    if is_carried_on:
        images, repeated, left = _laid_over(held, fresh, earlier)
        files = [*held.files, *files]
    elif earlier.change.kind == "reread":
        before = {one.offset: one for one in held.files if one.gone}
        files = [one._replace(gone=before[one.offset].gone) if one.offset in before else one for one in files]
    if earlier.change.remove:
        removed = set(named([_as_item(one.frame) for one in images], earlier.change.remove))
        left += [images[at].frame for at in removed]
        images = [one for at, one in enumerate(images) if at not in removed]
    check_clashes(one.frame.file for one in images)
    return images, _without(files, left, [one.frame for one in images]), repeated


def _laid_over(
    held: Catalogue, fresh: list[Labelled], earlier: Earlier
) -> tuple[list[Labelled], set[str], list[Frame]]:
    boxes = defaultdict[str, list[Entry]](list)
    for item in earlier.items:
        boxes[item.file].append(item)
    images, by_file = [Labelled(one, boxes[one.file]) for one in held.frames], {one.frame.file: one for one in fresh}
    matches, added = match([*map(_as_item, held.frames)], [_as_item(one.frame) for one in fresh], adds=True)
    repeated, left = set[str](), list[Frame]()
    for at, item in matches.items():
        old, new = images[at], by_file[item.file]
        if new.frame.sources and _said(new) != _said(old):
            images[at] = new if new.frame.split != "train" or not earlier.stands_in else _in_split(new, old.frame)
            left.append(old.frame)
        else:
            left.append(new.frame)
            repeated.update([item.file] * (not earlier.stands_in))
    return images + [by_file[item.file] for item in added], repeated, left


def _in_split(image: Labelled, old: Frame) -> Labelled:
    """Labels that come alone move no image into training."""
    return Labelled(image.frame._replace(split=old.split), [box._replace(split=old.split) for box in image.boxes])


def _without(files: list[LabelFile], left: Collection[Frame], frames: Collection[Frame]) -> list[LabelFile]:
    """The label files, less what they say of the images that have `left` them."""
    gone = defaultdict[tuple[int, str], list[Key]](list)
    for frame in left:
        for source in frame.sources:
            gone[frame.lot, source.name].append(source.key)
    used = {(frame.lot, source.name) for frame in frames for source in frame.sources} if gone else set()
    return [
        one._replace(gone=[*one.gone, *gone[key]]) if key in gone else one
        for one in files
        if (key := (one.lot, one.name)) in used or key not in gone
    ]
