"""What each party holds of many people's records: the manager seeds, and the analyst letters."""

import numpy as np
from numpy.typing import NDArray

from karakasa.crypto.blocks import Blocks, TweakedHash
from karakasa.survey.sealing import BLOCK, CHECK_TWEAK, MARK_TWEAK, TURN_TWEAK, checks_digest
from karakasa.survey.terms import Survey


def _hashed(survey: Survey, blocks: Blocks, tweaks: NDArray[np.intp]) -> Blocks:
    """H(block, tweak) under the survey's key, with blocks repeated to fit the tweaks."""
    shape = np.broadcast_shapes(blocks.shape[:-1], tweaks.shape)
    hash = TweakedHash(survey.digest[:BLOCK])
    return hash(np.broadcast_to(blocks, (*shape, 2)), tweaks.astype(np.uint64))


class Seeds:
    """A seed gives all of a person's labels, and says nothing of which they chose."""

    def __init__(self, survey: Survey, seeds: Blocks) -> None:
        self._survey, self._seeds = survey, seeds
        self._wires: dict[int, tuple[Blocks, NDArray[np.intp]]] = {}

    def __len__(self) -> int:
        return len(self._seeds)

    def wire(self, wire: int) -> tuple[Blocks, NDArray[np.intp]]:
        """The label at each position, and the value it stands for: (positions, people)."""
        if wire not in self._wires:
            width, first = self._survey.wiring.widths[wire], self._survey.wiring.first_slot[wire]
            tweaks = np.array([*range(first, first + width), TURN_TWEAK + wire])
            hashed = _hashed(self._survey, self._seeds, tweaks[:, None])
            turns = hashed[-1, :, 0] % np.uint64(width)
            positions = np.arange(width)
            values = ((positions[:, None] - positions) % width).take(turns.astype(np.intp), axis=1)
            self._wires[wire] = hashed[:-1], values
        return self._wires[wire]

    def checks(self) -> Blocks:
        """A one-way hash of every label: (people, slots)."""
        slots = np.arange(self._survey.wiring.slots)
        return _hashed(self._survey, self._hashed_under(slots), CHECK_TWEAK + slots)

    def letters(self, values: NDArray[np.intp]) -> list[bytes]:
        """The letters of people whose wires have these values, as `seal` makes one."""
        wiring = self._survey.wiring
        widths = np.array(wiring.widths, np.uint64)
        turns = self._hashed_under(TURN_TWEAK + np.arange(len(widths)))[..., 0] % widths
        positions = ((values.astype(np.uint64) + turns) % widths).astype(np.uint8)
        labels = self._hashed_under(np.array(wiring.first_slot) + positions)
        return [
            own.tobytes() + places.tobytes() + checks_digest(checks.data)
            for own, places, checks in zip(labels, positions, self.checks(), strict=True)
        ]

    def marks(self) -> Blocks:
        """What the ledger keeps to know a record again. No label follows from it."""
        return _hashed(self._survey, self._seeds, np.array([MARK_TWEAK]))

    def _hashed_under(self, tweaks: NDArray[np.intp]) -> Blocks:
        repeated = np.repeat(self._seeds[:, None], tweaks.shape[-1], axis=1)
        return _hashed(self._survey, repeated, tweaks)


class Letters:
    """Some `rows` of opened letters. A label and its position say nothing without the seed."""

    def __init__(self, survey: Survey, letters: NDArray[np.void], rows: NDArray[np.intp]) -> None:
        self._survey, wires = survey, len(survey.wiring.widths)
        chosen = letters[rows].view(np.uint8).reshape(len(rows), -1)
        self._labels = chosen[:, : wires * BLOCK].copy().view(np.uint64).reshape(-1, wires, 2)
        self._positions = chosen[:, wires * BLOCK : -BLOCK]
        self._digests = chosen[:, -BLOCK:]

    def __len__(self) -> int:
        return len(self._labels)

    def wire(self, wire: int) -> tuple[Blocks, NDArray[np.intp], int]:
        """Each person's label and position, and the wire's width."""
        labels, positions = self._labels[:, wire].copy(), self._positions[:, wire].astype(np.intp)
        return labels, positions, self._survey.wiring.widths[wire]

    def well_formed(self, checks: Blocks) -> NDArray[np.bool_]:
        """Who holds a true label on every wire.

        The digest fails on any false check, not only on that of the label held. So the manager
        cannot learn an answer by spoiling one check and watching whether the record is dropped.
        """
        widths = np.array(self._survey.wiring.widths)
        slots = np.array(self._survey.wiring.first_slot) + np.minimum(self._positions, widths - 1)
        expected = checks.reshape(-1, 2).take(
            slots + np.arange(len(self))[:, None] * checks.shape[1], axis=0
        )
        wrong = _hashed(self._survey, self._labels, CHECK_TWEAK + slots) != expected
        digests = np.frombuffer(b"".join(checks_digest(own.data) for own in checks), np.uint8)
        return np.asarray(
            ~wrong.reshape(len(self), -1).any(axis=1)
            & (self._positions < widths).all(axis=1)
            & (digests.reshape(-1, BLOCK) == self._digests).all(axis=1)
        )
