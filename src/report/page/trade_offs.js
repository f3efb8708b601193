// Speed against accuracy. result/ranking.cpp chooses the groups and their best rows.

function top1Scale(rows) {
  const [low, high] = extent(rows.flatMap((row) => row.top1));
  const margin = Math.max(0.08 * (high - low), 1e-4);
  const write = (value) => `${roundFigure(100 * value)}%`;
  const scale = linearScale(low - margin, high + margin, write);
  return { ...scale, ticks: scale.ticks.filter((tick) => tick >= 0 && tick <= 1.000001) };
}

// The least error is at the top, so that up and left are better in both kinds of chart.
function errorScale(errors) {
  const write = (value) => value.toExponential(0);
  const scale = logScale(errors, write, { least: 20 });
  return { ...scale, at: (value) => 1 - scale.at(value) };
}

function tradeOffPanel({ byTop1, rows, best }) {
  const name = byTop1 ? "top1" : "rel_l2";
  const quality = (row) => (byTop1 ? row.top1 : [Math.max(figureOf(row, name), data.roundingError)]);
  const qualityText = (row) => figureText(row, name);
  const plot = new Plot(
    logScale(reach(rows.map((row) => row.ms)), timeTick),
    "time of a call (logarithmic)",
    byTop1 ? top1Scale(rows) : errorScale(rows.flatMap(quality)),
    byTop1
      ? `Top-1 on ${plural(rows[0].samples, "sample")}`
      : "Output error (logarithmic, least at the top)",
  );
  const front = rows.filter((row) => best.has(row));
  const corner = (row, index) => [
    [row.ms[0], quality(front[Math.max(index - 1, 0)])[0]],
    [row.ms[0], quality(row)[0]],
  ];
  plot.line(front.flatMap(corner), "front dashed");
  for (const row of rows) {
    const hint = describeRow(row, estimateText(row.ms, timeText), qualityText(row));
    const look = { style: styleOf(row), ringed: best.has(row), hollow: !row.sound };
    plot.point(row.ms, quality(row), { ...look, hint, row });
  }
  // Colours tell the ways of running apart, and not the models.
  if (new Set(rows.map(styleOf)).size < rows.length) {
    for (const row of rows.length > 12 ? front.slice(0, 12) : rows) {
      plot.label(row.ms[0], quality(row)[0], `#${row.index + 1}`);
    }
  }

  const label = tellApart(rows);
  const entry = (row) =>
    html(
      "div",
      { class: "entry", onclick: () => revealRow(row) },
      swatch(styleOf(row), !row.sound),
      html(
        "div",
        { class: "name" },
        [quiet(`#${row.index + 1}`), ` ${label(row)} `],
        best.has(row) ? tag("best trade-off", "good") : !row.sound && tagsOf(row),
      ),
      html("div", { class: "value" }, timeText(row.ms[0])),
      html("div", { class: "value" }, qualityText(row)),
    );
  const listed = [...front, ...rows.filter((row) => !best.has(row))];
  return panel(
    sharedBy(rows),
    sideBySide(plot.titled, side("Rows", someOf(listed, 8, "rows", entry))),
  );
}

function tradeOffSection(rows) {
  const shown = new Set(rows);
  const groups = data.tradeOffs
    .map((group) => ({
      byTop1: group.byTop1,
      rows: group.rows.map((index) => allRows[index]).filter((row) => shown.has(row)),
      best: new Set(group.best.map((index) => allRows[index])),
    }))
    .filter((group) => group.rows.length > 1);
  const rounding = `Errors under ${data.roundingError.toExponential(0)} are rounding, and are drawn there.`;
  return chartSection(
    "accuracy",
    "Speed against accuracy",
    "Up and left is better. A ring marks a best trade-off: no other row is as accurate and surely " +
      "faster, or more accurate and as fast. A hollow point is not to be recommended. Whiskers are " +
      `95% intervals. ${groups.some((group) => !group.byTop1) ? rounding : ""}`,
    groups,
    tradeOffPanel,
    2,
  );
}
