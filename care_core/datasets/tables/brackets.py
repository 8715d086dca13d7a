"""A list that a program wrote as text: JSON, Python, NumPy, R, Spark or PostgreSQL."""

import ast
import json
import re
from contextlib import suppress
from typing import NamedTuple

_QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_NUMBER = r"-?\d++(?:\.\d*+)?+"
_WRAPPED = re.compile(rf"np\.\w+\(({_QUOTED}|{_NUMBER})\)")
_OPENING = re.compile(r"\s*+(\[|c?\(|set\(|\{)\s*+")
_CLOSING = {"[": "]", "(": ")", "{": "}"}
_ITEM = re.compile(rf"{_WRAPPED.pattern}|{_QUOTED}|{_NUMBER}|null|None|nan|[Tt]rue|[Ff]alse")
_BARE_ITEM = re.compile(rf"""{_QUOTED}|[^\s,"'\[\]{{}}]++(?:\s++[^\s,\[\]{{}}]++)*+""")


class Bracketed(NamedTuple):
    opening: str
    items: list[str]  # As they are written.
    gap: str | None  # Between the first two.
    closing: str
    is_bare: bool = False  # As `[cat, dog]` is, which may as well be a name.


def bracketed(text: str) -> Bracketed | None:
    if not (start := _OPENING.match(text)) or not (rest := text.rstrip()).endswith(_CLOSING[start[1][-1]]):
        return None
    body = rest[start.end() : -1].rstrip().removesuffix(",")
    for pattern, mark in [(_ITEM, r"\s*,\s*|\s+"), (_BARE_ITEM, r"\s*,\s*")][: 2 - start[1].endswith("(")]:
        items, gaps, at, between = [], [], 0, re.compile(mark)
        while item := pattern.match(body, at):
            items.append(item[0])
            if not (gap := between.match(body, at := item.end())):
                break
            gaps.append(gap[0])
            at = gap.end()
        if at == len(body):
            closing = text[start.end() + len(body) :]
            return Bracketed(start[0], items, next(iter(gaps), None), closing, pattern is _BARE_ITEM)
    return None


def unquoted(item: str) -> str:
    """What an item stands for. A missing value is empty."""
    item = found[1] if (found := _WRAPPED.fullmatch(item)) else item
    if item[0] not in "'\"":
        return "" if item in ("null", "None", "nan") else re.sub(r"^(-?\d+)\.0*$", r"\1", item)
    for parse in (json.loads, ast.literal_eval) if "\\" in item else ():
        with suppress(ValueError, SyntaxError):
            return str(parse(item))
    return item[1:-1]
