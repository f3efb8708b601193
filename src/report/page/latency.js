// The time of a call with its spread, and the verdicts of `compare`.

function histogramShape(scale, { from, to, bars }) {
  const tallest = extent(bars)[1];
  if (!(tallest > 0)) return null;
  const edge = (index) => (100 * scale.at(from * (to / from) ** (index / bars.length))).toFixed(2);
  const half = (count) => (9 * Math.sqrt(Math.max(count, 0) / tallest)).toFixed(2);
  const d = bars
    .map((count, i) => `M${edge(i)} -${half(count)}H${edge(i + 1)}V${half(count)}H${edge(i)}z`)
    .join("");
  return svg(
    "svg",
    { viewBox: "0 -10 100 20", preserveAspectRatio: "none" },
    svg("path", { d, class: "spread" }),
  );
}

function latencyPanel(rows) {
  const label = tellApart(rows);
  const [p90, p99] = ["p90_ms", "p99_ms"].map((name) => (row) => figureOf(row, name));
  const ends = rows.flatMap((row) => [row.histogram?.from, row.histogram?.to, p99(row)]);
  const scale = logScale([...reach(rows.map((row) => row.time)), ...ends], timeTick, { most: 5 });
  // Rows that do the same work stand together, from the fastest.
  const workload = settings.filter((setting) => setting.isWorkload);
  const sizes = groupBy(rows, (row) => valuesOf(row, workload));
  const sorted = sizes.flatMap((same) => same.sort((a, b) => a.time[0] - b.time[0]));
  const line = (row) => ({
    label: [html("span", { class: isWinner(row) ? "winner" : null }, label(row)), " ", tagsOf(row)],
    drawing: [
      row.histogram && histogramShape(scale, row.histogram),
      p90(row) && upright(scale, p90(row), "tail", "35%", "65%"),
      p99(row) && upright(scale, p99(row), "tail", "18%", "82%"),
      dotAndWhisker(scale, row.time, !row.ms),
    ],
    value: withAside(timeText(row.time[0]), isLowerBound(row) ? "or more" : halfWidth(row.time)),
    opensGroup: sizes.length < rows.length && sizes.slice(1).some((same) => same[0] === row),
    hint: describeRow(
      row,
      row.ms ? `median ${estimateText(row.ms, timeText)}` : `predicted ${predictedText(row)}`,
    ),
    style: styleOf(row),
    row,
  });
  const target = rows[0].ms ? "" : joined([rows[0].target, rows[0].basis]);
  return panel(sharedBy(rows), strips(sorted, "rows", line, scale, 12), note(target));
}

function latencySection(rows) {
  const timed = rows.filter((row) => row.time);
  const panels = groupBy(timed, (row) => [valuesOf(row, named(PLACE)), !row.ms]).flatMap(
    (place) => {
      const models = groupBy(place, (row) => valueOf(row, "model"));
      // A few rows to a model read best on one axis.
      return place.length <= 3 * models.length ? [place] : models;
    },
  );
  const explanation = [
    timed.some((row) => row.ms) &&
      "A dot is the median, on a bar for its 95% interval. The shape behind it shows how the calls " +
        "spread, less the slowest 1%, and the ticks are p90 and p99.",
    timed.some((row) => !row.ms) && "A hollow dot is a prediction, with its 90% interval.",
    timed.some((row) => row.marks.includes("best")) &&
      "Rows that ran side by side are ranked pair by pair, so the best may overlap the next.",
    "The axis is logarithmic.",
  ];
  const text = explanation.filter(Boolean).join(" ");
  return chartSection("latency", "Latency", text, panels, latencyPanel);
}

function comparisonSection(rows) {
  const shown = new Set(rows);
  const comparisons = data.comparisons.filter(
    ({ a, b }) => shown.has(allRows[a]) || shown.has(allRows[b]),
  );
  if (comparisons.length === 0) return null;
  const scale = ratioScale(comparisons.map((each) => each.ratio), 5);
  const line = ({ a, b, ratio, verdict }) => {
    const pair = [allRows[a], allRows[b]];
    const label = tellApart(pair);
    const kind = { faster: "good", slower: "bad", tie: "plain", undecided: "plain" }[verdict];
    return {
      label: [
        `${label(pair[1])} over ${label(pair[0])} `,
        tag(verdict, kind),
        " ",
        quiet(sharedBy(pair)),
      ],
      drawing: ratioDrawing(scale, ratio),
      value: withAside(change(ratio[0]), halfWidth(ratio)),
      hint: estimateText(ratio, (value) => value.toFixed(3)),
      row: pair[1],
    };
  };
  return section(
    "comparison",
    "Comparison",
    "B's time over A's, with its 95% interval. An interval that holds 1 is a tie if it stays " +
      "within 5% and the gate's limit, and is otherwise undecided.",
    panel("", strips(comparisons, "comparisons", line, scale, 12)),
  );
}
