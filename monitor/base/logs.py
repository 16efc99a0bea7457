"""The daemon's log, on standard error."""

import json
import logging
from datetime import UTC, datetime
from pathlib import Path
from traceback import extract_tb

from analysis.base.errors import DomdriftError
from analysis.base.plain_text import one_line
from analysis.base.secrets import hide, hide_in
from analysis.base.times import format_time


class _PlainFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = f"{_time(record)} {record.levelname.lower()}: {one_line(record.getMessage())}"
        return hide(f"{line}\n{self.formatException(record.exc_info)}" if record.exc_info else line)


class _JsonFormatter(logging.Formatter):
    """One object to a line. `extra={"fields": {...}}` adds keys to it."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {"time": _time(record), "level": record.levelname.lower(), "message": record.getMessage()}
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(hide_in(entry | getattr(record, "fields", {})))


def start_logging(level: int, form: str = "plain") -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter() if form == "json" else _PlainFormatter())
    ours = logging.getLogger("monitor")
    ours.handlers = [handler]
    ours.setLevel(level)
    # The libraries' messages quote URLs and headers, which may hold secrets.
    logging.getLogger().addHandler(logging.NullHandler())


def fault_text(error: Exception) -> str:
    """What it was and where, without a library's message, which may hold a secret."""
    if isinstance(error, DomdriftError):
        return one_line(str(error)).removesuffix(".")
    place = "".join(f" at {Path(frame.filename).name}:{frame.lineno}" for frame in extract_tb(error.__traceback__)[-1:])
    return f"domdrift met a fault of its own ({type(error).__name__}{place})"


def _time(record: logging.LogRecord) -> str:
    return format_time(datetime.fromtimestamp(record.created, UTC))
