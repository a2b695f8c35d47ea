// Which part of the timeline is in view, where its rows lie, and what is chosen.
"use strict";

// The band that shows a slice, if any does.
const bandWith = (bands, { lane, item }) => bands.find((band) => band.lanes.includes(lane) && band.keeps(item.label));

class TimelineView {
  static NARROWEST = 50;
  static RULER = 24;
  static STRIP = 18;

  from = timelineData.from;
  until = timelineData.until;
  width = 1;
  scroll = 0;
  chosen = null;
  launches = [];
  showsPath = false;
  // Two times, while the reader drags out a span to zoom to.
  marked = null;
  onChange = () => {};
  onChoice = () => {};

  // `strips` are the rows of the axis below its ruler.
  constructor(strips) {
    this.strips = strips;
    this.axisHeight = TimelineView.RULER + TimelineView.STRIP * strips.length + 3;
    this.layOut();
  }

  layOut() {
    this.rows = timelineRows.from(this.axisHeight);
    this.height = this.rows.at(-1).top + this.rows.at(-1).height;
  }

  // Those of the rows that reach between two depths.
  bands(from = 0, until = Infinity) {
    return this.rows.flatMap((row) =>
      row.top <= until && row.top + row.height >= from ? timelineRows.bandsOf(row, this) : [],
    );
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

  showOpening() {
    const { from_ns: from, until_ns: until } = timelineData.opening;
    if (until > from) this.showWithMargin(from, until, 1 / 25);
    else this.showAll();
  }

  showWithMargin(from, until, share = 1 / 10) {
    const margin = (until - from) * share;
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
    const band = this.bands(depth, depth).find(({ top, height }) => depth >= top && depth < top + height);
    const slack = (3 * this.span) / this.width;
    const found = band?.lanes.map((lane) => timelineData.find(lane, this.time(x), slack, band.keeps));
    return found?.findLast(Boolean) ?? null;
  }

  choose(found) {
    this.chosen = found;
    this.launches = found?.index !== undefined ? timelineData.launches(found) : [];
    this.onChoice();
    this.onChange();
  }

  // Chooses a slice `slices` further along its lane, or the nearest one `lanes` further down, and keeps it in view.
  move(slices, lanes) {
    const all = [...new Set(this.bands().flatMap((band) => band.lanes))].filter((lane) => lane.slices.length > 0);
    if (all.length === 0) return;
    const isFirst = this.chosen?.index === undefined || !all.includes(this.chosen.lane);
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
