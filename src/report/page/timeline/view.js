// Which part of the timeline is in view, where its rows lie, and what is chosen.
"use strict";

class TimelineView {
  static NARROWEST = 50;
  static LANE = timelineData.lanes.length <= 8 ? 32 : 22;
  static PADDING = 7;
  static GROUP = 23;
  static RULER = 24;
  static STRIP = 18;

  from = timelineData.from;
  until = timelineData.until;
  width = 1;
  scroll = 0;
  chosen = null;
  launches = [];
  // Two times, while the reader drags out a span to zoom to.
  marked = null;
  onChange = () => {};
  onChoice = () => {};

  // `strips` are the rows of the axis below its ruler.
  constructor(strips) {
    const { LANE, PADDING, GROUP, RULER, STRIP } = TimelineView;
    const hasGroups = new Set(timelineData.tracks.map((track) => track.group)).size > 1;
    this.strips = strips;
    this.axisHeight = RULER + STRIP * strips.length + 3;
    this.rows = [];
    let top = this.axisHeight;
    const add = (row, height) => {
      this.rows.push({ ...row, top, height });
      top += height;
    };
    for (const track of timelineData.tracks) {
      if (hasGroups && track.group !== this.rows.at(-1)?.track.group) add({ track, isHeading: true }, GROUP);
      track.lanes.forEach((lane, index) => (lane.top = top + PADDING + index * LANE));
      add({ track }, track.lanes.length * LANE + 2 * PADDING);
    }
    this.height = top;
  }

  get span() {
    return this.until - this.from;
  }
  x = (time) => ((time - this.from) * this.width) / this.span;
  time = (x) => this.from + (x * this.span) / this.width;

  show(from, until) {
    const whole = timelineData.until - timelineData.from;
    const span = Math.min(Math.max(until - from, TimelineView.NARROWEST), whole);
    this.from = clamp((from + until - span) / 2, timelineData.from, timelineData.until - span);
    this.until = this.from + span;
    this.onChange();
  }

  showAll() {
    this.show(timelineData.from, timelineData.until);
  }

  showWithMargin(from, until) {
    const margin = (until - from) / 10;
    this.show(from - margin, until + margin);
  }

  pan(time) {
    this.show(this.from + time, this.until + time);
  }

  // The time `anchor` stays where it is: by default the chosen slice, if that is in view.
  zoom(factor, anchor) {
    const middle = this.chosen && (this.chosen.item.start + this.chosen.item.end) / 2;
    anchor ??= this.chosen && middle > this.from && middle < this.until ? middle : this.from + this.span / 2;
    const scale = Math.max(1 / factor, TimelineView.NARROWEST / this.span);
    this.show(anchor - (anchor - this.from) * scale, anchor + (this.until - anchor) * scale);
  }

  // What lies at a point of the canvas, or null.
  at(x, y) {
    if (y < this.axisHeight) return null;
    const depth = y + this.scroll;
    const lane = timelineData.lanes.find(({ top }) => depth >= top && depth < top + TimelineView.LANE);
    return lane ? timelineData.find(lane, this.time(x), (3 * this.span) / this.width) : null;
  }

  choose(found) {
    this.chosen = found;
    this.launches = found?.index !== undefined ? timelineData.launches(found) : [];
    this.onChoice();
    this.onChange();
  }

  // Chooses a slice `slices` further along its lane, or the nearest one `lanes` further down, and keeps it in view.
  move(slices, lanes) {
    const all = timelineData.lanes.filter((lane) => lane.slices.length > 0);
    if (all.length === 0) return;
    const isFirst = this.chosen?.index === undefined;
    const lane = isFirst
      ? (all.find((each) => each.track.type === "queue") ?? all[0])
      : all[clamp(all.indexOf(this.chosen.lane) + lanes, 0, all.length - 1)];
    const wanted =
      !isFirst && lane === this.chosen.lane
        ? this.chosen.index + slices
        : timelineData.firstFrom(lane.slices, isFirst ? this.from : this.chosen.item.start);
    const index = clamp(wanted, 0, lane.slices.length - 1);
    const item = lane.slices[index];
    if (item.start > this.until || item.end < this.from) this.pan(item.start - this.from - this.span / 2);
    this.choose({ lane, item, index });
  }
}
