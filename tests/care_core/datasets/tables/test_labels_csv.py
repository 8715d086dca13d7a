import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from care_core.datasets.tables import labels_csv


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-1+2", "@SUM(A1)", "\t=1", " =1", "'=1"])
def test_formulas_are_escaped(cell):
    assert labels_csv.escape(cell) == f"'{cell}"


@pytest.mark.parametrize("cell", ["-1", "+", "-", "=", "-0.5", "a=b", "'tis", "007"])
def test_other_cells_are_not(cell):
    assert labels_csv.escape(cell) == cell


@given(
    st.lists(
        st.text(st.characters(codec="utf-8", exclude_characters="\0")), min_size=2, max_size=len(labels_csv.COLUMNS)
    )
)
def test_any_text_reads_back(cells):
    header, row = csv.reader(io.StringIO(b"".join(labels_csv.write([[cells]])).decode(), newline=""))
    assert tuple(header) == labels_csv.COLUMNS
    assert row == [labels_csv.escape(cell) for cell in cells]
