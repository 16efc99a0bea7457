"""A page, its form, and checking it now."""

import concurrent.futures
from contextlib import suppress
from datetime import timedelta

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from analysis.base.errors import DomdriftError, InputError
from analysis.base.verdicts import Verdict
from monitor.history.page_history import accepted_ids, page_habits, page_series
from monitor.pages import watchlist
from monitor.pages.page_details import describe_page
from monitor.triage.incident_records import opened_by, some_incidents
from monitor.web import calendars, charts, form_text, page_forms, request_params
from monitor.web.data.field_records import field_records
from monitor.web.request_params import check_queue, current_home, page_with
from monitor.wrappers.records import broken_by_page, wrappers_of_page
from snapshots.tables import incidents
from snapshots.tables.pages import Page, State

routes = Blueprint("pages", __name__)

_CAPTURES_SHOWN = 15
_INCIDENTS_SHOWN = 6
# Most sites answer sooner, and their result then needs no second screen.
_CHECK_WAIT_SECONDS = 0.7


@routes.get("/pages/<id:page_id>")
def show(page_id: int) -> str:
    home, page, number = current_home(), page_with(page_id), request_params.number
    offset, days, year = number("offset"), number("days", most=100_000), number("year", most=9_999)
    checking_since = _tell_of_check(page)
    rows = charts.with_marks(page_series(home, page), accepted_ids(home.store, page))
    latest, total = some_incidents(home.store, tuple(incidents.State), 0, _INCIDENTS_SHOWN, page.id)
    plotted = [row for row in rows if not days or rows[-1]["captured_at"] - row["captured_at"] <= timedelta(days)]
    return render_template(
        "page.html",
        page=page,
        facts=describe_page(home.store, home.settings.schedule, page),
        checking_since=checking_since,
        plots=charts.page_plots(page.id, plotted, opened_by(home.store, home.clock.now(), page.id)),
        days=days,
        weeks=calendars.weeks_of(rows, year),
        year=year,
        years=calendars.years_of(rows),
        region_stats=page_habits(home.store, page),
        fields=field_records(home, page),
        scrapers=wrappers_of_page(home, page),
        incidents=latest,
        all_incidents=total,
        captures=rows[::-1][offset : offset + _CAPTURES_SHOWN],
        paging=(offset, _CAPTURES_SHOWN, len(rows)),
    )


@routes.route("/pages/new", methods=["GET", "POST"])
def add() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("page_form.html", values={})
    home, typed = current_home(), _typed()
    try:
        given = form_text.as_settings(typed)
        if known := page_forms.watched_already(home, given):
            told = f"{known.name} is watched already. Save this form to give it what you typed."
            return _edit_form(known, form_text.added_to(known, typed), notice=told)
        page, _ = page_forms.add_over_web(home, given)
    except InputError as error:
        return render_template("page_form.html", values=typed, error=str(error)), 400
    _check_soon(page)
    return _back_to(page, f"Added {page.name}.")


@routes.route("/pages/<id:page_id>/edit", methods=["GET", "POST"])
def edit(page_id: int) -> ResponseReturnValue:
    page = page_with(page_id)
    if request.method != "POST":
        return _edit_form(page, {}, error=page_forms.why_not_editable(page))
    now = form_text.as_text(page)
    loaded = {name: form_text.tidied(request.form.get(f"was_{name}", text)) for name, text in now.items()}
    typed = {name: text for name, text in _typed().items() if text != loaded.get(name)}
    if others := [name.replace("_", " ") for name in now if now[name] != loaded[name]]:
        told = f"Someone else has changed this page's {' and '.join(others)} meanwhile, so nothing was saved."
        theirs = {name: now[name] for name in typed if name in now and now[name] != loaded[name]}
        return _edit_form(page, typed, error=f"{told} The form now has their changes and yours.", theirs=theirs), 409
    try:
        changed = page_forms.edit_over_web(current_home(), page, form_text.as_settings(typed))
    except InputError as error:
        return _edit_form(page_with(page_id), typed, error=str(error)), 400
    if _is_judged_otherwise(page, changed):
        _check_soon(changed)
    return _back_to(page, "Nothing was changed." if changed is page else f"Changed {changed.name}.")


@routes.post("/pages/<id:page_id>/<any(pause,resume,remove):action>")
def set_state(page_id: int, action: str) -> ResponseReturnValue:
    page = watchlist.set_state(current_home(), page_with(page_id), page_forms.STATE_AFTER[action])
    kept = " Its history is kept, and Resume watches it again." * (action == "remove")
    return _back_to(page, f"{page.name} is {page.state}.{kept}")


@routes.post("/pages/<id:page_id>/check")
def check(page_id: int) -> ResponseReturnValue:
    concurrent.futures.wait([check_queue().add(page_with(page_id)).result], _CHECK_WAIT_SECONDS)
    return redirect(url_for("pages.show", page_id=page_id), 303)


@routes.get("/pages/<id:page_id>/checking")
def is_checking(page_id: int) -> ResponseReturnValue:
    """The page's screen asks this until it is false."""
    queued = check_queue().of(page_with(page_id))
    return {"checking": bool(queued and not queued.result.done())}


def _is_judged_otherwise(was: Page, now: Page) -> bool:
    home = current_home()
    return was.request_key != now.request_key or home.analysis_options(was) != home.analysis_options(now)


def _check_soon(page: Page) -> None:
    """Begin a check, which the page's screen then tells of and waits for."""
    if page.state is State.ACTIVE and not page.options.pushed:
        with suppress(InputError):  # The queue is full, so the page waits for its schedule.
            check_queue().add(page)


def _tell_of_check(page: Page) -> object:
    """When it was asked for, if it is still under way."""
    if (queued := check_queue().of(page)) is None or not queued.result.done():
        return queued and queued.asked_at
    check_queue().forget(page)
    try:
        outcome = queued.result.result()
    except DomdriftError as error:
        flash(str(error), "bad")
        return None
    broken = broken_by_page(current_home()).get(page.id)
    is_bad = outcome.verdict in (Verdict.OUTAGE, Verdict.MAJOR)
    told = f"Checked. The verdict is {outcome.verdict}" + f": {outcome.reason}" * is_bad
    flash(f"{told}." + (f" Broken: {', '.join(broken)}." if broken else ""), "bad" if is_bad or broken else "good")
    return None


def _edit_form(page: Page, typed: dict[str, str], **told: object) -> str:
    was, locked = form_text.as_text(page), bool(page_forms.why_not_editable(page))
    return render_template("page_form.html", page=page, was=was, values=was | typed, locked=locked, **told)


def _typed() -> dict[str, str]:
    given = request.form.items()
    return {name: form_text.tidied(text) for name, text in given if name != "csrf" and not name.startswith("was_")}


def _back_to(page: Page, message: str) -> ResponseReturnValue:
    flash(message, "good")
    return redirect(url_for("pages.show", page_id=page.id), 303)
