// The latest rows, each beside what was predicted before its label was seen.

import { axisOf, predictedAxis } from "../charts/axis.js";
import { chart } from "../charts/chart.js";
import { card, field, fill, h, select } from "../dom.js";
import { count } from "../format.js";
import { scroller } from "../table.js";
import { classFigure, confusionTable, lanesOf } from "./classes.js";

const FEWEST_OWN = 8; // rows of one series that are worth a chart

function numberFigure(rows, shape) {
  return {
    height: 240,
    series: [
      { label: "Actual", shape, colour: "actual", values: rows.map(({ y }) => y) },
      { label: "Predicted", shape: "line", colour: "accent", values: rows.map(({ predicted }) => predicted) },
      {
        label: "Anomaly",
        shape: "ring",
        colour: "bad",
        values: rows.map(({ y, anomaly }) => (anomaly ? y : null)),
      },
    ],
  };
}

export function recentPanel({ task, signal }) {
  const plot = chart("Actual against predicted", signal);
  const note = h("p.note");
  const matrix = task === "classification" && scroller("Actual by predicted class");
  const length = select(["100", "250", "500", "1000"], { value: "250", onchange: () => show(view) });
  const body = h("div.beside", {}, plot.element, matrix);
  let view;

  function show(next) {
    view = next;
    const { recent, series, events, ensemble } = view;
    const own = recent.filter((row) => row.series === series);
    const mixed = own.length < Math.min(FEWEST_OWN, recent.length);
    const rows = (mixed ? recent : own).slice(-Number(length.value));
    body.hidden = !rows.length;
    if (!rows.length) return fill(note, "This ensemble has seen no row yet.");
    const whose = series != null && [" of ", mixed ? "all series" : h("bdi", {}, series)];
    fill(note, `The last ${count(rows.length, "row")}`, whose, ", each predicted before its label was seen.");

    if (mixed && !matrix) {
      // A line from one series to the next would mean nothing, so these are scattered around their predictions.
      const sorted = rows
        .filter(({ predicted }) => predicted != null)
        .sort((a, b) => a.predicted - b.predicted);
      return plot.show({ axis: predictedAxis(sorted), ...numberFigure(sorted, "dot") });
    }
    const axis = axisOf(rows, ensemble.timezone);
    const rules = events
      .filter(({ kind, row }) => kind === "drift" && row > rows[0].row)
      .map((drift) => axis.positions[rows.findLastIndex(({ row }) => row < drift.row)]);
    if (!matrix) return plot.show({ axis, rules, ...numberFigure(rows, "line") });
    const lanes = lanesOf(rows);
    fill(matrix, confusionTable(rows, lanes));
    plot.show({ axis, rules, ...classFigure(rows, lanes) });
  }

  return {
    element: card("Actual against predicted", note, h("div.inline", {}, field("Rows", length)), body),
    show,
  };
}
