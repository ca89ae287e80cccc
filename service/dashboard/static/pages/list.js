// All ensembles, narrowed by a search.

import { allEnsembles } from "../api.js";
import { startDemo } from "../demo.js";
import { button, fill, h } from "../dom.js";
import { count, moment, whole } from "../format.js";
import { fileButton } from "../forms/file.js";
import { liveTable } from "../table.js";
import { welcome } from "./welcome.js";

const SHOWN = 100;

const COLUMNS = [
  {
    title: "Name",
    cell: ({ name, follows }) => [
      h("a", { href: `#/${name}` }, name),
      follows && h("small", {}, `clone of ${follows}`),
    ],
  },
  { title: "Task", cell: ({ task }) => h("span.badge", {}, task) },
  { title: "Rows", cell: ({ rows }) => whole(rows), style: "number" },
  { title: "Created (UTC)", cell: ({ created }) => moment(created).slice(0, 16), style: "number.optional" },
];

export function listPage() {
  let ensembles = [];
  let room = SHOWN;
  const title = h("h1", { tabIndex: -1 }, "Ensembles");
  const search = h("input", {
    type: "search",
    placeholder: "Search by name",
    ariaLabel: "Search by name",
    oninput: show,
  });
  const actions = h(
    "div.actions",
    { hidden: true },
    button("Start a demo", startDemo),
    fileButton("", "primary"),
  );
  const table = liveTable("Ensembles", COLUMNS, ({ name }) => name);
  const tally = h("p.note", { role: "status" });
  const more = button("Show more", () => {
    room *= 10;
    show();
  });
  const list = h("section.card", {}, h("div.heading", {}, search, tally), table.element, more);
  const body = h("div");

  function show() {
    const text = search.value.trim().toLowerCase();
    const found = ensembles.filter(({ name }) => name.toLowerCase().includes(text));
    const listed = found.slice(0, room);
    const told =
      (listed.length < ensembles.length ? `${whole(listed.length)} of ` : "") +
      count(ensembles.length, "ensemble");
    table.show(listed);
    if (tally.textContent !== told) fill(tally, told);
    more.hidden = found.length <= room;
  }

  async function refresh() {
    ensembles = await allEnsembles();
    const empty = !ensembles.length;
    if (!body.firstChild || actions.hidden !== empty) {
      fill(title, empty ? "Welcome to driftline" : "Ensembles");
      fill(body, empty ? welcome() : list);
      actions.hidden = empty;
    }
    show();
  }

  return { element: h("div.stack", {}, h("div.heading", {}, title, actions), body), refresh };
}
