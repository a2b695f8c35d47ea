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
  const BAR = TimelineView.LANE - 2;
  const THINNEST_BAR = 2;
  const MOST_LAUNCH_LINES = 200;
  const colourOf = (label) => (label.isDimmed ? "dimmed" : label.colour);

  // What is too short to draw alone is pale, and solid up to the share of the time that it fills.
  function paintShare(context, label, x, y, width, busy) {
    const height = Math.min(busy, 1) * BAR;
    paintBox(context, colourOf(label), x, y, width, BAR - height, 0.5);
    paintBox(context, colourOf(label), x, y + BAR - height, width, height);
  }

  function paintBins(context, view, lane, y, columns) {
    const { from_ns: windowFrom, until_ns: windowUntil } = timelineData.window;
    timelineData.eachBetween(lane.bins, view.from, view.until, ({ start, end, busy, label }) => {
      if (view.x(end) - view.x(start) < THINNEST_BAR)
        return columns.add(view.x(start), view.x(end), busy, label);
      for (const [from, until] of [
        [start, Math.min(end, windowFrom)],
        [Math.max(start, windowUntil), end],
      ]) {
        const [left, right] = [from, until].map((time) => Math.round(clamp(view.x(time), 0, view.width)));
        if (right <= left) continue;
        paintShare(context, label, left, y, right - left, busy);
        if (right - left > 8) paintBox(context, "card", right - 1, y, 1, BAR);
      }
    });
  }

  function paintLane(context, view, lane, y) {
    const columns = new PixelColumns(view.width);
    const wide = [];
    if (lane.bins.length > 0) paintBins(context, view, lane, y, columns);
    const scale = view.width / view.span;
    timelineData.eachBetween(lane.slices, view.from, view.until, (slice) => {
      const left = (slice.start - view.from) * scale;
      const right = (slice.end - view.from) * scale;
      if (right - left < THINNEST_BAR) columns.add(left, right, 1, slice.label);
      else wide.push(slice);
    });
    columns.labels.forEach((label, x) => paintShare(context, label, x, y, 1, columns.busy[x]));
    for (const { start, end, label } of wide) {
      const [left, right] = [Math.max(view.x(start), 0), Math.min(view.x(end), view.width + 1)];
      paintBox(context, colourOf(label), left, y, right - left - (right - left > 5 ? 0.75 : 0), BAR);
      paintText(context, label.isDimmed ? "soft" : "ink", label.title, left, right, y + BAR / 2 + 0.5);
    }
  }

  function paintChoice(context, view) {
    const x = (time) => clamp(view.x(time), -1e5, 1e5);
    const outline = ({ lane, item }) =>
      context.strokeRect(
        x(item.start),
        lane.top - view.scroll,
        Math.max(x(item.end) - x(item.start), 1),
        BAR,
      );
    context.strokeStyle = theme.value("text");
    context.lineWidth = 1;
    for (const [call, command] of view.launches.slice(0, MOST_LAUNCH_LINES)) {
      context.beginPath();
      context.moveTo(x(call.item.start), call.lane.top - view.scroll + BAR);
      context.lineTo(x(command.item.start), command.lane.top - view.scroll);
      context.stroke();
      outline(call);
      outline(command);
    }
    context.setLineDash([4, 3]);
    for (const [awaited, waiting] of view.chosen.item.waits?.slice(0, MOST_LAUNCH_LINES) ?? []) {
      context.beginPath();
      context.moveTo(x(awaited.item.end), awaited.lane.top - view.scroll + BAR / 2);
      context.lineTo(x(waiting.item.start), waiting.lane.top - view.scroll + BAR / 2);
      context.stroke();
      outline(awaited);
      outline(waiting);
    }
    context.setLineDash([]);
    context.lineWidth = 2;
    outline(view.chosen);
  }

  return (context, view, height) => {
    for (const row of view.rows) {
      const top = row.top - view.scroll;
      if (top > height || top + row.height < 0) continue;
      if (row.isHeading) paintBox(context, "well", 0, top, view.width, row.height);
      else for (const lane of row.track.lanes) paintLane(context, view, lane, lane.top - view.scroll);
      paintBox(context, "line", 0, top + row.height - 1, view.width, 1);
    }
    if (view.chosen) paintChoice(context, view);
    if (view.marked) {
      const [left, right] = view.marked.map(view.x);
      paintBox(context, "accent", left, 0, right - left, height, 0.2);
    }
  };
})();
