"""What a dishonest analyst, respondent or key manager would try."""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

from karakasa import survey
from karakasa.crypto.channel import Channel, PeerError, RefusedError
from karakasa.crypto.pairing import connect
from karakasa.errors import InputError, OutputError
from karakasa.survey import gates, labels
from karakasa.survey.invitations import from_code, to_code
from karakasa.survey.messages import Step
from karakasa.survey.queries import Histograms, Itemsets, Moments, Table
from karakasa.survey.sealing import ENVELOPE_BYTES, HEADER_BYTES
from karakasa.survey.terms import MILLION
from tests.sides import identity
from tests.survey.study import HUGE, counts, people

LETTER_AT = HEADER_BYTES + ENVELOPE_BYTES
SOMEONE = {"smoker": "yes", "age": 30, "region": None, "dose": 2, "ill": "yes"}


def with_letter(study, record, change):
    letter = bytearray(study.key.unseal(record[LETTER_AT:]))
    change(letter)
    return record[:LETTER_AT] + study.survey.analyst.seal(bytes(letter))


def test_a_batch_of_one_is_refused(study):
    with pytest.raises(RefusedError, match="1 valid records, under the survey's minimum of 10"):
        study.analyst(study.records[:1]).table("ill", epsilon=1)


def test_padding_with_copies_or_made_up_records_is_refused(study):
    stolen = from_code(study.survey, study.codes[1])
    guesses = [
        n.to_bytes(4, "little") + tag for n in range(2, 12) for tag in (os.urandom(12), stolen[4:])
    ]
    made_up = [survey.seal(study.survey, SOMEONE, to_code(study.survey, g)) for g in guesses]
    one_invitation = [survey.seal(study.survey, SOMEONE, study.codes[-1]) for _ in range(20)]
    for padding in (made_up, study.records[:1] * 20, one_invitation):
        with pytest.raises(RefusedError, match="under the survey's minimum"):
            study.analyst(study.records[:1] + padding).table("ill", epsilon=1)


def test_two_batches_that_differ_by_one_person_have_unrelated_noise(study):
    first, second = study.analyst(study.records[:100]), study.analyst(study.records[:101])
    tables = [counts(a.table("smoker,age,ill", epsilon=0.1).result) for a in (first, second)]
    assert sum(abs(tables[0][cell] - tables[1][cell]) for cell in tables[0]) > 10


def test_everyone_in_a_batch_pays_and_nobody_else(start):
    study = start(people(40), epsilon=1)
    assert study.analyst(study.records[:20]).table("ill", epsilon=0.7).budget_left == 0.3
    with pytest.raises(RefusedError, match=r"budget left to someone in this batch is 0\.3"):
        study.analyst(study.records[19:]).table("ill", epsilon=0.4)
    assert study.analyst(study.records[20:]).table("ill", epsilon=1).budget_left == 0


def test_tenths_add_up_to_the_whole_budget(start):
    study = start(people(20), epsilon=1)
    for size in range(10, 20):
        left = study.analyst(study.records[:size]).table("ill", epsilon=0.1).budget_left
    assert left == 0


def test_a_repeat_is_free_and_the_same_even_with_no_budget_and_after_a_restart(start):
    study = start(people(200), epsilon=40)

    def ask_all(records, order):
        analyst = study.analyst(records)
        return [
            analyst.table("smoker,ill", epsilon=0.5),
            analyst.stats(epsilon=1.5),
            analyst.tree("ill", order, epsilon=18),
            analyst.rules(order, epsilon=20),
        ]

    first = ask_all(study.records, "age,smoker,region")
    assert [outcome.budget_left for outcome in first] == [39.5, 38, 20, 0]
    with study.serving():
        again = ask_all([*study.records[::-1], study.records[0], b"junk"], "region,smoker,age")
        flipped = counts(study.analyst().table("ILL,smoker", epsilon=0.5).result)
        assert study.analyst().rules("age,smoker,region", epsilon=20, confidence=0.1).charged == 0
    assert [outcome.charged for outcome in again] == [0] * 4
    assert [o.result for o in again[:3]] == [o.result for o in first[:3]]
    assert again[3].result.to_json() == first[3].result.to_json()
    assert {cell[::-1]: n for cell, n in flipped.items()} == counts(first[0].result)


def test_a_search_that_cannot_be_paid_in_full_costs_nothing(start):
    study = start(people(20), epsilon=1)
    with pytest.raises(RefusedError, match="Nothing was charged"):
        study.analyst().tree("ill", epsilon=1.01)
    assert study.analyst().tree("ill", epsilon=1).budget_left == 0


def test_of_requests_racing_for_the_last_budget_one_wins(start):
    study = start(people(30), epsilon=1)
    first = study.analyst()
    with study.serving(), ThreadPoolExecutor(4) as pool:  # two services share the ledger
        racers = zip([first, *(study.analyst() for _ in range(3))], SOMEONE, strict=False)
        races = [pool.submit(analyst.table, name, epsilon=0.6) for analyst, name in racers]
        errors = [race.exception() for race in races]
    assert Counter(map(type, errors)) == {type(None): 1, RefusedError: 3}


def test_a_paid_ask_cannot_be_stretched_or_turned_to_another_query(study):
    with study.inquiry() as (inquiry, _):
        inquiry.pay("stretched", MILLION)
        inquiry.run(Table(wires=(0,)), MILLION - 1, steers=True)
        with pytest.raises(RefusedError, match="past the budget"):
            inquiry.run(Table(wires=(0,)), 2)
    for query, cost in ((Table(wires=(4,)), MILLION - 1), (Table(wires=(0,)), MILLION)):
        with study.inquiry() as (inquiry, _):
            assert inquiry.pay("stretched", MILLION).charged == 0
            with pytest.raises(RefusedError, match="must ask what it asked"):
                inquiry.run(query, cost)


@pytest.mark.parametrize(
    "query",
    [
        Table(wires=(0, 0)),
        Table(wires=(5,)),
        Table(wires=(-1,)),
        Histograms(groups=((), ()), wires=(0,)),
        Histograms(groups=(((1, 0, 2),), ((1, 1, 3),)), wires=(0,)),
        Histograms(groups=(((1, 0, 2),), ((2, 2, 3),)), wires=(0,)),
        Histograms(groups=(((1, 0, 9),),), wires=(0,)),
        Itemsets(itemsets=(((0, 1),),) * 3),
        Itemsets(itemsets=(((0, 1),), ((0, 1), (1, 1)))),
        Itemsets(itemsets=(((0, 1), (0, 1)),)),
        Moments(wires=(0,)),
        Moments(wires=(1, 1)),
    ],
)
def test_a_query_that_would_count_someone_twice_is_refused(study, query):
    with study.inquiry(study.records[:10]) as (inquiry, channel):
        inquiry.pay("crafted", MILLION)
        channel.send_record(Step(query=query, cost=MILLION))
        with pytest.raises(RefusedError, match="not allowed"):
            channel.receive(16)


@pytest.mark.parametrize(
    "query",
    [
        Table(wires=(0, 2)),
        Histograms(groups=(((0, 0, 1),), ((0, 1, 2), (1, 1, 3))), wires=(1, 2)),
        Itemsets(itemsets=(((0, 0), (2, 1)), ((0, 1), (2, 1)), ((1, 0), (2, 1)))),
        Moments(wires=(1, 3)),
    ],
    ids=lambda query: query.kind,
)
def test_no_replacement_of_a_record_costs_more_than_was_charged(start, query):
    """Run the real circuit with each extreme record in turn, beside a fixed one."""
    extremes = [
        ("no", 20, "south", -5, "no"),
        ("yes", 80, "south", 30, "no"),
        ("yes", 50, None, None, "no"),
        ("yes", 80, "east", -5, "no"),
        ("no", 80, None, None, "no"),
    ]
    rows = pl.DataFrame(extremes, list(SOMEONE), orient="row")
    study = start(pl.concat([rows[:1], rows]), epsilon=1e9, min_batch=2)
    outputs = []
    for record in study.records[1:]:
        with study.inquiry([study.records[0], record]) as (inquiry, _):
            inquiry.pay("exact", 2 * int(HUGE) * MILLION)
            outputs.append(inquiry.run(query, 2 * int(HUGE) * MILLION)[0])
    scaled = np.array(outputs) / query.prepare(study.survey.wiring).sensitivities
    worst = np.abs(scaled[:, None] - scaled).sum(axis=2).max()
    assert 0.5 < worst <= 1.001


def test_the_noise_has_the_size_that_the_query_needs(start):
    schema = {"version": 1, "columns": {name: {"values": list(range(40))} for name in "ab"}}
    study = start(pl.DataFrame({"a": [0] * 10, "b": [0] * 10}), schema=schema)
    for steers, variance in ((False, 2 * 20**2), (True, 4 * 20**2)):
        with study.inquiry() as (inquiry, _):
            inquiry.pay(steers, MILLION // 10)
            found, stated = inquiry.run(Table(wires=(0, 1)), MILLION // 10, steers=steers)
        assert stated[0] == pytest.approx(variance, rel=0.01)
        assert np.mean(found[1:] ** 2) == pytest.approx(variance, rel=0.3)


def test_bad_records_are_counted_and_shift_nothing(start):
    study = start(people(30))
    study.analyst().table("smoker", epsilon=1)
    spare = survey.seal(study.survey, SOMEONE, study.codes[-1])

    def flip(position, mask=1):
        return with_letter(study, spare, lambda b: b.__setitem__(position, b[position] ^ mask))

    wires = len(study.survey.wiring.widths)
    malformed = [
        *(b"", spare[:-1], spare + b"0", b"X" + spare[1:], spare[:-1] + bytes([spare[-1] ^ 1])),
        spare[:HEADER_BYTES] + os.urandom(ENVELOPE_BYTES) + spare[LETTER_AT:],
        spare[:LETTER_AT] + study.records[0][LETTER_AT:],
        *(flip(0), flip(16 * wires - 1), flip(16 * wires), flip(16 * wires, 128), flip(-1)),
    ]
    invented = survey.seal(study.survey, SOMEONE, to_code(study.survey, bytes(16)))
    second_thoughts = survey.seal(study.survey, SOMEONE, study.codes[0])
    records = [*study.records, *malformed, invented, second_thoughts, study.records[3]]
    outcome = study.analyst(records).table("smoker,ill", epsilon=HUGE)
    assert outcome.rejected == {"malformed": 12, "invented": 1, "used": 1, "repeated": 1}
    assert counts(outcome.result) == Counter(study.rows.select("smoker", "ill").rows())
    honest = survey.seal(study.survey, SOMEONE, study.codes[-1])
    assert study.analyst([*study.records, honest]).table("ill", epsilon=1).people == 31


def test_positions_do_not_show_answers(study):
    wires = len(study.survey.wiring.widths)
    letters = [study.key.unseal(record[LETTER_AT:]) for record in study.records]
    positions = np.array([letter[16 * wires] for letter in letters])
    assert 0.38 < np.mean(positions == (study.rows["smoker"] == "yes").to_numpy()) < 0.62
    assert len({len(record) for record in study.records}) == 1


def test_one_persons_shares_are_fresh_at_every_repeat(study, monkeypatch):
    seen, as_words = [], gates.Evaluator.as_words

    def watched(*arguments):
        seen.append((shares := as_words(*arguments)).copy())
        return shares

    monkeypatch.setattr(gates.Evaluator, "as_words", watched)
    for _ in range(2):
        study.analyst().table("ill", epsilon=0.123)
    first, second = seen
    assert np.mean(first == second) < 0.01
    for shares in (first, second - first, first[0] + first[1]):
        assert 0.38 < np.mean(shares >> 8 * shares.itemsize - 1) < 0.62
        assert 0.38 < np.mean(shares & 1) < 0.62


def test_rows_keep_their_order_but_no_two_queries_tables_are_related(study, monkeypatch):
    """With a pad or an offset used twice, blocks would repeat, or their XORs across queries."""
    tables, receive = [], Channel.receive_array

    def watched(channel, shape, *dtype):
        array = receive(channel, shape, *dtype)
        if shape == (4, 3 * 600, 2):  # the tests of age's four bins, at three positions
            tables.append(array[..., 0])
        return array

    monkeypatch.setattr(Channel, "receive_array", watched)
    for _ in range(3):
        study.analyst().table("age", epsilon=0.321)
    first, second, third = tables
    blocks = np.array([first, second, third, first ^ second, first ^ third])
    assert len(np.unique(blocks)) == blocks.size


def test_an_older_ledger_is_refused_at_the_start_and_while_serving(start):
    study = start(people(20), epsilon=1)
    ledger = study.folder / "ledger.sqlite"
    with study.inquiry() as (inquiry, _):
        inquiry.pay("table", MILLION)
        paid_but_no_noise = ledger.read_bytes()
        inquiry.run(Table(wires=(0,)), MILLION)
    newest = ledger.read_bytes()
    ledger.write_bytes(paid_but_no_noise)
    with pytest.raises(RefusedError, match="older copy: this machine"):
        study.analyst().table("ill", epsilon=1)
    with pytest.raises(InputError, match="older copy"), study.serving():
        pass
    ledger.write_bytes(newest)
    with pytest.raises(RefusedError, match="budget left"):
        study.analyst().table("ill", epsilon=1)


def test_a_damaged_witness_is_named_to_the_manager_alone_and_can_be_deleted(start, state_home):
    study = start(people(20), epsilon=1)
    (witness,) = state_home.iterdir()
    witness.write_bytes(b"x" * 5000)
    with pytest.raises(RefusedError, match="ledger cannot be used") as refusal:
        study.analyst().table("ill", epsilon=1)
    assert witness.name not in str(refusal.value)
    with pytest.raises(OutputError, match=f"{witness.name}.*delete the witness"), study.serving():
        pass
    witness.unlink()
    assert study.analyst().table("ill", epsilon=1).budget_left == 0


def test_an_account_with_no_home_is_told_what_to_set(start, tmp_path, monkeypatch):
    study = start(people(20))
    monkeypatch.setattr("os.path.expanduser", str)  # as when no home is known
    for variable in ("XDG_STATE_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, "relative")
    with pytest.raises(OutputError, match="Set XDG_STATE_HOME"), study.serving():
        pass
    with study.serving(state=tmp_path), pytest.raises(OutputError, match="Set XDG_CACHE_HOME"):
        study.analyst(tmp_path).table("ill", epsilon=1)


def test_the_analyst_notices_a_whole_machine_restored(start, tmp_path):
    study, sealed = start(people(20), epsilon=1), tmp_path / "sealed"
    survey.answer(study.survey, study.rows, invitations=study.codes, output=sealed)
    backup = (study.folder / "ledger.sqlite").read_bytes()
    study.analyst(sealed).table("ill", epsilon=1)
    (study.folder / "ledger.sqlite").write_bytes(backup)
    with study.serving(state=tmp_path), pytest.raises(RefusedError, match="copy: the analyst"):
        study.analyst(sealed).table("smoker", epsilon=1)


def test_the_manager_receives_the_same_whatever_the_answers(start, monkeypatch):
    """The same seeds with other answers: every byte from the analyst but their order is equal."""
    study = start(people(20))
    received, receive = [], Channel.receive

    def watched(channel, limit):
        message = receive(channel, limit)
        if channel.peer == study.survey.analyst and b'"query":null' not in message:
            received[-1].append(sorted(message))
        return message

    def to_next_answer(record):
        seed = np.frombuffer(study.manager.unseal(record[HEADER_BYTES:LETTER_AT])[16:], np.uint64)
        own, _ = labels.Seeds(study.survey, seed[None]).wire(0)

        def change(letter):
            at = 16 * len(study.survey.wiring.widths)
            letter[at] ^= 1
            letter[:16] = own[letter[at], 0].tobytes()

        return with_letter(study, record, change)

    monkeypatch.setattr(Channel, "receive", watched)
    results = []
    for records in (study.records, list(map(to_next_answer, study.records))):
        received.append([])
        results.append(counts(study.analyst(records).table("smoker", epsilon=HUGE).result))
    assert results[0]["yes",] == results[1]["no",]
    assert received[0] == received[1] != []


def test_a_manager_who_spoils_one_check_loses_the_record_whatever_its_answer(study, monkeypatch):
    checks = labels.Seeds.checks

    def spoiled(seeds):
        true = checks(seeds)
        true[:, 0] ^= np.uint64(1)
        return true

    monkeypatch.setattr(labels.Seeds, "checks", spoiled)
    with pytest.raises(RefusedError, match="has 0 valid records"):
        study.analyst().table("smoker", epsilon=1)


def test_only_the_named_analyst_is_served(study):
    with pytest.raises(InputError, match="not that of the survey's analyst"):
        survey.Analyst(study.survey, study.records, key=study.manager, connect=study.address)
    with pytest.raises(PeerError, match="did not accept our key"):
        connect(study.address, identity("stranger"), study.manager.public)
