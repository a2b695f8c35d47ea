// Time by call path, with callers above what they call.
"use strict";

// `nodes` is a list with each node after its parent, and the root first.
function flameMeasures() {
  const onHost = { nodes: data.host_flame, root: "All threads", counts: "Samples", isEstimate: true };
  const whileIdle = (node) => ({ ...node, ns: node.idle_ns ?? 0, calls: 0 });
  return [
    { title: "Device time", nodes: data.flame, root: "All commands", counts: "Commands", isEstimate: run.sampled },
    { ...onHost, title: "Host time" },
    !run.sampled && { ...onHost, title: "Host time, device idle", nodes: data.host_flame.map(whileIdle) },
  ].filter((measure) => measure.nodes?.[0]?.ns > 0);
}

// Without library frames, paths that differed only in those become one.
function flameTree(measure, withLibraries) {
  const root = {
    name: measure.root,
    role: "library",
    ns: measure.nodes[0].ns,
    calls: measure.nodes[0].calls,
    depth: 0,
    children: new Map(),
  };
  const nodes = [root];
  for (const each of measure.nodes.slice(1)) {
    const parent = nodes[each.parent];
    if (each.role === "library" && !withLibraries) {
      nodes.push(parent);
      continue;
    }
    const key = `${each.name}\n${each.source}`;
    if (!parent.children.has(key))
      parent.children.set(key, {
        ...each,
        parent,
        ns: 0,
        calls: 0,
        depth: parent.depth + 1,
        children: new Map(),
      });
    const node = parent.children.get(key);
    node.ns += each.ns;
    node.calls += each.calls;
    nodes.push(node);
  }
  for (const node of new Set(nodes)) node.children = [...node.children.values()].sort((a, b) => b.ns - a.ns);
  return root;
}

function flameSection() {
  const ROW = 24;
  const THINNEST = 0.002;
  const measures = flameMeasures();
  if (measures.length === 0) return null;
  const has = (role) => measures.some(({ nodes }) => nodes.some((node) => node.role === role));
  const state = { measure: measures[0], search: "" };
  state.withLibraries = !has("program") && !has("operator") && !has("module");
  state.root = state.zoomed = flameTree(state.measure, state.withLibraries);
  const graph = el("div.flame", {
    role: "group",
    "aria-label": "Flame graph. Arrow keys move between frames.",
  });
  const buttons = new Map();
  const colourOf = (node) => node.role ?? commandColours.of(node);
  const timeOf = (node) => (state.measure.isEstimate ? "~" : "") + format.duration(node.ns);

  const card = (node) =>
    ui.about({
      colour: colourOf(node),
      title: node.name,
      facts: [
        [state.measure.title, timeOf(node)],
        ["Share", format.share(node.ns, state.root.ns)],
        [state.measure.counts, node.calls > 0 && format.count(node.calls)],
      ],
      source: node.source,
    });

  function focus(node) {
    for (const [each, button] of buttons) button.tabIndex = each === node ? 0 : -1;
    buttons.get(node).focus();
  }

  function onKey(event, node) {
    const level = [...buttons.keys()].filter((each) => each.depth === node.depth);
    const moves = {
      ArrowUp: node.parent,
      ArrowDown: node.children.find((child) => buttons.has(child)),
      ArrowLeft: level[level.indexOf(node) - 1],
      ArrowRight: level[level.indexOf(node) + 1],
    };
    if (!(event.key in moves)) return;
    event.preventDefault();
    if (moves[event.key]) focus(moves[event.key]);
  }

  function add(node, left, width) {
    const isFaded = state.search
      ? !matchesSearch(state.search, node.name, node.source)
      : node.depth < state.zoomed.depth;
    const properties = {
      colour: colourOf(node),
      tabindex: node === state.zoomed ? 0 : -1,
      "aria-label": `${node.name} ${format.place(node.source ?? "")}, ${timeOf(node)}`,
      style: { left: percentOf(left, 1), width: percentOf(width, 1), top: `${node.depth * ROW}px` },
      onkeydown: (event) => onKey(event, node),
      onclick() {
        update({ zoomed: node });
        focus(node);
      },
    };
    const remark = node.source ? format.place(node.source) : timeOf(node);
    const button = el(
      isFaded ? "button.faded" : "button",
      properties,
      width > 0.02 && [node.name, el("span", remark)],
    );
    buttons.set(
      node,
      tooltip.attach(button, () => card(node)),
    );
  }

  function update(changes) {
    Object.assign(state, changes);
    tooltip.hide();
    buttons.clear();
    for (let above = state.zoomed.parent; above; above = above.parent) add(above, 0, 1);
    const waiting = [[state.zoomed, 0]];
    for (let [node, left] of waiting) {
      add(node, left, node.ns / state.zoomed.ns);
      for (const child of node.children) {
        if (child.ns / state.zoomed.ns >= THINNEST) waiting.push([child, left]);
        left += child.ns / state.zoomed.ns;
      }
    }
    fill(graph, [...buttons.values()]).style.height = `${(waiting.at(-1)[0].depth + 1) * ROW}px`;
  }

  function show(measure, withLibraries) {
    const root = flameTree(measure, withLibraries);
    update({ measure, withLibraries, root, zoomed: root });
  }

  const libraries = ui.button("Library frames", () => {
    show(state.measure, !state.withLibraries);
    libraries.setAttribute("aria-pressed", state.withLibraries);
  });
  libraries.setAttribute("aria-pressed", state.withLibraries);
  update({});

  const colours = new Set(data.flame.filter((node) => node.kind).map((node) => colourOf(node).replace(/\d$/, "0")));
  const legend = [
    ["program", "Your code"],
    ["library", "Libraries"],
    ["module", "Modules"],
    ["backward", "Backward pass"],
    ["operator", "Operators"],
  ].filter(([role]) => has(role));
  return ui.section(
    "flame",
    "Flame graph",
    "Time by the call path behind it. Choose a frame to zoom in, and one above it to zoom out.",
    [
      ui.search("Highlight a frame", (search) => update({ search })),
      measures.length > 1 &&
        ui.choice(
          "div.switch",
          "Measure",
          measures.map((measure) => [measure, measure.title]),
          (measure) => show(measure, state.withLibraries),
        ),
      has("library") && libraries,
    ],
    el(
      "div.card",
      el("div.padded", el("div.flame-scroll", graph)),
      el(
        "div.note",
        legend.length > 0
          ? ui.legend([...legend, ...commandColours.legend.filter(([colour]) => colours.has(colour))])
          : "This run has no call stacks, so only its commands are shown.",
      ),
    ),
  );
}
