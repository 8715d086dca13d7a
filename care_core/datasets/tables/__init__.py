"""The file formats of label tables. Each module has `SUFFIXES`, `read` and `rewrite`."""

from collections.abc import Iterable
from typing import Any

from care_core.datasets.scanning.context import Context
from care_core.datasets.scanning.documents import Document
from care_core.datasets.tables import delimited, excel, parquet, records
from care_core.datasets.tables.base import Editor, Table

FORMATS = {suffix: module for module in (delimited, excel, records, parquet) for suffix in module.SUFFIXES}


def read(document: Document, context: Context) -> Table | None:
    return FORMATS[document.suffix].read(document, context) if document.suffix in FORMATS else None


def rewrite(document: Document, form: dict[str, Any], editor: Editor) -> Iterable[bytes]:
    chunks: Iterable[bytes] = FORMATS[document.suffix].rewrite(document, form, editor)
    return chunks
