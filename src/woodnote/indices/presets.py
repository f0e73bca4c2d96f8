"""What each preset of indices gives, and the definition of every column."""

from dataclasses import dataclass

from woodnote.columns import Column

# The false-colour columns hold this many bands, evenly spaced from 0 Hz to BANDS_TOP_HZ.
BANDS = 64
BANDS_TOP_HZ = 12_000
BAND_COLUMNS = ("band_aci", "band_entropy", "band_cover")


def _index(name: str, title: str, meaning: str, unit: str = "") -> Column:
    return Column(name, title=title, meaning=meaning, unit=unit)


INDICES = (
    _index("ndsi_max", "NDSI (largest bin)", "The loudest 1 kHz of 2–8 kHz against 1–2 kHz, from −1 to 1"),
    _index("ndsi_sum", "NDSI (summed, 2–8 kHz)", "All of 2–8 kHz against 1–2 kHz, from −1 to 1"),
    _index("ndsi_sum_11k", "NDSI (summed, 2–11 kHz)", "All of 2–11 kHz against 1–2 kHz, from −1 to 1"),
    _index("aci", "Acoustic complexity (ACI)", "How much amplitude changes from frame to frame"),
    _index("adi", "Acoustic diversity (ADI, nats)", "The entropy of the 1 kHz bands' occupancy", "nat"),
    _index("aei", "Acoustic evenness (AEI)", "The Gini coefficient of the 1 kHz bands' occupancy"),
    _index("bi", "Bioacoustic index (BI)", "The area of the 2–8 kHz spectrum above its minimum"),
    _index("ht", "Temporal entropy (Ht)", "How evenly amplitude is spread over time, from 0 to 1"),
    _index("hf", "Spectral entropy (Hf)", "How evenly amplitude is spread over frequency, from 0 to 1"),
    _index("h", "Acoustic entropy (H)", "The product of ht and hf"),
    _index("level_dbfs", "Level (dBFS)", "The RMS level below 12 kHz, not calibrated", "dBFS"),
)


@dataclass(frozen=True)
class Preset:
    """A named set of index definitions. `method` is a sentence for a paper's methods."""

    default_interval_s: float
    columns: tuple[Column, ...]
    method: str


PRESETS = {
    "woodnote": Preset(
        default_interval_s=60.0,
        columns=tuple(index for index in INDICES if index.name != "ndsi_sum_11k"),
        method=(
            "Indices were computed from audio resampled to 24 kHz with its DC offset removed, on a Hann "
            "spectrogram of 1024 samples with a hop of 512. NDSI compares 1–2 kHz with the largest 1 kHz "
            "bin of 2–8 kHz (ndsi_max) and with the sum of those bins (ndsi_sum). ACI is the mean over "
            "5 s clumps of its sum over 0–8 kHz. ADI and AEI use 1 kHz bands up to 8 kHz and a threshold "
            "50 dB under the loudest cell of each clump. BI is the area in dB·kHz of the mean spectrum "
            "of 2–8 kHz above its minimum. Ht and Hf are the mean entropies of each clump's envelope and "
            "amplitude spectrum up to 8 kHz, and H is their product."
        ),
    ),
    "soundecology": Preset(
        default_interval_s=3600.0,
        columns=INDICES,
        method=(
            "Indices follow the R packages soundecology 1.3.3 (summed NDSI of 2–8 and 2–11 kHz against "
            "1–2 kHz; ACI with FFT 512 and 5 s clumps; ADI and AEI in 1 kHz bands to 10 kHz at −50 dB; BI "
            "of 2–8 kHz) and seewave 2.2.4 (largest-bin NDSI, Ht, Hf and H), at each file's own sample "
            "rate and with its DC offset kept."
        ),
    ),
}
DEFAULT_PRESET = "woodnote"
