// The timeline's section, and how other sections point into it.
"use strict";

const timeline = (() => {
  const KEYS = [
    [["+", "−"], "zoom"],
    [["←", "→"], "pan"],
    [["N", "P", "↑", "↓"], "choose a slice"],
    [["Enter"], "zoom to it"],
    [["0"], "whole run"],
  ];
  const LEGEND = [
    ["kernel-0", "Kernels"],
    ["copy", "Transfers"],
    ["launch", "Launch calls"],
    ["wait", "Waits"],
    ["compile", "Builds"],
    ["allocate", "Allocations"],
    ["exchange", "MPI calls"],
    ["range-0", "Ranges"],
    ["program", "Your functions"],
  ];
  const canvas = el("canvas", {
    tabindex: 0,
    role: "application",
    "aria-label": "Timeline",
    "aria-describedby": "timeline-keys",
  });
  const wholeRun = el("canvas", { "aria-hidden": true });
  const scroller = el("div.tracks", { tabindex: -1 });
  const inView = el("output", { "aria-live": "off" });
  const search = ui.search("Highlight a name or line", (text) =>
    highlight((label) => matchesSearch(text, label.title, label.name, label.source, label.operator, label.module)),
  );
  let view = null;
  let charts = [];
  let isPaintDue = false;

  function paint() {
    isPaintDue = false;
    view.width = Math.max(canvas.clientWidth, 1);
    view.scroll = scroller.scrollTop;
    const context = clearedContext(canvas);
    timelineAxis.paintGrid(context, view, canvas.clientHeight);
    paintTracks(context, view, canvas.clientHeight);
    timelineAxis.paintAxis(context, view);
    timelineAxis.paintWholeRun(wholeRun, view);
    for (const chart of charts) chart.paint();
  }

  function changed() {
    inView.value = format.duration(view.span);
    Object.assign(canvas.dataset, { from: Math.round(view.from), until: Math.round(view.until) });
    if (!isPaintDue) requestAnimationFrame(paint);
    isPaintDue = true;
  }

  function highlight(matches) {
    for (const label of timelineData.labels) label.isDimmed = !matches(label);
    changed();
  }

  function reveal() {
    document.getElementById("timeline").scrollIntoView();
    canvas.focus({ preventScroll: true });
  }

  function trackNames() {
    const names = view.rows.map(({ track, isHeading, height }) => {
      const style = { height: `${height}px` };
      if (isHeading) return el("div.group", { style, title: track.group }, el("strong", track.group));
      const remark = track.type === "queue" ? track.device : track.type.replace("stacks", "Python stack");
      return el(
        "div",
        { style, title: [track.name, remark].filter(Boolean).join(", ") },
        el("strong", track.name),
        el("span.soft", remark),
      );
    });
    const axis = el(
      "div.axis",
      { style: { height: `${view.axisHeight}px` } },
      view.strips.map((strip) => el("span.soft", strip.name)),
    );
    return el("div.track-names", axis, names);
  }

  function help() {
    const colours = new Set();
    for (const lane of timelineData.lanes) {
      for (const items of [lane.slices, lane.bins]) for (const { label } of items) colours.add(label.colour);
    }
    const shown = new Set([...colours].map((colour) => colour.replace(/\d$/, "0")));
    return el(
      "div.note.stack",
      ui.legend(LEGEND.filter(([colour]) => shown.has(colour))),
      el(
        "p.keys",
        { id: "timeline-keys" },
        el("span", "Drag to pan, or along the ruler to zoom."),
        el("span.by-key", "Click the timeline or hold Ctrl, and the wheel zooms."),
        KEYS.map(([keys, job]) =>
          el(
            "span.by-key",
            keys.map((key) => [el("kbd", key), " "]),
            job,
          ),
        ),
      ),
    );
  }

  function showChoice(box) {
    fill(box, view.chosen && timelineCard(view.chosen)).classList.toggle("selection", view.chosen !== null);
    if (!view.chosen) return;
    const { top } = view.chosen.lane;
    scroller.scrollTop = clamp(
      scroller.scrollTop,
      top + TimelineView.LANE - canvas.clientHeight,
      top - view.axisHeight,
    );
  }

  function section() {
    if (timelineData.tracks.length === 0) return null;
    view = new TimelineView(timelineAxis.strips());
    charts = memoryCharts.on(view);
    const choice = el("div", { role: "status" });
    view.onChange = changed;
    view.onChoice = () => showChoice(choice);
    fill(scroller, trackNames(), canvas);
    canvas.style.height = `min(${view.height}px, 620px, 75vh)`;
    timelineInput.listen({ canvas, scroller, wholeRun }, view);
    scroller.addEventListener("scroll", changed);
    new ResizeObserver(changed).observe(canvas);
    theme.onChange(paint);
    changed();

    const detail = timelineData.window;
    return ui.section(
      "timeline",
      "Timeline",
      "The host's ranges, stacks and calls, above the queues that they feed. Pale bars hold work too short to draw at this zoom.",
      [
        search,
        detail?.until_ns > detail?.from_ns &&
          ui.button("Full detail", () => view.show(detail.from_ns, detail.until_ns)),
        ui.button("−", () => view.zoom(1 / timelineInput.ZOOM_STEP), "Zoom out"),
        ui.button("+", () => view.zoom(timelineInput.ZOOM_STEP), "Zoom in"),
        ui.button("Whole run", () => view.showAll()),
      ],
      el(
        "div.card",
        el("div.whole-run", el("div", el("span.soft", "In view"), inView), wholeRun),
        scroller,
        charts.map((chart) => chart.element),
        choice,
        help(),
        run.timed < run.launched &&
          el(
            "p.note",
            `The queues lack ${format.counted(run.launched - run.timed, "command")} with no times, so a gap may not be idle.`,
          ),
        data.timeline.reduction && el("p.note", data.timeline.reduction),
      ),
    );
  }

  return {
    section,
    showSpan(from, until) {
      view.showWithMargin(from, until);
      reveal();
    },
    // Highlights the slices whose label has this name, source, operator or module.
    showMatching(field, value) {
      search.value = value;
      highlight((label) => label[field] === value);
      reveal();
    },
  };
})();
