"""Starting a survey: the key manager's folder."""

import os
import secrets
from pathlib import Path

from karakasa import progress
from karakasa.crypto.identity import PublicIdentity
from karakasa.errors import InputError, OutputError
from karakasa.files import PathLike, atomic_path
from karakasa.survey.invitations import invitation, to_code
from karakasa.survey.ledger import start_ledger
from karakasa.survey.terms import MAX_INVITED, Survey, millionths
from karakasa.tables.schema import SchemaLike, read_schema

SURVEY_FILE, INVITATIONS_FILE, LEDGER_FILE = "survey.toml", "invitations.txt", "ledger.sqlite"


def create(
    schema: SchemaLike,
    *,
    manager: PublicIdentity | PathLike,
    analyst: PublicIdentity | PathLike,
    invite: int,
    epsilon: float,
    min_batch: int = 100,
    output: PathLike,
) -> Survey:
    """Write the public survey file, the invitations and an empty ledger to the folder `output`.

    `epsilon` is each person's budget for the life of the survey. No survey is ever replaced.
    """
    millionths(epsilon)
    if not 2 <= min_batch <= invite <= MAX_INVITED:
        raise InputError(
            f"--invite {invite} does not go with --min-batch {min_batch}.",
            f"A batch is at least 2, and at most the number invited, up to {MAX_INVITED:,}.",
        )
    fields = {
        "id": secrets.token_hex(16),
        "invited": invite,
        "epsilon": epsilon,
        "min_batch": min_batch,
        "manager": PublicIdentity.of(manager),
        "analyst": PublicIdentity.of(analyst),
        "columns": read_schema(schema).columns,
    }
    survey, secret = Survey.from_fields(fields, "What was asked for"), secrets.token_bytes(32)
    folder = _new_folder(Path(output))
    with (
        progress.task("Making the invitations"),
        atomic_path(folder / SURVEY_FILE) as public,
        atomic_path(folder / INVITATIONS_FILE, private=True) as codes,
        atomic_path(folder / LEDGER_FILE, private=True) as ledger,
    ):
        public.write_text(survey.to_text(), "utf-8")
        with codes.open("w", encoding="ascii") as stream:
            stream.writelines(f"{to_code(survey, invitation(secret, n))}\n" for n in range(invite))
        start_ledger(ledger, survey, secret)
    return survey


def _new_folder(folder: Path) -> Path:
    for name in (SURVEY_FILE, INVITATIONS_FILE, LEDGER_FILE):
        if os.path.lexists(folder / name):
            raise OutputError(
                f"{folder / name} exists, and a survey is never replaced.", "Choose another folder."
            )
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise OutputError(
            f"Cannot make the folder {folder}: {error.strerror}.", "Choose another."
        ) from None
    return folder
