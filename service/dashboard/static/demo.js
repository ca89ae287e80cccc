// Streams generated, drifting rows into a new ensemble, as any client would.

import { allEnsembles, call, get } from "./api.js";
import { dismiss, notify } from "./notices.js";

const FIRST_ROWS = 1500;
const BATCH_ROWS = 250;
const PAUSE_MS = 1000;

let streaming = false;

export async function startDemo() {
  if (streaming) return;
  streaming = true;
  let stopped = false;
  notify("demo", "The demo is streaming generated rows.", { action: ["Stop", () => (stopped = true)] });
  try {
    const [{ rows, task }, ensemble] = await Promise.all([get("admin/demo"), freeName()]);
    await call("POST", "admin/ensembles", { json: { name: ensemble, task } });
    location.hash = `#/${ensemble}`;
    for (let size = FIRST_ROWS; rows.length && !stopped; size = BATCH_ROWS) {
      await call("POST", "observations", { json: { ensemble, rows: rows.splice(0, size) } });
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    }
    dismiss("demo");
  } catch (error) {
    notify("demo", `The demo stopped. ${error.message}`, { style: "fault" });
  } finally {
    streaming = false;
  }
}

/** The demo's rows must never land in a user's ensemble. */
async function freeName() {
  const taken = new Set((await allEnsembles()).map(({ name }) => name));
  let name = "demo";
  for (let serial = 2; taken.has(name); serial++) name = `demo-${serial}`;
  return name;
}
