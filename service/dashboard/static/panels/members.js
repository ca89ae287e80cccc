// The members, with what can be done to each.

import { bar, button, card, fill, h } from "../dom.js";
import { errorFormat, percent, whole } from "../format.js";
import { addMember, removeMember, retrainMember } from "../forms/member.js";
import { liveTable } from "../table.js";

const settings = (params) =>
  Object.entries(params)
    .map(([name, value]) => `${name}=${typeof value === "string" ? value : JSON.stringify(value)}`)
    .join(", ");

export function membersPanel(page) {
  const action = (text, run, member) =>
    Object.assign(
      button(text, () => run(page, member), "quiet"),
      { ariaLabel: `${text} ${member.id}` },
    );
  const columns = [
    {
      title: "Member",
      cell: ({ id, kind, params }) => [h("span.id", {}, id), kind, h("small.optional", {}, settings(params))],
    },
    { title: "Origin", cell: ({ origin }) => origin, style: "optional" },
    {
      title: "Status",
      cell: ({ status, failure }) => [
        h(`span.badge.${status}`, {}, status),
        failure && h("small", {}, failure),
      ],
    },
    {
      title: "Weight",
      cell: ({ weight }) => [bar(weight), h("span.share", {}, percent(weight))],
      style: "number",
    },
    { title: "Error", cell: ({ error }) => errorFormat(page.task)(error), style: "number.optional" },
    { title: "Trained on", cell: (member) => whole(member.trained_rows), style: "number.optional" },
    {
      title: "Actions",
      cell: (member) => [action("Retrain", retrainMember, member), action("Remove", removeMember, member)],
      style: "number",
    },
  ];
  const table = liveTable("List of members", columns, ({ id }) => id);
  const note = h("p.note");

  function show({ members, ensemble }) {
    fill(note, `Their answers are combined by the aggregator ${ensemble.aggregator.kind}.`);
    table.show(members);
  }

  return {
    element: card(
      "Members",
      note,
      button("Add a member", () => addMember(page)),
      table.element,
    ),
    show,
  };
}
