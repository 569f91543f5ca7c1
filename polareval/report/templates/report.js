"use strict";
const dataAfter = (element) => JSON.parse(element.nextElementSibling.textContent);

for (const chart of document.querySelectorAll(".chart")) {
  vegaEmbed(chart, dataAfter(chart), { mode: "vega-lite", renderer: "svg", actions: false });
}
