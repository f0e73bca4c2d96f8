"""What a model's head is given for labelled clips and for unlabelled recordings."""

from collections.abc import Callable
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from woodnote.annotations.clips import Clip, ClipReader, LabelSet
from woodnote.dsp.spectrogram import WINDOW_S, Floats
from woodnote.errors import WoodnoteError
from woodnote.model.head import head_inputs
from woodnote.model.model import Model
from woodnote.recordings.audio import claimed_duration_s
from woodnote.recordings.discovery import find_recordings

MAX_UNLABELLED_WINDOWS = 5000


def read_inputs(
    label_set: LabelSet, model: Model, on_progress: Callable[[int, int], None] | None = None
) -> tuple[LabelSet, Floats]:
    """The readable clips, and a row of `head_inputs` for each. No audio is kept.

    Digital silence cannot hold a label, and would teach that any quiet does.
    """
    reader, headless = ClipReader(label_set, on_progress=on_progress), replace(model, head=None)
    inputs, silent = [], []
    for samples in reader:
        prediction = headless.predict(samples[None])
        inputs.append(head_inputs(prediction.scores, model.space.directions(prediction.features)))
        silent.append(not samples.any())
    readable = reader.readable
    wrong = np.logical_and(silent, [bool(clip.present) for clip in readable.clips])
    problems = (
        f"Digital silence: {clip.path} is empty at {clip.start_s:g} s, so that clip is left out."
        for clip in compress(readable.clips, wrong)
    )
    kept = replace(readable.subset(np.flatnonzero(~wrong)), problems=(*readable.problems, *problems))
    return kept, np.concatenate(inputs)[~wrong]


def sample_windows(folder: Path, seed: int) -> LabelSet:
    """Windows drawn evenly from all the audio below `folder`."""
    random = np.random.default_rng(seed)
    found = find_recordings([folder])
    paths = [found[index].path for index in sorted(random.permutation(len(found))[:MAX_UNLABELLED_WINDOWS])]
    # A last window counts from one second, as in an analysis.
    counts = np.array([((claimed_duration_s(path) or 0) + WINDOW_S - 1) // WINDOW_S for path in paths], int)
    total, firsts = int(counts.sum()), np.cumsum(counts) - counts
    if not total:
        raise WoodnoteError(f"{folder} holds no readable audio. Give `unlabelled=` a folder of recordings.")
    chosen = np.sort(random.choice(total, min(total, MAX_UNLABELLED_WINDOWS), replace=False))
    files = np.searchsorted(firsts, chosen, "right") - 1
    starts_s = (chosen - firsts[files]) * float(WINDOW_S)
    return LabelSet.of(
        Clip(paths[file], start_s, start_s + WINDOW_S, frozenset(), frozenset(), "")
        for file, start_s in zip(files, starts_s.tolist(), strict=True)
    )
