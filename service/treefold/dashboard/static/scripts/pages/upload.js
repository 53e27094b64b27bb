// Upload dropped or chosen files in turn. If one cannot be read, offer the options that may settle it.

import { attempt, leave, request } from "../api.js";
import { driveForm } from "../form.js";
import { onChoice, sendTable } from "../sending.js";

const form = document.getElementById("upload");

/**
 * A copy of what the file holds now. Once it has been saved again, Chromium refuses to read it, and
 * Firefox would send it cut to its old length.
 */
async function readAgain(file) {
  try {
    return new File([await new Response(file.stream()).blob()], file.name);
  } catch {
    throw new Error(`${file.name} has changed, so the browser needs you to drop or choose it again. These settings will stay.`);
  }
}

function takeFiles() {
  const [zone, chooser, status, bar, retry, note] = [
    ".drop", "[type=file]", "[role=status]", "progress", "[data-retry]", "#queue",
  ].map((selector) => form.querySelector(selector));
  const [waiting, added] = [[], []];
  let [refused, isSending] = [null, false];
  const settings = driveForm(form, { submit: async () => sendInTurn(refused, await readAgain(refused)) });
  const clearSettings = () => settings.update((asked) => (asked.body = {}));

  function showQueue() {
    const listed = (title, items) => (items.length ? `${title}: ${items.map((each) => each.name).join(", ")}. ` : "");
    note.textContent = listed("Added", added) + listed("Waiting", waiting);
    note.hidden = !note.textContent;
  }

  async function sendInTurn(file, content = file) {
    [refused, isSending, retry.hidden] = [null, true, true];
    for (; file; content = file = waiting.shift()) {
      showQueue();
      try {
        added.push(await sendTable(content, settings.request.body, status, bar));
      } catch (error) {
        [refused, isSending, retry.hidden] = [file, false, false];
        retry.querySelector("h2").textContent = `${file.name} was not added`;
        throw error;
      }
      clearSettings();
    }
    if (added.length) await leave(added.length === 1 ? `/ui/datasets/${added[0].id}` : "/ui/datasets");
    isSending = false;
  }

  /** In place of the refused file, if there is one. Its settings stay only for a file of its name. */
  function start(file) {
    if (file?.name !== refused?.name) clearSettings();
    attempt(form, () => sendInTurn(file));
  }

  function take(files) {
    waiting.push(...(isSending ? files : files.slice(1)));
    if (isSending) showQueue();
    else if (files.length) start(files[0]);
  }

  onChoice(chooser, take);
  document.getElementById("skip").addEventListener("click", () => start(waiting.shift()));
  // The whole page takes a drop, since a near miss would make the browser open the file.
  for (const name of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(name, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", name === "dragover");
      if (name === "drop") take([...event.dataTransfer.files]);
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
