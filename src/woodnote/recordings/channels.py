"""Choosing the channel to analyse.

Channels are never averaged: a dead one would cost 6 dB, and spaced or opposed microphones cancel.
"""

from contextlib import suppress

import numpy as np

from woodnote.errors import RecordingError
from woodnote.recordings.decoders.base import Decoder, DecodingError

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
                "--channel, or leave it out."
            )
        return asked
    frames = decoder.claimed_frames or 10 * decoder.sample_rate
    shortfalls_db = []
    with suppress(DecodingError):  # reading the file will report it
        for probe in range(_PROBES):
            start = frames * probe // _PROBES
            pieces = [piece for _, piece in decoder.read(start, start + _PROBE_FRAMES)]
            if not pieces:
                break
            samples = np.ascontiguousarray(
                np.nan_to_num(np.concatenate(pieces), posinf=0, neginf=0).T, np.float64
            )
            power = samples.var(axis=1)  # without the DC offset, which is all that some dead inputs give
            if power.any():
                shortfalls_db.append(-10 * np.log10(power / power.max() + 10 ** (-_DEAD_DB / 10)))
    if not shortfalls_db:
        return 1
    shortfall_db = np.mean(shortfalls_db, axis=0)
    return int(np.argmax(shortfall_db <= shortfall_db.min() + _WEAKER_DB)) + 1
