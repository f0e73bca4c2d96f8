import av
import numpy as np
import soxr
from scipy.signal import correlate

from woodnote.recordings.audio import read_clip


def test_opus_starts_where_ffmpeg_starts_it(shared):
    path = shared / "day" / "jura" / "S4A03895_20190522_073000.opus"
    with av.open(path) as container:
        decoded = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    reference = soxr.resample(decoded, 48_000, 24_000)
    assert correlate(read_clip(path, 0, 10, rate_hz=24_000), reference).argmax() == len(reference) - 1
