"""The words by which folders, files and cells name a split."""

import re
import unicodedata
from functools import lru_cache

from care_core.schemas.resources import Split

SPLIT_NAMES: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}


def words(name: str) -> list[str]:
    """In lower case, and without digits. `trainLabels_2` has two."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name)).lower())


@lru_cache(maxsize=256)
def split_of(name: str) -> Split | None:
    """The one split that a name mentions."""
    named = {SPLIT_NAMES[word] for word in words(name) if word in SPLIT_NAMES}
    return named.pop() if len(named) == 1 else None


def other_words(name: str) -> tuple[str, ...]:
    return tuple(word for word in words(name) if word not in SPLIT_NAMES)


def only_split(name: str) -> Split | None:
    """The split, if the name says nothing else, as `Test` and `test1` do."""
    return None if other_words(name) else split_of(name)
