"""Shares of the sum of the payloads at which two sides' words are equal. Neither learns where.

Shares of the Hamming distance between two w-bit values are again two values that are equal just
when the first two were, and have only log w bits. So 64 bits shrink to 7, to 3 and to 2, and a
table of four rows then hands over the payload, or zero, under a mask.
"""

from collections.abc import Iterator

import numpy as np

from karakasa import progress
from karakasa.crypto.blocks import Words, parts, random_words, to_bits
from karakasa.crypto.transfer import Receiver, Sender

_WIDTHS = (64, 7, 3)
_ROWS = 4
_AT_ONCE = 1 << 15


def offer_sum(sender: Sender, words: Words, payloads: Words) -> Words:
    """The share of the side that holds `payloads`: a row, of an even length, for each word."""
    share = np.zeros(payloads.shape[1], np.uint64)
    for part in _parts(len(words)):
        values = words[part]
        for width in _WIDTHS:
            bits = to_bits(values, width)  # a ⊕ b = a + b (1 − 2a)
            values = (bits + sender.products(1 - 2 * bits)).sum(axis=1, dtype=np.uint8)
        masks = random_words(len(values), len(share))
        equal = (values[:, None] % _ROWS == np.arange(_ROWS))[..., None]
        sender.table(masks[:, None] + equal * payloads[part, None])
        share -= masks.sum(axis=0)
    return share


def take_sum(receiver: Receiver, words: Words, length: int) -> Words:
    """The other side's share, for payloads of this length."""
    share = np.zeros(length, np.uint64)
    for part in _parts(len(words)):
        values = words[part]
        for width in _WIDTHS:
            products = receiver.products(to_bits(values, width), np.uint8)
            values = -products.sum(axis=1, dtype=np.uint8)
        share += receiver.table(values % _ROWS, _ROWS, length).sum(axis=0)
    return share


def _parts(count: int) -> Iterator[slice]:
    with progress.task("Comparing the hidden ids", count) as advance:
        for part in parts(count, _AT_ONCE):
            yield part
            advance(part.stop - part.start)
