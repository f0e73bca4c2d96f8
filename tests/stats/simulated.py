"""Made-up surveys with a known difference, as the hourly totals that contrasts start from."""

from datetime import datetime
from types import SimpleNamespace

import numpy as np
import polars as pl
from scipy.signal import lfilter

from woodnote.stats.contrasts.conclusions import conclusions_of
from woodnote.stats.contrasts.estimates import contrasts
from woodnote.stats.contrasts.hours import Hours, ready_to_match
from woodnote.stats.contrasts.questions import Comparison
from woodnote.stats.summaries import Measure

BIRDS = Measure("source", "birds")
# The other labels never differ between levels. Rare ones are the hardest to keep from false claims.
OTHERS = {"insects": 0.2, "amphibians": 0.03, "mammals": 0.002}
MEASURES = [BIRDS, *(Measure("source", name) for name in OTHERS)]
BY_HOUR = {5: 0.1, 7: 0.1, 12: -0.1, 19: -0.1}
COMPARISONS = {
    "habitats": Comparison("habitat", "levels"),
    "rotation": Comparison("habitat", "levels"),
    "gradient": Comparison("road_m", "numbers"),
    "before and after": Comparison("habitat", "levels", across="year"),
    "years": Comparison("year", "year"),
    "people": Comparison("anthrophony", "sound"),
    "sites": Comparison("site", "site"),
}


def weather(random, shape, sd, likeness=0.6):
    """Days that resemble their neighbours, along the last axis."""
    steps = random.normal(0, sd * np.sqrt(1 - likeness**2), shape)
    steps[..., 0] = random.normal(0, sd, shape[:-1])
    return lfilter([1], [1, -likeness], steps)


def survey(seed, design, effect=0.1):
    """Hours of a survey, and the true value of the design's comparison for birds.

    Each group has 3 to 20 sites, each with its own level, days, hours and length of recording. Days have
    effects that all sites share and effects of each site's own. The season fades, and spruce favours dawn.
    """
    random = np.random.default_rng([list(COMPARISONS).index(design), seed])
    spruce = np.repeat([0, 1], random.integers(3, 21, 2)) if design != "sites" else np.arange(2)
    sites, days = len(spruce), random.integers(10, 41)
    years = 2 if design in ("before and after", "years") else 1
    site, year, day, slot = np.indices((sites, years, days + 10, len(BY_HOUR))).reshape(4, -1)
    hour = np.array(list(BY_HOUR))[slot]
    first = random.integers(0, 4, sites) + (design == "rotation") * 6 * spruce
    last = first + days - random.integers(0, days // 3, sites)
    kept = (day >= first[site]) & (day < last[site])
    kept &= random.random(len(site)) < random.uniform(0.5, 1, sites)[site] * np.where(
        spruce[site] & (hour > 8), 0.5, 1
    )
    if design == "rotation":
        kept &= day % 2 == spruce[site]
    road_m = random.integers(1, 1000, sites)
    people = random.random(len(site)) < np.where(hour == 12, 0.5, 0.2)
    own = random.normal(0, random.uniform(0.02, 0.08), (2, sites))
    exposed = {
        "gradient": road_m[site] / 1000,
        "before and after": spruce[site] * year,
        "years": year,
        "people": people,
    }.get(design, spruce[site])
    shift = (
        own[0, site]
        + own[1, site] / 2 * {"people": people}.get(design, year)
        + weather(random, (years, days + 10), 0.04)[year, day]
        + weather(random, (sites, years, days + 10), 0.05)[site, year, day]
        + np.array(list(BY_HOUR.values()))[slot]
        - 0.003 * day
    )
    windows = random.choice([4, 12, 60], sites)[site]
    chances = {"birds": 0.5 + shift + effect * exposed}
    chances |= {
        name: share * np.exp(random.normal(0, 0.5, sites)[site] + 3 * shift) for name, share in OTHERS.items()
    }
    totals = pl.DataFrame(
        {
            "site": np.char.add("S", site.astype(str)),
            "sites_line": site,
            "time": np.datetime64(datetime(2023, 5, 1)) + ((year * 366 + day) * 24 + hour).astype("m8[h]"),
            "company": people,
            "recorded_s": 5.0 * windows,
            **{
                f"total:source:{name}": 5.0 * random.binomial(windows, p.clip(0, 1))
                for name, p in chances.items()
            },
        }
    ).filter(kept)
    columns = pl.DataFrame(
        {
            "sites_line": np.arange(sites),
            "habitat": np.array(["oak", "spruce"])[spruce],
            "road_m": road_m.astype(str),
        }
    )
    truth = {"gradient": effect / 1000, "sites": effect + own[0, 1] - own[0, 0]}.get(design, effect)
    return hours_of(totals, columns), truth


def hours_of(totals, columns):
    """Hours that hold these totals, at sites without a position and in fair weather."""
    files = totals.select("sites_line", "site").unique()
    sites = (
        files.select("site")
        .unique()
        .with_columns(
            **dict.fromkeys(("latitude", "longitude"), pl.lit(None, pl.Float64)),
            utc_offset_s=0,
            timezone=pl.lit("UTC"),
        )
    )
    groups = {"biophony": [m.name for m in MEASURES], "geophony": (), "anthrophony": ()}
    results = SimpleNamespace(labels=[m.name for m in MEASURES], groups=groups, files=files, sites=sites)
    hours = Hours(results, MEASURES, None)
    windows = ready_to_match(totals.with_columns(part_of_hour=0, bandwidth=24_000, weather=False), sites)
    vars(hours).update(windows=windows, columns=columns, noises=[])
    return hours


def no_audio(noise):
    return {}


def covers(seed, design):
    """Whether the interval holds the truth, or None if the design is called confounded."""
    hours, truth = survey(seed, design)
    [found] = contrasts(hours, COMPARISONS[design], [BIRDS], no_audio)
    return None if found.obstacle else bool(found.low <= truth <= found.high)


def claims_falsely(seed, design):
    """Whether a report of a survey with no effect supports a contrast, or a peak where two hours tie."""
    hours, _ = survey(seed, design, effect=0)
    asked = [COMPARISONS[name] for name in dict.fromkeys(("habitats", "gradient", "people", design))]
    if design == "before and after":
        asked += [Comparison("road_m", "numbers", across="year"), COMPARISONS["years"]]
    found = conclusions_of(hours, list(dict.fromkeys(asked)), no_audio)
    return any(each.supported for each in found.contrasts) or found.rankings[0].has_peak
