"""The pages' numbers, averaged by site."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from math import log
from statistics import fmean

from reports.data.page_summary import NODE_KINDS, Digest, Mean


@dataclass(frozen=True)
class Site:
    """Each number is the mean over the site's pages of their own means, so a page checked often counts once."""

    name: str
    nodes: dict[str, float]
    shares: dict[str, float | None]
    changes: float | None
    rank: int | None
    changes_per_day: float | None = None

    @property
    def total_nodes(self) -> float:
        return sum(self.nodes.values())

    @property
    def popularity(self) -> float | None:
        return None if self.rank is None else 1 / log(self.rank + 1)


def sites_of(digests: Iterable[Digest]) -> list[Site]:
    """Those with a good capture in the range, the largest trees first."""
    grouped: dict[str, list[Digest]] = defaultdict(list)
    for digest in digests:
        if digest.nodes["structure"].count:
            grouped[digest.page.site].append(digest)
    return sorted((_site(name, group) for name, group in grouped.items()), key=lambda site: -site.total_nodes)


def _site(name: str, digests: list[Digest]) -> Site:
    rates = [digest.changes_per_day for digest in digests if digest.changes_per_day is not None]
    return Site(
        name,
        nodes={kind: _mean(digest.nodes[kind] for digest in digests) or 0 for kind in NODE_KINDS},
        shares={strategy: _mean(digest.shares[strategy] for digest in digests) for strategy in digests[0].shares},
        changes=_mean(digest.change_sites for digest in digests),
        rank=min((digest.page.rank for digest in digests if digest.page.rank and digest.page.rank > 0), default=None),
        changes_per_day=fmean(rates) if rates else None,
    )


def _mean(means: Iterable[Mean]) -> float | None:
    known = [mean.value for mean in means if mean.value is not None]
    return fmean(known) if known else None
