// Keeps a page fresh: one refresh at a time, and none while the tab is hidden.

import { dismiss, notify } from "./notices.js";

const PAUSE_MS = 1500;
const REST = 4; // times a refresh's own duration, so that a busy service is asked less often

let wake = () => {};
let wanted = false;

/** Refresh as soon as the refresh under way, if any, has ended. */
export function refreshSoon() {
  wanted = true;
  wake();
}

document.addEventListener("visibilitychange", refreshSoon);

export async function poll(refresh, signal) {
  dismiss("poll");
  while (!signal.aborted) {
    const began = performance.now();
    wanted = false;
    try {
      if (!document.hidden) await refresh();
      if (!signal.aborted) dismiss("poll");
    } catch (error) {
      if (!signal.aborted) notify("poll", error.message, { style: "fault", action: null });
    }
    if (wanted || signal.aborted) continue;
    await new Promise((resolve) => {
      wake = resolve;
      setTimeout(resolve, Math.min(Math.max(PAUSE_MS, REST * (performance.now() - began)), 10_000));
    });
  }
}
