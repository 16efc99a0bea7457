"""The watched pages' texts for clustering, and their clusters as tags."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from analysis.formats.page_format import PageText
from analysis.text.clusters import Cluster
from snapshots.db.store import Store
from snapshots.tables import pages, texts
from snapshots.tables.pages import Page

TAG_PREFIX = "topic:"
_LONGEST_TAG = 60


def stored_texts(store: Store, chosen: list[Page], advance: Callable[[], None]) -> Iterator[tuple[str, PageText]]:
    """In the order they were added, so that a new page does not upset the clusters of the others."""
    for page in sorted(chosen, key=lambda page: page.id):
        with store.read() as db:
            text = texts.text_of(db, page.id)
        if text:
            yield page.name, text
        advance()


def tag_pages(store: Store, chosen: list[Page], clusters: list[Cluster]) -> int:
    """Replace the pages' topic tags, and count those that got one. A page alone in its cluster gets none."""
    tags: dict[str, str] = {}
    taken = set()
    for number, cluster in enumerate((cluster for cluster in clusters if cluster.members[1:]), start=1):
        tag = (TAG_PREFIX + "-".join(cluster.label))[:_LONGEST_TAG]
        tag = f"{tag}-{number}" if tag in taken or not cluster.label else tag
        taken.add(tag)
        tags |= {member.name: tag for member in cluster.members}
    with store.write() as db:
        for page in pages.with_ids(
            db, [page_id for page_id in sorted(p.id for p in chosen) if pages.lock(db, page_id)]
        ):
            kept = [tag for tag in page.tags if not tag.startswith(TAG_PREFIX)]
            pages.save(db, replace(page, tags=(*kept, tags[page.name]) if page.name in tags else tuple(kept)))
    return len(tags)
