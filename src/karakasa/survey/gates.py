"""Garbled gates, over many people at once. The key manager garbles and the analyst evaluates.

A circuit is one function that both run, each with its own `Side`. It handles two things.

*Shares* are words: the analyst's, less the manager's, is the value. So the manager's is a mask.

*Bits* are blocks, with an axis of gates and then one of people. The manager holds the label of 0,
the label of 1 differs from it by an offset, and the analyst holds the true bit's label. A label's
lowest bit is its *colour*. Each person has their own offset, so that someone who hands the analyst
their seed exposes nobody else.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from karakasa.crypto.blocks import Blocks, TweakedHash, Words, random_words
from karakasa.crypto.channel import Channel
from karakasa.survey.labels import Letters, Seeds
from karakasa.survey.sealing import BLOCK

Shares: TypeAlias = NDArray[Any]
Indices: TypeAlias = NDArray[np.intp]
Flags: TypeAlias = NDArray[np.bool_]
# Given a wire's value at each position (positions, people), that position's row of words.
Rows: TypeAlias = Callable[[Indices], Shares]
Word: TypeAlias = type[np.unsignedinteger]

_MASKS = np.array([[0, 0], [-1, -1]]).astype(np.uint64)
_BLOCKS_AT_ONCE = 1 << 14  # so that a gate's arrays stay in the processor's cache


def inner_products(first: Shares, second: Shares) -> Shares:
    """The sum over people of each row of `first` times each row of `second`."""
    return np.asarray(np.einsum("ip,jp->ij", first, second))  # quicker than @ on integers


def reuse_memory() -> None:
    """Spare the gates a page fault for each page of each array, which would double their time.

    glibc hands freed memory back to the system, until it has seen a larger block freed.
    """
    np.empty(31 << 20, np.uint8)


class Side(ABC):
    """One party's half of each gate. `hash` has a fresh key for each query."""

    def __init__(self, channel: Channel, hash: TweakedHash, word: Word, people: int) -> None:
        self._channel, self._hash, self.word, self.people = channel, hash, word, people
        self._lanes = BLOCK // np.dtype(word).itemsize

    @abstractmethod
    def look_up(self, wire: int, words: int, rows: Rows) -> Shares:
        """Shares modulo 2^64 of the row for the wire's value: (people, words)."""

    @abstractmethod
    def test(self, wire: int, truths: Flags) -> Blocks:
        """A bit for each column of `truths`, which has a row for each of the wire's values."""

    @abstractmethod
    def invert(self, bits: Blocks) -> Blocks:
        """NOT."""

    @abstractmethod
    def both(self, first: Blocks, second: Blocks) -> Blocks:
        """AND, by the half gates of Zahur, Rosulek and Evans."""

    @abstractmethod
    def as_words(self, bits: Blocks) -> Shares:
        """Shares of each bit: (bits, people)."""

    @abstractmethod
    def times(self, bits: Blocks, factors: Shares) -> Shares:
        """Shares of the `inner_products` of the bits and the manager's factors."""

    def _pads(self, permuted: Blocks, tweaks: Words) -> Blocks:
        """H(label, (t, t)) for each tweak along the first axis, from π(label), which they share."""
        pads = self._hash.permute(permuted ^ tweaks.reshape(-1, *[1] * (permuted.ndim - 1)))
        pads ^= permuted
        return pads

    def _fresh_pads(self, labels: Blocks, count: int) -> Blocks:
        return self._pads(self._hash.permute(labels)[None], self._hash.tweaks(count))

    def _row_pads(self, labels: Blocks, words: int) -> Words:
        pads = self._fresh_pads(labels, -(-words // 2)).view("V16")[..., 0]
        return np.ascontiguousarray(np.moveaxis(pads, 0, -1)).view(np.uint64)[..., :words]

    def _half_pads(self, labels: Blocks, tweaks: Words) -> Blocks:
        permuted = self._hash.permute(labels.reshape(len(tweaks), -1, 2))
        return self._pads(permuted, tweaks).reshape(labels.shape)

    def _word_pads(self, permuted: Blocks, tweaks: Words) -> Shares:
        """Each label's pad as words: (bits, people, lanes)."""
        return self._pads(permuted, tweaks).view(self.word)

    def _pieces(self, bits: int, factors: int) -> Iterator[tuple[slice, slice, Words]]:
        """Some bits, as many factors as one pad has words, and a tweak for each of the bits."""
        step = max(1, _BLOCKS_AT_ONCE // self.people)
        for first, start in product(range(0, bits, step), range(0, factors, self._lanes)):
            tweaks = self._hash.tweaks(min(step, bits - first))
            yield slice(first, first + step), slice(start, start + self._lanes), tweaks

    def _blank_sums(self, bits: int, factors: int) -> Shares:
        return np.zeros((bits, factors + -factors % self._lanes), self.word)


def _over_people(words: Shares) -> Shares:
    """The sum along the middle axis. Unlike `sum`, `reduceat` loops over that long axis last."""
    return np.add.reduceat(words, [0], axis=1, dtype=words.dtype)[:, 0]


def _colours(labels: Blocks, dtype: DTypeLike = np.uint64) -> NDArray[Any]:
    return (labels[..., 0] & np.uint64(1)).astype(dtype, copy=False)


def _where(colours: Words, blocks: Blocks) -> Blocks:
    """The blocks where the colour is 1, and zero elsewhere."""
    masks = _MASKS.take(colours.view(np.int64), axis=0)
    masks &= blocks
    return masks


class Garbler(Side):
    """Position 0 of a table is never sent: its pad is taken as what the analyst should get."""

    def __init__(self, channel: Channel, hash: TweakedHash, word: Word, seeds: Seeds) -> None:
        super().__init__(channel, hash, word, len(seeds))
        self._seeds, self._offsets = seeds, random_words(len(seeds), 2)
        self._offsets[:, 0] |= np.uint64(1)

    def look_up(self, wire: int, words: int, rows: Rows) -> Shares:
        labels, values = self._seeds.wire(wire)
        table = rows(values) - self._row_pads(labels, words)
        masks = -table[0]
        self._channel.send(table[1:] + masks)
        return np.asarray(masks)

    def test(self, wire: int, truths: Flags) -> Blocks:
        labels, values = self._seeds.wire(wire)
        table = self._fresh_pads(labels, truths.shape[1])
        chosen = np.repeat(values[..., None], 2, axis=-1)  # one index for each word of a block
        table ^= (-truths.T.astype(np.uint64)).take(chosen, axis=1) & self._offsets
        self._channel.send(table[:, 1:] ^ table[:, :1])
        return table[:, 0]

    def invert(self, bits: Blocks) -> Blocks:
        return bits ^ self._offsets

    def both(self, first: Blocks, second: Blocks) -> Blocks:
        zeros, tweaks = np.stack([first, second]), self._hash.tweaks(2 * len(first))
        hashed = self._half_pads(zeros, tweaks)
        halves = hashed ^ self._half_pads(zeros ^ self._offsets, tweaks)
        known = hashed[1] ^ _where(_colours(second), halves[1])
        halves[0] ^= _where(_colours(second), self._offsets)
        halves[1] ^= first
        self._channel.send(halves)
        return np.asarray(hashed[0] ^ _where(_colours(first), halves[0]) ^ known)

    def as_words(self, bits: Blocks) -> Shares:
        tweaks, colours = self._hash.tweaks(len(bits)), _colours(bits, self.word)
        zero, one = (self._word_pads(each, tweaks)[..., 0] for each in self._by_colour(bits))
        self._channel.send(zero - one + (1 - 2 * colours))
        return np.asarray(zero - colours)

    def times(self, bits: Blocks, factors: Shares) -> Shares:
        # If 0 has colour c, colour 0 stands for the product c·f, and colour 1 for (1 − 2c)·f more.
        colours, (zero, one) = _colours(bits, self.word), self._by_colour(bits)
        signs = np.repeat(1 - 2 * colours[..., None], self._lanes, axis=-1)
        sums = self._blank_sums(len(bits), len(factors))
        padded = np.pad(factors, [(0, sums.shape[1] - len(factors)), (0, 0)])
        in_lanes = padded.reshape(-1, self._lanes, self.people).transpose(0, 2, 1).copy()
        for some, lanes, tweaks in self._pieces(len(bits), len(factors)):
            table = self._word_pads(zero[some], tweaks)
            sums[some, lanes] = _over_people(table)
            table -= self._word_pads(one[some], tweaks)
            table += signs[some] * in_lanes[lanes.start // self._lanes]
            self._channel.send(table)
        return np.asarray(sums[:, : len(factors)] - inner_products(colours, factors))

    def _by_colour(self, bits: Blocks) -> tuple[Blocks, Blocks]:
        """π of each bit's label of colour 0, and of colour 1."""
        uncoloured = bits ^ _where(_colours(bits), self._offsets)
        return self._hash.permute(uncoloured), self._hash.permute(uncoloured ^ self._offsets)


class Evaluator(Side):
    """Opens the one row of each table for which it holds the label."""

    def __init__(self, channel: Channel, hash: TweakedHash, word: Word, letters: Letters) -> None:
        super().__init__(channel, hash, word, len(letters))
        self._letters, self._everyone = letters, np.arange(len(letters))

    def look_up(self, wire: int, words: int, rows: Rows) -> Shares:
        labels, positions, width = self._letters.wire(wire)
        table = self._channel.receive_array((width - 1, self.people, words))
        shares = self._row_pads(labels, words)
        if width > 1:
            shares += table[positions - 1, self._everyone] * (positions > 0)[:, None]
        return shares

    def test(self, wire: int, truths: Flags) -> Blocks:
        labels, positions, width = self._letters.wire(wire)
        bits = self._fresh_pads(labels, truths.shape[1])
        table = self._channel.receive_array((len(bits), (width - 1) * self.people, 2))
        if width > 1:
            rows = table.take((positions - 1) * self.people + self._everyone, axis=1)
            rows &= np.repeat(-(positions > 0).astype(np.uint64), 2).reshape(-1, 2)
            bits ^= rows
        return bits

    def invert(self, bits: Blocks) -> Blocks:
        return bits

    def both(self, first: Blocks, second: Blocks) -> Blocks:
        hashed = self._half_pads(np.stack([first, second]), self._hash.tweaks(2 * len(first)))
        halves = self._channel.receive_array(hashed.shape)
        hashed[0] ^= _where(_colours(first), halves[0])
        hashed[1] ^= _where(_colours(second), halves[1] ^ first)
        return np.asarray(hashed[0] ^ hashed[1])

    def as_words(self, bits: Blocks) -> Shares:
        pads = self._word_pads(self._hash.permute(bits), self._hash.tweaks(len(bits)))[..., 0]
        table = self._channel.receive_array(pads.shape, self.word)
        return np.asarray(pads + _colours(bits, self.word) * table)

    def times(self, bits: Blocks, factors: Shares) -> Shares:
        permuted, sums = self._hash.permute(bits), self._blank_sums(len(bits), len(factors))
        colours = np.repeat(_colours(bits, self.word)[..., None], self._lanes, axis=-1)
        for some, lanes, tweaks in self._pieces(len(bits), len(factors)):
            shares = self._word_pads(permuted[some], tweaks)
            shares += colours[some] * self._channel.receive_array(shares.shape, self.word)
            sums[some, lanes] = _over_people(shares)
        return sums[:, : len(factors)]
