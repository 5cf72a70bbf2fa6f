"""The key manager's service. It holds seeds and never labels chosen, so it never sees an answer."""

import hashlib
import hmac
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from karakasa import progress
from karakasa.crypto.blocks import Blocks, TweakedHash, parts
from karakasa.crypto.channel import Channel, PeerError
from karakasa.crypto.identity import Identity
from karakasa.crypto.pairing import Listener
from karakasa.errors import CheckFailedError, InputError, KarakasaError, OutputError
from karakasa.files import PathLike
from karakasa.survey.creating import LEDGER_FILE, SURVEY_FILE
from karakasa.survey.gates import Garbler, Shares, reuse_memory
from karakasa.survey.invitations import INVITATION_BYTES, invitation
from karakasa.survey.labels import Seeds
from karakasa.survey.ledger import Integers, Ledger
from karakasa.survey.messages import (
    ENVELOPES_AT_ONCE,
    MAX_STEP_BYTES,
    UNSEALED_AT_ONCE,
    Ask,
    Offer,
    Step,
    Verdict,
    checked_at_once,
)
from karakasa.survey.queries import Prepared
from karakasa.survey.sealing import BLOCK, ENVELOPE_BYTES
from karakasa.survey.terms import MILLION, Survey
from karakasa.threads import in_threads

MAX_CALLS = 8
_POLL_SECONDS = 0.1
_OPENED = np.dtype([("verdict", "u1"), ("number", "<u4"), ("seed", "<u8", 2)])


class Service:
    """Listens from the moment it is made, at `address`. Port 0 picks a free port.

    `run` serves in this thread until interrupted. In a `with` block it serves in the background.
    `state` is the folder of the ledger's witness, by default the user's state directory.
    """

    def __init__(
        self,
        folder: PathLike,
        *,
        key: Identity | PathLike,
        listen: str,
        state: PathLike | None = None,
    ) -> None:
        self.survey = Survey.load(Path(folder, SURVEY_FILE))
        self._identity = self.survey.key_of("manager", key)
        self._ledger = Ledger(Path(folder, LEDGER_FILE), self.survey, state)
        self._listener = Listener(listen, self._identity, [self.survey.analyst])
        self.address = str(self._listener.address)
        self._opened: dict[bytes, bytes] = {}  # seeds stay in memory, and are never written
        self._free_lines = threading.Semaphore(MAX_CALLS)
        self._stopping = threading.Event()
        self._background = threading.Thread(target=self.run, daemon=True)
        reuse_memory()

    def run(self) -> None:
        """Take calls, each in a thread of its own. Stopping at any moment loses nothing."""
        with self._listener:
            while not self._stopping.is_set():
                with suppress(PeerError):  # nobody called
                    channel = self._listener.accept(_POLL_SECONDS)
                    threading.Thread(target=self._attend, args=[channel], daemon=True).start()

    def __enter__(self) -> Self:
        self._background.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._background.join()

    def _attend(self, channel: Channel) -> None:
        with channel:
            if not self._free_lines.acquire(blocking=False):
                channel.refuse(f"It is serving {MAX_CALLS} queries already. Ask again later.")
                return
            try:
                self._converse(channel)
            except OutputError as error:  # only the manager can mend it, and it names their files
                progress.announce(f"A query ended early. {error}")
                channel.refuse("Its ledger cannot be used. Ask again when it has mended that.")
            except KarakasaError as error:
                progress.announce(f"A query ended early. {error.cause}")
                channel.refuse(str(error))
            finally:
                self._free_lines.release()

    def _converse(self, channel: Channel) -> None:
        numbers, seeds = self._admit(channel)
        unchecked = seeds[channel.receive_array((len(seeds),), np.uint8) > 0]
        for part in parts(len(unchecked), checked_at_once(self.survey.wiring)):
            channel.send(Seeds(self.survey, unchecked[part]).checks())
        kept = channel.receive_array((len(seeds),), np.uint8) > 0
        numbers, seeds, ask = numbers[kept], seeds[kept], channel.receive_record(Ask)
        grant, verdicts = self._ledger.charge(numbers, Seeds(self.survey, seeds).marks(), ask)
        seeds = seeds[verdicts == Verdict.ACCEPTED]
        progress.announce(
            f"Charged epsilon {grant.charged / MILLION:g} to each of {len(seeds):,} people; "
            f"{grant.left / MILLION:g} is left."
        )
        channel.send_record(grant)
        channel.send(verdicts)
        number = 0
        while (step := channel.receive_record(Step, MAX_STEP_BYTES)).query:
            prepared = step.query.prepare(self.survey.wiring)
            digest = hashlib.sha256(step.query.model_dump_json().encode()).digest()
            draw = partial(prepared.draw, step.cost, os.urandom)
            noise = self._ledger.noise(grant.token, number, digest, step.cost, draw)
            word = prepared.word(step.word_bytes)
            self._garble(channel, prepared, seeds, (-noise).astype(word))
            number += 1

    def _admit(self, channel: Channel) -> tuple[Integers, Blocks]:
        """The invitation numbers and seeds of those envelopes that are in order."""
        offer = channel.receive_record(Offer)
        if offer.survey != self.survey.digest.hex():
            raise InputError("It serves another survey file.", "Check the address and the file.")
        opened = [np.zeros(0, _OPENED)]
        for part in parts(offer.records, ENVELOPES_AT_ONCE):
            envelopes = channel.receive_array((part.stop - part.start,), f"V{ENVELOPE_BYTES}")
            found = np.frombuffer(self._open_all(envelopes.tolist()), _OPENED)
            channel.send(found["verdict"])
            opened.append(found[found["verdict"] == Verdict.ACCEPTED])
        admitted = np.concatenate(opened)
        return admitted["number"].astype(np.int64), admitted["seed"].copy()

    def _open_all(self, envelopes: Sequence[bytes]) -> bytes:
        with suppress(KeyError):
            return b"".join(map(self._opened.__getitem__, envelopes))
        pieces = parts(len(envelopes), UNSEALED_AT_ONCE)
        return b"".join(in_threads(lambda p: b"".join(map(self._open, envelopes[p])), pieces))

    def _open(self, envelope: bytes) -> bytes:
        """An envelope as a row of `_OPENED`."""
        if known := self._opened.get(envelope):
            return known
        try:
            content = self._identity.unseal(envelope)
        except CheckFailedError:
            return bytes([Verdict.MALFORMED]).ljust(_OPENED.itemsize)
        shown, number = content[:INVITATION_BYTES], int.from_bytes(content[:4], "little")
        genuine = hmac.compare_digest(shown, invitation(self._ledger.secret, number))
        if not genuine or number >= self.survey.invited:
            return bytes([Verdict.INVENTED]).ljust(_OPENED.itemsize)
        opened = bytes([Verdict.ACCEPTED]) + content[:4] + content[INVITATION_BYTES:]
        if len(self._opened) < 2 * self.survey.invited:
            self._opened[envelope] = opened
        return opened

    def _garble(self, channel: Channel, prepared: Prepared, seeds: Blocks, release: Shares) -> None:
        """Send each person's tables under a fresh key, then `release` plus the masks' sum."""
        key, word = os.urandom(BLOCK), release.dtype.type
        channel.send(key)
        hash = TweakedHash(key)
        for part in parts(len(seeds), prepared.people_at_once):
            side = Garbler(channel, hash, word, Seeds(self.survey, seeds[part]))
            release += prepared.circuit.run(side)
        channel.send(release)
