import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.signals import calls, times, tone
from woodnote.analysis.windows import read_windows
from woodnote.recordings.audio import open_audio

DEAD = "dead microphone"


def shaped(power_at, seconds, rate=24_000, seed=0):
    """Gaussian noise of unit power with this spectrum."""
    white = np.fft.rfft(np.random.default_rng(seed).standard_normal(round(seconds * rate)))
    samples = np.fft.irfft(white * np.sqrt(power_at(np.linspace(0, rate / 2, len(white)).clip(1))))
    return samples / samples.std()


def coloured(exponent, seconds, rate=24_000, seed=0):
    return shaped(lambda hz: hz**-exponent, seconds, rate, seed)


def night(seconds, rate=24_000):
    """Rumble over a microphone's own hiss, as steady as noise can be."""
    return shaped(lambda hz: (500 / hz.clip(30)) ** 2 + 1, seconds, rate, seed=1)


def flags_of(path):
    with open_audio(path) as stream:
        return [window.flag for window in read_windows(stream.blocks(24_000), stream.sample_rate)]


@pytest.fixture
def flags(tmp_path):
    def flags(samples, rate=24_000, subtype="PCM_16"):
        soundfile.write(tmp_path / "a.wav", samples, rate, subtype)
        return flags_of(tmp_path / "a.wav")

    return flags


@settings(max_examples=25)
@given(
    exponent=st.sampled_from([0, 1, 1.5, 2]),
    rate=st.sampled_from([8000, 16_000, 22_050, 48_000]),
    level_db=st.integers(-55, -25),
    mains_hz=st.sampled_from([0, 49.95, 60]),
    harmonics=st.sampled_from([1, 4, 12]),
    seed=st.integers(0, 99),
)
def test_electronic_noise_of_any_colour_is_dead(flags, exponent, rate, level_db, mains_hz, harmonics, seed):
    phase = 2 * np.pi * mains_hz * times(5, rate)
    hum = sum(np.sin(number * phase) / number for number in range(1, harmonics + 1))
    assert flags((coloured(exponent, 5, rate, seed) + hum) * 10 ** (level_db / 20), rate) == [DEAD]


@pytest.mark.parametrize("step_bits", [0.2, 1, 20])
def test_a_drifting_input_is_dead(flags, step_bits):
    walk = np.random.default_rng(0).normal(0, step_bits, 5 * 48_000).cumsum()
    assert flags(walk.round().astype(np.int16), 48_000) == [DEAD]


STEADY_SOUNDS = {
    "night": night(5),
    "night by a power line": night(5) + tone(100, 5, amplitude=0.5),
    "stream": shaped(lambda hz: 1 / (1 + (hz / 1500) ** 2), 5),
    "pink rain that flutters": coloured(1, 5) * (1 + 0.12 * np.sin(7 * times(5))),
    "chorus": shaped(lambda hz: 1 / hz + 2e-4 * np.exp(-(((hz - 5000) / 700) ** 2)), 5),
    "faint calls in hiss": coloured(0, 5) + calls(4000, 5, amplitude=0.7),
    "a tone in hiss": coloured(0, 5) + tone(1500, 5, amplitude=1),
}


@pytest.mark.parametrize("level_db", [-20, -80])
@pytest.mark.parametrize("sound", STEADY_SOUNDS)
def test_steady_sound_is_never_dead(flags, sound, level_db):
    assert flags(STEADY_SOUNDS[sound] * 10 ** (level_db / 20)) != [DEAD]


@pytest.mark.parametrize("tail_s", [0.03, 0.5, 2])
def test_a_short_end_is_dead_only_after_a_dead_window(flags, tail_s):
    dead = coloured(1, 5 + tail_s)
    assert flags(dead / 100) == [DEAD, DEAD]
    assert flags(np.concatenate([night(5), dead[120_000:]]) / 100) == [None, None]


BIRDS = night(8) * 0.003 + calls(3300, 8, amplitude=0.01)
PINK = coloured(1, 8) * BIRDS.std()
STEREO = {
    "right 14 dB louder": ([BIRDS, 5 * PINK], 1),
    "left 14 dB louder": ([5 * PINK, BIRDS], 2),
    "left as loud": ([PINK, BIRDS], 2),
    "left hums": ([PINK + tone(50, 8), BIRDS], 2),
    "right fails halfway": ([BIRDS, np.where(times(8) < 4, BIRDS, 30 * PINK)], 1),
    "left fails halfway, right silent": ([np.where(times(8) < 4, BIRDS, 30 * PINK), 0 * PINK], 1),
    "a quiet night beside loud noise": ([coloured(0, 8) / 30, night(8) / 1000], 2),
    "two of three": ([5 * PINK, coloured(2, 8) / 30, BIRDS], 3),
}


@pytest.mark.parametrize("case", STEREO)
def test_the_working_channel_is_chosen_however_loud_the_other(tmp_path, case):
    channels, working = STEREO[case]
    soundfile.write(tmp_path / "a.wav", np.column_stack(channels), 24_000)
    with open_audio(tmp_path / "a.wav") as stream:
        assert stream.channel == working


def test_real_nights_rain_and_water_are_never_dead(shared):
    paths = [
        *sorted((shared / "day/jura").glob("*_0[0-3]*.opus")),
        *(shared / "corpus/audio").glob("avianz/Rain_0*.opus"),
        shared / "corpus/audio/lib_dsurround/waterfall5_9b6a.opus",
        shared / "indices/audio/jura_night_16000.flac",
        shared / "recorders/files/wildlife_acoustics/S4A03895_20190522_000000.wav",
    ]
    assert len(paths) > 20
    assert [path.name for path in paths if DEAD in flags_of(path)] == []
