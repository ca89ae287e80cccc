// One ensemble: fetches what has changed, and hands it to the panels.

import { ensemblePath, get } from "../api.js";
import { fill, h } from "../dom.js";
import { eventLog } from "../event-log.js";
import { fileButton } from "../forms/file.js";
import { eventsPanel } from "../panels/events.js";
import { forecastPanel } from "../panels/forecast.js";
import { historyPanel } from "../panels/history.js";
import { importancesPanel } from "../panels/importances.js";
import { membersPanel } from "../panels/members.js";
import { recentPanel } from "../panels/recent.js";
import { seriesPicker } from "../panels/series-picker.js";
import { summaryPanel } from "../panels/summary.js";

export function ensemblePage(name, signal) {
  const path = ensemblePath(name);
  const badges = h("div.actions");
  const body = h("div.stack", {}, h("p.note", {}, "Loading…"));
  const picker = seriesPicker(path);
  let panels, readEvents, identity, seen;

  function build(ensemble) {
    const page = { name, path, task: ensemble.task, signal };
    const top = [summaryPanel, ...(ensemble.task === "forecast" ? [forecastPanel] : []), recentPanel];
    const wide = [...top, historyPanel, membersPanel].map((panel) => panel(page));
    const halves = [eventsPanel(page), importancesPanel(page)];
    const elements = (some) => some.map(({ element }) => element);
    fill(body, elements(wide), h("div.halves", {}, elements(halves)));
    panels = [...wide, ...halves];
    readEvents = eventLog(path);
    seen = null;
    picker.forget();
  }

  /** Says why there is nothing to show. */
  function explain(reason) {
    identity = null;
    picker.forget();
    fill(badges);
    if (body.textContent !== reason) fill(body, h("p.card", { role: "alert" }, reason));
  }

  async function refresh() {
    const ensemble = await get(path).catch((error) => {
      if (error.status !== 404) throw error;
      explain(error.message);
    });
    if (!ensemble) return;
    if (ensemble.set_aside) return explain(ensemble.set_aside);
    if (identity !== ensemble.created) build(ensemble); // a name can pass to another ensemble
    identity = ensemble.created;
    const [metrics, { members }, events] = await Promise.all([
      get(`${path}/metrics`),
      get(`${path}/members`),
      readEvents(),
    ]);
    const state = JSON.stringify([ensemble, metrics, members, events.at(-1), picker.chosen()]);
    if (state === seen) return;

    const [{ timeline }, { rows }] = await Promise.all([get(`${path}/timeline`), get(`${path}/recent`)]);
    await picker.update(rows.at(-1)?.series);
    if (signal.aborted) return;
    const words = [ensemble.task, ensemble.follows && `clone of ${ensemble.follows}`];
    fill(
      badges,
      words.map((word) => word && h("span.badge", {}, word)),
    );
    const view = { ensemble, metrics, members, events, timeline, recent: rows, series: picker.chosen() };
    await Promise.all(panels.map((panel) => panel.show(view)));
    seen = state;
  }

  const title = h("div.actions", {}, h("h1", { tabIndex: -1 }, name), badges);
  const heading = h(
    "div.heading",
    {},
    title,
    h("div.actions", {}, picker.element, fileButton(name, "primary")),
  );
  return { element: h("div.stack", {}, heading, body), refresh };
}
