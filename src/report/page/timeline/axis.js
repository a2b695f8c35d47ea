// Paints what the timeline has above its tracks: the whole run in small, the ruler, and the phases and steps.
"use strict";

const timelineAxis = (() => {
  const { RULER, STRIP } = TimelineView;
  const LEAST_TICK_GAP = 100;

  function strips() {
    const phases =
      findings.devices.length === 1 ? findings.devices[0].phases.filter((each) => each.ns > 0) : [];
    const all = [
      {
        name: "phase",
        spans: phases.map((each) => ({ start: each.from_ns, end: each.until_ns, title: each.phase })),
      },
      {
        name: "step",
        spans: findings.steps.rows.map((row) => ({
          ...stepSpan(row),
          title: stepName(row),
          isMarked: stepColour(row) !== "kernel",
        })),
      },
    ];
    return all.filter((strip) => strip.spans.length > 1);
  }

  function ticks(view) {
    const least = Math.max((LEAST_TICK_GAP * view.span) / view.width, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const gap = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
    const first = Math.ceil(view.from / gap);
    const count = Math.floor(view.until / gap) - first + 1;
    return Array.from({ length: count }, (_, i) => ({
      x: Math.round(view.x((first + i) * gap)),
      text: format.moment((first + i) * gap, gap, view.until),
    }));
  }

  function paintGrid(context, view, height) {
    for (const { x } of ticks(view)) paintBox(context, "line", x, 0, 1, height, 0.6);
  }

  function paintAxis(context, view) {
    paintBox(context, "card", 0, 0, view.width, view.axisHeight);
    paintBox(context, "line", 0, view.axisHeight - 1, view.width, 1);
    for (const { x, text } of ticks(view)) {
      paintBox(context, "line", x, 0, 1, view.axisHeight);
      if (x + context.measureText(text).width + 10 < view.width)
        paintText(context, "soft", text, x, view.width, RULER / 2 + 1);
    }
    view.strips.forEach((strip, index) => {
      const y = RULER + index * STRIP;
      for (const { start, end, title, isMarked } of strip.spans) {
        const [left, right] = [Math.max(view.x(start), 0), Math.min(view.x(end), view.width + 1)];
        if (right <= left) continue;
        const width = right - left > 4 ? right - left - 1 : right - left + 0.5;
        paintBox(context, isMarked ? "warn-well" : "accent-well", left, y, width, STRIP - 2);
        paintText(context, isMarked ? "warn" : "accent", title, left, right, y + STRIP / 2 - 0.5);
      }
    });
  }

  // For each column of pixels, how busy the queues were, beside the busiest column.
  let busy = [];
  function busyColumns(width) {
    if (busy.length === width + 1) return busy;
    const x = (time) => ((time - timelineData.from) * width) / (timelineData.until - timelineData.from);
    const columns = new PixelColumns(width);
    for (const lane of timelineData.lanes.filter((each) => each.track.type === "queue")) {
      for (const slice of lane.slices) columns.add(x(slice.start), x(slice.end), 1, slice.label);
      for (const bin of lane.bins) columns.add(x(bin.start), x(bin.end), bin.busy, bin.label);
    }
    const full = columns.busy.reduce((most, each) => Math.max(most, each), 1e-9);
    return (busy = columns.busy.map((each) => each / full));
  }

  function paintWholeRun(canvas, view) {
    const context = clearedContext(canvas);
    const { clientWidth: width, clientHeight: height } = canvas;
    const x = (time) => ((time - timelineData.from) * width) / (timelineData.until - timelineData.from);
    busyColumns(width).forEach((share, column) => {
      const bar = share > 0 ? Math.max(share * (height - 6), 1) : 0;
      paintBox(context, "kernel-0", column, height - bar, 1, bar);
    });
    if (timelineData.window) {
      const left = x(timelineData.window.from_ns);
      paintBox(context, "good", left, 0, Math.max(x(timelineData.window.until_ns) - left, 3), 4);
    }
    if (view.span >= timelineData.until - timelineData.from) return;
    const left = Math.min(x(view.from), width - 3);
    const right = Math.max(x(view.until), left + 3);
    paintBox(context, "card", 0, 0, left, height, 0.35);
    paintBox(context, "card", right, 0, width - right, height, 0.35);
    context.strokeStyle = theme.value("accent");
    context.lineWidth = 2;
    context.strokeRect(left + 1, 1, right - left - 2, height - 2);
  }

  return { strips, paintGrid, paintAxis, paintWholeRun };
})();
