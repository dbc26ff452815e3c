// The frame around the pages: signing in, navigation, the theme and the daemon's status.

import { api, poll, session } from "./api.js";
import { el, empty, field, fill, icon, iconButton } from "./dom.js";
import { historyPage } from "./history.js";
import { livePage } from "./live.js";
import { peoplePage } from "./people.js";
import { referencePage } from "./reference.js";
import { reviewPage } from "./review.js";
import { sentence } from "./words.js";

const PAGES = {
  live: { title: "Live", symbol: "camera", open: livePage },
  people: { title: "People", symbol: "people", open: peoplePage },
  review: { title: "Review", symbol: "review", open: reviewPage },
  history: { title: "History", symbol: "history", open: historyPage },
  api: { title: "API", symbol: "code", open: referencePage },
};
const STATUS_MS = 1500;

let visit = new AbortController();
let frame = null;

const logo = () => el("img.logo", { src: "static/icon.svg", alt: "" });

function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "";
}

/** Switching back to the system's choice follows the system again. */
function switchTheme() {
  if (localStorage.getItem("theme")) localStorage.removeItem("theme");
  else localStorage.setItem("theme", matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark");
  applyTheme();
}

function signIn(problem) {
  visit.abort();
  [session.token, frame, document.title] = [null, null, "Sign in · crcstream"];
  const input = el("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*" });
  input.autocomplete = "current-password";
  const onsubmit = (event) => {
    event.preventDefault();
    const typed = input.value.trim();
    session.token = typed.includes("#token=") ? tokenIn(typed) : typed;
    route();
  };
  const advice = [
    "Run ",
    el("code", "crcstream console"),
    " where the daemon runs, and open the link that it prints.",
  ];
  const parts = [
    logo(),
    el("h1", "Sign in to crcstream"),
    el("p.muted", advice),
    field("Or paste the token", input),
  ];
  const form = el(
    "form.card",
    { onsubmit },
    parts,
    el("p.problem", { role: "alert" }, problem),
    el("button.primary", "Sign in"),
  );
  fill(document.body, el("main.signin", form));
  input.focus();
}

const tokenIn = (link) => new URLSearchParams(link.split("#")[1].replaceAll("+", "%2B")).get("token");

function makeFrame() {
  const links = Object.entries(PAGES).map(([key, page]) =>
    el("a", { href: `#/${key}` }, icon(page.symbol), page.title),
  );
  const tools = [
    iconButton("theme", "Switch light and dark", switchTheme),
    iconButton("exit", "Sign out", () => signIn()),
  ];
  const bar = el("header.bar", el("span.brand", logo(), "crcstream"), el("nav", links), el(".tools", tools));
  const [banner, main] = [el("p.banner", { role: "alert" }), el("main", { tabIndex: -1 })];
  fill(document.body, bar, banner, main, el(".toasts", { role: "status" }));
  return { links, banner, main };
}

/** Polls the status for one page, which can ask to hear all of it or only that the gallery has changed. */
function watchStatus(banner, signal) {
  const listeners = [];
  async function step() {
    try {
      const status = await api("api/status", { signal });
      banner.textContent = sentence(status.gallery.error ?? status.workers.find((w) => w.error)?.error ?? "");
      banner.classList.remove("lost");
      for (const listener of listeners) await listener(status);
    } catch (error) {
      if (error.status === undefined) throw error;
      banner.textContent = `${sentence(error.message)}. Trying again…`;
      banner.classList.add("lost");
      throw error;
    }
  }
  poll(step, STATUS_MS, signal);
  let generation;
  return {
    onStatus: (listener) => listeners.push(listener),
    onGallery(load) {
      listeners.push(async ({ gallery }) => {
        if (gallery.generation !== (generation ??= gallery.generation)) await load();
        generation = gallery.generation;
      });
      return load();
    },
  };
}

async function route() {
  if (location.hash.startsWith("#token=")) {
    session.token = tokenIn(location.hash);
    history.replaceState(null, "", location.pathname); // out of the address bar and the history
  }
  if (!session.token) return signIn();
  visit.abort();
  const { signal } = (visit = new AbortController());
  document.querySelector("dialog")?.close();
  const [, asked, rest = ""] = location.hash.split("/");
  const key = Object.hasOwn(PAGES, asked) ? asked : location.pathname.endsWith("/docs") ? "api" : "live";
  const { links, banner, main } = (frame ??= makeFrame());
  for (const link of links) link.ariaCurrent = link.hash === `#/${key}` ? "page" : null;
  document.title = `${PAGES[key].title} · crcstream`;
  const root = el("");
  fill(main, root).focus({ preventScroll: true });
  scrollTo(0, 0);
  try {
    await PAGES[key].open(root, { signal, rest, ...watchStatus(banner, signal) });
  } catch (error) {
    if (!signal.aborted) fill(root, empty("alert", "This page cannot be shown", sentence(error.message)));
  }
}

addEventListener("hashchange", route);
addEventListener("refused", () => frame && signIn("That token is not this daemon's."));
// A photo dropped beside its target would otherwise replace the console.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
applyTheme();
route();
