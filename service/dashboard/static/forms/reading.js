// The options that settle how a file is read, under the names that the service's messages use.

import { field, h, select } from "../dom.js";

const choice = (...values) => select([["", "automatic"], ...values]);
const text = () => h("input", { spellcheck: false });

const OPTIONS = [
  ["day_first", () => choice("true", "false"), "Whether 03/04/2026 is the third of April."],
  ["decimal", () => choice("point", "comma"), "The decimal mark."],
  ["separator", () => choice("comma", "semicolon", "tab", "pipe", "space"), "What stands between fields."],
  ["missing", text, "The file's own marks for a missing value, such as -200."],
  ["text", text, "Columns to take as text, whatever they look like."],
  ["time_format", text, "A pattern such as %d%m%Y, or excel."],
  ["sheet", text, "The sheet of a workbook."],
  ["skip_lines", text, "Lines that are not data, such as 2,3."],
  ["encoding", text, "If it is not UTF-8, UTF-16 or Windows-1252."],
];

export function readingForm(onchange) {
  const controls = OPTIONS.map(([name, make, hint]) => ({ name, hint, input: make() }));
  const fields = h(
    "div.fields",
    { onchange },
    controls.map(({ name, input, hint }) => field(name, input, hint)),
  );
  const element = h("details", {}, h("summary", {}, "How to read the file"), fields);
  return {
    element,
    options: () => Object.fromEntries(controls.map(({ name, input }) => [name, input.value || null])),
    /** Brings up the option that a refusal asks for. */
    reveal(message) {
      const asked = controls.find(({ name }) => message.includes(`${name}=`));
      element.open ||= Boolean(asked);
      asked?.input.focus();
    },
  };
}
