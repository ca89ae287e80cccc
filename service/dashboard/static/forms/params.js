// A form for a kind's params, made from their JSON Schema. The service judges the values.

import { field, h, select } from "../dom.js";

function control(schema) {
  const types = (schema.anyOf ?? [schema]).filter(({ type }) => type !== "null");
  const only = types.length === 1 ? types[0] : {};
  const usual = schema.default == null ? "" : JSON.stringify(schema.default);
  const choices = only.type === "boolean" ? [true, false] : only.enum;
  if (choices) {
    const others = choices.filter((choice) => choice !== schema.default);
    return select([
      ["", String(schema.default ?? "automatic")],
      ...others.map((each) => [JSON.stringify(each), String(each)]),
    ]);
  }
  if (only.type === "integer" || only.type === "number") {
    return h("input", { type: "number", step: "any", placeholder: usual });
  }
  return h("input", { placeholder: usual || "JSON", spellcheck: false });
}

/** What is typed, as JSON if it is that, and else as text: 500, [32, 16] and 7d all work. */
export function typedValue(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text.trim();
  }
}

/** `values()` gives the params that were filled in; the rest keep their defaults. */
export function paramsForm({ properties, required = [] }) {
  const controls = Object.entries(properties).map(([name, schema]) => {
    const input = Object.assign(control(schema), { required: required.includes(name) });
    return { name, input, element: field(name, input, schema.description?.replaceAll("`", "")) };
  });
  const filled = () => controls.filter(({ input }) => input.value.trim());
  return {
    elements: controls.map(({ element }) => element),
    values: () => Object.fromEntries(filled().map(({ name, input }) => [name, typedValue(input.value)])),
  };
}
