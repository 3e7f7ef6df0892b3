"use strict";
// What both pages share. Strings become text nodes here, and nothing anywhere parses HTML.

const { title, data } = JSON.parse(document.getElementById("data").textContent);
document.title = `${title} · gpulab`;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) node.append(child);
  }
  return node;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const number = (value) => value.toLocaleString("en-US");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const sum = (values) => values.reduce((total, value) => total + value, 0);

/** A row of buttons, of which one is pressed. */
function choices(labels, chosen, choose) {
  const button = (label, index) =>
    html("button", { "aria-pressed": index === chosen, click: () => choose(index) }, label);
  return html("div", { class: "choices" }, labels.map(button));
}
