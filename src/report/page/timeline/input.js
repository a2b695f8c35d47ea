// Steers the timeline by wheel, pointers and keys.
"use strict";

const timelineInput = (() => {
  const ZOOM_STEP = 2;
  const LEAST_DRAG = 4;

  const pointOf = (event) => {
    const { left, top } = event.currentTarget.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  };

  // The wheel is left to scroll the page until the reader turns to the timeline.
  function listenToWheel(canvas, view) {
    const onWheel = (event) => {
      const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
      const sideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
      if (sideways || event.shiftKey) {
        view.pan((scale * (sideways ? event.deltaX : event.deltaY) * view.span) / view.width);
      } else if (event.ctrlKey || event.metaKey || document.activeElement === canvas) {
        view.zoom(ZOOM_STEP ** clamp((-scale * event.deltaY) / 200, -1, 1), view.time(pointOf(event).x));
      } else {
        return;
      }
      event.preventDefault();
      tooltip.hide();
    };
    canvas.addEventListener("wheel", onWheel, { passive: false });
  }

  function listenToPointers(canvas, view) {
    const pressed = new Map();
    let drag = null;

    function hover(event, { x, y }) {
      const found = view.at(x, y);
      canvas.classList.toggle("over-slice", found !== null);
      if (found) tooltip.show(timelineCard(found), event.clientX, event.clientY);
      else tooltip.hide();
    }

    function pinch(before, now, other) {
      const [gapBefore, gap] = [before, now].map(({ x }) => Math.max(Math.abs(x - other.x), 20));
      view.zoom(gap / gapBefore, view.time(other.x));
    }

    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      const point = pointOf(event);
      pressed.set(event.pointerId, point);
      canvas.setPointerCapture(event.pointerId);
      drag = { start: point, marks: event.shiftKey || point.y < view.axisHeight, hasMoved: pressed.size > 1 };
    });
    canvas.addEventListener("pointermove", (event) => {
      const [before, now] = [pressed.get(event.pointerId), pointOf(event)];
      if (!before) return hover(event, now);
      drag.hasMoved ||= Math.hypot(now.x - drag.start.x, now.y - drag.start.y) >= LEAST_DRAG;
      if (!drag.hasMoved) return;
      pressed.set(event.pointerId, now);
      tooltip.hide();
      if (pressed.size > 1) {
        pinch(
          before,
          now,
          [...pressed.values()].find((each) => each !== now),
        );
      } else if (drag.marks) {
        view.marked = [drag.start.x, now.x].map(view.time).sort((a, b) => a - b);
        view.onChange();
      } else {
        view.pan(view.time(before.x) - view.time(now.x));
      }
    });
    for (const type of ["pointerup", "pointercancel"]) {
      canvas.addEventListener(type, (event) => {
        if (!pressed.delete(event.pointerId)) return;
        const { marked } = view;
        view.marked = null;
        if (type === "pointercancel") view.onChange();
        else if (marked) view.show(...marked);
        else if (!drag.hasMoved) view.choose(view.at(drag.start.x, drag.start.y));
      });
    }
    canvas.addEventListener("pointerleave", tooltip.hide);
    canvas.addEventListener("dblclick", (event) => {
      if (view.chosen) view.showWithMargin(view.chosen.item.start, view.chosen.item.end);
      else view.zoom(ZOOM_STEP, view.time(pointOf(event).x));
    });
  }

  function listenToKeys(canvas, view) {
    const bindings = [
      [["+", "=", "w"], () => view.zoom(ZOOM_STEP)],
      [["-", "s"], () => view.zoom(1 / ZOOM_STEP)],
      [["arrowleft", "a"], () => view.pan(-view.span / 5)],
      [["arrowright", "d"], () => view.pan(view.span / 5)],
      [["0", "home"], () => view.showAll()],
      [["t"], () => view.showOpening()],
      [["n"], () => view.move(1, 0)],
      [["p"], () => view.move(-1, 0)],
      [["arrowdown"], () => view.move(0, 1)],
      [["arrowup"], () => view.move(0, -1)],
      [["enter"], () => view.chosen && view.showWithMargin(view.chosen.item.start, view.chosen.item.end)],
      [["escape"], () => (view.chosen ? view.choose(null) : canvas.blur())],
    ];
    canvas.addEventListener("keydown", (event) => {
      const binding = bindings.find(([keys]) => keys.includes(event.key.toLowerCase()));
      if (!binding || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      tooltip.hide();
      binding[1]();
    });
  }

  // Dragging the frame moves it, dragging elsewhere draws a new one, and a click takes it there.
  function listenToWholeRun(canvas, view) {
    const whole = timelineData.until - timelineData.from;
    const timeOf = (event) => timelineData.from + clamp(pointOf(event).x / canvas.clientWidth, 0, 1) * whole;
    let drag = null;
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      const time = timeOf(event);
      const slack = (LEAST_DRAG * whole) / canvas.clientWidth;
      const holdsFrame = view.span < whole && time > view.from - slack && time < view.until + slack;
      drag = { time, slack, holdsFrame, from: view.from };
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => {
      if (!drag) return;
      const time = timeOf(event);
      drag.hasMoved ||= Math.abs(time - drag.time) >= drag.slack;
      if (drag.holdsFrame) view.pan(drag.from + time - drag.time - view.from);
      else if (drag.hasMoved) view.show(Math.min(time, drag.time), Math.max(time, drag.time));
    });
    canvas.addEventListener("lostpointercapture", () => {
      if (drag && !drag.hasMoved && !drag.holdsFrame) view.pan(drag.time - view.from - view.span / 2);
      drag = null;
    });
  }

  function listen({ canvas, wholeRun }, view) {
    listenToWheel(canvas, view);
    listenToPointers(canvas, view);
    listenToKeys(canvas, view);
    listenToWholeRun(wholeRun, view);
  }

  return { ZOOM_STEP, listen };
})();
