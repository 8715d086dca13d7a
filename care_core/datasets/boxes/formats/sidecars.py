"""Label files that each belong to one image, and are named after it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from care_core.datasets.boxes.found import Found
from care_core.datasets.contents import composed
from care_core.datasets.images.decoding import without_suffix
from care_core.datasets.layout.listing import NO_IMAGE
from care_core.datasets.scanning.class_folders import IMAGE_FOLDER
from care_core.datasets.scanning.documents import Document, folder_of
from care_core.datasets.scanning.splits import only_split
from care_core.errors import some

_OF_LABELS = re.compile(r"labels?|annotations?|xmls?", re.IGNORECASE)
_MOST_COMPARED = 64


def stem_of(image: str) -> str:
    return composed(without_suffix(image.rpartition("/")[2])).casefold()


def image_name(document: Document) -> str:
    """Its own, without its ending."""
    name = document.path.rpartition("/")[2]
    return name[: -len(document.suffix) - 1] if document.suffix else name


def _place(folder: str) -> tuple[str, ...]:
    """Alike for `train/images` and `train/labels`."""
    parts = composed(folder).casefold().split("/")[:-1]
    return tuple(part for part in parts if not IMAGE_FOLDER.fullmatch(part) and not _OF_LABELS.fullmatch(part))


def _distance(own: tuple[str, ...], other: tuple[str, ...]) -> int | None:
    """None where they are of different splits."""
    splits = [set(filter(None, map(only_split, place))) for place in (own, other)]
    if all(splits) and not splits[0] & splits[1]:
        return None
    return (Counter(own) - Counter(other)).total() + (Counter(other) - Counter(own)).total()


def paired(named: Sequence[tuple[Document, Sequence[str]]], found: Found) -> Iterator[tuple[Document, str]]:
    """Each file that has an image, with it. A file comes with the names that its image may have, the likeliest first.

    Among namesakes, a file takes the image whose folders are most like its own, and an image the nearest file.
    """
    context, place, distance = found.context, cache(_place), cache(_distance)
    by_stem, by_place = defaultdict[str, list[str]](list), defaultdict[object, list[str]](list)
    for path in sorted(context.scan.images) + sorted(context.paths - context.scan.images.keys()):
        by_stem[stem := stem_of(path)].append(path)
        by_place[place(folder_of(path)), stem].append(path)
    claims = defaultdict[str, list[tuple[tuple[int, int], Document]]](list)
    for document, names in named:
        own = place(folder_of(document.path))
        order, name = next((pair for pair in enumerate(names) if stem_of(pair[1]) in by_stem), (0, names[0]))
        paths = by_place.get((own, stem_of(name))) or by_stem.get(stem_of(name), [])
        ranks = {
            path: (far, path not in context.scan.images, path in context.masks, *_unlike(path, names))
            for path in (paths if len(paths) <= _MOST_COMPARED else ())
            if (far := distance(own, place(folder_of(path)))) is not None
        }
        best = [path for path, rank in ranks.items() if rank == min(ranks.values())]
        if best[1:] or len(paths) > _MOST_COMPARED:
            found.miss(document, name, f"several images have this name, such as {some((best or paths)[:2])}")
        elif not best or best[0] not in context.scan.images:
            found.miss(document, name, "its image was skipped" if best else NO_IMAGE)
        else:
            claims[best[0]].append(((order, ranks[best[0]][0]), document))
    for path, own_files in claims.items():
        for rank, document in own_files:
            if rank == min(rank for rank, _ in own_files):
                yield document, path
            else:
                found.miss(document, path, "another label file lies nearer to this image")


def _unlike(path: str, names: Sequence[str]) -> tuple[bool, bool]:
    name = path.rpartition("/")[2]
    return name not in names, without_suffix(name) not in names
