"""Both kinds of mistake in flagging dead microphones, and the cost of looking.

Run `python benchmarks/dead_microphones.py` for simulated failures, or name files and folders of real sound.
"""

import itertools
import sys
import time
from collections.abc import Iterator

import numpy as np

from woodnote.analysis.quality import DEAD_MICROPHONE
from woodnote.analysis.windows import Window, read_windows
from woodnote.dsp.spectrogram import RATE_HZ, Floats
from woodnote.errors import RecordingError
from woodnote.recordings.audio import Block, open_audio, resampled
from woodnote.recordings.dead_microphone import is_dead
from woodnote.recordings.discovery import find_recordings

SECONDS = 20
COLOURS = {"white": 0, "pink": 1, "brown": 2}
RATES_HZ = (8000, 16_000, 22_050, 48_000)
LEVELS_DBFS = (-60, -45, -30)
# The mains frequency and the number of its harmonics. The first has half the power of the noise.
HUMS = ((0, 0), (50.03, 1), (59.98, 7), (50, 40))


def failures(exponent: int, random: np.random.Generator) -> Iterator[Window]:
    """Noise that follows its law down to 1 Hz, rounded to 16 bits."""
    for rate_hz, level_dbfs, (mains_hz, harmonics) in itertools.product(RATES_HZ, LEVELS_DBFS, HUMS):
        time_s = np.arange(SECONDS * rate_hz) / rate_hz
        gains = np.fft.rfftfreq(len(time_s), 1 / rate_hz).clip(1) ** (-exponent / 2)
        noise = np.fft.irfft(np.fft.rfft(random.standard_normal(len(time_s))) * gains)
        hum = sum(np.sin(2 * np.pi * mains_hz * k * time_s) / k for k in range(1, harmonics + 1))
        steps = np.round((noise / noise.std() + hum) * 10 ** (level_dbfs / 20) * 2**15)
        samples: Floats = (steps / 2**15).astype(np.float32)
        yield from read_windows(resampled([Block(0, samples)], rate_hz, RATE_HZ), rate_hz)


def count_real(inputs: list[str]) -> None:
    windows, spent_s, flagged = 0, 0.0, []
    for found in find_recordings(inputs):
        try:
            with open_audio(found.path) as stream:
                for window in read_windows(stream.blocks(RATE_HZ), stream.sample_rate):
                    if window.is_fragment:
                        continue
                    windows += 1
                    if window.flag == DEAD_MICROPHONE:
                        flagged.append(f"{found.path} at {window.start / RATE_HZ:g} s")
                    before = time.process_time()
                    is_dead(window.samples, window.power, stream.sample_rate)
                    spent_s += time.process_time() - before
        except RecordingError as error:
            print(f"Skipped {found.file}: {error}")
    print(*flagged, f"{len(flagged)} of {windows} real windows are flagged.", sep="\n")
    print(f"The test takes {1e6 * spent_s / max(windows, 1):.0f} µs for each window.")


if __name__ == "__main__":
    if sys.argv[1:]:
        count_real(sys.argv[1:])
    else:
        for colour, exponent in COLOURS.items():
            flags = [window.flag for window in failures(exponent, np.random.default_rng(exponent + 1))]
            print(f"{colour}: {flags.count(DEAD_MICROPHONE)} of {len(flags)} dead windows are flagged.")
