// What the timeline says of a slice or a bin, in a tooltip and below the tracks.
"use strict";

function timelineCard({ lane, item, index }) {
  const { label } = item;
  const isCommand = lane.track.type === "queue";
  const duration = item.end - item.start;
  const start = ["Start", format.moment(item.start, Math.min(duration / 10, item.start / 100))];
  if (index === undefined) {
    return ui.about({
      title: `${format.counted(item.count, { queue: "command", ranges: "range" }[lane.track.type] ?? "call")}, added up`,
      text: item.count > 0 && `The longest: ${label.title}, ${format.duration(item.longest)}`,
      facts: [start, ["Span", format.duration(duration)], ["Busy", `${Math.round(100 * item.busy)}%`]],
      source: item.count > 0 ? label.source : "",
    });
  }
  const detail = timelineData.details[item.detail ?? 0];
  const launches =
    lane.track.type === "calls" &&
    !["sync", "build", "allocation", "profiler", "signal", "communication"].includes(label.kind);
  const awaited = (item.waits ?? []).filter(([, waiting]) => waiting.item === item).map(([each]) => each.item);
  const last = awaited.reduce((a, b) => (b.end > a.end ? b : a), awaited[0]);
  return ui.about({
    colour: label.colour,
    title: label.title,
    text: [
      launches && label.name,
      isCommand && label.kind === "kernel" && label.family !== "other" && label.family,
      label.operator,
      label.module,
      { backward: "backward pass", recomputation: "recomputation" }[label.role],
    ]
      .filter((each) => each && each !== label.title)
      .join(" · "),
    facts: [
      [
        lane.track.type === "stacks" ? "Sampled for" : "Duration",
        detail.never_returned ? `${format.duration(duration)}, and never ended` : format.duration(duration),
      ],
      start,
      ["On", detail.on ?? item.queue?.name],
      [
        lane.track.queue ? "Commands" : "Calls",
        item.count && `${format.count(item.count)}, for ${format.duration(item.busy)}`,
      ],
      ["After its call", item.launchTrack >= 0 && format.duration(item.lag)],
      ["Waited for", last && last.label.title + (awaited.length > 1 ? ` and ${awaited.length - 1} more` : "")],
      ["Work-items", detail.global],
      ["Group", detail.block],
      ["Size", detail.bytes && format.bytes(detail.bytes)],
      ["Error", detail.error && String(detail.error)],
    ],
    source: label.source,
  });
}
