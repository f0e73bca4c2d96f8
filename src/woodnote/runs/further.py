"""Filling further tables, such as a user's own index, for recordings that were analysed without them."""

import logging
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial

from woodnote.analysis.interface import Analyzer
from woodnote.analysis.rows import FileRow, RecordingRows
from woodnote.errors import warn
from woodnote.recordings.discovery import FoundFile, locate
from woodnote.results.writing import ResultsWriter
from woodnote.runs.interrupts import deferring_ctrl_c
from woodnote.runs.progress import estimate_seconds
from woodnote.runs.runners import Runner
from woodnote.runs.work import Listener, analyze_guarded
from woodnote.wording import counted

_log = logging.getLogger(__name__)

_SAVE_EVERY_S = 20.0


def fill_further_tables(
    found: Sequence[FileRow], writer: ResultsWriter, analyzers: Mapping[str, Analyzer], runner: Runner
) -> None:
    """Run these analyzers alone on those of the recordings `found` that lack their rows."""
    lacking = set().union(*map(writer.lacking, analyzers))
    rows = {
        FoundFile(locate(row.input_folder, ""), row.file, row.size_bytes, row.modified_ns): row
        for row in found
        if row.file_id in lacking
    }
    if not rows:
        return
    _log.info(f"Measuring the new indices in {counted(len(rows), 'file')} that were analysed earlier.")
    work = partial(analyze_guarded, settings=writer.settings, analyzers=analyzers)
    unsaved: list[RecordingRows] = []
    save_at = time.monotonic() + _SAVE_EVERY_S
    with deferring_ctrl_c() as check_ctrl_c:
        listener = Listener(lambda file, seconds: check_ctrl_c(), check_ctrl_c)
        with closing(
            runner(estimate_seconds(rows, open_files=True), work, listener, isolate=False)
        ) as outcomes:
            for file, outcome in outcomes:
                if outcome.tables:
                    unsaved.append(RecordingRows(rows[file], outcome.tables))
                else:
                    warn(f"{file.path} could not be read again, so its new indices stay empty.")
                if time.monotonic() >= save_at:
                    writer.extend(unsaved)
                    unsaved, save_at = [], time.monotonic() + _SAVE_EVERY_S
    writer.extend(unsaved)
