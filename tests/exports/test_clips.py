import numpy as np
import polars as pl
import pytest
import soundfile

import woodnote
from tests.results.factory import make_results, make_settings
from tests.reviewing.forest import with_audio
from woodnote.errors import WoodnoteError


@pytest.fixture
def results(tmp_path):
    rows = [
        with_audio(tmp_path / "cards", f"{site}/a.wav", duration_s=15, scores={"birds": scores})
        for site, scores in {"oak": [0.6, 0.9, 0.1], "pine": [0.1, 0.9, 0.7]}.items()
    ]
    return make_results(tmp_path / "results", rows)


def test_clips_are_the_recordings_own_samples(results, tmp_path, warned):
    to = woodnote.export(results.path, "clips", tmp_path / "clips", limit=3, surroundings_s=1)
    index = pl.read_csv(to / "clips.csv")
    assert index["score"].to_list() == [0.9, 0.9, 0.7]
    assert warned == ["birds: the 3 most certain of 4 windows. `limit=` gives more."]
    assert len(list(to.glob("birds/*.wav"))) == 3
    for clip, file, start_s in index.select("clip", "file", "start_s").rows():
        samples, rate_hz = soundfile.read(to / clip)
        whole, own_hz = soundfile.read(tmp_path / "cards" / file)
        assert rate_hz == own_hz
        np.testing.assert_array_equal(samples, whole[int(start_s - 1) * own_hz : int(start_s + 6) * own_hz])


def test_a_missing_recording_costs_only_its_own_clips(results, tmp_path, warned):
    (tmp_path / "cards" / "oak" / "a.wav").unlink()
    to = woodnote.export(results.path, "clips", tmp_path / "clips")
    assert pl.read_csv(to / "clips.csv")["site"].to_list() == ["pine", "pine"]
    assert "Connect its drive" in warned[0]


def test_clips_are_not_put_among_the_recordings(results, tmp_path):
    with pytest.raises(WoodnoteError, match="would be analysed"):
        woodnote.export(results.path, "clips", tmp_path / "cards" / "clips")


def test_a_labels_name_cannot_lead_out_of_the_folder(tmp_path):
    settings = make_settings(labels=["../owl?", "con"])
    scores = dict.fromkeys(settings.labels, 1)
    rows = with_audio(tmp_path / "cards", duration_s=5, scores=scores, settings=settings)
    to = woodnote.export(
        make_results(tmp_path / "results", [rows], settings).path, "clips", tmp_path / "clips"
    )
    assert {path.parent.name for path in to.glob("*/*.wav")} == {"_._owl_", "_con"}
