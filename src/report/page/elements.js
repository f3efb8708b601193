// Making elements. Text only ever becomes a text node, so a name in a model is never markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child) element.append(child);
  }
  return element;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

// Draws the first few items, and more at a click, so that a large result opens as fast as a small one.
function someOf(items, first, noun, draw, step = 50) {
  const more = html("button", { class: "more", type: "button" });
  let shown = 0;
  const take = (count) => {
    const drawn = items.slice(shown, shown + count).map((item) => draw(item));
    shown += drawn.length;
    more.textContent = `${items.length - shown} more ${noun}`;
    more.hidden = shown === items.length;
    return drawn;
  };
  more.addEventListener("click", () => more.before(...take(step)));
  return [take(items.length === first + 1 ? items.length : first), more];
}

function section(id, title, explanation, ...content) {
  const header = html("header", {}, html("h2", {}, title), explanation && paragraph(explanation));
  return html("section", { id }, header, content);
}

// A section with a chart for each item, or nothing without items.
function chartSection(id, title, explanation, items, draw, first = 3) {
  if (items.length === 0) return null;
  return section(id, title, explanation, someOf(items, first, "charts", draw, 12));
}

function panel(title, ...content) {
  return html("figure", {}, title && html("figcaption", {}, title), content);
}

const note = (text) => text && html("p", { class: "note" }, text);
const paragraph = (text) => html("p", {}, text);
const side = (title, ...content) => html("div", {}, html("h3", {}, title), content);
const sideBySide = (...sides) => html("div", { class: "sides" }, sides);

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = JSON.stringify(keyOf(item));
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return [...groups.values()];
}

// A function that gives each new key the next number.
function numbering(keyOf) {
  const numbers = new Map();
  return (item) => {
    const key = keyOf(item);
    if (!numbers.has(key)) numbers.set(key, numbers.size);
    return numbers.get(key);
  };
}
