// Which kernels and operators use the tensor cores. Only CUDA runs have this section.
"use strict";

function tensorCoresSection() {
  const USES = new Map([
    ["yes", { title: "On tensor cores", colour: "transfer", tag: "span.tag.good" }],
    ["no", { title: "Not on them", colour: "profiler", tag: "span.tag" }],
    ["unknown", { title: "Unknown", colour: "launch_latency", tag: "span.tag.warn" }],
  ]);
  const { kernels, operators, kernel_columns, operator_columns } = findings.tensor_cores;
  if (kernels.length === 0) return null;

  const table = (title, columns, rows, sortedBy) =>
    dataTable({
      label: `Use of tensor cores by ${title.toLowerCase()}`,
      columns: describedColumns(columns, rows, {
        name: {
          value: (row) => row.short ?? row.name,
          cell: (row) => el("span", { title: row.name }, row.short ?? row.name),
        },
        use: { cell: (row) => el(USES.get(row.use).tag, row.use) },
        rule: { wraps: true, cell: (row) => el("span.soft", row.rule) },
      }),
      rows,
      sortedBy,
      searched: (row) => [row.name, row.short, row.use, row.rule],
    });
  const tables = [
    [table("Kernel", kernel_columns, kernels, "Total"), "Kernel"],
    operators.length > 0 && [table("Operator", operator_columns, operators), "Operator"],
  ].filter(Boolean);

  const shares = [...USES].map(([use, each]) => ({
    ...each,
    ns: sum(kernels, (kernel) => (kernel.use === use ? kernel.ns : 0)),
  }));
  const whole = sum(shares, (each) => each.ns);
  const holder = el("div.divided", tables[0][0].element);
  return ui.section(
    "tensor-cores",
    "Tensor cores",
    "The time of these kernels, judged by their names. An unfamiliar name is unknown.",
    [
      ui.search("Search the table", (search) => tables.forEach(([each]) => each.search(search))),
      tables.length > 1 && ui.choice("div.switch", "Group by", tables, (each) => fill(holder, each.element)),
    ],
    el(
      "div.card",
      el(
        "div.padded.stack",
        ui.stacked(shares),
        ui.legend(
          shares.map(({ colour, title, ns }) => [
            colour,
            title,
            el("span.soft", `${format.share(ns, whole)} · ${format.duration(ns)}`),
          ]),
        ),
      ),
      holder,
    ),
  );
}
