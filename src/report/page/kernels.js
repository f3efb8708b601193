// Time per operator, and the roofline.

const SOURCES = data.kernelSources;
const sourceClass = (source) => `bar ${SOURCES.includes(source) ? source : ""}`;
const kernelLabel = ({ op, name }) => html("span", { class: "cut" }, withAside(op, name));
const timeAndShare = (ms, row) => withAside(timeText(ms), percent(ms / row.kernelMs));

function operatorBars(row) {
  const longest = row.operators[0].ms;
  return strips(row.operators, "operators", ({ op, count, ms, sources }) => {
    const parts = Object.entries(sources).sort(
      (a, b) => SOURCES.indexOf(a[0]) - SOURCES.indexOf(b[0]),
    );
    let end = 0;
    return {
      label: withAside(op, `×${count}`),
      drawing: parts.map(([from, part]) => bar(end, (end += part / longest), sourceClass(from))),
      value: timeAndShare(ms, row),
    };
  });
}

function kernelBars(row) {
  const longest = extent(reach(row.kernels.map((kernel) => kernel.ms)))[1];
  const at = (ms) => clamp(ms / longest);
  return strips(row.kernels, "kernels", ({ op, name, ms, source }) => ({
    label: kernelLabel({ op, name }),
    drawing: [
      bar(0, at(ms[0]), sourceClass(source)),
      ms.length > 1 && across(at(ms[1]), at(ms[2]), "error"),
    ],
    value: timeAndShare(ms[0], row),
    hint: [op, name, estimateText(ms, timeText), source].filter(Boolean).join("\n"),
  }));
}

function operatorPanel(row) {
  const sources = SOURCES.filter((source) => row.operators.some((each) => source in each.sources));
  const key = (source) =>
    html("span", {}, svg("svg", { class: "swatch" }, bar(0, 1, sourceClass(source))), source);
  const whole = row.predicted
    ? `The prediction for a call is ${predictedText(row)}.`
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
  profiled.sort((a, b) => Boolean(a.predicted) - Boolean(b.predicted));
  return chartSection(
    "operators",
    "Time per operator",
    "Shares are of the kernels' sum. A line across a bar's end is its 95% interval.",
    profiled,
    operatorPanel,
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
  const look = (kernel) => ({
    style: operatorStyle(kernel.op),
    hint: `${kernel.op} ${kernel.name}\n${estimateText(rate(kernel), figure)} GFLOP/s, under the ${kernel.bound} roof`,
  });
  for (const kernel of kernels) {
    const size = 0.55 + 1.15 * Math.sqrt(kernel.ms[0] / kernels[0].ms[0]);
    plot.point([intensity(kernel)], rate(kernel), { ...look(kernel), size });
  }
  const shares = strips(kernels, "kernels", (kernel) => ({
    label: kernelLabel(kernel),
    drawing: [bar(0, 1, "track"), bar(0, clamp(kernel.ofRoof), "bar")],
    value: withAside(percent(kernel.ofRoof, 0), kernel.bound),
    ...look(kernel),
  }));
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
  return chartSection(
    "roofline",
    "Roofline",
    "Each kernel under the most that the machine was measured to do. A larger point takes more time. " +
      "A kernel can pass the roof when its data stays in a cache, or when it computes in a narrower type.",
    fitting,
    rooflinePanel,
    2,
  );
}
