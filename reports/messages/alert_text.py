"""The wording of alerts. All of it is plain text, and whatever a site or a user wrote is kept to one line."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from analysis.base.plain_text import counted, one_line
from analysis.base.times import format_time
from analysis.items.findings import Findings
from analysis.items.scraper_state import Blame
from reports.messages.phrases import day, period
from reports.messages.scraper_text import NO_LONGER_WATCHED, diff_lines, indented_line, patch_verdict
from snapshots.tables.incidents import (
    CHANGE,
    FAULT,
    FETCH,
    LOW_SPACE,
    OUTAGE,
    OVERDUE,
    PAGE_LIST,
    PUSHES,
    STALE,
    STORE,
    UNRESOLVED,
    WRAPPER,
    WRAPPER_FILE,
    Incident,
)
from snapshots.tables.outbox import Event

_LONGEST_NAME = 80
_LONGEST_LINE = 400
_MOST_LISTED = 100
_MOST_SCRAPERS = 5
_MOST_CHANGES = 10
_MOST_DIFF_LINES = 80


@dataclass(frozen=True)
class Text:
    title: str
    body: str


@dataclass(frozen=True)
class NetworkFailure:
    failed_hosts: int
    checked_hosts: int


# For each kind, what a title says when the incident opens and when it ends.
_HEADLINES = {
    CHANGE: ("major change", "back as it was"),
    OUTAGE: ("outage", "recovered"),
    STALE: ("content stopped changing", "content is changing again"),
    WRAPPER: ("broken field", "field works again"),
    WRAPPER_FILE: ("wrapper file cannot be used", "wrapper file is usable again"),
    FAULT: ("cannot be analysed", "analysed again"),
    OVERDUE: ("pages are overdue", "pages are checked again"),
    LOW_SPACE: ("disk is nearly full", "disk has room again"),
    PAGE_LIST: ("page list cannot be used", "page list is usable again"),
    STORE: ("store cannot be written", "store can be written again"),
}
_SCRAPERS_HEADLINES = {Event.RECOVERED: "{} scrapers work again", Event.PATCHED: "a patch was found for {} scrapers"}

TEST = Text("domdrift: test alert", "This channel works. `domdrift alerts test` sent this, and nothing is wrong.")


def headline(incident: Incident, event: Event = Event.OPENED) -> str:
    opened, ended = _HEADLINES.get(incident.kind, (f"{incident.kind} problem", f"{incident.kind} recovered"))
    if fields := len(incident.evidence.broken_fields):
        if fields > 1:
            opened, ended = f"{fields:,} broken fields", "fields work again"
        if (pages := incident.evidence.broken_pages) > 1:
            opened += f" on {pages:,} pages"
    elif incident.evidence.findings:
        opened, ended = "broken scraper", "scraper works again"
    if event is Event.PATCHED:
        opened = "a patch was found"
    if incident.kind == WRAPPER_FILE and NO_LONGER_WATCHED in incident.evidence.reason:
        opened, ended = "a scraper is not watched", "watched again, or retired"
    if (incident.kind, incident.subject) == (STALE, PUSHES):
        opened, ended = "nothing is arriving", "arriving again"
    if (incident.kind, incident.subject) == (FAULT, FETCH):
        opened, ended = "not fetched, through a fault on our side", "fetched again"
    return ended if event is Event.RECOVERED else opened


def name_of(incident: Incident) -> str:
    if incident.kind == WRAPPER:
        return incident.subject
    if incident.kind == OUTAGE and incident.subject:  # It is that of a scraper's whole site.
        return incident.subject
    if incident.kind == FAULT:
        return incident.evidence.name
    return ", ".join(filter(None, (incident.evidence.name, incident.subject))) or "this monitor"


def severity_word(severity: int) -> str:
    return "high" if severity >= 70 else "medium" if severity >= 40 else "low"


def alert_text(
    event: Event,
    incidents: Sequence[Incident],
    program: Sequence[str],
    network: NetworkFailure | None = None,
    link: str | None = None,
    changes: Sequence[Incident] = (),
) -> Text:
    """One message for incidents of one kind, the worst first.

    `program` is how to call domdrift on this home, and `link` is the dashboard's list of incidents. `changes` are
    the major changes that broke these wrappers.
    """
    worst, scrapers = incidents[0], [incident for incident in incidents if incident.evidence.findings]
    if len(incidents) == 1:
        title = f"{one_line(name_of(worst), _LONGEST_NAME)}: {headline(worst, event)}"
        parts = [_account(event, worst, program, link)]
    else:
        pages = len({incident.page_id for incident in incidents} - {None})
        extent = f"on {counted(pages, 'page')}" if pages > 1 else f"({counted(len(incidents), 'incident')})"
        place = "" if network else one_line(worst.evidence.site, _LONGEST_NAME)
        told = f"{headline(_plain(worst), event)} {extent}"
        places = {
            incident.evidence.findings.lines[0].place
            if incident.evidence.findings and incident.evidence.findings.lines
            else ""
            for incident in incidents
        }
        is_one_line = len(places) == 1 and all(places)
        if len(scrapers) == len(incidents):
            told = _SCRAPERS_HEADLINES.get(event, "{} broken scrapers").format(f"{len(scrapers):,}")
        title = f"{one_line(min(places), _LONGEST_NAME) if is_one_line else place}: {told}".removeprefix(": ")
        parts = [_listing(event, incidents)]
        if event is not Event.RECOVERED:  # First, because some channels cut a long message.
            parts.insert(
                0,
                [
                    "They break at the same line, as this one does:" if is_one_line else "The worst of them:",
                    *_account(event, worst, program, link),
                ],
            )
            parts += [
                _account(event, scraper, program, link)
                for scraper in scrapers[:_MOST_SCRAPERS]
                if scraper is not worst and not is_one_line
            ]
        parts.append([f"See them all: {command_line(program, 'incidents', '--all')}"])
        parts[-1] += [f"{link}{'&' if '?' in link else '?'}state=all"] if link else []
    if changes:
        title += ", after a major change"
        parts.append(_change_lines(changes, program))
    if network:
        verb = "was" if event is Event.RECOVERED else "is"
        title += f"; our own network {verb} the likely cause"
        tally = f"{network.failed_hosts:,} of the {counted(network.checked_hosts, 'host')} checked failed at once"
        parts.insert(0, [f"{tally}, so our own network {verb} the likely cause, not the sites."])
    prefix = "domdrift reminder" if event is Event.REMINDER else "domdrift"
    return Text(f"{prefix}: {title}", "\n\n".join("\n".join(map(indented_line, lines)) for lines in parts))


def fitted(body: str, room: int) -> str:
    """Its start, and the lines that lead to the rest."""
    if len(body) <= room:
        return body
    lines = body.split("\n")
    links = [line for line in lines if line.startswith("Dashboard: ") or line.endswith("state=all")]
    commands = [line for line in lines if line.startswith(("See them all: ", "See more: "))]
    end = "\n".join(["…", *links[-1:], *commands[-1:]])
    end = end if len(end) <= room / 2 else "\n".join(["…", *(links or commands)[-1:]]).replace("Dashboard: ", "")
    start = body[: max(room - len(end) - 1, 0)]
    return f"{start.rpartition(chr(10))[0] or start}\n{end}".lstrip()


def report_text(since: datetime, until: datetime, path: str, incidents: Sequence[Incident]) -> Text:
    kinds = Counter(headline(_plain(incident)) for incident in incidents)
    tally = ", ".join(f"{name} ({number:,})" for name, number in kinds.most_common())
    unresolved = sum(incident.state in UNRESOLVED for incident in incidents)
    lines = [
        f"The report for {period(since, until)}.",
        f"Incidents: {tally}; {unresolved:,} not resolved." if incidents else "There were no incidents.",
        f"It is kept at {path}",
    ]
    return Text(f"domdrift: report of {day(until)}", "\n".join(map(one_line, lines)))


def store_failure_text(home: str, cause: str, since: datetime) -> Text:
    lines = [
        f"Since {_time(since)}, domdrift cannot save its work in {home}. The usual cause is a full disk.",
        cause,
        "Checks and other alerts wait until it can. This is sent once, and a notice follows when work resumes.",
    ]
    return Text(f"domdrift: this monitor: {_HEADLINES[STORE][0]}", "\n".join(map(one_line, lines)))


def command_line(program: Sequence[str], *arguments: object) -> str:
    return shlex.join([*program, *map(str, arguments)])


def patch_lines(scraper: str, findings: Findings, program: Sequence[str]) -> list[str]:
    """They are safe to print as they are."""
    step = next_step(scraper, findings, program)
    lines = [one_line(": ".join(step)), *(diff_lines(findings.diff) if findings.diff else ())] if step else []
    relearn = command_line(program, "wrapper", "accept", scraper, "--relearn")
    if findings.may_be_right and not (step and step[1] == relearn):
        lines.append(one_line(f"If these items are right, say so: {relearn}"))
    return lines


def next_step(scraper: str, findings: Findings, program: Sequence[str]) -> tuple[str, str] | None:
    """What to do about a broken scraper, and the command for it."""
    if findings.diff:
        return f"{patch_verdict(findings)} Apply it", command_line(
            program, "wrapper", "accept", scraper, "--patch", findings.patch_id
        )
    if findings.is_sought:
        return f"{patch_verdict(findings)} See how it stands", command_line(program, "wrapper", "check", scraper)
    if findings.blame is Blame.SITE:
        return f"{patch_verdict(findings)} Write the failing case", command_line(
            program, "wrapper", "case", scraper, "--out", "failing-case"
        )
    if findings.blame is Blame.SOURCE and findings.may_be_right:
        return "If the change was meant, take its items as the new normal", command_line(
            program, "wrapper", "accept", scraper, "--relearn"
        )
    return None


def _plain(incident: Incident) -> Incident:
    """Return it without the numbers of its broken fields and pages, for a headline that stands for several."""
    return replace(incident, evidence=replace(incident.evidence, broken_fields=()))


def _account(event: Event, incident: Incident, program: Sequence[str], link: str | None) -> list[str]:
    evidence = incident.evidence
    lines = [name_of(incident), *filter(None, [evidence.url])]
    reason = one_line(evidence.reason, _LONGEST_LINE)
    path, mark, query = (link or "").partition("?")
    linked = [f"Dashboard: {path}/{incident.id}{mark}{query}"] if link else []
    if event is Event.RECOVERED:
        lines += [f"Recovered at {_time(incident.closed_at)}, after {_duration(incident)}.", f"It was: {reason}"]
        return [*lines, *linked, f"Incident {incident.id}: {command_line(program, 'incidents', incident.id)}"]
    lines.append(f"{headline(incident).capitalize()}: {reason}")
    lines += [f"- {one_line(detail, _LONGEST_LINE)}" for detail in evidence.details]
    if evidence.findings:
        advice = patch_lines(incident.subject, evidence.findings, program)
        lines += advice[:_MOST_DIFF_LINES] + ["… The rest is in the incident."] * (len(advice) > _MOST_DIFF_LINES)
    lines.append(f"Severity: {severity_word(evidence.severity)} ({evidence.severity} of 100)")
    lines.append(f"Incident {incident.id}, first seen at {_time(incident.noticed_at)}")
    lines += linked
    lines.append(f"See more: {command_line(program, *evidence.command or ('incidents', incident.id))}")
    return [*lines, f"Acknowledge: {command_line(program, 'ack', incident.id)}"]


def _change_lines(changes: Sequence[Incident], program: Sequence[str]) -> list[str]:
    lines = [f"{counted(len(changes), 'page')} changed in a major way at the same time:"]
    for change in changes[:_MOST_CHANGES]:
        lines.append(f"- {name_of(change)} (incident {change.id}): {one_line(change.evidence.reason, _LONGEST_LINE)}")
    if len(changes) > _MOST_CHANGES:
        lines.append(f"- and {len(changes) - _MOST_CHANGES:,} more")
    first = changes[0]
    return [*lines, f"See the change: {command_line(program, *first.evidence.command or ('incidents', first.id))}"]


def _listing(event: Event, incidents: Sequence[Incident]) -> list[str]:
    lines = []
    sizes, last = Counter(incident.evidence.template for incident in incidents), ""
    for incident in sorted(incidents[:_MOST_LISTED], key=lambda incident: incident.evidence.template):
        if (template := incident.evidence.template) != last and len(sizes) < len(incidents):
            lines.append(f"{counted(sizes[last := template], 'page')} that had the template of {template}:")
        told = f"recovered after {_duration(incident)}" if event is Event.RECOVERED else incident.evidence.reason
        where = " ".join(filter(None, (name_of(incident), incident.evidence.url)))
        lines.append(f"- {where} (incident {incident.id}): {one_line(told, _LONGEST_NAME)}")
    if len(incidents) > _MOST_LISTED:
        lines.append(f"- and {len(incidents) - _MOST_LISTED:,} more")
    return lines


def _time(moment: datetime | None) -> str:
    return format_time(moment) if moment else "an unknown time"


def _duration(incident: Incident) -> str:
    seconds = ((incident.closed_at or incident.noticed_at) - incident.noticed_at).total_seconds()
    for unit, length in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if seconds >= 2 * length:
            return counted(round(seconds / length), unit)
    return counted(round(seconds), "second")
