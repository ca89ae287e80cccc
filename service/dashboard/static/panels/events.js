// The latest events in words.

import { card, field, h, select } from "../dom.js";
import { count, moment, whole } from "../format.js";
import { liveTable } from "../table.js";
import { isRoutine } from "./lanes.js";

const SHOWN = 100;

const FILTERS = {
  Notable: (event) => !isRoutine(event),
  Drift: ({ kind }) => kind === "drift",
  All: () => true,
};

/** Newest first, with one line for all the members to which the same thing happened at once. */
function runs(events) {
  const found = [];
  for (const event of events.toReversed()) {
    const run = found.at(-1);
    const alike = run && ["kind", "row", "reason"].every((key) => run[0][key] === event[key]);
    if (alike) run.unshift(event);
    else if (found.length < SHOWN) found.push([event]);
    else break;
  }
  return found;
}

function sentence(run) {
  const { kind, member, member_kind, reason } = run[0];
  if (kind === "drift") return h("b.drift", {}, "Drift detected");
  const who = run.length > 1 ? run.map((event) => event.member).join(", ") : `${member} ${member_kind}`;
  const words = member ? `${who} ${kind.replace("member_", "")}` : `Ensemble ${kind.replaceAll("_", " ")}`;
  const size = run.length === 1 && run[0].trained_rows;
  const trained = size > 0 && (kind === "member_added" ? ", trained on " : " on ") + count(size, "row");
  return [words, trained, reason && h("small", {}, reason)];
}

const COLUMNS = [
  { title: "Event", cell: sentence },
  {
    title: "When",
    cell: ([{ ts, row }]) => [
      ts != null && h("span.note.optional", {}, `${moment(ts)} · `),
      `row ${whole(row)}`,
    ],
    style: "number",
  },
];

export function eventsPanel() {
  const table = liveTable("List of events", COLUMNS, ([first]) => first.number);
  const filter = select(Object.keys(FILTERS), { onchange: () => show({ events: all }) });
  let all = [];

  function show({ events }) {
    all = events;
    table.show(runs(events.filter(FILTERS[filter.value])));
  }

  table.element.classList.add("low");
  return {
    element: card("Latest events", null, h("div.inline", {}, field("Show", filter)), table.element),
    show,
  };
}
