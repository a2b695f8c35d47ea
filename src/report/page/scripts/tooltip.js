// The one tooltip, for the pointer and for the keyboard's focus.
"use strict";

const tooltip = (() => {
  const MARGIN = 8;
  const OFFSET = 14;
  const box = document.getElementById("tooltip");

  function show(content, x, y) {
    fill(box, content).hidden = false;
    const { offsetWidth: width, offsetHeight: height } = box;
    const top = y + OFFSET + height > innerHeight - MARGIN ? y - OFFSET - height : y + OFFSET;
    box.style.left = `${Math.max(Math.min(x + OFFSET, root().clientWidth - width - MARGIN), MARGIN)}px`;
    box.style.top = `${Math.max(top, MARGIN)}px`;
  }

  const root = () => document.documentElement;
  const hide = () => (box.hidden = true);

  function showBeside(element, content) {
    const { left, bottom } = element.getBoundingClientRect();
    show(content, left, bottom - OFFSET / 2);
  }

  function attach(element, content) {
    element.addEventListener("pointermove", (event) => show(content(), event.clientX, event.clientY));
    element.addEventListener("focus", () => {
      // Focus may scroll the page first, which hides the tooltip.
      requestAnimationFrame(() => element.matches(":focus-visible") && showBeside(element, content()));
    });
    element.addEventListener("pointerleave", hide);
    element.addEventListener("blur", hide);
    return element;
  }

  addEventListener("scroll", hide, true);
  addEventListener("keydown", (event) => event.key === "Escape" && hide());
  return { show, showBeside, hide, attach };
})();
