// A file's columns, each with the role that it is to play.

import { h, select } from "../dom.js";
import { scroller } from "../table.js";

const ROLES = [
  ["feature", "Feature"],
  ["target", "Target"],
  ["time", "Time"],
  ["series", "Series"],
  ["id", "Id"],
  ["weight", "Weight"],
  ["ignore", "Ignore"],
];
const SINGLE = ["target", "weight"];
const SAMPLES = 4;

const storedAs = (ensemble) => `driftline.roles.${ensemble.name}.${ensemble.created}`;

/** An ensemble knows its features, but not what its other columns were called. This browser may. */
function firstRoles({ columns, guess }, ensemble) {
  const guessed = new Map(
    Object.entries(guess).flatMap(([role, names]) => names.map((name) => [name, role])),
  );
  const remembered = new Map(ensemble && JSON.parse(localStorage.getItem(storedAs(ensemble))));
  const settled = new Set(columns.map(({ name }) => remembered.get(name)));
  return columns.map(({ name }) => {
    if (ensemble && Object.hasOwn(ensemble.features, name)) return "feature";
    return (
      remembered.get(name) ??
      (guessed.has(name) && !settled.has(guessed.get(name)) ? guessed.get(name) : "feature")
    );
  });
}

/**
 * `ensemble` is the description of the one that the file is for, if that exists. `picked` keeps the
 * roles that the user chose, by column, from one form to the next.
 */
export function columnsForm(preview, ensemble, picked) {
  const { columns, first_rows: rows } = preview;
  const pickers = firstRoles(preview, ensemble).map((value, at) =>
    select(ROLES, {
      value,
      ariaLabel: `Role of ${columns[at].name}`,
      onchange: ({ target }) => pick(at, target.value),
    }),
  );
  const playing = (role) => [...pickers.keys()].filter((at) => pickers[at].value === role);
  const named = (role) => playing(role).map((at) => columns[at].name);

  function pick(at, role) {
    if (SINGLE.includes(role)) for (const other of playing(role)) if (other !== at) pick(other, "feature");
    picked.set(columns[at].name, role);
    pickers[at].value = role;
  }

  columns.forEach(({ name }, at) => picked.has(name) && pick(at, picked.get(name)));

  const line = ({ name, type }, at) => {
    const samples = rows.slice(0, SAMPLES).map((row) => row[at] ?? "–");
    const cells = [
      h("td", {}, h("bdi", {}, name)),
      h("td", {}, pickers[at]),
      h("td.optional.note", {}, type),
    ];
    return h("tr", {}, cells, h("td.sample.optional", {}, samples.join(" · ")));
  };
  const head = h(
    "tr",
    {},
    h("th", {}, "Column"),
    h("th", {}, "Role"),
    ["Type", "First values"].map((text) => h("th.optional", {}, text)),
  );

  return {
    element: scroller("Columns", h("table", {}, h("thead", {}, head), h("tbody", {}, columns.map(line)))),
    /** The roles as query parameters. An empty one means "none", so that no default steps in. */
    options: () => Object.fromEntries(ROLES.slice(1).map(([role]) => [role, named(role).join(",")])),
    ignoreFeatures: () => playing("feature").forEach((at) => pick(at, "ignore")),
    remember(learner) {
      const roles = columns
        .map(({ name }, at) => [name, pickers[at].value])
        .filter(([, role]) => role !== "feature");
      localStorage.setItem(storedAs(learner), JSON.stringify(roles));
    },
  };
}
