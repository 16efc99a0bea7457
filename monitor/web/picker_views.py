"""Saves a selector that a user has chosen: in a file of selectors, or as a patch to a scraper."""

from flask import Blueprint, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue

from analysis.base.errors import InputError
from monitor.fixes.pointing import choose_selector
from monitor.fixes.repair_acceptance import BreaksPagesError, accept_chosen
from monitor.web.capture_views import capture_screen
from monitor.web.data.field_choices import page_fields
from monitor.web.picker import Picker, newer_capture
from monitor.web.request_params import capture_with, current_home, wrapper_named
from monitor.workers.process_pool import LimitError
from reports.messages.offer_text import effect_lines

routes = Blueprint("picker", __name__)


@routes.post("/captures/<id:capture_id>/field")
def save_field(capture_id: int) -> ResponseReturnValue:
    home, (page, capture), form = current_home(), capture_with(capture_id), request.form
    try:
        if (known := page_fields(home, page).get(form["field"])) is None:
            raise InputError(f"{page.name} no longer has that field. Choose one from the list.")
        (wrapper, field), selector = known, form["selector"].strip()
        accepted = accept_chosen(
            home, page, wrapper.name, field.path, selector, was=form.get("was"), anyway="anyway" in form
        )
    except BreaksPagesError as error:
        return capture_screen(Picker(page, capture, form), error=str(error), breaks=True, union=error.union), 409
    except (InputError, LimitError) as error:
        return capture_screen(Picker(page, capture, form), error=str(error)), 400
    offer = accepted.offers[field.path]
    told = ". ".join([f"The selector was written to `{accepted.status.wrapper.project.file}`", *effect_lines(offer)])
    flash(f"{told}.", "warn" if offer.breaks or offer.leaves_broken else "good")
    if incident_id := form.get("incident", type=int):
        return redirect(url_for("incidents.show", incident_id=incident_id), 303)
    return redirect(url_for("pages.show", page_id=page.id), 303)


@routes.post("/captures/<id:capture_id>/patch")
def save_patch(capture_id: int) -> ResponseReturnValue:
    (page, capture), form = capture_with(capture_id), request.form
    wrapper, line = wrapper_named(form["scraper"]), form.get("line", -1, type=int)
    try:
        outcome = choose_selector(current_home(), wrapper, line, form["selector"].strip())
    except (InputError, LimitError) as error:
        if newer := newer_capture(capture, form):
            page, capture = capture_with(newer.id)
        return capture_screen(Picker(page, capture, form), error=str(error)), 400
    if not outcome.has_patch:
        flash(f"That line is kept, but the scraper does not pass yet: {outcome.why_no_patch}.", "warn")
        return redirect(url_for("captures.show", capture_id=capture_id, scraper=wrapper.name), 303)
    told = "Your selector makes a patch that passed. Nothing is changed until you apply it."
    if outcome.open_lines:
        told += " If it is wrong on another line, point at that value too."
    flash(told, "good")
    if wrapper.row.incident_id:
        return redirect(url_for("incidents.show", incident_id=wrapper.row.incident_id), 303)
    return redirect(url_for("scrapers.show", name=wrapper.name), 303)
