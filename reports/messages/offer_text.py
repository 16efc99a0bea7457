"""What accepting a repair would do to the wrapper's pages, in words."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # It would bring the repair engine into every check.
    from analysis.selector_files.offers import Offer

EFFECT_COLUMNS = ("mends", "leaves_broken", "breaks")
_PAGES_NAMED = 10


def effect_record(offer: "Offer | None") -> dict[str, list[str]]:
    effects = (offer.mends, offer.leaves_broken, offer.breaks) if offer else ([], [], [])
    return dict(zip(EFFECT_COLUMNS, effects, strict=True))


def effect_lines(offer: "Offer") -> list[str]:
    effects = {"It mends": offer.mends, "It leaves broken": offer.leaves_broken, "It breaks": offer.breaks}
    return [f"{effect}: {page_names(pages)}" for effect, pages in effects.items() if pages]


def page_names(pages: list[str]) -> str:
    more = len(pages) - _PAGES_NAMED
    return ", ".join(pages[:_PAGES_NAMED]) + (f" and {more:,} more" if more > 0 else "")
