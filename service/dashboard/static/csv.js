// Saves rows as a CSV file in which a spreadsheet finds no formula.

import { h } from "./dom.js";

const FORMULA = /^\s*[=+\-@＝＋－＠]|^[\t\r\n]/;
const NUMBER = /^[+-]?[\d.,]+(e[+-]?\d+)?$/i;

function cell(value) {
  if (typeof value !== "string") return value ?? "";
  const inert = FORMULA.test(value) && !NUMBER.test(value) ? `'${value}` : value;
  return `"${inert.replaceAll('"', '""')}"`;
}

export function download(name, rows) {
  const lines = rows.map((row) => `${row.map(cell).join(",")}\r\n`);
  // Without the byte order mark, Excel does not read UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
