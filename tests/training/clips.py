"""Synthetic labelled audio: each label is a tone of its own over noise."""

from itertools import product

import numpy as np
import soundfile
import torch

from woodnote.annotations.clips import Clip, LabelSet
from woodnote.annotations.write import write_labels
from woodnote.dsp.spectrogram import RATE_HZ
from woodnote.training.examples import ClipAudio

# These networks are too small to gain from threads, which crawl on a busy machine.
torch.set_num_threads(1)

TONES_HZ = {"birds": 3000, "insects": 8000, "speech": 400, "beep": 1000}
PAIRS = [(), ("birds",), ("insects",), ("birds", "insects")]


def sound(present, rng, seconds=0.5):
    time_s = np.arange(round(seconds * RATE_HZ)) / RATE_HZ
    tones = sum(
        0.1 * np.sin(2 * np.pi * TONES_HZ[label] * rng.uniform(0.9, 1.1) * time_s) for label in present
    )
    return (tones + 0.01 * rng.standard_normal(len(time_s))).astype(np.float32)


def label_set(kinds=PAIRS, groups=4, folder=None):
    """A clip of each kind from each group."""
    named = frozenset().union(*kinds)
    return LabelSet.of(
        Clip(
            folder and folder / f"{number}.wav", 0, 0.5, frozenset(kind), named - set(kind), f"group {group}"
        )
        for number, (group, kind) in enumerate(product(range(groups), kinds))
    )


def clip_audio(kinds=PAIRS, groups=4):
    labels, rng = label_set(kinds, groups), np.random.default_rng(0)
    samples = np.stack([sound(sorted(clip.present), rng) for clip in labels.clips])
    starts = np.arange(len(samples)) * samples.shape[1]
    return ClipAudio(
        labels, torch.from_numpy(samples.ravel()), np.column_stack([starts, starts + samples.shape[1]])
    )


def write_table(folder, kinds=PAIRS, groups=4, seed=0):
    folder.mkdir(parents=True, exist_ok=True)
    labels, rng = label_set(kinds, groups, folder), np.random.default_rng(seed)
    for clip in labels.clips:
        soundfile.write(clip.path, sound(sorted(clip.present), rng), RATE_HZ)
    write_labels(labels.clips, folder / "labels.csv")
    return folder / "labels.csv"
