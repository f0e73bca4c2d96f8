"""Choosing the channel to analyse.

Channels are never averaged: a dead one would cost 6 dB, and spaced or opposed microphones cancel.
"""

from contextlib import suppress
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from woodnote.errors import RecordingError
from woodnote.recordings.decoders.base import Decoder, DecodingError, Samples

_PROBES = 8
_PROBE_FRAMES = 2048
# Two working microphones differ by less. The margin keeps a deployment on one channel from file to file.
_WEAKER_DB = 4.0
_DEAD_DB = 40.0


def choose_channel(decoder: Decoder, asked: int | None) -> int:
    """The channel, counted from 1: the one asked for, or else the first that is not clearly the weaker."""
    if decoder.channels == 1:
        return 1
    if asked is not None:
        if not 1 <= asked <= decoder.channels:
            raise RecordingError(
                f"The file has {decoder.channels} channels, so there is no channel {asked}. Give another "
                "`channel=`, or leave it out."
            )
        return asked
    frames = decoder.claimed_frames or 10 * decoder.sample_rate
    powers = []
    with suppress(DecodingError):  # reading the file will report it
        for probe in range(_PROBES):
            start = frames * probe // _PROBES
            pieces = [piece for _, piece in decoder.read(start, start + _PROBE_FRAMES)]
            if not pieces:
                break
            if (power := _power(np.concatenate(pieces))).any():
                powers.append(power)
        if not powers:  # a gated recording may be silent at every probe
            powers += islice(filter(np.any, (_power(piece) for _, piece in decoder.read(0, None))), 1)
    if not powers:
        return 1
    shares = np.array(powers) / np.max(powers, axis=1, keepdims=True)
    shortfall_db = np.mean(-10 * np.log10(shares + 10 ** (-_DEAD_DB / 10)), axis=0)
    return int(np.argmax(shortfall_db <= shortfall_db.min() + _WEAKER_DB)) + 1


def _power(frames: Samples) -> NDArray[np.float64]:
    """Of each channel, without the DC offset, which is all that some dead inputs give."""
    by_channel = np.ascontiguousarray(np.nan_to_num(frames, posinf=0, neginf=0).T, np.float64)
    power: NDArray[np.float64] = by_channel.var(axis=1)
    return power
