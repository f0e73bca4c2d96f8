import json
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from woodnote.analysis.settings import Settings
from woodnote.errors import WoodnoteError

MODEL = SimpleNamespace(
    fingerprint="f00",
    groups={},
    name="森林",
    labels=("rain", "birds"),
    thresholds={"birds": 0.4, "rain": 0.5},
)


def test_settings_survive_json():
    settings = Settings.for_model(MODEL, index_seconds=120, index_every=600, denoise=True, channel=2)
    restored = Settings.from_json(settings.to_json())
    assert restored == settings
    assert (restored.labels, restored.model_name) == (MODEL.labels, MODEL.name)


def test_only_what_changes_rows_makes_settings_differ():
    settings = Settings.for_model(MODEL)
    assert settings == Settings.for_model(MODEL, index_seconds=60) == replace(settings, model_name="moved")
    assert settings != replace(settings, model_fingerprint="other")


def test_the_default_interval_follows_the_preset_and_fits_the_spacing():
    assert Settings.for_model(MODEL, indices="soundecology").index_seconds == 3600
    assert Settings.for_model(MODEL, index_every=30).index_seconds == 30


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"indices": "maad"}, "woodnote or soundecology"),
        ({"index_seconds": 0}, "`index_seconds="),
        ({"index_seconds": float("nan")}, "`index_seconds="),
        ({"index_every": -5}, "`index_every="),
        ({"index_seconds": 120, "index_every": 60}, "overlap"),
    ],
)
def test_impossible_options_are_named(options, named):
    with pytest.raises(WoodnoteError, match=named):
        Settings.for_model(MODEL, **options)


@given(st.data())
def test_damaged_settings_give_settings_or_a_clear_error(data):
    stored = json.loads(Settings.for_model(MODEL).to_json())
    junk = st.none() | st.floats() | st.integers() | st.text(max_size=3) | st.lists(st.integers(), max_size=2)
    text = json.dumps(stored | {data.draw(st.sampled_from([*stored, "new"])): data.draw(junk)})
    with suppress(WoodnoteError):
        assert Settings.from_json(text[: data.draw(st.none() | st.integers(0, 300))]).index_columns
