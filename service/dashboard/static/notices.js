// Messages in the corner of the page. A new one replaces the last on its topic.

import { button, fill, h } from "./dom.js";

const BRIEF_MS = 10_000;
const shown = new Map();

export function dismiss(topic) {
  shown.get(topic)?.remove();
  shown.delete(topic);
}

/** `action` is the [text, function] of its button; null for none. */
export function notify(
  topic,
  text,
  { details = [], style = "news", action = ["Dismiss", () => dismiss(topic)] } = {},
) {
  const list =
    details.length > 0 &&
    h(
      "ul",
      {},
      details.map((detail) => h("li", {}, detail)),
    );
  const notice = h(`div.notice.${style}`, {}, h("div", {}, text, list), action && button(...action, "quiet"));
  if (notice.isEqualNode(shown.get(topic) ?? null)) return; // else a screen reader repeats it
  dismiss(topic);
  shown.set(topic, notice);
  fill(document.getElementById("notices"), [...shown.values()]);
}

/** The outcome of what the user just did. It goes by itself, unless it has details to be read. */
export function report(text, details = []) {
  notify("result", text, { details });
  const notice = shown.get("result");
  if (!details.length) setTimeout(() => shown.get("result") === notice && dismiss("result"), BRIEF_MS);
}

export const complain = (error) => notify("result", error.message, { style: "fault" });
