// A control for each uniform.

import { byId, element, kept } from "./common.js";

// More numbers than this go into one text field.
const MOST_SLIDERS = 4;

// What the user has set, by name. It outlasts a reload unless the declaration changes.
const stored = kept("uniforms", []);
let changed = new Map(stored.value);

export const isChanged = (name) => changed.has(name);

export const uniformValues = () =>
  Object.fromEntries([...changed].map(([name, { values }]) => [name, values]));

/** The shortest decimal that a 32-bit float is likely to have been written as. */
const tidy = (value) => (Number.isInteger(value) ? value : Number(value.toPrecision(7)));

function numberControl({ name, kind }, value, set) {
  const step = kind === "float" ? "any" : 1;
  const slider = element("input", { type: "range", step, ariaLabel: name });
  const field = element("input", { type: "number", step, value: tidy(value), ariaLabel: name });
  const fitSlider = (around) => {
    const least = kind === "float" ? 1 : 10;
    slider.max = Math.max(least, 10 ** Math.ceil(Math.log10(Math.abs(around))));
    slider.min = around < 0 ? -slider.max : 0;
    slider.value = around;
  };
  fitSlider(value);
  slider.oninput = () => {
    field.value = Number(slider.valueAsNumber.toPrecision(4));
    set(field.valueAsNumber);
  };
  field.oninput = () => {
    if (!field.validity.valid || field.value === "") return;
    fitSlider(field.valueAsNumber);
    set(field.valueAsNumber);
  };
  return element("label", {}, slider, field);
}

function checkbox({ name }, value, set) {
  const box = element("input", { type: "checkbox", checked: value !== 0, ariaLabel: name });
  box.oninput = () => set(Number(box.checked));
  return box;
}

function colorPicker({ name }, values, setAll) {
  const toByte = (value) => Math.round(255 * Math.min(Math.max(value, 0), 1));
  const digits = values.slice(0, 3).map((value) => toByte(value).toString(16).padStart(2, "0"));
  const picker = element("input", { type: "color", value: `#${digits.join("")}`, ariaLabel: name });
  picker.oninput = () =>
    setAll([1, 3, 5].map((at) => parseInt(picker.value.slice(at, at + 2), 16) / 255));
  return picker;
}

function listControl({ name }, values, setAll) {
  const value = values.map(tidy).join(", ");
  const field = element("input", { type: "text", value, ariaLabel: name });
  field.oninput = () => {
    const numbers = field.value.split(",").map(Number);
    const fits = numbers.length === values.length && numbers.every(Number.isFinite);
    field.setCustomValidity(fits ? "" : `This takes ${values.length} numbers.`);
    if (field.reportValidity()) setAll(numbers);
  };
  return field;
}

const signature = ({ type, values }) => `${type} ${values}`;

function makeRow(uniform, onChange) {
  const values = changed.get(uniform.name)?.values ?? [...uniform.values];
  const setFrom = (start, numbers) => {
    numbers.forEach((number, at) => (values[start + at] = number));
    changed.set(uniform.name, { signature: signature(uniform), values });
    stored.value = [...changed];
    stored.save();
    onChange();
  };
  const setAll = (numbers) => setFrom(0, numbers);
  const make = uniform.kind === "bool" ? checkbox : numberControl;
  const one = (value, at) => make(uniform, value, (number) => setFrom(at, [number]));
  let inputs;
  if (values.length > MOST_SLIDERS) {
    inputs = [listControl(uniform, values, setAll)];
  } else if (uniform.isColor) {
    inputs = [colorPicker(uniform, values, setAll), ...values.slice(3).map((a) => one(a, 3))];
  } else {
    inputs = values.map(one);
  }
  const type = element("span", { className: "dim" }, uniform.type);
  return element(
    "div",
    { className: "uniform" },
    element("span", {}, type, ` ${uniform.name}`),
    element("div", { className: "values" }, ...inputs),
  );
}

export function showUniforms(uniforms, onChange) {
  const alike = uniforms.filter((one) => changed.get(one.name)?.signature === signature(one));
  changed = new Map(alike.map(({ name }) => [name, changed.get(name)]));
  const rows = new DocumentFragment();
  for (const uniform of uniforms) rows.append(makeRow(uniform, onChange));
  byId("uniforms").replaceChildren(rows);
}
