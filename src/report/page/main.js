// The page from top to bottom.

const ROWS_WORTH_A_FILTER = 12;

function masthead() {
  const count = (test, words, kind) => {
    const rows = allRows.filter(test).length;
    return rows > 0 && tag(`${rows.toLocaleString("en")} ${words}`, kind);
  };
  const dates = [...new Set(data.sources.map((source) => source.date.slice(0, 10)))]
    .filter(Boolean)
    .sort();
  const machines = data.machines.length;
  return html(
    "div",
    { class: "masthead" },
    html("b", {}, "infermeter"),
    html(
      "span",
      {},
      joined([
        plural(allRows.length, "row"),
        machines > 1 && plural(machines, "machine"),
        dates.length > 1 ? `${dates[0]} to ${dates.at(-1)}` : dates[0],
      ]),
    ),
    count((row) => row.reason != null, "did not run", "bad"),
    count((row) => row.warnings.length > 0, "with warnings", "warn"),
  );
}

function findings() {
  const [lead, ...others] = data.highlights;
  const scope = (text) => text && html("p", { class: "scope" }, text);
  const card = (each) =>
    html("div", {}, scope(each.scope), html("h3", {}, each.headline), paragraph(each.detail));
  const common = except(["model", "profile"]).filter(
    (each) => !varies(each, allRows) && each.values[0] !== each.unsaid,
  );
  const shared = allRows.length > 0 && phraseOf(allRows[0], common);
  const machine = data.machines.length === 1 && data.machines[0].facts;
  return html(
    "section",
    { id: "finding" },
    scope(lead.scope),
    html("h1", { class: lead.headline.length > 100 ? "long" : null }, lead.headline),
    html("p", { class: "lede" }, lead.detail),
    note([shared && `All rows: ${shared}`, machine].filter(Boolean).join(" · ")),
    others.length > 0 && html("div", { class: "cards" }, someOf(others, 3, "findings", card)),
  );
}

function problems() {
  const list = (lines, kind, noun) =>
    lines.length > 0 &&
    html("div", { class: `notice ${kind}` }, someOf(lines, 3, noun, paragraph, Infinity));
  if (data.failures.length + data.warnings.length === 0) return null;
  return html(
    "section",
    { id: "problems" },
    list(data.failures, "bad", "failures"),
    list(data.warnings, "warn", "warnings"),
  );
}

function origins() {
  const entry = (title, ...lines) => html("div", { class: "origin" }, html("h3", {}, title), lines);
  const source = ({ name, command, date, versions, first, count }) =>
    entry(
      joined([name, count === 1 ? `row ${first + 1}` : `rows ${first + 1}-${first + count}`]),
      paragraph(html("code", {}, command)),
      paragraph(joined([date, versions])),
    );
  return section(
    "origins",
    "Where this comes from",
    data.machines.length > 1 && "Rows are ranked only against rows of the same machine.",
    data.machines.map(({ name, facts }) => entry(`Machine ${name}`, paragraph(facts))),
    someOf(data.sources, 8, "results", source),
    data.notes.length > 0 &&
      entry("Inputs and changes", someOf(data.notes, 8, "notes", paragraph, Infinity)),
  );
}

// A word must be a whole value of the row, or else part of its model's or its file's name.
function matching(query) {
  const numbers = settings.filter((setting) => setting.isNumber).map((setting) => setting.name);
  const words = query
    .toLowerCase()
    .replace(new RegExp(`\\b(${numbers.join("|")})\\s+(?=\\d)`, "g"), "$1=")
    .split(/[\s,]+/)
    .filter(Boolean);
  const known = new Set(
    settings.flatMap(({ values }) => values.map((value) => value.toLowerCase())),
  );
  return allRows.filter((row) => {
    const value = ({ name, values }) => [values[row.index], `${name}=${values[row.index]}`];
    const whole = [...settings.flatMap(value), ...row.marks].flatMap((text) =>
      text.toLowerCase().split(" "),
    );
    const names = `${row.path} ${row.file}`.toLowerCase();
    return words.every(
      (word) => whole.includes(word) || (!known.has(word) && names.includes(word)),
    );
  });
}

function start() {
  const charts = html("div");
  const links = html("div", { class: "links" });
  const draw = (rows) => {
    const makers = [
      comparisonSection,
      predictionSection,
      latencySection,
      batchSection,
      loadSection,
      tradeOffSection,
      operatorSection,
      rooflineSection,
      tableSection,
    ];
    const sections = rows.length > 0 ? makers.map((make) => make(rows)).filter(Boolean) : [];
    const filtered =
      rows.length < allRows.length &&
      note(
        `The filter shows ${rows.length} of ${plural(allRows.length, "row")}. Marks and findings are of all rows.`,
      );
    charts.replaceChildren(...[filtered, ...sections].filter(Boolean));
    // A plain link would leave a page that is shown inside another, as in a notebook.
    const link = (each) =>
      html(
        "button",
        { type: "button", onclick: () => each.scrollIntoView() },
        each.querySelector("h2").textContent,
      );
    links.replaceChildren(...sections.map(link));
  };
  let pause;
  const filter = html("input", {
    type: "search",
    placeholder: "Filter: ort batch=8",
    "aria-label": "Filter the charts and the table",
    oninput: () => {
      clearTimeout(pause);
      pause = setTimeout(() => draw(matching(filter.value)), 150);
    },
  });
  draw(allRows);
  const parts = [
    masthead(),
    findings(),
    problems(),
    html("nav", {}, links, allRows.length > ROWS_WORTH_A_FILTER && filter),
    charts,
    origins(),
  ];
  document.querySelector("main").replaceChildren(...parts.filter(Boolean));
}

// Paper has no buttons, and must not lose a failure or a warning.
addEventListener("beforeprint", () => {
  for (const more of document.querySelectorAll("#problems .more")) more.click();
});

start();
