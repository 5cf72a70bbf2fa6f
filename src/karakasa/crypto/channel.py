"""Whole messages over a TLS connection, bounded in size and in time. See `pairing` to open one."""

import math
import selectors
import ssl
import struct
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NoReturn, Self, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray
from pydantic import BaseModel, ValidationError

from karakasa.crypto.identity import PublicIdentity
from karakasa.errors import KarakasaError

MAX_FRAME_BYTES = 128 << 20
MAX_RECORD_BYTES = 4 << 20
MAX_REFUSAL_BYTES = 4096
TIMEOUT_SECONDS = 120.0

HEADER = struct.Struct(">BI")  # kind, length
DATA, REFUSAL = 1, 2
_PROGRESS_BYTES = 256 << 10  # moving this much restarts the clock, so a trickle cannot hold us
_LINGER_SECONDS = 1.0
_SAME_VERSION = "Check that both sides run the same version of Karakasa."

Model = TypeVar("Model", bound=BaseModel)


class PeerError(KarakasaError):
    """The other side could not be reached, went away, or did not follow the protocol."""


class RefusedError(PeerError):
    """The other side stopped on purpose, and said why."""


@dataclass
class Traffic:
    """Bytes of frames each way, and how often we waited for a message after sending one."""

    sent: int = 0
    received: int = 0
    round_trips: int = 0


def take_frame(buffer: bytearray, limit: int) -> bytes | None:
    """Remove and return the first message, or None if it is incomplete.

    A frame that is too long is refused from its header, before its body is awaited.
    """
    if len(buffer) < HEADER.size:
        return None
    kind, length = HEADER.unpack_from(buffer)
    if kind not in (DATA, REFUSAL):
        raise PeerError("The other side sent something that is not a message.", _SAME_VERSION)
    allowed = min(limit, MAX_FRAME_BYTES) if kind == DATA else MAX_REFUSAL_BYTES
    if length > allowed:
        raise PeerError(
            f"The other side announced {length:,} bytes where at most {allowed:,} belong.",
            _SAME_VERSION,
        )
    end = HEADER.size + length
    if len(buffer) < end:
        return None
    body = bytes(memoryview(buffer)[HEADER.size : end])
    del buffer[:end]
    if kind == REFUSAL:
        raise RefusedError(f"The other side stopped: {body.decode(errors='replace')}")
    return body


class Channel:
    """A connection to `peer`, for use by one thread at a time.

    Both sides may send at once: while a send is blocked, up to one largest frame is read ahead.
    """

    def __init__(self, connection: ssl.SSLSocket, peer: PublicIdentity, timeout: float) -> None:
        self.peer = peer
        self.timeout = timeout
        self.traffic = Traffic()
        self._connection = connection
        self._connection.setblocking(False)
        self._selector = selectors.DefaultSelector()
        self._selector.register(connection, selectors.EVENT_READ)
        self._inbox = bytearray()
        self._ended = False
        self._sent_last = False
        self._restart_clock()

    def send(self, message: bytes | NDArray[Any]) -> None:
        """Send bytes, or the raw content of an array, as one frame."""
        body = memoryview(message if isinstance(message, bytes) else message.ravel().data)
        if body.nbytes > MAX_FRAME_BYTES:
            raise ValueError(f"a frame holds at most {MAX_FRAME_BYTES:,} bytes")
        self._send_frame(DATA, body)

    def receive(self, limit: int) -> bytes:
        """The next message, which may be at most `limit` bytes long."""
        self.traffic.round_trips += self._sent_last
        self._sent_last = False
        self._restart_clock()
        while (message := take_frame(self._inbox, limit)) is None:
            if self._ended:
                raise _gone()
            if not self._read():
                self._wait(selectors.EVENT_READ)
        self.traffic.received += HEADER.size + len(message)
        return message

    def receive_exactly(self, size: int) -> bytes:
        """The next message, whose length both sides know."""
        message = self.receive(size)
        if len(message) != size:
            raise PeerError(
                f"The other side sent {len(message):,} bytes where {size:,} belong.", _SAME_VERSION
            )
        return message

    def receive_array(self, shape: tuple[int, ...], dtype: DTypeLike = np.uint64) -> NDArray[Any]:
        """The next message as a read-only array."""
        message = self.receive_exactly(math.prod(shape) * np.dtype(dtype).itemsize)
        return np.frombuffer(message, dtype).reshape(shape)

    def send_record(self, record: BaseModel) -> None:
        """Send a record as JSON."""
        self.send(record.model_dump_json().encode())

    def receive_record(self, model: type[Model], limit: int = MAX_RECORD_BYTES) -> Model:
        """The next message, validated as a `model`."""
        try:
            return model.model_validate_json(self.receive(limit))
        except ValidationError:
            raise PeerError("The other side sent a malformed message.", _SAME_VERSION) from None

    def refuse(self, reason: str) -> None:
        """Make the other side's next receive raise `RefusedError`. Give nothing private."""
        self.timeout = min(self.timeout, _LINGER_SECONDS)
        with suppress(PeerError):
            self._send_frame(REFUSAL, memoryview(reason.encode()[:MAX_REFUSAL_BYTES]))
            # Closing with unread data resets the connection, which could destroy the refusal.
            deadline = time.monotonic() + _LINGER_SECONDS
            while not self._ended and time.monotonic() < deadline:
                self._inbox.clear()
                if not self._read():
                    self._wait(selectors.EVENT_READ)

    def close(self) -> None:
        """End the connection."""
        self._selector.close()
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send_frame(self, kind: int, body: memoryview) -> None:
        rest = memoryview(b"".join([HEADER.pack(kind, body.nbytes), body]))
        self.traffic.sent += len(rest)
        self._sent_last = True
        self._restart_clock()
        while rest:
            try:
                written = self._connection.send(rest)
            except (ssl.SSLWantWriteError, ssl.SSLWantReadError):
                self._read_ahead()
                continue
            except OSError:
                self._raise_last_words()
            rest = rest[written:]
            self._note_progress(written)

    def _read_ahead(self) -> None:
        """Wait for room to write, reading meanwhile so that the other side's send can finish."""
        if self._ended or len(self._inbox) >= HEADER.size + MAX_FRAME_BYTES:
            self._wait(selectors.EVENT_WRITE)
        elif not self._read():
            self._wait(selectors.EVENT_READ | selectors.EVENT_WRITE)

    def _raise_last_words(self) -> NoReturn:
        """The connection broke. Raise the refusal that came before, if one did."""
        while not self._ended and len(self._inbox) < MAX_FRAME_BYTES and self._read():
            pass
        while take_frame(self._inbox, MAX_FRAME_BYTES) is not None:
            pass
        raise _gone() from None

    def _read(self) -> bool:
        """Take what has arrived, and say whether anything had, be it the end."""
        try:
            piece = self._connection.recv(1 << 14)
        except (ssl.SSLWantReadError, ssl.SSLWantWriteError):
            return False
        except OSError:
            piece = b""
        self._ended = not piece
        self._inbox += piece
        self._note_progress(len(piece))
        return True

    def _wait(self, events: int) -> None:
        self._selector.modify(self._connection, events)
        remaining = self._deadline - time.monotonic()
        if remaining <= 0 or not self._selector.select(remaining):
            raise PeerError(
                f"The other side has stalled for {self.timeout:g} seconds.",
                "Check that it is still running. On a slow machine or line, raise the timeout.",
            )

    def _note_progress(self, size: int) -> None:
        self._moved += size
        if self._moved >= _PROGRESS_BYTES:
            self._restart_clock()

    def _restart_clock(self) -> None:
        self._moved = 0
        self._deadline = time.monotonic() + self.timeout


def _gone() -> PeerError:
    return PeerError(
        "The other side closed the connection before the work was done.",
        "Ask what its last message was, then start both sides again.",
    )
