"""Records against their specification, the frozen sample, and the analyst's cache."""

import base64
import hashlib
import json
import shutil
import sqlite3
import stat
import tomllib
from contextlib import closing

import polars as pl
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from hypothesis import given
from hypothesis import strategies as st
from nacl.public import PublicKey, SealedBox

from karakasa import survey
from karakasa.crypto.identity import Identity
from karakasa.errors import InputError
from karakasa.survey.cache import Cache
from karakasa.survey.wires import HALF_RANGE, Grid
from karakasa.tables.schema import Numbers
from tests.survey.study import HUGE, counts, people


@pytest.fixture
def frozen(samples, tmp_path):
    return shutil.copytree(samples / "survey" / "v1", tmp_path / "v1")


def ask_frozen(folder, ask):
    with survey.Service(folder, key=folder / "manager.key", listen="127.0.0.1:0") as service:
        options = {"key": folder / "analyst.key", "connect": service.address}
        return ask(survey.Analyst(folder / "survey.toml", folder / "sealed", **options))


def record_by_the_specification(folder, values, widths, code):
    """Written from docs/protocols/survey.md, with none of the product's code."""
    terms = tomllib.loads((folder / "survey.toml").read_text())
    keys = [
        [terms[role]["certificate"], terms[role]["sealing_key"]] for role in ("manager", "analyst")
    ]
    questions = [
        [name, ["cuts", *c["edges"]] if "edges" in c else [c.get("other"), c["values"]], c["blank"]]
        for name, c in terms["columns"].items()
    ]
    limits = [terms["invited"], round(terms["epsilon"] * 10**6), terms["min_batch"]]
    text = json.dumps(["karakasa survey 1", terms["id"], limits, keys, questions])
    digest = hashlib.sha256(text.encode()).digest()
    permute = Cipher(algorithms.AES(digest[:16]), modes.ECB()).encryptor().update

    def xor(first, second):
        return bytes(a ^ b for a, b in zip(first, second, strict=True))

    def hashed(block, tweak):
        return xor(permute(xor(permute(block), tweak.to_bytes(16, "little"))), permute(block))

    seed, held, positions = bytes(range(16)), b"", b""
    for wire, (value, width) in enumerate(zip(values, widths, strict=True)):
        position = (value + int.from_bytes(hashed(seed, 2**32 + wire)[:8], "little")) % width
        held += hashed(seed, sum(widths[:wire]) + position)
        positions += bytes([position])
    checks = b"".join(hashed(hashed(seed, slot), 2 * 2**32 + slot) for slot in range(sum(widths)))
    to_manager, to_analyst = (SealedBox(PublicKey(bytes.fromhex(key))) for _, key in keys)
    envelope = to_manager.encrypt(base64.b32decode(code)[:16] + seed)
    letter = to_analyst.encrypt(held + positions + hashlib.sha256(checks).digest()[:16])
    return b"KKSR\x01" + digest[:8] + envelope + letter


def test_a_record_made_from_the_specification_counts(frozen):
    code = (frozen / "invitations.txt").read_text().split()[-1]
    record = record_by_the_specification(frozen, [1, 1, 32], [2, 3, 65], code)  # yes, age 70
    (frozen / "sealed" / "new").write_bytes(record)
    table = ask_frozen(frozen, lambda analyst: analyst.table("smoker", epsilon=HUGE))
    assert counts(table.result) == {("no",): 1, ("yes",): 3}
    stats = ask_frozen(frozen, lambda analyst: analyst.stats(epsilon=HUGE))
    assert stats.result.columns["age"].mean.value == pytest.approx((0 + 60 + 70) / 3, abs=0.01)


def test_the_frozen_ledger_remembers_its_noise_its_budget_and_its_records(frozen):
    again = survey.seal(
        frozen / "survey.toml",
        {"smoker": "no", "age": 1},
        (frozen / "invitations.txt").read_text().split()[0],
    )
    (frozen / "sealed" / "again").write_bytes(again)
    outcome = ask_frozen(frozen, lambda analyst: analyst.table(epsilon=0.01))
    assert outcome.result.cells == json.loads((frozen / "table.json").read_text())
    assert (outcome.charged, outcome.budget_left, outcome.rejected["used"]) == (0, 1e8 - 0.01, 1)


def test_the_frozen_cache_is_read(frozen, cache_home):
    key = Identity.load(frozen / "analyst.key")
    cache = Cache(survey.Survey.load(frozen / "survey.toml"), frozen / "sealed", key)
    cache_home.mkdir(parents=True)
    shutil.copy(frozen / "letters.cache", cache.path)
    records = [file.read_bytes() for file in (frozen / "sealed").iterdir()]
    expected = {(record[13:93], key.unseal(record[93:])) for record in records}
    assert {row[1:] for row in cache.read().tolist()} == expected


def test_the_frozen_witness_and_count_are_ahead_of_the_frozen_ledger(
    frozen, cache_home, state_home
):
    name = f"survey-{survey.Survey.load(frozen / 'survey.toml').id}"
    for home, sample, error in (
        (cache_home, "later.json", survey.RefusedError),
        (state_home, "later.witness", InputError),
    ):
        home.mkdir(parents=True, exist_ok=True)
        shutil.copy(frozen / sample, home / sample.replace("later", name))
        with pytest.raises(error, match="older copy"):
            ask_frozen(frozen, lambda analyst: analyst.table(epsilon=1))


def test_a_newer_ledger_is_refused(frozen):
    with closing(sqlite3.connect(frozen / "ledger.sqlite")) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="format version"):
        ask_frozen(frozen, print)


def test_the_cache_spares_unsealing_and_follows_the_folder(
    start, tmp_path, cache_home, monkeypatch
):
    study, folder, unsealed = start(people(30)), tmp_path / "sealed", []
    records = survey.answer(study.survey, study.rows, invitations=study.codes, output=folder)
    unseal = Identity.unseal
    monkeypatch.setattr(Identity, "unseal", lambda *given: unsealed.append(1) or unseal(*given))

    def ask(**options):
        unsealed.clear()
        outcome = study.analyst(folder, **options).table("ill", epsilon=1)
        return outcome.people, len(unsealed)

    assert ask(cache=False) == (30, 60)
    assert not cache_home.exists()
    assert [ask(), ask()] == [(30, 30), (30, 0)]
    (cache,) = cache_home.glob("*.cache")
    assert stat.S_IMODE(cache.stat().st_mode) == 0o600
    assert study.key.unseal(records[0][93:])[:16] not in cache.read_bytes()
    size, (removed, edited, *_) = cache.stat().st_size, folder.iterdir()
    removed.unlink()
    edited.write_bytes(edited.read_bytes()[:-4] + bytes(4))
    assert ask() == (28, 1)
    assert cache.stat().st_size < size
    cache.write_bytes(cache.read_bytes()[:-3])
    assert ask() == (28, 29)


@given(st.lists(st.integers(-1000, 1000), min_size=2, max_size=9, unique=True), st.floats(0, 1))
def test_rounding_is_right_on_average_and_no_step_leaves_the_range(edges, share):
    column = Numbers(edges=tuple(sorted(edges)))
    grid, number = Grid.of(column), column.low + share * (column.high - column.low)
    code = column.code(number)
    steps = [grid.step(code, number, (draw + 0.5) / 200) for draw in range(200)]
    mean = grid.middle + grid.unit * (grid.starts[code] + grid.strides[code] * sum(steps) / 200)
    assert mean == pytest.approx(number, abs=(column.high - column.low) / 500)
    for first, stride in zip(grid.starts, grid.strides, strict=True):
        assert -HALF_RANGE <= first <= first + stride * grid.steps <= HALF_RANGE


def test_twenty_numbers_take_under_a_kilobyte(start):
    columns = {f"x{number}": {"range": [0, 1]} for number in range(20)}
    rows = pl.DataFrame({name: [0.5] * 10 for name in columns})
    assert len(start(rows, schema={"version": 1, "columns": columns}).records[0]) < 1000


def test_an_invitation_refuses_a_survey_file_that_codes_answers_otherwise(study):
    fields = study.survey.model_dump()
    fields["columns"]["smoker"]["prefixes"] = {"yes": "n"}
    changed = type(study.survey).from_fields(fields, "changed")
    with pytest.raises(InputError, match="this survey file"):
        survey.seal(changed, study.rows.row(0, named=True), study.codes[0])
