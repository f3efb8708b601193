// Charts with one line for each item: a label, a drawing on a shared axis, and a figure.
// They are laid out as text is, so long labels wrap and a phone needs no other drawing.

const share = (value) => `${(100 * value).toFixed(2)}%`;

function upright(scale, value, kind, from = "0%", to = "100%") {
  const x = share(scale.at(value));
  return svg("line", { x1: x, x2: x, y1: from, y2: to, class: kind });
}

function across(from, to, kind) {
  return svg("line", { x1: share(from), x2: share(to), y1: "50%", y2: "50%", class: kind });
}

function dotAndWhisker(scale, [value, low, high], hollow = false) {
  const kind = hollow ? "marker hollow" : "marker";
  return [
    low != null && across(scale.at(low), scale.at(high), "span"),
    svg("circle", { cx: share(scale.at(value)), cy: "50%", r: 4, class: kind }),
  ];
}

const ratioScale = (ratios, most) => logScale([1, ...reach(ratios)], changeTick, { most });
const ratioDrawing = (scale, ratio) => [upright(scale, 1, "axis"), dotAndWhisker(scale, ratio)];

function bar(from, to, kind) {
  return svg("rect", {
    x: share(from),
    width: share(to - from),
    y: "22%",
    height: "56%",
    class: kind,
  });
}

// `describe` gives an item's label, drawing and figure, and may add a hint, a style, a row and
// whether a rule sets it off from the item before.
function strips(items, noun, describe, scale = null, first = 8) {
  const draw = (item) => {
    const { label, drawing, value, hint, style = 0, row, opensGroup } = describe(item);
    const rules = scale?.ticks.map((tick) => upright(scale, tick, "grid"));
    return html(
      "div",
      {
        class: opensGroup ? "strip opens" : "strip",
        title: hint,
        onclick: row && (() => revealRow(row)),
      },
      html("div", { class: "name" }, label),
      svg("svg", { class: colourClass(style), "aria-hidden": "true" }, rules, drawing),
      html("div", { class: "value" }, value),
    );
  };
  const tickLabel = (tick) =>
    svg("text", { x: share(scale.at(tick)), y: 14, "text-anchor": "middle" }, scale.write(tick));
  return html(
    "div",
    { class: "strips" },
    scale && html("div", { class: "strip ruler" }, svg("svg", {}, scale.ticks.map(tickLabel))),
    someOf(items, first, noun, draw),
  );
}

const quiet = (text) => html("small", {}, text);
const withAside = (text, aside) => [text, " ", quiet(aside)];
