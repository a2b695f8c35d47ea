// A PyTorch model's modules as a tree. Each row includes the rows inside it.
"use strict";

function modulesSection() {
  if (!data.modules) return null;
  const nodes = linkedRows(data.modules);
  const [root] = nodes;
  for (const node of nodes.slice(1))
    node.path = node.depth > 1 ? `${nodes[node.parent].path}.${node.name}` : node.name;
  // At first, the way to the slowest module is open.
  const open = new Set();
  for (let node = root; node; node = node.children.find((each) => each.class || each.children.length > 0))
    open.add(node);

  const hasBackward = root.backward_ns > 0;
  const duration = (ns) => (ns > 0 ? (run.sampled ? "~" : "") + format.duration(ns) : "");
  const isModule = (node) => node.class || node.children.length > 0;
  const columns = [
    { title: "Class", cell: (node) => el("span.soft", node.class) },
    { title: "Calls", number: true, cell: (node) => format.count(node.calls) },
    { title: "Total", number: true, cell: (node) => duration(node.ns) },
    {
      title: "Share",
      cell: (node) =>
        el("span.share", el("span", format.share(node.ns, root.ns)), ui.meter(node.ns, root.ns, "module")),
    },
    hasBackward && {
      title: "Forward",
      number: true,
      cell: (node) => isModule(node) && duration(node.ns - node.backward_ns),
    },
    hasBackward && { title: "Backward", number: true, cell: (node) => duration(node.backward_ns) },
    { title: "Own", number: true, cell: (node) => duration(node.own_ns) },
    { title: "Source", cell: (node) => el("code.clip.place", format.place(node.source ?? "")) },
  ].filter(Boolean);
  const searched = (node) => [node.path, node.class];
  const table = treeTable({ label: "Modules", heading: "Module", root, columns, open, searched });
  return ui.section(
    "modules",
    "Modules",
    "Device time by PyTorch module. A row includes the modules inside it, and its own time leaves them out.",
    [ui.search("Search the modules", table.search)],
    table.element,
  );
}
