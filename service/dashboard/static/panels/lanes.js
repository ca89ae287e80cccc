// Drift, anomalies and changes of members, in lanes under the other charts of the whole stream.

import { clipped, count, whole } from "../format.js";

const LANES = [
  ["drift", "Drift", "drift"],
  ["anomalies", "Anomalies", "bad"],
  ["member_added", "Added", "good"],
  ["member_retrained", "Retrained", "accent"],
  ["member_removed", "Removed", "actual"],
  ["member_failed", "Failed", "bad"],
];

/** For each point, the events since the point before. Both are in the order of their rows. */
export function eventsByPoint(points, events) {
  const binned = points.map(() => []);
  let at = 0;
  for (const event of events) {
    while (at < points.length - 1 && points[at].row < event.row) at++;
    binned[at].push(event);
  }
  return binned;
}

function told(events) {
  if (events[0].kind === "drift")
    return events.length > 1 ? count(events.length, "time") : `at row ${whole(events[0].row)}`;
  return events.length > 3
    ? count(events.length, "time")
    : clipped(events.map((event) => `${event.member} ${event.member_kind}`).join(", "), 60);
}

export function laneFigure(points, binned, task) {
  const lanes = LANES.filter(([kind]) => kind !== "anomalies" || task !== "classification");
  const series = lanes.flatMap(([kind, label, colour], lane) => {
    const marks = (present, text, paint = colour) => ({
      label,
      colour: paint,
      shape: "tick",
      values: present.map((size) => (size ? lane : null)),
      text,
    });
    if (kind === "anomalies") {
      return marks(
        points.map(({ anomalies }) => anomalies),
        (at) => count(points[at].anomalies, "row"),
      );
    }
    // A policy adds and removes members all the time, which must not drown out the rest.
    return [true, false].map((routine) => {
      const found = binned.map((events) =>
        events.filter((event) => event.kind === kind && isRoutine(event) === routine),
      );
      return marks(
        found.map(({ length }) => length),
        (at) => told(found[at]),
        routine ? "others" : colour,
      );
    });
  });
  return { lanes: lanes.map(([, label]) => label), height: 56 + 20 * lanes.length, legend: false, series };
}

export const isRoutine = ({ kind, origin }) =>
  kind !== "member_failed" && origin != null && origin !== "declared";
