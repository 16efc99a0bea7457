"""The bodies that were last stored or read. Each is soon asked for again: by the analysis, and by each wrapper."""

import threading
from collections import OrderedDict

# Enough for the captures that a round has stored and not yet analysed.
_MOST_BYTES = 12_000_000
_MOST_BODIES = 80


class RecentBodies:
    """Safe to use from many threads."""

    def __init__(self) -> None:
        self._bodies: OrderedDict[int, bytes] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, body_id: int) -> bytes | None:
        return self._bodies.get(body_id)

    def put(self, body_id: int, body: bytes) -> None:
        """Only once it is committed: an id that was rolled back is given out again."""
        with self._lock:
            bodies = self._bodies
            bodies[body_id] = body
            bodies.move_to_end(body_id)
            while len(bodies) > _MOST_BODIES or (len(bodies) > 2 and sum(map(len, bodies.values())) > _MOST_BYTES):
                bodies.popitem(last=False)
