// Predicted against measured. result/merged.cpp makes the pairs.

function predictionPanel({ sameDevice, pairs }) {
  const rows = [...new Set(pairs.map((pair) => pair.row))];
  const label = rows.length > 1 ? tellApart(rows) : (row) => valueOf(row, "model");
  const ratio = ({ row, ms }) => row.predicted.map((each) => each / ms[0]);
  const hint = ({ row, ms }) =>
    describeRow(
      row,
      `predicted ${estimateText(row.predicted, timeText)}`,
      `measured ${estimateText(ms, timeText)}`,
    );
  const style = (pair) => (pair.isInside ? 0 : 1);

  const scale = logScale(reach(pairs.flatMap((pair) => [pair.ms, pair.row.predicted])), timeTick, {
    least: 2,
  });
  const plot = new Plot(scale, "measured (logarithmic)", scale, "Predicted (logarithmic)");
  plot.line(
    [scale.low, scale.high].map((ms) => [ms, ms]),
    "front dashed",
  );
  const size = pairs.length > 60 ? 0.6 : 1;
  for (const pair of pairs) {
    plot.point(pair.ms, pair.row.predicted, {
      style: style(pair),
      hint: hint(pair),
      row: pair.row,
      size,
    });
  }

  const ratios = logScale([1, ...reach(pairs.map(ratio))], changeTick, { most: 3 });
  const misses = strips(
    pairs.sort((a, b) => Math.abs(b.error) - Math.abs(a.error)),
    ratios,
    "pairs",
    (pair) => ({
      label: label(pair.row),
      drawing: [upright(ratios, 1, "axis"), dotAndWhisker(ratios, ratio(pair))],
      value: change(ratio(pair)[0]),
      hint: hint(pair),
      style: style(pair),
      row: pair.row,
    }),
    8,
  );

  const inside = pairs.filter((pair) => pair.isInside).length;
  const machine = valueOf(allRows[pairs[0].measured], "machine");
  const target = rows[0].target || "an unnamed device";
  return panel(
    `${sharedBy(rows)}, against ${machine}`,
    legend([
      { style: 0, text: `${inside} inside the predicted interval` },
      { style: 1, text: `${pairs.length - inside} outside it` },
    ]),
    sideBySide(plot.titled, side("Predicted over measured, from the worst", misses)),
    note(
      `The profile stands for ${target}.` +
        (sameDevice ? "" : ` Unless ${machine} is such a device, this compares two devices.`),
    ),
  );
}

function predictionSection(rows) {
  const shown = new Set(rows);
  const checks = data.checks
    .map(({ sameDevice, pairs }) => ({
      sameDevice,
      pairs: pairs
        .map((pair) => ({ ...pair, row: allRows[pair.predicted] }))
        .filter(({ row }) => shown.has(row)),
    }))
    .filter((check) => check.pairs.length > 0);
  if (checks.length === 0) return null;
  return section(
    "prediction",
    "Predicted against measured",
    "On the dashed line the two agree. A prediction has a 90% interval, and a measurement a 95% one.",
    someOf(checks, 3, "charts", predictionPanel, 12),
  );
}
