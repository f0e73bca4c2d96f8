// Animals with and without people.

figure("company-hours", () => {
  const [site, measure] = [chosenSite(), measures.get(`source:${chosen("animal")}`)];
  const title = `${measure.title} with and without people at ${site.site}`;
  const numbers = rows("companyByHour", { site: site.site, label: measure.name });
  if (!numbers.length)
    return { title, nothing: "No hour of the day has audio both with and without human sound here." };
  const sides = [
    ["without_people", "Without people", GREEN, "circle"],
    ["with_people", "With people", VERMILION, "diamond"],
  ];
  const traces = sides.flatMap(([column, name, colour, symbol]) => {
    const points = hourPoints(numbers.map((row) => ({ hour: row.hour, mean: row[column], low: null })));
    return curveTraces({ measure, name, colour }, points).map((trace) => ({
      ...trace,
      marker: { symbol, size: 7 },
    }));
  });
  return {
    title,
    traces,
    layout: {
      xaxis: hoursAxis(site.clock_name),
      yaxis: valueAxis(SHARE_TITLE),
      showlegend: true,
      shapes: nightShapes(site),
    },
    note: `Only hours that have both are drawn. They hold ${durationText(sum(numbers, "with_s"))} with people and ${durationText(sum(numbers, "without_s"))} without${sum(numbers, "with_s") < 300 ? ", which is too little to conclude much from" : ""}.`,
    numbers,
  };
});

figure("company", () => {
  const measure = measures.get(`source:${chosen("animal")}`);
  const found = rows("company", { label: measure.name });
  // The first row is that of all sites together.
  const numbers = found.length > 2 ? found : found.slice(1);
  const dots = {
    x: numbers.map((row) => drawn(SHARE, row.difference)),
    y: sequence(numbers.length),
    error_x: errorBars(SHARE, numbers, INK, "difference"),
    marker: { color: numbers.map((row) => (row.site === null ? INK : GREEN)), size: 9 },
    text: numbers.map((row) =>
      plain(`${percentText(row.with_people)} with people, ${percentText(row.without_people)} without`),
    ),
  };
  const reach =
    110 * Math.max(0.05, ...numbers.flatMap((row) => [row.difference, row.low, row.high].map(Math.abs)));
  return {
    title: `${measure.title}: the difference beside people`,
    traces: [{ ...dots, mode: "markers", hoverinfo: "text" }],
    layout: {
      height: Math.max(320, heightFor(numbers.length, 20)),
      xaxis: axis("With people minus without (percentage points)", {
        zeroline: true,
        zerolinecolor: GREY,
        range: [-reach, reach],
      }),
      yaxis: namesAxis(
        numbers.map((row) => row.site ?? "All sites"),
        { showgrid: true },
      ),
    },
    note: `Left of 0, heard less beside people. ${intervalNote(numbers, "Lines")}`,
    numbers,
  };
});
