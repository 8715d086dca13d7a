"""Labels in the names of the files, as in `cat.12.jpg`."""

import re
from collections import Counter
from collections.abc import Callable, Iterable

from care_core.datasets.images.decoding import without_suffix

_NUMBERED = re.compile(r"([^\W\d_]\D*?)([ ._-]?)\(?\d+\)?")
# What cameras and programs call any picture.
_ANY_PICTURE = re.compile(
    r"im(g|age)?s?|pic(ture)?|photo|dsc.?|dji|gopr|pxl|p|vid|mvimg|frame|scan|tile|file|sample|(screen ?)?shot|.",
    re.IGNORECASE,
)


def reader(pattern: str) -> Callable[[str], str | None]:
    """From a path to its label. Each `*` takes as little as it can, and `{label}` as much."""
    before, after = (list(map(re.escape, side.split("*"))) for side in pattern.split("{label}"))
    last = f".*{after.pop()}" if len(after) > 1 else ""
    head, tail = (first + "".join(f"(?>.*?{text})" for text in rest) for first, *rest in (before, after))
    matches = re.compile(f"{head}(.+){tail}{last}", re.DOTALL | re.IGNORECASE).fullmatch

    def label(path: str) -> str | None:
        name = path.rpartition("/")[2]
        found = matches(without_suffix(name)) or matches(name)
        return (found[1].strip() or None) if found else None

    return label


def word_in(path: str) -> str | None:
    """The words before the number in a name such as `great_dane_8.jpg`."""
    found = _NUMBERED.fullmatch(without_suffix(path.rpartition("/")[2]))
    return found[1] if found and not _ANY_PICTURE.fullmatch(found[1].strip(" _-.")) else None


def likely_labels(paths: Iterable[str]) -> list[str]:
    """The words of the names, if nearly every name is a word and a number, and those words recur as classes do."""
    counts = Counter(map(word_in, paths))
    others = counts.pop(None, 0)
    return list(map(str, counts)) if 1 < len(counts) <= counts.total() / 2 and others <= counts.total() / 10 else []
