"""ArteCM: topic clusters in one pass, their labels, and their quality."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain, count
from math import log

import numpy as np
from numpy.typing import NDArray

from analysis.formats.page_format import PageText
from analysis.text.bag_of_words import Document, Weights, document_of, similarities

# These three keep a document's cost from growing with the number of documents.
_MOST_DEFINING = 25
_MOST_COMPARED = 50
_MOST_CLUSTERS_FOR_A_KEYWORD = 200
_WORDS_IN_A_LABEL = 3


@dataclass(frozen=True)
class Member:
    name: str
    similarity: float  # To the cluster, when it joined.
    defining: bool


@dataclass(frozen=True)
class Cluster:
    label: list[str]
    members: list[Member]


@dataclass(frozen=True)
class _Packed:
    """A document's bags, one after another. An entry is a word in a bag, as one number."""

    entries: NDArray[np.int32]
    counts: NDArray[np.int16]
    lengths: list[int]
    sizes: list[int]


@dataclass
class _Growing:
    members: list[Member] = field(default_factory=list)
    defining: list[_Packed] = field(default_factory=list)
    keywords: Counter[str] = field(default_factory=Counter)


def topic_clusters(
    texts: Iterable[tuple[str, PageText]], epsilon: float, eta: float, weights: Weights | None = None
) -> list[Cluster]:
    """The largest first. With `weights`, by the weighted form."""
    one_pass = _Pass(epsilon, eta, weights)
    for name, text in texts:
        one_pass.add(name, document_of(text, by_type=weights is not None))
    grown = sorted(one_pass.clusters, key=lambda cluster: -len(cluster.members))
    overall: Counter[str] = Counter()
    for cluster in grown:
        overall.update(cluster.keywords)
    total = sum(len(cluster.members) for cluster in grown)
    return [Cluster(_label(cluster.keywords, overall, total), cluster.members) for cluster in grown]


def quality(clusters: list[Cluster], labels: Mapping[str, str]) -> float:
    """The size-weighted mean, over the true clusters, of the best F1. Members with no label are left out."""
    found = [Counter(labels[m.name] for m in cluster.members if m.name in labels) for cluster in clusters]
    true = Counter(chain.from_iterable(counts.elements() for counts in found))
    best: dict[str, float] = {}
    for counts in found:
        for label, shared in counts.items():
            best[label] = max(best.get(label, 0), 2 * shared / (true[label] + counts.total()))
    return sum(true[label] * f1 for label, f1 in best.items()) / max(true.total(), 1)


def _label(keywords: Counter[str], overall: Counter[str], total: int) -> list[str]:
    """The keywords that many of its members have, and few other pages."""
    telling = sorted(keywords, key=lambda word: -keywords[word] * log(1 + total / overall[word]))
    return telling[:_WORDS_IN_A_LABEL]


class _Pass:
    def __init__(self, epsilon: float, eta: float, weights: Weights | None) -> None:
        self.clusters: list[_Growing] = []
        self._epsilon, self._eta, self._weights = epsilon, eta, weights
        self._numbers: dict[str, int] = defaultdict(count().__next__)
        self._clusters_with: dict[str, list[int]] = defaultdict(list)
        self._defining = 0
        self._held = np.zeros(0, np.int16)  # The present document's count for each entry.

    def add(self, name: str, document: Document) -> None:
        packed = self._pack(document)
        similarity, number = self._best(packed, self._candidates(document))
        if number is None or similarity < self._epsilon:
            similarity, number = 1.0, len(self.clusters)
            self.clusters.append(_Growing())
        cluster = self.clusters[number]
        defining = not cluster.members or (similarity <= self._eta and len(cluster.defining) < _MOST_DEFINING)
        cluster.members.append(Member(name, similarity, defining))
        cluster.keywords.update(document.keywords)
        if defining:
            cluster.defining.append(packed)
            self._defining += 1
            for word in document.keywords:
                if number not in (filed := self._clusters_with[word]):
                    filed.append(number)
                    del filed[:-_MOST_CLUSTERS_FOR_A_KEYWORD]

    def _pack(self, document: Document) -> _Packed:
        bags = document.bags
        lengths = [len(bag) for bag in bags]
        words = np.fromiter(map(self._numbers.__getitem__, chain.from_iterable(bags)), np.int32)
        entries = words * len(bags) + np.repeat(np.arange(len(bags), dtype=np.int32), lengths)
        counts = np.fromiter(chain.from_iterable(bag.values() for bag in bags), np.int16)
        if len(self._held) < (needed := len(self._numbers) * len(bags)):
            self._held = np.zeros(2 * needed, np.int16)
        return _Packed(entries.astype(np.int32), counts, lengths, [sum(bag.values()) for bag in bags])

    def _candidates(self, document: Document) -> list[int]:
        """All clusters while they are few, and then those that share the most keywords with the document."""
        if self._defining <= _MOST_COMPARED:
            return list(range(len(self.clusters)))
        shared = Counter(chain.from_iterable(self._clusters_with.get(word, ()) for word in document.keywords))
        chosen, room = [], _MOST_COMPARED
        for number, _ in shared.most_common(_MOST_COMPARED):
            chosen.append(number)
            if (room := room - len(self.clusters[number].defining)) <= 0:
                break
        return chosen

    def _best(self, packed: _Packed, candidates: list[int]) -> tuple[float, int | None]:
        others = [other for number in candidates for other in self.clusters[number].defining]
        if not others:
            return 0.0, None
        self._held[packed.entries] = packed.counts
        ours = self._held.take(np.concatenate([other.entries for other in others]))
        self._held[packed.entries] = 0
        shared = np.minimum(ours, np.concatenate([other.counts for other in others]))
        common = _sums(shared, np.array([other.lengths for other in others]).ravel()).reshape(len(others), -1)
        sizes = np.array([other.sizes for other in others], np.float64) + packed.sizes
        members = np.array([len(self.clusters[number].defining) for number in candidates])
        means = _sums(similarities(common, sizes, self._weights), members) / members
        return float(means.max()), candidates[means.argmax()]


def _sums(values: NDArray[np.int16 | np.float64], lengths: NDArray[np.int64]) -> NDArray[np.float64]:
    """Of consecutive runs with these lengths. `reduceat` alone gets an empty run wrong."""
    sums, filled = np.zeros(len(lengths)), lengths > 0
    sums[filled] = np.add.reduceat(values, (lengths.cumsum() - lengths)[filled])
    return sums
