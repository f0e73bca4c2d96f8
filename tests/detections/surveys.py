"""A small survey with two sites whose files have the same names, and BirdNET's tables of it."""

from datetime import timedelta

from tests.results.factory import START, make_results, recording

HEADER = "Start (s),End (s),Scientific name,Common name,Confidence,File\n"
BLACKBIRD, WREN = ("Turdus merula", "Eurasian Blackbird"), ("Troglodytes troglodytes", "Eurasian Wren")


def survey(folder, days=3, **reading):
    """One minute a day at oak and ridge. It rains in oak's last half minute."""
    rows = [
        recording(
            f"{site}/day{day}.wav",
            start=START + timedelta(days=day - 1),
            scores={"rain": [0.0] * 6 + [float(site == "oak")] * 6},
        )
        for site in ("oak", "ridge")
        for day in range(1, days + 1)
    ]
    return make_results(folder / "results", rows, **reading)


def combined(path, rows):
    """`rows` are a file, a start, a species and a score."""
    lines = (
        f"{start},{start + 3},{','.join(species)},{score},D:\\audio\\{file.replace('/', chr(92))}\n"
        for file, start, species, score in rows
    )
    path.parent.mkdir(exist_ok=True, parents=True)
    path.write_text(HEADER + "".join(lines))
    return path
