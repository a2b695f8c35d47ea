// Device time by kernel, line, operator and so on: the tables of `clprof summary`.
"use strict";

function summaryTable({ by, columns, rows, rest }, title) {
  const some = (field) => rows.some((row) => row[field]);
  const colours = {
    name: (row) => commandColours.of({ ...row, name: row.short }),
    family: ({ name }) => commandColours.of({ kind: name === "copy" ? name : "kernel", name, family: name }),
  };
  const colourOf = (row) => colours[by]?.(row) ?? "kernel-0";
  const nameOf = (row) => row.short ?? (by === "line" && row.source ? format.place(row.name, 1) : row.name);
  const quantile = (key) => ({
    cell: (row) => key in row && (row.rough_quantiles || row.estimated ? "~" : "") + format.duration(row[key]),
  });
  const sourceOf = (row) =>
    by === "line"
      ? sourceTexts.get(row.source)
      : format.place(row.source) + (row.source && row.lines > 1 ? ` +${row.lines - 1}` : "");

  const changes = {
    name: {
      title,
      value: nameOf,
      cell: (row) => [by in colours && ui.dot(colourOf(row)), el("span", { title: row.name }, nameOf(row))],
    },
    class: { cell: (row) => el("span.soft", row.class) },
    range: { value: (row) => row.high_ns },
    percent: {
      number: false,
      cell: (row) =>
        el(
          "span.share",
          el("span", format.percent(row.percent)),
          ui.meter(row.percent, rows[0].percent, colourOf(row)),
        ),
    },
    median_ns: quantile("median_ns"),
    p99_ns: quantile("p99_ns"),
    source: { value: (row) => sourceOf(row) || undefined, cell: (row) => el("code.clip.place", sourceOf(row)) },
    library_source: ["name", "line"].includes(by) && {},
  };

  function opened(row) {
    const match = {
      name: ["name", row.short],
      family: ["family", row.name],
      line: ["source", row.source],
      module: ["module", row.name],
      operator: ["operator", row.name],
    }[by];
    const isInTimeline = match?.[1] && timelineLabels.all.some((label) => label[match[0]] === match[1]);
    const facts = [
      ["Kind", row.kind],
      ["Shortest", row.timed > 0 && format.duration(row.min_ns)],
      ["Longest", row.timed > 0 && format.duration(row.max_ns)],
      ["Moved", row.bytes && format.bytes(row.bytes)],
      ["Source lines", row.lines > 1 && `${format.count(row.lines)}, most time on this one`],
    ];
    return ui.about(
      { title: el("code", row.name), facts },
      ui.source(row.source, Infinity),
      isInTimeline &&
        el("button.link", { onclick: () => timeline.showMatching(...match) }, "Show in the timeline"),
    );
  }

  const table = dataTable({
    label: `Device time by ${title.toLowerCase()}`,
    columns: describedColumns(columns, rows, changes),
    rows,
    sortedBy: "Total",
    searched: (row) => [row.name, row.short, row.class, row.source, sourceTexts.get(row.source)],
    opened,
    footer: rest && {
      [title]: `${format.count(rest.rows)} more, not listed`,
      Calls: format.count(rest.calls),
      Total: (rest.timed < rest.calls ? "~" : "") + format.duration(rest.total_ns),
      Share: el("span.share", el("span", format.percent(rest.percent))),
    },
  });
  const notes = [
    by === "line" && !some("source") && "This run has no source lines. They need a recording with stacks on.",
    some("rough_quantiles") &&
      "With this many commands, the medians and p99s of large groups (~) are estimates, within 0.4%.",
    some("estimated") &&
      "The run was sampled. Calls are exact, and ~ marks an estimate, whose range holds 95 times in 100.",
  ];
  table.element.append(...notes.filter(Boolean).map((note) => el("p.note", note)));
  return table;
}

function summariesSection() {
  if (run.timed === 0) return null;
  const tables = data.tables.map((each) => {
    const title = each.by === "name" ? "Kernel" : format.capitalized(each.by);
    return [summaryTable(each, title), title];
  });
  const card = el("div.card", tables[0][0].element);
  return ui.section(
    "tables",
    "Device time",
    "The time of the commands, added up. Choose a heading to sort, or a row for more.",
    [
      ui.search("Search the table", (search) => tables.forEach(([table]) => table.search(search))),
      ui.choice("div.switch", "Group by", tables, (table) => fill(card, table.element)),
    ],
    card,
  );
}
