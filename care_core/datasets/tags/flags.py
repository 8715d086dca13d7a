"""A column for each tag, which holds 1 or 0, true or false, 1 or -1, or a cross and nothing."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from care_core.datasets.layout.listing import NO, YES
from care_core.datasets.tables.base import PADDING, Table, cell_at, number_in, text_of

_MOST_VALUES = 100
_MOST_STRAYS = 0.1  # Of a column's cells. Each is then refused by its row.

Values = Counter[Any]  # A column's cells, each with its type.


def spelled(cell: Any) -> str:
    """`1`, `0` and `-1` for all their spellings. Other cells stay as they are."""
    text = text_of(cell).rstrip(PADDING).strip().lower()
    if text in ("", "na", "n/a", "nan", "null", "none"):
        return ""
    if text in YES or text in NO:
        return "1" if text in YES else "0"
    return {1.0: "1", 0.0: "0", -1.0: "-1", None: text}.get(number_in(text.replace("\N{MINUS SIGN}", "-")), text)


class Flags(NamedTuple):
    columns: dict[int, Values]

    @classmethod
    def among(cls, table: Table, free: Iterable[int], rows: Collection[int]) -> Flags:
        found = {at: Values() for at in free}
        for number, cells in table.rows() if found else ():
            for at, values in list(found.items()) if number in rows else ():
                if isinstance(cell := cell_at(cells, at), list | dict) or len(values) > _MOST_VALUES:
                    del found[at]
                else:
                    values[None if cell != cell else cell, type(cell)] += 1

        def fits(values: Values) -> bool:
            counts = _meanings([values])
            strays = counts.total() - sum(counts[one] for one in ("", "1", "0", "-1"))
            # As in a column of `x` and `y`.
            are_letters = (
                not counts["0"] and len({text_of(cell).lower() for cell, _ in values} & YES - {"1", "1.0"}) > 1
            )
            return not are_letters and strays <= max(
                _MOST_STRAYS * (counts.total() - counts[""]), counts["1"] + counts["0"] > 1
            )

        return cls({at: values for at, values in found.items() if fits(values)})

    @property
    def meanings(self) -> Counter[str]:
        return _meanings(self.columns.values())

    @property
    def in_use(self) -> list[int]:
        return [at for at, values in self.columns.items() if _meanings([values]).keys() - {""}]

    def spellings(self) -> list[tuple[int, Any, Any]]:
        """Each column with its cells for yes and for no. Where it has none, another of its type shows them."""
        denial = "0" if self.meanings["0"] else "-1" if self.meanings["-1"] else ""
        whole = Values()
        for values in self.columns.values():
            whole.update(values)

        def usual(values: Values, meaning: str) -> Any:
            kinds = {kind for (cell, kind) in values if spelled(cell)} or {kind for _, kind in whole}
            cells = (
                cell
                for own in (values, whole)
                for (cell, kind), _ in own.most_common()
                if kind in kinds and spelled(cell) == meaning
            )
            default = (
                None if not meaning else meaning if str in kinds else meaning == "1" if bool in kinds else int(meaning)
            )
            return next(cells, default)

        return [(at, usual(values, "1"), usual(values, denial)) for at, values in self.columns.items()]


def _meanings(columns: Iterable[Values]) -> Counter[str]:
    counts = Counter[str]()
    for values in columns:
        for (cell, _), count in values.items():
            counts[spelled(cell)] += count
    return counts
