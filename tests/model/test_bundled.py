"""The bundled model on signals whose answer is known, and on a real day."""

import numpy as np
import pytest
import soundfile
import soxr
from scipy.signal import butter, sosfilt

import woodnote
from woodnote.model.file import BUNDLED, load_model
from woodnote.taxonomy import SOURCES

RATE_HZ = 24_000
TIME_S = np.arange(5 * RATE_HZ) / RATE_HZ


@pytest.fixture(scope="module")
def model():
    return load_model()


def hiss(seed, slope=0.0):
    spectrum = np.fft.rfft(np.random.default_rng(seed).standard_normal(len(TIME_S)))
    noise = np.fft.irfft(spectrum * (np.arange(len(spectrum)) + 50.0) ** (-slope / 2))
    return noise / noise.std() / 1000


def hum(mains_hz, harmonics, amplitude):
    return amplitude * sum(np.sin(2 * np.pi * mains_hz * k * TIME_S) / k for k in range(1, harmonics + 1))


def clicks(period_s, length, amplitude):
    burst = np.random.default_rng(0).standard_normal(length) * np.hanning(length + 2)[1:-1]
    beats = (np.arange(len(TIME_S)) - 3000) % round(period_s * RATE_HZ) == 0
    return amplitude * np.convolve(beats, burst)[: len(TIME_S)]


def heard(model, samples):
    scores = model.predict(samples.astype(np.float32)[None]).scores[0]
    return {
        label for label, score in zip(model.labels, scores, strict=True) if score >= model.thresholds[label]
    }


def test_it_has_sixteen_labels_and_their_groups_in_five_megabytes(model):
    assert model.labels == (*SOURCES, "gunshot", "chainsaw", "dog")
    assert [model.groups[label] for label in model.labels[-3:]] == ["anthrophony", "anthrophony", "biophony"]
    assert BUNDLED.stat().st_size <= 5_000_000


FAULTS = {
    "hiss alone": 0,
    "DC offset": 0.03,
    "50 Hz": hum(50, 1, 0.02),
    "50 Hz buzz": hum(50, 12, 0.01),
    "60 Hz": hum(60, 5, 0.003),
    "loud 60 Hz": hum(60, 7, 0.1),
    "a click a second": clicks(1, 1, 0.3),
    "quick clicks": clicks(0.34, 48, 0.02),
    "long clicks": clicks(0.68, 240, 0.03),
    "one click": clicks(6, 24, 0.2),
    "everything": 0.03 + hum(50, 6, 0.005) + clicks(1.37, 100, 0.05),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("slope", [0, 1, 2], ids=["white", "pink", "brown"])
def test_a_recorders_own_noises_give_no_label(model, fault, slope):
    assert [heard(model, hiss(seed, slope) + FAULTS[fault]) for seed in range(3)] == [set()] * 3


def test_a_warble_is_a_bird_and_a_steady_trill_an_insect(model):
    pitch_hz = 4000 + 1200 * np.sin(2 * np.pi * 7 * TIME_S) * np.sin(2 * np.pi * 0.9 * TIME_S)
    phrases = (np.sin(2 * np.pi * 3.3 * TIME_S) > 0) & (TIME_S % 2.5 < 1.4)
    warble = np.sin(2 * np.pi * np.cumsum(pitch_hz) / RATE_HZ) * np.convolve(
        phrases, np.hanning(240) / 120, "same"
    )
    band = sosfilt(butter(4, (6000, 7500), "bandpass", fs=RATE_HZ, output="sos"), hiss(9))
    assert heard(model, hiss(0, 1) + warble / 100) == {"birds"}
    assert heard(model, hiss(0, 1) + 20 * band * (1 + np.sin(2 * np.pi * 12 * TIME_S))) == {"insects"}


def test_a_far_bang_with_its_echo_is_a_gunshot(model):
    blast = sosfilt(butter(2, (150, 1500), "bandpass", fs=RATE_HZ, output="sos"), hiss(9))
    since_s = TIME_S - 2
    decay = (since_s > 0) * (np.exp(-np.abs(since_s) / 0.03) + 0.2 * np.exp(-np.abs(since_s) / 0.25))
    assert heard(model, hiss(0, 1) + 100 * blast * decay) == {"gunshot"}


def test_the_first_model_is_kept_as_it_was_released():
    first = load_model(BUNDLED.with_name("bundled-1.woodnote"))
    assert (first.name, first.labels, first.fingerprint) == ("woodnote-1", SOURCES, "d060a6d3eaa68c0d")


@pytest.fixture(scope="module")
def day(shared, tmp_path_factory):
    return woodnote.analyze(shared / "day" / "jura", tmp_path_factory.mktemp("day"), report=False).windows


def test_a_real_dawn_is_full_of_birds_and_its_night_is_quiet(day):
    minute = day["time"].dt.hour().cast(int) * 60 + day["time"].dt.minute()
    dawn, night = day.filter(minute.is_between(330, 510)), day.filter(minute <= 210)
    assert dawn["birds"].mean() >= 0.9
    assert not day.select("gunshot", "chainsaw", "dog").to_numpy().any()
    assert night.select("birds", "insects", "speech", "rain").max_horizontal().mean() <= 0.1


@pytest.mark.parametrize(
    ("gain_db", "rate_hz"), [(-30, 24_000), (10, 24_000), (0, 32_000), (0, 44_100), (0, 48_000)]
)
def test_gain_and_rate_leave_the_decisions_alone(shared, model, gain_db, rate_hz):
    paths = sorted((shared / "day" / "jura").iterdir())[::3]
    samples = np.concatenate([soundfile.read(path)[0][: len(TIME_S)] for path in paths]) / 4
    changed = soxr.resample(samples, RATE_HZ, rate_hz) * 10 ** (gain_db / 20)
    before, after = (
        woodnote.classify(*audio, model=model).select(model.labels).to_numpy()
        for audio in ((samples, RATE_HZ), (changed, rate_hz))
    )
    same = before == after
    assert same.mean() >= 0.97
    assert same.mean(axis=0).min() >= 0.95, "no one label may hide behind those that are always absent"
