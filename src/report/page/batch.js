// Throughput and latency against the batch size.

function batchPanel(allSeries) {
  const rows = allSeries.flat();
  const label = tellApart(rows, ["batch"]);
  const styles = stylesOf(allSeries);
  const batches = [...new Set(rows.map((row) => row.batch))].sort((a, b) => a - b);
  const x = {
    ...logScale(batches, String),
    ticks: thinned(batches, batches.at(-1) > 999 ? 7 : 10),
  };

  const draw = (title, y, estimateOf, write) => {
    const plot = new Plot(x, "batch (logarithmic)", y, title);
    allSeries.forEach((series, index) => {
      const style = styles[index];
      const points = series.map((row) => [row.batch, estimateOf(row)[0]]);
      plot.line(points, `${colourClass(style)} ${series[0].ms ? "" : "dashed"}`);
      for (const row of series) {
        const hint = describeRow(row, estimateText(estimateOf(row), write));
        const hollow = !row.ms || !row.sound;
        plot.point([row.batch], estimateOf(row), { style, hint, row, hollow });
      }
    });
    return plot.titled;
  };
  const rateOf = (row) => row.rate;
  const rates = reach(rows.map(rateOf));
  const [least, most] = extent(rates);
  const isWide = most > 30 * least;
  const rateScale = isWide ? logScale(rates, countTick) : linearScale(0, 1.06 * most, countTick);
  const timeScale = logScale(reach(rows.map((row) => row.time)), timeTick);
  return panel(
    sharedBy(rows),
    legend(allSeries.map((series, index) => ({ style: styles[index], text: label(series[0]) }))),
    sideBySide(
      draw(`Samples a second${isWide ? " (logarithmic)" : ""}`, rateScale, rateOf, countText),
      draw("Time of a call (logarithmic)", timeScale, (row) => row.time, timeText),
    ),
  );
}

function batchSection(rows) {
  const timed = rows.filter((row) => row.batch > 0 && row.time?.[0] > 0 && row.rate?.[0] > 0);
  const panels = groupBy(timed, (row) => [valuesOf(row, named([...PLACE, ...WORK])), !row.ms])
    .map((some) => seriesAlong(some, "batch", (row) => row.batch))
    .filter((series) => series.length > 0);
  return chartSection(
    "batch",
    "Batch size",
    "Whiskers are 95% intervals. A hollow point is not to be recommended or, on a dashed line, is a " +
      "prediction with its 90% interval.",
    panels,
    batchPanel,
  );
}
