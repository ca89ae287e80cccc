// Reading and zooming a chart by keyboard.

export const KEY_HELP = "Arrow keys read its values, plus and minus zoom.";

export function onKey(plot, event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const positions = plot.data[0];
  const [first, last] = plot.series[0].idxs;
  const at = plot.cursor.idx ?? last;
  const stride = event.shiftKey ? 10 : 1;
  // Several points may share a position, and a step must get past them all.
  const before = positions.indexOf(positions[at]) - stride;
  const after = positions.lastIndexOf(positions[at]) + stride;
  const target = { ArrowLeft: before, ArrowRight: after, Home: first, End: last }[event.key];
  const factor = { "+": 0.5, "=": 0.5, "-": 2 }[event.key];
  if (target == null && !factor) return;
  event.preventDefault();
  const position = positions[Math.min(Math.max(target ?? at, first), last)];
  if (factor) {
    const { min, max } = plot.scales.x;
    const range = {
      min: Math.max(position - (position - min) * factor, positions[0]),
      max: Math.min(position + (max - position) * factor, positions.at(-1)),
    };
    if (factor > 1 || last - first > 4) plot.batch(() => plot.setScale("x", range));
  }
  plot.setCursor({ left: plot.valToPos(position, "x"), top: 1 }, true, true);
}
