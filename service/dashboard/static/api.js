// Calls to the service. Paths are relative, so the page also works under a proxy's prefix.

import { askForKey, authorization } from "./key.js";

export const ensemblePath = (name) => `admin/ensembles/${encodeURIComponent(name)}`;

/** Gives the reply's JSON, or throws an Error with the service's own sentence and its `status`. */
export async function call(method, path, { query = {}, json, file } = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  const url = given.length ? `${path}?${new URLSearchParams(given)}` : path;
  const type = file ? "application/octet-stream" : "application/json";
  for (;;) {
    const key = authorization();
    const headers = { "Content-Type": type, ...(key && { Authorization: key }) };
    const reply = await fetch(url, { method, headers, body: file ?? JSON.stringify(json) }).catch(() => {
      throw new Error("The service does not answer.");
    });
    if (reply.ok) return reply.status === 204 ? null : reply.json();
    const problem = reply.headers.get("Content-Type") === "application/problem+json";
    const detail = problem
      ? (await reply.json()).detail
      : `The service answered with status ${reply.status}.`;
    if (reply.status !== 401 && !(reply.status === 403 && key)) {
      throw Object.assign(new Error(detail), { status: reply.status });
    }
    if (key === authorization())
      await askForKey(key && (reply.status === 401 ? "The key is wrong." : detail));
  }
}

export const get = (path, query) => call("GET", path, { query });

/** The items of a paged list, a page at a time. */
export async function* pages(path, list, limit) {
  for (let offset = 0, total = 1; offset < total; offset += limit) {
    const page = await get(path, { offset, limit });
    total = page.total;
    yield page[list];
  }
}

export async function allEnsembles() {
  const ensembles = [];
  for await (const page of pages("admin/ensembles", "ensembles", 10_000)) ensembles.push(...page);
  return ensembles;
}
