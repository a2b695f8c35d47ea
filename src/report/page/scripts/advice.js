// What to change, the largest saving first.
"use strict";

function adviceSection() {
  if (run.timed === 0) return null;
  const wall = Math.max(0, ...findings.devices.map((device) => device.wall_ns));
  const figure = (above, text, below) => [el("div.soft", above), el("div.figure", text), el("div.soft", below)];
  const growth = (advice) => figure("Grows by", format.bytes(advice.bytes_per_step), "with each step");
  const saving = ({ saves_ns: ns, forecast_ns: forecast }) =>
    forecast === null
      ? el("div.soft", "No forecast")
      : figure("Would save", format.duration(ns), `${format.share(ns, wall)} of the wall time`);
  const card = (advice) =>
    el(
      "li.card.padded.advice",
      el("div.saving", advice.bytes_per_step ? growth(advice) : saving(advice)),
      el(
        "div.stack",
        el("h3", advice.title, el("span.tag", advice.rule)),
        el("p.soft", advice.evidence),
        sourceTexts.has(advice.source) && ui.source(advice.source),
        advice.change && el("p.change", advice.change),
        advice.premise && el("p.soft", advice.premise),
      ),
    );
  return ui.section(
    "advice",
    "What to change",
    "Ranked by what a replay of the run says each change would save. Savings may overlap.",
    null,
    findings.advice.length > 0
      ? el("ol.stack", findings.advice.map(card))
      : el(
          "div.card",
          ui.empty(
            "No advice",
            "None of the faults that clprof knows costs this run enough time to mention.",
          ),
        ),
  );
}
