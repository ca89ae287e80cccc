// How each shape of series is drawn, and the upright lines that mark drift.

import uPlot from "../vendor/uplot/uPlot.esm.js";

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

const FEW_POINTS = 24;

/** A short upright stroke at each value, for lanes of events or classes. */
const strokes = (height) => (plot, series, first, last) => {
  const stroke = new Path2D();
  const reach = (height / 2) * uPlot.pxRatio;
  for (let at = first; at <= last; at++) {
    const value = plot.data[series][at];
    if (value == null) continue;
    const [x, y] = [plot.valToPos(plot.data[0][at], "x", true), plot.valToPos(value, "y", true)];
    stroke.moveTo(x, y - reach);
    stroke.lineTo(x, y + reach);
  }
  return { stroke };
};

/** A line cannot show a value that has no neighbour, so it gets a point, as do all when they are few. */
function lonely(plot, series) {
  const values = plot.data[series];
  const alone = (at) => values.length <= FEW_POINTS || (values[at - 1] == null && values[at + 1] == null);
  return [...values.keys()].filter((at) => values[at] != null && alone(at));
}

export const SHAPES = {
  line: (paint) => ({
    stroke: paint,
    width: 1.6,
    points: { show: true, filter: lonely, size: 4, fill: paint },
  }),
  dot: (paint) => ({ paths: () => null, points: { show: true, size: 5, width: 0, fill: paint } }),
  ring: (paint) => ({
    paths: () => null,
    points: { show: true, size: 9, width: 2, stroke: paint, fill: "#0000" },
  }),
  box: (paint) => ({ fill: paint, stroke: paint, width: 0, points: { show: false } }),
  edge: () => ({ stroke: "#0000", width: 0, points: { show: false } }),
  tick: (paint) => ({ stroke: paint, width: 2, paths: strokes(12), points: { show: false } }),
};

export function drawRules(plot, positions) {
  const { ctx, bbox } = plot;
  ctx.save();
  ctx.strokeStyle = colour("drift");
  ctx.lineWidth = uPlot.pxRatio;
  ctx.setLineDash([4 * uPlot.pxRatio, 3 * uPlot.pxRatio]);
  ctx.beginPath();
  for (const position of positions) {
    const x = Math.round(plot.valToPos(position, "x", true)) + 0.5;
    if (x < bbox.left || x > bbox.left + bbox.width + 1) continue;
    ctx.moveTo(x, bbox.top);
    ctx.lineTo(x, bbox.top + bbox.height);
  }
  ctx.stroke();
  ctx.restore();
}
