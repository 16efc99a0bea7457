"""Lines of JSON to and from domdrift, on a socket of their own, so that a scraper can print what it likes."""

from __future__ import annotations

import json
import os
import threading
from typing import Any

Message = dict[str, Any]


class Channel:
    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        self.descriptor = descriptor
        self._reader = os.fdopen(descriptor, "rb", closefd=False)
        self._writer = os.fdopen(descriptor, "wb", closefd=False)
        self._lock = threading.Lock()

    def send(self, message: Message) -> None:
        # The first newline ends whatever a run that was killed had half written.
        self._writer.write(b"\n" + json.dumps(message).encode() + b"\n")
        self._writer.flush()

    def receive(self) -> Any:
        line = self._reader.readline()
        return json.loads(line) if line else None

    def ask(self, message: Message) -> Any:
        with self._lock:  # A scraper may fetch from several threads.
            self.send(message)
            return self.receive()
