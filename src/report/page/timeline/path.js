// The critical path: a track of its own, and which rows it runs through.
"use strict";

const criticalPath = (() => {
  const COLOURS = {
    kernel: "kernel-0",
    transfer: "copy",
    host: "program",
    blocking_call: "wait",
    communication: "exchange",
    build: "compile",
    allocation: "allocate",
    launch_latency: "launch",
  };
  const { causes, stretches } = data.timeline.path;
  const groups = new Map(timelineData.tracks.map((track) => [track.process, track.group]));

  const labels = new Map();
  function labelOf(cause, process) {
    const key = `${cause} ${process}`;
    const title = (groups.size > 1 ? `${groups.get(process) ?? "another process"}: ` : "") + CAUSES.get(cause);
    if (!labels.has(key))
      labels.set(key, { title, colour: COLOURS[cause] ?? "library", family: cause === "communication" ? cause : "" });
    return labels.get(key);
  }

  const slices = [];
  const numbers = timelineData.numbersIn(stretches);
  for (let end = timelineData.from; numbers.hasMore(); ) {
    const start = end + numbers.next();
    end = start + numbers.next();
    const [cause, process, queue] = [causes[numbers.next()], numbers.next(), timelineData.tracks[numbers.next() - 1]];
    slices.push({ start, end, reach: end, label: labelOf(cause, process), process, queue });
  }
  const track = { type: "path", name: "Critical path" };
  track.lanes = [{ track, slices, bins: [] }];

  // The path does not tell a process's threads apart.
  const runsThrough = ({ queue, process }, track) =>
    queue ? queue === (track.queue ?? track) : process === track.process && !track.device;

  return {
    track: slices.length > 0 ? track : null,
    slices,
    isIn: (stretch, band) =>
      band.keeps(stretch.label) && band.lanes.some((lane) => runsThrough(stretch, lane.track)),
  };
})();
