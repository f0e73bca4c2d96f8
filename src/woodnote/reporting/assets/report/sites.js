// Sites side by side, and on a map.

const siteSets = Map.groupBy(rows("bySite", { measure: facts.measures[0].key }), (row) => row.set);
const matchedSets = [...siteSets].filter(([set]) => set !== facts.asRecorded).sort(([a], [b]) => a - b);
offer("set", [
  ...matchedSets.map(([set, list]) => [
    `${set}`,
    `${list.length} that recorded together: ${pluck(list, "site").slice(0, 3).join(", ")}${list.length > 3 ? "…" : ""}`,
  ]),
  [`${facts.asRecorded}`, "All as recorded, not matched"],
]);

function chosenSiteMeans() {
  const [measure, set] = [asChosen(chosen("site-measure")), Number(chosen("set"))];
  const estimates = rows("bySite", { set, measure: measure.key });
  if (set === facts.asRecorded) {
    const note = "These means are of each site’s own hours, dates and bandwidth, so they do not compare sites.";
    return { measure, estimates, how: ", as recorded and not comparable", note };
  }
  const others = heardSites.length - estimates.length;
  return {
    measure,
    estimates: estimates.sort((a, b) => b.mean - a.mean),
    how: ", in shared hours",
    note: others ? `Not shown: ${countText(others, "site")} with no value in these hours at this bandwidth.` : "",
    scope: { sites: `${estimates.length} sites that recorded together` },
  };
}

const NO_MEANS = "No site has a value for this.";

figure("site-means", () => {
  const { measure, estimates, how, note, scope } = chosenSiteMeans();
  const title = `${titleOf(measure)} at each site${how}`;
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
    note: scope
      ? `${intervalNote(estimates, "Lines", measure)} Among many sites, a few stand out by chance, and noise can hide animals. ${note}`
      : note,
    scope,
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
  const { measure, estimates, how, scope } = chosenSiteMeans();
  const title = `${titleOf(measure)} by position${how}`;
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
    text: shortNames(pluck(numbers, "site")).map(plain),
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
        mode: numbers.length > (IS_PHONE ? 8 : 30) ? "markers" : "markers+text",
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
    scope,
    note: `North is up, and distances are to scale.${unplaced ? ` Not shown: ${countText(unplaced, "site")} with no position.` : ""}`,
    numbers,
  };
});
