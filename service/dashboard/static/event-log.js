// An ensemble's events, fetched once and then extended.

import { get } from "./api.js";

const KEPT = 10_000; // as many as the service keeps

export function eventLog(path) {
  let events = [];
  const since = async (after) => (await get(`${path}/events`, { after, limit: KEPT })).events;

  return async () => {
    const last = events.at(-1);
    const fresh = await since(last ? last.number - 1 : 0);
    // Taking a batch back rewrites the past, which shows in the last event that we hold.
    const rewritten = last && JSON.stringify(fresh[0]) !== JSON.stringify(last);
    events = rewritten ? await since(0) : [...events.slice(0, -1), ...fresh].slice(-KEPT);
    return events;
  };
}
