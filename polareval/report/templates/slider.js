"use strict";
const shown = (value, column) => {
  if (value === null) return "n/a";
  return column === "precision" || column === "recall" ? value.toFixed(3) : String(Number(value.toPrecision(10)));
};

for (const slider of document.querySelectorAll(".slider")) {
  const { thresholds, step, columns, models } = dataAfter(slider);
  const input = slider.querySelector("input");
  const update = () => {
    const place = Math.round((input.valueAsNumber - thresholds[0]) / step);
    slider.querySelector("output").textContent = thresholds[place];
    slider.querySelectorAll("tbody tr").forEach((row) => {
      row.querySelectorAll("[data-column]").forEach((cell, i) => {
        cell.textContent = shown(models[row.dataset.model][1][place][i], columns[i]);
      });
    });
  };
  input.addEventListener("input", update);
  update();
}
