"""What each preset of indices gives, and the definition of every column."""

from dataclasses import dataclass

# The false-colour columns hold this many bands, evenly spaced from 0 Hz to BANDS_TOP_HZ.
BANDS = 64
BANDS_TOP_HZ = 12_000
BAND_COLUMNS = ("band_aci", "band_entropy", "band_cover")

INDEX_TITLES = {
    "ndsi_max": "NDSI (largest bin)",
    "ndsi_sum": "NDSI (summed, 2–8 kHz)",
    "ndsi_sum_11k": "NDSI (summed, 2–11 kHz)",
    "aci": "Acoustic complexity (ACI)",
    "adi": "Acoustic diversity (ADI, nats)",
    "aei": "Acoustic evenness (AEI)",
    "bi": "Bioacoustic index (BI)",
    "ht": "Temporal entropy (Ht)",
    "hf": "Spectral entropy (Hf)",
    "h": "Acoustic entropy (H)",
    "level_dbfs": "Level (dBFS)",
}


@dataclass(frozen=True)
class Preset:
    """A named set of index definitions. `method` is a sentence for a paper's methods."""

    default_interval_s: float
    columns: tuple[str, ...]
    method: str


PRESETS = {
    "woodnote": Preset(
        default_interval_s=60.0,
        columns=tuple(name for name in INDEX_TITLES if name != "ndsi_sum_11k"),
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
        columns=tuple(INDEX_TITLES),
        method=(
            "Indices follow the R packages soundecology 1.3.3 (summed NDSI of 2–8 and 2–11 kHz against "
            "1–2 kHz; ACI with FFT 512 and 5 s clumps; ADI and AEI in 1 kHz bands to 10 kHz at −50 dB; BI "
            "of 2–8 kHz) and seewave 2.2.4 (largest-bin NDSI, Ht, Hf and H), at each file's own sample "
            "rate and with its DC offset kept."
        ),
    ),
}
DEFAULT_PRESET = "woodnote"
