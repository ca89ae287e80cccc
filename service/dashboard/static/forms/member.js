// The dialogs that add, retrain and remove a member.

import { call, get } from "../api.js";
import { openDialog } from "../dialog.js";
import { field, fill, h, select } from "../dom.js";
import { complain, report } from "../notices.js";
import { refreshSoon } from "../poll.js";
import { paramsForm, typedValue } from "./params.js";

function historyField() {
  const input = h("input", { placeholder: "all kept history" });
  return {
    element: field("Train on the last", input, "A number of rows, or a duration such as 7d."),
    values: () => (input.value.trim() ? { last: typedValue(input.value) } : {}),
  };
}

function done(text) {
  report(text);
  refreshSoon();
}

// A fit may take minutes, and the table of members shows how it ends.
const train = (path, json) => call("POST", path, { json, query: { wait: false } });

export async function addMember({ path, task }) {
  const all = await get("admin/kinds").catch(complain);
  if (!all) return;
  const kinds = all.members.filter(({ tasks }) => tasks.includes(task));
  const choice = select(
    kinds.map(({ kind }) => kind),
    { onchange: chosen },
  );
  const [about, fields, history] = [h("p.note"), h("div.fields"), historyField()];
  let params;

  function chosen() {
    const kind = kinds[choice.selectedIndex];
    params = paramsForm(kind.params);
    fill(about, kind.description.replaceAll("`", ""));
    fill(fields, params.elements);
  }

  chosen();
  openDialog({
    title: "Add a member",
    style: "wide",
    body: [field("Kind", choice), about, fields, history.element],
    actions: {
      async Add() {
        const { id, kind } = await train(`${path}/members`, {
          kind: choice.value,
          params: params.values(),
          ...history.values(),
        });
        done(`Added ${id} ${kind}. It has a say once it is trained.`);
      },
    },
  });
}

export function retrainMember({ path }, { id, kind }) {
  const history = historyField();
  openDialog({
    title: `Retrain ${id} ${kind}`,
    body: [h("p.note", {}, "It is trained afresh. Its old state serves meanwhile."), history.element],
    actions: {
      async Retrain() {
        await train(`${path}/members/${id}/retrain`, history.values());
        done(`Retraining ${id} ${kind}. An event will say when it is done.`);
      },
    },
  });
}

export function removeMember({ path }, { id, kind }) {
  openDialog({
    title: `Remove ${id} ${kind}?`,
    body: h(
      "p.note",
      {},
      "It will have no say in the next prediction. What it has learned is lost; the rows are kept.",
    ),
    actions: {
      async Remove() {
        await call("DELETE", `${path}/members/${id}`);
        done(`Removed ${id} ${kind}.`);
      },
    },
  });
}
