"""`karakasa ring`: sign as one of a group, verify, and open."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from karakasa import ring as signatures
from karakasa.cli.options import JSON, OUTPUT
from karakasa.cli.parsing import Group, path
from karakasa.cli.terminal import finish, show
from karakasa.errors import CheckFailedError, InputError
from karakasa.files import check_outputs, read_bytes, write_file

if TYPE_CHECKING:
    from karakasa.ring.verifying import Verdict

MAX_PASSPHRASE_BYTES = 4096

ring = Group("ring", help="Prove that you are a member, but not which one.")

_FILE = click.argument("file", type=Path, help="The file that is signed.")
_KEYS = path(
    "--ring",
    "keys",
    required=True,
    metavar="KEYS",
    help="An authorized_keys file, or a folder of .pub files.",
)
_SCOPE = click.option("--scope", help="An occasion in which one member's signatures share a tag.")
_OPENER = path(
    "--opener", metavar="O.pub", help="Who can reveal the signer: a key from `karakasa keygen`."
)


@ring.command()
@_FILE
@_KEYS
@path("--key", required=True, metavar="PRIVATE_KEY", help="Your SSH private key.")
@OUTPUT
@_SCOPE
@_OPENER
@path("--passphrase-file", help="Read the key's passphrase here, and do not ask.")
@JSON
def sign(
    file: Path,
    keys: Path,
    key: Path,
    output: Path,
    scope: str | None,
    opener: Path | None,
    passphrase_file: Path | None,
    as_json: bool,
) -> None:
    """Sign a file as one of a ring of SSH keys."""
    members = signatures.Ring.of(keys)
    check_outputs(output, inputs=[file, key, opener, passphrase_file, *members.files])
    passphrase = partial(_passphrase, key, passphrase_file)
    signature = signatures.sign(file, members, key, scope, opener=opener, passphrase=passphrase)
    write_file(output, signature)
    notes = [f"Signed as one of {len(members):,} keys."]
    if scope:
        notes.append("Your other signatures in this scope and ring will show the same tag.")
    if opener:
        notes.append(f"Whoever holds the private key of {opener} can reveal that you signed.")
    fields = {"ring_size": len(members), "bytes": len(signature)}
    finish(as_json, lambda: fields, notes=notes, files=[output])


@ring.command()
@_FILE
@click.argument(
    "texts", type=Path, nargs=-1, required=True, metavar="SIG...", help="Files of signatures."
)
@_KEYS
@_SCOPE
@click.option("--threshold", type=int, metavar="T", help="Demand T distinct keys. Needs --scope.")
@_OPENER
@JSON
def verify(file: Path, texts: tuple[Path, ...], keys: Path, as_json: bool, **options: Any) -> None:
    """Check that members of a ring signed a file. Exits with 1 if any signature is bad."""
    try:
        verdict = signatures.verify(file, texts, keys, **options)
    except CheckFailedError as error:
        failure = {"valid": False, "error": str(error)}
        finish(as_json, lambda: failure)
        raise
    counts = {"signers": verdict.signers, "repeats": verdict.repeats}
    finish(
        as_json,
        lambda: {"valid": True, **vars(verdict), **counts},
        lambda: _show_verdict(verdict, options["opener"]),
    )


@ring.command("open")
@_FILE
@click.argument("signature", type=Path, metavar="SIG", help="A signature with an opener.")
@_KEYS
@path("--key", metavar="O.key", help="The opener's private key.")
@path("-o", "--output", help="Write a proof that others can check.")
@path("--proof", help="Check an opener's proof. Needs no key.")
@_SCOPE
@JSON
def open_(
    file: Path,
    signature: Path,
    keys: Path,
    key: Path | None,
    output: Path | None,
    proof: Path | None,
    scope: str | None,
    as_json: bool,
) -> None:
    """Reveal who made a signature: with the opener's key, or from the opener's proof."""
    members = signatures.Ring.of(keys)
    if key and not proof:
        check_outputs(output, inputs=[file, signature, key, *members.files])
        opening = signatures.open_signature(file, signature, members, key, scope)
    elif proof and not (key or output):
        opening = signatures.verify_opening(file, signature, members, proof, scope)
    else:
        raise InputError(
            "Opening takes either --key or --proof.",
            "The opener gives --key, and -o to write a proof. Others give only --proof.",
        )
    if output:
        write_file(output, opening.proof)
    signer = f"Signed by {opening.fingerprint} {opening.comment}"
    finish(
        as_json,
        lambda: {**vars(opening), "proof": output or proof},
        lambda: show(signer, f"Listed at {opening.place}"),
        files=[output],
        next_step=f"Anyone can check it with --proof {output} in place of --key.",
    )


def _passphrase(key: Path, file: Path | None) -> str | bytes:
    if file:
        return read_bytes(file, MAX_PASSPHRASE_BYTES).rstrip(b"\r\n")
    if not sys.stdin.isatty():
        raise InputError(
            f"{key} is protected by a passphrase, and there is no terminal to ask on.",
            "Give --passphrase-file, which may be /dev/stdin.",
        )
    from getpass import getpass

    return getpass(f"Passphrase for {key}: ")


def _show_verdict(verdict: "Verdict", opener: Path | None) -> None:
    for position, name in enumerate(verdict.names):
        show(f"{name}: valid, by one of {verdict.ring_size:,} keys")
        if verdict.tags:
            show(f"  tag {verdict.tags[position]}")
        if opening_key := verdict.openers[position]:
            show(f"  can be opened by the holder of {opener or f'opening_key {opening_key}'}")
    for positions in verdict.repeats:
        show(f"Repeat: one key made {' and '.join(verdict.names[at] for at in positions)}")
    if len(verdict.names) > 1 and verdict.tags:
        show(f"Distinct keys: {verdict.signers:,}")
    elif len(verdict.names) > 1:
        show("Without a scope, these may all be by one key.")
