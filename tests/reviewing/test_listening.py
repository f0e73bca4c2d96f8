import io
import shutil

import numpy as np
import pytest
import soundfile
from PIL import Image

from tests.results.factory import make_results
from tests.reviewing.forest import ask, name_of, noise, open_client, with_audio
from woodnote.reviewing.listening import Excerpt, audible, spectrogram_png

RATE_HZ = 24_000
TIME_S = np.arange(15 * RATE_HZ) / RATE_HZ
IN_WINDOW = slice(5 * RATE_HZ, 10 * RATE_HZ)


def tone(hz, level):
    return level * np.sin(2 * np.pi * hz * TIME_S)


def level_db(samples):
    return 10 * np.log10(np.mean(samples**2))


def test_picture_and_sound_show_a_call_where_it_is(tmp_path):
    samples = noise(60, level=1e-5)
    samples[32 * 8000 : 33 * 8000] += 1e-3 * np.sin(2 * np.pi * 3000 * np.arange(8000) / 8000)
    stereo = np.column_stack([noise(60, seed=1), samples + 0.1])
    rows = with_audio(tmp_path / "cards", samples=stereo, channel=2)
    client = open_client(make_results(tmp_path / "results", [rows]))
    window = ask(client, "time")[6]
    assert (window["from_s"], window["start_s"], window["to_s"]) == (25, 30, 40)

    sound, rate_hz = soundfile.read(io.BytesIO(client.get("/api/audio", params=name_of(window)).content))
    seconds = [level_db(second) for second in sound.reshape(15, rate_hz)]
    assert np.argmax(seconds) == 7
    assert seconds[7] > -20

    for top_hz in (12_000, 4000):
        png = client.get("/api/spectrogram", params=name_of(window) | {"top_hz": top_hz}).content
        shades = np.asarray(Image.open(io.BytesIO(png)))
        rows, columns = np.nonzero(shades > 240)
        assert top_hz * (1 - rows.mean() / shades.shape[0]) == pytest.approx(3000, abs=50)
        assert 25 + 15 * columns.mean() / shades.shape[1] == pytest.approx(32.5, abs=0.05)


@pytest.mark.parametrize("level", [3e-5, 1e-2, 1])
def test_any_level_plays_equally_loud_despite_a_click_and_a_loud_neighbour(level):
    samples = tone(2000, level)
    samples[7 * RATE_HZ] += 5 * level
    samples[: 2 * RATE_HZ] *= 300
    played, _ = soundfile.read(io.BytesIO(audible(Excerpt(samples.astype(np.float32), IN_WINDOW))[0]))
    assert level_db(played[IN_WINDOW]) == pytest.approx(-24, abs=1)
    assert np.abs(played).max() < 0.91


def test_digital_silence_is_silent_and_dark():
    silence = Excerpt(np.zeros(len(TIME_S), np.float32), IN_WINDOW)
    assert not soundfile.read(io.BytesIO(audible(silence)[0]))[0].any()
    assert not np.asarray(Image.open(io.BytesIO(spectrogram_png(silence)))).any()


def test_a_missing_drive_or_another_card_is_explained(results, client, tmp_path):
    window = name_of(ask(client, "highest")[0])
    shutil.move(tmp_path / "cards", tmp_path / "drive")
    assert "Connect its drive" in client.get("/api/audio", params=window).json()["detail"]
    with_audio(tmp_path / "cards", samples=noise(60, seed=9))
    assert "another card" in client.get("/api/spectrogram", params=window).json()["detail"]
    assert open_client(results, audio=tmp_path / "drive").get("/api/audio", params=window).is_success
