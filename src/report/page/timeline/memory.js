// Each device's memory, stacked by line, on the timeline's axis.
"use strict";

const memoryCharts = (() => {
  const COLOURS = ["kernel-0", "program", "range-0", "kernel-2", "wait", "launch"];
  const OTHERS = "dimmed";
  const TOP_MARGIN = 18;
  const FLAT_SHARE = 0.05;
  const MOST_OPEN = 2;
  const [TIME, TOTAL, FIRST_SERIES] = [0, 1, 2];
  const devices = data.memory.devices.filter((device) => device.peak_bytes > 0);
  for (const device of devices) {
    device.at_ns += device.shift_ns;
    for (const point of [...device.points, ...device.reserved]) point[TIME] += device.shift_ns;
  }
  const colourOf = (device, title) => COLOURS[device.series.findIndex((each) => each.title === title)] ?? OTHERS;

  // For each column of pixels, the highest of the points that hold in it.
  function columnsOf(points, view) {
    const columns = new Array(Math.ceil(view.width));
    points.forEach((point, index) => {
      const last = Math.min(Math.floor(view.x(points[index + 1]?.[TIME] ?? view.until)), columns.length - 1);
      for (let x = Math.max(Math.floor(view.x(point[TIME])), 0); x <= last; ++x)
        if (!columns[x] || point[TOTAL] > columns[x][TOTAL]) columns[x] = point;
    });
    return columns;
  }

  // Whether the memory hardly changes after warm-up, or while the device works if there are no steps.
  function isFlat({ points, peak_bytes: peak }) {
    const steady = findings.steps.rows.filter((row) => row.mark !== "warm-up").map(stepSpan);
    const { from_ns, until_ns } = timelineData.opening;
    const [from, until] = steady.length > 0 ? [steady[0].start, steady.at(-1).end] : [from_ns, until_ns];
    const totals = points
      .filter((point, index) => point[TIME] < until && !(points[index + 1]?.[TIME] <= from))
      .map((point) => point[TOTAL]);
    return Math.max(...totals) - Math.min(...totals) <= FLAT_SHARE * peak;
  }

  function paint(device, canvas, view, isOpen) {
    const context = clearedContext(canvas);
    const height = canvas.clientHeight;
    const top = Math.max(device.peak_bytes, ...device.reserved.map((point) => point[TOTAL]));
    const size = (bytes) => (bytes * (height - (isOpen ? TOP_MARGIN : 6))) / top;
    timelineAxis.paintGrid(context, view, height);
    columnsOf(device.points, view).forEach((point, x) => {
      paintBox(context, OTHERS, x, height - size(point[TOTAL]), 1, size(point[TOTAL]));
      let base = height;
      point.slice(FIRST_SERIES).forEach((bytes, index) => {
        base -= size(bytes);
        paintBox(context, COLOURS[index], x, base, 1, size(bytes));
      });
    });
    if (!isOpen) return;
    paintBox(context, "line", 0, TOP_MARGIN, view.width, 1);
    paintText(context, "soft", format.bytes(top), 0, view.width, TOP_MARGIN / 2 + 1);
    columnsOf(device.reserved, view).forEach((point, x) => {
      if (point[TOTAL] > 0) paintBox(context, "text", x, height - size(point[TOTAL]), 1, 1);
    });
    const moment = Math.min(view.x(device.at_ns), view.width - 1);
    if (device.at_ns < view.from || device.at_ns > view.until) return;
    paintBox(context, "warn", moment, 0, 1, height);
    const left = moment > view.width - 60 ? moment - 50 : moment;
    if (left > 60) paintText(context, "warn", data.memory.at, left, left + 60, TOP_MARGIN / 2 + 1);
  }

  function about(device, view, x) {
    const [point, reserved] = [device.points, device.reserved].map((points) => columnsOf(points, view)[x]);
    const held = device.series.map(({ title }, index) => [title, point?.[FIRST_SERIES + index] ?? 0]);
    const others = (point?.[TOTAL] ?? 0) - sum(held, ([, bytes]) => bytes);
    return ui.about({
      title: `${format.bytes(point?.[TOTAL] ?? 0)} at ${format.duration(view.time(x))}`,
      facts: [...held, ["Others", others], ["Reserved", reserved?.[TOTAL]]].map(([name, bytes]) => [
        name,
        bytes > 0 && format.bytes(bytes),
      ]),
    });
  }

  function chart(device, view) {
    const canvas = el("canvas", {
      role: "img",
      "aria-label": `Memory of ${device.name}, with a peak of ${device.peak}`,
      onpointermove: (event) =>
        tooltip.show(about(device, view, Math.floor(event.offsetX)), event.clientX, event.clientY),
      onpointerleave: tooltip.hide,
    });
    const hasOthers = device.points.some((point) => point[TOTAL] > sum(point.slice(FIRST_SERIES), (each) => each));
    const legend = device.series.map(({ title }, index) => [COLOURS[index], title]);
    if (hasOthers) legend.push([OTHERS, "Other lines"]);
    if (device.reserved.length > 0) legend.push(["text", "Reserved by PyTorch"]);
    let isOpen = data.memory.at === "failure" || (devices.length <= MOST_OPEN && !isFlat(device));
    const repaint = () => paint(device, canvas, view, isOpen);
    const onclick = () => {
      name.setAttribute("aria-expanded", (isOpen = !isOpen));
      repaint();
    };
    const name = el(
      "button.group",
      { title: device.name, "aria-expanded": isOpen, onclick },
      el("strong", "Memory"),
      el("span.soft.device", format.bytes(device.peak_bytes), devices.length > 1 && `, ${device.name}`),
    );
    return { element: el("div.memory-chart", name, el("div", canvas, ui.legend(legend))), paint: repaint };
  }

  return { devices, colourOf, on: (view) => devices.map((device) => chart(device, view)) };
})();
