// The History page: the journal, filtered.

import { api } from "./api.js";
import { button, el, empty, field, fill, heading } from "./dom.js";
import { describe, moment, name, sentence } from "./words.js";

const PAGE = 100;
const TYPES = { identified: "Identified", rejected: "Not named", left: "Left", camera: "Camera" };

const select = (key, any, options) =>
  el(
    "select",
    { name: key },
    [["", any], ...options].map(([value, text]) => el("option", { value }, text)),
  );

function row(event) {
  const [symbol, who, what] = describe(event);
  const cells = [
    el("td.when", moment(event.time, true)),
    el("td.who", el("", symbol, el("b", who))),
    el("td.what", sentence(what ?? "")),
    el("td.where", name(event.camera)),
    el("td.number", event.track?.toString()),
    el("td.number", event.score?.toFixed(2)),
  ];
  return el("tr", cells);
}

export async function historyPage(root, { signal, rest }) {
  const [people, cameras] = await Promise.all([
    api("api/people", { signal }),
    api("api/cameras", { signal }),
  ]);
  const person = select(
    "person",
    "Anyone",
    people.map(({ id, name }) => [id, name]),
  );
  person.value = rest;
  const filters = el(
    "form.filters",
    { onchange: () => load(), onsubmit: (event) => event.preventDefault() },
    field("Person", person),
    field(
      "Camera",
      select(
        "camera",
        "Any camera",
        cameras.map(({ name }) => [name, name]),
      ),
    ),
    field("Event", select("type", "Any event", Object.entries(TYPES))),
    field("From", el("input", { name: "since", type: "datetime-local" })),
    field("Until", el("input", { name: "until", type: "datetime-local" })),
  );
  const titles = ["Time", "Who", "Event", "Camera", "Track", "Score"];
  const head = el(
    "tr",
    titles.map((title, i) => el(i > 3 ? "th.number" : "th", { scope: "col" }, title)),
  );
  const [rows, foot] = [el("tbody"), el(".more")];
  const table = el(".card", el("table", el("thead", head), rows));
  let latest = 0;

  async function load(before) {
    const [query, turn] = [{ ...Object.fromEntries(new FormData(filters)), before, limit: PAGE }, ++latest];
    // The browser's time zone need not be the daemon's.
    for (const key of ["since", "until"]) query[key] &&= new Date(query[key]).toISOString();
    const { events = [], error } = await api("api/events", { query, signal }).then(
      (found) => ({ events: found.reverse() }),
      (failure) => ({ error: failure }),
    );
    if (turn !== latest) return;
    if (!before) fill(rows);
    rows.append(...events.map(row));
    table.hidden = !rows.children.length;
    const why = error ? sentence(error.message) : "Nothing in the journal matches these filters.";
    const older = events.length === PAGE && button("", () => load(events.at(-1).seq), "Show older");
    fill(foot, error || table.hidden ? empty("history", "No events", why) : older);
  }
  fill(
    root,
    heading(
      "History",
      "Newest first.",
      button("", () => load(), "Refresh"),
    ),
    filters,
    table,
    foot,
  );
  await load();
}
