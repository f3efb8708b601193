// Figures as the terminal writes them. An estimate is [value] or [value, low, high].

function figure(value) {
  if (value === 0) return "0";
  const digits = Math.floor(Math.log10(Math.abs(value) * 1.0005)) + 1;
  return value.toFixed(Math.min(Math.max(3 - digits, 0), 9));
}

// For an axis, whose ticks are round.
const roundFigure = (value) => String(Number(value.toPrecision(6)));

function withUnit(value, units, write) {
  let unit = 0;
  for (; value >= 999.5 && unit + 1 < units.length; ++unit) value /= 1000;
  return write(value) + units[unit];
}

const timeText = (ms, write = figure) => withUnit(ms * 1000, [" µs", " ms", " s"], write);
const countText = (count, write = figure) => withUnit(count, ["", "k", "M", "G", "T"], write);
const timeTick = (ms) => timeText(ms, roundFigure);
const countTick = (count) => countText(count, roundFigure);
const percent = (share, digits = 1) => `${(100 * share).toFixed(digits)}%`;
const change = (ratio) => (ratio < 1 ? "−" : "+") + percent(Math.abs(ratio - 1));
const changeTick = (ratio) => `${roundFigure(ratio)}×`;
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function halfWidth([value, low, high]) {
  if (low == null) return "no interval";
  const share = (high - low) / 2 / value;
  return share < 10 ? `±${percent(share, share < 0.1 ? 1 : 0)}` : "wide";
}

function estimateText([value, low, high], write) {
  return `${write(value)} (${low == null ? "no interval" : `${write(low)} to ${write(high)}`})`;
}
