"""Mechanical Turk's batch results: a row for each assignment, with the worker's answers under `Answer.`."""

from dataclasses import replace

from care_core.datasets import tables
from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document
from care_core.datasets.tables.base import Rows, Table, cell_at, text_of

rewrite = tables.rewrite


def read(document: Document, context: Context) -> Table | None:
    head = document.head()
    if document.suffix not in ("csv", "tsv") or not (b"WorkerId" in head and b"Answer." in head):
        return None
    table = tables.delimited.read(document, context)
    answers = [at for at, name in enumerate(table.columns) if name.startswith("Answer.")]
    status = table.columns.index("AssignmentStatus") if "AssignmentStatus" in table.columns else None

    def rows() -> Rows:
        for number, cells in table.rows():
            is_rejected = text_of(cell_at(cells, status)).strip().lower() == "rejected"
            yield number, ["" if is_rejected and at in answers else cell for at, cell in enumerate(cells)]

    # Radio buttons give a column of true and false for each class.
    values = {text_of(cell_at(cells, at)).lower() for _, cells in rows() for at in answers}
    if len(answers) > 1 and values <= {"true", "false", ""}:
        names = [name.removesuffix(".on").rpartition(".")[2] for name in table.columns]
        columns = [names[at] if at in answers else name for at, name in enumerate(table.columns)]
        before, _, after = table.columns[answers[0]].rpartition(f".{names[answers[0]]}")
        table.form["affixes"] = f"{before}.", after  # Of a new tag's heading.
        return replace(table, columns=columns, rows=rows, labels=answers, one_hot=True)
    return replace(table, rows=rows, labels=answers)
