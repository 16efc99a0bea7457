"""ArteCM's bags of words, and the two ways to make one similarity of their Dice values."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

from analysis.formats.page_format import PageText
from analysis.text.tokenizer import stop_words, words_of

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Bag = dict[str, int]
Weights = tuple[float, float, float]  # Of words, numbers and other terms.

# A page's topic is plain by then, and its cost is bounded.
_MOST_WORDS = 3_000
# The paper says only "high frequencies".
_TAGGED_FROM = 3
_KEYWORDS = 30


@dataclass(frozen=True)
class Document:
    bags: list[Bag]
    keywords: list[str]  # The most frequent words that can name a topic.


def document_of(text: PageText, *, by_type: bool = False) -> Document:
    """With the eight bags, or with one for each type of term."""
    words = words_of(text.main[: 20 * _MOST_WORDS])[:_MOST_WORDS]
    title, keywords, description = (words_of(field) for field in (text.title, text.keywords, text.description))
    stops = stop_words(text.language, words or title)
    every = Counter(words)
    filtered = Counter({word: count for word, count in every.items() if word not in stops})
    prominent = filtered.copy()
    prominent.update({word: 2 for word in title if word not in stops})
    naming = [word for word, _ in prominent.most_common(3 * _KEYWORDS) if word[1:] and not word.isdigit()][:_KEYWORDS]
    if by_type:
        typed: list[Bag] = [{}, {}, {}]
        for word in prominent:
            typed[1 if word.isdigit() else 2 if any(map(str.isdigit, word)) else 0][word] = 1
        return Document(typed, naming)
    tagged = {word: 1 for word, count in filtered.items() if count >= _TAGGED_FROM}
    bags = [every, dict.fromkeys(every, 1), filtered, dict.fromkeys(filtered, 1), tagged]
    return Document([*bags, Counter(title), Counter(keywords), Counter(description)], naming)


def similarities(
    common: "NDArray[np.float64]", sizes: "NDArray[np.float64]", weights: Weights | None = None
) -> "NDArray[np.float64]":
    """A row is a pair of documents and a column a bag. `sizes` is A + B, and Dice is 2C / (A + B)."""
    import numpy as np

    dice = 2 * common / np.maximum(sizes, 1)
    if weights:
        return np.asarray(dice @ weights)
    return np.asarray(dice.sum(axis=1) / np.maximum((dice > 0).sum(axis=1), 1))
