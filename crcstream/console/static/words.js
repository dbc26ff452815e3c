// How the daemon's values are put to people.

import { el, icon } from "./dom.js";

export const REASONS = {
  unknown: "Unknown",
  ambiguous: "Fits two people",
  low_quality: "Poor view",
  empty_gallery: "Nobody enrolled",
};

export const count = (number, noun, plural = `${noun}s`) => `${number} ${number === 1 ? noun : plural}`;

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** A name, isolated so that right-to-left letters cannot rearrange the words around it. */
export const name = (text) => el("bdi", text);

export function moment(iso, withDate = false) {
  const date = new Date(iso);
  const today = date.toDateString() === new Date().toDateString();
  const day = withDate || !today ? { month: "short", day: "numeric" } : {};
  const text = date.toLocaleString([], { ...day, hour: "numeric", minute: "2-digit", second: "2-digit" });
  return el("time", { dateTime: iso }, text);
}

export const badge = (tone, symbol) => el(`span.badge.${tone}`, icon(symbol));

/** An event's badge, who or what it is about, and what happened. */
export function describe(event) {
  const who = event.identity && name(event.identity);
  switch (event.type) {
    case "identified":
      return [badge("good", "check"), who ?? "Erased person", "identified"];
    case "rejected":
      return [badge("warn", "alert"), REASONS[event.reason] ?? "Unknown", "not named"];
    case "left":
      return [badge("plain", "away"), who ?? "Somebody", "left"];
    default:
      return [
        badge(event.state === "offline" ? "bad" : "plain", "camera"),
        `Camera ${event.state}`,
        event.detail,
      ];
  }
}
