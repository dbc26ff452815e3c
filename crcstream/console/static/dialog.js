// Dialogs and passing notices.

import { api } from "./api.js";
import { button, el, field, fill } from "./dom.js";
import { sentence } from "./words.js";

export function toast(...message) {
  const note = el("p.toast", message);
  document.querySelector(".toasts")?.append(note);
  setTimeout(() => note.remove(), 5000);
}

/**
 * Opens a modal form, and resolves when it has closed. It stays open if `submit` throws, showing why,
 * or returns false. Without `submit` it only shows something.
 */
export function dialog({ title, body, action, submit, kind = ".primary", wide = false }) {
  const problem = el("p.problem", { role: "alert" });
  const confirm = submit && el(`button${kind}`, action);
  const close = button("", () => box.close(), submit ? "Cancel" : "Close");
  const form = el(
    "form",
    el("h2", { id: "dialog-title" }, title),
    body,
    problem,
    el(".actions", close, confirm),
  );
  const box = el(wide ? "dialog.wide" : "dialog", { "aria-labelledby": "dialog-title" }, form);
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (confirm.ariaBusy) return;
    [confirm.ariaBusy, problem.textContent] = ["true", ""];
    try {
      if ((await submit({ confirm, close })) !== false) box.close();
    } catch (error) {
      fill(problem, sentence(error.message));
    } finally {
      confirm.ariaBusy = null;
    }
  };
  document.body.append(box);
  box.showModal();
  return new Promise((resolve) => (box.onclose = () => resolve(box.remove())));
}

/** A box for a name, which suggests the people already enrolled. */
export function nameField(label, value = "", suggest = true) {
  const input = el("input", { value, required: true, maxLength: 128, autocomplete: "off", dir: "auto" });
  const choices = el("datalist", { id: "enrolled" });
  input.setAttribute("list", choices.id);
  if (suggest) {
    const offer = (people) =>
      fill(
        choices,
        people.slice(0, 2000).map(({ name }) => el("option", { value: name })),
      );
    api("api/people").then(offer, () => {});
  }
  return { input, node: el("", field(label, input), choices) };
}
