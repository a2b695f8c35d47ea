// Where each device's wall time went: a bar by cause, and the parts that make it up.
"use strict";

function ledgerSection() {
  const FIRST_PARTS = 6;
  const PHASES = [
    ["start-up", "Start-up"],
    ["steady", "Steady state"],
    ["wind-down", "Wind-down"],
  ];
  const { devices } = findings;
  if (devices.length === 0) return null;
  const state = { device: devices[0], phase: "", showsAll: false };

  const causeOf = (part) => (CAUSES.has(part.cause) ? part.cause : "unknown");

  // A device's time in the chosen phase. A cause that would read as 0.0% is left to the list of parts.
  function accountOf(device) {
    const parts = device.parts.filter((part) => part.ns > 0 && (!state.phase || part.phase === state.phase));
    const timeOf = (cause) => sum(parts, (part) => (causeOf(part) === cause ? part.ns : 0));
    const whole = sum(parts, (part) => part.ns);
    const causes = [...CAUSES].map(([cause, title]) => ({ colour: cause, title, ns: timeOf(cause) }));
    return {
      parts,
      whole,
      busy: timeOf("kernel") + timeOf("transfer"),
      isUnsure: timeOf("unknown") > whole / 100,
      causes: causes.filter(({ ns }) => ns > whole / 2000),
    };
  }

  function deviceRow(device) {
    const { causes, busy, whole } = accountOf(device);
    return [
      el("span", { title: device.name }, device.name),
      ui.stacked(causes),
      el("span.soft", `${format.share(busy, whole)} busy`),
    ];
  }

  function bar({ whole, busy, isUnsure, causes }) {
    if (whole === 0) return el("p.soft", "This device spent no time in this phase.");
    const side = (title, ns) =>
      el(
        "span",
        el("strong", `${title} ${format.share(ns, whole)}`),
        el("span.soft", ` · ${format.duration(ns)}`),
      );
    return [
      el("div.sides", side("Busy", busy), side(isUnsure ? "Idle or unknown" : "Idle", whole - busy)),
      ui.stacked(causes),
      ui.legend(
        causes.map(({ colour, title, ns }) => [colour, title, el("span.soft", format.share(ns, whole))]),
      ),
    ];
  }

  function partRow(part, { parts, whole }) {
    const line = sourceTexts.get(part.source);
    const running = (part.running ?? []).filter((each) => each.ns > part.ns / 10).slice(0, 3);
    return el(
      "li",
      el("span.cause", ui.dot(causeOf(part)), CAUSES.get(causeOf(part))),
      el(
        "span.what",
        part.text,
        !state.phase && part.phase !== "steady" && el("span.tag", part.phase),
        // A host part's own line is only that of the launch which came late.
        running.map((each) => el("span.line", { title: sourceTexts.get(each.source) ?? each.source }, each.text)),
        running.length === 0 && line && el("code.line", { title: part.source }, line),
      ),
      ui.meter(part.ns, parts[0].ns, causeOf(part)),
      el("span.number", format.duration(part.ns)),
      el("span.number.soft", format.share(part.ns, whole)),
    );
  }

  const picker = ui.choice(
    "div.devices",
    "Device",
    devices.map((device) => [device]),
    (device) => update({ device }),
  );
  const chart = el("div.stack");
  const list = el("ol.parts");
  const more = el("button.link", { onclick: () => update({ showsAll: !state.showsAll }) });
  const foot = el("div.note", more);

  function update(changes) {
    Object.assign(state, changes);
    const account = accountOf(state.device);
    const { parts } = account;
    devices.forEach((device, index) => fill(picker.children[index], deviceRow(device)));
    fill(chart, devices.length > 1 && el("h3", state.device.name), bar(account));
    fill(
      list,
      parts.slice(0, state.showsAll ? Infinity : FIRST_PARTS).map((part) => partRow(part, account)),
    );
    foot.hidden = parts.length <= FIRST_PARTS;
    more.textContent = state.showsAll
      ? "Show only the largest"
      : `Show all ${format.count(parts.length)} parts`;
  }
  update({});

  const phases = PHASES.filter(([phase]) =>
    devices.some((device) => device.parts.some((part) => part.phase === phase)),
  );
  return ui.section(
    "ledger",
    "Where the time went",
    "All of a device's wall time. Idle time is put down to what the next command was waiting for.",
    phases.length > 1 &&
      ui.choice("div.switch", "Phase", [["", "Whole run"], ...phases], (phase) => update({ phase })),
    el("div.card", el("div.padded.stack", devices.length > 1 && picker, chart), list, foot),
  );
}
