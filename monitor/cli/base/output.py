"""Records on standard output as a table, CSV or JSON, and progress on standard error."""

import csv
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime

import click

from analysis.base.plain_text import one_line, without_controls
from analysis.base.secrets import hide
from analysis.base.times import format_time
from monitor.base.secrets import hidden_record
from reports.data.csv_cells import safe_cell

Record = Mapping[str, object]
# So that one long value does not push the columns after it off the screen.
_WIDEST_PADDING = 60

format_option = click.option(
    "--format", "form", type=click.Choice(["table", "csv", "json"]), default="table", help="How to print the result."
)


def print_records(records: Iterable[Record], columns: Sequence[str], form: str, brief: Sequence[str] = ()) -> None:
    """A table shows only the `brief` columns, where they are given."""
    records = map(hidden_record, records)
    if form == "json":
        _print_json([{name: record[name] for name in columns} for record in records])
    elif form == "csv":
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows([_cell(record[name]) for name in columns] for record in records)
    else:
        shown = brief or columns
        print_table([list(shown), *([_text(record[name]) for name in shown] for record in records)])


def print_record(record: Record, form: str) -> None:
    record = hidden_record(record)
    if form == "json":
        _print_json(record)
    elif form == "csv":
        print_records([record], list(record), form)
    else:
        rows = []
        for name, value in record.items():
            lines = value if isinstance(value, list) else [value]
            rows += [["" if number else name, text] for number, line in enumerate(lines) if (text := _text(line))]
        print_table(rows, heading=False)


def print_lines(lines: Iterable[str]) -> None:
    click.echo("\n".join(hide(one_line(line)) for line in lines))


def _print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, default=_text))


def print_table(rows: Sequence[Sequence[str]], *, heading: bool = True) -> None:
    """Nothing is cut or wrapped, so that names and selectors can be copied."""
    columns = [_padded(list(column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
    if heading:
        lines[0] = click.style(lines[0], bold=True)
    click.echo("\n".join(lines))


@contextmanager
def progress(label: str, total: int | None) -> Iterator[Callable[..., None]]:
    """Yields a function that moves the bar on, by one unless it is told otherwise. Only a terminal shows it."""
    if not sys.stderr.isatty():
        yield lambda steps=1: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)
        yield lambda steps=1: bar.advance(task, steps)


def _padded(cells: list[str]) -> list[str]:
    if (together := "".join(cells)).isascii() and together.isprintable():
        width = min(max(map(len, cells)), _WIDEST_PADDING)
        return [cell.ljust(width) for cell in cells]
    from rich.cells import cell_len

    cells = [one_line(cell) for cell in cells]
    width = min(max(map(cell_len, cells)), _WIDEST_PADDING)
    return [cell + " " * (width - cell_len(cell)) for cell in cells]


def _cell(value: object) -> object:
    return value if type(value) in (int, float) else safe_cell(without_controls(_text(value)))


def _text(value: object) -> str:
    if type(value) is str:
        return value
    if value is None:
        return ""
    if isinstance(value, datetime):
        return format_time(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value))
    if isinstance(value, dict):
        return ", ".join(f"{name}={_text(inner)}" for name, inner in value.items())
    return str(value)
