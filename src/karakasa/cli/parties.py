"""What the commands that reach another party share: its options, and what is said at the end."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from karakasa.cli.parsing import gathered, path
from karakasa.cli.terminal import tell
from karakasa.files import PathLike

if TYPE_CHECKING:
    from karakasa.joint.link import Link
    from karakasa.joint.meeting import Outcome

ADDRESS = "HOST:PORT"

KEY = path("--key", required=True, metavar="MINE.key", help="Our private key, from `keygen`.")
TIMEOUT = click.option(
    "--timeout", default=120.0, metavar="SECONDS", help="Give up on a stalled side."
)


def _link(
    key: Path, peer: Path, listen: str | None, connect: str | None, timeout: float, wait: float
) -> "Link":
    from karakasa.joint.link import Link

    return Link(key, peer, listen, connect, timeout, wait)


LINK = gathered(
    "link",
    _link,
    KEY,
    path("--peer", required=True, metavar="THEIRS.pub", help="The other side's public key."),
    click.option("--listen", metavar=ADDRESS, help="Wait here."),
    click.option("--connect", metavar=ADDRESS, help="Call here."),
    TIMEOUT,
    click.option(
        "--wait",
        type=float,
        metavar="SECONDS",
        help="Give up on a side that has not come.  [default: 300 to connect]",
    ),
)


def inputs_of(link: "Link", *files: PathLike) -> list[PathLike]:
    """These files and the keys, none of which an output may replace."""
    return [*files, *(key for key in (link.key, link.peer) if isinstance(key, Path))]


def sign_off(outcome: "Outcome[Any]") -> None:
    """Tell what a joint task cost."""
    traffic = outcome.traffic
    tell(
        f"Took {outcome.seconds:.1f} s, {(traffic.sent + traffic.received) / 1e6:.1f} MB "
        f"and {traffic.round_trips} round trips."
    )
