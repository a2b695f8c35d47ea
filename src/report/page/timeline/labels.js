// What the timeline's slices are called and how they are coloured. labels.cpp writes their words.
"use strict";

const timelineLabels = (() => {
  const HOST_COLOURS = {
    sync: "wait",
    build: "compile",
    allocation: "allocate",
    profiler: "library",
    communication: "exchange",
    mark: "range-0",
  };
  const RANGE_SHADES = 6;

  const wordsOf = (places) => places.map((place) => data.timeline.texts[place]);

  // For each node of the tree of callers, the labels of its functions from the outermost in.
  const stacks = [[]];
  for (const [parent, title, colour] of data.timeline.callers.map(wordsOf))
    stacks.push([...stacks[parent], { title, colour }]);

  const sites = data.timeline.labels.map(wordsOf).map((words) => {
    const [kind, name, call, source, blocking, role, family, operator, caller, ...modules] = words;
    const [callers, module] = [stacks[caller ?? 0], modules.at(-1)];
    return { kind, name, call, source, blocking, role, family, operator, callers, modules, module };
  });

  // Ranges of one name have one colour, whatever numbers are in it.
  const rangeShades = new Map();
  function hostColour({ kind, name, role, blocking }) {
    if (kind === "host_stack") return blocking ? "wait" : role || "library";
    if (kind !== "range") return HOST_COLOURS[kind] ?? (blocking ? "wait" : "launch");
    const stem = name.replace(/\d+/g, "");
    if (!rangeShades.has(stem)) rangeShades.set(stem, rangeShades.size % RANGE_SHADES);
    return `range-${rangeShades.get(stem)}`;
  }

  // A site reads differently as a call and as a command.
  const onDevice = sites.map((site) => ({ ...site, title: site.name, colour: commandColours.of(site) }));
  const onHost = sites.map((site) => ({
    ...site,
    title: (["range", "mark"].includes(site.kind) ? site.name : site.call) || site.name,
    colour: hostColour(site),
  }));

  const all = [...onDevice, ...onHost, ...stacks.slice(1).map((stack) => stack.at(-1))];
  const made = new Map();
  // The one label with these fields, for a slice that the page works out.
  function labelWith(fields) {
    const key = JSON.stringify(fields);
    if (!made.has(key)) all.push(made.set(key, fields).get(key));
    return made.get(key);
  }

  return { onDevice, onHost, all, labelWith };
})();
