"""Sounds cached as mel power, at several pitches and tempos, ready to be cut on any device."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import soxr
import torch
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d
from torch import Tensor

from woodnote.dsp.spectrogram import RATE_HZ, Floats
from woodnote.model.front_end import FrontEnd

_ANCHORS = 8
_MAX_TEMPO = 1.2

# Mel power as the bits of bfloat16, some frames at which the sound is active, and each band's background.
_Version = tuple[NDArray[np.int16], NDArray[np.int64], Floats]


@dataclass(frozen=True, eq=False)
class Sound:
    """A clip at 24 kHz, how often it is drawn as a source and as a bed, and what it holds.

    `certainty` weighs each target in the loss. `kind` names the sounds that are drawn as one class.
    A `steady` sound goes on, as rain does, rather than standing out from its background.
    As a source, it lies at least `faintest_db` above the bed.
    """

    samples: Floats
    targets: Floats
    certainty: Floats
    source_weight: float = 0
    bed_weight: float = 0
    kind: str = ""
    steady: bool = False
    faintest_db: float = -8
    max_pitch_ratio: float = 1.38


@dataclass(frozen=True, eq=False)
class Bank:
    """Every version of every sound, end to end. `starts` and `lengths` are (sounds, versions)."""

    mel: Tensor
    starts: Tensor
    lengths: Tensor
    anchors: Tensor
    floors: Tensor

    @classmethod
    def build(cls, sounds: Sequence[Sound], front_end: FrontEnd, *, versions: int) -> Self:
        parts = [
            part for seed, sound in enumerate(sounds) for part in _versions(front_end, versions, seed, sound)
        ]
        mels, anchors, floors = zip(*parts, strict=True)
        shape = (len(sounds), versions)
        lengths = torch.tensor([len(mel) for mel in mels])
        return cls(
            mel=torch.from_numpy(np.concatenate(mels)).view(torch.bfloat16),
            starts=(lengths.cumsum(0) - lengths).view(shape),
            lengths=lengths.view(shape),
            anchors=torch.from_numpy(np.stack(anchors)).view(*shape, -1),
            floors=torch.from_numpy(np.stack(floors)).view(*shape, -1),
        )

    def to(self, device: torch.device) -> Self:
        return type(self)(**{name: tensor.to(device) for name, tensor in vars(self).items()})


def _versions(front_end: FrontEnd, count: int, seed: int, sound: Sound) -> list[_Version]:
    """The sound as recorded, then at pitches that cover its range evenly."""
    random = np.random.default_rng(seed)
    shifts = (np.arange(count - 1) + random.random()) / max(count - 1, 1) * 2 - 1
    return [_version(sound, front_end, shift, random) for shift in (0, *shifts)]


def _version(sound: Sound, front_end: FrontEnd, shift: float, random: np.random.Generator) -> _Version:
    samples = sound.samples
    if shift:
        pitch = sound.max_pitch_ratio**shift
        samples = soxr.resample(samples, RATE_HZ * pitch, RATE_HZ, "MQ")
        # Another hop changes the tempo without the repeated frames that real sound never has.
        tempo = _MAX_TEMPO ** random.uniform(-1, 1) / pitch**0.5
        front_end = replace(front_end, hop=min(round(front_end.hop * tempo), front_end.fft_size))
    mel = front_end.mel(samples)
    mel /= mel.mean() + 1e-30
    power = mel.sum(axis=1)
    audible = np.flatnonzero(power >= 1e-6 * power.max())
    mel = mel[audible[0] : audible[-1] + 1]
    floor = np.median(mel[::3], axis=0)
    excess = np.maximum(mel - 3 * floor, 0)[:, front_end.bands // 16 :].sum(axis=1, dtype=np.float64)
    activity = np.maximum(uniform_filter1d(excess, 9), 0) + 1e-12
    anchors = random.choice(len(mel), _ANCHORS, p=activity / activity.sum())
    return torch.from_numpy(mel).bfloat16().view(torch.int16).numpy(), anchors, floor
