"""All of the R packages' indices for one interval."""

from woodnote.dsp.spectrogram import Floats
from woodnote.indices.formulas import NO_SIGNAL, Values
from woodnote.indices.soundecology.complexity import Complexity
from woodnote.indices.soundecology.diversity import Diversity
from woodnote.indices.soundecology.envelope import TemporalEntropy
from woodnote.indices.soundecology.ndsi import LargestBinNdsi, SummedNdsi
from woodnote.indices.soundecology.spectrum import MeanSpectrum


class SoundecologyIndices:
    """Takes an interval's samples at the recording's own rate, in pieces of any length."""

    def __init__(self, rate_hz: int) -> None:
        self._spectral = (
            LargestBinNdsi(rate_hz),
            SummedNdsi(rate_hz),
            Complexity(rate_hz),
            Diversity(rate_hz),
            MeanSpectrum(rate_hz),
        )
        self._temporal = TemporalEntropy()

    def add(self, samples: Floats) -> None:
        for index in (*self._spectral, self._temporal):
            index.add(samples)

    def finish(self) -> Values:
        values = {name: value for index in self._spectral for name, value in index.values().items()}
        ht, hf = self._temporal.finish(), values["hf"]
        h = ht * hf if isinstance(ht, float) and isinstance(hf, float) else NO_SIGNAL
        return values | {"ht": ht, "h": h}
