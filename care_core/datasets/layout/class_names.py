"""Labels as classes: numbers become names, and stray spellings join the common one."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from care_core.datasets.contents import composed, storable
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document
from care_core.datasets.tables.base import PADDING
from care_core.errors import InputError, some

WHOLE_NUMBER = re.compile(r"-?[0-9]{1,18}(\.0)?")
# In order of preference, without separators. Clothing1M names its classes in two languages.
_NAME_FILES = ("classname", "classes", "synsets", "synsetwords", "categorynameseng", "categories", "labels", "obj")
_STRAY_SHARE = 0.2


def number_of(label: str) -> int:
    return int(label.removesuffix(".0"))


def names_files(documents: Iterable[Document]) -> list[Document]:
    """The files that may list the classes, the likeliest first."""
    found = []
    for document in documents:
        if document.suffix in ("txt", "names"):
            stem = re.sub(r"[\W_]", "", document.name.rpartition(".")[0])
            ranks = [rank for rank, name in enumerate(_NAME_FILES) if stem == name or (rank < 6 and name in stem)]
            found += [(ranks[0], len(document.path), document.path, document)] if ranks else []
    return [item[-1] for item in sorted(found, key=lambda item: item[:3])]


def read_names(document: Document, context: Context) -> dict[int, str]:
    """One name to a line, counted from 0 unless the lines start or end with their numbers."""
    names = [line.strip() for line in re.split(r"[\r\n]+", context.text(document)[0]) if line.strip()]
    for pattern in (r"(?P<at>[0-9]{1,9})[\s:,]+(?P<name>.+)", r"(?P<name>.*[^\s:,])[\s:,]+(?P<at>[0-9]{1,9})"):
        numbered = {int(found["at"]): found["name"] for name in names if (found := re.fullmatch(pattern, name))}
        is_series = len(set(numbered.values())) == 1  # `grade 1` and `grade 2` are names.
        for first in (0, 1):
            if sorted(numbered) == list(range(first, first + len(names))) and not (is_series and len(names) > 1):
                return distinct((numbered[at] for at in sorted(numbered)), first)
    return distinct(names)


def distinct(names: Iterable[str], first: int = 0) -> dict[int, str]:
    """Two classes with one name, such as ImageNet's two cranes, are told apart by their numbers."""
    numbered = dict(enumerate((storable(name.rstrip(PADDING)) for name in names), first))
    counts = Counter(numbered.values())
    return {at: name if name and counts[name] == 1 else f"{name} ({at})".lstrip() for at, name in numbered.items()}


def named(labels: Collection[str], names: dict[int, str], source: str) -> dict[str, str | None]:
    """The class of each number. A negative one has none."""
    if beyond := [label for label in labels if number_of(label) >= 0 and number_of(label) not in names]:
        raise InputError(
            f"The labels {some(beyond)} have no name in {source}, which names the classes {min(names)} to "
            f"{max(names)}. Give class_names, with a name for every number from 0."
        )
    return {label: names.get(number_of(label)) for label in labels}


def merge_spellings(counts: Counter[str], exact: Collection[str]) -> tuple[dict[str, str], list[str]]:
    """The class of each spelling, and notes. Labels in `exact` join only those that differ in their accents' form."""
    groups: dict[str, list[str]] = defaultdict(list)
    for label in sorted(counts, key=lambda label: (label not in exact, -counts[label], label)):
        groups[composed(label if label in exact else " ".join(label.split()))].append(label)
    sizes = {key: sum(counts[label] for label in labels) for key, labels in groups.items()}
    commonest: dict[str, str] = {}
    notes = []
    for key in sorted(groups, key=lambda key: (-sizes[key], key)):
        common = commonest.setdefault(unicodedata.normalize("NFKC", key).casefold().rstrip("."), key)
        if common == key or groups[key][0] in exact:
            continue
        is_stray = sizes[key] <= max(_STRAY_SHARE * sizes[common], min(2, sizes[common] / 2))
        if is_stray and len(key) > 1:  # Letters are classes in both cases, however rare one is.
            groups[common] += groups.pop(key)
        else:
            notes.append(f"{common!r} and {key!r} are spelled nearly alike, and are kept as two classes.")
    classes: dict[str, str] = {}
    for first, *others in groups.values():
        name = first if first in exact else first.strip()
        classes |= dict.fromkeys([first, *others], name)
        if strays := [label for label in [first, *others] if others and composed(label) != composed(name)]:
            notes.append(
                f"Read {some(strays)} as the class {name!r}, in {sum(map(counts.__getitem__, strays)):,} of the rows."
            )
    return classes, notes


def joined_labels(labels: Collection[str]) -> list[str]:
    """Those that are other labels put together, such as `cat;dog`. A name may well hold a comma or a space."""
    known = {label.strip() for label in labels}

    def parts(label: str, marks: str) -> list[bool]:
        pieces = [piece.strip() in known for piece in re.split(marks, label.strip())]
        return pieces if len(pieces) > 1 else [False]

    spaced = [label for label in labels if all(parts(label, r"\s+"))]
    joined = [label for label in labels if any(parts(label, r"[;|]")) or all(parts(label, r","))]
    # The levels of a taxonomy keep their places, and tags do not.
    places: dict[str, int] = {}
    for label in sorted(labels):
        if any(places.setdefault(piece.strip(), at) != at for at, piece in enumerate(re.split(r"[;|]", label))):
            joined += [label] if re.search(r"[;|]", label) else []
    return joined + _with_shared_tag(known) + (spaced if len(spaced) >= max(2, len(labels) / 3) else [])


def _with_shared_tag(labels: set[str]) -> list[str]:
    """Those such as `coat kids` and `shoes,kids`: other labels, each with the same word added, if that is common."""
    tagged: dict[str, list[str]] = defaultdict(list)
    for label in labels:
        for mark in re.finditer(r"\s*,\s*|\s+", label):
            before, after = label[: mark.start()], label[mark.end() :]
            for known, tag in ((before, after), (after, before)):
                if known in labels and not re.search(r"\d", tag):
                    tagged[tag] += [label] * (1 + (mark[0] == ","))  # People put a space after a comma in a name.
    found = {label for own in tagged.values() if len(own) > 1 for label in own}
    return sorted(found) if 10 * len(found) >= len(labels) else []


def holding_others(labels: Collection[str]) -> dict[str, str]:
    """For each label that is another with one more word, that other. A number makes a name of its own."""
    by_words = {frozenset(re.split(r"[\s,]+", label.strip().casefold())): label for label in labels}
    shorter = (
        (label, by_words.get(own - {word})) for own, label in by_words.items() for word in sorted(own) if word.isalpha()
    )
    return {label: other for label, other in shorter if other}
