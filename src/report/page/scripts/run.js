// The run's data, and the words and colours that all sections use for it.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const { findings, run } = data;
const sourceTexts = new Map(data.sources);

const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// In the order of the ledger's bar. Each has a colour of its name in theme.css.
const CAUSES = new Map([
  ["kernel", "Kernels"],
  ["transfer", "Transfers"],
  ["host", "Host code"],
  ["blocking_call", "Blocking calls"],
  ["communication", "Communication"],
  ["build", "Builds"],
  ["allocation", "Allocations"],
  ["launch_latency", "Launch latency"],
  ["dependency", "Dependencies"],
  ["profiler", "Profiler"],
  ["stopped", "Stopped"],
  ["unknown", "Unknown"],
]);

// A kernel has one colour in the tables, the timeline and the flame graph, and the largest ones differ.
const commandColour = (() => {
  const SHADES = 6;
  const kernels = data.tables[0].rows.filter((row) => row.kind === "kernel");
  const ranks = new Map(kernels.map((row, rank) => [row.short, rank]).reverse());
  return (kind, name) => {
    if (kind === "kernel") return `kernel-${(ranks.get(name) ?? name.length) % SHADES}`;
    return ["marker", "other", ""].includes(kind) ? "library" : "copy";
  };
})();

const matchesSearch = (search, ...texts) => texts.some((text) => text?.toLowerCase().includes(search));
