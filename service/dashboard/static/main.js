// Shows the page that the address names, and takes files that are dropped on it.

import { fill } from "./dom.js";
import { openFile } from "./forms/file.js";
import { ensemblePage } from "./pages/ensemble.js";
import { listPage } from "./pages/list.js";
import { poll } from "./poll.js";

const main = document.querySelector("main");
const shownName = () => location.hash.slice("#/".length);
let leaving;

function route(event) {
  leaving?.abort();
  leaving = new AbortController();
  const name = shownName();
  const page = name ? ensemblePage(name, leaving.signal) : listPage();
  document.title = name ? `${name} · driftline` : "driftline";
  fill(main, page.element);
  if (event) main.querySelector("h1").focus();
  poll(page.refresh, leaving.signal);
}

addEventListener("hashchange", route);
route();

addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dropping");
});
addEventListener("dragleave", () => document.body.classList.remove("dropping"));
addEventListener("drop", (event) => {
  const [file] = event.dataTransfer.files;
  document.body.classList.remove("dropping");
  if (!file) return;
  event.preventDefault();
  if (!document.querySelector("dialog")) openFile(file, shownName());
});
