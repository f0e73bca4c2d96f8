// Sites side by side, by a column of the sites table, and on a map.

function chosenSiteMeans() {
  const measure = asChosen(chosen("site-measure"));
  const where = { hours: chosen("hours"), measure: measure.key };
  return { measure, where, estimates: rows("bySite", where).sort((a, b) => b.mean - a.mean) };
}

const NO_MEANS = "No site has a value for this.";

figure("site-means", () => {
  const { measure, estimates } = chosenSiteMeans();
  const title = `${titleOf(measure)} at each site`;
  if (!estimates.length) return { title, nothing: NO_MEANS };
  const dots = {
    x: estimates.map((row) => drawn(measure, row.mean)),
    y: sequence(estimates.length),
    hoverinfo: "x",
  };
  const marker = { color: colourOf(measure), size: 10 };
  return {
    title,
    traces: [{ ...dots, mode: "markers", marker, error_x: errorBars(measure, estimates, INK) }],
    layout: {
      height: Math.max(300, heightFor(estimates.length)),
      xaxis: valueAxis(unitOf(measure)),
      yaxis: namesAxis(pluck(estimates, "site"), { showgrid: true }),
    },
    note: intervalNote(estimates, "Lines"),
    numbers: estimates,
  };
});

/** A site's name goes below it if another site lies just to its north. */
function labelPlaces(placed) {
  const extent = (column) => quantile(pluck(placed, column), 1) - quantile(pluck(placed, column), 0);
  const reach = 0.15 * Math.max(extent("latitude"), extent("longitude"));
  const crowds = (site, other) =>
    other.latitude > site.latitude &&
    Math.hypot(other.latitude - site.latitude, other.longitude - site.longitude) < reach;
  return placed.map((site) => (placed.some((other) => crowds(site, other)) ? "bottom center" : "top center"));
}

figure("map", () => {
  const { measure, estimates } = chosenSiteMeans();
  const title = `${titleOf(measure)} by position`;
  const position = ({ latitude, longitude }) => ({ latitude, longitude });
  const numbers = estimates
    .map((row) => ({ ...row, ...position(sites.get(row.site)) }))
    .filter((row) => row.latitude !== null);
  if (!numbers.length) return { title, nothing: "No site has both a position and a value for this." };
  const values = numbers.map((row) => drawn(measure, row.mean));
  const { colorbar } = colouring(measure, values);
  const marker = {
    size: 16,
    color: values,
    colorscale: colourScale(SEQUENTIAL),
    colorbar,
    // From 0, or a difference of one point would span every colour.
    ...(measure.isShare && { cmin: 0, cmax: Math.max(...values, 1) }),
    line: { color: INK, width: 1 },
  };
  const dots = {
    x: pluck(numbers, "longitude"),
    y: pluck(numbers, "latitude"),
    text: numbers.map((row) => plain(row.site)),
  };
  const padded = (column) => {
    const [low, high] = [0, 1].map((share) => quantile(pluck(numbers, column), share));
    const room = Math.max(0.2 * (high - low), 0.002);
    return [low - room, high + room];
  };
  // A degree of longitude shrinks towards the poles.
  const scaleratio = 1 / Math.max(Math.cos((numbers[0].latitude * Math.PI) / 180), 0.05);
  const unplaced = estimates.length - numbers.length;
  return {
    title,
    traces: [
      {
        ...dots,
        mode: numbers.length > 30 ? "markers" : "markers+text",
        textposition: labelPlaces(numbers),
        marker,
        hovertemplate: "%{text}: %{marker.color}<extra></extra>",
      },
    ],
    layout: {
      height: Math.max(300, Math.min(500, heightFor(estimates.length))),
      xaxis: axis("Longitude (° east)", { range: padded("longitude") }),
      yaxis: axis("Latitude (° north)", { range: padded("latitude"), scaleanchor: "x", scaleratio }),
    },
    note: `North is up, and distances are to scale.${unplaced ? ` Not shown: ${countText(unplaced, "site")} with no position.` : ""}`,
    numbers,
  };
});

// A column of notes, in which every site differs, is a poor first choice.
const siteColumns = [...Map.groupBy(rows("siteColumns"), (row) => row.column)];
const groupsSites = ([, cells]) => ![1, cells.length].includes(distinct(pluck(cells, "value")).length);
offer(
  "column",
  siteColumns.map(([name]) => [name, name]),
  (siteColumns.find(groupsSites) ?? siteColumns[0])?.[0],
);

figure("site-groups", () => {
  const { measure, where, estimates } = chosenSiteMeans();
  const column = chosen("column");
  const title = `${titleOf(measure)} by ${column}`;
  const valueAt = new Map(rows("siteColumns", { column }).map((row) => [row.site, row.value]));
  const members = estimates
    .filter((row) => valueAt.has(row.site))
    .map((row) => ({ column, value: valueAt.get(row.site), ...row }));
  if (!members.length) return { title, nothing: NO_MEANS };
  const means = members.map((row) => drawn(measure, row.mean));
  const dots = {
    mode: "markers",
    text: members.map((row) => plain(row.site)),
    hoverinfo: "text",
    name: "Site",
  };
  dots.marker = { color: colourOf(measure), size: 9, opacity: 0.6 };

  const isGradient =
    members.every((row) => Number.isFinite(Number(row.value))) &&
    distinct(pluck(members, "value")).length > 4;
  if (isGradient) {
    const trace = {
      ...dots,
      x: members.map((row) => Number(row.value)),
      y: means,
      error_y: errorBars(measure, members, GREY),
    };
    const layout = { xaxis: axis(plain(column)), yaxis: valueAxis(unitOf(measure)) };
    return {
      title,
      traces: [trace],
      layout,
      note: `Each dot is a site. ${intervalNote(members, "Lines")}`,
      numbers: members,
    };
  }
  const groups = rows("byColumn", { ...where, column });
  const names = pluck(groups, "value");
  const together = {
    x: groups.map((row) => drawn(measure, row.mean)),
    y: groups.map((_, i) => i + 0.15),
    error_x: errorBars(measure, groups, INK),
    marker: { color: INK, size: 11, symbol: "diamond" },
  };
  return {
    title,
    traces: [
      { ...dots, x: means, y: members.map((row) => names.indexOf(row.value) - 0.15) },
      { ...together, mode: "markers", hoverinfo: "x", name: "All the group’s audio" },
    ],
    layout: {
      height: heightFor(names.length, 44),
      showlegend: true,
      xaxis: valueAxis(unitOf(measure)),
      yaxis: namesAxis(names),
    },
    note: intervalNote(groups, "Lines", "sites"),
    numbers: [...groups.map((row) => ({ site: null, ...row })), ...members],
  };
});
