"use strict";
for (const box of document.querySelectorAll(".pair")) {
  const { models, metric, pairs } = dataAfter(box);
  const choices = [...box.querySelectorAll("select")];
  const memory = memoryFor(box);
  (memory.recall() ?? [0, 1]).forEach((place, side) => (choices[side].selectedIndex = place));

  function sentence(ahead, behind) {
    if (ahead === behind) return "Choose two different models.";
    if (!(`${ahead} ${behind}` in pairs)) return "These two were not tested against each other.";
    const [lead, clear] = pairs[`${ahead} ${behind}`];
    const finding = clear ? `${models[ahead]} is clearly better than ${models[behind]}` : `${models[ahead]} and ${models[behind]} are too close to call`;
    return `${finding}: ${clear ? "it" : "the first"} leads by ${lead} in ${metric}.`;
  }

  function show() {
    const places = choices.map((choice) => choice.selectedIndex);
    memory.keep(places);
    box.querySelector("output").textContent = sentence(Math.min(...places), Math.max(...places));
  }
  box.addEventListener("change", show);
  show();
}
