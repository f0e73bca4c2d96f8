"""Cutting a stream of samples into frames."""

import numpy as np

from woodnote.dsp.spectrogram import Floats, frames_of


class Framer:
    """Gives the frames that `frames_of` would give on the whole stream, however it is split."""

    def __init__(self, size: int, hop: int) -> None:
        self._size = size
        self._hop = hop
        self.rest: Floats = np.empty(0, np.float32)

    def push(self, samples: Floats) -> Floats:
        """The frames that these samples complete. `rest` keeps the start of the next."""
        if len(self.rest):
            samples = np.concatenate([self.rest, samples])
        frames = frames_of(samples, self._size, self._hop)
        self.rest = samples[len(frames) * self._hop :]
        return frames
