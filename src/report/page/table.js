// The table of all rows, which sorts by any column and opens a row's details.

const ROWS_AT_ONCE = 2000;

// `key` gives a row's number, if it has one, and `write` its text.
const FIGURES = [
  { title: "median", key: (row) => row.ms?.[0], write: (ms) => timeText(ms) },
  {
    title: "95%",
    key: ({ ms }) => ms && (ms.length > 1 ? (ms[2] - ms[1]) / ms[0] : Number.MAX_VALUE),
    write: (_, row) => halfWidth(row.ms),
  },
  {
    title: "predicted",
    key: (row) => row.predicted?.[0],
    write: (ms, row) => (isLowerBound(row) ? predictedText(row) : timeText(ms)),
  },
  {
    title: "90%",
    key: ({ predicted: ms }) => (ms?.length > 1 && ms[0] > 0 ? (ms[2] - ms[1]) / ms[0] : null),
    write: (_, row) => halfWidth(row.predicted),
  },
  { title: "checked", key: (row) => row.checked?.[0], write: (ms) => timeText(ms) },
  ...data.figures
    .filter(({ isColumn }) => isColumn)
    .map(({ name, title }) => ({
      title,
      key: (row) => figureOf(row, name),
      write: (_, row) => figureText(row, name),
    })),
].filter(({ key }) => allRows.some((row) => key(row) != null));

const columns = [
  { title: "#", key: (row) => row.index + 1, write: String },
  ...worthSaying
    .filter((setting) => setting.values.some(Boolean))
    .map(({ name, values }) => ({
      title: name,
      key: (row) => values[row.index] || null,
      isText: true,
    })),
  {
    title: "status",
    key: (row) => row.marks.join() || (row.warnings.length > 0 ? "warning" : null),
    write: (_, row) => tagsOf(row),
    isText: true,
  },
  ...FIGURES.map((column) => ({ ...column, isFigure: true })),
];

function detailsOf(row) {
  const others = data.figures.filter(({ name, isColumn }) => !isColumn && figureText(row, name));
  const facts = [
    joined([row.path, phraseOf(row, except(["model"])), row.file && `from ${row.file}`]),
    row.ms && `median ${estimateText(row.ms, timeText)}`,
    joined(others.map(({ name, title }) => `${title} ${figureText(row, name)}`)),
    row.calls > 0 && `${plural(row.calls, "call")} in ${plural(row.processes, "worker")}`,
    row.top1 && `top-1 ${estimateText(row.top1, (top1) => percent(top1, 2))}`,
    row.predicted && `predicted ${predictedText(row)}`,
    row.checked && `checked at ${estimateText(row.checked, timeText)}`,
    joined([row.target, row.basis]),
    row.outputs?.join("; "),
    row.unchecked && `unchecked: ${row.unchecked}`,
  ];
  const lines = [
    row.reason && html("p", { class: "bad" }, row.reason),
    row.warnings.map((warning) => html("p", { class: "warn" }, warning)),
    facts.map((fact) => fact && paragraph(fact)),
  ];
  return html(
    "tr",
    { class: "details" },
    html("td", { colspan: columns.length }, html("div", {}, lines)),
  );
}

function toggleDetails(row) {
  const isOpen = row.line.nextSibling?.className === "details";
  if (isOpen) row.line.nextSibling.remove();
  else row.line.after(detailsOf(row));
  row.line.querySelector("button").setAttribute("aria-expanded", !isOpen);
}

function lineOf(row) {
  const cell = ({ key, write = String, isText }, index) => {
    const value = key(row);
    const content = value != null && write(value, row);
    const opener =
      index === 0 && html("button", { type: "button", "aria-expanded": "false" }, content);
    return html("td", { class: isText ? "text" : null }, opener || content);
  };
  row.line = html("tr", { onclick: () => toggleDetails(row) }, columns.map(cell));
  return row.line;
}

function revealRow(row) {
  const more = document.querySelector("#table .more");
  while (!row.line?.isConnected && !more.hidden) more.click();
  if (!row.line?.isConnected) return;
  if (row.line.nextSibling?.className !== "details") toggleDetails(row);
  row.line.scrollIntoView({ block: "center" });
}

const collator = new Intl.Collator("en", { numeric: true });

// Figures sort within each machine, so that no order suggests a ranking across machines.
function sortedBy(rows, { key, isText, isFigure }, direction) {
  const compare = (a, b) => {
    const [left, right] = [key(a), key(b)];
    if (left == null || right == null) return (left == null) - (right == null);
    return direction * (isText ? collator.compare(left, right) : left - right);
  };
  const groups = groupBy(rows, (row) => isFigure && valuesOf(row, named(PLACE)));
  return groups.flatMap((group) => group.sort(compare));
}

function tableSection(rows) {
  const body = html("tbody");
  const more = html("button", { class: "more", type: "button", onclick: () => extend() });
  let waiting = [];
  const extend = () => {
    body.append(...waiting.splice(0, ROWS_AT_ONCE).map(lineOf));
    more.textContent = `${waiting.length} more rows`;
    more.hidden = waiting.length === 0;
  };
  const list = (ordered) => {
    waiting = [...ordered];
    body.replaceChildren();
    extend();
  };
  const heads = columns.map((column, index) => {
    const sort = () => {
      const ascending = heads[index].getAttribute("aria-sort") !== "ascending";
      for (const head of heads) head.removeAttribute("aria-sort");
      heads[index].setAttribute("aria-sort", ascending ? "ascending" : "descending");
      list(sortedBy(rows, column, ascending ? 1 : -1));
    };
    const attributes = { class: column.isText ? "text" : null, scope: "col", onclick: sort };
    return html("th", attributes, html("button", { type: "button" }, column.title));
  });
  list(rows);
  const table = html("table", {}, html("thead", {}, html("tr", {}, heads)), body);
  const isMixed = named(PLACE).some((setting) => varies(setting, rows));
  return section(
    "table",
    "All rows",
    `Click a heading to sort, and a row for its details.${isMixed ? " Figures sort within each machine or profile." : ""}`,
    html("div", { class: "scroller" }, table),
    more,
  );
}
