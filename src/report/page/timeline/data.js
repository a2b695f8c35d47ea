// Unpacks the timeline's tracks, which timeline.cpp packs, and finds slices in them.
"use strict";

const timelineData = (() => {
  const MOST_LANES = { ranges: 32, stacks: 32, calls: 3, queue: 6 };
  const packed = data.timeline;

  function numbersIn(base64) {
    const bytes = atob(base64);
    let at = 0;
    return {
      hasMore: () => at < bytes.length,
      next() {
        // Shifts would cut the number to 32 bits.
        for (let number = 0, scale = 1; ; scale *= 128) {
          const byte = bytes.charCodeAt(at++);
          number += (byte & 127) * scale;
          if (!(byte & 128)) return number;
        }
      },
    };
  }

  // Each lane has its slices by start. Only the last lane's may overlap, and `reach` is the latest end so far.
  function lanesOf(track, labels) {
    const numbers = numbersIn(track.slices);
    const most = track.shared ? 1 : MOST_LANES[track.type];
    const lanes = [];
    for (let start = packed.from_ns; numbers.hasMore(); ) {
      start += numbers.next();
      const end = start + numbers.next();
      const label = labels[numbers.next()];
      const detail = numbers.next();
      const launchTrack = numbers.next() - 1;
      const lag = launchTrack < 0 ? 0 : numbers.next();
      let lane = 0;
      while (lane + 1 < most && lanes[lane]?.at(-1).reach > start) ++lane;
      lanes[lane] ??= [];
      const reach = Math.max(end, lanes[lane].at(-1)?.reach ?? end);
      lanes[lane].push({ start, end, reach, label, detail, launchTrack, lag });
    }
    return lanes;
  }

  function binsOf(track, labels) {
    const numbers = numbersIn(track.bins);
    const bins = [];
    for (let start = packed.from_ns; numbers.hasMore(); ) {
      start += numbers.next() * packed.bin_ns;
      const end = start + packed.bin_ns;
      bins.push({
        start,
        end,
        reach: end,
        busy: numbers.next() / 100,
        count: numbers.next(),
        label: labels[numbers.next()],
        longest: numbers.next(),
      });
    }
    return bins;
  }

  // A lane is {track, slices, bins}. Short ranges lie inside the long ones, so their bins get a lane below.
  const tracks = packed.tracks.map((each) => {
    const labels = each.type === "queue" ? timelineLabels.onDevice : timelineLabels.onHost;
    const track = { ...each, slices: null, bins: null };
    track.lanes = lanesOf(each, labels).map((slices) => ({ track, slices, bins: [] }));
    const bins = binsOf(each, labels);
    if (track.lanes.length === 0 || (["ranges", "stacks"].includes(each.type) && bins.length > 0))
      track.lanes.push({ track, slices: [], bins });
    else track.lanes[0].bins = bins;
    return track;
  });

  // The index of the first slice or bin whose `field` is at least `time`.
  function firstFrom(items, time, field = "reach") {
    let [low, high] = [0, items.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (items[middle][field] < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  function eachBetween(items, from, until, visit) {
    for (let i = firstFrom(items, from); i < items.length && items[i].start <= until; ++i) {
      if (items[i].end >= from) visit(items[i], i);
    }
  }

  const hasFullDetail = (time) => !packed.window || (time > packed.window.from_ns && time < packed.window.until_ns);

  // The slice at a time, or the nearest within `slack` of it, or else the bin there: {lane, item, index}.
  function find(lane, time, slack, keeps) {
    let found = null;
    let least = Infinity;
    eachBetween(lane.slices, time - slack, time + slack, (item, index) => {
      const distance = Math.max(item.start - time, time - item.end, 0);
      if (distance <= least && keeps(item.label)) [found, least] = [{ lane, item, index }, distance];
    });
    if (!found && !hasFullDetail(time))
      eachBetween(lane.bins, time, time, (item) => keeps(item.label) && (found = { lane, item }));
    return found;
  }

  function sliceAt(track, start) {
    for (const lane of tracks[track]?.lanes ?? []) {
      const item = lane.slices[firstFrom(lane.slices, start, "start")];
      if (item?.start === start) return { lane, item };
    }
    return null;
  }

  // Both slices of a wait get the pair, with what was awaited first.
  const waits = numbersIn(packed.waits ?? "");
  for (let start = packed.from_ns; waits.hasMore(); ) {
    start += waits.next();
    const waiting = sliceAt(waits.next(), start);
    const awaitedStart = start - waits.next();
    const awaited = sliceAt(waits.next(), awaitedStart);
    if (!waiting || !awaited) continue;
    for (const { item } of [waiting, awaited]) (item.waits ??= []).push([awaited, waiting]);
  }

  // Pairs of a call and a command that it made, for a chosen one of either.
  function launches({ lane, item }) {
    if (lane.track.type === "queue") {
      const call = sliceAt(item.launchTrack, item.start - item.lag);
      return call ? [[call, { lane, item }]] : [];
    }
    if (lane.track.type !== "calls") return [];
    const pairs = [];
    const index = tracks.indexOf(lane.track);
    for (const each of tracks.flatMap((track) => (track.type === "queue" ? track.lanes : []))) {
      for (const command of each.slices) {
        if (command.launchTrack === index && command.start - command.lag === item.start)
          pairs.push([
            { lane, item },
            { lane: each, item: command },
          ]);
      }
    }
    return pairs;
  }

  return {
    from: packed.from_ns,
    until: packed.until_ns,
    window: packed.window,
    details: packed.details,
    opening: packed.opening,
    lanes: tracks.flatMap((track) => track.lanes),
    tracks,
    numbersIn,
    hasFullDetail,
    firstFrom,
    eachBetween,
    find,
    launches,
  };
})();
