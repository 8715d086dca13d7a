"""What columns are commonly called, and where the header of a sheet lies."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from care_core.datasets.images.decoding import without_suffix
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document
from care_core.datasets.scanning.splits import words
from care_core.datasets.tables.base import Cells, cell_at, number_in, text_of

# Each is matched against a `plain` heading.
FILE = re.compile(r"(image|img|photo|picture)?(file)?(name|path|url|id)?s?(?<=..)")
LABEL = re.compile(
    r"(label|class|classes|cls|category|categories|target|choice|groundtruth)(name|label|id|idx|index)?s?"
)
_HOLDS_LABEL = re.compile(rf"{LABEL.pattern}|\w*annotations?")
_VALUE = re.compile(r"(display)?name|value|text|id")
SPLIT = re.compile(r"split|subset|set|dataset|partition")
ANNOTATOR = r"annotator|worker|rater|label{1,2}er|coder|judge|grader|reader|user|expert|reviewer"
BY = re.compile(rf"({ANNOTATOR})(id|name|email)?|(completed|annotated|label{{1,2}}ed|rated)by")
VERIFIED = re.compile(r"(is)?verified")
GROUP = re.compile(r"group(id)?")
SAMPLE_ROWS = 300
_SAMPLE_COLUMNS = 40


def plain(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold())


def is_label(heading: str) -> bool:
    """A nested field has its path for a heading, as in `annotation.label` and `category.name`."""
    *outer, own = map(plain, heading.split("."))
    is_inner = outer and (LABEL.fullmatch(own) or (_VALUE.fullmatch(own) and _HOLDS_LABEL.fullmatch(outer[-1])))
    return bool(is_inner or LABEL.fullmatch(plain(heading)))


def is_of_tags(heading: str) -> bool:
    return not {"tag", "tags"}.isdisjoint(words(heading))


class Header(NamedTuple):
    matches: int  # Rows of the sample that name an image.
    width: int
    row: int  # Its number, or 0 where the sheet has none.
    columns: list[str]
    unheaded: int = 0  # 1 where the header has no cell for the column of images, as CelebA's has not.


def find_header(
    sample: Sequence[tuple[int, Cells]], document: Document, context: Context, by_spaces: bool = False
) -> Header | None:
    """Looks past titles and blank rows, to the last row of headings above the first that names an image."""
    rows = [(number, [text_of(cell).strip() for cell in cells]) for number, cells in sample]
    width = max((len(cells) for _, cells in rows), default=0)
    hits = [
        [at for at, (_, cells) in enumerate(rows) if context.names_image(text_of(cell_at(cells, column)), document)]
        for column in range(min(width, _SAMPLE_COLUMNS))
    ]
    column = max(range(len(hits)), key=lambda column: len(hits[column]), default=0)
    found = hits[column] if hits else []
    example = rows[found[0]][1][column] if found else ""
    are_ids = without_suffix(example) == example
    given = {plain(name) for name in (context.options.file_column, context.options.label_column) if name}

    def known(cells: list[str]) -> int:
        names = [word for word in map(plain, cells) if word and not word.isdigit()]
        return sum(bool(word in given or FILE.fullmatch(word) or LABEL.fullmatch(word)) for word in names)

    def is_heading(cells: list[str]) -> bool:
        name = text_of(cell_at(cells, column))
        is_name = without_suffix(name) != name or "/" in name or (are_ids and re.search(r"\d", name))
        return not is_name and sum(map(bool, cells)) >= min(2, width) and bool(name or column == 0)

    above = rows[: found[0]] if found else rows
    if found and known(rows[found[0]][1]) > 1:  # An image may be called `image.jpg`.
        above = rows[: found[0] + 1]
    headers = [(known(cells), number, cells) for number, cells in above if is_heading(cells) or known(cells) > 1]
    if headers and (found or max(headers)[0]):
        _, number, cells = max(headers)
        while not cells[-1]:
            cells.pop()
        if by_spaces and column == 0 and _lacks_first(cells, [rows[at][1] for at in found]):
            return Header(len(found), len(cells) + 1, number, ["file", *cells], 1)
        return Header(len(found), len(cells), number, [name or str(at) for at, name in enumerate(cells, start=1)])
    return Header(len(found), width, 0, [str(at + 1) for at in range(width)]) if found else None


def _lacks_first(header: list[str], rows: list[list[str]]) -> bool:
    """Whether each row has a number for every heading, after its image."""
    numbers = ([number_in(cell) is not None for cell in row[1:] if cell] for row in rows)
    return bool(rows) and not FILE.fullmatch(plain(header[0])) and all(own == [True] * len(header) for own in numbers)
