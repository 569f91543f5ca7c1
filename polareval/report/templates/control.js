"use strict";
for (const control of document.querySelectorAll(".control")) {
  const { columns, listed, rates, models } = dataAfter(control);
  const [choice, slider, box] = ["select", "input", ".table"].map((part) => control.querySelector(part));
  const rows = [...box.querySelector("tbody").rows]; // in the models' order, however the table is sorted later
  const view = views.get(control.querySelector(".chart"));
  const number = (text) => Number(text.replaceAll(",", "").replace("inf", "Infinity"));
  const named = (step) => Object.fromEntries(columns.map((name, place) => [name, step[place]]));

  // All that is shown, the controls included, is drawn from these.
  const memory = memoryFor(control);
  let { places, chosen } = memory.recall() ?? { places: models.map((model) => model.start), chosen: 0 };
  let plotted;

  const points = (model) =>
    model.steps
      .map(named)
      .flatMap((step) => rates.map((measure) => ({ measure, threshold: number(step.threshold), value: number(step[measure]) })))
      .filter((point) => Number.isFinite(point.threshold) && Number.isFinite(point.value));

  async function plot() {
    const chart = await view;
    const model = models[chosen];
    const cut = number(named(model.steps[places[chosen]]).threshold);
    if (plotted === model && chart.signal("cut") === cut) return; // a quick drag has overtaken this call
    if (plotted !== model) chart.data("rows", points(model));
    plotted = model;
    await chart.signal("cut", cut).runAsync();
  }

  let plotting = Promise.resolve();
  function show() {
    const steps = models.map((model, place) => named(model.steps[places[place]]));
    const step = steps[chosen];
    choice.value = chosen;
    slider.max = models[chosen].steps.length - 1;
    slider.value = places[chosen];
    slider.setAttribute("aria-valuetext", `${step.threshold}: precision ${step.precision}, recall ${step.recall}`);
    control.querySelector("output").textContent = step.threshold;
    for (const rate of control.querySelectorAll("[data-rate]")) rate.textContent = step[rate.dataset.rate];
    memory.keep({ places, chosen });
    control.querySelector(".matrix caption").textContent = `${rows[chosen].cells[0].textContent}, cut at ${step.threshold}`;
    for (const cell of control.querySelectorAll("[data-count]")) cell.textContent = step[cell.dataset.count];
    rows.forEach((row, place) => {
      row.classList.toggle("marked", place === chosen);
      listed.forEach((name, column) => {
        const cell = row.cells[column + 1];
        cell.textContent = steps[place][name];
        cell.dataset.key = number(cell.textContent);
        cell.dataset.column = name;
      });
    });
    for (const head of box.querySelectorAll("[aria-sort]")) head.ariaSort = null;
    fitTable(box);
    if (view) plotting = plotting.then(plot);
  }

  slider.addEventListener("input", () => {
    places[chosen] = slider.valueAsNumber;
    show();
  });
  choice.addEventListener("change", () => {
    chosen = choice.selectedIndex;
    show();
  });
  addEventListener("pageshow", show);
  show();
}
