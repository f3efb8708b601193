// The rows, and how they are named. See html.cpp for the fields.

const data = JSON.parse(document.getElementById("data").textContent);
const settings = data.settings;
const allRows = data.rows;
allRows.forEach((row, index) => {
  row.index = index;
  row.time = row.ms ?? row.predicted;
  row.file = data.sources[row.source].name;
});

const PLACE = ["machine", "profile"];
const WORK = ["model", "dims", "shapes"];
const WINNING = ["best", "pick", "tie"];

const named = (names) => settings.filter((setting) => names.includes(setting.name));
const except = (names) => settings.filter((setting) => !names.includes(setting.name));
const valuesOf = (row, some) => some.map((setting) => setting.values[row.index]);
const valueOf = (row, name) => valuesOf(row, named([name]))[0];
// A measured figure, by its name in result/figures.cpp.
const figureOf = (row, name) => row.figures?.[name]?.[0];
const figureText = (row, name) => row.figures?.[name]?.[1];
const joined = (phrases) => phrases.filter(Boolean).join(", ");
const phraseOf = (row, some) => joined(some.map((setting) => setting.phrases[row.index]));
const isWinner = (row) => row.marks.some((mark) => WINNING.includes(mark));
// A prediction that has no interval is only a lower bound.
const isLowerBound = (row) => row.predicted?.length === 1;
const predictedText = (row) =>
  isLowerBound(row)
    ? `at least ${timeText(row.predicted[0])}`
    : estimateText(row.predicted, timeText);

function varies(setting, rows) {
  return rows.some((row) => setting.values[row.index] !== setting.values[rows[0].index]);
}

const worthSaying = settings.filter((setting) => setting.isWorthSaying);

// What the rows have in common that not every row of the page has.
function sharedBy(rows) {
  return phraseOf(
    rows[0],
    worthSaying.filter((setting) => !varies(setting, rows)),
  );
}

// For each of the rows, what sets it apart from the others, ignoring the settings in `apart`.
function tellApart(rows, apart = []) {
  const telling = except(apart).filter((setting) => varies(setting, rows));
  const labels = new Map(rows.map((row) => [row, phraseOf(row, telling)]));
  for (const twins of groupBy(rows, (row) => [labels.get(row), valuesOf(row, named(apart))])) {
    if (twins.length < 2) continue;
    const byFile = new Set(twins.map((row) => row.file)).size === twins.length;
    for (const row of twins) {
      labels.set(row, joined([labels.get(row), byFile ? row.file : `row ${row.index + 1}`]));
    }
  }
  const fallback = named(["backend", "precision"]);
  return (row) => labels.get(row) || phraseOf(row, fallback);
}

// A way of running keeps one colour and one shape through the page.
const COLOURS = 8;
const ways = except([...PLACE, ...WORK, "batch", "rate"]);
const styleOf = numbering((row) => JSON.stringify(valuesOf(row, ways)));
allRows.filter((row) => row.time).forEach(styleOf);

// The same, but for series that would share one.
function stylesOf(allSeries) {
  const styles = allSeries.map((series) => styleOf(series[0]));
  styles.forEach((style, index) => {
    if (styles.indexOf(style) < index) styles[index] = extent(styles)[1] + 1;
  });
  return styles;
}

// Rows that differ only in one setting, in the order of their `place` along it. Where a place was
// measured twice, each run is a series of its own.
function seriesAlong(rows, name, place) {
  const hasRepeats = (series) => new Set(series.map(place)).size < series.length;
  const byRepeat = (series) => {
    const seen = new Map();
    return groupBy(series, (row) =>
      seen.set(place(row), (seen.get(place(row)) ?? 0) + 1).get(place(row)),
    );
  };
  return groupBy(rows, (row) => valuesOf(row, except([name])))
    .flatMap((series) => (hasRepeats(series) ? groupBy(series, (row) => row.source) : [series]))
    .flatMap(byRepeat)
    .filter((series) => series.length > 1)
    .map((series) => series.sort((a, b) => place(a) - place(b)));
}

const colourClass = (style) => `colour${style % COLOURS}`;

function tag(text, kind) {
  return html("span", { class: `tag ${kind}` }, text);
}

function tagsOf(row) {
  const kindOf = (mark) => {
    if (row.reason != null) return "bad";
    if (WINNING.includes(mark) || mark === "met" || mark.endsWith(" met")) return "good";
    return ["predicted", "default", "fixed shapes"].includes(mark) ? "plain" : "warn";
  };
  const warned = row.warnings.length > 0 && tag("!", "warn");
  if (warned) warned.title = row.warnings.join("\n");
  return [row.marks.map((mark) => tag(mark, kindOf(mark))), warned];
}

function describeRow(row, ...lines) {
  return [`Row ${row.index + 1}: ${sharedBy([row])}`, ...lines, ...row.warnings].join("\n");
}
