"""The daemon's log, on standard error."""

import logging
from datetime import UTC, datetime

from analysis.times import format_time
from analysis.words import one_line


class _PlainFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = format_time(datetime.fromtimestamp(record.created, UTC))
        line = f"{time} {record.levelname.lower()}: {one_line(record.getMessage())}"
        return f"{line}\n{self.formatException(record.exc_info)}" if record.exc_info else line


def start_logging(level: int) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_PlainFormatter())
    ours = logging.getLogger("monitor")
    ours.handlers = [handler]
    ours.setLevel(level)
    # The libraries' messages quote URLs and headers, which may hold secrets.
    logging.getLogger().addHandler(logging.NullHandler())
