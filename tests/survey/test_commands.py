"""The commands, with the key manager as a real process."""

import signal
import stat
import subprocess
import sys
from collections import Counter

import pytest
import tomlkit

import karakasa
from karakasa import survey
from karakasa.crypto.channel import PeerError
from karakasa.survey import gates
from tests.survey.study import HUGE, SCHEMA, Study, counts, people

CREATE = ["survey", "create", "--schema", "schema.toml", "--manager", "m.pub", "--analyst", "a.pub"]
ANSWER = ["survey", "answer", "s/survey.toml", "rows.csv", "--invitations", "s/invitations.txt"]
SERVE = ["survey", "serve", "s", "--key", "m.key", "--listen", "127.0.0.1:0"]


@pytest.fixture
def home(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "schema.toml").write_text(tomlkit.dumps(SCHEMA))
    people(120).write_csv("rows.csv")
    for name in "ma":
        survey.keygen(name)
    assert cli(*CREATE, "--invite", 130, "--epsilon", 10 * HUGE, "-o", "s").status == 0
    return tmp_path


def address_of(service):
    return service.stderr.readline().split()[2].rstrip(".")


def test_a_study_from_start_to_end(home, cli, spawn):
    service = spawn(*SERVE)
    assert cli(*ANSWER, "-o", "sealed", "--json").json["sealed"] == 120
    assert len(list((home / "sealed").iterdir())) == 120
    (home / "sealed/notes.txt").write_text("not a record")
    (home / "sealed/.hidden").write_text("ignored")
    link = ["s/survey.toml", "sealed", "--key", "a.key", "--connect", address_of(service)]

    def ask(kind, *options):
        return cli("survey", "ask", kind, *link, "--epsilon", HUGE, *options)

    table = ask("table", "--columns", "smoker,ill", "--json")
    found = {(cell["smoker"], cell["ill"]): cell["count"] for cell in table.json["cells"]}
    assert found == Counter(people(120).select("smoker", "ill").rows())
    assert table.json["budget_left"] == 9 * HUGE
    assert "1 malformed" in table.err
    again = ask("table", "--columns", "smoker,ill")
    assert "odds ratio" in again.out
    assert "A repeat, so free" in again.err
    assert set(ask("stats", "--json").json["columns"]) == {"age", "dose"}
    assert "ill = yes" in ask("rules").out
    assert ask("tree", "--target", "ill", "-o", "a.key").status == 2
    assert "smoker" in ask("tree", "--target", "ill", "-o", "tree.json").out
    assert len(karakasa.load_model("tree.json").predict("rows.csv")) == 120
    too_much = cli("survey", "ask", "stats", *link, "--epsilon", 7 * HUGE)
    assert (too_much.status, too_much.out) == (2, "")
    assert "The key manager refused" in too_much.err
    service.send_signal(signal.SIGTERM)
    assert service.wait(60) == 0
    assert "Traceback" not in service.stderr.read()


def test_killing_the_service_mid_query_loses_nothing_and_spends_once(tmp_path, spawn, monkeypatch):
    study = Study(tmp_path / "s", people(200), epsilon=10)
    study.manager.save(tmp_path / "m.key")
    service = spawn(*SERVE, cwd=tmp_path)
    study.address = address_of(service)
    first = study.analyst().table("smoker,ill", epsilon=1)
    as_words = gates.Evaluator.as_words

    def kill_and_go_on(*arguments):
        service.kill()
        service.wait()
        return as_words(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(gates.Evaluator, "as_words", kill_and_go_on)
        with pytest.raises(PeerError, match="never charged twice"):
            study.analyst().tree("ill", epsilon=9)
    with study.serving():
        resumed = study.analyst().tree("ill", epsilon=9)
        assert (resumed.charged, resumed.budget_left) == (0, 0)
        assert study.analyst().tree("ill", epsilon=9).result == resumed.result
        assert counts(study.analyst().table("smoker,ill", epsilon=1).result) == counts(first.result)


def test_secrets_are_for_their_owner_and_a_survey_is_never_replaced(home, cli):
    for name in ("invitations.txt", "ledger.sqlite"):
        assert stat.S_IMODE((home / "s" / name).stat().st_mode) == 0o600
    before = (home / "s/ledger.sqlite").read_bytes()
    assert "never replaced" in cli(*CREATE, "--invite", 130, "--epsilon", 1, "-o", "s").err
    assert (home / "s/ledger.sqlite").read_bytes() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--invite", 50], "does not go with --min-batch 100"),
        (["--min-batch", 1], "at least 2"),
        (["--epsilon", "inf"], "--epsilon must be"),
        (["--analyst", "m.pub"], "have one key"),
        (["--analyst", "a.key"], "is a private key"),
    ],
)
def test_unsafe_terms_are_refused(home, cli, options, message):
    done = cli(*CREATE, "--invite", 130, "--epsilon", 1, "-o", "new", *options)
    assert (done.status, (home / "new").exists()) == (2, False)
    assert message in done.err


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("rows.csv", lambda text: text + "maybe,30,,,no\n", "'maybe' in row 121"),
        ("rows.csv", lambda text: text + "yes,,,,no\n", "'age' is blank in row 121"),
        ("s/invitations.txt", lambda text: text[: 33 * 119], "only 119 invitations"),
        ("s/invitations.txt", lambda text: text[:33] + text, "1 and 2 are the same"),
        ("s/invitations.txt", lambda text: "B" + text[1:], "Invitation 1 is mistyped"),
        ("s/survey.toml", lambda text: text.replace("north", "west"), "'north'"),
        ("s/survey.toml", lambda text: text.replace("h = 100", "h = 2"), "this survey file"),
    ],
)
def test_bad_answers_write_nothing(home, cli, file, change, message):
    (home / file).write_text(change((home / file).read_text()))
    done = cli(*ANSWER, "-o", "sealed")
    assert (done.status, (home / "sealed").exists()) == (2, False)
    assert message in done.err


def test_files_as_people_save_them_are_read(home, cli):
    codes = (home / "s/invitations.txt").read_text().lower().split()
    typed = "\r\n\r\n".join(f" {code[:8]}-{code[8:]}" for code in codes)
    (home / "s/invitations.txt").write_text(typed, "utf-8-sig")
    (home / "rows.csv").write_text("Ill;AGE;smoker;region;dose;note\r\n YES;31,5;No;;;x\r\n")
    assert cli(*ANSWER, "-o", "sealed").status == 0


def test_a_second_run_cannot_displace_the_people_of_the_first(home, cli):
    first = cli(*ANSWER, "-o", "sealed")
    assert karakasa.survey.Survey.load("s/survey.toml").analyst.fingerprint in first.err
    again = cli(*ANSWER, "-o", "sealed")
    assert "120 of these invitations have a record" in again.err
    assert (again.status, len(list((home / "sealed").iterdir()))) == (2, 120)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda s: (s / "ledger.sqlite").unlink(), "cannot be used"),
        (lambda s: (s / "ledger.sqlite").write_bytes(b"x" * 5000), "cannot be used"),
        (lambda s: (s / "ledger.sqlite").write_bytes(b""), "not a ledger"),
        (
            lambda s: (s / "survey.toml").write_text(
                (s / "survey.toml").read_text().replace("epsilon = 1", "epsilon = 2")
            ),
            "cannot change",
        ),
    ],
)
def test_the_service_does_not_start_with_a_budget_that_was_reset(home, cli, spoil, message):
    spoil(home / "s")
    done = cli(*SERVE)
    assert done.status == 2
    assert message in done.err


def test_sealing_one_record_loads_no_array_library(home):
    code = """
import sys
from karakasa.survey import seal
answers = {"smoker": "no", "age": 44, "region": None, "dose": "", "ill": "no"}
assert seal("s/survey.toml", answers, open("s/invitations.txt").readline())
assert not {"numpy", "polars"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_cross_table_loads_no_polars(start):
    study = start(people(20))
    survey.answer(study.survey, study.rows, invitations=study.codes, output=study.folder / "sealed")
    study.key.save(study.folder / "a.key")
    code = f"""
import sys
from karakasa.survey import Analyst
analyst = Analyst("survey.toml", "sealed", key="a.key", connect="{study.address}")
assert analyst.table("smoker,ill", epsilon=1).people == 20
assert "polars" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=study.folder)
