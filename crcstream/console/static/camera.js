// One camera's card: its picture, the faces in it, and its health.

import { api, outcomesOf, poll } from "./api.js";
import { el, fill, icon, reconcile } from "./dom.js";
import { nameFace } from "./enrol.js";
import { REASONS, count, name, sentence } from "./words.js";

const FRAME_MS = 100;
const TONES = { online: "good", offline: "bad", starting: "plain", ended: "plain" };

function capture(camera, face) {
  const advice =
    "They should face the camera and turn their head slowly for four seconds. Ask for their consent first.";
  return nameFace({
    body: el("p.muted", advice),
    suggestion: face.identity,
    action: "Capture",
    enrol: (who, force) =>
      outcomesOf("api/cameras/capture", { json: { name: who, camera, track: face.track, force } }),
  });
}

function place(box, face, preview, camera) {
  const [x, y, width, height] = face.box.map(
    (side, i) => (100 * side) / (i % 2 ? preview.height : preview.width),
  );
  Object.assign(box.style, { left: `${x}%`, top: `${y}%`, width: `${width}%`, height: `${height}%` });
  box.className = `box ${face.identity ? "named" : face.reason ? "rejected" : ""} ${y < 10 ? "high" : ""}`;
  const label = face.identity ?? REASONS[face.reason] ?? "";
  if (box.textContent !== label) box.firstChild.textContent = label;
  box.disabled = face.track == null;
  box.ariaLabel = `${label || "A face"}: add to a person`;
  box.onclick = () => capture(camera, face);
}

/** The card has `update(status)`, and asks for pictures only while it is on screen. */
export function cameraCard(camera, signal) {
  const image = el("img", { alt: `The view of ${camera}` });
  const [boxes, veil, state, health] = [el(".boxes"), el(".veil"), el("span"), el("span.muted.health")];
  const view = el(".view", image, boxes, veil);
  const card = el("section.card.camera", view, el("footer", el("h2", name(camera)), state, health));
  let [online, visible, frame] = [false, false, null];
  new IntersectionObserver((entries) => (visible = entries.at(-1).isIntersecting)).observe(card);

  async function draw() {
    if (!online || !visible || !card.isConnected) return;
    const width = Math.min(1920, Math.max(160, Math.round(view.clientWidth * devicePixelRatio)));
    const preview = await api("api/cameras/preview", { query: { camera, width }, signal });
    if (preview.frame !== frame) image.src = `data:image/jpeg;base64,${preview.jpeg}`;
    [frame, veil.hidden] = [preview.frame, online];
    view.style.setProperty("--shape", preview.width / preview.height);
    let undecided = 0;
    const keyOf = (face) => face.track ?? `new ${undecided++}`;
    const made = reconcile(boxes, preview.faces, keyOf, () => el("button", { type: "button" }, el("bdi")));
    made.forEach((box, i) => place(box, preview.faces[i], preview, camera));
  }
  poll(draw, FRAME_MS, signal);

  card.update = (status) => {
    online = status.state === "online";
    state.className = `pill ${TONES[status.state]}`;
    state.textContent = sentence(status.state);
    const dropped = status.dropped_faces ? [`${count(status.dropped_faces, "face")} dropped`] : [];
    const latency = status.latency_ms == null ? [] : [`${Math.round(status.latency_ms)} ms to a verdict`];
    const facts = [
      `${status.width}×${status.height}`,
      `${Math.round(status.fps)} fps`,
      ...latency,
      ...dropped,
    ];
    health.textContent = online ? facts.join(" · ") : status.source;
    if (online) return;
    const waiting = status.state === "ended" ? "The video has ended" : "Waiting for a picture";
    fill(veil, icon("camera"), el("p", status.detail ? sentence(status.detail) : waiting)).hidden = false;
    fill(boxes);
  };
  return card;
}
