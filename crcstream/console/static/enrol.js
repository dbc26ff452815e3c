// The dialogs that add faces to the gallery: from photos, and from a face that the daemon shows.

import { outcomesOf } from "./api.js";
import { dialog, nameField, toast } from "./dialog.js";
import { button, el, fill, icon } from "./dom.js";
import { badge, count, name, sentence } from "./words.js";

// Within the API's limits for one request.
const BATCH_FILES = 100;
const BATCH_BYTES = 60e6;

/** Calls `take` with the files dropped on `node`. */
export function acceptDrops(node, take) {
  node.ondragover = (event) => {
    event.preventDefault();
    node.classList.add("dropping");
  };
  node.ondragleave = () => node.classList.remove("dropping");
  node.ondrop = (event) => {
    event.preventDefault();
    node.classList.remove("dropping");
    if (event.dataTransfer.files.length) take([...event.dataTransfer.files]);
  };
  return node;
}

function* batches(files) {
  let [batch, bytes] = [[], 0];
  for (const file of files) {
    if (batch.length === BATCH_FILES || bytes + file.size > BATCH_BYTES) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(file);
    bytes += file.size;
  }
  if (batch.length) yield batch;
}

async function send(who, files, force) {
  const outcomes = new Map(files.map((file) => [file, { reason: `larger than ${BATCH_BYTES / 1e6} MB` }]));
  for (const batch of batches(files.filter((file) => file.size <= BATCH_BYTES))) {
    const body = new FormData();
    body.append("name", who);
    for (const file of batch) body.append("photo", file);
    const answers = await outcomesOf("api/people", { body, query: { force } });
    batch.forEach((file, i) => outcomes.set(file, answers[i]));
  }
  return outcomes;
}

function photoRow(file, outcome) {
  const row = el("li");
  const show = ({ name: who, added, reason, held_back: heldBack } = {}) => {
    const force = async () => show((await send(who, [file], true).catch(failed)).get(file));
    const failed = (error) => new Map([[file, { reason: error.message }]]);
    const look = added ? ["good", "check"] : reason ? ["warn", "alert"] : ["plain", "upload"];
    const verdict = added ? "Added" : reason ? `${heldBack ? "Held back" : "Skipped"}: ${reason}` : "Ready";
    const text = el(".grow", el("b", name(file.name)), el("small", verdict));
    return fill(row, badge(...look), text, heldBack && button(".small", force, "Add anyway"));
  };
  return show(outcome);
}

export function addPhotos(person, dropped = []) {
  const who = nameField("Name");
  const list = el("ul.rows", { "aria-live": "polite" });
  let files = [];
  const choose = (more) =>
    fill(
      list,
      (files = [...files, ...more]).map((file) => photoRow(file)),
    );
  const chooser = el("input.unseen", { type: "file", multiple: true, accept: "image/*,.heic,.heif" });
  chooser.onchange = () => {
    choose([...chooser.files]);
    chooser.value = "";
  };
  const hint = el(
    "small",
    "Five or so, from different angles and in different light. Ask for their consent first.",
  );
  const zone = el(
    "label.dropzone",
    icon("upload"),
    el("b", "Drop photos here, or choose them"),
    hint,
    chooser,
  );
  choose(dropped);
  return dialog({
    title: person ? ["Add photos of ", name(person.name)] : "Add a person",
    body: [!person && who.node, acceptDrops(zone, choose), list],
    action: "Add",
    async submit({ close }) {
      if (!files.length && list.children.length) return true; // they have all been sent
      if (!files.length) throw new Error("choose at least one photo");
      const outcomes = await send(person?.name ?? who.input.value, files, false);
      fill(
        list,
        [...outcomes].map(([file, outcome]) => photoRow(file, outcome)),
      );
      [files, close.textContent] = [[], "Done"];
      close.focus();
      return false;
    },
  });
}

/** Asks who one face is. `enrol(name, force)` gives the outcomes; a face held back may be added anyway. */
export function nameFace({ body, suggestion, action, enrol }) {
  const who = nameField("Name", suggestion ?? "");
  let doubted = null;
  const closed = dialog({
    title: "Who is this?",
    body: [body, who.node],
    action,
    async submit({ confirm }) {
      const [outcome] = await enrol(who.input.value, doubted === who.input.value);
      doubted = outcome.held_back ? who.input.value : null;
      confirm.textContent = doubted ? "Add anyway" : action;
      who.input.oninput = () => (confirm.textContent = doubted === who.input.value ? "Add anyway" : action);
      if (outcome.duplicate) return toast(sentence(outcome.reason));
      if (!outcome.added) throw new Error(`not added: ${outcome.reason}`);
      toast(`Added ${count(outcome.added, "sample")} for `, name(outcome.name));
    },
  });
  who.input.select();
  return closed;
}
