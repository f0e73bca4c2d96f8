// Days down, hours across: the share of recorded time that holds the label.

import { $, percent } from "./page.js";

const HOUR_MS = 3600e3;
const LEFT_PX = 68;
const TALLEST_CANVAS_PX = 12000;
// Viridis, which colour-blind readers can order. Unrecorded hours stay pale.
const RAMP = [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]];
const UNRECORDED = "#eceeea";

const canvas = $("heatmap");
let map = null;

function colour(share) {
  if (share === null) return "#9aa69f";
  const step = Math.min(Math.floor(share * 4), 3);
  return `rgb(${RAMP[step].map((low, at) => low + (RAMP[step + 1][at] - low) * (share * 4 - step))})`;
}

// The site's clock is written as if it were UTC, so that the browser's own zone plays no part.
const stamp = (hour) => new Date(map.firstMs + hour * HOUR_MS).toISOString().slice(0, 16);

export function showHeatmap({ first_day, cells }, note) {
  const shares = new Map(cells.map(([day, hour, share]) => [24 * day + hour, share]));
  map = cells.length ? { shares, days: cells.at(-1)[0] + 1, firstMs: Date.parse(first_day), note } : null;
  for (const id of ["map-hours", "map-days", "map-scale", "period"]) $(id).hidden = !map;
  $("map-note").textContent = map ? note : "These recordings have no usable time, so there is no heatmap.";
  drawHeatmap();
}

export function drawHeatmap() {
  if (!map) return;
  const fitting = Math.max(5, Math.min(22, Math.floor((0.17 * innerHeight) / map.days)));
  const rowPx = (map.rowPx = Math.min(fitting, TALLEST_CANVAS_PX / map.days));
  const height = Math.max(rowPx * map.days, 12);
  canvas.style.height = `${height}px`;
  const cellPx = (map.cellPx = (canvas.clientWidth - LEFT_PX) / 24);
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.fillStyle = UNRECORDED;
  pen.fillRect(LEFT_PX, 0, 24 * cellPx, rowPx * map.days);

  const [since, until] = ["since", "until"].map((id) => (Date.parse(`${$(id).value}Z`) - map.firstMs) / HOUR_MS);
  for (const [hour, share] of map.shares) {
    pen.globalAlpha = hour + 1 <= since || hour >= until ? 0.3 : 1;
    pen.fillStyle = colour(share);
    const [x, y] = [LEFT_PX + (hour % 24) * cellPx, Math.floor(hour / 24) * rowPx];
    pen.fillRect(x, y, cellPx - 0.5, rowPx > 8 ? rowPx - 0.5 : rowPx);
  }
  Object.assign(pen, { globalAlpha: 1, fillStyle: "#58665f", font: "11px sans-serif", textBaseline: "middle" });
  for (let day = 0; day < map.days; day += Math.ceil(14 / rowPx)) {
    const y = day * rowPx + Math.max(rowPx / 2, 6);
    if (y + 5 < height) pen.fillText(stamp(24 * day).slice(0, 10), 0, y);
  }
}

// `onPick(since, until)` gets the clicked hour, or the whole day for a click on its date.
export function watchHeatmap(onPick) {
  const dayAt = (event) => Math.min(Math.floor(event.offsetY / map.rowPx), map.days - 1);
  const hourAt = (event) => 24 * dayAt(event) + Math.min(Math.floor((event.offsetX - LEFT_PX) / map.cellPx), 23);
  canvas.onclick = (event) => {
    const [first, hours] = event.offsetX < LEFT_PX ? [24 * dayAt(event), 24] : [hourAt(event), 1];
    onPick(stamp(first), stamp(first + hours));
  };
  canvas.onmousemove = (event) => {
    const share = map.shares.get(hourAt(event));
    const heard = share === undefined ? "not recorded" : share === null ? "recorded" : `${percent(share)} of the time`;
    $("map-note").textContent = event.offsetX < LEFT_PX ? map.note : `${stamp(hourAt(event)).replace("T", " ")}: ${heard}`;
  };
  canvas.onmouseleave = () => ($("map-note").textContent = map.note);
  addEventListener("resize", drawHeatmap);
  $("map-scale").style.setProperty("--ramp", RAMP.map((rgb) => `rgb(${rgb})`).join());
}
