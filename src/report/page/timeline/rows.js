// Lays the tracks out. A row has a name and some bands, and a band is one line of slices, from one lane or several.
"use strict";

const timelineRows = (() => {
  const tracks = timelineData.tracks.flatMap((track) => [...nests.above(track), track]);
  const LANE = sum(tracks, (track) => track.lanes.length) <= 8 ? 28 : 20;
  const [THIN_LANE, PADDING, HEADING] = [15, 4, 24];
  const SCREEN = 600;
  const FEWEST_SAMPLES = 10;
  // The most bands of a track whose slices nest.
  const MOST_BANDS = { ranges: 5, stacks: 8, modules: 5, operators: 3 };
  const [COMMON_SHARE, SLIVER] = [0.8, 0.03];
  const all = () => true;
  const communicates = (label) => label.family === "communication";

  // The time that each label of a lane takes in the view.
  function timesInView(lane, { from, until }) {
    const times = new Map();
    timelineData.eachBetween(lane.slices, from, until, ({ start, end, label }) =>
      times.set(label, (times.get(label) ?? 0) + Math.min(end, until) - Math.max(start, from)),
    );
    return [...times].sort((a, b) => b[1] - a[1]);
  }

  // The labels of the outer levels that are the same in most of the view, and so tell the reader little.
  function commonLabels(lanes, view, most) {
    const labels = [];
    let whole;
    for (const lane of lanes.slice(0, Math.max(most, 0))) {
      const times = timesInView(lane, view);
      whole ??= sum(times, ([, time]) => time);
      if (!(times[0]?.[1] >= COMMON_SHARE * whole)) break;
      labels.push(times[0][0]);
    }
    return labels;
  }

  // Without the levels that only a sliver of the view reaches.
  const depthInView = (lanes, view) =>
    lanes.findLastIndex((lane) => sum(timesInView(lane, view), ([, time]) => time) > SLIVER * view.span) + 1;

  // If the levels in view do not fit, the common ones share the first band, and leave room for those that differ.
  function nestedBands(lanes, count, view) {
    const excess = lanes.length > count ? depthInView(lanes, view) - count : 0;
    const common = excess > 0 ? commonLabels(lanes, view, excess + 1) : [];
    const first = Math.max(common.length, 1);
    const rest = lanes.slice(first).map((lane) => ({ lanes: [lane] }));
    return [{ lanes: lanes.slice(0, first), common }, ...rest].slice(0, count);
  }

  function trackRow(track) {
    const lanes = track.lanes.filter((lane) => lane.slices.length > 0);
    const added = track.lanes.filter((lane) => lane.slices.length === 0).map((lane) => ({ lanes: [lane] }));
    const callers = nests.callers(track)?.lanes;
    const count = Math.min(Math.max(lanes.length, callers?.length ?? 0), MOST_BANDS[track.type] ?? Infinity);
    const showsCallers = (view) =>
      callers && view.span < FEWEST_SAMPLES * track.sample_ns && timesInView(callers[0], view).length > 0;
    const bandsIn = (view) =>
      showsCallers(view)
        ? nestedBands(callers, count, view)
        : [...(lanes.length > 0 ? nestedBands(lanes, count, view) : []), ...added];
    return { track, bandsIn, showsCallers, lane: LANE, height: (count + added.length) * LANE + 2 * PADDING };
  }

  // A process in a few thin bands: what its host does, and each device's own work and communication.
  function foldedRow(group, own) {
    const lanesOf = (type, device) =>
      own.flatMap((track) => (track.type === type && track.device === device ? track.lanes : []));
    const has = (lane, keeps) => [lane.slices, lane.bins].some((items) => items.some(({ label }) => keeps(label)));
    const devices = new Set(own.filter((track) => track.type === "queue").map((track) => track.device));
    const fixed = [
      { name: "calls", lanes: lanesOf("calls"), keeps: all },
      ...[...devices].flatMap((device) => [
        { name: "device", lanes: lanesOf("queue", device), keeps: (label) => !communicates(label) },
        { name: "communication", lanes: lanesOf("queue", device), keeps: communicates },
      ]),
    ]
      .map((band) => ({ ...band, lanes: band.lanes.filter((lane) => has(lane, band.keeps)) }))
      .filter((band) => band.lanes.length > 0);
    const ranges = own.find((track) => track.type === "ranges")?.lanes;
    const telling = (view) => ranges[commonLabels(ranges, view, depthInView(ranges, view) - 1).length];
    const captions = [ranges && "ranges", ...fixed.map((band) => band.name)].filter(Boolean);
    return {
      group,
      captions,
      bandsIn: (view) => (ranges ? [{ lanes: [telling(view)] }, ...fixed] : fixed),
      lane: THIN_LANE,
      height: Math.max(captions.length, 1) * THIN_LANE + 2 * PADDING,
    };
  }

  const groups = new Map();
  for (const track of tracks) groups.set(track.group, [...(groups.get(track.group) ?? []), track]);
  const forms = [...groups].map(([group, own]) => ({
    group,
    open: [groups.size > 1 && { group, height: HEADING, bandsIn: () => [] }, own.map(trackRow)].flat().filter(Boolean),
    folded: groups.size > 1 && [foldedRow(group, own)],
  }));
  const fitsOpen = sum(forms.flatMap((form) => form.open), (row) => row.height) <= SCREEN;
  const folded = new Set(groups.size > 1 && !fitsOpen ? groups.keys() : []);
  const pathRows = criticalPath.track ? [trackRow(criticalPath.track)] : [];

  return {
    tracks,
    toggle: (group) => folded.delete(group) || folded.add(group),
    // The rows, from `top` down.
    from(top) {
      const rows = [...pathRows, ...forms.flatMap((form) => (folded.has(form.group) ? form.folded : form.open))];
      return rows.map((row) => ({ ...row, top: (top += row.height) - row.height }));
    },
    bandsOf: (row, view) =>
      row.bandsIn(view).map((band, index) => ({
        keeps: all,
        ...band,
        top: row.top + PADDING + index * row.lane,
        height: row.lane,
      })),
  };
})();
