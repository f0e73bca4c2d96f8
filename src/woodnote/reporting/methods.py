"""The methods paragraphs of this run, for a paper, with their references."""

import re
from dataclasses import dataclass

import polars as pl

import woodnote
from woodnote.dsp.spectrogram import WINDOW_S
from woodnote.indices.presets import PRESETS
from woodnote.reporting import comparisons
from woodnote.reporting.parts import Parts
from woodnote.reporting.titles import with_interval
from woodnote.results.lasting import LEAST_SHARE, SPAN_WINDOWS
from woodnote.stats.contrasts import sentences
from woodnote.stats.estimates import MIN_SAMPLES
from woodnote.wording import counted, date_span, duration, listed, percent

_REFERENCES = (
    "Boelman, N. T., Asner, G. P., Hart, P. J. and Martin, R. E. (2007). Multi-trophic invasion resistance "
    "in Hawaii: bioacoustics, field surveys, and airborne remote sensing. Ecological Applications 17, "
    "2137–2144.",
    "Kasten, E. P., Gage, S. H., Fox, J. and Joo, W. (2012). The remote environmental assessment "
    "laboratory's acoustic library: an archive for studying soundscape ecology. Ecological Informatics 12, "
    "50–67.",
    "Pieretti, N., Farina, A. and Morri, D. (2011). A new methodology to infer the singing activity of an "
    "avian community: the Acoustic Complexity Index (ACI). Ecological Indicators 11, 868–873.",
    "Sueur, J., Pavoine, S., Hamerlynck, O. and Duvail, S. (2008). Rapid acoustic survey for biodiversity "
    "appraisal. PLoS ONE 3, e4065.",
    "Towsey, M., Zhang, L., Cottman-Fields, M., Wimmer, J., Zhang, J. and Roe, P. (2014). Visualization of "
    "long-duration acoustic recordings of the environment. Procedia Computer Science 29, 703–712.",
    "Villanueva-Rivera, L. J., Pijanowski, B. C., Doucette, J. and Pekin, B. (2011). A primer of acoustic "
    "analysis for landscape ecologists. Landscape Ecology 26, 1233–1246.",
    *sentences.REFERENCES,
)


@dataclass(frozen=True)
class Methods:
    paragraphs: list[str]
    references: list[str]


def methods(parts: Parts) -> Methods:
    said = (
        f"{_audio(parts)} {_labels(parts)}",
        _by_ear(parts),
        _indices(parts),
        _summaries(parts),
        _claims(parts),
    )
    paragraphs = [paragraph for paragraph in said if paragraph]
    text = " ".join(paragraphs)
    cited = [entry for entry in _REFERENCES if re.search(rf"\b{entry.split(',')[0]}( et al| and|'s)", text)]
    return Methods(paragraphs, sorted(cited))


def _audio(parts: Parts) -> str:
    survey, used = parts.survey, parts.account.summarised
    rates = survey.results.files.filter("counted")["sample_rate"].drop_nulls().unique().sort()
    first, last = parts.sites.select(pl.min("first"), pl.max("last")).row(0)
    when = "" if first is None else f", {'on' if first == last else 'from'} {date_span(first, last)}"
    text = (
        f"We analysed {duration(used.seconds)} of audio ({counted(used.files or 0, 'recording')} at "
        f"{listed([f'{rate / 1000:g}' for rate in rates])} kHz) from {counted(len(survey.sites), 'site')}"
        f"{when}, with Woodnote {woodnote.__version__}."
    )
    if (channel := survey.results.settings.channel) is not None:
        text += f" Channel {channel} was used."
    if parts.account.left_out:
        text += " Any copies, audio outside deployments, digital silence and dead microphones were left out."
    return text


def _labels(parts: Parts) -> str:
    results = parts.survey.results
    settings = results.settings
    thresholds = [f"{label} {results.thresholds[label]:.3g}" for label in results.labels]
    text = (
        f"A multi-label classifier (model “{settings.model_name}”, {settings.model_fingerprint[:12]}) scored "
        f"each {WINDOW_S:g} s window, and a label was present where its score reached its threshold: "
        f"{', '.join(thresholds)}."
    )
    if changed := [
        label for label in results.labels if results.thresholds[label] != settings.thresholds[label]
    ]:
        text += f" We set the thresholds of {listed(changed)}; any others are the model's."
    if groups := [f"{group} ({', '.join(labels)})" for group, labels in results.groups.items() if labels]:
        text += f" Labels were grouped as {listed(groups)}."
    if parts.survey.of_kind("scene"):
        text += " A window's scene names which of birds, insects and people it held."
    if results.manifest.species:
        text += (
            " Species are detections imported from another tool. Each was assigned to the window that holds "
            "its middle, and only recordings that the tool had analysed were counted."
        )
    return text


def _by_ear(parts: Parts) -> str:
    said = []
    for label, check in parts.checks.items():
        found = check.overall
        shares = {"corrected share": found.corrected, "precision": found.precision, "recall": found.recall}
        if known := [f"{name} {with_interval(share)}" for name, share in shares.items() if share]:
            said.append(f"For {label} (n = {max(found.heard, found.detections_heard)}): {listed(known)}.")
    if not said:
        return ""
    design = (
        "Corrected shares and recall come from samples stratified by site and score, with each answer "
        "weighted by its chance of being drawn. "
    ) * any(check.overall.corrected is not None for check in parts.checks.values())
    return (
        f"We checked random samples of windows by ear. {design}The 95% likelihood-ratio intervals allow for "
        f"any truth in windows left unanswered. {' '.join(said)}"
    )


def _indices(parts: Parts) -> str:
    settings = parts.survey.results.settings
    spacing = f", one every {settings.index_every:g} s" if settings.index_every else ""
    denoised = ", after spectral subtraction of the background noise" if settings.denoise else ""
    text = (
        f"For intervals of up to {settings.index_seconds:g} s{spacing}{denoised}, we computed the "
        "normalized difference soundscape index (NDSI; Kasten et al. 2012), the acoustic complexity index "
        "(ACI; Pieretti et al. 2011), the acoustic diversity and evenness indices (ADI, AEI; "
        "Villanueva-Rivera et al. 2011), the bioacoustic index (BI; Boelman et al. 2007), acoustic entropy "
        "(Ht, Hf, H; Sueur et al. 2008) and the level relative to full scale. "
        f"{PRESETS[settings.indices].method}"
    )
    if parts.survey.of_kind("dry"):
        text += (
            " Indices without weather leave out the intervals in which wind or rain lasted for more than "
            f"{percent(LEAST_SHARE)} of the time. It lasted where its scores, measured from its threshold, "
            f"reached that threshold on average over {SPAN_WINDOWS} consecutive windows."
        )
    if not parts.survey.timed.is_empty():
        text += (
            " False-colour spectrograms (after Towsey et al. 2014) show each band's complexity, temporal "
            "entropy and cover against the site's background."
        )
    return text


def _summaries(parts: Parts) -> str:
    text = "Shares are of recorded time, and means of indices are weighted by recorded time."
    if parts.survey.timed.is_empty():
        return text
    clocks = parts.sites.filter(pl.col("days") > 0)["clock_name"].unique(maintain_order=True)
    text += f" Times of day follow one fixed clock for each site ({'; '.join(clocks)})."
    if parts.overall["low"].count():
        text += (
            " The 95% intervals of descriptive means are Student's, from the variance of a ratio with days "
            f"as the sampling units, and need at least {MIN_SAMPLES} days. They reflect variation between "
            "days, not the classifier's errors."
        )
    if len(parts.survey.sites) > 1:
        text += (
            " In figures of sites, each hour was measured from the mean of the sites that recorded that hour "
            "of that date at the same bandwidth."
        )
    return text


def _claims(parts: Parts) -> str:
    if parts.survey.timed.is_empty():
        return ""
    found = comparisons.worth_showing(parts.conclusions.contrasts)
    names = list(dict.fromkeys(map(comparisons.name, found)))
    asked = f"We compared labels in {counted(len(names), 'way')} ({'; '.join(names)}). " * bool(names)
    return (
        f"{asked}{sentences.methods(found)} The same 5% also covered the hour and the site with the most "
        f"{parts.leading.name}. One was called the highest only if it was above each of the others, and "
        "above the lowest only after a Bonferroni correction for all pairs. Unless a share was corrected by "
        "ear, its interval leaves out the classifier's errors."
    )
