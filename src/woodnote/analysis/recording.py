"""The unit of work: one recording to its rows."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache

import numpy as np

from woodnote.analysis.interface import Analyzer, Source
from woodnote.analysis.quality import file_notes
from woodnote.analysis.rows import FileRow, RecordingRows, file_id
from woodnote.analysis.settings import Settings
from woodnote.analysis.windows import MIN_WINDOW_S, read_windows
from woodnote.dsp.spectrogram import RATE_HZ
from woodnote.errors import RecordingError
from woodnote.recordings.audio import AudioStream, Block, open_audio, resampled
from woodnote.recordings.decoders.choice import UndecodedError
from woodnote.recordings.discovery import FoundFile
from woodnote.recordings.fingerprints import Sketch, bytes_id, sound_id, sound_of
from woodnote.recordings.metadata import read_metadata

OnProgress = Callable[[float], None]


def analyze_recording(
    found: FoundFile,
    settings: Settings,
    analyzers: Mapping[str, Analyzer],
    on_progress: OnProgress | None = None,
) -> RecordingRows:
    """Stream a recording once through each table's analyzer. One that cannot be read is a skipped row.

    `on_progress` gets the seconds of audio done since its last call.
    """
    _keep_freed_memory()
    row = describe(found)
    try:
        with open_audio(found.path, channel=settings.channel) as stream:
            row = replace(row, sample_rate=stream.sample_rate, channels=stream.channels)
            return analyze_stream(stream, row, settings, analyzers, on_progress)
    except RecordingError as error:
        if isinstance(error, UndecodedError):
            row = replace(
                row, duration_s=error.duration_s, sample_rate=error.sample_rate, channels=error.channels
            )
        return RecordingRows(replace(row, problem=str(error)))


def describe(found: FoundFile) -> FileRow:
    """The row of a file whose audio has not been analysed: skipped, with no problem named yet."""
    metadata = read_metadata(found)
    identity = bytes_id(found.path, metadata.start_clock)
    return FileRow(
        file_id=file_id(found.input_folder, found.file),
        file=found.file,
        input_folder=found.input_folder,
        recording_id=identity,
        bytes_id=identity,
        size_bytes=found.size_bytes,
        modified_ns=found.modified_ns,
        start_clock=metadata.start_clock,
        clock_offset_s=metadata.utc_offset_s,
        time_source=metadata.time_source,
        clock_problem=metadata.clock_problem,
        recorder=metadata.recorder,
        latitude=metadata.latitude,
        longitude=metadata.longitude,
        gain=metadata.gain,
        battery_v=metadata.battery_v,
        temperature_c=metadata.temperature_c,
        status="skipped",
    )


def analyze_stream(
    stream: AudioStream,
    row: FileRow,
    settings: Settings,
    analyzers: Mapping[str, Analyzer],
    on_progress: OnProgress | None = None,
) -> RecordingRows:
    rate_hz = stream.sample_rate
    source = Source(settings, rate_hz, row.start_clock)
    tables = {name: analyzer.start(source) for name, analyzer in analyzers.items()}
    blocks: Iterable[Block] = stream.blocks()
    for rows in tables.values():
        blocks = rows.listen(blocks)
    flagged_s: dict[str, float] = defaultdict(float)
    sketch, done = Sketch(), 0
    for window in read_windows(resampled(blocks, rate_hz, RATE_HZ), rate_hz):
        for rows in tables.values():
            rows.add(window)
        sketch.add(window.start, window.power)
        if window.flag and not window.is_fragment:
            flagged_s[window.flag] += len(window.samples) / RATE_HZ
        if on_progress:
            on_progress((window.end - done) / RATE_HZ)
        done = window.end

    row = replace(
        row,
        duration_s=stream.duration_s,
        recorded_s=stream.recorded_s,
        channel=stream.channel,
        audio_checksum=stream.checksum,
    )
    if max(stream.duration_s, done / RATE_HZ) < MIN_WINDOW_S:
        short = f"It holds only {stream.duration_s:.3g} s of audio, and {MIN_WINDOW_S} s is needed."
        return RecordingRows(replace(row, problem=_sentences(stream.problem, short)))
    notes = file_notes(
        flagged_s,
        rate_hz=rate_hz,
        clipped_share=stream.clipped_share,
        triggered=stream.triggered,
        time_expansion=stream.time_expansion,
        silenced_s=stream.silenced_s,
    )
    sound = sound_of(stream.checksum, stream.duration_s)
    row = replace(
        row,
        recording_id=sound_id(sound, row.start_clock) if sound else row.recording_id,
        sketch=sketch.excerpt(),
        status="partial" if stream.problem else "ok",
        problem=_sentences(stream.problem, *notes.values()),
        flags=";".join(notes) or None,
    )
    return RecordingRows(row, {name: rows.finish(stream.duration_s) for name, rows in tables.items()}, sketch)


def _sentences(*sentences: str | None) -> str | None:
    return " ".join(filter(None, sentences)) or None


@cache
def _keep_freed_memory() -> None:
    """Stop glibc from handing each window's arrays back to the system, only to fault them in again.

    It keeps up to twice the largest block that was ever freed (see M_MMAP_THRESHOLD in mallopt(3)).
    The block is never touched, so this costs nothing on any system.
    """
    np.empty(30 * 2**20, np.uint8)
