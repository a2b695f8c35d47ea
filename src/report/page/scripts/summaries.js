// Device time by kernel, line, operator and so on: the tables of `clprof summary`.
"use strict";

function summaryTable({ by, rows, rest }, title) {
  const some = (field) => rows.some((row) => row[field]);
  const colourOf = (row) => (by === "name" ? commandColour(row.kind, row.short) : "kernel-0");
  const nameOf = (row) => row.short ?? (by === "line" && row.source ? format.place(row.name, 1) : row.name);
  const isSampled = rows.some((row) => row.timed < row.calls);
  const estimateMark = (row) => (row.timed < row.calls ? "~" : "");
  const quantileMark = (row) => (row.rough_quantiles ? "~" : estimateMark(row));
  const bandwidth = (row) =>
    row.bytes_per_second && `${estimateMark(row)}${format.bytes(row.bytes_per_second)}/s`;
  const totalText = (row, ns) => estimateMark(row) + format.duration(ns);
  const sourceOf = (row) =>
    by === "line"
      ? sourceTexts.get(row.source)
      : format.place(row.source) + (row.source && row.lines > 1 ? ` +${row.lines - 1}` : "");

  const columns = [
    {
      title,
      value: nameOf,
      cell: (row) => [by === "name" && ui.dot(colourOf(row)), el("span", { title: row.name }, nameOf(row))],
    },
    some("class") && { title: "Class", value: (row) => row.class, cell: (row) => el("span.soft", row.class) },
    { title: "Calls", number: true, value: (row) => row.calls, cell: (row) => format.count(row.calls) },
    isSampled && {
      title: "Timed",
      number: true,
      value: (row) => row.timed,
      cell: (row) => format.count(row.timed),
    },
    { ...durationColumn("Total", "total_ns"), cell: (row) => totalText(row, row.total_ns) },
    isSampled && { title: "Range", number: true, value: (row) => row.high_ns, cell: (row) => row.range },
    {
      title: "Share",
      value: (row) => row.percent,
      cell: (row) =>
        el(
          "span.share",
          el("span", format.percent(row.percent)),
          ui.meter(row.percent, rows[0].percent, colourOf(row)),
        ),
    },
    some("backward_ns") && durationColumn("Forward", "forward_ns", estimateMark),
    some("backward_ns") && durationColumn("Backward", "backward_ns", estimateMark),
    some("flops_per_second") && {
      title: "Rate",
      number: true,
      value: (row) => row.flops_per_second,
      cell: (row) => row.flops_per_second && `${estimateMark(row)}${format.flops(row.flops_per_second)}/s`,
    },
    { ...durationColumn("Mean", "mean_ns"), cell: (row) => totalText(row, row.mean_ns) },
    durationColumn("Median", "median_ns", quantileMark),
    durationColumn("p99", "p99_ns", quantileMark),
    some("bytes_per_second") && {
      title: "Bandwidth",
      number: true,
      value: (row) => row.bytes_per_second,
      cell: bandwidth,
    },
    ["name", "line", "module", "operator"].includes(by) &&
      rows.some(sourceOf) && {
        title: by === "line" ? "Text" : "Source",
        value: (row) => sourceOf(row) || undefined,
        cell: (row) => el("code.clip.place", sourceOf(row)),
      },
    ["name", "line"].includes(by) &&
      some("library_source") && {
        title: "In library",
        value: (row) => row.library_source,
        cell: (row) => row.library_source && el("code.clip.place", format.place(row.library_source)),
      },
  ];

  function opened(row) {
    const match = {
      name: ["name", row.short],
      line: ["source", row.source],
      module: ["module", row.name],
      operator: ["operator", row.name],
    }[by];
    const isInTimeline = match?.[1] && timelineData.labels.some((label) => label[match[0]] === match[1]);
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
    columns: columns.filter(Boolean),
    rows,
    sortedBy: "Total",
    searched: (row) => [row.name, row.short, row.class, row.source, sourceTexts.get(row.source)],
    opened,
    footer: rest && {
      [title]: `${format.count(rest.rows)} more, not listed`,
      Calls: format.count(rest.calls),
      Total: totalText(rest, rest.total_ns),
      Share: el("span.share", el("span", format.percent(rest.percent))),
    },
  });
  const notes = [
    by === "line" && !some("source") && "This run has no source lines. They need a recording with stacks on.",
    some("rough_quantiles") &&
      "With this many commands, the medians and p99s of large groups (~) are estimates, within 0.4%.",
    isSampled &&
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
