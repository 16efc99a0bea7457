"""Groups of near-duplicates, found by banding their sketches."""

import re
from collections.abc import Iterable
from typing import TypeVar

from analysis.formats.page_format import PageText
from analysis.text.minhash import VALUE_BYTES, VALUES, sketch
from analysis.text.tokenizer import words_of

Key = TypeVar("Key")

THRESHOLD = 0.8
_MOST_MISSED = 0.01


def text_sketch(text: PageText, host: str = "") -> bytes:
    """Without the page's own host, which is often all that tells two parked pages apart."""
    own = re.escape(host.removeprefix("www."))
    said = re.sub(rf"(?i)(?:www\.)?{own}", " ", text.main) if "." in host else text.main
    return sketch(words_of(said))


def duplicate_groups(
    sketches: Iterable[tuple[Key, bytes]], threshold: float = THRESHOLD
) -> list[list[tuple[Key, float]]]:
    """The largest first. Each member comes with its resemblance to the group's first.

    Only firsts are filed under their bands, so many copies cost no more than few, and no chain joins unlike pages.
    """
    import numpy as np

    given = [(key, values) for key, values in sketches if values]
    matrix = np.frombuffer(b"".join(values for _, values in given), "<u4").reshape(-1, VALUES)
    step = rows_per_band(threshold) * VALUE_BYTES
    starts = range(0, VALUES * VALUE_BYTES - step + 1, step)
    buckets: dict[tuple[int, bytes], list[int]] = {}
    groups: dict[int, list[tuple[Key, float]]] = {}
    for number, (key, values) in enumerate(given):
        bands = [(start, values[start : start + step]) for start in starts]
        if firsts := sorted(set().union(*(buckets.get(band, ()) for band in bands))):
            alike = (matrix[firsts] == matrix[number]).mean(axis=1)
            if alike.max() >= threshold:
                groups[firsts[alike.argmax()]].append((key, float(alike.max())))
                continue
        groups[number] = [(key, 1.0)]
        for band in bands:
            buckets.setdefault(band, []).append(number)
    return sorted((group for group in groups.values() if group[1:]), key=len, reverse=True)


def rows_per_band(threshold: float) -> int:
    """The most with which a pair at the threshold is still all but sure to share a band."""
    safe = (rows for rows in range(1, VALUES + 1) if (1 - threshold**rows) ** (VALUES // rows) <= _MOST_MISSED)
    return max(safe, default=1)
