"""Every calculation behind the report, done once for the findings, the methods and the figures."""

from dataclasses import dataclass

import polars as pl

from woodnote.stats import coexistence, coverage, daylight, disagreement
from woodnote.stats.comparison import Comparison, compare_sites
from woodnote.stats.estimates import estimate
from woodnote.stats.precision import Check, read_checks
from woodnote.stats.survey import Survey
from woodnote.stats.weather import Weather


@dataclass(frozen=True, eq=False)
class Parts:
    """`overall` and `rhythm` (by hour of the day) are estimates for all sites together."""

    survey: Survey
    account: coverage.Account
    sites: pl.DataFrame
    troubled_files: pl.DataFrame
    overall: pl.DataFrame
    rhythm: pl.DataFrame
    sun: pl.DataFrame
    dawns_h: dict[str, float]
    verdicts: pl.DataFrame
    company: pl.DataFrame
    comparison: Comparison
    weather: Weather | None
    checks: list[Check]

    @classmethod
    def of(cls, survey: Survey, weather: Weather | None = None) -> "Parts":
        sun = daylight.sun_table(survey)
        return cls(
            survey=survey,
            weather=weather,
            account=coverage.account(survey),
            sites=coverage.site_coverage(survey),
            troubled_files=coverage.troubled_files(survey),
            overall=estimate(survey.daily, survey.measures, []),
            rhythm=estimate(survey.hourly.drop_nulls("hour"), survey.of_kind("source", "group"), ["hour"]),
            sun=sun,
            dawns_h=daylight.dawns(survey, sun),
            verdicts=disagreement.verdicts(survey),
            company=coexistence.hours_by_company(survey),
            comparison=compare_sites(survey),
            checks=read_checks(survey.results),
        )

    @property
    def overall_means(self) -> dict[str, float]:
        return dict(self.overall.select("measure", "mean").iter_rows())

    @property
    def sources_by_share(self) -> list[tuple[str, float]]:
        """The labels that were heard, the commonest first."""
        means = self.overall_means
        shares = [(measure.name, means.get(measure.key, 0.0)) for measure in self.survey.of_kind("source")]
        return sorted((pair for pair in shares if pair[1] > 0), key=lambda pair: -pair[1])

    @property
    def leading_label(self) -> str:
        """The label that the findings follow and the figures open with: birds, unless they are rare."""
        shares = dict(self.sources_by_share)
        return (
            "birds" if shares.get("birds", 0) >= 0.02 else next(iter(shares), self.survey.results.labels[0])
        )
