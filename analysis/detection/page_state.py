"""All that the next assessment needs of a page's history. It does not grow with that.

It is read only under the `ANALYSIS_VERSION` that wrote it.
"""

from dataclasses import dataclass, field, replace

from analysis.base.codec import from_msgpack, to_msgpack
from analysis.base.format_names import FormatName
from analysis.base.measure_names import Measures
from analysis.detection.change_rate import ChangeRate
from analysis.detection.redesigns import TemplateHistory
from analysis.detection.redirects import Landing
from analysis.detection.region_stats import RegionStats
from analysis.formats.page_format import PageSizes


@dataclass(frozen=True)
class PageState:
    first_id: int | None = None
    previous_id: int | None = None
    measures: Measures = field(default_factory=dict)
    # Most of a page state's bulk. It stays packed until it is asked for, which in a round only the worker does.
    packed_history: bytes = field(default=b"", repr=False)
    template_id: int | None = None  # That of the history's origin.
    sizes: PageSizes | None = None
    region_stats: RegionStats = field(default_factory=RegionStats)
    tolerated: str | None = None  # The failure, such as a status, of a capture that the user accepted.
    change_rate: ChangeRate = field(default_factory=ChangeRate)
    # Of the trees of the previous and the first capture.
    fingerprint: str = ""
    first_fingerprint: str = ""
    is_as_first: bool = False  # Whether the previous capture has the tree and names of the first.
    format: FormatName = "html"
    is_empty: bool = False  # Whether the previous capture showed an empty list.
    landing: Landing = field(default_factory=Landing)
    # By fingerprint. They are stored apart, since they change less often. Without one, its capture is parsed again.
    packed_trees: dict[str, bytes] = field(default_factory=dict, compare=False, repr=False)

    @property
    def history(self) -> TemplateHistory | None:
        """It is unpacked anew each time."""
        return from_msgpack(TemplateHistory, self.packed_history) if self.packed_history else None

    def with_history(self, history: TemplateHistory) -> "PageState":
        return replace(self, packed_history=to_msgpack(history), template_id=history.origin.id)
