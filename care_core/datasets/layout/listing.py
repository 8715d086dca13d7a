"""One table's rows, each matched to its image and read for its label and its marks."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from care_core.datasets.contents import Unmatched, storable
from care_core.datasets.layout import class_names
from care_core.datasets.layout.columns import Columns
from care_core.datasets.scanning.class_folders import UNLABELLED_FOLDERS
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document, NotLabelsError
from care_core.datasets.scanning.matching import Hints
from care_core.datasets.scanning.splits import split_of
from care_core.datasets.tables.base import PADDING, Cells, Table, cell_at, text_of
from care_core.datasets.tables.cells import labels_in
from care_core.errors import InputError, some
from care_core.schemas.formats import Layout
from care_core.schemas.resources import Split

MAX_LABEL_LENGTH = 1000
NO_IMAGE = "no image has this name"
_YES = {"1", "1.0", "true", "t", "yes", "y", "x", "verified", "ok", "✓", "✔", "wahr", "vrai", "verdadero", "ja", "oui"}
_NO = {"", "0", "0.0", "false", "f", "no", "n", "-", "unverified", "falsch", "faux", "falso", "nein", "non"}
_NO_CLASS = {"unlabeled", *UNLABELLED_FOLDERS}  # Roboflow has a column for images without one.


class Line(NamedTuple):
    row: int
    name: str  # Of the image, as the table has it.
    path: str
    distance: int
    label: str | None
    split: Split | None
    verified: bool
    group: str | None


@dataclass
class Listing:
    layout: Layout
    document: Document
    table: Table
    columns: Columns
    split: Split | None = None  # By the file's name, where there are several.
    verified: bool = False
    lines: list[Line] = field(default_factory=list)
    unmatched: list[Unmatched] = field(default_factory=list)
    names: dict[int, str] = field(default_factory=dict)  # Where its labels are numbers.
    kinds: set[type] = field(default_factory=set)  # Of its label cells.
    twins: dict[int, dict[str, Any]] = field(default_factory=dict)  # By column, then by label cell.

    def read(self, context: Context) -> None:
        """Fills `lines` and `unmatched`."""
        folder, width, shared = context.hints(self.document).folder, len(self.table.columns), dict[str, str]()
        self.twins = {column: {} for column in self.columns.twins}
        likely = self.document.split or "train"  # Kaggle numbers the images of each split from 1.
        at_home, elsewhere = 0, set[int]()
        for count, (row, cells) in enumerate(self.table.rows(), start=1):
            context.limits.check_files(count)
            name = text_of(cell_at(cells, self.columns.file))
            if not name.strip():
                if any(text_of(cell).strip() for cell in cells):
                    self.miss(row, "", "the row names no image")
                continue
            text = text_of(cell_at(cells, self.columns.split)).strip()
            split = self.columns.splits.get(text.lower()) or split_of(text[:100])
            hint = cell_at(cells, self.columns.label)
            matches = context.matcher.find(name, Hints(folder, split or likely, text_of(hint).strip()))
            if len(matches) != 1:
                several = f"several images have this name, such as {some((match.path for match in matches), 2)}"
                self.miss(row, name, several if matches else NO_IMAGE)
                continue
            if not self.table.typed and any(text_of(cell).strip() for cell in cells[width:]):
                raise self._error(
                    row, "has more cells than the header. Put quotation marks around a cell that holds the separator."
                )
            if text and not split and text.lower() not in self.columns.splits:
                raise self._error(row, f"has the split {text[:100]!r}. Use train, validation or test, or split_names.")
            label = self._label(row, cells)
            group = storable(text_of(cell_at(cells, self.columns.group)).strip()[:MAX_LABEL_LENGTH])
            verified = self.verified or self._flag(row, cells, self.columns.verified)
            label, group = label and shared.setdefault(label, label), shared.setdefault(group, group)
            path, distance, same_folder = matches[0]
            self.lines.append(Line(row, name, path, distance, label, split, verified, group or None))
            at_home += bool(same_folder)
            if same_folder is False and "/" in path:
                elsewhere.add(row)
        if at_home >= len(elsewhere) > 0:  # This table names its images' folders, so these rows mean other files.
            for line in (line for line in self.lines if line.row in elsewhere):
                self.miss(line.row, line.name, f"no image has this path, though {storable(line.path)!r} has this name")
            self.lines = [line for line in self.lines if line.row not in elsewhere]
        if not self.lines:
            example = f", such as {self.unmatched[0].file!r}: {self.unmatched[0].reason}" if self.unmatched else ""
            raise NotLabelsError(f"it names none of the images{example}")

    def labels(self) -> set[str]:
        return {line.label for line in self.lines if line.label}

    def rename(self, classes: dict[str, str] | dict[str, str | None]) -> None:
        for at, line in enumerate(self.lines):
            if line.label and classes[line.label] != line.label:
                self.lines[at] = line._replace(label=classes[line.label])

    def miss(self, row: int, name: str, reason: str) -> None:
        self.unmatched.append(Unmatched(storable(name[:4096]), reason, self.document.path, row))

    def check_joined(self, allowed: list[str]) -> None:
        """Text has no lists, so people put several labels in one cell."""
        if (
            not self.table.exact
            and not self.names
            and (joined := set(class_names.joined_labels(self.labels())) - set(allowed))
        ):
            line = next(line for line in self.lines if line.label in joined)
            raise self._several(line.row, [str(line.label)], " If that is one class, list it in class_names.")

    def _label(self, row: int, cells: Cells) -> str | None:
        if self.columns.hot:
            names = [self.table.columns[at] for at in self.columns.hot if self._flag(row, cells, at)]
            labels: list[Any] = [name for name in names if name.lower() not in _NO_CLASS]
        else:
            labels = labels_in(cell_at(cells, self.columns.label), self.table.typed)
            if nested := next((label for label in labels if isinstance(label, dict)), None):
                raise self._error(row, f"has an object with {some(map(str, nested))} for a label. Check label_column.")
            self.kinds.update(map(type, labels))
        texts = {text for label in labels if label != {} and (text := text_of(label).rstrip(PADDING)).strip()}
        if len(texts) > 1:
            raise self._several(row, list(texts))
        if not texts:
            return None
        if len(label := texts.pop()) > MAX_LABEL_LENGTH:
            raise self._error(row, f"has a label of more than {MAX_LABEL_LENGTH} characters. Check label_column.")
        for column, values in self.twins.items():
            values.setdefault(
                label.strip(), twin if isinstance(twin := cell_at(cells, column), int | float) else text_of(twin)
            )
        return storable(label)

    def _flag(self, row: int, cells: Cells, column: int | None) -> bool:
        text = text_of(cell_at(cells, column)).strip().lower()
        if column is not None and text not in _YES and text not in _NO:
            raise self._error(
                row, f"has {text[:100]!r} under {self.table.columns[column]!r}. Use 1 or 0, true or false."
            )
        return text in _YES

    def _several(self, row: int, labels: list[str], more: str = "") -> InputError:
        return self._error(
            row,
            f"gives an image several labels: {some(labels)}. Keep one for each image, or give a column that has one "
            f"as label_column.{more}",
        )

    def _error(self, row: int, fault: str) -> InputError:
        return InputError(f"In {self.document.path!r}, row {row} {fault}")
