// A modal form that stays open, with the reason, when its action fails.

import { button, fill, h } from "./dom.js";
import { complain } from "./notices.js";

/** `actions` maps a button's text to an async function. Enter runs the first. */
export function openDialog({ title, body, actions, cancel = "Cancel", style = "narrow" }) {
  const fault = h("p.fault", { role: "alert" });
  const say = (text) => fill(fault, text);
  const buttons = Object.keys(actions).map((text, at) => h(`button.${at ? "plain" : "primary"}`, {}, text));
  const footer = h("div.actions", {}, buttons, cancel && button(cancel, () => element.close(), "quiet"));
  const form = h("form", { onsubmit: run }, h("h2", {}, title), h("div.body", {}, body), fault, footer);
  const element = h(`dialog.${style}`, { "aria-label": title, onclose: () => element.remove() }, form);

  async function run(event) {
    event.preventDefault();
    if (form.ariaBusy) return; // a second click must not send the same rows again
    form.ariaBusy = "true";
    say();
    try {
      await actions[event.submitter.textContent]();
      element.close();
    } catch (error) {
      if (element.open) say(error.message);
      else complain(error);
    } finally {
      form.ariaBusy = null;
    }
  }

  document.body.append(element);
  element.showModal();
  return { element, say };
}
