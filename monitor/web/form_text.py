"""A page's settings as the text in its form, and back."""

import csv
from io import StringIO

from monitor.base.page_secrets import hidden_page
from monitor.web.page_forms import editable_values
from snapshots.tables.pages import Page


def as_text(page: Page) -> dict[str, str]:
    values = editable_values(hidden_page(page)) | {
        "tags": _tags_text(page.tags),
        "ignore": "\n".join(page.options.ignore),
    }
    return {name: tidied(str(value or "")) for name, value in values.items() if name != "site"}


def as_settings(typed: dict[str, str]) -> dict[str, object]:
    return {**typed, "tags": _tags_in(typed["tags"])} if "tags" in typed else dict(typed)


def added_to(page: Page, typed: dict[str, str]) -> dict[str, str]:
    """What was typed for a new page, to go over one that is there. Its tags stay."""
    tags = dict.fromkeys([*page.tags, *_tags_in(typed.get("tags", ""))])
    return {name: text for name, text in typed.items() if text and name != "url"} | {"tags": _tags_text(tuple(tags))}


def tidied(text: str) -> str:
    return text.replace("\r\n", "\n").strip()


def _tags_text(tags: tuple[str, ...]) -> str:
    return ", ".join('"{}"'.format(tag.replace('"', '""')) if "," in tag or '"' in tag else tag for tag in tags)


def _tags_in(text: str) -> list[str]:
    return [
        tag for row in csv.reader(StringIO(text[:100_000], newline=""), skipinitialspace=True) for tag in row if tag
    ]
