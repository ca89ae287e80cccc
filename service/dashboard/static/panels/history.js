// The whole stream on one axis: error beside the baseline, member weights, and events.

import { axisOf } from "../charts/axis.js";
import { chart } from "../charts/chart.js";
import { card, fill, h } from "../dom.js";
import { count, errorFormat, roundPercent, whole } from "../format.js";
import { eventsByPoint, laneFigure } from "./lanes.js";
import { weightFigure } from "./weights.js";

const DETAIL = 80; // the points that can be told apart; more are averaged

/** The rows that a drawn point stands for. Early points lie closer together than later ones. */
function spanOf(points) {
  const widest = Math.max(...points.slice(1).map(({ row }, at) => row - points[at].row));
  return widest * Math.ceil(points.at(-1).row / widest / DETAIL);
}

function trailingMean(values, points, span) {
  let first = 0;
  return values.map((value, at) => {
    while (points[first].row <= points[at].row - span) first++;
    const window = values.slice(first, at + 1).filter(Number.isFinite);
    return value == null ? null : window.reduce((sum, each) => sum + each, 0) / window.length;
  });
}

export function historyPanel({ task, signal }) {
  const group = [];
  const titles = ["Error", "Member weights", "Events"];
  const asides = [null, null, h("span.note", {}, " (grey for members that a policy made)")];
  const [errors, weights, lanes] = titles.map((title) => chart(title, signal, group));
  const note = h("p.note");
  const body = h(
    "div",
    {},
    [errors, weights, lanes].map(({ element }, at) => [h("h3", {}, titles[at], asides[at]), element]),
  );

  function show(view) {
    const { timeline: points, events, ensemble } = view;
    body.hidden = points.length < 2;
    if (body.hidden) return fill(note, "Error, weights and events are charted from 128 rows on.");
    const span = spanOf(points);
    const smooth = (values) => trailingMean(values, points, span);
    const lost = events[0]?.number > 1 && ` Events before row ${whole(events[0].row)} are no longer kept.`;
    fill(
      note,
      `Each point averages ${count(span, "row")}. Dashed lines mark drift. Drag to zoom, double-click to return.`,
      lost,
    );

    const axis = axisOf(points, ensemble.timezone);
    const binned = eventsByPoint(points, events);
    const rules = axis.positions.filter((_, at) => binned[at].some(({ kind }) => kind === "drift"));
    const line = (label, colour, key) => {
      const values = smooth(points.map((point) => point[key]));
      return { label, colour, shape: "line", values, text: (at) => errorFormat(task)(values[at]) };
    };
    const series = [line("Baseline (last value)", "actual", "baseline"), line("Ensemble", "accent", "error")];
    const tick = task === "classification" ? roundPercent : null;
    errors.show({ axis, rules, series, tick, height: 170, range: [0], bare: true });
    weights.show({ axis, ...weightFigure(points, smooth, view), bare: true });
    lanes.show({ axis, ...laneFigure(points, binned, task) });
  }

  return { element: card("The whole stream", note, null, body), show };
}
