// The share of recorded time that holds the label, by day and hour. The whole survey is always in view.

import { $, percent } from "./page.js";

const HOUR_MS = 3600e3;
const TOP_PX = 15;
// Up to this many days are rows. More are columns, as the panel is wider than it is tall.
const MOST_ROWS = 16;
const LONGEST_GAP_DAYS = 60;
const RAMP = getComputedStyle(document.body).getPropertyValue("--ramp").split(",");
const NO_SCORES = "#9aa69f";

const canvas = $("heatmap");
let map = null;

function colour(share) {
  if (share === null) return NO_SCORES;
  const level = ((RAMP.length - 1) * share) / map.top;
  const step = Math.min(Math.floor(level), RAMP.length - 2);
  return `color-mix(in srgb, ${RAMP[step]}, ${RAMP[step + 1]} ${Math.round(100 * (level - step))}%)`;
}

// As in the report, time with no audio is hatched, so that it never looks like silence.
function hatching(pen) {
  const tile = new OffscreenCanvas(6, 6);
  Object.assign(tile.getContext("2d"), { strokeStyle: "#b4b9b5" }).stroke(new Path2D("M0 6L6 0"));
  return pen.createPattern(tile, "repeat");
}

// The site's clock is written as if it were UTC, so that the browser's own zone plays no part.
const stamp = (hour) => new Date(map.firstMs + hour * HOUR_MS).toISOString().slice(0, 16);

// Each drawn day's number. Of the gap between two seasons only a token is drawn, or it would fill the map.
function drawnDays(cells) {
  const recorded = [...new Set(cells.map(([day]) => day))];
  return recorded.flatMap((day, at) => {
    const toNext = (recorded[at + 1] ?? day + 1) - day;
    return Array.from({ length: toNext > LONGEST_GAP_DAYS ? 3 : toNext }, (_, later) => day + later);
  });
}

export function showHeatmap({ first_day, cells }, note) {
  const shares = new Map(cells.map(([day, hour, share]) => [24 * day + hour, share]));
  // Up to the highest share, so that a rare sound still shows.
  const top = Math.ceil(100 * cells.reduce((most, cell) => Math.max(most, cell[2]), 0)) / 100 || 1;
  const days = drawnDays(cells);
  const slots = new Map(days.map((day, slot) => [day, slot]));
  if (days.at(-1) >= days.length) note += " Long gaps are cut.";
  map = cells.length ? { shares, top, note, days, slots, firstMs: Date.parse(first_day) } : null;
  canvas.hidden = $("period").hidden = !map;
  $("map-scale").hidden = !map || cells[0][2] === null;
  $("map-top").textContent = percent(top);
  $("map-note").textContent = map ? note : "These recordings have no usable time, so there is no heatmap.";
  drawHeatmap();
}

function layOut() {
  const daysDown = map.days.length <= MOST_ROWS;
  const leftPx = daysDown ? 68 : 32;
  const [columns, rows] = daysDown ? [24, map.days.length] : [map.days.length, 24];
  const height = Math.min(22, Math.floor((0.2 * innerHeight) / rows));
  const width = (canvas.clientWidth - leftPx) / columns;
  Object.assign(map, { daysDown, leftPx, columns, rows, height, width });
  canvas.style.height = `${TOP_PX + rows * height}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
}

function corner(slot, hour) {
  const [column, row] = map.daysDown ? [hour, slot] : [slot, hour];
  return [map.leftPx + column * map.width, TOP_PX + row * map.height];
}

export function drawHeatmap() {
  if (!map) return;
  layOut();
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.fillStyle = hatching(pen);
  pen.fillRect(...corner(0, 0), map.columns * map.width, map.rows * map.height);
  const [since, until] = ["since", "until"].map(
    (id) => (Date.parse(`${$(id).value}Z`) - map.firstMs) / HOUR_MS,
  );
  const drawn = (px) => (px > 8 ? px - 0.5 : Math.ceil(px));
  for (const [hour, share] of map.shares) {
    const place = corner(map.slots.get(Math.floor(hour / 24)), hour % 24);
    pen.clearRect(...place, map.width, map.height);
    pen.globalAlpha = hour + 1 <= since || hour >= until ? 0.3 : 1;
    pen.fillStyle = colour(share);
    pen.fillRect(...place, drawn(map.width), drawn(map.height));
  }
  drawAxes(pen);
}

function drawAxes(pen) {
  Object.assign(pen, { globalAlpha: 1, fillStyle: "#58665f", font: "11px sans-serif", textBaseline: "top" });
  const write = (text, [x, y], isAbove) => (isAbove ? pen.fillText(text, x, 1) : pen.fillText(text, 0, y));
  for (const hour of [0, 6, 12, 18]) write(`${hour} h`, corner(0, hour), map.daysDown);
  const step = Math.ceil(map.daysDown ? 13 / map.height : 80 / map.width);
  for (let slot = 0; slot < map.days.length; slot += step) {
    const [day, [x, y]] = [map.days[slot], corner(slot, 0)];
    const fits = map.daysDown ? y + 10 < canvas.clientHeight : x + 60 < canvas.clientWidth;
    if (fits) write(stamp(24 * day).slice(0, 10), [x, y + Math.max(map.height / 2 - 5, 0)], !map.daysDown);
  }
}

// The first hour under the pointer and how many it stands for: one in a cell, 24 on a date.
function pointedAt({ offsetX, offsetY }) {
  const column = Math.min(Math.floor((offsetX - map.leftPx) / map.width), map.columns - 1);
  const row = Math.min(Math.floor((offsetY - TOP_PX) / map.height), map.rows - 1);
  const [slot, hour] = map.daysDown ? [row, column] : [column, row];
  const day = map.days[slot];
  return slot < 0 ? [null, 0] : hour < 0 ? [24 * day, 24] : [24 * day + hour, 1];
}

export function watchHeatmap(onPick) {
  canvas.onclick = (event) => {
    const [first, hours] = pointedAt(event);
    if (hours) onPick(stamp(first), stamp(first + hours));
  };
  canvas.onmousemove = (event) => {
    const [first, hours] = pointedAt(event);
    const share = map.shares.get(first);
    const heard =
      share === undefined ? "not recorded" : share === null ? "recorded" : `${percent(share)} of the time`;
    const notes = {
      0: map.note,
      1: `${stamp(first).replace("T", " ")}: ${heard}`,
      24: `All of ${stamp(first).slice(0, 10)}`,
    };
    $("map-note").textContent = notes[hours];
  };
  canvas.onmouseleave = () => map && ($("map-note").textContent = map.note);
  addEventListener("resize", drawHeatmap);
}
