// Step times: a bar for each step, or for each group of steps in a long run.
"use strict";

const stepName = ({ first, last }) =>
  first === last ? `step ${format.count(first)}` : `steps ${format.count(first)}–${format.count(last)}`;
const stepSpan = (row) => ({
  start: row.start_ns,
  end: row.start_ns + row.wall_ns * (row.last - row.first + 1),
});
// In a long run nearly every group has some outlier, which makes the group itself slow only if it is a large one.
const onlyHoldsOutlier = (row) =>
  row.mark === "outlier" && row.first !== row.last && row.wall_ns < 1.5 * findings.steps.median_ns;
const stepColour = (row) =>
  !row.mark || onlyHoldsOutlier(row) ? "kernel" : row.mark === "warm-up" ? "host" : "blocking_call";

function stepCard(row) {
  const isGroup = row.first !== row.last;
  return ui.about({
    colour: stepColour(row),
    title:
      format.capitalized(stepName(row)) +
      (!row.mark ? "" : isGroup && row.mark === "outlier" ? ", with an outlier" : ` (${row.mark})`),
    facts: [
      [isGroup ? "Mean time" : "Time", format.duration(row.wall_ns)],
      ["Longest", isGroup && format.duration(row.longest_ns)],
      ["On the device", format.duration(row.device_ns)],
      ["Commands", format.count(row.commands)],
    ],
  });
}

// A round gap between a few lines, for an axis that reaches `top`.
function roundGap(top, most) {
  const power = 10 ** Math.floor(Math.log10(Math.max(top / most, 1)));
  return power * [1, 2, 5, 10].find((factor) => factor * power * most >= top);
}

function stepChart({ rows, median_ns: median }) {
  // A step that compiles may take a thousand times the median, and would flatten the others.
  const usual = Math.max(median, ...rows.filter((row) => !row.mark).map((row) => row.wall_ns));
  const top = 1.1 * Math.max(usual, 1, ...rows.map((row) => row.wall_ns).filter((ns) => ns <= 3 * usual));
  const gap = rows.length > 150 ? 0 : Math.max(0.18, 1 - rows.length / 16);
  const middleOf = (index) => percentOf(index + 0.5, rows.length);

  const bars = rows.map((row, index) => {
    const box = (selector, colour, ns, height = Math.min(ns / top, 1)) =>
      el(selector, { colour, x: index + gap / 2, width: 1 - gap, y: 1 - Math.min(ns / top, 1), height });
    return [
      box("rect.idle", stepColour(row), row.wall_ns),
      box("rect", stepColour(row), Math.min(row.device_ns, row.wall_ns)),
      onlyHoldsOutlier(row) && box("rect", "blocking_call", row.wall_ns + top / 25, 1 / 80),
    ];
  });
  const levelGap = roundGap(top, 5);
  const levels = Array.from({ length: Math.floor(top / levelGap) + 1 }, (_, i) =>
    el(
      "div.level",
      { style: { bottom: percentOf(i * levelGap, top) } },
      el("span", i === 0 ? "0" : format.duration(i * levelGap)),
    ),
  );
  const tickGap = roundGap(rows.at(-1).last, rows.length > 12 ? 5 : 12);
  const ticks = rows.map(({ first, last }, index) => {
    const step = index === 0 ? first : Math.ceil(first / tickGap) * tickGap;
    return step <= last && el("span.tick", { style: { left: middleOf(index) } }, format.count(step));
  });
  let labelled = -Infinity;
  const cutOff = rows.map((row, index) => {
    if (row.wall_ns <= top || index - labelled < rows.length / 3.5) return null;
    labelled = index;
    return el("span.over", { style: { left: middleOf(index) } }, `↑ ${format.duration(row.wall_ns)}`);
  });

  const cursor = el("rect.cursor", { y: 0, width: 1, height: 1, visibility: "hidden" });
  const spoken = el("div.unseen", { role: "status" });
  let current = 0;
  function point(index, event) {
    current = clamp(index, 0, rows.length - 1);
    cursor.setAttribute("x", current);
    cursor.setAttribute("visibility", "visible");
    if (event) return tooltip.show(stepCard(rows[current]), event.clientX, event.clientY);
    tooltip.showBeside(cursor, stepCard(rows[current]));
    fill(spoken, stepCard(rows[current]));
  }
  function leave() {
    cursor.setAttribute("visibility", "hidden");
    tooltip.hide();
  }
  const open = () => timeline.showSpan(...Object.values(stepSpan(rows[current])));
  function pointAt(event) {
    const { left, width } = event.currentTarget.getBoundingClientRect();
    point(Math.floor(((event.clientX - left) / width) * rows.length), event);
  }
  function onkeydown(event) {
    const target = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: rows.length }[event.key];
    if (target === undefined && event.key !== "Enter") return;
    event.preventDefault();
    if (target === undefined) open();
    else point(target);
  }

  return el(
    "div.step-chart",
    {
      tabindex: 0,
      role: "application",
      "aria-label": "Step times. Arrow keys choose a step, and Enter shows it in the timeline.",
      onpointermove: pointAt,
      onpointerdown: pointAt,
      onpointerleave: leave,
      onblur: leave,
      onclick: open,
      onkeydown,
    },
    levels,
    el(
      "svg",
      { viewBox: `0 0 ${rows.length} 1`, preserveAspectRatio: "none", "shape-rendering": "crispEdges" },
      bars,
      cursor,
    ),
    el("div.level.median", { style: { bottom: percentOf(median, top) } }),
    ticks,
    cutOff,
    spoken,
  );
}

// How the mean step divides, as in `clprof summary --by step`.
function stepPartsCard() {
  const { step_parts: rows, step_part_columns: columns } = findings;
  if (rows.length === 0) return null;
  const table = dataTable({ label: "Parts of the mean step", columns: describedColumns(columns, rows), rows });
  return el("div.card.parts-of-step", table.element);
}

function stepsSection() {
  if (run.timed === 0 || !run.has_timestamps) return null;
  const { steps } = findings;
  const basis = format.capitalized(steps.basis).replace(/([^.])$/, "$1.");
  if (!steps.found || steps.rows.length === 0) {
    const hint = "To name the boundary yourself, add --step-range, --step-kernel or --step-line.";
    return ui.section(
      "steps",
      "Steps",
      "",
      null,
      el("div.card", ui.empty("No steps found", `${basis} ${hint}`)),
    );
  }
  const parts = stepPartsCard();
  if (steps.count === 1) return parts && ui.section("steps", "Steps", basis, null, parts);
  const marks = new Set(steps.rows.map((row) => row.mark));
  const legend = [
    ["kernel", "Step, solid while on the device"],
    marks.has("warm-up") && ["host", "Warm-up"],
    marks.has("outlier") && ["blocking_call", "Outlier"],
  ];
  const grouped = steps.rows.some((row) => row.first !== row.last)
    ? "A bar of several steps shows their mean, and is marked if one is an outlier. "
    : "";
  return ui.section(
    "steps",
    ["Steps ", steps.inferred && el("span.tag", "inferred")],
    basis,
    null,
    el(
      "div.card",
      el(
        "div.padded.stack",
        ui.facts([
          ["Steps", format.count(steps.count)],
          ["Median", format.duration(steps.median_ns)],
          ["Warm-up", format.counted(steps.warm_up, "step")],
          ["Outliers", format.count(steps.outliers)],
        ]),
        stepChart(steps),
        steps.kinds.length > 0 &&
          ui.facts(
            steps.kinds
              .slice(0, 4)
              .map(({ difference, count, mean_ns }) => [
                format.capitalized(difference || "the usual step"),
                `${format.counted(count, "step")} of ${format.duration(mean_ns)}`,
              ]),
          ),
      ),
      el(
        "div.note.stack",
        ui.legend(legend.filter(Boolean)),
        el("p", `The dashed line is the median. ${grouped}Choose a bar to see it in the timeline.`),
      ),
    ),
    parts,
  );
}
