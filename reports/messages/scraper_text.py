"""What is said of a broken wrapper, in an alert and on the command line."""

import json
import re
import shlex
from collections.abc import Iterator
from itertools import groupby

from analysis.base.plain_text import counted, one_line
from analysis.base.secrets import hide, hide_in
from analysis.items.findings import Findings
from analysis.items.output import Failure, FailureKind, Item
from analysis.items.problems import ItemProblem
from analysis.items.scraper_state import Blame
from reports.messages.offer_text import page_names

_MOST_PROBLEMS = 8
_ITEMS_SHOWN = 2
_LONGEST_ITEM = 300
# A line of a patch, with any "No newline at end of file" that follows it.
_LINE = re.compile(r"^[^\n]+(?:\n\\[^\n]*)?", re.MULTILINE)
_HUNK_HEADER = re.compile(r"@@ -(?P<old>\d+)(?:,(?P<old_size>\d+))? \+(?P<new>\d+)(?:,(?P<new_size>\d+))? @@")
NO_LONGER_WATCHED = "no longer watched"
BLAME = {
    Blame.SITE: "The site changed: the same code still reads the last good capture.",
    Blame.SOURCE: "A change to the source or its libraries broke it: it now fails on the last good capture too.",
    Blame.UNKNOWN: "There is no capture on which it is known to have worked.",
}


def problem_text(problem: ItemProblem) -> str:
    return problem.text if problem.field is None else f"{one_line(problem.field, 100)}: {problem.text}"


def fault_text(fault: Failure, file: str) -> str:
    """Say why a run could not be judged, and what cures that."""
    add = f"domdrift wrapper add {shlex.quote(file)}"
    cures = {
        FailureKind.CONNECTION: f"Its own connections are refused. If they do no harm, put `network: true` in {file}.",
        FailureKind.WRITE: f"It may write only to a copy. Use `{add} --writable DIR` for a real folder.",
        FailureKind.METHOD: f"If that changes nothing on the site, use `{add} --allow 'METHOD URL'`.",
        FailureKind.FETCH: "Change that setting in domdrift.toml.",
        FailureKind.BUDGET: f"Give it more `requests` in {file}.",
    }
    cure = "Mend it, or check its interpreter."
    if fault.message.startswith("it does not start"):
        cure = f"If it needs an argument, use `{add} -a NAME=VALUE`."
    text = one_line(fault.text, 400).removesuffix(".")
    return f"{text[:1].upper()}{text[1:]}. {cures.get(fault.kind, cure)}"


def reason_of(findings: Findings) -> str:
    more = f" (and {counted(len(findings.problems) - 1, 'other problem')})" if len(findings.problems) > 1 else ""
    return findings.problems[0] + more + (f", at {findings.lines[0].place}" if findings.lines else "")


def detail_lines(findings: Findings, broken: list[str], checked: int, lost: float) -> tuple[str, ...]:
    """Return an alert's details. `broken` names the pages on which it is broken, of the number that were `checked`."""
    where = f"{len(broken):,} of its {checked:,} pages: {page_names(broken)}" if checked > 1 else page_names(broken)
    share = "all" if lost > 0.995 else f"about {max(lost, 0.01):.0%}"
    lines = [BLAME[findings.blame], f"It loses {share} of its data, as seen on {where}."]
    return (*lines, *finding_lines(findings))


def finding_lines(findings: Findings) -> list[str]:
    """Return all but the first problem and the patch."""
    lines = [f"Also {problem}" for problem in findings.problems[1:_MOST_PROBLEMS]]
    for line in findings.lines:
        about = ", ".join(filter(None, (line.field and one_line(line.field, 100), line.note)))
        lines.append(f"{line.place}: {line.text}  ({about})" if about else f"{line.place}: {line.text}")
    lines += findings.notes
    lines += _items("Before", findings.items_before) if findings.blame is not Blame.UNKNOWN else []
    lines += _items("Now", findings.items_after)
    return lines + (_items("Patched", findings.items_patched) if findings.diff else [])


def patch_verdict(findings: Findings) -> str:
    if not findings.diff:
        return "A patch is being looked for." if findings.is_sought else "No patch passed."
    old = "It works on the old page too." if findings.works_on_old_page else "It does not work on the old page."
    left = f" It leaves {page_names(findings.left_broken)} broken." if findings.left_broken else ""
    left += f" It breaks {page_names(findings.newly_broken)}." if findings.newly_broken else ""
    mended, tried = findings.siblings_mended, findings.siblings_tried
    shared = f" It was seen to mend {counted(mended, 'other scraper')} too." if mended else ""
    shared += (
        f" It was tried on {counted(tried, 'other scraper')} with no break, and changes nothing there." if tried else ""
    )
    sure = "" if findings.confidence is None else f" Its confidence is {findings.confidence:.0%}."
    return f"This patch was run, and its items passed.{sure} {old}{left}{shared}"


def shown_patch(diff: str, *, for_git: bool = False) -> str:
    """Return a patch as `diff -U0` would write it, with its secrets hidden.

    The lines around a change are left out, as one of them can hold a key that nothing marks as such. `for_git` keeps
    the one line after each change, without which `git apply` looks for the change at the end of the file.
    """
    shown: list[str] = []
    lines = iter(_LINE.findall(diff))
    for line in lines:
        hunk = _HUNK_HEADER.match(line)
        shown += _changes_in(hunk, lines, for_git=for_git) if hunk else [line]
    return "".join(f"{hide(line if for_git else line.partition(chr(10))[0])}\n" for line in shown)


def diff_lines(diff: str) -> list[str]:
    """Return the lines of `shown_patch`, safe to print."""
    return [indented_line(line.expandtabs(4)) for line in shown_patch(diff).removesuffix("\n").split("\n")]


def indented_line(line: str) -> str:
    """Return the line as safe to show as `one_line` makes it, but with its indentation."""
    return (" " * (len(line) - len(line.lstrip(" "))) + one_line(line)).rstrip()


def item_text(item: Item, limit: int = _LONGEST_ITEM) -> str:
    return one_line(json.dumps(hide_in(item), ensure_ascii=False), limit)


def _changes_in(hunk: re.Match[str], lines: Iterator[str], *, for_git: bool) -> Iterator[str]:
    """Take one hunk from the lines, and yield each run of its changed lines under a header of its own."""
    old_size = int(hunk["old_size"] or 1)
    new_size = int(hunk["new_size"] or 1)
    # An empty range is named by the line before it.
    old_line = int(hunk["old"]) + (old_size == 0)
    new_line = int(hunk["new"]) + (new_size == 0)
    body = _hunk_body(lines, old_size, new_size)
    runs = [list(group) for _, group in groupby(body, lambda line: line.startswith(("-", "+")))]
    for run, following in zip(runs, [*runs[1:], []], strict=True):
        old_count = sum(not line.startswith("+") for line in run)
        new_count = sum(not line.startswith("-") for line in run)
        if run[0].startswith(("-", "+")):
            after = following[:1] if for_git else []
            old_range = _line_range(old_line, old_count + len(after))
            new_range = _line_range(new_line, new_count + len(after))
            yield f"@@ -{old_range} +{new_range} @@"
            yield from run + after
        old_line += old_count
        new_line += new_count


def _hunk_body(lines: Iterator[str], old_size: int, new_size: int) -> Iterator[str]:
    for line in lines:
        yield line
        old_size -= not line.startswith("+")
        new_size -= not line.startswith("-")
        if old_size <= 0 and new_size <= 0:
            return


def _line_range(first: int, count: int) -> str:
    if count == 0:
        return f"{first - 1},0"
    return str(first) if count == 1 else f"{first},{count}"


def _items(label: str, items: list[Item]) -> list[str]:
    return [f"{label}: {item_text(item)}" for item in items[:_ITEMS_SHOWN]] or [f"{label}: no items"]
