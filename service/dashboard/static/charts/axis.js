// The horizontal axis: time where the rows have one that moves forward, and else the row's number.

import { moment, precise, whole } from "../format.js";
import uPlot from "../vendor/uplot/uPlot.esm.js";

const DAY = 86_400;
// From this many seconds between ticks: their format, then that of a new year, month, day, hour, minute, second.
const TICKS = [
  [365 * DAY, "{YYYY}", null, null, null, null, null, null, 1],
  [28 * DAY, "{MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [DAY, "{D} {MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [60, "{HH}:{mm}", "\n{D} {MMM} {YYYY}", null, "\n{D} {MMM}", null, null, null, 1],
  [1, "{HH}:{mm}:{ss}", "\n{D} {MMM} {YYYY}", null, "\n{D} {MMM}", null, null, null, 1],
  [0.001, "{ss}.{fff}", "\n{HH}:{mm}", null, null, null, "\n{HH}:{mm}", null, 1],
];

const seconds = (ts) => (typeof ts === "string" ? Date.parse(ts) / 1000 : ts);

const titleOf = ({ ts, row, series }) =>
  [ts != null && moment(ts), row != null && `row ${whole(row)}`, series].filter(Boolean).join(" · ");

/** For points with a `ts` or a `row`: each one's `position`, and its `title` for a tooltip. */
export function axisOf(points, zone) {
  const times = points.map(({ ts }) => seconds(ts));
  const timed =
    times.length > 1 && times.every((time, at) => time != null && (at === 0 || time > times[at - 1]));
  const unit = !timed ? "row" : typeof points[0]?.ts === "string" ? "time" : "step";
  return {
    unit,
    zone: zone ?? "Etc/UTC",
    positions: timed ? times : points.map(({ row }) => row),
    title: (at) => titleOf(points[at]),
  };
}

/** For rows that are sorted by what was predicted for them. */
export function predictedAxis(rows) {
  return {
    unit: "predicted",
    positions: rows.map(({ predicted }) => predicted),
    title: (at) => titleOf(rows[at]),
  };
}

export function axisOptions({ unit, zone }) {
  const numbered = (_, ticks) => ticks.map((tick, at) => (at ? "" : `${unit} `) + precise(tick));
  const steps = Array.from({ length: 16 }, (_, power) =>
    [1, 2, 5].map((digit) => digit * 10 ** power),
  ).flat();
  return {
    tzDate: (time) => uPlot.tzDate(new Date(time * 1000), zone),
    time: unit === "time",
    ticks:
      unit === "time"
        ? { values: TICKS, size: 44 }
        : { values: numbered, size: 28, ...(unit !== "predicted" && { incrs: steps }) },
  };
}
