"""Choosing the channel to analyse.

Channels are never averaged: a dead one would cost 6 dB, and spaced or opposed microphones cancel.
"""

from contextlib import suppress
from itertools import islice

import numpy as np
import soxr

from woodnote.dsp.spectrogram import RATE_HZ, power_spectrogram
from woodnote.errors import RecordingError
from woodnote.recordings.dead_microphone import ENOUGH_S, SHORTEST_S, Doubles, is_dead
from woodnote.recordings.decoders.base import NOT_AUDIO, Decoder, DecodingError, Samples

_PROBES = 8
_PROBE_FRAMES = 2048
# Two working microphones differ by less. The margin keeps a deployment on one channel from file to file.
_WEAKER_DB = 4.0
_ALIKE_DB = 2.0
_SILENT_DB = 40.0


def choose_channel(decoder: Decoder, asked: int | None) -> int:
    """The channel, counted from 1: the one asked for, or the first that is neither weaker nor dead."""
    if decoder.channels == 1:
        return 1
    if asked is not None:
        if not 1 <= asked <= decoder.channels:
            raise RecordingError(
                f"The file has {decoder.channels} channels, so there is no channel {asked}. Give another "
                "`channel=`, or leave it out."
            )
        return asked
    with suppress(DecodingError):  # reading the file will report it
        if powers := _probe(decoder):
            return _best(decoder, powers) + 1
    return 1


def _probe(decoder: Decoder) -> dict[int, Doubles]:
    """The powers at places along the file that are not silent, by their first frame."""
    frames = decoder.claimed_frames or 10 * decoder.sample_rate
    powers = {}
    with suppress(DecodingError):  # the places before the damage will do
        for start in (frames * probe // _PROBES for probe in range(_PROBES)):
            if (power := _powers(_excerpt(decoder, start, _PROBE_FRAMES))).any():
                powers[start] = power
    if powers:
        return powers
    # A gated recording may be silent at every probe.
    everywhere = ((start, _powers(_finite(piece))) for start, piece in decoder.read(0, None))
    return dict(islice(((start, power) for start, power in everywhere if power.any()), 1))


def _best(decoder: Decoder, powers: dict[int, Doubles]) -> int:
    by_place = np.array(list(powers.values()))
    shares = by_place / (by_place.max(axis=-1, keepdims=True) + np.finfo(float).tiny)
    shortfalls_db = -10 * np.log10(shares + 10 ** (-_SILENT_DB / 10))  # (places, whole or treble, channels)
    mean_db = shortfalls_db[:, 0].mean(axis=0)
    order: list[int] = np.argsort(np.maximum(mean_db, mean_db.min() + _WEAKER_DB), kind="stable").tolist()
    apart_db = shortfalls_db.max(axis=-1)
    if apart_db.mean(axis=0).max() < _ALIKE_DB:
        return order[0]
    # A failed microphone may be the louder one, so listen where the favourite stands out most.
    lead_db = (apart_db - 2 * shortfalls_db[..., order[0]]).sum(axis=1)
    frames = ENOUGH_S * decoder.sample_rate
    start = min(list(powers)[int(lead_db.argmax())], max((decoder.claimed_frames or 0) - frames, 0))
    excerpt = _excerpt(decoder, start, frames)
    if excerpt.shape[1] < SHORTEST_S * decoder.sample_rate:
        return order[0]
    working = (
        channel
        for channel in order
        if (channel == order[0] or np.ptp(excerpt[channel])) and not _is_dead(excerpt[channel], decoder)
    )
    return next(working, order[0])


def _is_dead(samples: Samples, decoder: Decoder) -> bool:
    samples = soxr.resample(samples, decoder.sample_rate, RATE_HZ)
    return is_dead(samples, power_spectrogram(samples), decoder.sample_rate)


def _excerpt(decoder: Decoder, start: int, frames: int) -> Samples:
    pieces = [piece for _, piece in decoder.read(start, start + frames)]
    return _finite(np.concatenate([np.empty((0, decoder.channels), np.float32), *pieces]))


def _finite(frames: Samples) -> Samples:
    """A row for each channel, with zeros for what is not audio."""
    by_channel = np.ascontiguousarray(frames.T)
    return np.where(np.abs(by_channel) <= NOT_AUDIO, by_channel, np.float32(0))


def _powers(by_channel: Samples) -> Doubles:
    """Of each channel and of its treble, without the DC offset, which is all that some dead inputs give."""
    if by_channel.shape[1] < 2:
        return np.zeros((2, len(by_channel)))
    return np.array([part.var(axis=1, dtype=np.float64) for part in (by_channel, np.diff(by_channel))])
