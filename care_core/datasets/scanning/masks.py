"""Masks, which often have the very names of their photos."""

import re
from collections import defaultdict
from collections.abc import Collection

from care_core.datasets.images.decoding import without_suffix
from care_core.datasets.scanning.class_folders import IMAGE_FOLDER
from care_core.datasets.scanning.documents import folder_of, suffix_of
from care_core.datasets.scanning.splits import words

_MASK = re.compile(r"(mask|trimap|seg|segmentation|annotation|label|gt|groundtruth|truth|matte|depth)s?")
_ENDING = re.compile(r"[ _.-](mask|seg|segmentation|gt)([ _-]\d+)?\Z", re.IGNORECASE)


def masks_among(paths: Collection[str]) -> set[str]:
    """Those that a name calls a mask, and that have a photo. `mask/1.jpg` beside `face/1.jpg` is a class."""
    folders = set(map(folder_of, paths))
    of_masks = {folder for folder in folders if any(map(_MASK.fullmatch, words(folder)))}
    of_photos = {folder for folder in folders if any(map(IMAGE_FOLDER.fullmatch, words(folder)))}
    suspects: dict[str, list[str]] = defaultdict(list)
    for path in paths:
        if _ENDING.search(stem := _stem(path)) or folder_of(path) in of_masks:
            suspects[_ENDING.sub("", stem)].append(path)
    masks = set()
    for photo in paths if suspects else ():
        folder = folder_of(photo)
        for path in suspects.get(_stem(photo), ()) if folder not in of_masks else ():
            is_lossless_twin = suffix_of(path) == "png" and suffix_of(photo) in ("jpg", "jpeg")
            is_apart = folder_of(path) in of_masks and (is_lossless_twin or folder in of_photos)
            if folder_of(path) == folder or (is_apart and _parts_from_photo(folder_of(path), folder)):
                masks.add(path)
    return masks


def _stem(path: str) -> str:
    return without_suffix(path.rpartition("/")[2])


def _parts_from_photo(masks: str, photos: str) -> bool:
    """Whether the word for masks takes the place of the word for photos, unlike in images/mask and images/face."""
    own, other = set(words(photos)) - set(words(masks)), set(words(photos)) & set(words(masks))
    return any(map(IMAGE_FOLDER.fullmatch, own)) or not any(map(IMAGE_FOLDER.fullmatch, other)) or not own
