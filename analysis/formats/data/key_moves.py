"""Where a key of JSON, or an element of XML, went when it was renamed, moved or wrapped."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from statistics import median

from analysis.dom.template import Paths
from analysis.extraction.other_values import MOST_ROWS, differ_in_rows, has_another_size
from analysis.extraction.value_types import shape_of
from analysis.formats.data.key_paths import NO_VALUE, ancestry, key_name

_VALUES_SAMPLED = 300
_PATHS_TRIED = 200
_KEYS_TRIED_AS_NAMES = 8
# The best must be this far ahead of the next.
_MARGIN = 0.6


@dataclass(frozen=True)
class KeyValues:
    """The paths of JSON or XML, and a way to read the values at each."""

    paths: Paths
    values: Callable[[str], list[str]]

    def steps(self, path: str) -> list[str]:
        """Return the names from a scope, which is under `_`, down. For XML, the first is the scope's own."""
        names = [step.removeprefix(self.paths[step].parent or "").lstrip("./") for step in ancestry(self.paths, path)]
        return names[::-1][names[::-1].index("_") + 1 :] if "_" in names else []

    def kinds(self, path: str) -> set[str]:
        stats = self.paths.get(path)
        return set() if stats is None else {*stats.types, *["branch"] * bool(stats.holders)} - NO_VALUE - {"map"}

    def inside(self, path: str) -> set[str]:
        below = (
            inner for inner in self.paths if inner != path and inner.startswith((f"{path}.", f"{path}[", f"{path}/"))
        )
        return {key_name(self.paths, inner) for inner in below} - {"[]", "*"}


@dataclass(frozen=True)
class Move:
    path: str
    score: float
    reasons: list[str]
    is_enough: bool  # Whether the evidence would do, had it no rival.


@dataclass(frozen=True)
class KeyMoves:
    old: KeyValues
    new: KeyValues

    @cached_property
    def lost(self) -> list[str]:
        """The paths that are not there, or hold something else. The outermost first."""
        kinds = {path: (self.old.kinds(path), self.new.kinds(path)) for path in self.old.paths}
        return [path for path, (was, now) in kinds.items() if was and (not now or "branch" in was ^ now)]

    @cached_property
    def fresh(self) -> list[str]:
        changed = set(self.lost)
        is_new = (path for path in self.new.paths if not self.old.kinds(path) or path in changed)
        return [path for path in is_new if self.new.kinds(path)][:_PATHS_TRIED]

    def candidates(self, path: str) -> list[Move]:
        """The likeliest first."""
        return sorted(filter(None, (self._move(path, other) for other in self.fresh)), key=lambda move: -move.score)

    def destination(self, path: str) -> Move | None:
        """None if it is gone, or if it is unsure."""
        if path not in self.lost:
            return Move(path, 0, [], True)
        moves = [move for move in self.candidates(path)[:5] if not self._is_anothers(path, move)]
        is_clear = moves and moves[0].is_enough and all(other.score <= moves[0].score - _MARGIN for other in moves[1:])
        return moves[0] if is_clear else None

    def is_in_empty_list(self, path: str) -> bool:
        absent = [step for step in ancestry(self.old.paths, path) if step not in self.new.paths]
        if not absent or any(self.new.paths[other].holders for other in self.fresh):
            return False
        stats = self.old.paths[absent[-1]]
        # XML shows a list only by its items, and there may have been just one.
        return (stats.is_item or "element" in stats.types) and bool(stats.holders or "element" not in stats.types)

    def _is_anothers(self, path: str, move: Move) -> bool:
        rivals = (self._move(other, move.path) for other in self.lost[:_PATHS_TRIED] if other != path)
        return any(rival and rival.score > move.score + _MARGIN for rival in rivals)

    def _move(self, path: str, other: str) -> Move | None:
        old, new = self.old, self.new
        is_branch = "branch" in old.kinds(path)
        if is_branch != ("branch" in new.kinds(other)) or (is_branch and old.kinds(path) != new.kinds(other)):
            return None
        names = [_plain(key_name(records.paths, one)) for records, one in ((old, path), (new, other))]
        spelled = SequenceMatcher(None, names[0], names[1]).ratio()
        signs = {"it has the same name": 2.0 * (spelled == 1), "its name is alike": spelled * (0.6 <= spelled < 1)}
        signs["it stands in the same place"] = float(is_near := self._is_near(path, other))
        if is_branch:
            had, has = old.inside(path), new.inside(other)
            shared = len(had & has) / max(len(had | has), 1)
            signs["it holds the same keys"] = 3 * shared
            is_enough = shared >= 0.4
        else:
            were, are = ([*filter(None, one[:_VALUES_SAMPLED])] for one in (old.values(path), new.values(other)))
            shared = len(set(were) & set(are)) / max(min(len(set(were)), len(set(are))), 1)
            is_telling = len(set(were)) > 2 or any(len(value) > 5 for value in were)
            signs["it holds the same values"] = (3 if is_telling else 1) * shared * (shared >= 0.3)
            is_alike = _are_alike(were, are)
            if is_alike and shared < 0.5 and spelled < 1:
                # A key that has only gained or lost a word may well hold values that change from day to day.
                is_kin = names[0] in names[1] or names[1] in names[0]
                if has_another_size(were, are) or (not is_kin and self._differs_in_same_records(path, other)):
                    return None
            signs["its values are of the same kind"] = 1.5 * is_alike
            is_enough = (
                (is_telling and shared >= 0.5) or (is_alike and (is_near or spelled == 1)) or (is_near and spelled == 1)
            )
        reasons = sorted((words for words, weight in signs.items() if weight), key=lambda words: -signs[words])
        return Move(other, sum(signs.values()), reasons, is_enough) if reasons else None

    def _differs_in_same_records(self, path: str, other: str) -> bool:
        """Tell whether the new key says something else of the same records."""
        were, are = self.old.values(path), self.new.values(other)
        parent = self.old.paths[path].parent
        beside = [key for key, stats in self.old.paths.items() if stats.parent == parent and key in self.new.paths]
        for key in beside[:_KEYS_TRIED_AS_NAMES]:
            names, new_names = self.old.values(key), self.new.values(key)
            is_a_name = len(set(names)) == len(were) and len(set(new_names)) == len(are) == len(new_names)
            if is_a_name and len(names) == len(were) and not _is_numbering(names):
                now = dict(zip(new_names, are, strict=True))
                pairs = [(value, now[name]) for name, value in zip(names, were, strict=True) if name in now]
                if differ_in_rows(pairs[:MOST_ROWS], len(were)):
                    return True
        return False

    def _is_near(self, path: str, other: str) -> bool:
        """It is in what held the old one, or in the old one itself, or among the same keys as that was."""
        was, now = self.old.paths[path].parent, self.new.paths[other].parent
        if was is None or now is None:
            return False
        had, has = self.old.inside(was), self.new.inside(now)
        return was in (now, self.new.paths[now].parent) or now == path or len(had & has) > len(had) / 2 - 0.5 > 0


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.rpartition(":")[2].lower())) or name


def _is_numbering(values: list[str]) -> bool:
    """Tell whether they are places in a list, which other records will have tomorrow."""
    return all(value.isdecimal() and len(value) < 4 for value in values)


def _are_alike(were: list[str], are: list[str]) -> bool:
    """In their shape, and in their size to within a factor of three."""
    if not were or not are:
        return False
    shapes = [Counter(map(shape_of, values)).most_common(1)[0][0] for values in (were, are)]
    sizes = [median(map(_size, values)) for values in (were, are)]
    fractions = [sum("." in value.removesuffix(".0") for value in values) / len(values) for values in (were, are)]
    return shapes[0] == shapes[1] and max(sizes) <= 3 * min(sizes) + 1 and abs(fractions[0] - fractions[1]) < 0.7


def _size(value: str) -> float:
    try:
        return min(abs(float(value)), 1e300)
    except ValueError:
        return len(value)
