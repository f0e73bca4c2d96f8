"""Measuring the soundecology preset, which needs the samples before they are resampled."""

from collections.abc import Iterable, Iterator

from woodnote.analysis.schedule import Schedule, Slot
from woodnote.analysis.windows import cut_windows
from woodnote.dsp.subtraction import subtract_noise_from_samples
from woodnote.indices.formulas import Values
from woodnote.indices.soundecology import SoundecologyIndices
from woodnote.recordings.audio import Block


def measure_in_passing(
    blocks: Iterable[Block], into: dict[Slot, Values], *, schedule: Schedule, rate_hz: int, denoise: bool
) -> Iterator[Block]:
    """Pass the audio on unchanged, so that it is decoded once, and put each slot's indices `into` a dict."""
    current: Slot | None = None
    indices = SoundecologyIndices(rate_hz)
    for block in cut_windows(blocks, rate_hz):
        parts = list(schedule.split(block.start, len(block.samples), rate_hz))
        samples = subtract_noise_from_samples(block.samples, rate_hz) if parts and denoise else block.samples
        for slot, part in parts:
            if current and slot != current:
                into[current], indices = indices.finish(), SoundecologyIndices(rate_hz)
            current = slot
            indices.add(samples[part])
        yield block
    if current:
        into[current] = indices.finish()
