"""The peers of speed.py. `python peers.py FOLDER maad`, or `FOLDER paper BATCH`, prints wall and CPU seconds.

Imports and a first file are left out of a peer's time, while Woodnote's start-up counts against it.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np


def maad_indices() -> Callable[[Path], object]:
    """NDSI, ACI, ADI, AEI, BI, Ht and Hf with scikit-maad's defaults, from one shared spectrogram."""
    from maad import features, sound

    def indices(path: Path) -> object:
        samples, rate = sound.load(str(path))
        amplitude, _, hz, _ = sound.spectrogram(samples, rate, mode="amplitude")
        power = amplitude**2
        return (
            features.soundscape_index(power, hz, flim_bioPh=(2000, 8000), flim_antroPh=(1000, 2000))[0],
            features.acoustic_complexity_index(amplitude)[2],
            features.acoustic_diversity_index(amplitude, hz, fmax=10_000, bin_step=1000),
            features.acoustic_eveness_index(amplitude, hz, fmax=10_000, bin_step=1000),
            features.bioacoustics_index(amplitude, hz, flim=(2000, 8000)),
            features.temporal_entropy(samples),
            features.frequency_entropy(power)[0],
        )

    return indices


def paper_pipeline(batch: int) -> Callable[[Path], object]:
    """The Shennongjia paper's Classifier in PyTorch on every window, and its NDSI. Weights are random."""
    import soundfile
    import torch

    from woodnote.dsp.spectrogram import FFT_SIZE, RATE_HZ, WINDOW_SAMPLES, power_spectrogram
    from woodnote.dsp.subtraction import subtract_noise
    from woodnote.indices.formulas import ndsi
    from woodnote.training.networks import build_network
    from woodnote.training.recipes import SHENNONGJIA as RECIPE

    torch.set_num_threads(1)
    network = build_network(
        RECIPE.network, bands=RECIPE.front_end.bands, outputs=9, scaling=RECIPE.scaling
    ).eval()
    khz = (np.fft.rfftfreq(FFT_SIZE, 1 / RATE_HZ) // 1000).astype(int)

    def labels_and_ndsi(path: Path) -> object:
        samples, _ = soundfile.read(path, dtype="float32")
        with torch.inference_mode():
            mels = torch.from_numpy(RECIPE.front_end.window(samples.reshape(-1, WINDOW_SAMPLES)))
            scores = [network(part)[0].sigmoid() for part in mels.split(batch)]
        bins = np.bincount(khz, subtract_noise(power_spectrogram(samples)).sum(axis=0))
        return scores, ndsi(bins[2:8].max(), bins[1])

    return labels_and_ndsi


def main(folder: str, peer: str, batch: str = "1") -> None:
    work = maad_indices() if peer == "maad" else paper_pipeline(int(batch))
    paths = sorted(Path(folder).iterdir())
    work(paths[0])
    wall, cpu = time.perf_counter(), time.process_time()
    for path in paths:
        work(path)
    print(time.perf_counter() - wall, time.process_time() - cpu)


if __name__ == "__main__":
    main(*sys.argv[1:])
