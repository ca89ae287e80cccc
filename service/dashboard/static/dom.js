// Builds elements. Strings only ever become text nodes, so no name or label can turn into markup.

/** `h("a.quiet", {href}, "text")`. Keys with a dash are attributes; the rest are properties. */
export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  fill(element, children);
  for (const [key, value] of Object.entries(properties)) {
    if (value == null) continue;
    if (key.includes("-") || key === "list") element.setAttribute(key, value);
    else element[key] = value;
  }
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
}

let serial = 0;
export const newId = () => `id${++serial}`;

export const button = (text, onclick, style = "plain") =>
  h(`button.${style}`, { type: "button", onclick }, text);

/** `choices` are values, or [value, text] pairs. */
export function select(choices, properties = {}) {
  const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  return h(
    "select",
    properties,
    pairs.map(([value, text]) => h("option", { value }, text)),
  );
}

export function field(label, control, hint) {
  control.id = newId();
  const note = hint && h("small", { id: newId() }, hint);
  if (note) control.setAttribute("aria-describedby", note.id);
  return h("div.field", {}, h("label", { htmlFor: control.id }, label), control, note);
}

export function card(title, note, controls, ...body) {
  const heading = h("div", {}, h("h2", {}, title), note);
  const top = h("div.heading", {}, heading, h("div.actions", {}, controls));
  return h("section.card", { "aria-label": title }, top, body);
}

export function swatch(colour, shape = "box") {
  const element = h(`span.swatch.${shape}`);
  element.style.color = `var(--${colour})`;
  return element;
}

export function bar(share, colour = "accent") {
  const filled = h("span");
  filled.style.width = `${100 * Math.min(Math.abs(share), 1)}%`;
  filled.style.background = `var(--${colour})`;
  return h("span.bar", {}, filled);
}
