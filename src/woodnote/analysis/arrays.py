"""An array of samples as an open recording, so that it is analysed exactly as a file is."""

from collections.abc import Iterator
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from woodnote.dsp.samples import full_scale
from woodnote.errors import WoodnoteError
from woodnote.recordings.audio import AudioStream
from woodnote.recordings.decoders.base import Decoder, Piece
from woodnote.recordings.decoders.choice import MAX_CHANNELS, RATE_RANGE_HZ


def open_array(samples: ArrayLike, rate: float, channel: int | None) -> AudioStream:
    """With two dimensions, the shorter holds the channels, as libraries differ in their order."""
    lowest, highest = RATE_RANGE_HZ
    if not isinstance(rate, Real) or not lowest <= rate <= highest or rate != int(rate):
        raise WoodnoteError(
            f"The sample rate is {rate!r:.40}. Give a whole number of Hz from {lowest:,} to {highest:,}."
        )
    frames = full_scale(samples)
    if frames.ndim not in (1, 2) or (frames.ndim == 2 and min(frames.shape) > MAX_CHANNELS):
        raise WoodnoteError(
            f"The samples are shaped {frames.shape}. Give one dimension, or two with up to "
            f"{MAX_CHANNELS} channels."
        )
    if not frames.size:
        raise WoodnoteError("The array holds no samples.")
    frames = frames.reshape(len(frames), -1)
    return AudioStream(
        _ArrayDecoder(frames if len(frames) >= frames.shape[1] else frames.T, int(rate)), channel
    )


class _ArrayDecoder(Decoder):
    def __init__(self, frames: np.typing.NDArray[np.float32], rate_hz: int) -> None:
        self._frames = frames
        self.sample_rate = rate_hz
        self.claimed_frames, self.channels = frames.shape

    def read(self, start: int, stop: int | None) -> Iterator[Piece]:
        while len(piece := self._frames[start : start + self._piece_frames(start, stop)]):
            yield start, piece
            start += len(piece)
