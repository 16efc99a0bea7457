"""Serves a made-up site on loopback, as it stands on a given day."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from http import HTTPStatus

from monitor.demo.loopback_server import QuietHandler, listening
from monitor.demo.markup import document
from monitor.demo.sites import Site
from monitor.demo.styles import SITE_CSS

_ROBOTS = "User-agent: *\nDisallow: /search\n"
_MAINTENANCE = document("Down for maintenance", "<h1>Down for maintenance</h1><p>We will be back soon.</p>", ())


@contextmanager
def serving(site: Site, today: Callable[[], int]) -> Iterator[str]:
    """Yields the page's URL."""

    class Handler(QuietHandler):
        def do_GET(self) -> None:
            if self.path == "/robots.txt":
                self._send(HTTPStatus.OK, _ROBOTS, "text/plain")
            elif self.path == "/static/site.css":
                self._send(HTTPStatus.OK, SITE_CSS, "text/css")
            elif self.path != site.path:
                self.send_error(HTTPStatus.NOT_FOUND)
            elif today() in site.down:
                self._send(HTTPStatus.SERVICE_UNAVAILABLE, _MAINTENANCE)
            else:
                self._send(HTTPStatus.OK, site.page(today()), site.media_type, tagged=site.static)

        def _send(self, status: HTTPStatus, text: str, media_type: str = "text/html", *, tagged: bool = False) -> None:
            body = text.encode()
            etag = f'"{sha256(body).hexdigest()[:16]}"'
            known = tagged and self.headers["If-None-Match"] == etag
            self.send_response(HTTPStatus.NOT_MODIFIED if known else status)
            if tagged:
                self.send_header("ETag", etag)
            if not known:
                self.send_header("Content-Type", f"{media_type}; charset=utf-8")
                self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if not known:
                self.wfile.write(body)

    with listening(Handler) as origin:
        yield origin + site.path
