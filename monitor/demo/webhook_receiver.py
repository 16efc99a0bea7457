"""A webhook on loopback, which takes the demo's alerts as a team's channel would."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from monitor.demo.loopback_server import QuietHandler, listening
from reports.messages.alert_text import Text


@contextmanager
def receiving(received: list[Text]) -> Iterator[str]:
    """Yields the webhook's URL."""

    class Handler(QuietHandler):
        def do_POST(self) -> None:
            alert = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            received.append(Text(alert["title"], alert["body"]))
            self.send_response(HTTPStatus.NO_CONTENT)
            self.end_headers()

    with listening(Handler) as origin:
        yield f"{origin}/"
