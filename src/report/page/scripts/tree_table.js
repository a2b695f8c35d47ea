// A table whose rows open to show those inside them.
"use strict";

// Gives each of `rows` its `children` and `depth`. The first is the root, and each names its `parent`'s index.
function linkedRows(rows) {
  const nodes = rows.map((each) => ({ ...each, children: [], depth: -1 }));
  for (const node of nodes.slice(1)) {
    nodes[node.parent].children.push(node);
    node.depth = nodes[node.parent].depth + 1;
  }
  return nodes;
}

// A column is {title, cell(node), number}. `open` is the set of nodes that are open at first.
function treeTable({ label, heading, root, columns, open, searched }) {
  const classOf = (column) => (column.number ? ".number" : "");
  const body = el("tbody");
  const buttons = new Map();
  let search = "";

  function row(node, isOpen) {
    const style = { paddingLeft: `${16 * node.depth}px` };
    const label = el("span", { title: node.path ?? node.name }, node.name);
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

  const matches = (node) => matchesSearch(search, ...searched(node)) || node.children.some(matches);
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
  const heads = [{ title: heading }, ...columns].map((column) =>
    el(`th${classOf(column)}`, { scope: "col" }, column.title),
  );
  const table = el("table", { "aria-label": label }, el("thead", el("tr", heads)), body);
  return {
    element: el("div.card", el("div.table-scroll", table)),
    search(text) {
      search = text;
      update();
    },
  };
}
