// A station's rain and wind against what was heard.

function chosenWeather() {
  const measure = measures.get(`source:${chosen("weather")}`);
  return { measure, unit: `Measured ${measure.name} (${plain(facts.weatherUnits[measure.name])})` };
}

figure("weather-series", () => {
  const [site, span, { measure, unit }] = [chosenSite(), chosenSpan("period"), chosenWeather()];
  const title = `${measure.title} measured and heard at ${site.site}`;
  const numbers = rows("weatherPeriods", { site: site.site, source: measure.name }).filter(({ time }) =>
    within(span)({ date: time.slice(0, 10) }),
  );
  if (!numbers.length) return { title, nothing: "No reading matches this site’s audio." };
  // Each period is a step of its own length, and the line breaks where audio or a reading is missing.
  const steps = (value) => {
    const points = numbers.flatMap((row, i) => {
      const end = stamp(millis(row.time) + row.minutes * 60_000);
      const step = [
        [row.time, value(row)],
        [end, value(row)],
      ];
      return numbers[i + 1]?.time === end ? step : [...step, [end, null]];
    });
    return { x: pluck(points, 0), y: pluck(points, 1), mode: "lines", hoverinfo: "x+y" };
  };
  const rangebreaks = pausesOf(seasons(numbers.map(({ time }) => time.slice(0, 10))));
  return {
    title,
    scope: { dates: span },
    traces: [
      { ...steps((row) => row.measured), line: { color: INK, width: 1.3 }, yaxis: "y2" },
      { ...steps((row) => drawn(SHARE, row.heard)), line: { color: BLUE, width: 1.3 } },
    ],
    layout: {
      height: 380,
      xaxis: axis(`Time (${plain(site.clock_name)})`, { ...TIME_TICKS, rangebreaks }),
      yaxis: axis("Heard (% of time)", { domain: [0, 0.45], range: [-3, 103] }),
      yaxis2: axis(unit, { domain: [0.53, 1], rangemode: "tozero" }),
    },
    note: `Periods of ${durationText(numbers[0].minutes * 60)} that have both audio and a reading. Drag to zoom, and double-click to go back.`,
    numbers,
  };
});

figure("weather-classes", () => {
  const { measure, unit } = chosenWeather();
  const numbers = rows("weatherClasses", { source: measure.name });
  const bars = {
    type: "bar",
    x: pluck(numbers, "measured"),
    y: numbers.map((row) => drawn(SHARE, row.mean)),
  };
  return {
    title: `${measure.title} heard, by how much was measured${everywhere}`,
    traces: [{ ...bars, marker: { color: BLUE }, error_y: errorBars(SHARE, numbers, INK), hoverinfo: "y" }],
    layout: {
      height: 380,
      xaxis: axis(unit, { type: "category" }),
      yaxis: axis("Heard (% of recorded time)", { range: [0, 100] }),
    },
    note: intervalNote(numbers, "Lines"),
    numbers,
  };
});
