// The device's and the host's time from the top down, with the program's loops.
"use strict";

function callTreeSection() {
  if (!data.tree) return null;
  const nodes = linkedRows(data.tree.rows);
  const [root] = nodes;
  // At first, whatever holds a fifth of the device's or the host's time is open.
  const isLarge = (node, key) => node[key] >= root[key] / 5;
  const open = new Set(nodes.filter((node) => isLarge(node, "device_ns") || isLarge(node, "host_ns")));

  const timeColumn = (title, key, isEstimate) =>
    root[key] > 0 && {
      title,
      number: true,
      cell: (node) => node[key] > 0 && (isEstimate ? "~" : "") + format.duration(node[key]),
    };
  const columns = [
    timeColumn("Device", "device_ns", data.tree.is_device_estimated),
    timeColumn("Host", "host_ns", data.tree.is_host_estimated),
    timeColumn("Device idle", "device_idle_ns", data.tree.is_host_estimated),
    nodes.some((node) => node.passes) && {
      title: "Passes",
      number: true,
      cell: (node) => node.passes > 0 && (node.is_step ? format.counted(node.passes, "step") : format.count(node.passes)),
    },
    { title: "Where", cell: (node) => el("code.clip.place", { title: node.source }, node.where) },
  ].filter(Boolean);
  const searched = (node) => [node.name, node.source];
  const table = treeTable({ label: "Call tree", heading: "Line or function", root, columns, open, searched });
  return ui.section(
    "call-tree",
    "Call tree",
    "Your lines and loops, and the functions that they call. A row includes the rows inside it.",
    [ui.search("Search the call tree", table.search)],
    table.element,
  );
}
