// Numbers, labels and times as people read them.

const formatter = (options) => {
  const { format } = new Intl.NumberFormat("en", options);
  return (value) => (value == null ? "–" : format(value));
};

export const whole = formatter({ maximumFractionDigits: 0 });
export const percent = formatter({ style: "percent", maximumFractionDigits: 1, minimumFractionDigits: 1 });
export const roundPercent = formatter({ style: "percent", maximumSignificantDigits: 3 });
export const precise = formatter({ maximumSignificantDigits: 12 });
const short = formatter({ maximumSignificantDigits: 4 });
const scientific = formatter({ notation: "scientific", maximumSignificantDigits: 4 });

export function number(value) {
  const size = Math.abs(value);
  return size >= 1e10 || (size > 0 && size < 1e-4)
    ? scientific(value)
    : size >= 1e4
      ? whole(value)
      : short(value);
}

const sixDigits = formatter({ maximumSignificantDigits: 6 });

/** For values that are compared with each other, such as 1,013.25 and its prediction. */
export const detailed = (value) =>
  Math.abs(value) >= 100 && Math.abs(value) < 1e6 ? sixDigits(value) : number(value);

export const count = (size, noun) => `${whole(size)} ${noun}${size === 1 ? "" : "s"}`;

/** A label's name as the API spells it in keys. */
export const labelName = (label) => (typeof label === "string" ? label : JSON.stringify(label));

export const clipped = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

/** A `ts` as the wall clock of its own zone showed it. */
export function moment(ts) {
  if (typeof ts !== "string") return `step ${precise(ts)}`;
  return ts.slice(0, 19).replace(/:00$/, "").replace("T00:00", "").replace("T", " ");
}

const smallPercent = formatter({ style: "percent", maximumSignificantDigits: 2 });
const rate = (share) => (share < 0.01 ? smallPercent(share) : percent(share));
export const errorFormat = (task) => (task === "classification" ? rate : number);
