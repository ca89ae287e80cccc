// Picks one series among very many. Their names are fetched only when the user turns to the box,
// and only the first few that match what is typed are ever in the page.

import { get } from "../api.js";
import { field, fill, h, newId } from "../dom.js";
import { whole } from "../format.js";
import { complain } from "../notices.js";
import { refreshSoon } from "../poll.js";

const SUGGESTED = 50;

export function seriesPicker(path) {
  let names = [];
  let chosen = null;
  let total, fetched; // how many series there are, and were when their names were fetched
  const suggestions = h("datalist", { id: newId() });
  const input = h("input", { type: "search", list: suggestions.id, autocomplete: "off", oninput: typed });
  const element = h("div.inline", { hidden: true }, field("Series", input), suggestions);

  function typed() {
    const text = input.value.toLowerCase();
    const found = names.filter((name) => name.toLowerCase().includes(text));
    fill(
      suggestions,
      found.slice(0, SUGGESTED).map((value) => h("option", { value })),
    );
    input.ariaInvalid = String(!found.length);
    if (input.value === chosen || !found.includes(input.value)) return;
    chosen = input.value;
    refreshSoon();
  }

  async function fetchNames() {
    fetched = total;
    ({ names } = await get(`${path}/series-names`));
    if (document.activeElement === input) typed();
  }

  // A browser suggests only what matches the box's text, so the box is emptied while it has the focus.
  input.onfocus = () => {
    input.value = "";
    if (fetched === total) return typed();
    fetchNames().catch((error) => {
      fetched = null;
      complain(error);
    });
  };
  input.onblur = () => (input.value = chosen ?? "");

  /** Until the user has picked one, it is the series of the latest row that the page first saw. */
  async function update(latest) {
    const first = await get(`${path}/series`, { limit: 2 });
    total = first.total;
    chosen ??= latest ?? first.series.find((each) => each.series)?.series ?? null;
    element.hidden = chosen == null;
    input.placeholder = `Search ${whole(total)} series`;
    if (document.activeElement !== input) input.value = chosen ?? "";
  }

  function forget() {
    chosen = fetched = null;
    element.hidden = true;
  }

  return { element, update, forget, chosen: () => chosen };
}
