import os
import warnings
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from woodnote.errors import WoodnoteWarning

# Tests run in a process for each core, where torch's threads would only wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

pytest_plugins = ["tests.browser"]

settings.register_profile(
    "woodnote", derandomize=True, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("woodnote")


@pytest.fixture(scope="session")
def shared():
    """The folder of real recordings and reference values, which is not part of the repository."""
    if not os.environ.get("WOODNOTE_SHARED"):
        pytest.skip("set WOODNOTE_SHARED to test on real data")
    return Path(os.environ["WOODNOTE_SHARED"]).resolve()


@pytest.fixture(scope="session", autouse=True)
def _private_state(tmp_path_factory):
    """Tests must not touch the user's own list of label stores."""
    os.environ["WOODNOTE_STATE_DIR"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture
def warned():
    """The text of each WoodnoteWarning so far, from any thread."""
    texts = []
    with warnings.catch_warnings(action="always", category=WoodnoteWarning):
        warnings.showwarning = lambda message, category, *_: (
            texts.append(str(message)) if category is WoodnoteWarning else None
        )
        yield texts
