// Controls, and figures that are drawn again when a control that they read changes.

const INK = "#1d2a24";
const GREY = "#8a948e";
const [GREEN, BLUE, VERMILION, ORANGE, SKY, PINK, BLACK, YELLOW] = facts.palette;
const GROUP_COLOURS = { biophony: GREEN, geophony: BLUE, anthrophony: VERMILION };
const SHARE_TITLE = "Share of recorded time (%)";
const PRINT_SCALE = 3;

const figures = [];
let controlsRead = new Set();

const control = (name) => document.getElementById(`choose-${name}`);

function chosen(name) {
  const element = control(name);
  controlsRead.add(element);
  return element.type === "checkbox" ? element.checked : element.value;
}

/** Fill a list with [value, text] pairs, keeping the choice if it is still there. One option is no choice. */
function offer(name, options, preferred = options[0]?.[0]) {
  const select = control(name);
  if (!select) return;
  const kept = options.some(([value]) => value === select.value) ? select.value : preferred;
  select.replaceChildren(...options.map(([value, text]) => new Option(text, value, false, value === kept)));
  select.parentElement.hidden = options.length < 2;
}

const chosenSite = () => sites.get(chosen("site"));

/** A measure as the reader wants it: an index may be without its intervals of wind and rain. */
function asChosen(key) {
  const measure = measures.get(key);
  const kind = { index: "dry", positive: "dry_positive" }[measure.kind];
  return kind && chosen("dry") ? measures.get(`${kind}:${measure.name}`) : measure;
}

const titleOf = (measure) => measure.title + (measure.kind.startsWith("dry") ? ", without weather," : "");
const unitOf = (measure) => (measure.isShare ? SHARE_TITLE : measure.title);
const colourOf = (measure) => GROUP_COLOURS[measure.group] ?? (measure.isShare ? PINK : INK);

/** Shares are stored from 0 to 1 and drawn in per cent. */
const drawn = (measure, value) => (value !== null && measure.isShare ? +(value * 100).toPrecision(4) : value);
const SHARE = { isShare: true };

function axis(title, options = {}) {
  const style = { automargin: true, gridcolor: "#edf0ec", linecolor: GREY, showline: true, zeroline: false };
  return { ...style, ticks: "outside", ticklen: 3, title: { text: title, standoff: 8 }, ...options };
}

/** An axis of names, the first at the top. Rows are numbered, since names may repeat or look like numbers. */
function namesAxis(names, options = {}) {
  const short = (name) => plain(name.length > 28 ? `${name.slice(0, 27)}…` : name);
  const ticks = { tickvals: sequence(names.length), ticktext: names.map(short), tickcolor: "rgba(0,0,0,0)" };
  return axis("", {
    ...ticks,
    range: [names.length - 0.5, -0.5],
    showgrid: false,
    showline: false,
    ...options,
  });
}

const heightFor = (count, rowPx = 24) => 90 + Math.max(count, 2) * rowPx;

function hoursAxis(clock) {
  const tickvals = sequence(9).map((i) => i * 3);
  const ticktext = tickvals.map((hour) => clockText(hour * 60));
  return axis(`Time of day (${plain(clock)})`, { range: [0, 24], tickvals, ticktext, showgrid: false });
}

/** An axis of whole days, each drawn from its midnight to the next, with its label at its noon. */
function datesAxis(first, last, options = {}) {
  const days = daysBetween(first, last) + 1;
  const every = [1, 2, 7, 14].find((step) => days / step <= 8);
  const ticks = every
    ? { tick0: `${first} 12:00`, dtick: every * DAY_MS, tickformat: "%-d %b" }
    : { nticks: 8 };
  const years = distinct([first, last].map((date) => date.slice(0, 4))).join("–");
  return axis(`Date (${years})`, { type: "date", range: [first, addDays(last, 1)], ...ticks, ...options });
}

const TIME_TICKS = {
  type: "date",
  tickformatstops: [
    { dtickrange: [null, DAY_MS - 1], value: "%H:%M\n%-d %b %Y" },
    { dtickrange: [DAY_MS, null], value: "%-d %b\n%Y" },
  ],
};

function errorBars(measure, estimates, colour, centre = "mean") {
  const reach = (bound) =>
    estimates.map((row) => (row[bound] === null ? null : drawn(measure, Math.abs(row[bound] - row[centre]))));
  return {
    type: "data",
    array: reach("high"),
    arrayminus: reach("low"),
    color: colour,
    thickness: 1.2,
    width: 0,
  };
}

function intervalNote(estimates, shape, samples = "days") {
  return estimates.some((row) => row.low !== null)
    ? `${shape} are 95% intervals, with ${samples} as the samples.`
    : `Intervals need at least three ${samples}.`;
}

/**
 * `describe` returns { title, traces, layout, numbers, note }, where `numbers` are the rows to save,
 * or { title, nothing } with the reason that there is nothing to draw.
 */
function figure(id, describe) {
  const element = document.getElementById(id);
  if (element) figures.push({ element, describe });
}

async function draw(entry) {
  controlsRead = entry.controls = new Set();
  const shown = (entry.shown = entry.describe());
  const part = (selector) => entry.element.querySelector(selector);
  part("h3").textContent = shown.title;
  part(".note").textContent = shown.note ?? "";
  part(".nothing").textContent = shown.nothing ?? "";
  part(".nothing").hidden = !shown.nothing;
  for (const selector of [".plot", ".save", "figcaption"]) part(selector).hidden = Boolean(shown.nothing);
  if (shown.nothing) return;
  const layout = {
    font: { family: "Helvetica, Arial, sans-serif", size: 12, color: INK },
    height: 320,
    margin: { l: 10, r: 20, t: 10, b: 50 },
    showlegend: false,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    ...shown.layout,
  };
  part(".plot").style.height = `${layout.height}px`;
  await Plotly.react(part(".plot"), shown.traces, layout, { displayModeBar: false, responsive: true });
}

function download(name, url) {
  const link = Object.assign(document.createElement("a"), { href: url });
  link.download = name.replace(/[^\p{L}\p{N}.]+/gu, "-").slice(-120);
  link.click();
}

function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  // A spreadsheet would run a name such as =1+1 as a formula.
  const text = /^[=+\-@\t\r]/.test(value) ? `'${value}` : value;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function saveNumbers(name, numbers) {
  const columns = Object.keys(numbers[0] ?? {});
  const lines = [columns, ...numbers.map((row) => columns.map((column) => row[column]))];
  const text = lines.map((cells) => `${cells.map(csvCell).join(",")}\r\n`).join("");
  // Excel reads UTF-8 only after this mark.
  download(`${name}.csv`, URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" })));
}

async function save({ element, shown }, format) {
  if (format === "csv") {
    return saveNumbers(shown.title, typeof shown.numbers === "function" ? shown.numbers() : shown.numbers);
  }
  const plot = element.querySelector(".plot");
  const size = {
    width: plot.clientWidth,
    height: plot.clientHeight,
    scale: format === "png" ? PRINT_SCALE : 1,
  };
  download(`${shown.title}.${format}`, await Plotly.toImage(plot, { format, ...size }));
}
