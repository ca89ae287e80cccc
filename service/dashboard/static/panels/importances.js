// The inputs that the ensemble relies on most.

import { get } from "../api.js";
import { bar, card, h } from "../dom.js";
import { percent } from "../format.js";
import { liveTable } from "../table.js";

const SHOWN = 8;

const COLUMNS = [
  { title: "Input", cell: ([name]) => h("bdi", {}, name) },
  { title: "Share", cell: ([, share]) => [bar(share), h("span.share", {}, percent(share))], style: "number" },
];

export function importancesPanel({ path }) {
  const table = liveTable("Inputs by importance", COLUMNS, ([name]) => name);
  const element = card("What it relies on", null, null, table.element);

  async function show() {
    const shares = Object.entries((await get(`${path}/importances`)).importances);
    element.hidden = !shares.length;
    table.show(shares.sort((a, b) => b[1] - a[1]).slice(0, SHOWN));
  }

  return { element, show };
}
