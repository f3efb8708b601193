// Charts with two axes. They are drawn at one size, and scale with the page.

const WIDTH = 440;
const HEIGHT = 270;
const MARGIN = { left: 56, right: 18, top: 8, bottom: 42 };
const SIDES = [MARGIN.left, WIDTH - MARGIN.right];
const TOP_AND_BOTTOM = [MARGIN.top, HEIGHT - MARGIN.bottom];
const SHAPES = [
  "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
  "M-3.5-3.5h7v7h-7z",
  "M0-4.8L4.6 3.4h-9.2z",
  "M0-5L5 0L0 5L-5 0z",
  "M0 4.8L4.6-3.4h-9.2z",
];

function marker(style, hollow, transform) {
  const d = SHAPES[style % SHAPES.length];
  return svg("path", { d, transform, class: hollow ? "marker hollow" : "marker" });
}

class Plot {
  constructor(x, xTitle, y, yTitle) {
    const [right, bottom] = [SIDES[1], TOP_AND_BOTTOM[1]];
    this.x = (value) => MARGIN.left + x.at(value) * (right - MARGIN.left);
    this.y = (value) => bottom - y.at(value) * (bottom - MARGIN.top);
    const text = (words, attributes) =>
      svg("text", { "text-anchor": "middle", ...attributes }, words);
    const rule = (d) => svg("path", { d, class: "grid" });
    this.element = svg(
      "svg",
      { class: "plot", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img" },
      x.ticks.map((tick) => [
        rule(`M${this.x(tick)} ${MARGIN.top}V${bottom}`),
        text(x.write(tick), { x: this.x(tick), y: bottom + 16 }),
      ]),
      y.ticks.map((tick) => [
        rule(`M${MARGIN.left} ${this.y(tick)}H${right}`),
        text(y.write(tick), { x: MARGIN.left - 6, y: this.y(tick) + 4, "text-anchor": "end" }),
      ]),
      svg("path", { d: `M${MARGIN.left} ${MARGIN.top}V${bottom}H${right}`, class: "axis" }),
      text(xTitle, { x: (MARGIN.left + right) / 2, y: HEIGHT - 6 }),
    );
    this.element.setAttribute("aria-label", `${yTitle} against ${xTitle}`);
    this.titled = side(yTitle, this.element);
  }

  line(points, kind) {
    const d = points
      .map(([x, y], index) => `${index ? "L" : "M"}${this.x(x)} ${this.y(y)}`)
      .join("");
    this.element.append(svg("path", { d, class: `line ${kind}` }));
  }

  // `x` and `y` are estimates, whose intervals become whiskers.
  point(x, y, { style, hint, row, hollow = false, ringed = false, size = 1 }) {
    const [across, up] = [this.x(x[0]), this.y(y[0])];
    // An end that lies past the axis gets no cap.
    const xEnds = x.slice(1).map(this.x);
    const yEnds = y.slice(1).map(this.y);
    const whiskers = [
      ...xEnds.map((end) => `M${across} ${up}H${end}${SIDES.includes(end) ? "" : "m0-3v6"}`),
      ...yEnds.map(
        (end) => `M${across} ${up}V${end}${TOP_AND_BOTTOM.includes(end) ? "" : "m-3 0h6"}`,
      ),
    ].join("");
    this.element.append(
      svg(
        "g",
        { class: `point ${colourClass(style)}`, onclick: row && (() => revealRow(row)) },
        svg("title", {}, hint),
        whiskers && svg("path", { d: whiskers, class: "whisker" }),
        ringed && svg("circle", { cx: across, cy: up, r: 9, class: "ring" }),
        marker(style, hollow, `translate(${across} ${up}) scale(${size})`),
      ),
    );
  }

  // Beside a point, on the side that has more room.
  label(x, y, words) {
    const left = this.x(x) > WIDTH * 0.7;
    const place = { x: this.x(x) + (left ? -10 : 10), y: Math.max(this.y(y) - 9, 14) };
    this.element.append(
      svg("text", { ...place, class: "label", "text-anchor": left ? "end" : "start" }, words),
    );
  }
}

function swatch(style, hollow = false) {
  const attributes = { class: `swatch ${colourClass(style)}`, viewBox: "-6 -6 12 12" };
  return svg("svg", attributes, marker(style, hollow));
}

function legend(entries) {
  const draw = ({ style, text }) => html("span", {}, swatch(style), text);
  return html("div", { class: "legend" }, someOf(entries, 12, "series", draw));
}
