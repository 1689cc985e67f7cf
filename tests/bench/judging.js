// `dnsdrill report` on synthetic runs of one million samples and of ten million.

import fs from "node:fs";
import path from "node:path";

import { BINARY, newFolder } from "../pages/common.js";
import { losesHalf, synthetic } from "../pages/synthetic.js";
import { median, row, timed, whole } from "./common.js";

const SLO = [
  { id: "gap", maxGap: "1s" },
  { id: "disruption", maxDisruption: "1s" },
  { id: "availability", minAvailability: "99.9" },
  { id: "latency", maxLatency: { percentile: "99", within: "10ms" } },
  { id: "truth", noWrongAnswers: true },
];
const SHAPES = [
  ["one stream with an outage of 10 s every minute", 1, (at) => at % 60_000 >= 20_000 && at % 60_000 < 30_000],
  ["50 streams that lose half for 10 s every minute", 50, losesHalf],
  ["one stream that does the same", 1, losesHalf],
];

function measure(samples, streams, fails) {
  const dir = synthetic({ seconds: samples / streams / 100, streams, fails, slo: SLO, jitterMicros: 200 });
  const runs = Array.from({ length: 3 }, () => {
    const out = newFolder();
    const ran = timed([BINARY, "report", dir, "--out", out], [1]);
    const judged = JSON.parse(fs.readFileSync(path.join(out, "result.json"), "utf8")).runs[0].streams;
    fs.rmSync(out, { recursive: true });
    if (judged.reduce((sum, stream) => sum + stream.sent, 0) < samples) throw new Error("not every sample was judged");
    return { ...ran, gaps: judged.reduce((sum, stream) => sum + stream.gaps.length, 0) };
  });
  const files = fs.readdirSync(dir, { recursive: true }).filter((name) => name.endsWith(".samples"));
  const bytes = files.reduce((sum, name) => sum + fs.statSync(path.join(dir, name)).size, 0) / samples;
  const of = (key) => median(runs.map((run) => run[key]));
  return { wall: of("wall"), cpu: of("cpu"), memory: of("memory"), gaps: runs[0].gaps, bytes };
}

let bytes = 0;
for (const [shape, streams, fails] of SHAPES) {
  const [small, large] = [1e6, 1e7].map((samples) => measure(samples, streams, fails));
  const measured = `${large.wall.toFixed(1)} s (${large.cpu.toFixed(1)} s of CPU) and ${whole(large.memory)} MB, with ${whole(large.gaps)} gaps`;
  row(`Judging and reporting 10 million samples: ${shape}`, measured, "at most 5 s and 200 MB", large.wall <= 5 && large.memory <= 200);
  const [time, memory] = [large.wall / small.wall, large.memory / small.memory];
  const growth = `${time.toFixed(1)} times the time, ${memory.toFixed(1)} times the memory`;
  row("… against a tenth of the samples", growth, "at most 11 and 2", time <= 11 && memory <= 2);
  bytes = Math.max(bytes, large.bytes);
}
row("A sample on disk", `${bytes.toFixed(1)} bytes`, "at most 8", bytes <= 8);
