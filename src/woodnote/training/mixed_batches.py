"""The `woodnote` recipe's batches: a user's clips laid over each other and over recorder noise."""

import math
from collections.abc import Generator, Sequence

import numpy as np
import torch

from woodnote.model.front_end import FrontEnd
from woodnote.training.batches import Batch
from woodnote.training.devices import Hardware
from woodnote.training.examples import Examples
from woodnote.training.soundscapes.bank import Bank, Sound
from woodnote.training.soundscapes.mixer import Mixer
from woodnote.training.soundscapes.noise import recorder_noise

_MIXES_PER_CLIP = 8
_VERSIONS = 7
_NOISE_BEDS = 48
# The mixer may remove a call's background. Any other label may be that very background.
_CALLS = ("birds", "mammals", "amphibians", "speech", "footsteps")


class MixedBatches:
    """Fresh mixes for every step. An epoch is eight for each clip.

    Where a clip does not say, the labels in `unknown` have no certainty, and others are a doubtful absent.
    """

    def __init__(
        self,
        examples: Examples,
        front_end: FrontEnd,
        batch_size: int,
        seed: int,
        unknown: Sequence[str] = (),
    ) -> None:
        self._examples, self._front_end, self._batch_size, self._seed = examples, front_end, batch_size, seed
        self._unknown = unknown
        self.steps_per_epoch = math.ceil(_MIXES_PER_CLIP * len(examples) / batch_size)

    def stream(self, steps: range, hardware: Hardware) -> Generator[Batch, None, None]:
        sounds = clip_sounds(self._examples, self._unknown) + self._noise_beds()
        bank = Bank.build(sounds, self._front_end, versions=_VERSIONS)
        # The mixer is known to run on CUDA and the CPU.
        mixer = Mixer(
            sounds, bank.to(hardware.device) if hardware.device.type == "cuda" else bank, self._front_end
        )
        for step in steps:
            torch.manual_seed(int(np.random.default_rng([self._seed, 1, step]).integers(2**63)))
            mixes = mixer.mix(self._batch_size)
            yield Batch(mixes.mel, mixes.targets, mixes.certainty)

    def _noise_beds(self) -> list[Sound]:
        """Together they are half of the beds."""
        nothing = np.zeros(len(self._examples.task.classes), np.float32)
        count = min(_NOISE_BEDS, len(self._examples))
        return [
            Sound(recorder_noise(rng), nothing, nothing + 1, bed_weight=1 / count, max_pitch_ratio=1.1)
            for rng in np.random.default_rng(self._seed).spawn(count)
        ]


def clip_sounds(examples: Examples, unknown: Sequence[str] = ()) -> list[Sound]:
    """Each clip as a bed and as a source. Each class is drawn as a source about equally often.

    So are the clips without a label, or anything that rose above the bed would be taken for one.
    """
    labels, present = np.array(examples.task.classes), examples.targets == 1
    source_weights = (examples.members / np.maximum(examples.members.sum(axis=0), 1)).sum(axis=1)
    # Unknown counts as a doubtful absent, since masking it shows a forest only with its positives.
    # A forest that nobody labelled usually holds birds and insects.
    doubtful = np.where(np.isin(labels, ("birds", "insects")), 0.15, 0.6)
    doubtful[np.isin(labels, unknown)] = 0
    certainty = np.where(np.isnan(examples.targets), doubtful, 1).astype(np.float32)
    return [
        Sound(
            samples,
            present[row].astype(np.float32),
            certainty[row],
            source_weight=float(source_weights[row]),
            bed_weight=1 / len(examples),
            steady=not np.isin(labels[present[row]], _CALLS).all(),
            # The labelled sound may already be faint within its clip.
            faintest_db=5,
            max_pitch_ratio=1.18,
        )
        for row, samples in enumerate(examples)
    ]
