"""A comparison as one HTML file that needs nothing else. The pages' own markup appears only as text."""

from html import escape

from analysis.base.plain_text import one_line
from analysis.detection.comparison import Comparison
from reports.diffs.side_by_side import MOST_ROWS, Cell, Row

_MOST_EDITS = 25
_DEEPEST_INDENT = 24
_SIGNS = {"added": "+", "removed": "−", "changed": "~", "moved": "→"}
_STYLE = """
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { margin: 2rem auto; max-width: 90rem; padding: 0 1rem }
h1 { font-size: 1.3rem } h2 { font-size: 1.05rem; margin-top: 1.5rem }
code, td { font: 12.5px/1.55 ui-monospace, monospace }
code { background: #8882; padding: 0 .2em; border-radius: 3px }
table { border-collapse: collapse; table-layout: fixed; width: 100% }
th { text-align: left; border-bottom: 1px solid #8888; overflow-wrap: anywhere } th:first-child { width: 1.2rem }
td { overflow-wrap: anywhere; vertical-align: top } td span { opacity: .65 }
.added td:nth-child(3) { background: #009e7333 } .removed td:nth-child(2) { background: #d55e0033 }
.changed td { background: #e69f0033 } .moved td { background: #56b4e933 }
"""


def comparison_page(comparison: Comparison, rows: list[Row], old_name: str, new_name: str) -> str:
    edits = [edit.description for edit in comparison.edits[:_MOST_EDITS]]
    if hidden := len(comparison.edits) - len(edits):
        edits.append(f"and {hidden:,} smaller ones")
    lines = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">""",
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{_text(old_name)} against {_text(new_name)}</title><style>{_STYLE}</style>",
        f"<h1>{comparison.verdict.capitalize()}: {_worded(comparison.reason)}</h1>",
        *(f"<div>{_worded(line)}</div>" for line in comparison.details),
        *(["<h2>Edits</h2><ul>", *(f"<li>{_worded(edit)}</li>" for edit in edits), "</ul>"] if edits else []),
        "<h2>The two trees</h2><p>" + ", ".join(f"{sign} {status}" for status, sign in _SIGNS.items()) + "</p>",
        f"<table><tr><th></th><th>{_text(old_name)}</th><th>{_text(new_name)}</th></tr>",
        *(
            f'<tr class="{row.status}"><td>{_SIGNS.get(row.status, "")}</td>{_td(row.old)}{_td(row.new)}</tr>'
            for row in rows
        ),
        "</table>" + (f"<p>Only the first {MOST_ROWS:,} rows are shown.</p>" if len(rows) == MOST_ROWS else ""),
    ]
    return "\n".join(lines) + "\n</html>\n"


def _td(cell: Cell | None) -> str:
    if cell is None:
        return "<td></td>"
    indent = min(cell.depth - 1, _DEEPEST_INDENT) * 1.5
    return f'<td style="padding-left:{indent}ch">{_text(cell.markup)} <span>{_text(cell.remark)}</span></td>'


def _worded(sentence: str) -> str:
    parts = _text(sentence).split("`")
    return "".join(f"<code>{part}</code>" if place % 2 else part for place, part in enumerate(parts))


def _text(text: str) -> str:
    return escape(one_line(text))
