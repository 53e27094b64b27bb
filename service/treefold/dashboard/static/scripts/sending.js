// Send a file to become a dataset.

import { addressOf, problemIn, UNREACHABLE } from "./api.js";

/** Gives the dataset. `status` and `bar` show how far it has come. */
export function sendTable(file, options, status, bar) {
  const body = new FormData();
  for (const [name, value] of Object.entries(options)) if (value !== null) body.append(name, value);
  body.append("file", file);
  const idle = status.textContent;

  function show(share) {
    status.textContent = `${share < 1 ? "Sending" : "Reading"} ${file.name}…`;
    bar.hidden = false;
    if (share < 1) bar.value = share;
    else bar.removeAttribute("value");
  }

  show(0);
  // Only XMLHttpRequest tells how far an upload has come.
  return new Promise((resolve, reject) => {
    const sending = new XMLHttpRequest();
    sending.upload.onprogress = (event) => show(event.loaded / event.total);
    sending.onerror = () => reject(new Error(UNREACHABLE));
    sending.onload = () =>
      sending.status === 201
        ? resolve(JSON.parse(sending.responseText))
        : reject(problemIn(sending.status, sending.responseText));
    sending.open("POST", addressOf("/v1/datasets"));
    sending.send(body);
  }).finally(() => {
    status.textContent = idle;
    bar.hidden = true;
  });
}

/** Calls `take` with the files that are chosen, also if they are the same as the last time. */
export function onChoice(chooser, take) {
  chooser.addEventListener("change", () => {
    const files = [...chooser.files];
    chooser.value = "";
    if (files.length) take(files);
  });
}
