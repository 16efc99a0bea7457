"""What a scraper's earlier outputs on a page lead us to expect of the next one."""

from collections import Counter
from dataclasses import dataclass, field, replace
from zlib import crc32

from analysis.items.amounts import Presence, Range
from analysis.items.item_profile import MOST_FIELDS, FieldProfile, ItemProfile, profile_of
from analysis.items.output import ScraperOutput
from analysis.selector_files.fill_rate import FillRate

_MOST_CALLBACKS = 30


@dataclass(frozen=True)
class FieldExpectation:
    parent: str | None = None
    presence: Presence = field(default_factory=Presence)
    fill: FillRate = field(default_factory=FillRate)
    entries: Range = field(default_factory=Range)  # Of a list, for each object that has it.
    length: Range = field(default_factory=Range)  # Characters, for each object that has it.
    shapes: dict[str, float] = field(default_factory=dict)  # The readings' shares of each, added up.
    checksum: int = 0

    def after(self, now: FieldProfile | None, rows: int) -> "FieldExpectation":
        if not rows:
            return self
        if now is None or not now.filled:
            return replace(self, presence=self.presence.after(False), fill=self.fill.after(0, rows))
        checksum = crc32(repr((now.values, now.filled, now.entries, now.length, rows)).encode())
        # The same values again are no evidence of what other values would be like.
        if checksum == self.checksum:
            return replace(self, presence=self.presence.after(True))
        return FieldExpectation(
            parent=self.parent,
            presence=self.presence.after(True),
            fill=self.fill.after(now.filled, rows),
            entries=self.entries.after(now.entries / now.filled),
            length=self.length.after(now.length / now.filled),
            shapes={shape: round(share, 3) for shape, share in (Counter(self.shapes) + now.shapes).items()},
            checksum=checksum,
        )


@dataclass(frozen=True)
class ItemExpectation:
    seen: int = 0  # Outputs.
    presence: Presence = field(default_factory=Presence)  # Of any item.
    items: Range = field(default_factory=Range)
    fields: dict[str, FieldExpectation] = field(default_factory=dict)
    callbacks: dict[str, Presence] = field(default_factory=dict)  # Of any request for each.
    requests: dict[str, Range] = field(default_factory=dict)  # Their number, by callback.

    def after(self, output: ScraperOutput) -> "ItemExpectation":
        """Takes the output for a good one, whatever it lacks. A failure teaches nothing."""
        if output.failure:
            return self
        now = profile_of(output)
        fields, callbacks = self._fields_after(now), self._callbacks_after(now)
        changed = any(one.checksum != self.fields.get(name, _NOTHING).checksum for name, one in fields.items())
        return ItemExpectation(
            seen=self.seen + 1,
            presence=self.presence.after(now.items > 0),
            items=self.items.after(now.items) if changed else self.items,
            fields=fields,
            callbacks=callbacks,
            requests={name: self.requests.get(name, Range()).after(now.requests[name]) for name in callbacks},
        )

    def _fields_after(self, now: ItemProfile) -> dict[str, FieldExpectation]:
        # A field that earlier items lacked may be lacking again.
        unseen = Presence(run=-1) if self.presence.ever else Presence()
        new = {name: FieldExpectation(one.parent, unseen) for name, one in now.fields.items() if one.filled}
        fields = {
            name: one.after(now.fields.get(name), now.rows_of(one.parent)) for name, one in (new | self.fields).items()
        }
        kept = sorted(fields, key=lambda name: fields[name].presence.run, reverse=True)[:MOST_FIELDS]
        return {name: one for name, one in fields.items() if name in kept}

    def _callbacks_after(self, now: ItemProfile) -> dict[str, Presence]:
        unseen = Presence(run=-1) if self.seen else Presence()
        names = list(dict.fromkeys([*now.requests, *self.callbacks]))[:_MOST_CALLBACKS]
        return {name: self.callbacks.get(name, unseen).after(name in now.requests) for name in names}


_NOTHING = FieldExpectation()
