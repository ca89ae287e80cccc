// The dialog for a file: pick its columns, then learn from it or get predictions for it.

import { call, ensemblePath, get } from "../api.js";
import { download } from "../csv.js";
import { openDialog } from "../dialog.js";
import { button, field, fill, h, select } from "../dom.js";
import { count, whole } from "../format.js";
import { complain, report } from "../notices.js";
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
  unmatched: "with an id that was not waiting for a label",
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

function reportReceipt(receipt) {
  const counts = { ...receipt, unmatched: receipt.unmatched.length };
  const others = Object.keys(COUNTS)
    .filter((key) => counts[key])
    .map((key) => `${whole(counts[key])} ${COUNTS[key]}.`);
  report(`${receipt.ensemble} learned ${count(receipt.accepted, "row")}.`, [...others, ...receipt.warnings]);
}

export function openFile(file, shown) {
  const name = h("input", {
    value: shown || nameFor(file),
    required: true,
    spellcheck: false,
    onchange: look,
  });
  const task = select(TASKS, { onchange: () => task.value === "forecast" && columns?.ignoreFeatures() });
  const reading = readingForm(() => {
    previewing = null;
    look();
  });
  const [about, table] = [h("p.note", { role: "status" }, "Reading the file…"), h("div")];
  const picked = new Map();
  let preview, ensemble, columns, previewing, looking;

  async function send(path, query) {
    try {
      return await call("POST", path, { file, query: { ...reading.options(), ...query } });
    } catch (error) {
      reading.reveal(error.message);
      throw error;
    }
  }

  /** Shows the file beside the ensemble that is named now. Only the latest look counts. */
  async function look() {
    previewing ??= send("files/preview");
    const both = Promise.all([previewing, get(ensemblePath(name.value.trim())).catch(() => null)]);
    const mine = (looking = both.then((found) => mine === looking && show(...found)));
    dialog.say();
    await mine.catch((error) => {
      if (mine !== looking) return;
      fill(about);
      dialog.say(error.message);
    });
  }

  function show(fresh, existing) {
    if (fresh !== preview || existing?.created !== ensemble?.created) {
      columns = columnsForm(fresh, existing, picked);
      fill(table, !fresh.wide && columns.element);
    }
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
  }

  async function chosen() {
    await looking;
    return { ensemble: name.value.trim(), ...(!preview.wide && columns.options()) };
  }

  async function learn() {
    const options = await chosen();
    if (options.target === "") throw new Error("Give the column that is to be predicted the role Target.");
    const receipt = await send("observations", { ...options, task: task.value || null });
    reportReceipt(receipt);
    location.hash = `#/${receipt.ensemble}`;
    refreshSoon();
    get(ensemblePath(receipt.ensemble)).then(columns.remember, complain);
  }

  async function predict() {
    const options = await chosen();
    const level = ensemble?.task === "classification" ? null : LEVELS;
    const { predictions, warnings } = await send("predict", { ...options, level });
    const own = await send("files/preview", { ...columns.options(), rows: predictions.length });
    // A file whose rows were reshaped, such as years by months, cannot be lined up with its predictions.
    const cells =
      own.rows === predictions.length
        ? [own.columns.map((column) => column.name), ...own.first_rows]
        : [["ts"], ...predictions.map(({ ts }) => [ts])];
    const saved = `${stem(file)}-predictions.csv`;
    download(
      saved,
      predictionRows(predictions).map((row, at) => [...cells[at], ...row]),
    );
    report(`Saved ${count(predictions.length, "prediction")} as ${saved}.`, warnings);
  }

  const dialog = openDialog({
    title: file.name,
    style: "wide",
    body: [h("div.fields", {}, field("Ensemble", name), field("Task", task)), about, table, reading.element],
    actions: { "Learn from it": learn, "Get predictions": predict },
  });
  look();
}
