// Scripted outages of 5 ms to 2 s, against the gaps that a probe reports at an interval of 1 ms.

import { scramble } from "../pages/synthetic.js";
import { PORT, SCALE, compiled, median, probe, row, serving } from "./common.js";

const COUNT = Math.ceil(200 * SCALE);

// In microseconds. The lengths are evenly spread on a logarithmic scale, and each outage begins anywhere in an interval.
let end = 200_000;
const outages = Array.from({ length: COUNT }, (_, index) => {
  const from = end + 50_000 + scramble(index + 1, 1000);
  end = from + Math.round(5000 * 400 ** (index / (COUNT - 1)));
  return [from, end];
});

const server = [compiled("outages"), PORT, ...outages.flat()].map(String);
const { gaps } = await serving(server, () => probe("--interval", "1ms", "--duration", `${end + 200_000}us`));

// An outage that shows as no gap, or as several, counts as outside the bounds, and as wrong by its whole length.
const found = outages.map(([from, to]) => {
  const length = (to - from) / 1000;
  const [gap, another] = gaps.filter((gap) => gap.startMs > from / 1000 - 25 && gap.startMs < to / 1000 + 25);
  if (!gap || another) return { within: false, error: length };
  return { within: gap.atLeastMs <= length && length <= gap.atMostMs, error: Math.abs(gap.lengthMs - length) };
});
const within = found.filter((one) => one.within).length;
const error = median(found.map((one) => one.error));
row("Outages whose true length lies within the reported bounds", `${within} of ${COUNT}`, "at least 99 %", within >= 0.99 * COUNT);
row("Median error of their reported length", `${error.toFixed(2)} ms`, "at most the interval, 1 ms", error <= 1);
