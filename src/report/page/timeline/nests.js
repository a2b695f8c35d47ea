// The tracks that are worked out from the labels of commands and calls, and so take no room on the page: modules,
// operators and the callers of calls. A slice lasts from the first to the last of those that were made inside it.
"use strict";

const nests = (() => {
  // The tooltips of a side queue's few commands say as much as rows would.
  const LEAST_SHARE = 0.1;
  const { labelWith } = timelineLabels;

  function modulesOf({ modules, role }) {
    return modules.map((name, depth) => {
      const outer = `${modules[depth - 1]}.`;
      const title = name.startsWith(outer) ? name.slice(outer.length) : name;
      return labelWith({ title, name, module: name, role, colour: role || "module" });
    });
  }

  function operatorsOf({ operator, module, source, role }) {
    const names = operator ? operator.split(" > ") : [];
    return names.map((title, depth) => {
      const path = names.slice(0, depth + 1).join(" > ");
      return labelWith({ title, operator: path, module, source, role, colour: "operator" });
    });
  }

  // No input says where one call ends and the next begins. So a slice also ends when what it began with comes again.
  // `partOf` gives that, from a nest's label below the slice and the command's own, or null if it would not tell.
  function lanesOf(source, nestOf, partOf) {
    const items = source.lanes
      .flatMap((lane) => lane.slices.filter(({ start }) => timelineData.hasFullDetail(start)))
      .sort((a, b) => a.start - b.start);
    const known = new Map();
    const lanes = [];
    const open = [];
    for (const { start, end, label } of items) {
      if (!known.has(label)) known.set(label, nestOf(label));
      const nest = known.get(label);
      const changed = open.findIndex(({ slice, first, latest }, depth) => {
        const part = partOf(nest[depth + 1], label);
        const beginsAgain = part !== null && part === first && (part === label || part !== latest);
        return slice.label !== nest[depth] || beginsAgain;
      });
      if (changed >= 0) open.length = changed;
      nest.forEach((each, depth) => {
        const part = partOf(nest[depth + 1], label);
        if (depth === open.length) {
          open.push({ slice: { start, end, label: each, count: 0, busy: 0 }, first: part });
          (lanes[depth] ??= []).push(open[depth].slice);
        }
        const { slice } = open[depth];
        open[depth].latest = part;
        slice.end = Math.max(slice.end, end);
        slice.reach = Math.max(slice.end, lanes[depth].at(-2)?.reach ?? end);
        slice.count += 1;
        slice.busy += end - start;
      });
    }
    return lanes;
  }

  function trackOf(fields, lanes) {
    const track = { ...fields };
    track.lanes = lanes.map((slices) => ({ track, slices, bins: [] }));
    return lanes.length > 0 ? track : null;
  }

  const countOf = (track) => sum(track.lanes, (lane) => lane.slices.length);
  const beside = (track, type) =>
    timelineData.tracks.filter((each) => each.type === type && each.process === track.process);

  return {
    // The tracks that go above a queue. A module often repeats a kernel, and an operator seldom does.
    above(queue) {
      if (queue.type !== "queue" || queue.shared || countOf(queue) < LEAST_SHARE * sum(beside(queue, "queue"), countOf))
        return [];
      return [
        trackOf({ ...queue, type: "modules", queue }, lanesOf(queue, modulesOf, (inner) => inner ?? null)),
        trackOf({ ...queue, type: "operators", queue }, lanesOf(queue, operatorsOf, (inner, own) => inner ?? own)),
      ].filter(Boolean);
    },
    // What stands in for a thread's sampled stacks in a narrow view, or null. A function may have any loop.
    callers(stacks) {
      const calls = stacks.sample_ns > 0 && beside(stacks, "calls").find((each) => each.name === stacks.name);
      if (!calls) return null;
      return trackOf({ ...stacks, type: "callers" }, lanesOf(calls, (label) => label.callers, () => null));
    },
  };
})();
