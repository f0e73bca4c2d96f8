"""What every decoder offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]
# The index of a piece's first frame, and its frames shaped (frames, channels) with full scale at 1.
Piece = tuple[int, Samples]

# About a megabyte: large enough to hide Python's overhead, small enough to stay in the processor's cache.
PIECE_SAMPLES = 1 << 18
NOT_AUDIO = 1e5  # float files may pass 1, and some are scaled like 16-bit integers; beyond lies damage
SHORTFALL_S = 0.1  # lossy formats know their length only to a frame or two


def ends_early(end_s: float, claimed_s: float, cause: str = "") -> str:
    return (
        f"The audio ends at {end_s:.1f} s of the {claimed_s:.1f} s in its header{cause}: the file is cut "
        "short, or the recorder wrote a wrong length. Copy it from the card again if the card has more."
    )


def goes_on(end_s: float, claimed_s: float) -> str:
    return (
        f"The header gives a length of {claimed_s:.1f} s, as after a power cut; {end_s:.1f} s of audio were "
        "recovered."
    )


def damaged(at_s: float, cause: str = "", *, untimed: bool = False) -> str:
    outcome = (
        "What follows is left out where its time is unknown. To analyse it as it plays, convert it to WAV"
        if untimed
        else "All that can be decoded was kept, at its true time"
    )
    return f"The audio is damaged at {max(at_s, 0):.1f} s{cause}. {outcome}."


class DecodingError(Exception):
    """The decoder's own words for why it cannot go on."""


class Decoder(ABC):
    """An open file's audio. `claimed_frames` is None where unknown, and is never allocated from."""

    sample_rate: int
    channels: int
    claimed_frames: int | None
    problem: str | None = None
    time_expansion: float = 1  # `sample_rate` is the true one: the header's, times this

    @abstractmethod
    def read(self, start: int, stop: int | None) -> Iterator[Piece]:
        """Frames `start` to `stop`, or to the end, in order. Between pieces, a jump is a gap.

        Raises DecodingError after yielding all that comes before a fault.
        """

    def close(self) -> None:  # noqa: B027 (most decoders hold nothing but the caller's file)
        """Release what the decoder holds."""

    def _piece_frames(self, position: int, stop: int | None) -> int:
        frames = PIECE_SAMPLES // self.channels
        return frames if stop is None else min(frames, stop - position)
