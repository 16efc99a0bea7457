"""What is said of a broken scraper, in an alert and on the command line."""

import json

from analysis.base.plain_text import counted, one_line
from analysis.items.findings import Findings
from analysis.items.item_checks import ItemProblem
from analysis.items.output import Item
from analysis.items.scraper_state import Blame
from reports.messages.offer_text import page_names

_MOST_PROBLEMS = 8
_ITEMS_SHOWN = 2
_LONGEST_ITEM = 300
BLAME = {
    Blame.SITE: "The site changed: the scraper read the page's last good capture.",
    Blame.SOURCE: "A change to the source broke it: it now fails on the last good capture too.",
    Blame.UNKNOWN: "There is no capture on which it is known to have worked.",
}


def problem_text(problem: ItemProblem) -> str:
    return problem.text if problem.field is None else f"{one_line(problem.field, 100)}: {problem.text}"


def reason_of(findings: Findings) -> str:
    more = f" (and {counted(len(findings.problems) - 1, 'other problem')})" if len(findings.problems) > 1 else ""
    return findings.problems[0] + more + (f", at {findings.lines[0].place}" if findings.lines else "")


def detail_lines(findings: Findings, broken: list[str], checked: int, lost: float) -> tuple[str, ...]:
    """`broken` names the pages on which it is broken, of the number that were `checked`."""
    where = f"{len(broken):,} of its {checked:,} pages: {page_names(broken)}" if checked > 1 else "its one page"
    share = "all" if lost > 0.995 else f"about {max(lost, 0.01):.0%}"
    lines = [BLAME[findings.blame], f"It loses {share} of its data, on {where}."]
    return (*lines, *finding_lines(findings))


def finding_lines(findings: Findings) -> list[str]:
    """All but the first problem and the patch."""
    lines = [f"Also {problem}" for problem in findings.problems[1:_MOST_PROBLEMS]]
    for line in findings.lines:
        about = ", ".join(filter(None, (line.field and one_line(line.field, 100), line.note)))
        lines.append(f"{line.place}: {line.text}" + f"  ({about})" * bool(about))
    lines += _items("Before", findings.items_before) if findings.blame is not Blame.UNKNOWN else []
    lines += _items("Now", findings.items_after)
    return lines + (_items("Patched", findings.items_patched) if findings.diff else [])


def patch_verdict(findings: Findings) -> str:
    if not findings.diff:
        return "No patch passed."
    old = "It works on the old page too." if findings.works_on_old_page else "It does not work on the old page."
    left = f" It leaves {page_names(findings.left_broken)} broken." if findings.left_broken else ""
    return f"This patch was run, and its items passed. {old}{left}"


def diff_lines(diff: str) -> list[str]:
    return [indented_line(line.expandtabs(4)) for line in diff.removesuffix("\n").split("\n")]


def indented_line(line: str) -> str:
    """As safe to show as `one_line` makes it, but with its indentation."""
    return (" " * (len(line) - len(line.lstrip(" "))) + one_line(line)).rstrip()


def item_text(item: Item, limit: int = _LONGEST_ITEM) -> str:
    return one_line(json.dumps(item, ensure_ascii=False), limit)


def _items(label: str, items: list[Item]) -> list[str]:
    return [f"{label}: {item_text(item)}" for item in items[:_ITEMS_SHOWN]] or [f"{label}: no items"]
