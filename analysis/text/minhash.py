"""MinHash sketches of shingles. They are stored, so nothing here may depend on `hash()` or on a random seed."""

from functools import cache, lru_cache
from hashlib import blake2b, shake_128
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

WIDTH = 4
# The estimate's standard error is then 0.044 at most.
VALUES = 128
VALUE_BYTES = 4
_SHINGLES_AT_ONCE = 1_024
_ODD = 0x9E3779B97F4A7C15


def sketch(words: list[str]) -> bytes:
    """Empty if there are no words. Fewer than a shingle's width make one shingle."""
    import numpy as np

    if not words:
        return b""
    prints, (factors, offsets) = _fingerprints(words), _permutations()
    least = [
        (factors * prints[start : start + _SHINGLES_AT_ONCE] + offsets).min(axis=1)
        for start in range(0, len(prints), _SHINGLES_AT_ONCE)
    ]
    # The high bits of a minimum are mostly zero, so the middle ones are kept.
    return bytes((np.min(least, axis=0) >> np.uint64(16)).astype("<u4").tobytes())


def resemblance(a: bytes, b: bytes) -> float:
    """An estimate of the Jaccard index of the two sets of shingles. An empty sketch resembles nothing."""
    if not a or not b:
        return 0.0
    return sum(x == y for x, y in zip(memoryview(a).cast("I"), memoryview(b).cast("I"), strict=True)) / VALUES


def _fingerprints(words: list[str]) -> "NDArray[np.uint64]":
    import numpy as np

    hashes = np.frombuffer(b"".join(map(_digest, words)), "<u8")
    count = max(len(words) - WIDTH + 1, 1)
    prints = np.zeros(count, np.uint64)
    for place in range(min(WIDTH, len(words))):
        prints = (prints ^ hashes[place : place + count]) * np.uint64(_ODD)
        prints ^= prints >> np.uint64(32)
    return prints


@lru_cache(maxsize=30_000)
def _digest(word: str) -> bytes:
    return blake2b(word.encode(errors="replace"), digest_size=8).digest()


@cache
def _permutations() -> "tuple[NDArray[np.uint64], NDArray[np.uint64]]":
    """An odd factor and an offset permute the 64-bit numbers."""
    import numpy as np

    factors, offsets = np.frombuffer(shake_128(b"domdrift").digest(16 * VALUES), "<u8").reshape(2, VALUES, 1)
    return factors | np.uint64(1), offsets
