"""Which keys of JSON or XML are gone, renamed or of another type, in the format's own words."""

from dataclasses import dataclass
from functools import cached_property

from analysis.base.plain_text import counted, one_line
from analysis.dom.template import KeyPath, Paths
from analysis.formats.data.key_moves import KeyMoves
from analysis.formats.data.key_paths import NO_VALUE, ancestry, is_in_list, key_name, leaves

_MOST_REMEMBERED = 3_000
# One record with a key, and then one without, show nothing.
_ENOUGH_RECORDS = 3
_MANY_RECORDS = 10
# An optional key is seldom in so many records running.
_RECORDS_OF_A_RULE = 5
# A few keys beside the records, such as a cursor or a timestamp, are an envelope, and come and go.
_KEYS_OF_AN_ENVELOPE = 5


@dataclass(frozen=True)
class KeyChanges:
    old: Paths  # All that is remembered, which includes what a list held before it was empty.
    new: Paths
    omits_empty_lists: bool = False  # As XML does, where a list is only its items.
    moves: KeyMoves | None = None  # It needs the values. Without it, no key is said to have taken another's place.

    @cached_property
    def added(self) -> list[str]:
        """The outermost of the new paths."""
        return [path for path, stats in self.new.items() if path not in self.old and stats.parent in (*self.old, None)]

    @cached_property
    def absent(self) -> list[str]:
        """The outermost of the paths that are not there, although what held them is."""
        return [path for path, stats in self.old.items() if path not in self.new and self._could_hold(stats.parent)]

    @cached_property
    def successors(self) -> dict[str, str]:
        """For each absent path that every record had, the new path that took its place, if that is clear."""
        if self.moves is None:
            return {}
        lost = [path for path in self.absent if self.old[path].had > 0 or path in self.gone][:100]
        moves = {path: self.moves.destination(path) for path in lost}
        return {path: move.path for path, move in moves.items() if move and move.path in self._fresh}

    @cached_property
    def _fresh(self) -> list[str]:
        """The new paths that every record has."""
        return [path for path, stats in self.new.items() if path not in self.old and stats.had][:300]

    @cached_property
    def gone(self) -> list[str]:
        """The absent paths that a scraper could count on."""
        return [path for path in self.absent if self._was_required(path)]

    @cached_property
    def retyped(self) -> list[str]:
        shared = (path for path in self.old if path in self.new and self._is_counted_on(path))
        kinds = {path: (_kinds(self.old[path]), _kinds(self.new[path])) for path in shared}
        return [path for path, (old, new) in kinds.items() if old and new and old.isdisjoint(new)]

    @cached_property
    def lost_share(self) -> float:
        """Of the values, counting those in a list that is now empty."""
        return self._share([path for path in leaves(self.old) if not _kinds(self.new.get(path))])

    @cached_property
    def broken_share(self) -> float:
        broken = {*self.gone, *self.retyped}
        return self._share([path for path in leaves(self.old) if not broken.isdisjoint(ancestry(self.old, path))])

    def breaks(self) -> list[str]:
        """A clause for each. None if the change is minor."""
        return [*map(self.retyping, self.retyped), *map(self._went, self.gone)]

    def retyping(self, path: str) -> str:
        return f"{quoted(path)} holds {_types(self.new[path])}, and held {_types(self.old[path])}"

    def lesser(self) -> list[str]:
        """The same, for what breaks nothing."""
        old, new, moved = self.old, self.new, {*map(self.successors.get, self.gone)}
        told = [f"{quoted(path)} is new" for path in self.added if path not in moved and not new[path].is_item]
        for path in (path for path in {**old, **new} if (old.get(path) or new[path]).is_item):
            was, now = (paths[path].number if path in paths else 0 for paths in (old, new))
            paths = old if path in old else new
            has_moved = not {*self.gone, *moved}.isdisjoint(ancestry(paths, path))
            if was != now and not has_moved and not is_in_list(paths, paths[path].parent):
                told.append(f"{quoted(path)} went from {was:,} to {counted(now, 'item')}")
        absent = (path for path in self.absent if old[path].number and not old[path].is_item and path not in self.gone)
        told += [f"{quoted(path)} is absent" for path in absent]
        for path in (path for path in new if path in old and old[path].number and not new[path].is_item):
            if "null" in new[path].types and "null" not in old[path].types:
                told.append(f"{quoted(path)} can now be null")
        return told

    def remembered(self) -> Paths:
        """The new paths, with what the old ones add: optional keys, and what empty lists have held."""
        kept = {path: self._merged(path, stats) for path, stats in self.new.items()}
        dropped, absent = {*self.gone, *self.retyped}, set(self.absent)
        for path, stats in self.old.items():
            is_obsolete = path in dropped or stats.parent in dropped or stats.parent not in kept
            if path not in kept and not is_obsolete and len(kept) < _MOST_REMEMBERED:
                is_optional = path in absent and not stats.is_item and not self._may_be_empty_list(path)
                kept[path] = stats._replace(number=0, had=0 if is_optional else stats.had)
        return kept

    def _merged(self, path: str, now: KeyPath) -> KeyPath:
        if (known := self.old.get(path)) is None:
            # A few records may bring an optional key along, so it must earn its place.
            is_tentative = 0 < now.had < _ENOUGH_RECORDS and path in self.added and is_in_list(self.new, now.parent)
            return now._replace(had=-_ENOUGH_RECORDS * 3) if is_tentative else now
        had = min((known.had + now.had) or 1, 1_000) if known.had and now.had else 0
        once_had = max(known.once_had, now.had, had)
        types = now.types if path in self.retyped else tuple(sorted({*known.types, *now.types}))
        return now._replace(types=types, is_item=now.is_item or known.is_item, had=had, once_had=once_had)

    def _could_hold(self, parent: str | None) -> bool:
        if parent is None:
            return True
        holder = self.new.get(parent)
        return holder is not None and parent not in self.retyped and not ("map" in holder.types and holder.holders)

    def _is_counted_on(self, path: str | None) -> bool:
        """It was in every record: it and all that it is in, up to the nearest list."""
        for step in ancestry(self.old, path):
            if self.old[step].is_item:
                return True
            if self.old[step].had <= 0:
                return False
        return True

    def _was_required(self, path: str) -> bool:
        stats = self.old[path]
        holders = 1 if stats.parent is None else self.new[stats.parent].holders
        if stats.parent is not None and stats.number >= self.old[stats.parent].holders >= _MANY_RECORDS <= holders:
            return not stats.is_item and self._is_counted_on(stats.parent)  # Even if some record once lacked it.
        if self._has_faded(path, holders):
            return True
        if not holders or not self._is_counted_on(path):
            return False
        if stats.parent is None or (stats.had > 0 and any(self._could_stand_for(path, new) for new in self._fresh)):
            return True
        if stats.is_item or self._may_be_empty_list(path):
            return False
        if is_in_list(self.old, path) or is_in_list(self.new, stats.parent):
            return stats.had + holders >= _ENOUGH_RECORDS and not self._is_in_optional_list(path, holders)
        return not self._is_envelope or any(path in ancestry(self.old, leaf) for leaf in self._in_records)

    def _has_faded(self, path: str, holders: int) -> bool:
        """Tell whether a key that no record has now was once in all of them, and then in some."""
        stats = self.old[path]
        if stats.had > 0 or stats.is_item or not is_in_list(self.old, path):
            return False
        return stats.once_had >= _RECORDS_OF_A_RULE and holders >= _ENOUGH_RECORDS and self._is_counted_on(stats.parent)

    def _is_in_optional_list(self, path: str, holders: int) -> bool:
        """Such as a record's attachments, of which a few may be of any kind."""
        lists = [step for step in ancestry(self.old, path) if self.old[step].is_item]
        return len(lists) > 1 and min(self.old[path].had, holders) < _ENOUGH_RECORDS

    def _may_be_empty_list(self, path: str) -> bool:
        return self.omits_empty_lists and bool(self.old[path].holders) and not is_in_list(self.old, path)

    @cached_property
    def _in_records(self) -> list[str]:
        return [path for path in leaves(self.old) if is_in_list(self.old, path)]

    @cached_property
    def _is_envelope(self) -> bool:
        beside = len(leaves(self.old)) - len(self._in_records)
        return (beside <= _KEYS_OF_AN_ENVELOPE or self.omits_empty_lists) and self._share(self._in_records) >= 0.5

    def _share(self, paths: list[str]) -> float:
        whole = sum(self.old[path].weight for path in leaves(self.old))
        return sum(self.old[path].weight for path in paths) / max(whole, 1)

    def _could_stand_for(self, old: str, new: str) -> bool:
        """Tell by the paths alone, which is all that is known of an earlier template, whether it may be a new name."""
        was, now = self.old[old], self.new[new]
        if _kinds(was) and _kinds(now) and _kinds(was).isdisjoint(_kinds(now)):
            return False
        had, has = _names_in(self.old, old), _names_in(self.new, new)
        if had and has:
            return was.parent == now.parent or len(had & has) > 0.3 * len(had | has)
        is_same_name = key_name(self.old, old).lower() == key_name(self.new, new).lower()
        return not had and not has and (was.parent == now.parent or is_same_name)

    def _went(self, path: str) -> str:
        stats, successor = self.old[path], self.successors.get(path)
        records = self.new[stats.parent].holders if stats.parent is not None else 1
        gone = f"{quoted(path)} is gone" + f" from all {records:,} records" * (records > 1)
        if successor is None:
            return gone
        if key_name(self.old, path) == key_name(self.new, successor):
            return f"{quoted(path)} has moved to {quoted(successor)}"
        return f"{gone}; {quoted(successor)} is new and holds the same kind of value"


def quoted(path: str) -> str:
    return f"`{one_line(path, 120)}`" if path else "the whole answer"


def _kinds(stats: KeyPath | None) -> set[str]:
    return set(stats.types if stats else ()) - NO_VALUE - {"map", "lines"}


def _types(stats: KeyPath) -> str:
    return " or ".join(f"{'an' if kind[0] in 'aeo' else 'a'} {kind}" for kind in sorted(_kinds(stats)))


def _names_in(paths: Paths, path: str) -> set[str]:
    """Of the keys directly in it, or in its items."""
    holders = {path, f"{path}[]", f"{path}.*"}
    return {key_name(paths, inner) for inner, stats in paths.items() if stats.parent in holders} - {"[]", "*"}
