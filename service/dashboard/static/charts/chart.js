// A live chart with its legend. It follows the page's width and colours, and keeps a zoom as data comes.

import { fill, h, swatch } from "../dom.js";
import uPlot from "../vendor/uplot/uPlot.esm.js";
import { KEY_HELP, onKey } from "./keys.js";
import { drawRules } from "./marks.js";
import { plotOptions } from "./options.js";
import { tooltip } from "./tooltip.js";

/**
 * `show` takes a figure:
 *   axis    from `axisOf`
 *   series  each with `values`, `shape` and `colour`; a `label` and `text(at)` for legend and tooltip;
 *           an `id`, and `downTo`, the id of a series, to shade the band between the two
 *   height, and optionally `lanes` (names for the values 0, 1, ...), `range` ([least] or [least, most]),
 *   `tick` (a format), `rules` (positions of drift), `bare` (no horizontal labels), `legend` (false for none)
 * Charts that share a `group`, an array, share their cursor and zoom.
 */
export function chart(label, signal, group = []) {
  const tip = tooltip();
  const legend = h("ul.legend");
  const frame = h("div.frame", { tabIndex: 0, role: "application", "aria-label": `${label}. ${KEY_HELP}` });
  const element = h("figure", {}, legend, frame, tip.element);
  const syncKey = (group.key ??= Symbol());
  let plot, figure, outline, zoom;

  function draw() {
    if (!figure || !frame.clientWidth) return;
    const data = [figure.axis.positions, ...figure.series.map(({ values }) => values)];
    const kept = zoom?.max > data[0][0] && zoom.min < data[0].at(-1) ? zoom : null;
    plot ??= new uPlot({ ...plotOptions(figure), ...behaviour() }, data, frame);
    plot.batch(() => {
      plot.setSize({ width: frame.clientWidth, height: figure.height });
      plot.setData(data);
      if (kept) plot.setScale("x", kept);
    });
  }

  const behaviour = () => ({
    width: frame.clientWidth,
    height: figure.height,
    cursor: { y: false, points: { show: false }, sync: { key: syncKey }, drag: { dist: 8 } },
    hooks: {
      draw: [() => drawRules(plot, figure.rules ?? [])],
      setCursor: [() => frame.matches(":hover, :focus") && tip.show(plot, figure)],
      setScale: [(_, scale) => scale === "x" && zoomed()],
    },
  });

  function zoomed() {
    const [{ min, max }, positions] = [plot.scales.x, plot.data[0]];
    zoom = min > positions[0] || max < positions.at(-1) ? { min, max } : null;
  }

  function rebuild() {
    plot?.destroy();
    plot = null;
    draw();
  }

  function show(next) {
    figure = next;
    const { axis, series, lanes } = figure;
    const before = outline;
    outline = JSON.stringify([
      axis.unit,
      lanes,
      series.map(({ label, shape, colour }) => [label, shape, colour]),
    ]);
    if (outline === before) return draw();
    const named = figure.legend === false ? [] : series.filter(({ label }) => label);
    fill(
      legend,
      named.map(({ label, colour, shape }) =>
        h("li", {}, swatch(colour, shape === "edge" ? "box" : shape), label),
      ),
    );
    rebuild();
  }

  frame.onkeydown = (event) => {
    if (!plot) return;
    const before = zoom;
    onKey(plot, event);
    if (zoom !== before) for (const follow of group) follow(plot.scales.x);
  };
  frame.onblur = frame.onmouseleave = () => (tip.element.hidden = true);
  group.push(({ min, max }) => plot?.setScale("x", { min, max }));
  const resizing = new ResizeObserver(() => plot?.width !== frame.clientWidth && requestAnimationFrame(draw));
  resizing.observe(frame);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", rebuild, { signal });
  signal.addEventListener("abort", () => {
    resizing.disconnect();
    figure = null;
    rebuild();
  });
  return { element, show };
}
