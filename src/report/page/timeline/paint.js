// Paints the timeline's tracks.
"use strict";

// Sizes a canvas for the screen's density, and returns its cleared context, which draws in CSS pixels.
function clearedContext(canvas) {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `11.5px ${theme.value("sans")}`;
  context.textBaseline = "middle";
  context.textRendering = "optimizeSpeed";
  return context;
}

function paintBox(context, colour, x, y, width, height, opacity = 1) {
  context.globalAlpha = opacity;
  context.fillStyle = theme.value(colour);
  context.fillRect(x, y, width, height);
  context.globalAlpha = 1;
}

// As much of the text as fits between two places.
function paintText(context, colour, text, left, right, y) {
  const room = right - left - 10;
  if (room < 14) return;
  const width = context.measureText(text).width;
  const letters = Math.floor((text.length * room) / width) - 2;
  if (width > room && letters < 3) return;
  context.fillStyle = theme.value(colour);
  context.fillText(width <= room ? text : `${text.slice(0, letters)}…`, left + 5, y, room);
}

// Adds up, for each column of pixels, how much of it is busy, and what takes the most of that.
class PixelColumns {
  constructor(width) {
    this.busy = new Float32Array(Math.ceil(width) + 1);
    this.weights = new Float32Array(this.busy.length).fill(-1);
    this.labels = new Array(this.busy.length);
  }

  add(left, right, busy, label) {
    const last = Math.min(Math.floor(right), this.busy.length - 1);
    for (let x = Math.max(Math.floor(left), 0); x <= last; ++x) {
      const part = (Math.min(right, x + 1) - Math.max(left, x)) * busy;
      const weight = label.isDimmed ? part : part + 1;
      this.busy[x] += part;
      if (weight > this.weights[x]) {
        this.weights[x] = weight;
        this.labels[x] = label;
      }
    }
  }
}

const paintTracks = (() => {
  const THINNEST_BAR = 2;
  const MOST_LAUNCH_LINES = 200;
  const colourOf = (label) => (label.isDimmed ? "dimmed" : label.colour);
  const boxOf = (band, view) => ({ y: band.top - view.scroll, bar: band.height - (band.height > 20 ? 2 : 1) });

  // What is too short to draw alone is pale, and solid up to the share of the time that it fills.
  function paintShare(context, label, x, { y, bar }, width, busy) {
    const height = Math.min(busy, 1) * bar;
    paintBox(context, colourOf(label), x, y, width, bar - height, 0.6);
    paintBox(context, colourOf(label), x, y + bar - height, width, height);
  }

  function paintBins(context, view, lane, band, columns) {
    const { from_ns: windowFrom, until_ns: windowUntil } = timelineData.window;
    const box = boxOf(band, view);
    timelineData.eachBetween(lane.bins, view.from, view.until, ({ start, end, busy, label }) => {
      if (!band.keeps(label)) return;
      if (view.x(end) - view.x(start) < THINNEST_BAR)
        return columns.add(view.x(start), view.x(end), busy, label);
      for (const [from, until] of [
        [start, Math.min(end, windowFrom)],
        [Math.max(start, windowUntil), end],
      ]) {
        const [left, right] = [from, until].map((time) => Math.round(clamp(view.x(time), 0, view.width)));
        if (right <= left) continue;
        paintShare(context, label, left, box, right - left, busy);
        if (right - left > 8) paintBox(context, "card", right - 1, box.y, 1, box.bar);
      }
    });
  }

  // Names the common levels, each in its own colour. The outer ones are left out if there is no room.
  function paintTrail(context, labels, left, right, { y, bar }) {
    const crumbs = labels.map((label, index) => {
      const text = index + 1 < labels.length ? `${label.title} ›` : label.title;
      return { label, text, width: context.measureText(text).width + 11 };
    });
    while (crumbs.length > 1 && sum(crumbs, (each) => each.width) > right - left) crumbs.shift();
    for (const { label, text, width } of crumbs) {
      const end = Math.min(left + width, right);
      paintBox(context, colourOf(label), left, y, end - left, bar);
      paintText(context, label.isDimmed ? "soft" : "ink", text, left, end, y + bar / 2 + 0.5);
      left = end;
    }
  }

  function paintLane(context, view, lane, band) {
    const box = boxOf(band, view);
    const columns = new PixelColumns(view.width);
    const wide = [];
    if (lane.bins.length > 0) paintBins(context, view, lane, band, columns);
    const scale = view.width / view.span;
    timelineData.eachBetween(lane.slices, view.from, view.until, (slice) => {
      if (!band.keeps(slice.label)) return;
      const left = (slice.start - view.from) * scale;
      const right = (slice.end - view.from) * scale;
      if (right - left < THINNEST_BAR) columns.add(left, right, 1, slice.label);
      else wide.push(slice);
    });
    columns.labels.forEach((label, x) => paintShare(context, label, x, box, 1, columns.busy[x]));
    const isCovered = band.common && lane !== band.lanes.at(-1);
    for (const { start, end, label } of wide) {
      const [left, right] = [Math.max(view.x(start), 0), Math.min(view.x(end), view.width + 1)];
      paintBox(context, colourOf(label), left, box.y, right - left - (right - left > 5 ? 0.75 : 0), box.bar);
      if (isCovered) continue;
      if (label === band.common?.at(-1)) paintTrail(context, band.common, left, right - 1, box);
      else paintText(context, label.isDimmed ? "soft" : "ink", label.title, left, right, box.y + box.bar / 2 + 0.5);
    }
  }

  // Fades a band where the path is elsewhere, and underlines it where the path runs through it.
  function paintPath(context, view, band, stretches) {
    const { y, bar } = boxOf(band, view);
    const columns = new PixelColumns(view.width);
    for (const stretch of stretches) {
      if (criticalPath.isIn(stretch, band)) columns.add(view.x(stretch.start), view.x(stretch.end), 1, stretch.label);
    }
    const last = Math.min(view.x(stretches.at(-1).end), view.width);
    for (let x = Math.max(Math.floor(view.x(stretches[0].start)), 0); x < last; ++x) {
      const share = Math.min(columns.busy[x], 1);
      paintBox(context, "card", x, y, 1, bar, 0.72 * (1 - share));
      if (share > 0) paintBox(context, "accent", x, y + bar - 1, 1, 2, share);
    }
  }

  function paintChoice(context, view) {
    const bands = view.bands();
    const x = (time) => clamp(view.x(time), -1e5, 1e5);
    const placed = (found) => {
      const band = bandWith(bands, found);
      return band && { ...boxOf(band, view), left: x(found.item.start), right: x(found.item.end) };
    };
    const outline = (box) => box && context.strokeRect(box.left, box.y, Math.max(box.right - box.left, 1), box.bar);
    const join = (pairs, ends) => {
      for (const [first, second] of pairs.slice(0, MOST_LAUNCH_LINES).map((pair) => pair.map(placed))) {
        if (!first || !second) continue;
        context.beginPath();
        for (const point of ends(first, second)) context.lineTo(...point);
        context.stroke();
        outline(first);
        outline(second);
      }
    };
    context.strokeStyle = theme.value("text");
    context.lineWidth = 1;
    join(view.launches, (call, command) => [
      [call.left, call.y + call.bar],
      [command.left, command.y],
    ]);
    context.setLineDash([4, 3]);
    join(view.chosen.item.waits ?? [], (awaited, waiting) => [
      [awaited.right, awaited.y + awaited.bar / 2],
      [waiting.left, waiting.y + waiting.bar / 2],
    ]);
    context.setLineDash([]);
    context.lineWidth = 2;
    outline(placed(view.chosen));
  }

  return (context, view, height) => {
    for (const row of view.rows) {
      const top = row.top - view.scroll;
      if (!row.lane) paintBox(context, "well", 0, top, view.width, row.height);
      paintBox(context, "line", 0, top + row.height - 1, view.width, 1);
    }
    const stretches = [];
    if (view.showsPath)
      timelineData.eachBetween(criticalPath.slices, view.from, view.until, (each) => stretches.push(each));
    for (const band of view.bands(view.scroll, view.scroll + height)) {
      for (const lane of band.lanes) paintLane(context, view, lane, band);
      if (stretches.length > 0 && band.lanes[0].track !== criticalPath.track) paintPath(context, view, band, stretches);
    }
    if (view.chosen) paintChoice(context, view);
    if (view.marked) {
      const [left, right] = view.marked.map(view.x);
      paintBox(context, "accent", left, 0, right - left, height, 0.2);
    }
  };
})();
