from contextlib import ExitStack

import pytest

from tests.survey.study import Study, people


@pytest.fixture(autouse=True)
def cache_home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "karakasa"


@pytest.fixture(autouse=True)
def state_home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return tmp_path / "state" / "karakasa"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """600 people, with a budget that never runs out."""
    folder = tmp_path_factory.mktemp("study")
    with Study(folder, people(600)).serving(state=folder) as served:
        yield served


@pytest.fixture
def start(tmp_path):
    """Start a study of one's own."""
    with ExitStack() as stack:
        yield lambda rows, **terms: stack.enter_context(
            Study(tmp_path / "study", rows, **terms).serving()
        )
