"""What stays of a detection dataset in its next version. An image that is labelled anew has only its new boxes."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from care_core.datasets.boxes.catalogue import Catalogue, Frame, LabelFile
from care_core.datasets.boxes.found import Key
from care_core.datasets.boxes.lots import Labelled
from care_core.datasets.contents import Earlier, Entry
from care_core.datasets.scanning.scan import Scan
from care_core.datasets.versions import NOTHING_NEW, check_clashes, match, named
from care_core.errors import InputError


class Version(NamedTuple):
    images: list[Labelled]
    files: list[LabelFile]
    repeated: Collection[str] = ()  # Images of the upload that the dataset held already.


def _as_item(frame: Frame) -> Entry:
    return Entry(frame.file, frame.split, None, frame.image_digest, frame.offset, frame.size)


def _said(image: Labelled) -> object:
    return image.frame.file, [(box.digest, box.label, box.verified, box.group) for box in image.boxes]


def images_of(held: Catalogue, earlier: Earlier) -> list[Labelled]:
    boxes = defaultdict[str, list[Entry]](list)
    for item in earlier.items:
        boxes[item.file].append(item)
    return [Labelled(frame, boxes[frame.file]) for frame in held.frames]


def merged(held: Catalogue, fresh: Version, earlier: Earlier) -> Version:
    """`fresh` is what has just been read."""
    images, by_file = images_of(held, earlier), {one.frame.file: one for one in fresh.images}
    matches, added = match([*map(_as_item, held.frames)], [_as_item(one.frame) for one in fresh.images], adds=True)
    repeated, left = set[str](), list[Frame]()
    for at, item in matches.items():
        old, new = images[at], by_file[item.file]
        if not earlier.stands_in and (not new.frame.sources or _said(new) == _said(old)):
            repeated.add(item.file)
        if new.frame.sources:
            images[at] = _in_split(new, old.frame) if earlier.stands_in and new.frame.split == "train" else new
            left.append(old.frame)
    images += [by_file[item.file] for item in added]
    return Version(images, _without([*held.files, *fresh.files], left, images), repeated)


def without(version: Version, paths: Sequence[str]) -> Version:
    """Less the images at or below these paths."""
    removed = set(named([_as_item(one.frame) for one in version.images], paths))
    images = [one for at, one in enumerate(version.images) if at not in removed]
    check_clashes(one.frame.file for one in images)
    files = _without(version.files, [version.images[at].frame for at in sorted(removed)], images)
    return Version(images, files, version.repeated)


def check_changed(boxes: list[Entry], images: int, scan: Scan) -> None:
    is_carried_on = scan.earlier.change.kind in ("add", "labels") and scan.earlier.items
    if is_carried_on and (boxes, images) == (list(scan.earlier.items), len(scan.held_files)):
        raise InputError(NOTHING_NEW)


def _in_split(image: Labelled, old: Frame) -> Labelled:
    """Labels that come alone move no image into training."""
    return Labelled(image.frame._replace(split=old.split), [box._replace(split=old.split) for box in image.boxes])


def _without(files: list[LabelFile], left: Collection[Frame], images: Collection[Labelled]) -> list[LabelFile]:
    """The label files, less what they say of the images that have `left` them."""
    gone = defaultdict[tuple[int, str], list[Key]](list)
    for frame in left:
        for source in frame.sources:
            gone[frame.lot, source.name].append(source.key)
    used = {(one.frame.lot, source.name) for one in images for source in one.frame.sources} if gone else set()
    return [
        one._replace(gone=[*one.gone, *gone[key]]) if key in gone else one
        for one in files
        if (key := (one.lot, one.name)) in used or key not in gone
    ]
