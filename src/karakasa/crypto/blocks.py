"""128-bit blocks in bulk: drawing, stretching, hashing and transposing them.

A block is the last axis, of length 2, of a uint64 array. Bits count from the least significant.
"""

import math
import os
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, CipherContext, algorithms, modes
from numpy.typing import NDArray

Words: TypeAlias = NDArray[np.uint64]
Blocks: TypeAlias = NDArray[np.uint64]
Bits: TypeAlias = NDArray[np.uint8]


def parts(count: int, size: int) -> Iterator[slice]:
    """Cut a list into parts of `size`. Two sides that share both numbers cut in the same places."""
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def random_words(*shape: int) -> Words:
    """Uniform words from the operating system."""
    return np.frombuffer(bytearray(os.urandom(8 * math.prod(shape))), np.uint64).reshape(shape)


def to_bits(words: NDArray[Any], width: int) -> Bits:
    """The low bits of each integer, in two's complement, along a new last axis."""
    octets = np.ascontiguousarray(words).astype(np.uint64)[..., None].view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=width, bitorder="little")


def from_bits(bits: Bits) -> NDArray[np.int64]:
    """The integers that up to 63 bits along the last axis spell."""
    return np.asarray(bits.astype(np.int64) @ (1 << np.arange(bits.shape[-1], dtype=np.int64)))


def _encrypt(context: CipherContext, plain: bytes | Words, words: int) -> Words:
    out = np.empty(words + 2, np.uint64)  # OpenSSL wants a block to spare
    if words:
        context.update_into(memoryview(plain).cast("B"), out.data.cast("B"))  # type: ignore[arg-type]
    return out[:words]


class Streams:
    """One AES-CTR stream for each seed. No part of a stream is handed out twice."""

    def __init__(self, seeds: Blocks) -> None:
        self._shape = seeds.shape[:-1]
        self._contexts = [
            Cipher(algorithms.AES(seed.tobytes()), modes.CTR(bytes(16))).encryptor()
            for seed in seeds.reshape(-1, 2)
        ]

    def take(self, words: int) -> Words:
        """The next words of every stream, along a new last axis."""
        size, zeros = 8 * words, bytes(8 * words)
        out = np.empty(len(self._contexts) * words + 2, np.uint64)
        room = out.data.cast("B")
        for position, context in enumerate(self._contexts):
            context.update_into(zeros, room[position * size :])
        return out[:-2].reshape(*self._shape, words)


class Permutation:
    """AES under one key. It can be inverted, so on its own it is not a hash."""

    def __init__(self, key: bytes) -> None:
        self._context = Cipher(algorithms.AES(key), modes.ECB()).encryptor()

    def __call__(self, blocks: Blocks) -> Blocks:
        blocks = np.ascontiguousarray(blocks)
        return _encrypt(self._context, blocks, blocks.size).reshape(blocks.shape)


class TweakedHash:
    """H(x, i) = π(π(x) ⊕ i) ⊕ π(x), which stays random on inputs that differ by a secret offset.

    Both sides draw tweaks in the same order, so that they agree on each and repeat none.
    """

    def __init__(self, key: bytes) -> None:
        self.permute = Permutation(key)
        self._drawn = 0

    def tweaks(self, *shape: int) -> Words:
        """Tweaks that were never drawn before."""
        start, self._drawn = self._drawn, self._drawn + math.prod(shape)
        return np.arange(start, self._drawn, dtype=np.uint64).reshape(shape)

    def __call__(self, blocks: Blocks, tweaks: Words) -> Blocks:
        once = self.permute(blocks)
        tweaked = once.copy()
        tweaked[..., 0] ^= tweaks
        hashed = self.permute(tweaked)
        hashed ^= once
        return hashed

    def stretch(self, blocks: Blocks, tweaks: Words) -> Words:
        """Hash each block under several tweaks (their last axis), and join the results."""
        count = tweaks.shape[-1]
        hashed = self(np.repeat(blocks[..., None, :], count, axis=-2), tweaks)
        return hashed.reshape(*blocks.shape[:-1], 2 * count)


def transpose(matrix: Words) -> Words:
    """Transpose a bit matrix: (64 r, c) words become (64 c, r). The input may be overwritten."""
    # The two steps commute, and the one within tiles is quicker on long rows.
    if len(matrix) // 64 > matrix.shape[1]:
        return _transpose_each_tile(_move_tiles(matrix))
    return _move_tiles(_transpose_each_tile(matrix))


def _move_tiles(matrix: Words) -> Words:
    columns = matrix.shape[1]
    return np.ascontiguousarray(matrix.reshape(-1, 64, columns).T).reshape(64 * columns, -1)


def _transpose_each_tile(matrix: Words) -> Words:
    """In each 64 x 64 tile, swap the off-diagonal squares of side 32, then 16, ... then 1."""
    for side in (32, 16, 8, 4, 2, 1):
        low_halves = np.uint64((2**64 - 1) // (2**side + 1))
        halves = matrix.reshape(-1, 2, side * matrix.shape[1])
        upper, lower = halves[:, 0], halves[:, 1]
        difference = upper >> np.uint64(side)
        difference ^= lower
        difference &= low_halves
        lower ^= difference
        difference <<= np.uint64(side)
        upper ^= difference
    return matrix
