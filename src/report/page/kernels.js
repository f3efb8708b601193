// Time per operator, and the roofline.

const SOURCES = data.kernelSources;
const sourceClass = (source) => `bar ${SOURCES.includes(source) ? source : ""}`;

function operatorBars(row) {
  const longest = row.operators[0].ms;
  return strips(
    row.operators,
    null,
    "operators",
    ({ op, count, ms, sources }) => {
      const parts = Object.entries(sources).sort(
        (a, b) => SOURCES.indexOf(a[0]) - SOURCES.indexOf(b[0]),
      );
      let end = 0;
      return {
        label: [op, " ", quiet(`×${count}`)],
        drawing: parts.map(([source, part]) =>
          bar(end, (end += part / longest), sourceClass(source)),
        ),
        value: [timeText(ms), " ", quiet(percent(ms / row.kernelMs))],
      };
    },
    8,
  );
}

function kernelBars(row) {
  const longest = extent(reach(row.kernels.map((kernel) => kernel.ms)))[1];
  const at = (ms) => clamp(ms / longest);
  return strips(
    row.kernels,
    null,
    "kernels",
    ({ op, name, ms, source }) => ({
      label: html("span", { class: "cut" }, op, " ", quiet(name)),
      drawing: [
        bar(0, at(ms[0]), sourceClass(source)),
        ms.length > 1 &&
          svg("line", {
            x1: share(at(ms[1])),
            x2: share(at(ms[2])),
            y1: "50%",
            y2: "50%",
            class: "error",
          }),
      ],
      value: [timeText(ms[0]), " ", quiet(percent(ms[0] / row.kernelMs))],
      hint: [op, name, estimateText(ms, timeText), source].filter(Boolean).join("\n"),
    }),
    8,
  );
}

function operatorPanel(row) {
  const sources = SOURCES.filter((source) => row.operators.some((each) => source in each.sources));
  const key = (source) =>
    html("span", {}, svg("svg", { class: "swatch" }, bar(0, 1, sourceClass(source))), source);
  const whole = row.predicted
    ? `The prediction for a call is ${estimateText(row.predicted, timeText)}.`
    : row.ms && `Without the profiler, a call takes ${estimateText(row.ms, timeText)}.`;
  const idle = row.idleMs ? ` The GPU waits for launches in the other ${timeText(row.idleMs)}.` : "";
  const listed =
    row.kernels.length < row.kernelCount ? ` The slowest ${row.kernels.length} are listed.` : "";
  return panel(
    [sharedBy([row]), " ", row.predicted && tag("predicted", "plain")],
    sources.length > 0 && html("div", { class: "legend colour0" }, sources.map(key)),
    sideBySide(side("By operator", operatorBars(row)), side("Slowest kernels", kernelBars(row))),
    note(
      `The sum of ${plural(row.kernelCount, "kernel")} is ${timeText(row.kernelMs)}.${listed} ${whole ?? ""}${idle}`,
    ),
  );
}

function operatorSection(rows) {
  const profiled = rows.filter((row) => row.kernelMs > 0);
  if (profiled.length === 0) return null;
  profiled.sort((a, b) => Boolean(a.predicted) - Boolean(b.predicted));
  return section(
    "operators",
    "Time per operator",
    "Shares are of the kernels' sum. A line across a bar's end is its 95% interval.",
    someOf(profiled, 3, "charts", operatorPanel, 12),
  );
}

const operatorStyle = numbering((op) => op);
const isOnRoofline = (kernel) => kernel.bound != null;

function rooflinePanel(row) {
  const kernels = row.kernels.filter(isOnRoofline);
  const { gflops, gbs, isa } = row.peaks;
  const intensity = (kernel) => kernel.flops / kernel.bytes;
  const rate = ({ flops, ms: [ms, low, high] }) =>
    (low == null ? [ms] : [ms, high, low]).map((each) => flops / each / 1e6);
  const ridge = gflops / gbs;
  const roof = (at) => Math.min(gflops, gbs * at);
  const x = logScale([...kernels.map(intensity), ridge / 4, ridge * 4], countTick);
  const y = logScale([...reach(kernels.map(rate)), roof(x.low), gflops * 1.3], countTick);
  const plot = new Plot(x, "FLOPs a byte (logarithmic)", y, "GFLOP/s (logarithmic)");
  plot.line(
    [x.low, ridge, x.high].map((at) => [at, roof(at)]),
    "roof",
  );

  const operators = [...new Set(kernels.map((kernel) => kernel.op))];
  const hint = (kernel) =>
    `${kernel.op} ${kernel.name}\n${estimateText(rate(kernel), figure)} GFLOP/s, under the ${kernel.bound} roof`;
  for (const kernel of kernels) {
    const size = 0.55 + 1.15 * Math.sqrt(kernel.ms[0] / kernels[0].ms[0]);
    plot.point([intensity(kernel)], rate(kernel), {
      style: operatorStyle(kernel.op),
      hint: hint(kernel),
      size,
    });
  }
  const shares = strips(
    kernels,
    null,
    "kernels",
    (kernel) => ({
      label: html("span", { class: "cut" }, kernel.op, " ", quiet(kernel.name)),
      drawing: [bar(0, 1, "track"), bar(0, clamp(kernel.ofRoof), "bar")],
      value: [percent(kernel.ofRoof, 0), " ", quiet(kernel.bound)],
      hint: hint(kernel),
      style: operatorStyle(kernel.op),
    }),
    8,
  );
  const drawnMs = kernels.reduce((sum, kernel) => sum + kernel.ms[0], 0);
  return panel(
    sharedBy([row]),
    legend(operators.map((text) => ({ style: operatorStyle(text), text }))),
    sideBySide(plot.titled, side("Share of the roof, from the slowest kernel", shares)),
    note(
      `The roofs are ${figure(gflops)} GFLOP/s${isa && ` (${isa})`} and ${figure(gbs)} GB/s. ` +
        `The chart holds ${kernels.length} of ${plural(row.kernelCount, "kernel")}, with ` +
        `${percent(drawnMs / row.kernelMs, 0)} of the time.`,
    ),
  );
}

function rooflineSection(rows) {
  const fitting = rows.filter((row) => !row.predicted && row.kernels?.some(isOnRoofline));
  if (fitting.length === 0) return null;
  return section(
    "roofline",
    "Roofline",
    "Each kernel under the most that the machine was measured to do. A larger point takes more time. " +
      "A kernel can pass the roof when its data stays in a cache, or when it computes in a narrower type.",
    someOf(fitting, 2, "charts", rooflinePanel, 12),
  );
}
