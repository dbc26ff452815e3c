// The Live page: the cameras, the running list of events and, on a first run, what to do next.

import { api, poll, stream } from "./api.js";
import { cameraCard } from "./camera.js";
import { button, el, fill, heading, icon, reconcile } from "./dom.js";
import { addPhotos } from "./enrol.js";
import { count, describe, moment, name } from "./words.js";

const SHOWN = 40;

function eventRow(event) {
  const [symbol, who, what] = describe(event);
  const score = event.type === "identified" && ` · ${event.score.toFixed(2)}`;
  const detail = el("small", name(event.camera), what && ` · ${what}`, score);
  return el("li", symbol, el(".grow", el("b", who), detail), moment(event.time));
}

function step(done, number, title, ...body) {
  const mark = el(`span.badge.${done ? "good" : "plain"}`, done ? icon("check") : number);
  return el("li", mark, el(".grow", el("h3", title), !done && body));
}

function firstSteps(hasPeople, hasCameras) {
  const people = [
    el(
      "p.muted",
      "A few clear photos of each are enough. With a camera on, you can also click a face in it.",
    ),
    button(".primary", () => addPhotos(), icon("plus"), "Add a person"),
  ];
  const cameras = [
    el("p.muted", "Start the daemon with a webcam, a network camera or a video file:"),
    el("pre", "crcstream serve --source 0\ncrcstream serve --source door=rtsp://USER:PASSWORD@HOST/PATH"),
    el("p.muted", "No camera at hand? ", el("code", "crcstream demo --keep-running"), " brings its own."),
  ];
  const steps = [
    step(hasPeople, "1", "Enrol the people to name", people),
    step(hasCameras, "2", "Connect a camera", cameras),
  ];
  return el("section.card.steps", el("h2", "Get started"), el("ol", steps));
}

/** The list has `reload()`, for when a name in it may have changed or been erased. */
function eventList(signal) {
  const list = el("ul.rows", { tabIndex: 0, "aria-label": "Recent events" });
  let [events, listening] = [[], new AbortController()];
  const show = (more) =>
    reconcile(list, (events = more.slice(0, SHOWN)), (e) => `${e.seq} ${e.identity}`, eventRow);
  async function listen() {
    const until = AbortSignal.any([signal, (listening = new AbortController()).signal]);
    const past = await api("api/events", { query: { limit: SHOWN }, signal }).catch((error) => {
      if (error.status !== 409) throw error;
      return null; // there is no journal
    });
    show(past?.reverse() ?? []);
    await stream(past && (past[0]?.seq ?? 0), (event) => show([event, ...events]), until).catch(() => {});
  }
  poll(listen, 500, signal);
  list.reload = () => listening.abort();
  // A browser allows one host only six connections, which hidden tabs must not use up.
  document.addEventListener("visibilitychange", list.reload, { signal });
  return list;
}

export function livePage(root, { signal, onStatus }) {
  const [steps, cameras, summary, list] = [el(""), el(".cameras"), el("span"), eventList(signal)];
  const feed = el(
    "aside.card.feed",
    el("header", el("h2", "Events"), el("a", { href: "#/history" }, "History")),
    list,
  );
  fill(root, heading("Live", summary), el(".live", el(".stack", steps, cameras), feed));
  let generation;
  onStatus(({ gallery, cameras: known }) => {
    const online = known.filter((camera) => camera.state === "online").length;
    const people = count(gallery.people, "person", "people");
    const watching = known.length ? `${online} of ${count(known.length, "camera")} online` : "No cameras";
    summary.textContent = `${watching}, ${people} enrolled.`;
    if (online) summary.append(" Click a face to enrol it.");
    const has = [gallery.people > 0, known.length > 0];
    reconcile(steps, has.every(Boolean) ? [] : [has], String, () => firstSteps(...has));
    const cards = reconcile(
      cameras,
      known,
      (camera) => camera.name,
      (camera) => cameraCard(camera.name, signal),
    );
    cards.forEach((card, i) => card.update(known[i]));
    if (gallery.generation !== (generation ??= gallery.generation)) list.reload();
    generation = gallery.generation;
  });
}
