// The timeline's section, and how other sections point into it.
"use strict";

const timeline = (() => {
  const KEYS = [
    [["+", "−"], "zoom"],
    [["←", "→"], "pan"],
    [["N", "P", "↑", "↓"], "choose a slice"],
    [["Enter"], "zoom to it"],
    [["T"], "first view"],
    [["0"], "whole run"],
  ];
  const LEGEND = [
    ...commandColours.legend,
    ["module", "Modules"],
    ["backward", "Backward pass"],
    ["recomputation", "Recomputation"],
    ["operator", "Operators"],
    ["launch", "Launch calls"],
    ["wait", "Waits"],
    ["compile", "Builds"],
    ["allocate", "Allocations"],
    ["range-0", "Ranges"],
    ["program", "Your code"],
    ["library", "Libraries"],
  ];
  const canvas = el("canvas", {
    tabindex: 0,
    role: "application",
    "aria-label": "Timeline",
    "aria-describedby": "timeline-keys",
  });
  const wholeRun = el("canvas", { "aria-hidden": true });
  const names = el("div.track-names");
  const tracks = el("div.tracks", names, canvas);
  const inView = el("output", { "aria-live": "off" });
  const search = ui.search("Highlight a name or line", (text) =>
    highlight(({ title, name, source, operator, module, family }) =>
      matchesSearch(text, title, name, source, operator, module, family),
    ),
  );
  let view = null;
  let charts = [];
  // Each rewrites a row's name for the view.
  let renamers = [];
  let isPaintDue = false;

  // The canvas is no taller than the window, and stays in it while the page scrolls past the rows.
  const scrolled = () => canvas.getBoundingClientRect().top - tracks.getBoundingClientRect().top;

  function paint() {
    isPaintDue = false;
    view.width = Math.max(canvas.clientWidth, 1);
    view.scroll = scrolled();
    const context = clearedContext(canvas);
    timelineAxis.paintGrid(context, view, canvas.clientHeight);
    paintTracks(context, view, canvas.clientHeight);
    timelineAxis.paintAxis(context, view);
    timelineAxis.paintWholeRun(wholeRun, view);
    for (const chart of charts) chart.paint();
    for (const rename of renamers) rename();
  }

  function changed() {
    inView.value = format.duration(view.span);
    Object.assign(canvas.dataset, { from: Math.round(view.from), until: Math.round(view.until) });
    if (!isPaintDue) requestAnimationFrame(paint);
    isPaintDue = true;
  }

  function highlight(matches) {
    for (const label of timelineLabels.all) label.isDimmed = !matches(label);
    changed();
  }

  function reveal() {
    document.getElementById("timeline").scrollIntoView();
    canvas.focus({ preventScroll: true });
  }

  function trackName({ track, height, showsCallers }, hasDevices) {
    const basis = track.sample_ns > 0 && el("span.soft.below");
    const sampled = basis && `sampled every ${format.duration(track.sample_ns)}`;
    if (basis) renamers.push(() => (basis.textContent = showsCallers(view) ? "at its calls" : sampled));
    const remarks = { queue: hasDevices && track.device, stacks: "stack", path: "" };
    const remark = remarks[track.type] ?? track.type;
    const title = [track.name, track.type === "queue" ? track.device : remark].filter(Boolean).join(", ");
    return el(
      "div",
      { style: { height: `${height}px` }, title },
      el(track.queue ? "span.soft" : "strong", track.name),
      remark && el(track.type === "queue" ? "span.soft.device" : "span.soft", remark),
      basis,
    );
  }

  function groupName({ group, captions, height }) {
    const onclick = () => {
      timelineRows.toggle(group);
      view.layOut();
      showRows();
      [...names.querySelectorAll("button")].find((each) => each.title === group).focus({ preventScroll: true });
    };
    return el(
      "button.group",
      { style: { height: `${height}px` }, title: group, "aria-label": group, "aria-expanded": !captions, onclick },
      el("strong", group),
      captions && el("span.captions.soft", captions.map((each) => el("span", each))),
    );
  }

  function showRows() {
    renamers = [];
    const hasDevices = new Set(timelineData.tracks.map((track) => track.device).filter(Boolean)).size > 1;
    const axis = el(
      "div.axis",
      { style: { height: `${view.axisHeight}px` } },
      view.strips.map((strip) => el("span.soft", strip.name)),
    );
    fill(names, axis, view.rows.map((row) => (row.track ? trackName(row, hasDevices) : groupName(row))));
    canvas.style.height = `${view.height}px`;
    changed();
  }

  function pathButton() {
    const button = ui.button("Critical path", () => {
      button.setAttribute("aria-pressed", (view.showsPath = !view.showsPath));
      changed();
    });
    button.setAttribute("aria-pressed", false);
    return button;
  }

  function help() {
    const colours = new Set();
    for (const lane of timelineRows.tracks.flatMap((track) => track.lanes)) {
      for (const items of [lane.slices, lane.bins]) for (const { label } of items) colours.add(label.colour);
    }
    const shown = new Set([...colours].map((colour) => colour.replace(/\d$/, "0")));
    return el(
      "div.note.stack",
      ui.legend(LEGEND.filter(([colour]) => shown.has(colour))),
      el(
        "p.keys",
        { id: "timeline-keys" },
        el("span", "Pale bars hold work too short to draw."),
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
    const band = view.chosen && bandWith(view.bands(), view.chosen);
    if (!band) return;
    const now = scrolled();
    const wanted = clamp(now, band.top + band.height - canvas.clientHeight, band.top - view.axisHeight);
    const stuckAt = parseFloat(getComputedStyle(canvas).top);
    if (Math.abs(wanted - now) >= 1) scrollBy(0, tracks.getBoundingClientRect().top + wanted - stuckAt);
  }

  function section() {
    if (timelineData.tracks.length === 0) return null;
    view = new TimelineView(timelineAxis.strips());
    charts = memoryCharts.on(view);
    const choice = el("div", { role: "status" });
    view.onChange = changed;
    view.onChoice = () => showChoice(choice);
    showRows();
    timelineInput.listen({ canvas, wholeRun }, view);
    addEventListener("scroll", () => scrolled() !== view.scroll && changed());
    new ResizeObserver(changed).observe(canvas);
    theme.onChange(paint);
    view.showOpening();

    const { window: detail, opening } = timelineData;
    const isTypical = opening.step > 0 && findings.steps.count > 1;
    return ui.section(
      "timeline",
      "Timeline",
      isTypical
        ? `It opens on step ${format.count(opening.step)}, a typical one.`
        : "The host, above the queues that it feeds.",
      [
        search,
        criticalPath.track && pathButton(),
        detail?.until_ns > detail?.from_ns &&
          ui.button("Full detail", () => view.show(detail.from_ns, detail.until_ns)),
        ui.button("−", () => view.zoom(1 / timelineInput.ZOOM_STEP), "Zoom out"),
        ui.button("+", () => view.zoom(timelineInput.ZOOM_STEP), "Zoom in"),
        isTypical && ui.button("Typical step", () => view.showOpening()),
        ui.button("Whole run", () => view.showAll()),
      ],
      el(
        "div.card",
        el("div.whole-run", el("div", el("span.soft", "In view"), inView), wholeRun),
        tracks,
        charts.map((chart) => chart.element),
        choice,
        help(),
        run.timed < run.launched &&
          el(
            "p.note",
            `The queues lack ${format.counted(run.launched - run.timed, "command")} with no times, so a gap may not be idle.`,
          ),
        data.timeline.largest_shift_ns > 0 &&
          el(
            "p.note",
            `The ranks' clocks differ by up to ${format.duration(data.timeline.largest_shift_ns)}, `,
            "so their rows are moved to line up at the ends of their collectives.",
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
    // Highlights the slices whose label has this name, source, operator, module or family.
    showMatching(field, value) {
      search.value = value;
      highlight((label) => label[field] === value);
      let isInView = false;
      for (const { slices } of timelineData.lanes)
        timelineData.eachBetween(slices, view.from, view.until, ({ label }) => (isInView ||= !label.isDimmed));
      if (!isInView) view.showAll();
      reveal();
    },
  };
})();
