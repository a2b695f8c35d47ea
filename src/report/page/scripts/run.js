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

// A command has one colour in the tables, the timeline and the flame graph: that of its family. A program whose
// kernels are mostly its own would then be all of one colour, so there the largest kernels get different shades.
const commandColours = (() => {
  const SHADES = 6;
  const FAMILIES = [
    ["matmul", "Matrix products"],
    ["convolution", "Convolutions"],
    ["attention", "Attention"],
    ["normalization", "Normalization"],
    ["elementwise", "Elementwise"],
    ["reduction", "Reductions"],
    ["optimizer", "Optimizer"],
    ["other", "Other kernels"],
  ];
  const kernels = data.tables[0].rows.filter((row) => row.kind === "kernel" && row.family !== "communication");
  const ranks = new Map(kernels.map((row, rank) => [row.short, rank]).reverse());
  const isByFamily = sum(kernels, (row) => (row.family === "other" ? -row.total_ns : row.total_ns)) > 0;
  return {
    legend: [
      ...(isByFamily ? FAMILIES : [["kernel-0", "Kernels"]]),
      ["copy", "Transfers"],
      ["exchange", "Communication"],
    ],
    of({ kind, name, family }) {
      if (family === "communication") return "exchange";
      if (kind !== "kernel") return ["marker", "other", ""].includes(kind) ? "library" : "copy";
      return isByFamily ? family || "other" : `kernel-${(ranks.get(name) ?? name.length) % SHADES}`;
    },
  };
})();

const matchesSearch = (search, ...texts) => texts.some((text) => text?.toLowerCase().includes(search));
