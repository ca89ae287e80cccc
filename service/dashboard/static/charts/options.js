// A figure, as the panels describe it, in uPlot's terms.

import { clipped, number, precise } from "../format.js";
import uPlot from "../vendor/uplot/uPlot.esm.js";
import { axisOptions } from "./axis.js";
import { colour, SHAPES } from "./marks.js";

const MARGIN = 76; // the same for all, so that stacked charts line up
const FONT = `12px ${getComputedStyle(document.body).fontFamily}`;

/** As short as the ticks can be written while they still differ. */
function tickTexts(ticks, format) {
  const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 }).format;
  const brief = (tick) => (Math.abs(tick) >= 1e5 && Math.abs(tick) < 1e15 ? compact(tick) : number(tick));
  const texts = ticks.map(format ?? brief);
  return new Set(texts).size === ticks.length ? texts : ticks.map(precise);
}

function vertical({ lanes, range, tick }) {
  if (lanes) {
    const axis = { splits: () => [...lanes.keys()], values: () => lanes.map((lane) => clipped(lane, 10)) };
    return { axis, scale: { range: [-0.6, lanes.length - 0.4], dir: -1 } };
  }
  const fitted = (_, least, most) =>
    most == null ? [0, 1] : uPlot.rangeNum(range?.[0] ?? least, most, 0.1, true);
  return {
    axis: { values: (_, ticks) => tickTexts(ticks, tick) },
    scale: { range: range?.length === 2 ? range : fitted },
  };
}

export function plotOptions(figure) {
  const [x, y] = [axisOptions(figure.axis), vertical(figure)];
  const look = {
    stroke: colour("muted"),
    font: FONT,
    ticks: { show: false },
    grid: { stroke: colour("grid"), width: 1 },
  };
  const position = (id) => 1 + figure.series.findIndex((series) => series.id === id);
  return {
    tzDate: x.tzDate,
    legend: { show: false },
    padding: [8, 20, figure.bare ? 8 : 0, 0],
    scales: { x: { time: x.time }, y: y.scale },
    axes: [
      { ...look, ...x.ticks, space: 80, ...(figure.bare && { size: 0, values: () => [] }) },
      { ...look, ...y.axis, size: MARGIN, gap: 6 },
    ],
    series: [{}, ...figure.series.map((series) => SHAPES[series.shape](colour(series.colour)))],
    bands: figure.series
      .filter(({ downTo }) => downTo)
      .map((series) => ({
        series: [position(series.id), position(series.downTo)],
        fill: colour(series.colour),
      })),
  };
}
