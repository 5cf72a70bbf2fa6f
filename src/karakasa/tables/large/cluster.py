"""Parts on a Dask cluster. They stay on its workers, which make lost ones again."""

import ipaddress
import socket
import sys
import time
import uuid
import weakref
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any
from urllib.parse import urlsplit

import polars as pl

from karakasa.errors import InputError, KarakasaError
from karakasa.tables.large.engine import Inputs, Pieces, Result, Work

PATIENCE = 60  # seconds that a cluster may be without any worker
DEFAULT_PORT = 8786
_USE_TLS = (
    "Workers exchange raw records, so start the cluster with TLS, set "
    "DASK_DISTRIBUTED__COMM__TLS__CA_FILE, __CLIENT__CERT and __CLIENT__KEY, and give a tls:// "
    "address."
)


class ClusterError(KarakasaError):
    """The cluster could not be reached, or could not finish."""


class DaskEngine:
    """An `Engine` whose work is done by a cluster's workers."""

    remote = True

    def __init__(self, cluster: Any) -> None:
        """`cluster` is a scheduler's address, or a `distributed.Client`."""
        if isinstance(cluster, str):
            self.client = _connect(cluster)
            weakref.finalize(self, self.client.close)
        elif hasattr(cluster, "scheduler_info"):
            self.client = cluster
        else:
            raise InputError("cluster must be an address or a Dask client.", "Try tls://HOST:8786.")
        require_private(self.client.scheduler.address, "The scheduler")
        self._placing: dict[str, Any] = {}
        self._workers()
        if set(self.client.run(_versions).values()) != {_versions()}:
            raise ClusterError(
                "The workers and this machine have different versions of Karakasa, Polars or "
                "Python.",
                "Install the same ones everywhere.",
            )

    def task_bytes(self) -> int | None:
        """What one task may use: half of the smallest worker's memory for each of its threads."""
        workers = self._workers().values()
        shares = [one["memory_limit"] // one["nthreads"] for one in workers if one["memory_limit"]]
        return min(shares) // 2 if shares else None

    def run(self, work: Work[Result], parts: Sequence[Inputs]) -> Iterator[Result]:
        waiting = self._submit(work, parts)[::-1]
        while waiting:
            yield self._result(waiting.pop())

    def hold(self, work: Work[Pieces], parts: Sequence[Inputs]) -> Iterator[Pieces]:
        made = self._submit(work, parts)
        waiting = list(zip(made, self.client.map(_sizes, made, **self._placing), strict=True))[::-1]
        del made
        while waiting:
            pieces, sizes = waiting.pop()
            yield {
                to: (rows, self.client.submit(_piece, pieces, to, **self._placing))
                for to, rows in self._result(sizes).items()
            }

    def _submit(self, work: Work[Any], parts: Sequence[Inputs]) -> list[Any]:
        from distributed.protocol.pickle import dumps

        workers = self._workers()
        # Without TLS, a worker that joins later from another address must get no task.
        hosts = {urlsplit(address).hostname for address in workers}
        encrypted = all(address.startswith("tls://") for address in workers)
        self._placing = {
            "pure": False,
            "workers": None if encrypted else sorted(filter(None, hosts)),
        }
        # A stage's work may hold large hierarchies, so it is sent once. As a task, and not as
        # scattered data, it outlives a worker's death.
        stage = uuid.uuid4().hex
        packed = self.client.submit(bytes, dumps(work), key=f"work-{stage}", **self._placing)
        return [
            self.client.submit(
                _attempt, packed, number, *inputs, key=f"karakasa-{stage}-{number}", **self._placing
            )
            for number, inputs in enumerate(parts)
        ]

    def _result(self, future: Any) -> Any:
        from distributed import KilledWorker

        while True:
            try:
                result = future.result(timeout=5)
                break
            except TimeoutError:
                self._workers()
            except KilledWorker:
                raise ClusterError(
                    "Several workers died on the same part of the table.",
                    "Give them more memory, or lower --memory.",
                ) from None
            except Exception as error:
                if self.client.status == "running" and not future.cancelled():
                    raise
                raise _lost() from error
        if isinstance(result, Exception):
            raise result
        return result

    def _workers(self) -> dict[str, dict[str, Any]]:
        """The workers by address, once there is one. All must be safe to send records to."""
        deadline = time.monotonic() + PATIENCE
        while True:
            if self.client.status != "running":
                raise _lost()
            workers: dict[str, Any] = self.client.scheduler_info(n_workers=-1).get("workers", {})
            for address in workers:
                require_private(address, "A worker")
            if workers:
                return workers
            if time.monotonic() > deadline:
                raise ClusterError("The cluster has no workers.", "Start some with `dask worker`.")
            time.sleep(0.2)


def require_private(address: str, who: str) -> str:
    """Refuse an address that neither uses TLS nor resolves to loopback alone.

    Gives the address to connect to, in which a name that was judged is replaced by what it meant.
    """
    try:
        place = urlsplit(address if "://" in address else f"tcp://{address}")
        if place.scheme in ("tls", "inproc"):
            return address
        found = socket.getaddrinfo(place.hostname or "", place.port, type=socket.SOCK_STREAM)
    except (OSError, ValueError):
        raise InputError(
            f"{address} is not the address of a known machine.", "Write it as tls://HOST:PORT."
        ) from None
    hosts = sorted((ipaddress.ip_address(entry[4][0]) for entry in found), key=lambda h: h.version)
    if not all(host.is_loopback for host in hosts):
        raise InputError(f"{who} at {address} is not on loopback, and does not use TLS.", _USE_TLS)
    host = str(hosts[0]) if hosts[0].version == 4 else f"[{hosts[0]}]"
    return f"{place.scheme}://{host}:{place.port or DEFAULT_PORT}"


def _connect(address: str) -> Any:
    judged = require_private(address, "The scheduler")
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "--cluster needs the dask extra.", "Install it: pip install 'karakasa[dask]'"
        ) from None
    try:
        return Client(judged, set_as_default=False)
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        check = _USE_TLS if judged.startswith("tls") else "Check that `dask scheduler` runs there."
        reason = str(error).splitlines()[0].rstrip(".") if str(error) else type(error).__name__
        raise ClusterError(f"Cannot connect to {address}: {reason}.", check) from None


def _lost() -> ClusterError:
    return ClusterError("The connection to the scheduler was lost.", "Run the command again.")


def _versions() -> tuple[object, ...]:
    from importlib.metadata import version

    return version("karakasa"), pl.__version__, sys.version_info[:2]


def _attempt(packed: bytes, number: int, *inputs: Any) -> Any:
    """An error is returned, not raised: Dask would log the task's arguments, which are records."""
    from distributed.protocol.pickle import loads

    try:
        return loads(packed)(number, list(inputs))
    except Exception as error:
        return error.with_traceback(None)


def _sizes(pieces: Pieces | Exception) -> dict[int, int] | Exception:
    if isinstance(pieces, Exception):
        return pieces
    return dict(zip(pieces, map(itemgetter(0), pieces.values()), strict=True))


def _piece(pieces: Pieces | Exception, to: int) -> bytes:
    # If making a lost part again failed, its reader is given no bytes, and fails in its turn.
    return b"" if isinstance(pieces, Exception) else bytes(pieces[to][1])
