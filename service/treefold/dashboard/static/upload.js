// Upload a dropped or chosen file. If it cannot be read, offer the options that may settle it.

import { addressOf, UNREACHABLE, attempt, leave, onSubmit, problemIn, request, valuesIn, Verbatim } from "./api.js";

const form = document.getElementById("upload");

function send(file, options, onProgress) {
  const body = new FormData();
  for (const [name, value] of Object.entries(options)) {
    if (value !== null) body.append(name, value instanceof Verbatim ? JSON.parse(value.text) : value);
  }
  body.append("file", file);
  // Only XMLHttpRequest tells how far an upload has come.
  return new Promise((resolve, reject) => {
    const sending = new XMLHttpRequest();
    sending.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    sending.onerror = () => reject(new Error(UNREACHABLE));
    sending.onload = () =>
      sending.status === 201
        ? resolve(JSON.parse(sending.responseText))
        : reject(problemIn(sending.status, sending.responseText));
    sending.open("POST", addressOf("/v1/datasets"));
    sending.send(body);
  });
}

function takeFiles() {
  const [zone, chooser, status, progress, retry] = [
    ".drop", "[type=file]", "[role=status]", "progress", "[data-retry]",
  ].map((selector) => form.querySelector(selector));
  const invitation = status.textContent;
  let file;

  async function upload() {
    progress.hidden = false;
    try {
      const dataset = await send(file, valuesIn(retry), (share) => {
        status.textContent = `${share < 1 ? "Sending" : "Reading"} ${file.name}…`;
        if (share < 1) progress.value = share;
        else progress.removeAttribute("value");
      });
      await leave(`/ui/datasets/${dataset.id}`);
    } finally {
      status.textContent = invitation;
      progress.hidden = true;
      retry.hidden = false;
    }
  }

  function start(chosen) {
    if (!chosen || !progress.hidden) return;
    file = chosen;
    form.reset();
    retry.hidden = true;
    attempt(form, upload);
  }

  onSubmit(form, upload);
  chooser.addEventListener("change", () => start(chooser.files[0]));
  // The whole page takes a drop, since a near miss would make the browser open the file.
  for (const name of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(name, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", name === "dragover");
      if (name === "drop") start(event.dataTransfer.files[0]);
    });
  }
}

if (form) {
  takeFiles();
  const samples = document.querySelector(".samples");
  samples.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(samples, async () => leave((await request("POST", event.submitter.formAction)).url));
  });
}
