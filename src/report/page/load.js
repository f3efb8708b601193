// Latency against the rate at which requests arrive.

function loadPanel(allSeries) {
  const rows = allSeries.flat();
  const label = tellApart(rows, ["rate"]);
  const styles = stylesOf(allSeries);
  const x = linearScale(0, 1.06 * extent(rows.map((row) => row.load.rate))[1], countTick);
  // A percentile is known only where enough requests lay beyond it.
  const tail = extent(rows.map((row) => row.load.tails.length))[0] - 1;
  const charts = [["Median", (row) => row.ms]];
  if (tail >= 0) charts.push([`p${data.tailPercentiles[tail]}`, (row) => row.load.tails[tail]]);
  const y = logScale(reach(charts.flatMap(([, estimateOf]) => rows.map(estimateOf))), timeTick);

  const draw = ([title, estimateOf]) => {
    const plot = new Plot(x, "requests a second", y, `${title} latency (logarithmic)`);
    allSeries.forEach((series, index) => {
      const style = styles[index];
      const points = series.map((row) => [row.load.rate, estimateOf(row)[0]]);
      plot.line(points, colourClass(style));
      for (const row of series) {
        const hint = describeRow(row, estimateText(estimateOf(row), timeText));
        const hollow = !row.sound || !row.marks.includes("met");
        plot.point([row.load.rate], estimateOf(row), { style, hint, row, hollow });
      }
    });
    return plot.titled;
  };
  return panel(
    sharedBy(rows),
    legend(allSeries.map((series, index) => ({ style: styles[index], text: label(series[0]) }))),
    sideBySide(...charts.map(draw)),
  );
}

function loadSection(rows) {
  const loaded = rows.filter((row) => row.load?.rate > 0 && row.ms?.[0] > 0);
  const panels = groupBy(loaded, (row) => valuesOf(row, named([...PLACE, ...WORK])))
    .map((some) => seriesAlong(some, "rate", (row) => row.load.rate))
    .filter((series) => series.length > 0);
  return chartSection(
    "load",
    "Latency under load",
    "A latency runs from when its request was due. Whiskers are 95% intervals, and a hollow point " +
      "is not shown to keep up with its rate within any limit, or is not to be recommended.",
    panels,
    loadPanel,
  );
}
