"""The screens about all the pages: the overview, the tags, search and the reports."""

from itertools import groupby, islice

from flask import Blueprint, Response, abort, render_template, request, send_file
from flask.typing import ResponseReturnValue

from analysis.base.errors import InputError
from monitor.health.liveness import liveness_of
from monitor.reporting.report_builder import saved_reports, weeks_pages_csv
from monitor.search.page_search import search
from monitor.triage.incident_records import some_incidents
from monitor.web import request_params
from monitor.web.data.page_records import narrowed, page_counts, page_records, tags_by_use
from monitor.web.data.scraper_overview import count_wrappers, is_quick_to_cover, present_coverage, readers_of_troubled
from monitor.web.request_params import current_home, current_store
from snapshots.queries.pagination import PageFilter
from snapshots.tables.incidents import UNRESOLVED

routes = Blueprint("overview", __name__)

_PAGES_SHOWN = 50
_INCIDENTS_SHOWN = 6
_CAUSES_SHOWN = 5  # Of each status.
_SPARKLINE_CAPTURES = 30
_TAGS_SHOWN = 100


@routes.get("/")
def show() -> str:
    home, wanted, offset = current_home(), request_params.page_filter(), request_params.number("offset")
    chosen = narrowed(home.store, wanted)
    listed, total = page_records(home.store, chosen, offset, _PAGES_SHOWN, _SPARKLINE_CAPTURES)
    urgent, unresolved = some_incidents(home.store, UNRESOLVED, 0, _INCIDENTS_SHOWN)
    (health, verdicts), (tags, all_tags) = page_counts(home.store, chosen), tags_by_use(home.store, "", 0, _TAGS_SHOWN)
    all_wrappers = count_wrappers(home.store)
    covered = _coverage() if all_wrappers and is_quick_to_cover(home.store, all_wrappers) else {}
    return render_template(
        "overview.html" if total or all_wrappers or request.args else "welcome.html",
        pages=listed,
        paging=(offset, _PAGES_SHOWN, total),
        wanted=wanted,
        incidents=urgent,
        unresolved=unresolved,
        health=health,
        verdicts={verdict: verdicts[verdict] for verdict in request_params.VERDICTS if verdict in verdicts},
        tags=sorted(tag for tag, _ in tags),
        all_tags=all_tags,
        readers=readers_of_troubled(home, listed) if all_wrappers else {},
        all_wrappers=all_wrappers,
        liveness=liveness_of(home),
        **covered,
    )


@routes.get("/coverage")
def coverage() -> str:
    """Give the overview's first section, which a large home's overview fetches after it is shown."""
    return render_template("coverage.html", **_coverage())


def _coverage() -> dict[str, object]:
    present = present_coverage(current_home())
    by_status = groupby(present.causes, lambda cause: cause.status)
    return {"coverage": present, "causes": [cause for _, own in by_status for cause in islice(own, _CAUSES_SHOWN)]}


@routes.get("/tags")
def tags() -> str:
    text, offset = request.args.get("q", "").strip()[:1000], request_params.number("offset")
    tags, total = tags_by_use(current_store(), text, offset, _TAGS_SHOWN)
    return render_template("tags.html", tags=tags, text=text, paging=(offset, _TAGS_SHOWN, total))


@routes.get("/search")
def find() -> str:
    home, query, offset = current_home(), request.args.get("q", "").strip()[:1000], request_params.number("offset")
    if not query:
        return render_template("search.html", query="")
    named, total = page_records(home.store, PageFilter(query), 0, 0 if offset else 10, _SPARKLINE_CAPTURES)
    try:
        hits, error = search(home, query, offset + _PAGES_SHOWN + 1)[offset:], None
    except InputError as refusal:
        hits, error = [], str(refusal)
    paging = offset, _PAGES_SHOWN, offset + len(hits)
    return render_template(
        "search.html", query=query, pages=named, total=total, hits=hits[:_PAGES_SHOWN], paging=paging, error=error
    )


@routes.get("/pages.csv")
def pages_csv() -> Response:
    headers = {"Content-Disposition": 'attachment; filename="pages.csv"'}
    home = current_home()
    dashboard = home.settings.web.url or request.url_root.rstrip("/")
    return Response(weeks_pages_csv(home, request_params.page_filter(), dashboard), 200, headers, "text/csv")


@routes.get("/reports")
def reports() -> str:
    home = current_home()
    return render_template("reports.html", files=saved_reports(home.path), schedule=home.settings.schedule.report)


@routes.get("/reports/<name>.pdf")
def report(name: str) -> ResponseReturnValue:
    file = saved_reports(current_home().path).get(name) or abort(404, "There is no such report.")
    return send_file(file.absolute(), as_attachment=True, download_name=f"domdrift-{name}.pdf")


@routes.get("/reports/<name>/pages.csv")
def report_csv(name: str) -> ResponseReturnValue:
    pdf = saved_reports(current_home().path).get(name)
    if pdf is None or not (file := pdf.with_name("pages.csv")).is_file():
        abort(404, "There is no such report.")
    return send_file(file.absolute(), as_attachment=True)
