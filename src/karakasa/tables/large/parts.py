"""A table as a list of parts, each of which fits in memory.

Everything that works on a large table is written with these few operations, and so runs unchanged
on one machine or on a cluster. Functions given to them must not refer to a `Parts`.
"""

import io
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, TypeAlias, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa import progress
from karakasa.errors import InputError
from karakasa.tables.large.engine import Engine, Inputs, Pieces

Result = TypeVar("Result")
Frame: TypeAlias = pl.DataFrame
# From a part and its number, the rows to send on, and the part that each goes to.
Route: TypeAlias = Callable[[Frame, int], tuple[Frame, NDArray[np.integer]]]

# A shuffle between more parts than this has two stages, so that its pieces number n^1.5, not n².
MOST_DESTINATIONS = 64
SAMPLE_A_PART = 400  # rows, enough to size a part to about 5%


def own(name: str) -> str:
    """The name of a working column, which no user's column has."""
    return f"\x1f{name}"


_TO, _TIE = own("to"), own("tie")


@dataclass(frozen=True)
class Parts:
    """`load` makes each part from its `inputs`. `sizes` are their rows when last stored.

    `capacity` is the number of rows that one part should have at most.
    """

    engine: Engine
    inputs: Sequence[Inputs]
    load: Callable[[list[Any]], Frame]
    sizes: Sequence[int]
    capacity: int

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def rows(self) -> int:
        return sum(self.sizes)

    def map(self, change: Callable[[Frame], Frame]) -> "Parts":
        """The parts as `change` makes them, anew each time they are used."""
        load = self.load
        return replace(self, load=lambda inputs: change(load(inputs)))

    def select(self, names: Iterable[str]) -> "Parts":
        names = list(dict.fromkeys(names))
        return self.map(lambda frame: frame.select(names))

    def only(self, number: int) -> "Parts":
        """One of the parts."""
        return replace(self, inputs=[self.inputs[number]], sizes=[self.sizes[number]])

    def each(self, ask: Callable[[Frame], Result], doing: str = "Counting") -> Iterator[Result]:
        """The answer for each part, in order."""
        load = self.load
        answers = self.engine.run(lambda _number, inputs: ask(load(inputs)), self.inputs)
        return shown(answers, doing, len(self))

    def whole(self, ask: Callable[[Frame], Result]) -> Result:
        """The answer for all rows together, which must be few but not none."""
        together = self._dealt(lambda frame, _number: {0: frame}, "Counting")
        (answer,) = together.each(ask)
        return answer

    def stored(self, doing: str = "Counting") -> "Parts":
        """The same parts, made once and kept. Empty ones are left out."""
        return self._dealt(lambda frame, number: {number: frame}, doing)

    def checked(self, change: Callable[[Frame], Frame], doing: str) -> "Parts":
        """The parts as `change` makes them, stored. If it refuses a row, the error says where."""
        above = [0, *accumulate(self.sizes)]

        def deal(frame: Frame, number: int) -> dict[int, Frame]:
            with counted_from(lambda: above[number]):
                return {number: change(frame)}

        return self._dealt(deal, doing)

    def by_column(self, names: Sequence[str]) -> "Parts":
        """A part for each of these columns, with all its rows."""

        def deal(frame: Frame, _number: int) -> dict[int, Frame]:
            return {place: frame[name].to_frame() for place, name in enumerate(names)}

        return self._dealt(deal, "Reading")

    def sample(self, rows: int, seed: int = 0) -> "Parts":
        """About this many rows, each with the same chance."""
        chance = rows / max(self.rows, 1)

        def draw(frame: Frame, number: int) -> dict[int, Frame]:
            return {0: frame.filter(dice(seed, number).random(frame.height) < chance)}

        return self._dealt(draw, "Sampling")

    def shuffled(self, route: Route, count: int, doing: str = "Moving rows") -> "Parts":
        """The rows in `count` new parts, less any that stay empty."""
        if min(count, len(self)) <= MOST_DESTINATIONS:
            return self._dealt(lambda frame, number: _split(*route(frame, number)), doing)
        # Rows go first to a part for their run of sources and their run of destinations.
        runs = math.isqrt(count)
        width, sources = math.ceil(count / runs), len(self)

        def towards(frame: Frame, number: int) -> dict[int, Frame]:
            frame, to = route(frame, number)
            midway = to // width * runs + number * runs // sources
            return _split(frame.with_columns(pl.Series(_TO, to)), midway)

        def onwards(frame: Frame, _number: int) -> dict[int, Frame]:
            return _split(frame.drop(_TO), frame[_TO].to_numpy())

        return self._dealt(towards, doing)._dealt(onwards, doing)

    def regrouped(self, keys: Sequence[str]) -> "Parts":
        """Parts in which rows that agree on `keys` lie together."""
        held = self.stored()
        count = math.ceil(held.rows / held.capacity)
        if len(held) <= 1:
            return held

        def by_hash(frame: Frame, _number: int) -> tuple[Frame, NDArray[np.integer]]:
            hashes = frame.select(keys).hash_rows(seed=1).to_numpy()
            return frame, (hashes % count).astype(np.int32)

        return held.shuffled(by_hash, count, "Counting")

    def null_count(self) -> Frame:
        """One row, with each column's number of blanks."""
        return pl.concat(self.each(Frame.null_count)).cast(pl.Int64).sum()

    def count_different(self, values: Callable[[Frame], pl.Series]) -> int:
        """How many different `values` all the rows have."""
        listed = self.map(lambda frame: values(frame).unique().to_frame("value"))
        return sum(listed.regrouped(["value"]).each(Frame.n_unique))

    def sorted(self, keys: Sequence[str], *, nulls_last: bool = True) -> "Parts":
        """The rows in order of `keys`, across all parts. A run of equal rows may span several."""
        count = math.ceil(self.rows / self.capacity)

        def ranked(frame: Frame) -> pl.Series:
            by = [*keys, *{_TIE}.intersection(frame.columns)]
            return frame.select(pl.arg_sort_by(by, nulls_last=nulls_last)).to_series()

        def with_ties(frame: Frame, number: int) -> Frame:
            ties = pl.Series(_TIE, dice(1, number).random(frame.height, np.float32))
            return frame.select(keys).with_columns(ties)

        def choose_borders(sample: Frame) -> Frame:
            sample = with_ties(sample, 0)
            return sample[ranked(sample).gather(np.arange(1, count) * sample.height // count)]

        def by_range(frame: Frame, number: int) -> tuple[Frame, NDArray[np.integer]]:
            order = ranked(pl.concat([with_ties(frame, number), borders])).to_numpy()
            to = np.empty(len(order), np.int32)
            to[order] = np.cumsum(order >= frame.height)
            return frame, to[: frame.height]

        if count <= 1:
            ranges = self._dealt(lambda frame, _number: {0: frame}, "Sorting")
        else:
            borders = self.select(keys).sample(SAMPLE_A_PART * count).whole(choose_borders)
            ranges = self.shuffled(by_range, count, "Sorting")
        return ranges.map(lambda frame: frame[ranked(frame)]).stored("Sorting")

    def frames(self) -> Iterator[Frame]:
        """The rows themselves, brought to this process a part at a time."""
        return self.each(lambda frame: frame, "Writing")

    def _dealt(self, deal: Callable[[Frame, int], dict[int, Frame]], doing: str) -> "Parts":
        load = self.load

        def work(number: int, inputs: list[Any]) -> Pieces:
            dealt = deal(load(inputs), number)
            return {to: (rows.height, pack(rows)) for to, rows in dealt.items() if rows.height}

        received: dict[int, list[Any]] = {}
        for pieces in shown(self.engine.hold(work, self.inputs), doing, len(self)):
            for to, piece in pieces.items():
                received.setdefault(to, []).append(piece)
        parts = [received[to] for to in sorted(received)]
        inputs = [[handle for _, handle in part] for part in parts]
        sizes = [sum(rows for rows, _ in part) for part in parts]
        return Parts(self.engine, inputs, unpack, sizes, self.capacity)


@contextmanager
def counted_from(rows_above: Callable[[], int]) -> Iterator[None]:
    """A part knows only its own row numbers, so an error that gives one says where they start."""
    try:
        yield
    except InputError as error:
        if not rows_above() or " row " not in error.cause:
            raise
        cause = f"{error.cause} Rows are counted here from data row {rows_above() + 1:,}."
        raise InputError(cause, error.next_step) from None


def dice(*seeds: int) -> np.random.Generator:
    """Chance that falls the same way when a lost part is made again. Never for privacy noise."""
    return np.random.default_rng([len(seeds), *seeds])


def shown(results: Iterable[Result], doing: str, total: int) -> Iterator[Result]:
    """`results`, with a progress bar."""
    with progress.task(doing, total) as advance:
        for result in results:
            yield result
            del result  # it may be large, and the next is about to be made
            advance(1)


def pack(frame: Frame) -> bytes:
    """Rows in Arrow's format. Only text gains enough from compression."""
    stream = io.BytesIO()
    frame.write_ipc(stream, compression="lz4" if pl.String in frame.dtypes else "uncompressed")
    return stream.getvalue()


def unpack(pieces: list[bytes]) -> Frame:
    """The rows of these pieces, in order. The list is emptied, to free them."""
    frames = []
    while pieces:
        frames.append(pl.read_ipc(pieces.pop()))
    return pl.concat(frames[::-1], rechunk=True)


def _split(frame: Frame, to: NDArray[np.integer]) -> dict[int, Frame]:
    order = np.argsort(to.astype(np.min_scalar_type(int(to.max(initial=0)))), kind="stable")
    sizes = np.bincount(to)
    ends = np.cumsum(sizes)
    return {int(at): frame[order[ends[at] - sizes[at] : ends[at]]] for at in np.flatnonzero(sizes)}
