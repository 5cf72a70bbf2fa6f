"""One oblivious pseudorandom function for each bin (Kolesnikov, Kumaresan, Rosulek and Trieu).

The chooser learns F_i(x_i) for one item x_i of each bin i. The holder can compute F_i anywhere,
and learns nothing of the x_i. F_i(x) = H(q_i ⊕ (C(x) ∧ s), i), with a public random code C.
"""

import numpy as np
from numpy.typing import NDArray

from karakasa import progress
from karakasa.crypto.blocks import Blocks, Permutation, TweakedHash, Words, parts, transpose
from karakasa.crypto.transfer import Session

# Two codewords differ in under 128 of 512 places with a probability below 2^-100.
CODE_BITS = 512
_AT_ONCE = 1 << 13


class _Function:
    def __init__(self, hash_: TweakedHash, bins: int) -> None:
        self._hash, self._tweaks = hash_, hash_.tweaks(bins)
        count = CODE_BITS // 128
        keys = hash_(np.zeros((count, 2), np.uint64), hash_.tweaks(count))
        self._code = [Permutation(key.tobytes()) for key in keys]

    def encode(self, items: Blocks) -> Words:
        codewords = np.empty((len(items), len(self._code)), "V16")
        for place, permute in enumerate(self._code):
            codewords[:, place] = permute(items).view("V16")[:, 0]
        return codewords.view(np.uint64)

    def finish(self, rows: Words, bins: NDArray[np.int64] | slice) -> Blocks:
        """Chain a row's blocks into one, which needs all its secret bits, then hash that."""
        first, *rest = np.ascontiguousarray(rows.view("V16").T)[..., None].view(np.uint64)
        for block in rest:
            first = self._hash.permute(first) ^ block
        return self._hash(first, self._tweaks[bins])


def learn(session: Session, items: Blocks) -> Blocks:
    """F_i(items[i]) for each bin. The number of bins is a multiple of 64."""
    end, function = session.new_chooser(CODE_BITS, 1), _Function(session.hash, len(items))
    values = np.empty_like(items)
    with progress.task("Hiding the ids", len(items)) as advance:
        for bins in parts(len(items), _AT_ONCE):
            rows = end.extend(transpose(function.encode(items[bins])))
            values[bins] = function.finish(rows, bins)
            advance(len(rows))
    return values


class Keys:
    """The holder's side of `learn`."""

    def __init__(self, session: Session, bins: int) -> None:
        end = session.new_holder(CODE_BITS, 1)
        self._function, self._offset = _Function(session.hash, bins), end.offset
        self._rows = np.empty((bins, CODE_BITS // 64), np.uint64)
        for part in parts(bins, _AT_ONCE):
            self._rows[part] = end.extend((part.stop - part.start) // 64)

    def evaluate(self, items: Blocks, bins: NDArray[np.int64]) -> Blocks:
        """F_bins[k, j](items[j]), for each row k of bins."""
        values = np.empty((*bins.shape, 2), np.uint64)
        with progress.task("Hiding the ids", len(items)) as advance:
            for part in parts(len(items), _AT_ONCE):
                masked = self._function.encode(items[part]) & self._offset
                for row, chosen in zip(values, bins[:, part], strict=True):
                    rows = self._rows.take(chosen, axis=0) ^ masked
                    row[part] = self._function.finish(rows, chosen)
                advance(len(masked))
        return values
