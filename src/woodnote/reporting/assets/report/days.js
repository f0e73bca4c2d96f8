// One measure at one site: its calendar, and its curves through the day and the season.

const SCENE_COLOURS = {
  bird: GREEN,
  insect: YELLOW,
  human: VERMILION,
  "bird-insect": SKY,
  "bird-human": ORANGE,
  "insect-human": PINK,
  "bird-insect-human": BLACK,
  other: BLUE,
  silence: "#f3efdc",
};

function sceneCalendar(site, span) {
  const scenes = ofKind("scene");
  const found = rows("cells", { site: site.site }).filter(within(span));
  const cells = found.map((cell) => {
    const shares = scenes.map((scene) => cell[scene.key]);
    const value = shares.indexOf(Math.max(...shares));
    return {
      date: cell.date,
      minute: cell.minute,
      value,
      text: `${scenes[value].name}, ${percentText(shares[value])}`,
    };
  });
  const names = pluck(scenes, "name");
  const classes = classColouring(
    names,
    names.map((name) => SCENE_COLOURS[name]),
    pluck(cells, "value"),
  );
  const shares = (cell) => Object.fromEntries(scenes.map(({ key }) => [key, cell[key]]));
  const numbers = () => found.map((cell) => cellNumbers(site, cell, shares(cell)));
  return { ...calendar(site, span, cells, classes), numbers };
}

figure("calendar", () => {
  const [site, key, span] = [chosenSite(), chosen("measure"), chosenSpan("period")];
  const title = `${key === "scenes" ? "The commonest scene" : titleOf(asChosen(key))} at ${site.site}`;
  if (!site.days) return { title, nothing: NO_TIME };
  return {
    title,
    ...(key === "scenes" ? sceneCalendar(site, span) : measureCalendar(site, span, asChosen(key))),
  };
});

/** The curves of a choice. An index always has two, with and without weather. */
function curvesOf(key) {
  if (key === "scenes") {
    const colour = (name) => (name === "silence" ? GREY : SCENE_COLOURS[name]);
    const heard = ofKind("scene").filter((scene) => sourceMeans.get(scene.key).mean > 0);
    const curves = heard.map((measure) => ({ measure, name: measure.name, colour: colour(measure.name) }));
    return { name: "Scenes", unit: SHARE_TITLE, curves };
  }
  const measure = measures.get(key);
  const dry = measure.kind === "index" && measures.get(`dry:${measure.name}`);
  const curves = [{ measure, name: "All intervals", colour: colourOf(measure) }];
  if (dry) curves.push({ measure: dry, name: "Without wind or rain", colour: GREEN });
  return { name: measure.title, unit: unitOf(measure), curves };
}

/** A line through `points` (each with `x`), with a band for each run that has intervals. A null breaks both. */
function curveTraces({ measure, name, colour }, points) {
  const values = (list, column) => list.map((point) => (point ? drawn(measure, point[column]) : null));
  const runs = [[]];
  for (const point of points) {
    if (point && point.low !== null) runs.at(-1).push(point);
    else runs.push([]);
  }
  const bands = runs
    .filter((run) => run.length)
    .map((run) => ({
      x: [...pluck(run, "x"), ...pluck(run, "x").reverse()],
      y: [...values(run, "low"), ...values(run, "high").reverse()],
      mode: "lines",
      fill: "toself",
      fillcolor: `${colour}2b`,
      line: { color: `${colour}2b`, width: run.length > 1 ? 0 : 8 },
      hoverinfo: "skip",
      showlegend: false,
      legendgroup: name,
    }));
  const line = { x: points.map((point) => point?.x ?? null), y: values(points, "mean"), hoverinfo: "y" };
  const style = { mode: "lines+markers", line: { color: colour, width: 2 }, marker: { size: 5 } };
  return [...bands, { ...line, ...style, name, legendgroup: name }];
}

/** A point for each hour of the day, at its middle, or null if it has no estimate. */
function hourPoints(estimates) {
  const byHour = new Map(estimates.map((row) => [row.hour, { ...row, x: row.hour + 0.5 }]));
  return sequence(24).map((hour) => byHour.get(hour) ?? null);
}

/** Shade the hours from a typical sunset to a typical sunrise. */
function nightShapes(site) {
  const sun = rows("sun", { site: site.site });
  const [sunrise, sunset] = ["sunrise", "sunset"].map((event) => quantile(pluck(sun, event), 0.5) / 60);
  if (!(sunrise >= 0 && sunset >= 0)) return [];
  const nights =
    sunrise < sunset
      ? [
          [0, sunrise],
          [sunset, 24],
        ]
      : [[sunset, sunrise]];
  const shade = { type: "rect", yref: "paper", y0: 0, y1: 1, fillcolor: "#1d2a240f", line: { width: 0 } };
  return nights.map(([x0, x1]) => ({ ...shade, x0, x1, layer: "below" }));
}

const valueAxis = (unit) => axis(unit, unit === SHARE_TITLE ? { rangemode: "tozero" } : {});

figure("daily-curve", () => {
  const site = chosenSite();
  const { name, unit, curves } = curvesOf(chosen("measure"));
  const title = `${name} through the day at ${site.site}`;
  if (!site.days) return { title, nothing: NO_TIME };
  const estimates = curves.map(({ measure }) =>
    rows("dailyCurves", { site: site.site, measure: measure.key }),
  );
  const shapes = nightShapes(site);
  return {
    title,
    traces: curves.flatMap((curve, i) => curveTraces(curve, hourPoints(estimates[i]))),
    layout: {
      xaxis: hoursAxis(site.clock_name),
      yaxis: valueAxis(unit),
      shapes,
      showlegend: curves.length > 1,
    },
    note: `Means of each hour over all dates. ${intervalNote(estimates.flat(), "Bands", curves[0].measure)}${shapes.length ? " Night is shaded." : ""}`,
    numbers: estimates.flat(),
  };
});

/** Each week at the middle of its days, by their dates in the common season. */
function weekPoints(weeks, seasonDates) {
  return weeks.flatMap((week, i) => {
    const [first, last] = [week.first, week.last].map((date) => millis(seasonDates.get(date)));
    const point = { ...week, x: stamp((first + last + DAY_MS) / 2) };
    return i && daysBetween(weeks[i - 1].last, week.first) > 7 ? [null, point] : [point];
  });
}

/** A day with other hours than usual is drawn hollow: an evening alone would look like a day without birds. */
function dayDots({ measure, name, colour }, days) {
  const symbol = days.map((day) => (day.usual ? "circle" : "circle-open"));
  const y = days.map((day) => drawn(measure, day[measure.key]));
  const marker = { symbol, size: days.length > 60 ? 4 : 7, color: colour, opacity: 0.45 };
  const x = days.map((day) => `${day.season_date} 12:00`);
  return { x, y, mode: "markers", marker, hoverinfo: "y", showlegend: false, legendgroup: name };
}

function seasonAxis(days) {
  const runs = seasons(distinct(pluck(days, "season_date")).sort());
  const [first, last] = [runs[0][0], runs.at(-1)[1]];
  const every = [1, 2, 7, 14].find((step) => daysBetween(first, last) / step < 7);
  const ticks = every ? { tick0: `${first} 12:00`, dtick: every * DAY_MS } : { nticks: 7 };
  const dates = { type: "date", tickformat: "%-d %b", range: [first, addDays(last, 1)] };
  const years = distinct(pluck(days, "year"));
  return axis(years.length > 1 ? "Date" : `Date (${years[0]})`, { ...dates, ...ticks, rangebreaks: pausesOf(runs) });
}

figure("seasonal-curve", () => {
  const [site, span, key] = [chosenSite(), chosenSpan("period"), chosen("measure")];
  const days = rows("days", { site: site.site }).filter(within(span));
  const years = [...Map.groupBy(days, (day) => day.year)];
  const overlaid = years.length > 1;
  const { name, unit, curves } = curvesOf(key);
  const title = `${overlaid && key !== "scenes" ? titleOf(asChosen(key)) : name} through the season at ${site.site}`;
  if (days.length < 2) return { title, nothing: site.days ? "This needs more than one day of audio." : NO_TIME };
  if (overlaid && key === "scenes") return { title, nothing: "Choose one scene, or the dates of one season." };
  const ofYear = ([year, days], i) => ({ measure: asChosen(key), name: year, colour: seriesColour(i), days });
  const lines = overlaid ? years.map(ofYear) : curves.map((curve) => ({ ...curve, days }));
  const seasonDates = new Map(days.map((day) => [day.date, day.season_date]));
  const weeks = lines.map(({ measure, days }) =>
    rows("seasonalCurves", { site: site.site, measure: measure.key, year: days[0].year }).filter((week) =>
      seasonDates.has(week.first),
    ),
  );
  const dayRows = lines.flatMap(({ measure: { key }, days }) =>
    days.map(({ site, year, date, recorded_s, ...means }) => {
      return { period: "day", site, year, measure: key, mean: means[key], recorded_s, first: date, last: date };
    }),
  );
  return {
    title,
    scope: { dates: span },
    traces: lines.flatMap((line, i) => [dayDots(line, line.days), ...curveTraces(line, weekPoints(weeks[i], seasonDates))]),
    layout: { xaxis: seasonAxis(days), yaxis: valueAxis(unit), showlegend: lines.length > 1 },
    note: `Pale dots are days, hollow if they lack the site’s usual hours. Lines join weekly means of the other days. ${intervalNote(weeks.flat(), "Bands", lines[0].measure)}`,
    numbers: [...weeks.flat().map((row) => ({ period: "week", ...row })), ...dayRows],
  };
});
