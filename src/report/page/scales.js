// Axes. A scale has `at(value)`, from 0 to 1, and round `ticks`.

function extent(values) {
  const low = values.reduce((a, b) => Math.min(a, b), Infinity);
  return [low, values.reduce((a, b) => Math.max(a, b), -Infinity)];
}

function evenTicks(low, high, most) {
  const power = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = power * [1, 2, 5, 10, 20].find((each) => (high - low) / (each * power) <= most);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

function logTicks(low, high, most) {
  if (high / low < 4) return evenTicks(low, high, most);
  const first = Math.floor(Math.log10(low));
  const powers = Array.from(
    { length: Math.ceil(Math.log10(high)) - first + 1 },
    (_, i) => first + i,
  );
  const within = (steps) =>
    powers
      .flatMap((power) => steps.map((step) => step * 10 ** power))
      .filter((tick) => tick >= low && tick <= high);
  const fitting = [
    [1, 2, 5],
    [1, 3],
  ]
    .map(within)
    .find((ticks) => ticks.length <= most);
  return fitting ?? thinned(within([1]), most);
}

function thinned(ticks, most) {
  return ticks.filter((_, index) => index % Math.ceil(ticks.length / most) === 0);
}

const clamp = (share) => Math.min(Math.max(share, 0), 1);

// It spans a factor of `least` or more, so that a slight difference does not look large.
function logScale(values, write, { most = 6, least = 1.25 } = {}) {
  const usable = values.filter((value) => value > 1e-30 && value < 1e30);
  let [low, high] = extent(usable.length > 0 ? usable.map(Math.log) : [0]);
  const margin = Math.max(0.05 * (high - low), (Math.log(least) - (high - low)) / 2);
  low -= margin;
  high += margin;
  return {
    at: (value) => (value > 0 ? clamp((Math.log(value) - low) / (high - low)) : 0),
    low: Math.exp(low),
    high: Math.exp(high),
    ticks: logTicks(Math.exp(low), Math.exp(high), most),
    write,
  };
}

function linearScale(low, high, write) {
  return {
    at: (value) => clamp((value - low) / (high - low)),
    ticks: evenTicks(low, high, 6),
    write,
  };
}

// The ends of estimates. A very wide interval runs off the axis, and leaves the others readable.
function reach(estimates) {
  return estimates.flatMap(([value, low = value, high = value]) => [
    Math.max(low, value / 3),
    Math.min(high, value * 3),
  ]);
}
