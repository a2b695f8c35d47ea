// Quantities and places as people read them. The figures are rounded as on the command line.
"use strict";

const format = {
  scaled(value, units) {
    let unit = 0;
    for (; Math.abs(value) >= 999.5 && unit + 1 < units.length; ++unit) value /= 1000;
    const size = Math.abs(value);
    return `${format.fixed(value, unit === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2)} ${units[unit]}`;
  },

  // toFixed rounds an exact half up, and the tool rounds it to the even digit.
  fixed(value, decimals) {
    const exact = value.toFixed(60);
    const end = exact.indexOf(".") + decimals;
    const kept = exact.slice(0, decimals === 0 ? end : end + 1);
    return /^50*$/.test(exact.slice(end + 1)) && /[02468]$/.test(kept) ? kept : value.toFixed(decimals);
  },

  duration: (ns) => format.scaled(ns, ["ns", "us", "ms", "s"]),
  bytes: (bytes) => format.scaled(bytes, ["B", "kB", "MB", "GB", "TB", "PB"]),
  flops: (flops) => format.scaled(flops, ["FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP"]),
  count: (count) => count.toLocaleString("en-US"),
  counted: (count, noun) => `${format.count(count)} ${noun}${count === 1 ? "" : "s"}`,
  percent: (percent) => `${format.fixed(percent, 1)}%`,
  share: (part, whole) => format.percent(whole > 0 ? (100 * part) / whole : 0),
  capitalized: (text) => text.charAt(0).toUpperCase() + text.slice(1),

  // A time on the run's axis, with the digits to tell it from one `precision` away, in a unit that suits `scale`.
  moment(ns, precision, scale = ns) {
    const unit = Math.min(Math.floor(Math.log10(Math.max(Math.abs(scale), 1)) / 3), 3);
    const decimals = Math.max(3 * unit - Math.floor(Math.log10(Math.max(precision, 1)) + 1e-9), 0);
    return `${(ns / 1000 ** unit).toFixed(decimals)} ${["ns", "us", "ms", "s"][unit]}`;
  },

  // "solver.py:41" for "/home/me/solver.py:41". With `folders`, so many of its folders stay.
  place: (source, folders = 0) =>
    source
      .split("/")
      .slice(-1 - folders)
      .join("/"),
};
