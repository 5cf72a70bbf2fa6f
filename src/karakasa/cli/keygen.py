"""`karakasa keygen`."""

from pathlib import Path

import click

from karakasa.cli.options import JSON
from karakasa.cli.terminal import finish, show


@click.command()
@click.argument("name", help="Writes NAME.key and NAME.pub.")
@JSON
def keygen(name: str, as_json: bool) -> None:
    """Make a key pair for joint mining, a survey or opening ring signatures."""
    from karakasa.crypto import identity

    fingerprint = identity.keygen(name).public.fingerprint
    key, public = Path(f"{name}.key"), Path(f"{name}.pub")
    finish(
        as_json,
        lambda: {"key": key, "public": public, "fingerprint": fingerprint},
        lambda: show(
            f"{key} is secret, and stays on this machine.",
            f"{public} is the file to send. Its fingerprint is {fingerprint}.",
        ),
        files=[key, public],
    )
