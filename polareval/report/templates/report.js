"use strict";
const dataAfter = (element) => JSON.parse(element.nextElementSibling.textContent);

// A reader's choices last through a reload, where the browser allows that.
const memoryFor = (element) => {
  const key = `polareval ${location.pathname} ${element.className} ${element.nextElementSibling.textContent.length}`;
  const attempt = (act) => {
    try {
      return act();
    } catch {
      return null;
    }
  };
  return {
    recall: () => attempt(() => JSON.parse(sessionStorage.getItem(key))),
    keep: (value) => attempt(() => sessionStorage.setItem(key, JSON.stringify(value))),
  };
};

const onNewWidth = (element, act) => {
  let known = 0;
  new ResizeObserver(() => {
    // Paper scales what the screen laid out.
    if (matchMedia("print").matches || !element.clientWidth || element.clientWidth === known) return;
    known = element.clientWidth;
    requestAnimationFrame(act);
  }).observe(element);
};

// A long name breaks between its words, rather than within one.
for (const element of document.querySelectorAll("h1, .reason, .found, thead th, td.long, td.prose")) {
  const words = element.childElementCount ? [] : element.textContent.split(/(?<=[_/])|(?<=\w{8}[a-z])(?=[A-Z])/);
  if (words.length > 1) element.replaceChildren(...words.flatMap((word) => [word, document.createElement("wbr")]));
}

// Tables

const inWords = new Intl.Collator("en", { numeric: true });

function sortBy(table, head) {
  const sign = head.ariaSort === "ascending" ? -1 : 1;
  for (const each of head.parentElement.cells) each.ariaSort = null;
  head.ariaSort = sign > 0 ? "ascending" : "descending";
  const numeric = head.classList.contains("number");
  const number = (cell) => parseFloat(cell.dataset.key?.replace("inf", "Infinity") ?? cell.textContent.replaceAll(",", ""));
  const order = (a, b) => {
    if (!numeric) return sign * inWords.compare(a.textContent, b.textContent);
    // A cell without a number comes last, either way.
    return Number.isNaN(number(a)) - Number.isNaN(number(b)) || sign * (number(a) - number(b)) || 0;
  };
  const body = table.tBodies[0];
  body.append(...[...body.rows].sort((a, b) => order(a.cells[head.cellIndex], b.cells[head.cellIndex])));
}

function fitTable(box) {
  const table = box.querySelector("table");
  box.classList.remove("stacked");
  table.style.width = "min-content";
  const needed = table.offsetWidth;
  table.style.width = "";
  if (!needed) return;
  box.style.setProperty("--ems", needed / parseFloat(getComputedStyle(table).fontSize));
  box.classList.toggle("stacked", needed > box.clientWidth);
}

const tables = [...document.querySelectorAll(".table")];
for (const box of tables) {
  const table = box.querySelector("table");
  const rows = [...table.tBodies[0].rows];
  for (const head of table.tHead.rows[0].cells) {
    for (const row of rows) row.cells[head.cellIndex].dataset.label = head.textContent;
    head.classList.toggle("long", /\S{17}/.test(head.textContent));
    if (rows.length < 2) continue;
    const button = Object.assign(document.createElement("button"), { type: "button", title: "Sort by this column" });
    button.append(...head.childNodes);
    head.append(button);
    head.addEventListener("click", () => sortBy(table, head));
  }
  fitTable(box);
  onNewWidth(box, () => fitTable(box));
  box.closest("details")?.addEventListener("toggle", () => fitTable(box));
}

let unfolded = [];
addEventListener("beforeprint", () => {
  unfolded = [...document.querySelectorAll("details:not([open])")];
  for (const details of unfolded) details.open = true;
  tables.forEach(fitTable);
});
addEventListener("afterprint", () => {
  for (const details of unfolded) details.open = false;
  tables.forEach(fitTable);
});

// Charts

const NARROWEST = 130; // pixels of a plot. With labels that leave less, the whole chart is scaled down.
const ROOMY = 1200; // wider than any legend
const ON_PAPER = { wide: 700, half: 340 }; // pixels of A4 within its margins

async function draw(chart) {
  const spec = dataAfter(chart);
  const fits = !spec.usermeta?.fixed && typeof spec.width === "number";
  const options = { mode: "vega-lite", renderer: "svg", actions: false, config: { background: "transparent" } };
  const sized = { ...spec, width: ROOMY, autosize: { type: "pad", resize: true } };
  const { view } = await vegaEmbed(chart, fits ? sized : spec, options);
  if (fits) {
    // The picture always grows to hold its labels and legends, so none is cut off. The plot takes what they leave.
    const drawn = () => Number(chart.querySelector("svg").getAttribute("width"));
    const margins = drawn() - ROOMY;
    const fit = async (width) => {
      await view.width(Math.max(NARROWEST, width - margins)).runAsync();
      if (drawn() - margins > view.width() + 20) await view.width(drawn() - margins).runAsync();
    };
    const fitScreen = () => fit(chart.clientWidth);
    await fitScreen();
    onNewWidth(chart, fitScreen);
    addEventListener("beforeprint", () => fit(chart.closest(".wide") ? ON_PAPER.wide : ON_PAPER.half));
    addEventListener("afterprint", fitScreen);
  }
  chart.dataset.drawn = "";
  return view;
}

// For widgets: each chart's element, and the promise of its Vega view.
const views = new Map([...document.querySelectorAll(".chart")].map((chart) => [chart, draw(chart)]));
