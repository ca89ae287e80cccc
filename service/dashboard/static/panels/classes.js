// Actual against predicted for classes: a lane for each class, and which is taken for which.

import { h } from "../dom.js";
import { clipped, labelName, percent, whole } from "../format.js";

const LANES = 8;

/** The commonest classes of these rows, by name, and the rest in one lane. */
export function lanesOf(rows) {
  const counts = new Map();
  for (const label of rows.flatMap(({ y, predicted }) => [y, predicted ?? y])) {
    counts.set(label, (counts.get(label) ?? 0) + 1);
  }
  const commonest = [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a));
  const own = commonest.slice(0, counts.size > LANES ? LANES - 1 : LANES);
  own.sort((a, b) => labelName(a).localeCompare(labelName(b), "en", { numeric: true }));
  const names = [
    ...own.map(labelName),
    ...(counts.size > LANES ? [`${counts.size - own.length} others`] : []),
  ];
  return { names, of: (label) => (own.includes(label) ? own.indexOf(label) : own.length) };
}

export function classFigure(rows, lanes) {
  const marks = (label, colour, wanted, text) => ({
    label,
    colour,
    shape: "tick",
    values: rows.map((row) => (wanted(row) ? lanes.of(row.y) : null)),
    text: (at) => text(rows[at]),
  });
  const mistake = ({ y, predicted }) =>
    `${labelName(y)}, predicted ${predicted == null ? "nothing" : labelName(predicted)}`;
  return {
    lanes: lanes.names,
    height: Math.max(170, 60 + 28 * lanes.names.length),
    series: [
      marks(
        "Predicted right",
        "right",
        ({ y, predicted }) => y === predicted,
        ({ y }) => labelName(y),
      ),
      marks("Predicted wrong", "bad", ({ y, predicted }) => y !== predicted, mistake),
    ],
  };
}

export function confusionTable(rows, lanes) {
  const counts = lanes.names.map(() => lanes.names.map(() => 0));
  const right = lanes.names.map(() => 0);
  for (const { y, predicted } of rows) {
    if (predicted != null) counts[lanes.of(y)][lanes.of(predicted)]++;
    if (predicted === y) right[lanes.of(y)]++;
  }
  const name = (text, scope) => h("th", { scope, title: text }, h("bdi", {}, clipped(text, 12)));
  const line = (row, actual) => {
    const total = row.reduce((sum, size) => sum + size, 0);
    const cells = row.map((size, predicted) => {
      const cell = h(`td.${predicted === actual ? "hit" : "miss"}`, {}, whole(size));
      cell.style.setProperty("--share", size / (total || 1));
      return cell;
    });
    return h(
      "tr",
      {},
      name(lanes.names[actual], "row"),
      cells,
      h("td", {}, percent(total ? right[actual] / total : null)),
    );
  };
  const top = [
    h("th", {}, "Actual"),
    lanes.names.map((text) => name(text, "col")),
    h("th", { scope: "col" }, "Recall"),
  ];
  return h(
    "table.confusion",
    {},
    h("caption", {}, "Predicted as"),
    h("thead", {}, h("tr", {}, top)),
    h("tbody", {}, counts.map(line)),
  );
}
