import csv
import errno
import io
from datetime import datetime
from pathlib import Path

import duckdb
import pytest

import woodnote
from tests.results.factory import recording, write_results
from woodnote.errors import WoodnoteError
from woodnote.results import batches


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    recordings = [
        recording("oak/b.wav", duration_s=1020, clock_offset_s=-12_600, scores={"birds": 0.9}),
        recording("=cmd()/a.wav", duration_s=6, start=datetime(2024, 5, 1, 5, 0, 0, 250_000)),
        recording("oak/timeless.wav", duration_s=5, start=None),
        recording("oak/broken.wav", status="skipped"),
    ]
    return write_results(tmp_path_factory.mktemp("results"), recordings)


def exported(folder, table, path, **options):
    with woodnote.export(folder, table, path, **options).open(encoding="utf-8-sig", newline="") as text:
        return list(csv.DictReader(text))


@pytest.mark.parametrize("batch_s", [1, 1e9])
def test_windows_are_in_order_with_iso_times_and_decisions_of_0_or_1(folder, tmp_path, monkeypatch, batch_s):
    monkeypatch.setattr(batches, "BATCH_S", batch_s)
    rows = exported(folder, "windows", tmp_path / "windows.csv")
    assert {row["counted"] for row in rows} == {"1"}
    assert [float(row["start_s"]) for row in rows] == [0, 5, *range(0, 1020, 5), 0]
    assert [(row["site"], row["time"], row["birds"], row["biophony"]) for row in (*rows[1:3], rows[-1])] == [
        ("'=cmd()", "2024-05-01T05:00:05.250", "0", "0"),
        ("oak", "2024-05-01T05:00:00-03:30", "1", "1"),
        ("oak", "", "0", "0"),
    ]


def test_files_keep_the_recorders_clock_beside_the_sites(folder, tmp_path):
    row = exported(folder, "files", tmp_path / "files.CSV", timezone="UTC")[1]
    assert (row["start_time"], row["local_start_time"]) == (
        "2024-05-01T05:00:00-03:30",
        "2024-05-01T08:30:00+00:00",
    )


@pytest.mark.parametrize(("table", "count"), [("files", 4), ("windows", 207), ("indices", 19)])
def test_parquet_and_csv_hold_the_same_table(folder, tmp_path, table, count):
    rows = exported(folder, table, tmp_path / "table.csv")
    parquet = duckdb.read_parquet(str(woodnote.export(folder, table, tmp_path / "table.parquet")))
    assert parquet.columns == list(rows[0])
    assert parquet.select("file_id").fetchall() == [(row["file_id"],) for row in rows]
    assert len(rows) == count


@pytest.mark.parametrize(
    ("table", "to", "named"),
    [
        ("window", "a.csv", "Choose"),
        ("files", "a.xlsx", r"\.csv or \.parquet"),
        ("windows", "windows/all.parquet", "part of the results"),
    ],
)
def test_a_wrong_export_writes_nothing(folder, table, to, named):
    with pytest.raises(WoodnoteError, match=named):
        woodnote.export(folder, table, folder / to)
    assert not (folder / to).exists()


@pytest.mark.parametrize("name", ["windows.csv", "windows.parquet"])
def test_a_full_disk_leaves_the_earlier_export(folder, tmp_path, monkeypatch, name):
    class Full(io.RawIOBase):
        def write(self, _content):
            raise OSError(errno.ENOSPC, "No space left on device")

    earlier = woodnote.export(folder, "files", path := tmp_path / name).read_bytes()
    real = Path.open
    with monkeypatch.context() as patch, pytest.raises(WoodnoteError, match=r"Cannot write.*has room"):
        patch.setattr(
            Path,
            "open",
            lambda own, mode="r", *rest, **named: Full() if mode == "wb" else real(own, mode, *rest, **named),
        )
        woodnote.export(folder, "windows", path)
    assert [other.read_bytes() for other in tmp_path.iterdir()] == [earlier]
