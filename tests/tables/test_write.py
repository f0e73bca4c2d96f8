from datetime import datetime

import polars as pl

from woodnote.tables.read import read_table
from woodnote.tables.write import write_csv


def test_formulas_stay_text_and_everything_reads_back(tmp_path):
    names = ["=1+1", "+SUM(A1)", "-x", "@cmd", "-1.5", 'Grünspecht, "鸟"']
    frame = pl.DataFrame({"site": names, "=own": pl.Series(names, dtype=pl.Categorical), "level": -3.5})
    write_csv(frame.with_columns(time=datetime(2024, 5, 1, 5)).lazy(), path := tmp_path / "new" / "out.csv")
    lines = path.read_text(encoding="utf-8").splitlines()
    assert lines[:2] == ["site,'=own,level,time", "'=1+1,'=1+1,-3.5,2024-05-01T05:00:00"]
    assert [line[0] for line in lines[1:6]] == list("''''-")
    table = read_table(path, expected={"site": ()})
    assert table.texts("site") == table.others()["=own"] == names
