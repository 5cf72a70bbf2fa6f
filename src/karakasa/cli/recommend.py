"""`karakasa recommend`: k-anonymous rating profiles, and what they cost a collaborative filter."""

from pathlib import Path

import click

from karakasa.cli.options import DATA, JSON, OPTIONAL_OUTPUT, REPORT, check_table_output
from karakasa.cli.sweep import FOLDS, KS, SEED, TOLERANCE, finish_curve
from karakasa.errors import InputError
from karakasa.tables.source import TableFile

_FOUND = "By default, found by header."


@click.command()
@click.option("--user", metavar="COLUMN", help=_FOUND)
@click.option("--item", metavar="COLUMN", help=_FOUND)
@click.option("--rating", metavar="COLUMN", help=_FOUND)
@KS
@OPTIONAL_OUTPUT
@TOLERANCE
@FOLDS
@SEED
@REPORT
@JSON
@DATA
def recommend(
    data: TableFile,
    k: list[int] | None,
    output: Path | None,
    tolerance: float,
    folds: int | None,
    seed: int | None,
    report: Path | None,
    as_json: bool,
    **columns: str | None,
) -> None:
    """Measure a recommender's error against k. With -o, release rating profiles at one k."""
    from karakasa.anonymity.ratings.release import release_profiles
    from karakasa.anonymity.ratings.table import read_ratings
    from karakasa.anonymity.settings import DEFAULT_K
    from karakasa.studies.curves import Question
    from karakasa.studies.recommendation import rating_curve
    from karakasa.tables.manifest import manifest_path

    question = Question.of(k or (DEFAULT_K if output else None), tolerance)
    check_table_output(output, output and manifest_path(output), report, inputs=[data])
    if output and len(question.ks) > 1:
        raise InputError("-o writes one release, and -k names several.", "Choose one k.")
    ratings = read_ratings(data, **columns)
    curve = rating_curve(ratings, question, folds, seed)
    if not output:
        return finish_curve(curve, report, [data], as_json)

    profiles = release_profiles(ratings, question.ks[0], seed)
    profiles.save(output)
    about = profiles.manifest
    notes = [
        *profiles.notes[len(ratings.notes) :],
        f"Checked k = {about.k}: {about.profiles:,} profiles stand for {about.users:,} users.",
    ]
    files = [output, manifest_path(output)]
    return finish_curve(
        curve, report, [data], as_json, notes=notes, files=files, release=about.model_dump()
    )
