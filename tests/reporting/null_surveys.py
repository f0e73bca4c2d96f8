"""Made-up surveys in which nothing differs: not habitats, years, sites or hours."""

import numpy as np
import polars as pl

from tests.stats.simulated import COMPARISONS, hours_of, no_audio, weather
from woodnote.stats.contrasts.conclusions import conclusions_of

SHARES = {"birds": 0.4, "insects": 0.2, "amphibians": 0.03, "mammals": 0.002}
HOURS = np.array([4, 5, 7, 12, 16, 19])


def claims_anything(seed):
    """Whether the report could claim any difference or peak.

    Each habitat has 3 to 20 sites, with unequal effort. Days resemble their neighbours, at each site and
    at all sites together, and the season fades. Every other survey has two years.
    """
    random = np.random.default_rng(seed)
    spruce = np.repeat([0, 1], random.integers(3, 21, 2))
    sites, years, days = len(spruce), 1 + seed % 2, random.integers(6, 31)
    site, year, day, slot = np.indices((sites, years, days, len(HOURS))).reshape(4, -1)
    windows = random.choice([4, 12, 60], sites)[site]

    def heard_s(share):
        shared = weather(random, (years, days), 0.1)[year, day]
        own = weather(random, (sites, years, days), 0.12)[site, year, day]
        return 5.0 * random.binomial(windows, (share * (1 + shared + own - 0.007 * day)).clip(0, 1))

    totals = pl.DataFrame(
        {
            "site": np.char.add("S", site.astype(str)),
            "sites_line": site,
            "time": np.datetime64("2023-05-01", "us")
            + ((year * 366 + day) * 24 + HOURS[slot]).astype("m8[h]"),
            "company": random.random(len(site)) < np.where(HOURS[slot] == 12, 0.5, 0.2),
            "recorded_s": 5.0 * windows,
            **{f"total:source:{name}": heard_s(share) for name, share in SHARES.items()},
        }
    )
    effort = random.uniform(0.5, 1, sites)[site] * np.where(spruce[site] & (HOURS[slot] > 8), 0.5, 1)
    columns = {
        "sites_line": np.arange(sites),
        "habitat": np.array(["oak", "spruce"])[spruce],
        "road_m": random.integers(1, 1000, sites).astype(str),
    }
    hours = hours_of(totals.filter(random.random(len(site)) < effort), pl.DataFrame(columns))
    asked = ["habitats", "gradient", "people", *(["before and after", "years"] if years > 1 else [])]
    found = conclusions_of(hours, [COMPARISONS[name] for name in asked], no_audio)
    ranked = (each.has_peak or each.has_spread for each in found.rankings if each.among in ("hour", "site"))
    return any(each.supported for each in found.contrasts) or any(ranked)
