// Predicted against measured. result/merged.cpp makes the pairs.

function predictionPanel({ sameDevice, pairs }) {
  const rows = [...new Set(pairs.map((pair) => pair.row))];
  const label = rows.length > 1 ? tellApart(rows) : (row) => valueOf(row, "model");
  const ratio = ({ row, ms }) => row.predicted.map((each) => each / ms[0]);
  const look = ({ row, ms, isInside }) => ({
    row,
    style: isInside ? 0 : 1,
    hint: describeRow(
      row,
      `predicted ${estimateText(row.predicted, timeText)}`,
      `measured ${estimateText(ms, timeText)}`,
    ),
  });

  const scale = logScale(reach(pairs.flatMap((pair) => [pair.ms, pair.row.predicted])), timeTick, {
    least: 2,
  });
  const plot = new Plot(scale, "measured (logarithmic)", scale, "Predicted (logarithmic)");
  plot.line(
    [scale.low, scale.high].map((ms) => [ms, ms]),
    "front dashed",
  );
  const size = pairs.length > 60 ? 0.6 : 1;
  for (const pair of pairs) plot.point(pair.ms, pair.row.predicted, { ...look(pair), size });

  const ratios = ratioScale(pairs.map(ratio), 3);
  const line = (pair) => ({
    label: label(pair.row),
    drawing: ratioDrawing(ratios, ratio(pair)),
    value: change(ratio(pair)[0]),
    ...look(pair),
  });
  pairs.sort((a, b) => Math.abs(b.error) - Math.abs(a.error));
  const misses = strips(pairs, "pairs", line, ratios);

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
  return chartSection(
    "prediction",
    "Predicted against measured",
    "On the dashed line the two agree. A prediction has a 90% interval, and a measurement a 95% one.",
    checks,
    predictionPanel,
  );
}
