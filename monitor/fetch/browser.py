"""Renders a fetched page in Chromium. Its scripts' requests come back through our fetcher, and so obey its rules."""

import json
import os
import pickle
import re
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from analysis.base.errors import InputError
from analysis.base.format_names import sniff_format
from analysis.base.page_input import PageInput
from analysis.base.plain_text import in_bytes, one_line
from analysis.detection.fetch_failures import failed_fetch
from monitor.base.subprocesses import python_running
from monitor.base.urls import host_of, origin_of
from monitor.config.settings import FetchSettings
from monitor.fetch.exchange import out_of_time
from monitor.fetch.fetch_errors import FetchError
from monitor.fetch.http_messages import Rendering, Request, Response
from monitor.fetch.redirects import USER_AGENT

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_MOST_PARTS = 500
_BODIES_IN_ALL = 4  # Times fetch.max_body.
# Starting Chromium is not the page's doing, and the renderer should get to say what it was waiting for.
_GRACE_SECONDS = 3
_OF_THE_TRANSFER = frozenset(
    {"content-encoding", "content-length", "transfer-encoding", "connection", "host", "cookie", "accept-encoding"}
)
# Each takes some hundred megabytes.
_at_once = threading.BoundedSemaphore(2)


class Browser:
    def __init__(self, request: Request, settings: FetchSettings) -> None:
        self._request, self._settings, self._rendering = request, settings, request.rendering or Rendering()
        if not find_spec("playwright"):
            raise InputError(
                "The page needs a browser. Install domdrift with its extra: pip install 'domdrift[browser]'."
            )
        self._program = next(
            filter(None, map(shutil.which, [settings.chromium] if settings.chromium else _PROGRAMS)), None
        )
        if not self._program:
            raise InputError("Chromium was not found. Install it (apt install chromium), or set fetch.chromium.")
        self._state = _read_state(self._rendering.login_state)

    def first_request(self) -> Request:
        """With the saved login's cookies. It is never conditional: the scripts may have news when the page has none."""
        host, is_secure = host_of(self._request.url), self._request.url.startswith("https:")
        saved = {
            cookie["name"]: cookie["value"]
            for cookie in self._state["cookies"]
            if (
                host == cookie["domain"] or (cookie["domain"].startswith(".") and f".{host}".endswith(cookie["domain"]))
            )
            and (is_secure or not cookie.get("secure"))
        }
        return replace(self._request, validators=None, cookies=saved | self._request.cookies)

    def render(self, page: Response, fetch: Callable[[Request], Response]) -> Response:
        content_type = page.headers.get("content-type")
        is_html = sniff_format(page.body or b"", content_type) == "html"
        if not is_html or failed_fetch(PageInput(page.body, content_type=content_type, status=page.status)):
            return page
        with _at_once, tempfile.TemporaryDirectory(prefix="domdrift-", ignore_cleanup_errors=True) as scratch:
            began = time.monotonic()
            dom = self._run(page, fetch, scratch).encode(errors="replace")
        if len(dom) > self._settings.max_body:
            raise _unusable(f"the rendered page is larger than fetch.max_body ({in_bytes(self._settings.max_body)})")
        headers = page.headers | {"content-type": "text/html; charset=utf-8"}
        return replace(page, body=dom, headers=headers, seconds=page.seconds + time.monotonic() - began)

    def _run(self, page: Response, fetch: Callable[[Request], Response], scratch: str) -> str:
        seconds = self._settings.timeout - page.seconds
        # The page's scripts run a sandbox away from this environment, so it holds none of our secrets.
        kept = {
            name: value
            for name, value in os.environ.items()
            if name in ("PATH", "LANG") or name.startswith(("PYTHON", "LD_", "PLAYWRIGHT_"))
        }
        process = subprocess.Popen(
            python_running("monitor.fetch.browser_process"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=kept | {"HOME": scratch, "TMPDIR": scratch},
            start_new_session=True,
        )
        deadline = time.monotonic() + seconds + _GRACE_SECONDS
        killer = threading.Timer(seconds + _GRACE_SECONDS, _kill, (process,))
        killer.daemon = True
        killer.start()
        try:
            kind, value = self._converse(
                process, self._job(page, seconds), _Parts(self._request, page, fetch, deadline, self._settings)
            )
        finally:
            killer.cancel()
            _kill(process)
            with suppress(BrokenPipeError), process:  # Leaving the block closes its pipes and waits for it.
                pass
        if kind == "dom":
            return str(value)
        raise self._failure(kind if time.monotonic() < deadline else "hung", str(value))

    def _job(self, page: Response, seconds: float) -> dict[str, Any]:
        return {
            "url": page.url + (f"#{self._rendering.fragment}" if self._rendering.fragment else ""),
            "wait_for": self._rendering.wait_for,
            "state": self._state,
            "seconds": seconds,
            "program": self._program,
            "sandbox": self._settings.chromium_sandbox and os.geteuid() != 0,
            "user_agent": self._settings.user_agent or USER_AGENT,
            "max_body": self._settings.max_body,
        }

    @staticmethod
    def _converse(process: subprocess.Popen[bytes], job: object, parts: "_Parts") -> tuple[str, object]:
        assert process.stdin is not None and process.stdout is not None
        message = job
        with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError):
            while True:
                pickle.dump(message, process.stdin)
                process.stdin.flush()
                kind, value = pickle.load(process.stdout)
                if kind != "fetch":
                    return kind, value
                message = parts.reply(*value)
        return "error", "it stopped"

    def _failure(self, kind: str, said: str) -> FetchError:
        if kind == "late" and self._rendering.wait_for:
            return _unusable(
                f"{self._rendering.wait_for} did not appear within fetch.timeout ({self._settings.timeout:g} s)"
            )
        if kind != "error":
            return out_of_time(self._settings)
        if "sandbox" in said.lower() and self._settings.chromium_sandbox and os.geteuid() != 0:
            return _unusable(
                "Chromium could not make its sandbox; allow user namespaces, or see fetch.chromium_sandbox"
            )
        return FetchError(
            f"the browser failed: {one_line(re.sub(r'https?://[^ ]*', 'the page', said.splitlines()[0]), 160)}"
        )


class _Parts:
    """Answers the browser's requests: first with the page, then with whatever that asks for."""

    def __init__(
        self,
        request: Request,
        page: Response,
        fetch: Callable[[Request], Response],
        deadline: float,
        settings: FetchSettings,
    ) -> None:
        self._request, self._fetch, self._deadline = request, fetch, deadline
        self._page: Response | None = page
        self._requests_left, self._bytes_left = _MOST_PARTS, _BODIES_IN_ALL * settings.max_body

    def reply(
        self, url: str, method: str, body: bytes | None, headers: dict[str, str], cookies: dict[str, str]
    ) -> dict[str, Any] | None:
        """None fails the request, as a browser would see a network error."""
        response, self._page = self._page, None
        if response is None:
            left = self._deadline - time.monotonic()
            if min(left, self._requests_left, self._bytes_left) <= 0 or not url.startswith(("http:", "https:")):
                return None
            self._requests_left -= 1
            own = self._request if origin_of(url) == origin_of(self._request.url) else Request("")
            asked = {name: value for name, value in headers.items() if name not in _OF_THE_TRANSFER} | own.headers
            try:
                response = self._fetch(
                    Request(url, method, body, asked, own.cookies | cookies, self._request.proxy, False, time_left=left)
                )
            except FetchError:
                return None
            self._bytes_left -= len(response.body or b"")
        kept = {name: value for name, value in response.headers.items() if name not in _OF_THE_TRANSFER}
        if "set-cookie" in kept:  # Several come joined by commas, which their dates hold too.
            kept["set-cookie"] = re.sub(r", (?=[^\s;,=]+=)", "\n", kept["set-cookie"])
        return {"url": response.url, "status": response.status, "headers": kept, "body": response.body or b""}


def _read_state(path: str | None) -> dict[str, Any]:
    try:
        state = json.loads(Path(path).read_bytes()) if path else {"cookies": []}
        if all(isinstance(cookie[key], str) for cookie in state["cookies"] for key in ("name", "value", "domain")):
            return dict(state)
    except (OSError, ValueError, TypeError, KeyError):
        pass
    raise InputError(f"{path} is not a login state. Save one with `playwright open --save-storage FILE URL`.")


def _kill(process: subprocess.Popen[bytes]) -> None:
    """Chromium is in a group of its own, and ends when its pipe to this one closes."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def _unusable(reason: str) -> FetchError:
    return FetchError(reason, permanent=True)
