"""The recordings of the frozen survey. Integer arithmetic gives the same bytes on every machine."""

import wave

import numpy as np

RATE = 24_000
FILES = (
    "oak/20240516_050000.wav",
    "oak/20240516_060000.wav",
    "oak/20240517_060000.wav",
    "ridge/20240516_060000.wav",
    "ridge/undated.wav",
)


def write_recording(path, seed):
    """12 s of faint noise with bursts of a rasp, and with rising whistles if the seed is odd."""
    tick = np.arange(12 * RATE, dtype=np.int64)
    noise = np.random.RandomState(seed).randint(-40, 41, len(tick)) * (1 + 9 * (tick % 31_000 < 2000))
    within = tick % 9000
    phase = (within * (7000 + 300 * seed + within // 3)) % 65_536
    whistle = (np.abs(phase - 32_768) - 16_384) // 8 * (within < 4000) * (seed % 2)
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((noise + whistle).astype("<i2").tobytes())


def write_recordings(folder):
    for seed, name in enumerate(FILES):
        write_recording(folder / name, seed)
    (folder / "ridge" / "empty.wav").write_bytes(b"")
