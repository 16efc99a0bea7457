"""What a scraper's earlier outputs on a page lead us to expect of the next one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from zlib import crc32

from analysis.items.amounts import Freshness, Presence, Range
from analysis.items.field_readings import FieldReading, ReadingExpectation
from analysis.items.fill_rate import FillRate
from analysis.items.item_profile import MOST_FIELDS, ItemProfile
from analysis.items.output import ScraperOutput
from analysis.items.page_survey import PageSurvey
from analysis.items.place_expectation import PlaceExpectation
from analysis.items.problems import Symptom
from analysis.items.user_rules import UserRules
from analysis.items.value_expectation import ValueExpectation, larger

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
    values: ValueExpectation = field(default_factory=ValueExpectation)
    place: PlaceExpectation = field(default_factory=PlaceExpectation)
    freshness: Freshness = field(default_factory=Freshness)
    reading: ReadingExpectation = field(default_factory=ReadingExpectation)
    suspected: tuple[Symptom, ...] = ()  # What has been wrong with its values since the last good output.

    def after(
        self, name: str, output: ItemProfile, survey: PageSurvey | None, reading: FieldReading | None
    ) -> "FieldExpectation":
        now, rows = output.fields.get(name), output.rows_of(self.parent)
        if not rows:
            return self
        if now is None or not now.filled:
            return replace(self, presence=self.presence.after(False), fill=self.fill.after(0, rows))
        checksum = crc32(repr((now.values, now.filled, now.entries, now.length, rows)).encode())
        is_new = checksum != self.checksum
        known = replace(
            self,
            presence=self.presence.after(True),
            place=self.place.after(name, survey, is_new=is_new),
            freshness=self.freshness.after(has_changed=is_new),
            reading=self.reading.after(reading) if reading else self.reading,
            suspected=(),
        )
        if now.values and (is_new or not self.values.seen):
            known = replace(known, values=self.values.after(now.reading, now.repeats, output.twins_of(name)))
        elif not now.values:
            known = replace(known, values=replace(self.values, repeats=larger(self.values.repeats, now.repeats)))
        # The same values again are no evidence of what other values would be like.
        if not is_new:
            return known
        return replace(
            known,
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
    repeats: float | None = None  # The largest share of the items that came again.
    latest_items: int = 0  # In the latest output that had any.
    container: str | None = None  # The place that holds the items, unless it was gone while the list was empty.
    rules: UserRules | None = None  # They are added for the trials of a patch, and are never learned.

    def after(self, output: ScraperOutput) -> "ItemExpectation":
        """Take the output for a good one, whatever it lacks. A failure teaches nothing."""
        if output.failure:
            return self
        now = output.profile
        fields, callbacks = self._fields_after(output), self._callbacks_after(now)
        changed = any(known.checksum != self.fields.get(name, _NOTHING).checksum for name, known in fields.items())
        return ItemExpectation(
            seen=self.seen + 1,
            presence=self.presence.after(now.items > 0),
            items=self.items.after(now.items) if changed else self.items,
            fields=fields,
            callbacks=callbacks,
            requests={name: self.requests.get(name, Range()).after(now.requests[name]) for name in callbacks},
            repeats=larger(self.repeats, now.repeats),
            latest_items=now.items or self.latest_items,
            container=self._container_after(output.survey),
        )

    def after_the_same(self) -> "ItemExpectation":
        """Return what to expect after an output that is the last one over again, and that lacks nothing."""
        fields = {
            name: replace(
                usual, presence=usual.presence.after(True), freshness=usual.freshness.after(has_changed=False)
            )
            for name, usual in self.fields.items()
        }
        return replace(self, seen=self.seen + 1, presence=self.presence.after(True), fields=fields)

    def with_places_in(self, surveys: Sequence[PageSurvey]) -> "ItemExpectation":
        """Return it with the places that the values had in those earlier pages, the oldest first."""
        fields = {name: replace(usual, place=PlaceExpectation()) for name, usual in self.fields.items()}
        known = replace(self, fields=fields)
        for survey in surveys:
            fields = {
                name: replace(usual, place=usual.place.after(name, survey, is_new=True))
                for name, usual in known.fields.items()
            }
            known = replace(known, fields=fields, container=known._container_after(survey))
        return known

    @property
    def is_lively(self) -> bool:
        return any(usual.freshness.is_lively for usual in self.fields.values())

    @property
    def stale_runs(self) -> int:
        """For how many runs most of the fields that used to change have not, if that is more than chance."""
        lively = [usual.freshness for usual in self.fields.values() if usual.freshness.is_lively]
        stopped = [freshness.still for freshness in lively if freshness.has_stopped]
        return min(stopped) if 2 * len(stopped) > len(lively) else 0

    def for_one_page(self) -> "ItemExpectation":
        """Return it without what holds only of several pages' values together."""
        fields = {
            name: replace(usual, values=usual.values.for_one_page(), place=usual.place.for_one_page())
            for name, usual in self.fields.items()
        }
        return replace(self, fields=fields, container=None)

    def _container_after(self, survey: PageSurvey | None) -> str | None:
        if survey is None:
            return self.container
        if self.container and survey.has(self.container):
            return self.container
        # A list whose container comes and goes with its items is not known by it.
        return None if self.presence.longest_absence or self.presence.run < 0 else survey.container

    def _fields_after(self, output: ScraperOutput) -> dict[str, FieldExpectation]:
        now, readings = output.profile, output.readings
        # A field that earlier items lacked may be lacking again.
        unseen = Presence(run=-1) if self.presence.ever and not readings else Presence()
        known = dict(self.fields)
        for name, profile in now.fields.items():
            if name not in known and (profile.filled or name in readings):
                known[name] = FieldExpectation(profile.parent, unseen)
        fields = {
            name: known[name].after(name, now, output.survey, readings.get(name))
            for name in dict.fromkeys([*now.fields, *known])
            if name in known and (name in readings or not readings)
        }
        kept = sorted(fields, key=lambda name: fields[name].presence.run, reverse=True)[:MOST_FIELDS]
        return {name: usual for name, usual in fields.items() if name in kept}

    def _callbacks_after(self, now: ItemProfile) -> dict[str, Presence]:
        unseen = Presence(run=-1) if self.seen else Presence()
        names = list(dict.fromkeys([*now.requests, *self.callbacks]))[:_MOST_CALLBACKS]
        return {name: self.callbacks.get(name, unseen).after(name in now.requests) for name in names}


_NOTHING = FieldExpectation()
