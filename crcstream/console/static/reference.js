// The API page: the OpenAPI document, with a curl command for each operation.

import { api } from "./api.js";
import { button, el, fill, heading } from "./dom.js";

/** Text in which `this` is code. */
const prose = (text = "") => text.split("`").map((part, i) => (i % 2 ? el("code", part) : part));

/** A value shaped as `schema`, with the names of types in place of values. */
function outline(schema, spec) {
  if (schema.$ref) return outline(spec.components.schemas[schema.$ref.split("/").pop()], spec);
  if (schema.anyOf) {
    const options = schema.anyOf.map((option) => outline(option, spec));
    return options.find((option) => typeof option === "object") ?? options.join(" | ");
  }
  if (schema.enum) return schema.enum.join(" | ");
  if (schema.prefixItems) return `[${schema.prefixItems.map((item) => item.type).join(", ")}]`;
  if (schema.items) return [outline(schema.items, spec)];
  if (!schema.properties) return schema.type ?? "any";
  return Object.fromEntries(
    Object.entries(schema.properties).map(([key, part]) => [key, outline(part, spec)]),
  );
}

function curl(method, path, { parameters = [], requestBody, security }, spec) {
  const needed = parameters.filter((parameter) => parameter.in === "query" && parameter.required);
  const query = needed.map(({ name }) => `${name}=${name.toUpperCase()}`).join("&");
  const url = new URL(`.${path.replace(/{(\w+)}/g, (_, name) => name.toUpperCase())}`, location.href);
  const words = [
    `curl${method === "get" ? "" : ` -X ${method.toUpperCase()}`} '${url}${query && `?${query}`}'`,
  ];
  if (!security) words.push('-H "Authorization: Bearer $TOKEN"');
  const { "multipart/form-data": form, "application/json": json } = requestBody?.content ?? {};
  for (const key of form?.schema.required ?? [])
    words.push(`-F ${key}=${key === "photo" ? "@FILE" : key.toUpperCase()}`);
  if (json) {
    const keys = spec.components.schemas[json.schema.$ref.split("/").pop()].required;
    const body = JSON.stringify(Object.fromEntries(keys.map((key) => [key, key.toUpperCase()])));
    words.push(`-H 'Content-Type: application/json' -d '${body}'`);
  }
  return words.join(" \\\n  ");
}

function operation([method, path, details], spec) {
  const shape = (title, content) => {
    const [type, { schema }] = Object.entries(content)[0];
    const shown = schema && el("pre", JSON.stringify(outline(schema, spec), null, 2));
    return [el("h3", title, el("small", type)), shown];
  };
  const parameters = details.parameters?.map(({ name, in: place, description }) => [
    el("dt", el("code", name), el("small", place)),
    el("dd", prose(description)),
  ]);
  const [status, answer] = Object.entries(details.responses)[0];
  return el(
    "details",
    el(
      "summary",
      el(`span.method.${method}`, method),
      el("code", path),
      el("span.muted", prose(details.description)),
    ),
    el("pre", curl(method, path, details, spec)),
    parameters && [el("h3", "Parameters"), el("dl", parameters)],
    details.requestBody && shape("Request", details.requestBody.content),
    answer.content ? shape(`Answer ${status}`, answer.content) : el("h3", `Answer ${status}`),
  );
}

function save(spec) {
  const href = URL.createObjectURL(new Blob([JSON.stringify(spec, null, 2)], { type: "application/json" }));
  el("a", { href, download: "openapi.json" }).click();
  URL.revokeObjectURL(href);
}

export async function referencePage(root, { signal }) {
  const spec = await api("openapi.json", { signal });
  const all = Object.entries(spec.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, details]) => [method, path, details]),
  );
  const sections = [...new Set(all.map((entry) => entry[2].tags[0]))].map((tag) => {
    const operations = all.filter((entry) => entry[2].tags[0] === tag).map((entry) => operation(entry, spec));
    return el("section.reference", el("h2", tag), el(".card", operations));
  });
  const download = button("", () => save(spec), "Download openapi.json");
  fill(root, heading("HTTP API", prose(spec.info.description), download), sections);
}
