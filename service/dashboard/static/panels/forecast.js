// The chosen series' past, and its forecast with intervals.

import { call, get } from "../api.js";
import { axisOf } from "../charts/axis.js";
import { chart } from "../charts/chart.js";
import { download } from "../csv.js";
import { button, card, field, fill, h } from "../dom.js";
import { count, detailed } from "../format.js";
import { LEVELS, predictionRows } from "../predictions.js";

const PAST_HORIZONS = 4;

/** A few cycles of the shortest season, as far as the history bears it. */
function usualHorizon({ inferred, rows }) {
  const season = inferred.seasons?.[0] ?? 12;
  const steps = season <= 7 ? 4 * season : season <= 24 ? 2 * season : season;
  return Math.max(Math.min(steps, Math.floor(rows / inferred.series / 2), 400), 1);
}

function figure(past, future, zone) {
  const before = (values) => [...values, ...future.map(() => null)];
  // The forecast sets out from the last value, so that even one step draws a line.
  const after = (pick) => [
    ...past.map(({ y }, at) => (at === past.length - 1 ? y : null)),
    ...future.map(pick),
  ];
  const ahead = (text) => (at) => (at < past.length ? null : text(future[at - past.length]));
  const band = (level) => [
    {
      id: `upper ${level}`,
      downTo: `lower ${level}`,
      label: `${level}% interval`,
      shape: "edge",
      colour: `band-${level}`,
      values: after(({ intervals }) => intervals[level][1]),
      text: ahead(({ intervals }) => intervals[level].map(detailed).join(" to ")),
    },
    { id: `lower ${level}`, shape: "edge", values: after(({ intervals }) => intervals[level][0]) },
  ];
  return {
    axis: axisOf(
      [...past, ...future].map(({ ts }, row) => ({ ts, row: ts == null ? row : null })),
      zone,
    ),
    height: 280,
    series: [
      { label: "Actual", shape: "line", colour: "actual", values: before(past.map(({ y }) => y)) },
      ...LEVELS.toReversed().flatMap(band),
      {
        label: "Forecast",
        shape: "line",
        colour: "accent",
        values: after(({ y }) => y),
        text: ahead(({ y }) => detailed(y)),
      },
    ],
  };
}

export function forecastPanel({ name, path, signal }) {
  const plot = chart("Forecast", signal);
  const note = h("p.note");
  const horizon = h("input.short", { type: "number", min: 1, onchange: () => show(view) });
  const save = button("Download", () => {
    const own = [["series", "ts", "step"], ...future.map(({ series, ts, step }) => [series, ts, step])];
    download(
      `${name}-forecast.csv`,
      predictionRows(future).map((row, at) => [...own[at], ...row]),
    );
  });
  let view, future, asked;

  async function forecast({ ensemble, series }) {
    if (!ensemble.rows) throw new Error("The forecast appears with the first row.");
    horizon.placeholder = usualHorizon(ensemble);
    const steps = Number(horizon.value || horizon.placeholder);
    const json = { ensemble: name, horizon: steps, level: LEVELS, ...(series != null && { series }) };
    const { predictions } = await call("POST", "predict", { json });
    const { rows } = await get(`${path}/past`, {
      series,
      steps: Math.min(Math.max(PAST_HORIZONS * steps, 48), 10_000),
    });
    return [rows, predictions.filter((prediction) => prediction.series === series)];
  }

  async function show(next) {
    view = next;
    const asking = (asked = forecast(view));
    const answer = await asking.catch((error) => error);
    if (asking !== asked) return; // a later question overtook this one
    plot.element.hidden = save.hidden = answer instanceof Error;
    if (answer instanceof Error) return fill(note, answer.message);
    future = answer[1];
    fill(
      note,
      `The next ${count(future.length, "step")}`,
      view.series != null && [" of ", h("bdi", {}, view.series)],
      ".",
    );
    plot.show(figure(...answer, view.ensemble.timezone));
  }

  return {
    element: card("Forecast", note, [h("div.inline", {}, field("Steps ahead", horizon)), save], plot.element),
    show,
  };
}
