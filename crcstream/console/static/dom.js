// Builds elements. Strings only ever become text nodes, so no name can be taken for markup.

/** `el("a.quiet", { href }, "text")`. Keys with a dash are attributes, and the rest are properties. */
export function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes);
  const options = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(options)) {
    if (key.includes("-")) node.setAttribute(key, value);
    else node[key] = value;
  }
  return fill(node, ...children);
}

/** Replaces the children, leaving out those that a condition turned into nothing. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

/** Keeps one child per item, in order. A child whose key remains is left alone, and so keeps its focus. */
export function reconcile(parent, items, keyOf, make) {
  const old = new Map([...parent.children].map((node) => [node.dataset.key, node]));
  const nodes = items.map((item) => {
    const key = String(keyOf(item));
    const node = old.get(key) ?? make(item);
    old.delete(key);
    node.dataset.key = key;
    return node;
  });
  old.forEach((node) => node.remove());
  nodes.forEach((node, i) => parent.children[i] === node || parent.insertBefore(node, parent.children[i]));
  return nodes;
}

const ICONS = {
  camera: "M3 8a2 2 0 0 1 2-2h9a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2zM16 10.5l5-3v9l-5-3",
  people: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8M4.5 20c1-3.5 4-5 7.5-5s6.5 1.5 7.5 5",
  review: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M9.5 9.5a2.5 2.5 0 1 1 3.7 2.2c-.8.5-1.2 1-1.2 1.8M12 16.5v.1",
  history: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M12 7.5V12l3 2",
  code: "M8.5 7l-5 5 5 5M15.5 7l5 5-5 5",
  theme: "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5",
  exit: "M10 4H6a2 2 0 0 0-2 2v12a2 2 0 0 0 2 2h4M15 8l4 4-4 4M9 12h10",
  plus: "M12 5v14M5 12h14",
  check: "M5 12.5l4.5 4.5L19 7.5",
  cross: "M6 6l12 12M18 6L6 18",
  alert: "M12 6.5v7M12 17.4v.1",
  away: "M5 12h14M13 6l6 6-6 6",
  back: "M15 5l-7 7 7 7",
  upload: "M12 16V4M7 9l5-5 5 5M4 15v3a2 2 0 0 0 2 2h12a2 2 0 0 0 2-2v-3",
  bin: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13M10 11v5M14 11v5",
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

export const button = (kind, onclick, ...label) => el(`button${kind}`, { type: "button", onclick }, ...label);

export const iconButton = (name, label, onclick) =>
  el("button.icon", { type: "button", title: label, "aria-label": label, onclick }, icon(name));

export const field = (label, control) => el("label.field", el("span", label), control);

export const heading = (title, note, ...actions) =>
  el("header.heading", el("", el("h1", title), note && el("p.muted", note)), el(".actions", actions));

export const empty = (name, title, ...text) => el(".empty", icon(name), el("h2", title), el("p.muted", text));
