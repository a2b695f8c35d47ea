// Builds the page's parts. Strings only ever become text nodes and attribute values, never markup.
"use strict";

// el("div.card.padded", {id: "x", onclick: f, style: {width: "5px"}}, "text", child, [more], null)
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = ["svg", "rect"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length > 0) element.classList.add(...classes);
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name === "colour") element.style.setProperty("--colour", `var(--${value})`);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  return fill(element, children);
}

// Replaces an element's children. Those that are false, null or empty are skipped.
function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

const percentOf = (part, whole) => `${whole > 0 ? (100 * part) / whole : 0}%`;

const ui = {
  section: (id, title, subtitle, controls, ...body) =>
    el(
      "section",
      { id, "aria-labelledby": `${id}-title` },
      el(
        "header",
        el("div", el("h2", { id: `${id}-title` }, title), el("p.soft", subtitle)),
        controls && el("div.controls", controls),
      ),
      body,
    ),

  empty: (title, text) => el("div.empty", el("h3", title), el("p", text)),
  dot: (colour) => el("span.dot", { colour }),
  meter: (part, whole, colour) =>
    el("span.meter", { colour }, part > 0 && el("span", { style: { width: percentOf(part, whole) } })),
  legend: (entries) =>
    el(
      "ul.legend",
      entries.map(([colour, ...text]) => el("li", ui.dot(colour), text)),
    ),
  button: (text, onclick, label) => el("button.button", { onclick, "aria-label": label, title: label }, text),

  // Pairs of a name and a value. Those with no value are skipped.
  facts: (pairs) =>
    el(
      "dl.facts",
      pairs.map(([name, value]) => value && el("div", el("dt", name), el("dd", value))),
    ),

  // A source line's place, and its text if the report has that. So many of its folders are shown.
  source: (source, folders = 1) =>
    source &&
    el(
      "div.source",
      el("code.place", { title: source }, format.place(source, folders)),
      el("code", sourceTexts.get(source)),
    ),

  // What a tooltip or an opened row says of one thing.
  about: ({ colour, title, text, facts = [], source }, ...more) =>
    el(
      "div.stack.about",
      el("strong", colour && ui.dot(colour), title),
      text && el("p.soft", text),
      facts.length > 0 && ui.facts(facts),
      ui.source(source),
      more,
    ),

  search: (label, changed) =>
    el("input", {
      type: "search",
      placeholder: label,
      "aria-label": label,
      oninput: (event) => changed(event.target.value.trim().toLowerCase()),
    }),

  // Buttons of which one is pressed, at first the first. `choices` are pairs of a value and what to show.
  choice(selector, label, choices, chosen) {
    const buttons = choices.map(([value, content], index) => {
      const onclick = ({ currentTarget }) => {
        for (const each of buttons) each.setAttribute("aria-pressed", each === currentTarget);
        chosen(value);
      };
      return el("button", { "aria-pressed": index === 0, onclick }, content);
    });
    return el(selector, { role: "group", "aria-label": label }, buttons);
  },

  // A bar of {colour, title, ns}, each as wide as its share of the time.
  stacked(segments) {
    const whole = sum(segments, (each) => each.ns);
    const spans = segments
      .filter((each) => each.ns > 0)
      .map(({ colour, title, ns }) =>
        tooltip.attach(el("span", { colour, style: { flex: `${(1000 * ns) / whole} 0 0` } }), () =>
          ui.about({
            colour,
            title,
            facts: [
              ["Time", format.duration(ns)],
              ["Share", format.share(ns, whole)],
            ],
          }),
        ),
      );
    return el("span.stacked", { "aria-hidden": true }, spans);
  },
};
