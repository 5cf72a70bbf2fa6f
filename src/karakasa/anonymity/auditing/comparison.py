"""A release beside its source, as only the data holder can see them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from karakasa.anonymity.auditing import risk
from karakasa.anonymity.auditing.classes import Classes, Codes, number_rows
from karakasa.anonymity.auditing.linkage import Linkage, link
from karakasa.anonymity.auditing.meanings import members_in_release
from karakasa.anonymity.auditing.measures import Measures, measure_classes
from karakasa.anonymity.plan import Role
from karakasa.anonymity.release import Release
from karakasa.anonymity.subjects import band_edges, subjects_of
from karakasa.tables.kinds.strays import measured


@dataclass(frozen=True)
class Side:
    """The source or the release. Diversity counts bands, as the promise does."""

    measures: Measures
    risk: risk.Risk


@dataclass(frozen=True)
class Comparison:
    """`causes` are those of the source's risk.

    `with_unchanged` is the release's risk if the columns released unchanged are known too.
    """

    before: Side
    after: Side
    with_unchanged: risk.Risk
    causes: tuple[risk.Cause, ...]
    linkage: Linkage


def compare(release: Release, threshold: float) -> Comparison:
    """Measure both tables and attack the release. `before` depends on the roles alone."""
    risk.check_chance("threshold", threshold)
    manifest, review = release.manifest, release.review
    quasi, rows = manifest.quasi, review.source_rows
    unchanged = [name for name in (*manifest.sensitive, manifest.target) if name]
    guarded = [name for name in quasi if review.decisions[name].role is Role.GUARDED]
    l = manifest.promise.l
    values = pl.DataFrame([measured(review.original[name]) for name in (*unchanged, *guarded)])
    secrets = subjects_of(values, None, {one.name: band_edges(one, l) for one in values}).secrets

    def side(classes: Classes, rows: Codes) -> Side:
        columns = [one.gather(rows) for one in values]
        bands = {secret.name: secret.bands[rows].astype(np.int64) for secret in secrets}
        measures = measure_classes(classes, columns, l=l, bands=bands)
        return Side(measures, risk.risk_of(measures.sizes, threshold))

    owners = None if review.person is None else review.person.astype(np.int64)
    kept_owners = None if owners is None else np.unique(owners[rows], return_inverse=True)[1]
    source = Classes.from_codes(number_rows(release.source.frame, quasi), owners)
    released = Classes.from_codes(number_rows(release.frame, quasi), kept_owners)
    everything = number_rows(release.frame, [*quasi, *unchanged, *manifest.keep])
    return Comparison(
        before=side(source, np.arange(review.original.height)),
        after=side(released, rows),
        with_unchanged=risk.risk_of(Classes.from_codes(everything, kept_owners).sizes(), threshold),
        causes=risk.causes_of(release.source.frame, quasi, owners),
        linkage=link(
            release.frame,
            released,
            review.original,
            quasi,
            unchanged,
            members=members_in_release(release),
            source_rows=rows,
        ),
    )
