// How much of 1,000 queries a second leaves for a server that never answers.

import { PORT, SCALE, compiled, dnsperf, probe, row, serving, whole } from "./common.js";

const SECONDS = Math.ceil(10 * SCALE);
const DUE = 1000 * SECONDS;
const share = (sent) => `${((100 * sent) / DUE).toFixed(2)} %`;

await serving([compiled("outages"), `${PORT}`, "0", `${Number.MAX_SAFE_INTEGER}`], () => {
  const { sent } = probe("--interval", "1ms", "--duration", `${SECONDS}s`);
  const theirs = dnsperf(SECONDS, "-Q", "1000");
  const measured = `${share(sent)} of ${whole(DUE)}; dnsperf ${share(theirs.sent)}`;
  row("Queries sent into a black hole at 1,000/s", measured, "at least 99.9 %", sent >= 0.999 * DUE);
});
