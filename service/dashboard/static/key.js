// The admin key, which is kept for this tab only.

import { openDialog } from "./dialog.js";
import { field, h } from "./dom.js";

const STORED = "driftline.key";
const forget = document.getElementById("forget-key");
let asking = null;

forget.hidden = !sessionStorage.getItem(STORED);
forget.onclick = () => {
  sessionStorage.removeItem(STORED);
  location.reload();
};

export function authorization() {
  const key = sessionStorage.getItem(STORED);
  // A header holds bytes, and the service compares those of UTF-8.
  return key && `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}`;
}

/** Resolves once the dialog has closed. All the calls that were refused share it. */
export function askForKey(fault) {
  asking ??= new Promise((resolve) => {
    const input = h("input", { type: "password", required: true, autocomplete: "current-password" });
    const dialog = openDialog({
      title: "This service needs a key",
      body: field("Admin key", input, "The value of DRIFTLINE_ADMIN_KEY. It is kept until this tab closes."),
      cancel: null,
      actions: {
        Continue() {
          sessionStorage.setItem(STORED, input.value.trim());
          forget.hidden = false;
        },
      },
    });
    dialog.say(fault);
    dialog.element.addEventListener("close", () => {
      asking = null;
      resolve();
    });
  });
  return asking;
}
