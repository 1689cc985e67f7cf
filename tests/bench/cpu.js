// CPU time for each query at 10,000 a second against CoreDNS. The programs take turns, so that all meet the same noise.

import { SCALE, dnsperf, median, probe, row, withCoreDns } from "./common.js";

const SECONDS = Math.ceil(4 * SCALE);

const rounds = await withCoreDns(() =>
  Array.from({ length: 3 }, () => {
    const theirs = dnsperf(SECONDS, "-Q", "10000");
    const ours = (socket) => {
      const { cpu, outcomes } = probe("--socket", socket, "--interval", "100us", "--duration", `${SECONDS}s`);
      return (1e6 * cpu) / outcomes.ok;
    };
    return { dnsperf: (1e6 * theirs.cpu) / theirs.answered, fixed: ours("fixed"), fresh: ours("fresh") };
  }),
);
const of = (who) => median(rounds.map((round) => round[who]));
for (const [socket, ports, most] of [["fixed", "fixed port", 0.6], ["fresh", "fresh ports", 1]]) {
  const ratio = of(socket) / of("dnsperf");
  const measured = `${ratio.toFixed(2)} of dnsperf's: ${of(socket).toFixed(1)} and ${of("dnsperf").toFixed(1)} µs`;
  row(`CPU for a query at 10,000/s, ${ports}`, measured, `at most ${most.toFixed(1)}`, ratio <= most);
}
