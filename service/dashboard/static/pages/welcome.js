// What a service with no ensemble shows: three ways to begin.

import { startDemo } from "../demo.js";
import { button, card, h } from "../dom.js";
import { fileButton } from "../forms/file.js";
import { authorization } from "../key.js";

export function welcome() {
  const command = [
    `curl ${new URL("observations", location.href)} \\`,
    "  -H 'Content-Type: application/json' \\",
    `  -d '{"ensemble": "bikes", "x": {"temp": 21.5, "sky": "clear"}, "y": 143}'`,
  ];
  if (authorization()) command.splice(1, 0, '  -H "Authorization: Bearer $DRIFTLINE_ADMIN_KEY" \\');
  const way = (title, text, ...more) => card(title, h("p.note", {}, text), null, more);
  return h(
    "div.stack",
    {},
    h(
      "p.lead",
      {},
      "There is no ensemble yet. The first rows that you send create one, with nothing to configure.",
    ),
    h(
      "div.halves",
      {},
      way(
        "Watch the demo",
        "A generated stream whose pattern keeps changing. See the ensemble notice, and recover.",
        button("Start the demo", startDemo, "primary"),
      ),
      way(
        "Learn from a file",
        "Drop a CSV, Excel, Parquet or NDJSON file on this page, and pick its columns.",
        fileButton(),
      ),
    ),
    way(
      "Send a row",
      "From a terminal, or any program that speaks HTTP.",
      h("pre", { tabIndex: 0 }, command.join("\n")),
    ),
  );
}
