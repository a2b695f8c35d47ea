// The top of the page: what ran, the main finding, a few figures, and what to know before trusting them.
"use strict";

function headlineSection() {
  const { advice, steps } = findings;
  const saving = Math.max(0, ...advice.map((each) => each.saves_ns));
  const { devices, wall, steady, busy, available, unsure } = findings.overall;

  const tile = (name, figure, remark) =>
    el("div.card", el("dt", name), el("dd.figure", figure), el("dd.soft", remark));
  const tiles =
    devices > 0 &&
    el(
      "dl.tiles",
      tile(
        "Wall time",
        format.duration(wall),
        run.logs.count > 1
          ? `over ${format.count(run.logs.count)} processes`
          : `${format.duration(steady)} of it steady`,
      ),
      tile(
        devices > 1 ? "Devices busy" : "Device busy",
        (unsure ? "≥ " : "") + format.share(busy, available),
        devices > 1 ? `the mean of ${format.count(devices)}` : `${format.duration(busy)} of work`,
      ),
      tile(
        "Commands",
        format.count(run.launched),
        run.timed === run.launched ? "all timed" : `${format.count(run.timed)} timed`,
      ),
      steps.found &&
        tile(
          steps.count > 1 ? "Median step" : "Step",
          format.duration(steps.median_ns),
          format.counted(steps.count, steps.inferred ? "inferred step" : "step"),
        ),
      saving > 0 && tile("Largest saving", format.duration(saving), "from one change"),
    );

  const banner = (selector, title, ...text) =>
    el(selector, el("strong", `${title} `), text, " ", el("a", { href: "#recording" }, "Details"));
  const banners = [
    !run.complete &&
      banner("p.banner.warn", "Incomplete.", format.capitalized(run.verdict.replace(/^\w+: /, ""))),
    run.complete && run.failure && banner("p.banner.warn", "Failed.", `${format.capitalized(run.failure)}.`),
    run.failed_builds.count > 0 &&
      banner("p.banner.warn", "Not built.", `${format.counted(run.failed_builds.count, "build")} failed.`),
    run.filters &&
      el("p.banner", el("strong", "Filtered. "), "This page covers only ", el("code", run.filters)),
    run.sampled &&
      banner(
        "p.banner",
        "Sampled.",
        `Only ${format.count(run.timed)} of ${format.count(run.launched)} commands were timed. ~ marks an estimate.`,
      ),
    data.omissions.length > 0 &&
      banner(
        "p.banner",
        "Less detail.",
        `To stay under ${format.bytes(data.limit_bytes)}, this page leaves some detail out. Totals count every command.`,
      ),
  ];

  const setting = [
    run.devices.count === 1
      ? run.devices.items[0]?.name
      : run.devices.count > 1 && format.counted(run.devices.count, "device"),
    run.several_hosts ? "several hosts" : run.host,
    run.started_ms > 0 &&
      new Date(run.started_ms).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "long" }),
  ];
  // The program's folders are seldom what tells two runs apart.
  const program = run.command.replace(/(^| )\/\S*\/(?=\S)/g, "$1");
  if (program) document.title = `${program.slice(0, 80)} · clprof report`;
  const headline = findings.headline.replace(/(\d) ([num]?s)\b/g, "$1\u00a0$2");
  const [, finding, rest] = headline.match(/^(.*?\.) (.*)$/s) ?? [null, headline];

  return el(
    "section.stack",
    { id: "overview" },
    el(
      "div",
      el("code.program", { title: run.command }, program),
      el("p.soft", setting.filter(Boolean).join(" · ")),
    ),
    el("div", el("h1", finding), rest && el("p.lede", rest)),
    tiles,
    banners,
  );
}
