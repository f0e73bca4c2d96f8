import numpy as np
import pytest

from tests.results.factory import make_results
from tests.reviewing.forest import open_client, serving, with_audio


@pytest.fixture
def results(tmp_path):
    """Oak at 05:00 with birds rising from 0.04 to 0.92, and pine at 07:00 with birds at 0.2."""
    rows = [
        with_audio(tmp_path / "cards", "oak/a.wav", scores={"birds": 0.04 + 0.08 * np.arange(12)}),
        with_audio(tmp_path / "cards", "pine/a.wav", hour=2, scores={"birds": 0.2}),
    ]
    return make_results(tmp_path / "results", rows)


@pytest.fixture
def app(results):
    with serving(results.path) as running:
        yield running


@pytest.fixture
def client(results):
    return open_client(results)
