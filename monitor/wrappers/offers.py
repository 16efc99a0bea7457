"""Has a broken wrapper's kind look for a patch, once for each source and set of symptoms."""

import json
import logging
from dataclasses import replace
from datetime import timedelta
from hashlib import sha256

from analysis.items.findings import Findings, Offer
from monitor.base.clock import StoppingError
from monitor.base.logs import fault_text
from monitor.home import Home
from monitor.wrappers.incidents import follow_break, present_findings
from monitor.wrappers.kinds.interface import Kind, Proposal
from monitor.wrappers.registry import Wrapper
from monitor.wrappers.status import WrapperStatus, present_status
from snapshots.db.store import Connection
from snapshots.queries import health
from snapshots.tables import scrapers

# The search runs the scraper dozens of times, and a page may be captured every minute.
_GOOD_FOR = timedelta(hours=1)

log = logging.getLogger(__name__)


def settle(home: Home, wrapper: Wrapper, kind: Kind, *, anew: bool = False) -> None:
    """Bring its offer up to date, and those of the scrapers that broke at the same line.

    With `anew`, a newer run is looked into however recently the last one was.
    """
    if (status := present_status(home, wrapper)) is None:
        return
    known = status.wrapper.row.offer
    if status.broken and not (known and _still_holds(home, known, status, kind, anew=anew)):
        offer_anew(home, status, kind, known.chosen if known else {})
        return
    with home.store.write() as db:
        _save(db, home, status, replace(known, lost=status.lost) if known and status.broken else None)


def offer_anew(
    home: Home, status: WrapperStatus, kind: Kind, chosen: dict[int, str], *, only_with_patch: bool = False
) -> bool:
    """Search with the user's own selectors, if any, and save what is found. Return whether a patch passed.

    Those selectors stay even if they make no patch, as the guess that they replace has been rejected.
    """
    proposal = _proposal_if_possible(home, status, kind, chosen)
    findings = proposal.findings
    if only_with_patch and not findings.diff:
        return False
    # Another scraper keeps the selectors that a user chose for it alone.
    alike = [(its, items) for its, items in proposal.alike if _chosen_for(its) in ({}, _chosen_for(status), chosen)]
    findings = replace(findings, siblings_mended=len(alike) if findings.diff else 0)
    # In one transaction, so that their alerts are ready together.
    with home.store.write() as db:
        for its, items in sorted([(status, findings.items_patched), *alike], key=lambda pair: pair[0].wrapper.name):
            offer = _offer(home, its, kind, replace(findings, items_patched=items))
            _save(db, home, its, replace(offer, digests=proposal.digests, chosen=chosen, repairs=proposal.repairs))
    return bool(findings.diff)


def symptoms_key(status: WrapperStatus) -> str:
    """Return a text that changes when other fields are broken, or are so in another way."""
    symptoms = sorted(
        (part, sorted((problem.callback or "", problem.field or "", problem.symptom) for problem in state.problems))
        for part, state in status.broken.items()
    )
    return sha256(json.dumps(symptoms).encode()).hexdigest()[:16]


def _chosen_for(status: WrapperStatus) -> dict[int, str]:
    offer = status.wrapper.row.offer
    return offer.chosen if offer else {}


def _save(db: Connection, home: Home, status: WrapperStatus, offer: Offer | None) -> None:
    """Save the offer. The changes of state that came during the search are left to be followed."""
    wrapper = status.wrapper
    if row := scrapers.lock(db, wrapper.name):
        row = replace(row, offer=offer, unsettled=max(row.unsettled - wrapper.row.unsettled, 0))
        follow_break(db, home, replace(wrapper, row=row))


def _offer(home: Home, status: WrapperStatus, kind: Kind, findings: Findings) -> Offer:
    """Return an offer in which what the real run showed stands, whatever the search has found."""
    key, now = _key_of(status, kind), home.clock.now()
    offer = Offer(key, now, status.worst, _latest_broken_run(status), findings, lost=status.lost)
    searched = replace(status, wrapper=replace(status.wrapper, row=replace(status.wrapper.row, offer=offer)))
    return replace(offer, findings=present_findings(searched))


def _still_holds(home: Home, offer: Offer, status: WrapperStatus, kind: Kind, *, anew: bool) -> bool:
    is_recent = not anew and home.clock.now() - offer.made_at < _GOOD_FOR
    return offer.key == _key_of(status, kind) and (is_recent or offer.run_id == _latest_broken_run(status))


def _latest_broken_run(status: WrapperStatus) -> int:
    return max(state.broken_run_id or 0 for state in status.broken.values())


def _proposal_if_possible(home: Home, status: WrapperStatus, kind: Kind, chosen: dict[int, str]) -> Proposal:
    try:
        return kind.propose(home, status, chosen)
    except Exception as error:
        if isinstance(error, StoppingError) or health.is_out_of_service(error):
            raise
        log.warning("The search for a patch for %s failed: %s", status.wrapper.name, fault_text(error))
        return Proposal()


def _key_of(status: WrapperStatus, kind: Kind) -> str:
    return sha256(f"{kind.digest} {symptoms_key(status)}".encode()).hexdigest()[:16]
