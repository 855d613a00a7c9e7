"""One table, for a terminal, a notebook, the report and a spreadsheet."""

from __future__ import annotations

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple

from . import _format

Row = Mapping[str, Any]


class Column(NamedTuple):
    key: str
    heading: str
    #: One of _format.UNITS; "text"; or "row" for the row's own "unit".
    unit: str = ""

    def show(self, row: Row) -> str:
        value = row.get(self.key)
        if value is None:
            return ""
        if isinstance(value, bool):
            return "yes" if value else "no"
        if self.unit == "text":
            return _format.printable(str(value))
        return _format.UNITS[row["unit"] if self.unit == "row" else self.unit](value)


NODES = Column("nodes", "Nodes")
TIME = (
    Column("seconds", "Time", "s"),
    Column("low", "90% low", "s"),
    Column("high", "90% high", "s"),
)


def _inert(value: object) -> object:
    """A spreadsheet would run a text that starts like a formula."""
    if not isinstance(value, str):
        return value
    text = _format.printable(value)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


@dataclass
class Table:
    """Columns that are empty in all rows are left out."""

    title: str
    columns: Sequence[Column]
    rows: Sequence[Row]

    def __post_init__(self) -> None:
        self.columns = [c for c in self.columns if any(c.show(row) for row in self.rows)]

    def text(self) -> str:
        lines = [[column.heading for column in self.columns]]
        lines += [[column.show(row) for column in self.columns] for row in self.rows]
        widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
        forms = [
            f"{'<' if c.unit == 'text' else '>'}{w}"
            for c, w in zip(self.columns, widths, strict=True)
        ]
        body = ["  ".join(map(format, line, forms)).rstrip() for line in lines]
        return "\n".join([_format.printable(self.title), *body])

    def html(self) -> str:
        """Each cell names its column, for narrow screens, and a figure has its exact value."""

        def kind(column: Column) -> str:
            return "text" if column.unit == "text" else "figure"

        def cell(column: Column, row: Row) -> str:
            value = row.get(column.key)
            exact = (
                "" if column.unit == "text" or value is None else f' data-value="{float(value)!r}"'
            )
            names = f'class="{kind(column)}" data-key="{escape(column.key)}"'
            names += f' data-label="{escape(column.heading)}"'
            return f"<td {names}{exact}>{escape(column.show(row))}</td>"

        head = "".join(
            f'<th scope="col" class="{kind(c)}">{escape(c.heading)}</th>' for c in self.columns
        )
        body = "".join(
            f"<tr>{''.join(cell(c, row) for c in self.columns)}</tr>\n" for row in self.rows
        )
        caption = f"<caption>{escape(_format.printable(self.title))}</caption>"
        return f"<table>{caption}\n<thead><tr>{head}</tr></thead>\n<tbody>\n{body}</tbody></table>"

    def csv(self) -> str:
        """Exact figures in base units, after the mark by which spreadsheets know UTF-8."""
        out = io.StringIO()
        writer = csv.writer(out)
        units = ["unit"] if any(column.unit == "row" for column in self.columns) else []
        headings = [
            c.heading + ("" if c.unit in ("", "text", "row") else f" ({c.unit})")
            for c in self.columns
        ]
        writer.writerow(map(_inert, headings + [key.title() for key in units]))
        keys = [column.key for column in self.columns] + units
        writer.writerows([_inert(row.get(key)) for key in keys] for row in self.rows)
        return "\ufeff" + out.getvalue()
