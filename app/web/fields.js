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

function schemaField(name, property, before) {
  const [usual, unset] = before ? [before[name], "As before"] : [property.default, "Default"];
  const [input, parse] = control(property.anyOf?.[0] ?? property, usual, unset);

  function read() {
    try {
      return input.value.trim() ? [[name, parse(input.value)]] : [];
    } catch (error) {
      throw new Error(`${sentence(name)} is not valid JSON: ${error.message}`);
    }
  }

  const [, method, hint] = (property.description ?? "").match(METHOD);
  return { read, method, element: field(sentence(name), input, method ? hint[0].toUpperCase() + hint.slice(1) : hint) };
}

/** Fields for a schema's properties, `without` some. `before` is what is known of an earlier job's options. */
export async function schemaFields(name, { without = [], before } = {}) {
  const { schemas } = (await openApi()).components;
  const fields = Object.entries(schemas[name].properties)
    .filter(([key]) => !without.includes(key))
    .map(([key, property]) => schemaField(key, property, before));
  const group = ([method, members]) => {
    const grid = h(
      "div.fields",
      members.map(({ element }) => element),
    );
    return method ? folded(`Options of the method ${method}`, grid) : grid;
  };
  return {
    element: [...Map.groupBy(fields, ({ method }) => method)].map(group),
    read: () => Object.fromEntries(fields.flatMap(({ read }) => read())),
  };
}

/** A closed section of a form, which opens itself to show a field that the browser refuses. */
export function folded(title, ...body) {
  const details = h("details", h("summary", title), h("div.stack", body));
  details.addEventListener("invalid", () => (details.open = true), true);
  return details;
}
