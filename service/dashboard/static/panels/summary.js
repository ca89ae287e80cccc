// The few figures that say how an ensemble is doing.

import { fill, h } from "../dom.js";
import { count, errorFormat, number, whole } from "../format.js";

const tile = (title, value, note, style = "plain") =>
  h("div.card", {}, h("dt", {}, title), h(`dd.figure.${style}`, {}, value), h("dd.note", {}, note));

function comparison(own, baseline) {
  if (own == null || !baseline) return ["–", "plain"];
  const change = Math.round(100 * (own / baseline - 1));
  if (change >= 900) return [`${number(own / baseline)} times`, "bad"];
  if (change === 0) return ["Level", "plain"];
  return change < 0 ? [`${-change}% lower`, "good"] : [`${whole(change)}% higher`, "bad"];
}

export function summaryPanel({ task }) {
  const element = h("dl.tiles");
  const error = errorFormat(task);

  function show({ metrics, members, events }) {
    const [own, baseline] = [metrics.ensemble.rolling, metrics.baseline.rolling];
    const [verdict, style] = comparison(own, baseline);
    const drift = events.findLast(({ kind }) => kind === "drift");
    const calm = events[0]?.number > 1 ? "no recent drift" : "no drift detected";
    const having = (status) => members.filter((member) => member.status === status).length;
    const others = ["training", "failed"].filter(having).map((status) => `${having(status)} ${status}`);
    const window = count(Math.min(metrics.window, metrics.rows), "row");
    fill(
      element,
      tile(
        task === "classification" ? "Error rate" : "Mean absolute error",
        error(own),
        `over the last ${window}`,
      ),
      tile("Against the baseline", verdict, `repeating the last value: ${error(baseline)}`, style),
      tile("Rows learned", whole(metrics.rows), drift ? `last drift at row ${whole(drift.row)}` : calm),
      tile("Active members", whole(having("active")), others.join(", ") || "none failed"),
    );
  }

  return { element, show };
}
