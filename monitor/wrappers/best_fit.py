"""Which wrapper fits a page."""

from collections.abc import Iterator
from typing import Any

from analysis.base.errors import InputError
from analysis.base.page_input import PageInput
from analysis.classes.classifier import learn
from analysis.selector_files.extractor import read_fields
from monitor.home import Home
from monitor.pages.lookup import stored_input
from monitor.wrappers.registry import all_wrappers, pages_of
from snapshots.tables import series

PICK_COLUMNS = ("wrapper", "fits", "similarity", "fields_found", "fields")
_SAMPLES = 4


def ranked_wrappers(home: Home, page_input: PageInput) -> list[dict[str, Any]]:
    """The best first. One fits if the page is of the class of its own pages, and its required fields are there."""
    return sorted(
        _records(home, page_input),
        key=lambda r: (not r["fits"], -r["fields_found"] / r["fields"] - (r["similarity"] or 0)),
    )


def _records(home: Home, page_input: PageInput) -> Iterator[dict[str, Any]]:
    for wrapper in (found.wrapper for found in all_wrappers(home)):
        own = pages_of(home.store, wrapper)
        with home.store.read() as db:
            latest = [
                found
                for page in own[:: len(own) // _SAMPLES or 1][:_SAMPLES]
                for found in series.good_ids(db, page.id, 1)
            ]
        try:
            model = learn("auto", [known for found in latest if (known := stored_input(home, found))], [])
            similarity = round(model.similarity(page_input), 3)
            is_member = model.is_member(similarity)
        except InputError:  # It has no pages to learn from, so its fields alone decide.
            similarity, is_member = None, True
        extracted_fields = read_fields(wrapper, page_input)
        complete = all(extracted_fields[field.path].values or field.optional for field in wrapper.walk())
        found = sum(bool(extracted.values) for extracted in extracted_fields.values())
        yield dict(
            zip(
                PICK_COLUMNS,
                (wrapper.name, is_member and complete, similarity, found, len(extracted_fields)),
                strict=True,
            )
        )
