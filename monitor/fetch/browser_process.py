"""The process that drives Chromium. The browser has no network: each request goes to the parent, which fetches it."""

import pickle
import sys
import time
from base64 import b64encode
from contextlib import suppress
from typing import Any

from playwright.sync_api import BrowserContext, CDPSession, Error, Page, Route, sync_playwright
from playwright.sync_api import TimeoutError as WaitedTooLongError

from analysis.dom.element_query import split_selector

_ARGUMENTS = (
    "--host-resolver-rules=MAP * ~NOTFOUND",  # It covers addresses too, and so web sockets and prefetches.
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--js-flags=--max-old-space-size=1024",
)
_UNNEEDED = frozenset({"image", "media", "font", "ping", "eventsource", "manifest"})
# A page that polls never falls idle.
_LONGEST_SETTLING = 5.0
# The page as it is shown: an open shadow root stands in for its host's children, and a slot for what it is given.
# The copy is made in a document of its own, where no element runs its constructor again.
_FLATTENED = """most => {
    const root = document.documentElement, inert = document.implementation.createHTMLDocument();
    const copies = node => {
        if (node instanceof HTMLSlotElement && node.getRootNode() instanceof ShadowRoot)
            return node.assignedNodes({flatten: true}).flatMap(copies);
        const copy = inert.importNode(node, node instanceof HTMLTemplateElement);
        for (const child of (node.shadowRoot ?? node).childNodes) copy.append(...copies(child));
        return [copy];
    };
    const hasShadows = [...root.querySelectorAll("*")].some(element => element.shadowRoot);
    return (hasShadows ? copies(root)[0] : root).outerHTML.slice(0, most);
}"""


def main() -> None:
    job = pickle.load(sys.stdin.buffer)
    try:
        _tell("dom", _render(job))
    except WaitedTooLongError:
        _tell("late", None)
    except Error as error:
        _tell("error", error.message)


def _render(job: dict[str, Any]) -> str:
    deadline = time.monotonic() + job["seconds"]

    def left(most: float = float("inf")) -> float:
        return max(min(deadline - time.monotonic(), most), 0.001) * 1000

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=job["program"], args=_ARGUMENTS, chromium_sandbox=job["sandbox"]
        )
        context = browser.new_context(
            storage_state=job["state"], user_agent=job["user_agent"], service_workers="block", accept_downloads=False
        )
        redirected: dict[str, dict[str, Any]] = {}
        context.route("**/*", lambda route: _relay(route, context, redirected))
        page = context.new_page()
        session = context.new_cdp_session(page)
        session.on("Fetch.requestPaused", lambda event: _answer_redirect(session, event, redirected))
        session.send("Fetch.enable", {"patterns": [{"resourceType": "Script"}]})
        page.goto(job["url"], wait_until="load", timeout=left())
        if job["wait_for"]:
            page.wait_for_selector("=".join(split_selector(job["wait_for"])), state="attached", timeout=left())
        with suppress(WaitedTooLongError):
            page.wait_for_load_state("networkidle", timeout=left(_LONGEST_SETTLING) / 2)
        return _content(page, job["max_body"])


def _content(page: Page, most: int) -> str:
    """Cut just past the limit, so that a huge page is not carried whole to be refused."""
    dom = page.evaluate(_FLATTENED, most + 1)
    return f"<!DOCTYPE html>{dom}"


def _relay(route: Route, context: BrowserContext, redirected: dict[str, dict[str, Any]]) -> None:
    request, reply = route.request, None
    with suppress(Error):  # The page may have moved on meanwhile.
        if request.resource_type not in _UNNEEDED:
            cookies = {cookie["name"]: cookie["value"] for cookie in context.cookies(request.url)}
            _tell("fetch", (request.url, request.method, request.post_data_buffer, request.headers, cookies))
            reply = pickle.load(sys.stdin.buffer)
        if not reply:
            route.abort()
        elif (url := reply.pop("url")) != request.url and request.resource_type == "script":
            redirected[url] = reply  # A module's imports are relative to where it was found.
            route.fulfill(status=302, headers={"location": url, "access-control-allow-origin": "*"})
        else:
            route.fulfill(**reply)


def _answer_redirect(session: CDPSession, event: dict[str, Any], redirected: dict[str, dict[str, Any]]) -> None:
    """Playwright's routes never see the request that follows a redirect."""
    with suppress(Error):
        if "redirectedRequestId" not in event or not (reply := redirected.get(event["request"]["url"])):
            session.send("Fetch.continueRequest", {"requestId": event["requestId"]})
            return
        headers = [{"name": name, "value": value} for name, value in reply["headers"].items() if "\n" not in value]
        answer = {
            "responseCode": reply["status"],
            "responseHeaders": headers,
            "body": b64encode(reply["body"]).decode(),
        }
        session.send("Fetch.fulfillRequest", {"requestId": event["requestId"], **answer})


def _tell(kind: str, value: object) -> None:
    pickle.dump((kind, value), sys.stdout.buffer)
    sys.stdout.buffer.flush()
