// A table that is updated in place, so that live data never takes away the focus or a selection.

import { fill, h } from "./dom.js";

/** Each column has a `title`, `cell(item)` and perhaps a `style`. `key(item)` identifies a row. */
export function liveTable(label, columns, key) {
  const cell = (tag, column, properties, content) =>
    h(`${tag}.${column.style ?? "text"}`, properties, content);
  const head = h(
    "tr",
    {},
    columns.map((column) => cell("th", column, { scope: "col" }, column.title)),
  );
  const body = h("tbody");
  let rows = new Map();

  function show(items) {
    const before = rows;
    const blank = () =>
      h(
        "tr",
        {},
        columns.map((column) => cell("td", column)),
      );
    rows = new Map(items.map((item) => [key(item), before.get(key(item)) ?? blank()]));
    for (const [name, row] of before) if (!rows.has(name)) row.remove();
    items.forEach((item, at) => {
      const row = rows.get(key(item));
      columns.forEach((column, position) => {
        const fresh = cell("td", column, {}, column.cell(item));
        if (!fresh.isEqualNode(row.cells[position])) fill(row.cells[position], [...fresh.childNodes]);
      });
      if (body.rows[at] !== row) body.insertBefore(row, body.rows[at] ?? null);
    });
  }

  return { element: scroller(label, h("table", {}, h("thead", {}, head), body)), show };
}

/** Lets a wide or long table scroll inside its card, by keyboard too. */
export const scroller = (label, table) =>
  h("div.scroller", { role: "group", tabIndex: 0, "aria-label": label }, table);
