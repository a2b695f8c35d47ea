// What was recorded, and what is incomplete, estimated or left out.
"use strict";

function recordingSection() {
  const notListed = ({ count, items }) =>
    count > items.length && `and ${format.count(count - items.length)} more`;

  function remarks(title, texts) {
    const shown = texts.filter(Boolean);
    return (
      shown.length > 0 &&
      el(
        "div",
        el("h3", title),
        el(
          "ul.remarks",
          shown.map((text) => el("li", text)),
        ),
      )
    );
  }

  function table(label, list, columns) {
    if (list.count === 0) return null;
    const footer = notListed(list) && { [columns[0].title]: notListed(list) };
    return el("div.card", dataTable({ label, columns, rows: list.items, footer }).element);
  }

  const nameColumn = (title, field) => ({
    title,
    value: (row) => row[field],
    cell: (row) => el("span", { title: row[field] }, row[field]),
  });
  const textColumn = (title, field) => ({ title, value: (row) => row[field] });
  const numberColumn = (title, field, text = String) => ({
    title,
    number: true,
    value: (row) => row[field],
    cell: (row) => row[field] !== undefined && text(row[field]),
  });
  const commands = (title, list) =>
    table(title, list, [
      nameColumn(title, "name"),
      durationColumn("Called at", "at_ns"),
      {
        title: "Source",
        value: (row) => row.source,
        cell: (row) => el("code.place", { title: row.source }, format.place(row.source, 1)),
      },
    ]);

  const estimates = [
    run.sampled &&
      "The tables and the flame graph estimate the commands that sampling left out from those that were timed.",
    run.coarse > 0 &&
      `The times of ${format.counted(run.coarse, "command")} come from events around them, and are too long.`,
    data.tables.some((each) => each.rows.some((row) => row.rough_quantiles)) &&
      "Medians and p99s that are marked ~ are within 0.4%.",
  ];

  return ui.section(
    "recording",
    "About this recording",
    "What the figures above rest on.",
    null,
    el(
      "div.stack",
      el(
        "div.card.padded.stack",
        el(
          "p",
          el(run.complete ? "span.tag.good" : "span.tag.warn", run.complete ? "Complete" : "Incomplete"),
          " ",
          format.capitalized(run.verdict.replace(/^\w+: /, "")),
        ),
        remarks("Missing or damaged", [...run.problems.items, notListed(run.problems)]),
        remarks("Estimated", estimates),
        remarks(
          "What this log cannot tell",
          [...findings.limits, ...run.notices.items, notListed(run.notices)].map(
            (text) => text && format.capitalized(text),
          ),
        ),
        remarks(`Left out to stay under ${format.bytes(data.limit_bytes)}`, data.omissions),
      ),
      commands("Failed build", run.failed_builds),
      commands("Failed command", run.failures),
      commands("Command in flight at the end", run.in_flight),
      commands("Call that never returned", run.open_calls),
      table("Devices", run.devices, [
        nameColumn("Device", "name"),
        ...(run.several_hosts ? [textColumn("Host", "host")] : []),
        { title: "Driver", value: (row) => `${row.api} ${row.driver}` },
        numberColumn("Compute units", "compute_units", (count) => count > 0 && format.count(count)),
        numberColumn("Memory", "memory_bytes", (bytes) => bytes > 0 && format.bytes(bytes)),
        numberColumn("Clock error", "clock_error_ns", (ns) =>
          ns < 0 ? "unknown" : ns === 0 ? "none" : `within ${format.duration(ns)}`,
        ),
      ]),
      table("Logs", run.logs, [
        nameColumn("Log", "file"),
        textColumn("Format", "format"),
        ...(run.logs.items.some((log) => log.host) ? [textColumn("Host", "host")] : []),
        ...(run.logs.items.some((log) => "rank" in log) ? [numberColumn("Rank", "rank")] : []),
        numberColumn("Pid", "pid", (pid) => pid > 0 && String(pid)),
        numberColumn("Size", "bytes", format.bytes),
        durationColumn("Length", "ns"),
        { title: "End", value: (row) => row.failure || (row.ended ? "in order" : "running, or abrupt") },
      ]),
    ),
  );
}
