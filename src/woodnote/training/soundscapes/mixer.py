"""Soundscapes mixed in the mel domain: a bed of noise or field audio, and up to four sources."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d, avg_pool2d, max_pool1d

from woodnote.dsp.mel import mel_edges_hz
from woodnote.dsp.spectrogram import RATE_HZ
from woodnote.model.front_end import FrontEnd
from woodnote.training.soundscapes.bank import Bank, Sound

# The share of mixes with at least one, two, three and four sources.
_AT_LEAST = (0.85, 0.55, 0.27, 0.09)
_HALF_SECOND_FRAMES = 23


@dataclass(frozen=True)
class Mixes:
    """A batch: mel power, each label's target and its weight in the loss."""

    mel: Tensor
    targets: Tensor
    certainty: Tensor


class Mixer:
    """Draws from torch's global generator. A bed that holds nothing for certain is reshaped freely."""

    def __init__(self, sounds: Sequence[Sound], bank: Bank, front_end: FrontEnd) -> None:
        self.bank, self.frames, self.device = bank, front_end.frames, bank.mel.device

        def column(name: str) -> Tensor:
            return torch.from_numpy(np.array([getattr(s, name) for s in sounds], np.float32)).to(self.device)

        self.targets, self.certainty = column("targets"), column("certainty")
        self.source_weights, self.bed_weights = column("source_weight"), column("bed_weight")
        self.steady, self.faintest_db = column("steady").bool(), column("faintest_db")
        self.is_noise = (self.targets.sum(1) == 0) & (self.certainty.amin(1) == 1)
        edges_hz = mel_edges_hz(front_end.bands, low_hz=front_end.low_hz, high_hz=front_end.high_hz)
        self.band_hz = torch.from_numpy(edges_hz[1:-1]).to(self.device)
        self.above_rumble = 1 / (1 + (200 / self.band_hz) ** 4)
        self.time = torch.arange(self.frames, device=self.device)
        white = front_end.mel(np.random.default_rng(0).standard_normal(240 * RATE_HZ, np.float32))
        self.white = torch.from_numpy(white / white.mean(axis=0)).to(self.device)
        self.smooth_floors = _without_peaks(bank.floors[:, 0])
        self.floor_weights = self.bed_weights * ~self.is_noise + 1e-9 * self.bed_weights

    def mix(self, size: int) -> Mixes:
        owners = torch.cat([torch.arange(round(size * share), device=self.device) for share in _AT_LEAST])
        owners = owners[torch.randperm(len(owners), device=self.device)]
        bed_ids, ids = self._draw(self.bed_weights, size), self._draw(self.source_weights, len(owners))
        beds, sources = self._beds(bed_ids), self._sources(ids)
        above_bed_db = self._above_bed_db(ids, self._uniform(size, 7, 28)[owners])
        sources = sources * (_power(above_bed_db) / self._levels(sources).amax(1))[:, None, None]

        total = beds.index_add(0, owners, sources) + 1e-20
        bed_shares, shares = beds / total, sources / total[owners]
        # Added powers lack the cross terms of added waves, and would be smoother than any real sound.
        cross = 1 - bed_shares.square().index_add(0, owners, shares.square())
        mel = total * self._texture(size) ** cross.clamp(min=0).sqrt()
        passband = self.passband(size)
        mel = self._splice(mel * passband[:, None])

        heard = torch.cat([bed_shares.mean((1, 2)) > 0.3, _stands_out(shares, passband[owners] > 1e-3)])
        owners = torch.cat([torch.arange(size, device=self.device), owners])
        return self._label(mel, torch.cat([bed_ids, ids]), owners, heard.float()[:, None])

    def _label(self, mel: Tensor, ids: Tensor, owners: Tensor, heard: Tensor) -> Mixes:
        """A sound that others drown is neither present nor absent."""
        held = self.targets[ids]
        targets = held.new_zeros(len(mel), held.shape[1]).index_add(0, owners, held * heard).clamp(max=1)
        each = self.certainty[ids] * (1 - held * (1 - heard))
        certainty = torch.ones_like(targets).scatter_reduce(0, owners[:, None].expand_as(each), each, "amin")
        return Mixes(mel, targets, torch.maximum(certainty, targets))

    def _above_bed_db(self, ids: Tensor, loudest_db: Tensor) -> Tensor:
        """Sources of one mix are within 12 dB of each other, but for some that lie under the bed."""
        count, faintest_db = len(ids), self.faintest_db[ids]
        usual_db = (loudest_db - self._uniform(count, 0, 12)).clamp(min=faintest_db)
        faint = self._chance(count, 0.2)[:, 0] & (faintest_db < 0)
        return torch.where(faint, faintest_db * self._uniform(count, 0, 1), usual_db)

    def _beds(self, ids: Tensor) -> Tensor:
        """At unit level. Noise takes the shape of a real forest's floor, or of a random curve."""
        count = len(ids)
        beds, floors = self._cut(ids, looped=torch.ones_like(ids, dtype=torch.bool))
        noise = self.is_noise[ids][:, None]
        forest = self.smooth_floors[self._draw(self.floor_weights, count)] / _without_peaks(floors)
        shape = torch.where(noise & self._chance(count, 0.5), forest.clamp(1e-4, 1e4), 1)
        shape = shape * _power(self._curve(count, 6, len(self.band_hz)) * torch.where(noise, 3.0, 2.0))
        drift = _power(self._curve(count, 4, self.frames) * self._uniform(count, 0, 0.6)[:, None])
        beds = beds * (shape[:, None] * drift[:, :, None])
        return beds / self._levels(beds).mean(1)[:, None, None]

    def _sources(self, ids: Tensor) -> Tensor:
        count, steady = len(ids), self.steady[ids]
        looped = torch.rand(count, device=self.device) < torch.where(steady, 0.75, 0.25)
        sources, floors = self._cut(ids, looped=looped)
        # A second voice at another pitch makes a chorus.
        twins = count // 5
        second = self._cut(ids[:twins], looped=looped[:twins])[0]
        sources[:twins] += second * _power(self._uniform(twins, -12, 0))[:, None, None]
        # Without its own background, a call can lie far above the bed and still sound like a forest.
        removed = 3 * floors * (~steady[:, None] & self._chance(count, 0.3))
        sources = sources * (1 - removed[:, None] / (sources + 1e-20)).clamp(min=0.02)

        octaves = torch.log2(self.band_hz / 1000)
        colour_db = self._uniform(count, -2.5, 2.5)[:, None] * octaves
        colour_db = colour_db + self._curve(count, 10, len(octaves)) * 3
        distance_db = self._uniform(count, 0, 2.5)[:, None] * self._chance(count, 0.5) * self.band_hz / 1000
        colour = _power(colour_db - distance_db)
        colour = colour * torch.where(self._chance(count, 0.15) & (self.band_hz > 7900), 1e-4, 1)
        fade = _power(self._curve(count, 3, self.frames) * 4 * self._chance(count, 0.3))
        sources = sources * (colour[:, None] * fade[:, :, None])
        dry = count * 3 // 5
        sources[dry:] = self._with_echo(sources[dry:])
        return sources

    def _cut(self, ids: Tensor, *, looped: Tensor) -> tuple[Tensor, Tensor]:
        """A window around an active frame of a random version of each sound, and that version's floor."""
        count, bank = len(ids), self.bank
        versions = torch.randint(bank.starts.shape[1], (count,), device=self.device)
        versions = versions * ~self._chance(count, 0.15)[:, 0]
        lengths = bank.lengths[ids, versions]
        anchors = bank.anchors[ids, versions, torch.randint_like(ids, bank.anchors.shape[2])]
        first = anchors - self._uniform(count, 0.05 * self.frames, 0.95 * self.frames).long()
        spare = lengths - self.frames
        inside = first.clamp(spare.clamp(max=0), spare.clamp(min=0))
        # Some sounds are cut off by the window's edge, as they are in a long recording.
        first = torch.where(self._chance(count, 0.25)[:, 0] & ~looped, first, inside)
        frames = first[:, None] + self.time
        sounding = looped[:, None] | ((frames >= 0) & (frames < lengths[:, None]))
        mel = bank.mel[bank.starts[ids, versions, None] + frames % lengths[:, None]]
        return mel * sounding[:, :, None].float(), bank.floors[ids, versions]

    def _with_echo(self, sources: Tensor) -> Tensor:
        count = len(sources)
        lag = self.time[:, None] - self.time
        decay_frames = self._uniform(count, 0.3, 2.5).exp()[:, None, None]
        tails = (torch.exp(-lag.abs() / decay_frames) * (lag > 0)) @ sources / decay_frames
        return sources + tails * self._texture(count) * _power(self._uniform(count, -14, 6))[:, None, None]

    def passband(self, count: int) -> Tensor:
        """Bandwidth follows the label in most corpora, so it must vary here without regard to labels."""
        cutoff_hz = torch.where(self._chance(count, 0.75), 7800, self._uniform(count, 3800, 11_000)[:, None])
        depth_db = self._uniform(count, 25, 90)[:, None] * self._chance(count, 0.3)
        loss_db = depth_db * ((self.band_hz - cutoff_hz) / (0.06 * cutoff_hz) + 0.3).clamp(0, 1) ** 2
        knee_hz = self._uniform(count, 10_000, 11_300)[:, None]
        roll_off_db = self._uniform(count, 0, 40)[:, None] * self._chance(count, 0.4)
        loss_db = loss_db + roll_off_db * ((self.band_hz - knee_hz) / (12_000 - knee_hz)).clamp(min=0) ** 2
        corner_hz = self._uniform(count, 30, 300)[:, None] * self._chance(count, 0.2)
        return _power(-loss_db) / (1 + (corner_hz / self.band_hz) ** 4)

    def _splice(self, mel: Tensor) -> Tensor:
        """Cover a short stretch with another from the same mix, which leaves no hole to learn from."""
        count = len(mel)
        width = self._uniform(count, 0, 30)[:, None] * self._chance(count, 0.7)
        hidden = (self.time - self._uniform(count, 0, self.frames)[:, None]).abs() < width / 2
        return torch.where(hidden[:, :, None], mel.roll(97, 1), mel)

    def _levels(self, mel: Tensor) -> Tensor:
        """Power above 200 Hz of each half second."""
        return avg_pool1d((mel @ self.above_rumble)[:, None], _HALF_SECOND_FRAMES, 6)[:, 0] + 1e-12

    def _texture(self, count: int) -> Tensor:
        return self.white[
            torch.randint(len(self.white) - self.frames, (count, 1), device=self.device) + self.time
        ]

    def _curve(self, count: int, knots: int, length: int) -> Tensor:
        """Straight lines between normally distributed corners."""
        corners = torch.randn(count, knots, device=self.device)
        places = torch.linspace(0, knots - 1, length, device=self.device)
        return corners @ (1 - (places - torch.arange(knots, device=self.device)[:, None]).abs()).clamp(min=0)

    def _draw(self, weights: Tensor, count: int) -> Tensor:
        bounds = weights.cumsum(0)
        return torch.searchsorted(bounds, self._uniform(count, 1e-6, 1 - 1e-6) * bounds[-1])

    def _uniform(self, count: int, low: float, high: float) -> Tensor:
        return torch.empty(count, device=self.device).uniform_(low, high)

    def _chance(self, count: int, probability: float) -> Tensor:
        return torch.rand(count, 1, device=self.device) < probability


def _power(decibels: Tensor) -> Tensor:
    return 10 ** (decibels / 10)


def _stands_out(shares: Tensor, passed: Tensor) -> Tensor:
    """Whether each source holds much of a small patch of its mix, or a fair part of one band throughout."""
    patches = avg_pool2d(shares[:, None], 4)[:, 0].amax(1) * passed[:, 3::4]
    return (patches.amax(1) > 0.3) | ((shares.mean(1) * passed).amax(1) > 0.25)


def _without_peaks(floors: Tensor) -> Tensor:
    """A wide opening of each spectrum, which takes out the bands of insects."""
    level = (floors[:, None] + 1e-9).log()
    opened = max_pool1d(-max_pool1d(-level, 31, 1, 15), 31, 1, 15)
    return avg_pool1d(opened, 9, 1, 4, count_include_pad=False)[:, 0].exp()
