// A PyTorch model's modules as a tree. Each row includes the rows inside it.
"use strict";

function modulesSection() {
  if (!data.modules) return null;
  const nodes = data.modules.map((each) => ({ ...each, children: [], depth: -1, path: "" }));
  const [root] = nodes;
  for (const node of nodes.slice(1)) {
    const parent = nodes[node.parent];
    parent.children.push(node);
    node.depth = parent.depth + 1;
    node.path = node.depth > 1 ? `${parent.path}.${node.name}` : node.name;
  }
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
  const classOf = (column) => (column.number ? ".number" : "");
  const body = el("tbody");
  const buttons = new Map();
  let search = "";

  function row(node, isOpen) {
    const style = { paddingLeft: `${16 * node.depth}px` };
    const label = el("span", { title: node.path }, node.name);
    const onclick = () => {
      if (!open.delete(node)) open.add(node);
      update();
      buttons.get(node).focus();
    };
    const name =
      node.children.length > 0
        ? el("button.name.branch", { style, "aria-expanded": isOpen, onclick }, label)
        : el("span.name.branch", { style }, label);
    buttons.set(node, name);
    return el(
      "tr",
      el("td", name),
      columns.map((column) => el(`td${classOf(column)}`, column.cell(node))),
    );
  }

  const matches = (node) => matchesSearch(search, node.path, node.class) || node.children.some(matches);
  const rowsBelow = (parent) =>
    parent.children
      .filter((node) => !search || matches(node))
      .map((node) => {
        const isOpen = search ? node.children.some(matches) : open.has(node);
        return [row(node, isOpen), isOpen && rowsBelow(node)];
      });

  function update() {
    buttons.clear();
    fill(body, rowsBelow(root));
  }

  update();
  const heads = [{ title: "Module" }, ...columns].map((column) =>
    el(`th${classOf(column)}`, { scope: "col" }, column.title),
  );
  return ui.section(
    "modules",
    "Modules",
    "Device time by PyTorch module. A row includes the modules inside it, and its own time leaves them out.",
    [
      ui.search("Search the modules", (text) => {
        search = text;
        update();
      }),
    ],
    el(
      "div.card",
      el("div.table-scroll", el("table", { "aria-label": "Modules" }, el("thead", el("tr", heads)), body)),
    ),
  );
}
