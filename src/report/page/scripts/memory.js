// Who held the memory at its peak, or when it ran out.
"use strict";

function memorySection() {
  function note(device) {
    const isTight = data.memory.at === "failure" || device.peak_bytes > device.capacity_bytes / 2;
    const remarks = [
      memoryCharts.devices.length > 1 && `Peak on ${device.name}: ${device.peak}. `,
      device.rows_left_out > 0 && `clprof memory has ${format.counted(device.rows_left_out, "more line")}. `,
      isTight && "The driver's own memory, and that of other processes, cannot be seen.",
    ];
    return remarks.some(Boolean) && el("p.note", remarks);
  }
  const card = (device) =>
    el(
      "div.card",
      dataTable({
        label: `Memory of ${device.name}`,
        rows: device.rows,
        sortedBy: "Held",
        columns: [
          {
            title: "Line",
            value: (row) => row.title,
            cell: (row) => [ui.dot(memoryCharts.colourOf(device, row.title)), row.title],
          },
          ...describedColumns(device.columns, device.rows),
          {
            title: "Text",
            wraps: true,
            value: (row) => sourceTexts.get(row.source),
            cell: (row) => el("code", sourceTexts.get(row.source)),
          },
        ],
      }).element,
      note(device),
    );
  if (memoryCharts.devices.length === 0 && data.memory.at !== "failure") return null;
  return ui.section("memory", "Memory", data.memory.headline, null, el("div.stack", memoryCharts.devices.map(card)));
}
