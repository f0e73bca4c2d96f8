"""A survey's sites table, zone and lock, as its files are edited, moved and copied."""

import errno
import json
import shutil
from datetime import datetime

import polars as pl
import pytest

import woodnote
from tests.results.factory import recording, write_results
from woodnote.errors import WoodnoteError
from woodnote.results import commit


def table(path, site):
    path.write_text(f"site,folder,habitat\n{site},oak,wood\n", encoding="utf-8")
    return path


def export(results, **options):
    to = woodnote.export(results, "files", results.parent / "files.parquet", **options)
    return pl.read_parquet(to).row(0, named=True)


@pytest.fixture
def project(tmp_path):
    rows = [recording(start=datetime(2024, 5, 1, 21))]
    results = write_results(tmp_path / "project" / "results", rows)
    export(results, sites=table(results.parent / "sites.csv", "First"))
    return results.parent


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_a_moved_or_copied_project_reads_its_own_table(project, move, released, warned):
    if released:
        (project / "results/defaults.json").write_text(json.dumps({"sites": str(project / "sites.csv")}))
    move(project, other := project.with_name("other"))
    table(other / "sites.csv", "Corrected")
    assert (export(other / "results")["site"], warned) == ("Corrected", [])


def test_results_that_move_alone_still_find_the_table(project, tmp_path):
    table(project / "sites.csv", "Corrected")
    assert export((project / "results").rename(tmp_path / "results"))["site"] == "Corrected"


def test_a_table_that_was_corrected_and_renamed_is_followed(project):
    table(project / "sites.csv", "Corrected").rename(project / "final.csv")
    (project / "other.csv").write_text("site,birds\nFirst,1\n")
    assert export(project / "results")["site"] == "Corrected"


def test_the_copy_serves_with_a_warning_where_the_table_cannot_be_told(project, warned):
    (project / "sites.csv").unlink()
    table(project / "a.csv", "A"), table(project / "b.csv", "B")
    assert export(project / "results")["site"] == "First"
    assert "sites.csv is gone" in warned[0]


def test_what_a_command_was_last_given_is_the_surveys(project):
    results = project / "results"
    export(results, sites=table(project / "new.csv", "New"), timezone="UTC+8", clock_offset="UTC")
    woodnote.open_results(results, sites=project / "sites.csv")
    with pytest.raises(WoodnoteError):
        export(results, sites=project / "typo.csv")
    files = woodnote.open_results(results).files
    assert files.select("site", "local_start_time").row(0) == ("New", datetime(2024, 5, 2, 5))


@pytest.mark.parametrize("library", ["polars", "pandas"])
def test_a_data_frame_is_kept_as_a_table_that_can_be_edited(project, library):
    frame = pytest.importorskip(library).DataFrame({"site": ["Framed"], "folder": ["oak"]})
    export(project / "results", sites=frame)
    assert export(project / "results")["site"] == "Framed"
    table(project / "results" / "sites-frame.csv", "Edited")
    assert export(project / "results")["site"] == "Edited"


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, 524])
def test_without_locks_a_run_works_and_outlasts_one_that_died_on_another_node(tmp_path, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, "no locks")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    monkeypatch.setattr(commit, "LEASE_S", 0.4)
    with commit.locked(tmp_path):
        left = (tmp_path / commit.LEASE).read_text()
    (tmp_path / commit.LEASE).write_text(left.replace("host=", "host=other-"))
    assert woodnote.open_results(write_results(tmp_path, [recording()])).files.height == 1
