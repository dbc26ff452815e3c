// The Review page: recent faces that got no name, or only just got one.

import { api, outcomesOf, picture, poll, request } from "./api.js";
import { dialog, toast } from "./dialog.js";
import { button, el, empty, fill, heading, iconButton, reconcile } from "./dom.js";
import { nameFace } from "./enrol.js";
import { REASONS, moment, name, sentence } from "./words.js";

const cropOf = (visit) => picture(`api/review/${visit.id}/crop`, "The face");

function confirm(visit) {
  return nameFace({
    body: cropOf(visit),
    suggestion: visit.identity,
    action: "Add sample",
    enrol: (who, force) =>
      outcomesOf(`api/review/${visit.id}/confirm`, { json: { name: who }, query: { force } }),
  });
}

function deny(visit, who) {
  return dialog({
    title: ["This is not ", name(who)],
    body: [
      cropOf(visit),
      el("p.muted", "The picture is kept with them, so that this face never gets their name."),
    ],
    action: "Keep as an example",
    async submit() {
      await api(`api/review/${visit.id}/deny`, { json: { name: who } });
      toast("Noted: that was not ", name(who));
    },
  });
}

async function explain(visit) {
  const frame = el(".explanation", el("p.muted", { role: "status" }, "Drawing…"));
  const closed = dialog({ title: "Why this verdict", body: frame, wide: true });
  try {
    const src = URL.createObjectURL(await (await request(`api/review/${visit.id}/explain`)).blob());
    fill(frame, el("img", { src, alt: "How the face compares with the closest people" }));
    closed.then(() => URL.revokeObjectURL(src));
  } catch (error) {
    fill(frame, el("p.problem", sentence(error.message)));
  }
}

function visitCard(visit, load) {
  const closest = visit.identity ?? visit.closest;
  const dismiss = () => api(`api/review/${visit.id}`, { method: "DELETE" }).then(load, load);
  const verdict = visit.identity
    ? el("span.pill.good", "Named narrowly")
    : el("span.pill.warn", REASONS[visit.reason] ?? "Erased person");
  const likeness = closest && el("p", visit.identity ? "As " : "Closest: ", el("b", name(closest)));
  const where = el("small", name(visit.camera), " · ", moment(visit.time));
  const facts = el(
    ".grow",
    verdict,
    likeness,
    closest && el("small", `Score ${visit.score.toFixed(2)}`),
    where,
  );
  const actions = el(
    ".actions",
    button(".primary.small", () => confirm(visit).then(load), "This is…"),
    closest && button(".small", () => deny(visit, closest).then(load), "Not this person"),
    closest && button(".small", () => explain(visit), "Explain"),
  );
  return el(
    "li.card.visit",
    el(".facts", cropOf(visit), facts, iconButton("cross", "Dismiss", dismiss)),
    actions,
  );
}

export function reviewPage(root, { signal }) {
  const [grid, note] = [el("ul.visits"), el("")];
  const nothing = empty(
    "review",
    "Nothing to review",
    "Faces that get no name, or only just get one, appear here.",
  );
  async function load() {
    const visits = await api("api/review", { signal });
    const keyOf = (visit) => JSON.stringify([visit.id, visit.identity, visit.closest]);
    reconcile(grid, visits, keyOf, (visit) => visitCard(visit, load));
    fill(note, !visits.length && nothing);
  }
  const about =
    "Unknown and doubtful faces of the last hour. They are kept in memory only, unless you add one.";
  fill(root, heading("Review", about), grid, note);
  // A new card would move the one under the pointer just as it is clicked.
  poll(() => (grid.querySelector("li:hover") && matchMedia("(hover)").matches) || load(), 2000, signal);
}
