"""What parts the tags in a cell of text. A class name may hold a comma or a space too."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import pairwise

from care_core.datasets.layout import class_names
from care_core.datasets.tags.cells import split
from care_core.errors import InputError, some

_WORDS = {"space": " ", "tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "newline": "\n", "none": None}
_RARE_MARKS = "\n\N{FULLWIDTH SEMICOLON}\N{IDEOGRAPHIC COMMA}\N{FULLWIDTH COMMA}"
_SNAKE = re.compile(r"[^\W\d_]_[^\W\d_]")
_MARKS = f";|{_RARE_MARKS},"


def named(option: str) -> str | None:
    return _WORDS.get(option.lower(), option.strip() or option[0])


def _pieces(text: str, mark: str) -> list[str]:
    return [piece.strip() for piece in split(text, mark) if piece.strip()]


def guess(texts: Collection[str], known: Collection[str], are_single: bool, where: str) -> str | None:
    """The one that the texts plainly have, or None if they plainly have none.

    `known` are names of classes. `are_single` is whether the table has another way to give an image several tags.
    """
    texts = {text.strip() for text in texts}
    unknown = texts - set(known)
    if not unknown or (are_single and not class_names.joined_labels(texts)):
        return None
    for mark in f"{_MARKS} ":
        if not (joined := sorted(text for text in unknown if mark in text)):
            continue
        rows = [_pieces(text, mark) for text in texts]
        words = Counter(piece for row in rows for piece in set(row))
        if mark == " " and max(words.values()) == 1 and not _are_words_tags(rows, known):
            return None  # Names such as `golden retriever`, of which no word occurs in any other cell.
        is_plain = _are_words_tags(rows, known) if mark == " " else mark != "," or not _holds_name(texts, rows, known)
        mixed = [tag for tag in class_names.joined_labels(words) if re.search(f"[{_MARKS}]", tag) and tag not in known]
        others = [tag for tag in words.keys() - set(known) if _is_joined(tag, f"[{_RARE_MARKS} ]", words)]
        mixed += others * (len(others) > len(joined))  # One stray mark must not outrank the usual one.
        if is_plain and not mixed and not any(mark in name for name in known):
            return mark
        word = next((word for word, own in _WORDS.items() if own == mark), mark)
        raise InputError(
            f"In {where!r}, a cell such as {some(mixed or joined, 1)} may hold one name or several labels. Give "
            f"tag_separator={word} if that alone parts tags, or tag_separator=none if each cell is one tag. If each "
            "image has one class, list such names in class_names."
        )
    return None


def _is_joined(text: str, marks: str, tags: Collection[str]) -> bool:
    pieces = re.split(marks, text)
    return len(pieces) > 1 and all(piece.strip() in tags for piece in pieces)


def _are_words_tags(rows: list[list[str]], known: Collection[str]) -> bool:
    """Numbers are, and so are words that also stand alone. Who writes `partly_cloudy` keeps spaces out of names."""
    alone = {row[0] for row in rows if len(row) == 1}
    words = {word for row in rows if len(row) > 1 for word in row}
    are_free = all(word in alone or word in known or word.isdigit() for word in words)
    has_numbers = any(map(str.isdigit, words - alone)) and not all(map(str.isdigit, words))
    return (are_free and not has_numbers) or any(map(_SNAKE.search, words))


def _holds_name(texts: Collection[str], rows: list[list[str]], known: Collection[str]) -> bool:
    """Whether some two pieces never occur apart, as in `tench, Tinca tinca`. A name has a space after its comma."""
    pieces = Counter(piece for row in rows for piece in row)
    pairs = Counter(pair for text, row in zip(texts, rows, strict=True) if ", " in text for pair in pairwise(row))
    return any(pieces[a] == pieces[b] == count and a not in known for (a, b), count in pairs.items())


def seem_joined(labels: Collection[str]) -> bool:
    """Whether labels that could pass for classes are tags, even if none ever stands alone.

    The words of names keep their places, and tags do not.
    """
    snakes = set(filter(_SNAKE.search, labels))
    for label in labels:
        has_snake = len(words := label.split()) > 2 and not snakes.isdisjoint(words)
        if has_snake or _is_joined(label, f"[{_RARE_MARKS}]", labels):
            return True
    for mark, least in ((",", 1), (" ", 2)):
        rows = [row for label in labels if len(row := _pieces(label, mark)) > 1]
        moving = {row[0] for row in rows} & {row[-1] for row in rows}
        if len(moving) >= least and 2 * sum(not moving.isdisjoint(row) for row in rows) > len(labels):
            return True
    return all(re.fullmatch(r"[\d ]+", label) for label in labels) and any(" " in label for label in labels)
