// Light or dark: as the system has it, until the reader chooses.
"use strict";

const theme = (() => {
  const root = document.documentElement;
  const button = document.getElementById("theme");
  const system = matchMedia("(prefers-color-scheme: dark)");
  const values = new Map();
  const listeners = [];

  function changed() {
    values.clear();
    for (const listener of listeners) listener();
  }

  function set(isDark) {
    root.dataset.theme = isDark ? "dark" : "light";
    button.setAttribute("aria-pressed", isDark);
    changed();
  }

  set(system.matches);
  system.addEventListener("change", () => set(system.matches));
  matchMedia("print").addEventListener("change", changed);
  button.addEventListener("click", () => set(root.dataset.theme !== "dark"));

  return {
    // A variable of theme.css, for a canvas.
    value(name) {
      if (!values.has(name)) values.set(name, getComputedStyle(root).getPropertyValue(`--${name}`).trim());
      return values.get(name);
    },
    onChange: (listener) => listeners.push(listener),
  };
})();
