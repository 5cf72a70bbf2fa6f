"""The analyst's side of one call: offer the records, pay once, and then run queries."""

import hashlib
import hmac
import json
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from karakasa import progress
from karakasa.crypto.blocks import Streams, TweakedHash, parts
from karakasa.crypto.channel import Channel, PeerError
from karakasa.crypto.identity import Identity
from karakasa.randomness.integers import Entropy
from karakasa.survey.batch import Batch
from karakasa.survey.gates import Evaluator, reuse_memory
from karakasa.survey.labels import Letters
from karakasa.survey.messages import (
    ENVELOPES_AT_ONCE,
    Ask,
    Grant,
    Offer,
    Step,
    Verdict,
    checked_at_once,
)
from karakasa.survey.queries import Query
from karakasa.survey.sealing import BLOCK
from karakasa.survey.terms import Survey

Floats = NDArray[np.float64]


class Inquiry:
    """`rows` are the records still in the batch, and `rejected` counts the others by reason."""

    def __init__(self, channel: Channel, survey: Survey, batch: Batch, key: Identity) -> None:
        self._channel, self._batch, self._key = channel, batch, key
        self.survey, self.rows = survey, batch.order
        self.rejected = {verdict.name.lower(): 0 for verdict in Verdict if verdict}
        self.rejected["malformed"] = batch.malformed
        self._token, self._steps, self._finished = "", 0, False
        reuse_memory()

    def offer(self) -> None:
        """Show the envelopes, and drop each record that is malformed or has no true invitation."""
        channel, batch = self._channel, self._batch
        channel.send_record(Offer(survey=self.survey.digest.hex(), records=len(self.rows)))
        verdicts = np.empty(len(self.rows), np.uint8)
        with progress.task("Opening the records", len(self.rows)) as advance:
            for part in parts(len(self.rows), ENVELOPES_AT_ONCE):
                channel.send(batch.envelopes[self.rows[part]])
                batch.unseal(self.rows[part])  # while the manager opens the envelopes
                verdicts[part] = channel.receive_array(verdicts[part].shape, np.uint8)
                advance(part.stop - part.start)
        self._keep(verdicts)
        channel.send(~batch.checked[self.rows])
        unchecked, wiring = self.rows[~batch.checked[self.rows]], self.survey.wiring
        with progress.task("Checking the records", len(unchecked)) as advance:
            for part in parts(len(unchecked), checked_at_once(wiring)):
                letters = Letters(self.survey, batch.letters, unchecked[part])
                checks = channel.receive_array((len(letters), wiring.slots, 2))
                batch.checked[unchecked[part]] = letters.well_formed(checks)
                advance(len(letters))
        channel.send(batch.checked[self.rows])
        self._keep(np.where(batch.checked[self.rows], 0, Verdict.MALFORMED).astype(np.uint8))

    def pay(self, plan: object, cost: int) -> Grant:
        """Pay for all the queries to come. The same `plan`, cost and batch are paid for once."""
        digest = hashlib.sha256(json.dumps(plan).encode()).hexdigest()
        self._channel.send_record(Ask(plan=digest, cost=cost, asks_seen=self._batch.asks_seen))
        grant = self._channel.receive_record(Grant)
        self._keep(self._channel.receive_array(self.rows.shape, np.uint8))
        self._token, self._batch.asks_seen = grant.token, grant.asks
        return grant

    def run(
        self, query: Query, cost: int, *, steers: bool = False, most: int | None = None
    ) -> tuple[Floats, Floats]:
        """A query's noisy outputs, and the variance of the noise in each. No count is over `most`.

        The manager knows its own noise and sees the queries that follow. So a result that `steers`
        them gets as much noise again, which only the analyst knows. Any other result ends the
        call before it is looked at, since the time spent on it could also tell.
        """
        channel, prepared = self._channel, query.prepare(self.survey.wiring)
        circuit, variances = prepared.circuit, prepared.variances(cost)
        most = len(self.rows) if most is None else most
        size = prepared.word_bytes(most, cost)
        channel.send_record(Step(query=query, cost=cost, word_bytes=size))
        hash, word = TweakedHash(channel.receive_exactly(BLOCK)), prepared.word(size)
        sums = np.zeros(len(variances), word)
        with progress.task("Counting under encryption", len(self.rows)) as advance:
            for part in parts(len(self.rows), prepared.people_at_once):
                letters = Letters(self.survey, self._batch.letters, self.rows[part])
                sums += circuit.run(Evaluator(channel, hash, word, letters))
                advance(len(letters))
        sums -= channel.receive_array(sums.shape, word)
        if not steers:
            self.finish()
        middle = most // 2  # a word holds as much below this as above
        outputs = (sums - middle).view(f"i{size}").astype(np.float64) + middle
        self._steps += 1
        if steers:
            return outputs + prepared.draw(cost, self._own_entropy()), 2 * variances
        return outputs, variances

    def finish(self) -> None:
        """Hang up, unless that is done."""
        if not self._finished:
            self._finished = True
            with self._channel, suppress(PeerError):  # the result is ours already
                self._channel.send_record(Step())

    def _keep(self, verdicts: NDArray[np.uint8]) -> None:
        for name in self.rejected:
            self.rejected[name] += int(np.count_nonzero(verdicts == Verdict[name.upper()]))
        self.rows = self.rows[verdicts == Verdict.ACCEPTED]

    def _own_entropy(self) -> Entropy:
        """A secret stream that is the same for this step of every repeat, and for no other."""
        step = f"{self.survey.id} {self._token} {self._steps}".encode()
        seed = hmac.digest(self._key.derive("survey steering"), step, "sha256")[:BLOCK]
        stream = Streams(np.frombuffer(seed, np.uint64))
        return lambda size: stream.take(size // 8 + 1).tobytes()[:size]
