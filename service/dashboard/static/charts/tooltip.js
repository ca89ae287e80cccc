// The values under the cursor.

import { fill, h, swatch } from "../dom.js";
import { detailed } from "../format.js";

export function tooltip() {
  const element = h("div.tooltip", { hidden: true, role: "status" });

  function show(plot, figure) {
    const at = plot.cursor.idx;
    element.hidden = at == null || at >= figure.axis.positions.length;
    if (element.hidden) return;
    const lines = figure.series
      .filter(({ label, values, text }) => label && values[at] != null && text?.(at) !== null)
      .map(({ label, colour, values, text }) =>
        h(
          "div",
          {},
          swatch(colour),
          h("span", {}, label),
          h("b", {}, text ? text(at) : detailed(values[at])),
        ),
      );
    fill(element, h("strong", {}, figure.axis.title(at)), lines);
    const [cursor, width] = [plot.over.offsetLeft + plot.cursor.left, element.offsetWidth];
    const left = cursor + 12 + width > plot.width ? cursor - 12 - width : cursor + 12;
    element.style.left = `${Math.max(left, 0)}px`;
  }

  return { element, show };
}
