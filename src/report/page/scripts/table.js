// A table that sorts, searches, grows on request, and opens a row for more about it.
"use strict";

// A column is {title, value(row), cell(row), number, wraps}: `value` is what it sorts by, and may be undefined;
// `cell` is what it shows. `sortedBy` is the title of a column. `footer` has cells by their columns' titles.
function dataTable({ label, columns, rows, sortedBy, opened, footer, searched }) {
  const FIRST_ROWS = 12;
  const MORE_ROWS = 200;
  const state = {
    column: columns.find((each) => each.title === sortedBy),
    sign: -1,
    search: "",
    shown: FIRST_ROWS,
  };
  const classOf = (column) => (column.number ? ".number" : column.wraps ? ".wraps" : "");
  const body = el("tbody");
  const count = el("span", { role: "status" });
  const more = el("button.link", { onclick: () => update({ shown: state.shown + MORE_ROWS }) });
  const pager = el("div.note.pager", count, more);
  const foot =
    footer &&
    el(
      "tfoot",
      el(
        "tr",
        columns.map((each) => el(`td${classOf(each)}`, footer[each.title])),
      ),
    );

  const heads = columns.map((column) => {
    const firstSign = rows.some((row) => typeof column.value(row) === "string") ? 1 : -1;
    const onclick = () => update({ column, sign: state.column === column ? -state.sign : firstSign });
    return el(`th${classOf(column)}`, { scope: "col" }, el("button", { onclick }, column.title));
  });

  const collator = new Intl.Collator("en", { numeric: true });
  function compare(first, second) {
    const [a, b] = [state.column.value(first), state.column.value(second)];
    if (a === undefined || b === undefined) return (a === undefined) - (b === undefined);
    return state.sign * (typeof a === "string" ? collator.compare(a, b) : a - b);
  }

  function rowElement(row) {
    const [first, ...others] = columns.map((column) => (column.cell ?? column.value)(row));
    const name = opened ? el("button.name", { "aria-expanded": false }, first) : el("span.name", first);
    const cells = others.map((cell, i) => el(`td${classOf(columns[i + 1])}`, cell));
    const line = el(opened ? "tr.opens" : "tr", el("td", name), cells);
    if (!opened) return line;
    line.addEventListener("click", () => {
      const isOpen = line.classList.toggle("open");
      name.setAttribute("aria-expanded", isOpen);
      if (isOpen) line.after(el("tr.more", el("td", { colspan: columns.length }, opened(row))));
      else line.nextSibling.remove();
    });
    return line;
  }

  function update(changes) {
    Object.assign(state, changes);
    const found = rows.filter((row) => !state.search || matchesSearch(state.search, ...searched(row)));
    if (state.column) found.sort(compare);
    heads.forEach((head, i) => {
      if (columns[i] === state.column)
        head.setAttribute("aria-sort", state.sign > 0 ? "ascending" : "descending");
      else head.removeAttribute("aria-sort");
    });
    const shown = Math.min(state.shown, found.length);
    fill(body, found.slice(0, shown).map(rowElement));
    count.textContent =
      found.length === 0
        ? "No row matches the search."
        : `${format.count(shown)} of ${format.counted(found.length, state.search ? "matching row" : "row")}`;
    more.textContent = found.length - shown > MORE_ROWS ? `Show ${MORE_ROWS} more` : "Show all";
    more.hidden = shown === found.length;
    pager.hidden = !state.search && rows.length <= FIRST_ROWS;
  }

  update({});
  const table = el("table", { "aria-label": label }, el("thead", el("tr", heads)), body, foot);
  return { element: el("div", el("div.table-scroll", table), pager), search: (search) => update({ search }) };
}

// A column that shows a field in its unit. The units are those of src/results/views/table.hpp.
function fieldColumn({ key, title, unit, marks_estimates }) {
  const inWords =
    {
      place: (source) => el("code.clip.place", format.place(source)),
      count: format.count,
      duration: format.duration,
      bytes: format.bytes,
      percent: format.percent,
      flops: format.flops,
      bytes_per_second: (rate) => `${format.bytes(rate)}/s`,
      flops_per_second: (rate) => `${format.flops(rate)}/s`,
    }[unit] ?? String;
  const value = (row) => (row[key] === "" ? undefined : (row[key] ?? undefined));
  const cell = (row) => value(row) !== undefined && [marks_estimates && row.estimated && "~", inWords(row[key])];
  return { title, number: unit !== "text" && unit !== "place", value, cell };
}

const durationColumn = (title, key) => fieldColumn({ key, title, unit: "duration" });

// The columns that the tool has described, without the empty ones. `changes` has, by key, what the page does
// otherwise for a column, or false to leave it out.
const describedColumns = (described, rows, changes = {}) =>
  described
    .filter(({ key }) => changes[key] !== false)
    .map((each) => ({ ...fieldColumn(each), ...changes[each.key] }))
    .filter((column, index) => index === 0 || rows.some((row) => column.value(row) !== undefined));
