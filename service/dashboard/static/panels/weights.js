// Members' weights over time, as stacked bands.

import { percent, roundPercent } from "../format.js";

const BANDS = 10;

/** A policy's members have roles such as "add_per_chunk1/2". They come and go, so they share one band. */
const bandOf = (role) => role.split("/")[0];

function bandName(band, { ensemble, members, events }) {
  const kind =
    members.find(({ id }) => id === band)?.kind ?? events.find(({ member }) => member === band)?.member_kind;
  if (kind) return `${band} ${kind}`;
  const [, policy, serial] = band.match(/^(.*?)(\d*)$/);
  const made = ensemble.policies.filter((spec) => spec.kind === policy)[serial - 1]?.params.member?.kind;
  return made ? `${made} (${policy} ${serial})` : band;
}

/** `smooth` averages neighbouring values, as is done to the error. */
export function weightFigure(points, smooth, view) {
  const shares = new Map();
  points.forEach(({ weights = {} }, at) => {
    const total = Object.values(weights).reduce((sum, weight) => sum + Math.abs(weight), 0);
    for (const [role, weight] of Object.entries(weights)) {
      if (!shares.has(bandOf(role)))
        shares.set(
          bandOf(role),
          points.map((point) => (point.weights ? 0 : null)),
        );
      shares.get(bandOf(role))[at] += Math.abs(weight) / (total || 1);
    }
  });
  // The mean keeps the bands steady, and the latest share lets a newcomer in.
  const standing = (values) =>
    values.reduce((sum, value) => sum + value, 0) / values.length + values.findLast(Number.isFinite);
  const ranked = [...shares.keys()].sort((a, b) => standing(shares.get(b)) - standing(shares.get(a)));
  const rest = ranked.length > BANDS ? ranked.slice(BANDS - 1) : [];
  const add = (a, b) => a.map((value, at) => (b[at] == null ? null : value + b[at]));
  const bands = [...shares]
    .filter(([band]) => !rest.includes(band))
    .map(([band, values], at) => ({
      label: bandName(band, view),
      colour: `member-${at}`,
      own: smooth(values),
    }));
  if (rest.length) {
    bands.push({
      label: `${rest.length} others`,
      colour: "others",
      own: smooth(rest.map((band) => shares.get(band)).reduce(add)),
    });
  }

  // Each band is filled down to zero, so the tallest is drawn first.
  let top = points.map(() => 0);
  const series = bands.toReversed().map(({ own, ...band }) => {
    top = add(top, own);
    return { ...band, shape: "box", values: top, text: (at) => percent(own[at]) };
  });
  return { height: 170, range: [0, 1], tick: roundPercent, series: series.reverse() };
}
