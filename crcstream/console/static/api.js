// Calls the HTTP API with the token, which this origin's own storage keeps.

import { el } from "./dom.js";

export const session = {
  get token() {
    return localStorage.getItem("token");
  },
  set token(value) {
    if (value) localStorage.setItem("token", value);
    else localStorage.removeItem("token");
  },
};

export class ApiError extends Error {
  constructor(status, body) {
    super(body.detail ?? `the daemon answered HTTP ${status}`);
    Object.assign(this, { status, body });
  }
}

export async function request(path, { method, query = {}, json, body, signal } = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const headers = { Authorization: `Bearer ${session.token}` };
  if (json) [body, headers["Content-Type"]] = [JSON.stringify(json), "application/json"];
  let response;
  try {
    const url = given.length ? `${path}?${new URLSearchParams(given)}` : path;
    response = await fetch(url, { method: method ?? (body ? "POST" : "GET"), headers, body, signal });
  } catch (error) {
    throw signal?.aborted ? error : new ApiError(0, { detail: "the daemon cannot be reached" });
  }
  if (response.status === 401) dispatchEvent(new Event("refused"));
  if (!response.ok) throw new ApiError(response.status, await response.json().catch(() => ({})));
  return response;
}

export async function api(path, options) {
  const response = await request(path, options);
  return response.status === 204 ? null : response.json();
}

/** The outcomes of an enrolment, which come with an error status when no photo was usable. */
export async function outcomesOf(path, options) {
  try {
    return (await api(path, options)).outcomes;
  } catch (error) {
    if (error.body?.outcomes) return error.body.outcomes;
    throw error;
  }
}

/** An `<img src>` cannot carry the token, so the picture is fetched, once it scrolls into view. */
export function picture(path, alt, query) {
  const image = el("img.face", { alt, onload: () => URL.revokeObjectURL(image.src) });
  const watch = new IntersectionObserver(async (entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    watch.disconnect();
    const response = await request(path, { query }).catch(() => null);
    if (response) image.src = URL.createObjectURL(await response.blob());
  });
  watch.observe(image);
  return image;
}

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Runs `step` again and again, never twice at once, and not at all while the tab is hidden. */
export async function poll(step, ms, signal) {
  while (!signal.aborted) {
    const started = performance.now();
    try {
      if (!document.hidden) await step();
    } catch (error) {
      if (!(error instanceof ApiError || signal.aborted)) throw error;
      await sleep(1000);
    }
    await sleep(Math.max(20, ms - (performance.now() - started)));
  }
}

/** Hands on each live event until the stream ends. `EventSource` cannot carry the token either. */
export async function stream(after, hear, signal) {
  const response = await request("api/events/stream", { query: { after }, signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) return;
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data: ")) hear(JSON.parse(line.slice(6)));
  }
}
