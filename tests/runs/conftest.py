import pytest

import woodnote
from tests.runs.hazards import Hazards
from tests.runs.recordings import write_card


@pytest.fixture
def hazards(tmp_path, monkeypatch):
    return Hazards(tmp_path / "hazards").install(monkeypatch.setattr)


@pytest.fixture
def card(tmp_path):
    """Four recordings of two windows each."""
    write_card(tmp_path / "cards" / "oak")
    return tmp_path / "cards"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "results"


@pytest.fixture
def undisturbed(tmp_path_factory):
    """Analyse in this process into a new folder, and return it."""

    def analyze(*inputs):
        return woodnote.analyze(inputs, tmp_path_factory.mktemp("undisturbed"), workers=1, report=False).path

    return analyze
