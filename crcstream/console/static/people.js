// The People page, and one person's.

import { api, picture } from "./api.js";
import { dialog, nameField, toast } from "./dialog.js";
import { button, el, empty, fill, heading, icon, iconButton, reconcile } from "./dom.js";
import { acceptDrops, addPhotos } from "./enrol.js";
import { count, name } from "./words.js";

const SHOWN = 200;

const samplePicture = (person, index, alt) => picture(`api/people/${person.id}/samples/${index}`, alt);

function personCard(person) {
  const caption = el(".caption", el("b", name(person.name)), el("small", count(person.samples, "sample")));
  return el(
    "li",
    el("a.card.tile", { href: `#/people/${person.id}` }, samplePicture(person, 0, ""), caption),
  );
}

export async function peoplePage(root, context) {
  if (context.rest) return personPage(root, context);
  const [grid, note, summary] = [el("ul.tiles"), el(""), el("span")];
  const search = el("input", {
    type: "search",
    placeholder: "Search",
    "aria-label": "Search",
    oninput: show,
  });
  const add = (files) => addPhotos(null, files).then(load);
  let people = [];
  function show() {
    const found = people.filter((person) => person.name.toLowerCase().includes(search.value.toLowerCase()));
    reconcile(grid, found.slice(0, SHOWN), (person) => person.id + person.revision + person.name, personCard);
    summary.textContent = `${count(people.length, "person", "people")} enrolled. Drop photos here to add someone.`;
    fill(
      note,
      !people.length &&
        empty("people", "Nobody is enrolled yet", "Add a person from a few clear photos of them."),
      people.length > 0 && !found.length && empty("people", "Nobody matches", "Try a part of the name."),
      found.length > SHOWN && el("p.muted.more", `${found.length - SHOWN} more; search to find them.`),
    );
  }
  async function load() {
    people = await api("api/people", context);
    show();
  }
  const header = heading(
    "People",
    summary,
    search,
    button(".primary", () => add(), icon("plus"), "Add a person"),
  );
  fill(root, acceptDrops(el(".sheet", header, grid, note), add));
  await context.onGallery(load);
}

function rename(person) {
  const who = nameField("New name", person.name, false);
  const submit = () => api(`api/people/${person.id}`, { method: "PATCH", json: { name: who.input.value } });
  const closed = dialog({ title: ["Rename ", name(person.name)], body: who.node, action: "Rename", submit });
  who.input.select();
  return closed;
}

function erase(person) {
  return dialog({
    title: ["Erase ", name(person.name), "?"],
    body: el(
      "p.muted",
      "Their samples and features are erased, and their name leaves the history. This cannot be undone.",
    ),
    action: "Erase",
    kind: ".danger",
    async submit() {
      await api(`api/people/${person.id}`, { method: "DELETE" });
      toast("Erased ", name(person.name));
      location.hash = "#/people";
    },
  });
}

function eraseSample(person, { index }) {
  const query = { revision: person.revision };
  return dialog({
    title: "Delete this sample?",
    body: samplePicture(person, index, "The sample"),
    action: "Delete",
    kind: ".danger",
    submit: () => api(`api/people/${person.id}/samples/${index}`, { method: "DELETE", query }),
  });
}

async function personPage(root, context) {
  const path = `api/people/${encodeURIComponent(context.rest)}`;
  const add = (person, files) => addPhotos(person, files).then(load);
  const tile = (person, sample) => {
    const remove = iconButton("bin", `Delete sample ${sample.index + 1}`, () =>
      eraseSample(person, sample).then(load),
    );
    const caption = el(".caption", el("small.grow", { title: sample.origin }, name(sample.origin)), remove);
    return el(
      "li.card.tile.sample",
      samplePicture(person, sample.index, `Sample ${sample.index + 1}`),
      caption,
    );
  };
  const sheet = ([person, samples]) => {
    const tiles = (excluded) =>
      el(
        "ul.tiles",
        samples.filter((s) => s.excluded === excluded).map((s) => tile(person, s)),
      );
    const header = heading(
      name(person.name),
      `${count(person.samples, "sample")}. Drop photos here to add more.`,
      button(".primary", () => add(person), icon("plus"), "Add photos"),
      button("", () => rename(person).then(load), "Rename"),
      el("a.button", { href: `#/history/${person.id}` }, "History"),
      button(".wary", () => erase(person), "Erase"),
    );
    const note = el("p.muted", "A face closer to one of these than to their samples never gets their name.");
    const others =
      person.exclusions > 0 && el("section.others", el("h2", "Not this person"), note, tiles(true));
    const back = el("a.back", { href: "#/people" }, icon("back"), "People");
    return acceptDrops(el(".sheet", back, header, tiles(false), others), (files) => add(person, files));
  };
  async function load() {
    try {
      const found = await Promise.all([api(path, context), api(`${path}/samples`, context)]);
      reconcile(root, [found], ([person]) => person.revision + person.name, sheet);
    } catch (error) {
      if (error.status !== 404) throw error;
      location.replace("#/people");
    }
  }
  await context.onGallery(load);
}
