"""Generated cards of recordings, and checks of the results that they give."""

import struct
import zlib

import duckdb
import numpy as np
import polars as pl
import soundfile
from polars.testing import assert_frame_equal

from woodnote.results.layout import TABLES

RATE_HZ = 24_000


def write_wav(path, seconds=6.0, *, recorder=None, start=""):
    """Noise that differs from name to name. With `recorder`, the file has a GUANO header that names it."""
    rng = np.random.default_rng(zlib.crc32(f"{path.name}{recorder}".encode()))
    path.parent.mkdir(parents=True, exist_ok=True)
    noise = rng.normal(0, 0.05, round(seconds * RATE_HZ))
    # Without the tone it would be a dead microphone.
    soundfile.write(path, noise + 0.05 * np.sin(0.7 * np.arange(len(noise))), RATE_HZ, subtype="PCM_16")
    if recorder:
        guano = f"GUANO|Version: 1.0\nSerial: {recorder}\nTimestamp: {start}\n".encode().ljust(96)
        body = path.read_bytes()[8:] + b"guan" + struct.pack("<I", len(guano)) + guano
        path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    return path


def name(number):
    return f"20240501_{5 + number // 60:02}{number % 60:02}00.wav"


def write_card(folder, count=4, **options):
    return [write_wav(folder / name(number), **options) for number in range(count)]


def plain_tables(out):
    """The stored tables as a user without Woodnote reads them."""
    return {
        table: pl.read_parquet(sorted((out / table).glob("*.parquet")), glob=False).sort(
            "file_id", pl.col("^start_s$")
        )
        for table in TABLES
    }


def assert_sound(out):
    """As DuckDB sees the folder: nothing twice, and windows and intervals for just the analysed files."""
    with duckdb.connect(config={"threads": 1}) as db:
        for table in TABLES:
            db.read_parquet(str(out / table / "*.parquet")).create_view(table)
        ids = [file_id for (file_id,) in db.sql("select file_id from files").fetchall()]
        assert len(ids) == len(set(ids))
        analysed = set(db.sql("select file_id, file from files where status != 'skipped'").fetchall())
        for table in ("windows", "indices"):
            keys = db.sql(f"select file_id, file, start_s from {table}").fetchall()
            assert len(keys) == len(set(keys))
            assert {key[:2] for key in keys} == analysed


def assert_same_results(out, expected, *, edited=False):
    """An `edited` file keeps the recording_id that it had."""
    assert_sound(out)
    tables, expected_tables = plain_tables(out), plain_tables(expected)
    for table in TABLES:
        columns = pl.exclude("recording_id") if edited else pl.all()
        assert_frame_equal(
            tables[table].select(columns), expected_tables[table].select(columns), check_exact=True
        )
