// Form fields, and sets of them that follow a schema of the API. A field left blank is not sent.
import { h } from "../report/dom.js";
import { sentence } from "../report/format.js";
import { get } from "./api.js";

const METHOD = /^(?:(care): )?(.*)$/s; // A description starts so where the option is that method's alone.
let serial = 0;
let described;

/** The OpenAPI document, fetched once. */
export const openApi = async () => (described ??= await get("openapi.json"));

export function field(label, control, hint) {
  control.id = `field-${++serial}`;
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  return h(
    "div.field",
    h("label", { for: control.id }, label),
    control,
    hint && h("p.muted", { id: `${control.id}-hint` }, hint),
  );
}

/** `choices` are `[value, text]`. */
export const select = (choices, chosen, attributes = {}) =>
  h(
    "select",
    attributes,
    choices.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );

const isNumber = ({ type }) => type === "integer" || type === "number";
const YES_OR_NO = { type: "string", enum: ["yes", "no"] };

/** The control for a property, and the function that turns its text into the value. `usual` holds if it is blank. */
function control(property, usual, unset) {
  if (property.type === "boolean") {
    const [menu] = control(YES_OR_NO, { true: "yes", false: "no" }[usual], unset);
    return [menu, (text) => text === "yes"];
  }
  if (property.enum) {
    const choices = property.enum.map((value) => [value, value]);
    return [select([["", usual ? `${unset}: ${usual}` : unset], ...choices]), String];
  }
  if (isNumber(property)) {
    const { minimum: min, maximum: max, type } = property;
    return [h("input", { type: "number", min, max, step: type === "integer" ? 1 : "any", placeholder: usual }), Number];
  }
  if (property.type === "array") {
    const rows = Math.min(4, usual?.length || 1) + 1;
    const lines = (text) => text.match(/.*\S.*/g).map(isNumber(property.items) ? Number : String);
    return [h("textarea", { rows, placeholder: usual?.join("\n") || "One on each line" }), lines];
  }
  if (property.type === "object") {
    return [h("textarea", { rows: 2, placeholder: "JSON", spellcheck: "false" }), JSON.parse];
  }
  return [h("input", { placeholder: usual }), String];
}

function asText(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (Array.isArray(value)) return value.join("\n");
  return value?.constructor === Object ? JSON.stringify(value) : String(value ?? "");
}

function schemaField(name, property, { inherited, values }) {
  const [usual, unset] = name in inherited ? [inherited[name], "As before"] : [property.default, "Default"];
  const [input, parse] = control(property.anyOf?.[0] ?? property, usual, unset);
  input.value = asText(values[name]);
  const initial = input.value;

  function read() {
    try {
      return input.value.trim() ? parse(input.value) : null;
    } catch (error) {
      throw new Error(`${sentence(name)} is not valid JSON: ${error.message}`);
    }
  }

  const [, method, hint] = (property.description ?? "").match(METHOD);
  return {
    method,
    element: field(sentence(name), input, method ? hint[0].toUpperCase() + hint.slice(1) : hint),
    value: () => (input.value.trim() || initial ? [[name, read() ?? property.default ?? null]] : []),
    change: () => (input.value === initial ? [] : [[name, read()]]),
  };
}

/**
 * Fields for a schema's properties, `without` some or `only` some. They start with `values`, and `inherited` ones hold
 * where they are blank. `read()` gives all that is filled in, and `changes()` what was edited, with null if cleared.
 */
export async function schemaFields(name, { without = [], only, values = {}, inherited = {} } = {}) {
  const { schemas } = (await openApi()).components;
  const fields = Object.entries(schemas[name].properties)
    .filter(([key]) => !without.includes(key) && (!only || only.includes(key)))
    .map(([key, property]) => schemaField(key, property, { inherited, values }))
    .filter(({ method }) => !method || !without.includes("method")); // Without the choice, no method has options.
  const group = ([method, members]) => {
    const grid = h(
      "div.fields",
      members.map(({ element }) => element),
    );
    return method ? folded(`Options of the method ${method}`, grid) : grid;
  };
  return {
    element: [...Map.groupBy(fields, ({ method }) => method)].map(group),
    read: () => Object.fromEntries(fields.flatMap(({ value }) => value())),
    changes: () => Object.fromEntries(fields.flatMap(({ change }) => change())),
  };
}

export const readingFields = ({ without = [], ...options }) =>
  schemaFields("ReadAgain", { without: ["table_upload", ...without], ...options });

/** A closed section of a form, which opens itself to show a field that the browser refuses. */
export function folded(title, ...body) {
  const details = h("details", h("summary", title), h("div.stack", body));
  details.addEventListener("invalid", () => (details.open = true), true);
  return details;
}
