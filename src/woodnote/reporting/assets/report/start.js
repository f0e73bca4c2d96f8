// Wire the controls and buttons, and draw everything.

/** The lists of dates belong to the chosen site. */
function offerDates() {
  const dates = recordedDates(control("site").value);
  const periods = dates.length ? seasonOptions(dates) : [];
  const weeks = dates.filter((_, i) => i % 7 === 0).map((date) => spanOption([date, addDays(date, 6)]));
  const days = dates.map((date) => spanOption([date, date]));
  offer("period", periods);
  offer(
    "week",
    dates.map((date) => [date, dateText(date)]),
  );
  const spans = [...seasons(dates).map(spanOption), ...(dates.length > 7 ? weeks : []), ...days];
  offer("span", [...new Map(spans)], dates.length > 14 ? weeks[0][0] : undefined);
}

// Figures are drawn one at a time, so that the page answers meanwhile.
let drawing = Promise.resolve();
function drawAll(entries) {
  document.body.setAttribute("aria-busy", "true");
  const done = (drawing = drawing.then(async () => {
    for (const entry of entries) {
      await draw(entry).catch(reportError);
      await new Promise((resume) => setTimeout(resume));
    }
    if (done === drawing) document.body.setAttribute("aria-busy", "false");
  }));
}

document.addEventListener("change", ({ target }) => {
  if (target === control("site")) offerDates();
  drawAll(figures.filter((entry) => entry.controls?.has(target)));
});

document.addEventListener("click", ({ target }) => {
  const { format, table, name, comparison, compared } = target.dataset;
  if (format)
    save(
      figures.find(({ element }) => element.contains(target)),
      format,
    );
  if (table) saveNumbers(name, rows(table));
  if (comparison) {
    [control("comparison").value, control("compared").value] = [comparison, compared];
    drawAll(figures.filter((entry) => entry.controls?.has(control("comparison"))));
  }
  if (target.id === "copy-methods") {
    getSelection().selectAllChildren(document.getElementById("methods-text"));
    if (document.execCommand("copy")) target.textContent = "Copied";
  }
});

if (control("site")) offerDates();
drawAll(figures);
