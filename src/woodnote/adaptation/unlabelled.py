"""A survey's unlabelled windows, which teach a new label what the forest sounds like without it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from woodnote.adaptation.inputs import inputs_of, read_inputs
from woodnote.adaptation.regression import Background
from woodnote.adaptation.stored import has_residual, share_a_network, stored_inputs
from woodnote.annotations.clips import Clip, ClipReader, LabelSet, load_audio
from woodnote.dsp.spectrogram import RATE_HZ, WINDOW_S, WINDOW_SAMPLES, Floats
from woodnote.errors import WoodnoteError, warn
from woodnote.model.model import Model
from woodnote.recordings.audio import claimed_duration_s
from woodnote.recordings.discovery import find_recordings
from woodnote.results.layout import MANIFEST
from woodnote.results.reading import Results, open_results

STORED_WINDOWS = 5000
# Windows that must first be read and scored.
AUDIO_WINDOWS = 2000
_BEDS = 100
_MIXED_CLIPS = 100
_MIXES_A_CLIP, _MOST_MIXES = 4, 200
# How far a mixed clip's loudest half second lies above the survey's audio.
_MIX_RANGE_DB = (0, 15)


@dataclass(frozen=True, eq=False)
class Unlabelled:
    """The `head_inputs` of random windows, and the audio of some of them, to lay labelled clips over."""

    inputs: Floats
    beds: list[Floats]

    @classmethod
    def draw(
        cls, folder: Path, model: Model, seed: int, on_progress: Callable[[int, int], None] | None
    ) -> Self:
        """From a results folder, or a folder of recordings."""
        random = np.random.default_rng(seed)
        inputs = None
        if (folder / MANIFEST).is_file():
            clips, inputs = _stored_windows(open_results(folder), model, random)
        else:
            clips = _recorded_windows(folder, random)
        if inputs is None:
            clips, inputs = read_inputs(
                clips.subset(_some(len(clips.clips), AUDIO_WINDOWS, random)), model, on_progress
            )
        try:
            audio = load_audio(clips.subset(_some(len(clips.clips), _BEDS, random)))[1]
        except WoodnoteError:
            warn(f"The recordings of {folder} cannot be read, so new labels will be found less well in them.")
            audio = []
        return cls(inputs, [np.resize(bed, WINDOW_SAMPLES) for bed in audio if bed.std() > 0])

    def background(self, label: str, label_set: LabelSet, model: Model, seed: int) -> Background:
        """Clear examples alone teach a label to be found only where it is as clear as they are."""
        random = np.random.default_rng(seed)
        present = np.flatnonzero(label_set.targets([label])[:, 0] == 1)
        chosen = present[_some(len(present), _MIXED_CLIPS if self.beds else 0, random)]
        mixes, mixed_from = [self.inputs[:0]], []
        for number in chosen:
            [samples] = ClipReader(label_set.subset([number]))
            for _ in range(min(_MIXES_A_CLIP, _MOST_MIXES // len(chosen))):
                mixes.append(
                    inputs_of(mix(samples, self.beds[random.integers(len(self.beds))], random), model)
                )
                mixed_from.append(number)
        return Background(self.inputs, np.concatenate(mixes), np.array(mixed_from, np.intp))


def mix(samples: Floats, bed: Floats, random: np.random.Generator) -> Floats:
    """The clip laid over the bed, at a random time and level."""
    size = min(len(samples), RATE_HZ // 2)
    loudest = samples[: len(samples) // size * size].reshape(-1, size).std(axis=1).max()
    gain = bed.std() / (loudest + 1e-12) * 10 ** (random.uniform(*_MIX_RANGE_DB) / 20)
    mixed, at = bed.copy(), random.integers(len(bed) - len(samples) + 1)
    mixed[at : at + len(samples)] += gain * samples
    return mixed


def _some(count: int, most: int, random: np.random.Generator) -> np.typing.NDArray[np.intp]:
    return np.sort(random.choice(count, min(count, most), replace=False))


def _stored_windows(
    results: Results, model: Model, random: np.random.Generator
) -> tuple[LabelSet, Floats | None]:
    """Without their inputs, if the results hold too little for this model."""
    expected = results.files.filter("counted")["recorded_s"].sum() / WINDOW_S
    lot = pl.struct("file_id", "start_s").hash(int(random.integers(2**32))) / 2**64
    windows = (
        results.scan_stored()
        .filter("counted", pl.col("novelty").is_not_null(), lot < STORED_WINDOWS / max(expected, 1))
        .collect(engine="streaming")
        .sort("file_id", "start_s")
    )
    if windows.is_empty():
        raise WoodnoteError(f"{results.path} holds no classified audio. Give `unlabelled=` other results.")
    spans = windows.select("file_id", "start_s", "end_s").iter_rows()
    clips = LabelSet.of(_window(results.audio_path(file_id), *span) for file_id, *span in spans)
    with suppress(WoodnoteError):  # a folder of format 1 may not know its model
        scorer = results.load_model()
        is_whole = "residual" in windows.columns and windows.select(has_residual().all()).item()
        if is_whole and share_a_network(scorer, model):
            return clips, stored_inputs(windows, scorer)
    return clips, None


def _recorded_windows(folder: Path, random: np.random.Generator) -> LabelSet:
    """Drawn evenly from all the audio below `folder`."""
    found = find_recordings([folder])
    paths = [found[index].path for index in _some(len(found), AUDIO_WINDOWS, random)]
    # A last window counts from one second, as in an analysis.
    counts = np.array([((claimed_duration_s(path) or 0) + WINDOW_S - 1) // WINDOW_S for path in paths], int)
    total, firsts = int(counts.sum()), np.cumsum(counts) - counts
    if not total:
        raise WoodnoteError(f"{folder} holds no readable audio. Give `unlabelled=` results or recordings.")
    chosen = _some(total, AUDIO_WINDOWS, random)
    files = np.searchsorted(firsts, chosen, "right") - 1
    starts_s = ((chosen - firsts[files]) * float(WINDOW_S)).tolist()
    return LabelSet.of(
        _window(paths[file], at, at + WINDOW_S) for file, at in zip(files, starts_s, strict=True)
    )


def _window(path: Path, start_s: float, end_s: float) -> Clip:
    return Clip(path, start_s, end_s, frozenset(), frozenset(), "")
