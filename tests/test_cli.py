"""What every command has in common."""

import subprocess
import sys
from pathlib import Path

import pytest

from karakasa.cli.app import build


def leaves(command):
    inner = getattr(command, "commands", {}).values()
    return [leaf for one in inner for leaf in leaves(one)] or [command]


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"{20 + n % 40},{'ab'[n % 2]},{'xyz'[n % 3]}" for n in range(120)]
    Path("in.csv").write_text("\n".join(["An export", "", "age,ward,label", *rows]))
    return "in.csv"


def test_every_command_has_json_and_explains_its_parameters():
    for command in leaves(build()):
        assert "as_json" in [parameter.name for parameter in command.params], command.name
        assert [parameter.name for parameter in command.params if not parameter.help] == []


@pytest.mark.parametrize(
    "line",
    [
        "inspect in.csv -o plan.toml",
        "anonymize in.csv -o out.csv --notice notice.html",
        "audit in.csv --quasi age",
        "train in.csv --target label --model tree -o out.json --report tree.html",
        "mine rules in.csv -o out.csv",
        "mine stats in.csv",
    ],
)
def test_json_lists_the_notes_and_the_files_written(cli, table, line):
    words = line.split()
    done = cli(*words, "--json")
    files, notes = done.json["files"], done.json["notes"]
    assert {path.name for path in Path().iterdir()} == {table, *files}
    assert files[:1] == ([words[words.index("-o") + 1]] if "-o" in words else [])
    assert any("above the header" in note for note in notes)
    assert all(note in done.err for note in notes)


def test_a_list_may_be_joined_or_repeated(cli, table):
    joined = cli("mine", "table", table, "--columns", "ward,label", "--json")
    repeated = cli("mine", "table", table, "--columns", "ward", "--columns", "label", "--json")
    assert len(joined.json["cells"]) == 6
    assert repeated.json == joined.json


def test_a_choice_may_be_in_any_case(cli, table):
    done = cli("anonymize", table, "-o", "out.csv", "--method", "MDAV", "--json")
    assert done.json["method"] == "mdav"


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("anonymise in.csv", "'anonymize'"),
        ("anonymize in.csv", "Missing option '-o'"),
        ("anonymize in.csv -o out.csv -k five", "'five' is not a valid integer"),
        ("sweep in.csv --target label -k 2,x", "-k takes whole numbers"),
    ],
)
def test_a_mistyped_command_is_refused(cli, table, line, said):
    done = cli(*line.split())
    assert (done.status, done.out) == (2, "")
    assert said in done.err


def test_verifying_a_ring_loads_no_heavy_library():
    code = (
        "import sys; from karakasa.cli.app import run; run('ring verify a b --ring c'.split());"
        "print(sorted({'nacl', 'pydantic', 'numpy', 'rich'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.strip() == "['nacl']"
