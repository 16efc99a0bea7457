"""A capture, a selector tried on it, and two captures side by side."""

from flask import Blueprint, Response, render_template, request
from flask.typing import ResponseReturnValue

from analysis.base.errors import InputError
from analysis.dom.html_parser import decode
from monitor.pages.lookup import capture_of_page
from monitor.services.captures import capture_record, readable_sample
from monitor.services.comparisons import PageDiff, compare_pages
from monitor.services.previews import ENGINES, try_selector
from monitor.web import request_params
from monitor.web.request_params import capture_with, current_home
from monitor.workers.process_pool import LimitError
from reports.diffs.comparison_text import strategy_table
from reports.diffs.side_by_side import MOST_ROWS
from snapshots.tables.captures import Capture
from snapshots.tables.pages import Page

routes = Blueprint("captures", __name__)

_SOURCE_SHOWN = 60_000


@routes.get("/captures/<id:capture_id>")
def show(capture_id: int) -> str:
    home, (page, capture) = current_home(), capture_with(capture_id)
    selector, engine = request.args.get("selector", ""), request_params.choice("engine", ENGINES, "parsel")
    body, preview, error = b"", None, None
    try:
        if capture.body_id is not None:
            body = readable_sample(home, capture).body or b""
        preview = try_selector(home.limits, readable_sample(home, capture), selector, engine) if selector else None
    except (InputError, LimitError) as refusal:
        error = str(refusal)
    is_cut = len(body) > _SOURCE_SHOWN
    # Cut at a tag, since half a character would make UTF-8 look like another encoding.
    shown = body[:_SOURCE_SHOWN].rsplit(b"<", 1)[0] if is_cut else body
    return render_template(
        "capture.html",
        page=page,
        capture=capture_record(home.store, capture),
        selector=selector,
        engine=engine,
        preview=preview,
        error=error,
        size=len(body),
        source=decode(shown, capture.content_type),
        is_cut=is_cut,
    )


@routes.get("/captures/<id:capture_id>/body")
def body(capture_id: int) -> ResponseReturnValue:
    """Never as HTML, which would run in our origin."""
    headers = {
        "Content-Disposition": f'attachment; filename="capture-{capture_id}.html.txt"',
        "Content-Security-Policy": "default-src 'none'; sandbox",
    }
    content = readable_sample(current_home(), capture_with(capture_id)[1]).body
    return Response(content, mimetype="application/octet-stream", headers=headers)


@routes.get("/pages/<id:page_id>/change")
def change(page_id: int) -> str:
    home, page = current_home(), request_params.page_with(page_id)

    def side(reference: str | None) -> Capture:
        if reference and reference.isdecimal():  # It may be another page's.
            return capture_with(int(reference[:19]))[1]
        return capture_of_page(home.store, page, reference or None)

    new = side(request.args.get("new"))
    old = side(request.args.get("old") or str(capture_record(home.store, new)["previous_id"] or new.id))
    diff = diff_of(page, old, new)
    return render_template(
        "change.html",
        page=page,
        old=old,
        new=new,
        comparison=diff.comparison,
        strategies=strategy_table(diff.comparison),
        rows=diff.rows,
        is_cut=len(diff.rows) == MOST_ROWS,
    )


def diff_of(page: Page, old: Capture, new: Capture) -> PageDiff:
    home = current_home()
    return compare_pages(
        home.limits, readable_sample(home, old), readable_sample(home, new), home.analysis_options(page)
    )
