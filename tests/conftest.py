import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from karakasa.cli.app import run

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).parent.parent


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(scope="session", autouse=True)
def own_state_folder(tmp_path_factory):
    """Surveys remember things between runs. Tests must not leave them in the user's home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture
def cli(capsys):
    """Run a command in this process."""

    def call(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return call


@pytest.fixture
def spawn():
    """Start a command as a real process. Whatever still runs when the test ends is killed."""
    started = []

    def start(*arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        command = [sys.executable, "-m", "karakasa", *map(str, arguments)]
        started.append(subprocess.Popen(command, **options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets."""
    if not os.environ.get("KARAKASA_DATA"):
        pytest.skip("KARAKASA_DATA does not name a folder of public data sets")
    return Path(os.environ["KARAKASA_DATA"])


@pytest.fixture(scope="session")
def samples():
    """Files as each format version stored them. They are never regenerated."""
    return ROOT / "tests" / "samples"


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"
