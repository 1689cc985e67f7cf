// The most answers a second that each program gets out of CoreDNS.

import { SCALE, dnsperf, median, probe, row, whole, withCoreDns } from "./common.js";

const SECONDS = Math.ceil(3 * SCALE);
const SHORTEST_INTERVAL = 10;

const rounds = await withCoreDns(() =>
  Array.from({ length: 5 }, () => {
    const theirs = dnsperf(SECONDS).rate;
    // dnsperf sends as fast as it is answered. A probe keeps its schedule, so it is given one that CoreDNS cannot keep.
    const interval = Math.max(SHORTEST_INTERVAL, Math.floor(1e6 / (1.2 * theirs)));
    const flags = ["--socket", "fixed", "--interval", `${interval}us`, "--timeout", "200ms", "--duration", `${SECONDS}s`];
    return { theirs, ours: probe(...flags).outcomes.ok / SECONDS };
  }),
);
const [ours, theirs] = ["ours", "theirs"].map((who) => median(rounds.map((round) => round[who])));
const measured = `${(ours / theirs).toFixed(2)} of dnsperf's: ${whole(ours)} and ${whole(theirs)}/s`;
row("Highest rate answered, fixed port", measured, "at least 0.9", ours >= 0.9 * theirs);
