// The dialog for a file: pick its columns, then learn from it or get predictions for it.

import { call, ensemblePath, get } from "../api.js";
import { download } from "../csv.js";
import { openDialog } from "../dialog.js";
import { button, field, fill, h, select } from "../dom.js";
import { count, whole } from "../format.js";
import { notify } from "../notices.js";
import { refreshSoon } from "../poll.js";
import { LEVELS, predictionRows } from "../predictions.js";
import { columnsForm } from "./columns.js";
import { readingForm } from "./reading.js";

const TASKS = [
  ["", "Find it from the file"],
  ["classification", "Predict a class"],
  ["regression", "Predict a number"],
  ["forecast", "Forecast a series"],
];
const COUNTS = {
  duplicates: "seen before",
  corrected: "corrected",
  replaced: "replaced",
  unlabelled: "without a label",
};

export function fileButton(ensemble = "", style = "plain") {
  const choose = () =>
    h("input", { type: "file", onchange: ({ target }) => openFile(target.files[0], ensemble) }).click();
  return button("Open a file", choose, style);
}

const stem = (file) => file.name.replace(/(\.\w+)?(\.gz)?$/, "");
const nameFor = (file) =>
  stem(file)
    .replace(/[^\w.-]+/g, "-")
    .replace(/^[.-]+|-+$/g, "")
    .slice(0, 100) || "default";

export function openFile(file, shown) {
  const name = h("input", {
    value: shown || nameFor(file),
    required: true,
    spellcheck: false,
    onchange: look,
  });
  const task = select(TASKS, { onchange: () => task.value === "forecast" && columns?.ignoreFeatures() });
  const reading = readingForm(look);
  const [about, table] = [h("p.note", { role: "status" }, "Reading the file…"), h("div")];
  const send = (path, query) => call("POST", path, { file, query: { ...reading.options(), ...query } });
  let preview, ensemble, columns, looking;

  function look() {
    const found = get(ensemblePath(name.value.trim())).catch(() => null);
    const mine = (looking = Promise.all([send("files/preview"), found]).then(
      (both) => mine === looking && show(...both),
    ));
    mine.then(
      () => dialog.say(),
      (error) => mine === looking && dialog.say(refused(error).message),
    );
  }

  function show(fresh, existing) {
    // The roles that were picked stay as long as the columns and the ensemble do.
    const outline = (table, learner) =>
      JSON.stringify([table?.columns.map((column) => column.name), learner?.created]);
    if (outline(fresh, existing) !== outline(preview, ensemble)) columns = columnsForm(fresh, existing);
    if (existing || ensemble) task.value = existing?.task ?? "";
    task.disabled = Boolean(existing);
    [preview, ensemble] = [fresh, existing];
    const whose = ensemble
      ? `${ensemble.name}, which has learned ${count(ensemble.rows, "row")}`
      : "a new ensemble";
    fill(
      about,
      `${count(preview.rows, "row")} for ${whose}.`,
      preview.wide && " Its years by months are read as one series.",
    );
    if (table.firstChild !== columns.element) fill(table, !preview.wide && columns.element);
  }

  function refused(error) {
    if (!preview) fill(about);
    reading.reveal(error.message);
    return error;
  }

  async function submit(path, query) {
    await looking;
    const roles = preview.wide ? {} : columns.options();
    return send(path, { ensemble: name.value.trim(), ...roles, ...query }).catch((error) =>
      Promise.reject(refused(error)),
    );
  }

  async function learn() {
    await looking;
    const receipt = await submit("observations", { task: task.value || null });
    const others = Object.entries(COUNTS)
      .filter(([key]) => receipt[key])
      .map(([key, text]) => `${whole(receipt[key])} ${text}.`);
    if (receipt.unmatched.length)
      others.push(`${whole(receipt.unmatched.length)} with an id that was not waiting.`);
    notify("result", `${receipt.ensemble} learned ${count(receipt.accepted, "row")}.`, {
      details: [...others, ...receipt.warnings],
    });
    location.hash = `#/${receipt.ensemble}`;
    refreshSoon();
    get(ensemblePath(receipt.ensemble)).then(columns.remember);
  }

  async function predict() {
    await looking;
    const { predictions, warnings } = await submit("predict", {
      level: ensemble?.task === "classification" ? null : LEVELS,
    });
    const own = await send("files/preview", { ...columns.options(), rows: predictions.length });
    const cells = [own.columns.map((column) => column.name), ...own.first_rows];
    const saved = `${stem(file)}-predictions.csv`;
    download(
      saved,
      predictionRows(predictions).map((row, at) => [...cells[at], ...row]),
    );
    notify("result", `Saved ${count(predictions.length, "prediction")} as ${saved}.`, { details: warnings });
  }

  const dialog = openDialog({
    title: file.name,
    style: "wide",
    body: [h("div.fields", {}, field("Ensemble", name), field("Task", task)), about, table, reading.element],
    actions: { "Learn from it": learn, "Get predictions": predict },
  });
  look();
}
