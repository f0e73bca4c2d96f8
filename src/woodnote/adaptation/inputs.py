"""What a model's head is given for labelled clips."""

from collections.abc import Callable
from dataclasses import replace
from itertools import compress

import numpy as np

from woodnote.annotations.clips import ClipReader, LabelSet
from woodnote.dsp.spectrogram import Floats
from woodnote.model.model import Model


def inputs_of(samples: Floats, model: Model) -> Floats:
    """One row of `head_inputs`, for up to 5 s of 24 kHz audio."""
    return model.head_inputs(*model.network.run(model.front_end.window(samples[None])))


def read_inputs(
    label_set: LabelSet, model: Model, on_progress: Callable[[int, int], None] | None = None
) -> tuple[LabelSet, Floats]:
    """The readable clips, and a row of `head_inputs` for each. No audio is kept.

    Digital silence cannot hold a label, and would teach that any quiet does.
    """
    reader = ClipReader(label_set, on_progress=on_progress)
    inputs, silent = [], []
    for samples in reader:
        inputs.append(inputs_of(samples, model))
        silent.append(not samples.any())
    readable = reader.readable
    wrong = np.logical_and(silent, [bool(clip.present) for clip in readable.clips])
    problems = (
        f"Digital silence: {clip.path} is empty at {clip.start_s:g} s, so that clip is left out."
        for clip in compress(readable.clips, wrong)
    )
    kept = replace(readable.subset(np.flatnonzero(~wrong)), problems=(*readable.problems, *problems))
    return kept, np.concatenate(inputs)[~wrong]
