// Stored runs that no cluster made, for lengths and gaps that no test can wait for.

import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";

import { newFolder } from "./common.js";

const START = 1_700_000_000_000_000;
// The tags of src/history/samples.rs.
const [DEFINITION, TIMEOUT, ANSWER] = [1, 6, 16];

function segment(seconds, intervalMs, jitterMicros, fails) {
  const count = (seconds * 1000) / intervalMs + 1;
  const answer = JSON.stringify({ records: ["10.0.0.1"] });
  const bytes = Buffer.alloc(200 + 8 * count);
  let end = bytes.write(`${JSON.stringify({ formatVersion: 2, server: "10.96.0.10:53", start: START })}\n`);
  const put = (number) => {
    for (; number >= 128; number >>>= 7) bytes[end++] = (number & 127) | 128;
    bytes[end++] = number;
  };
  [DEFINITION, 30, answer.length].forEach(put);
  end += bytes.write(answer, end);
  const late = (index) => scramble(index, jitterMicros + 1);
  for (let index = 0; index < count; index++) {
    const failed = fails(index * intervalMs);
    put(failed ? TIMEOUT : ANSWER);
    put(index && 1000 * intervalMs + late(index) - late(index - 1));
    put(failed ? 1_000_000 : 200 + 5 * scramble(index, 1000));
  }
  return bytes.subarray(0, end);
}

/** A number below `limit` that looks random, and is the same in every run. */
export function scramble(number, limit) {
  const mixed = Math.imul(number ^ (number >>> 7), 0x9e3779b1);
  return (Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b) >>> 8) % limit;
}

/** Writes a run, and returns its folder. `fails` is asked about each query, by its millisecond and its stream's number. */
export function synthetic({ seconds, streams = 1, intervalMs = 10, jitterMicros = 0, fails, journal, slo }) {
  const dir = newFolder();
  const sampleFiles = {};
  const stream = (_, number) => {
    const node = `worker-${number + 1}`;
    fs.mkdirSync(path.join(dir, "samples", node), { recursive: true });
    const bytes = segment(seconds, intervalMs, jitterMicros, (at) => fails(at, number));
    fs.writeFileSync(path.join(dir, "samples", node, "key.0.samples"), bytes);
    sampleFiles[`${node}/key.0.samples`] = { length: bytes.length, sha256: createHash("sha256").update(bytes).digest("hex") };
    const spec = { key: "key", name: "a.test.", type: "A", unique: false, client: "udp", interval: `${intervalMs}ms`, timeout: "1s" };
    return { probe: "service", node, severalNames: false, baseline: false, spec, truth: { initial: "any", changes: [] } };
  };
  const end = START + seconds * 1e6;
  const history = {
    formatVersion: 2,
    about: { scenario: "synthetic", variant: "default", standIns: [], changedTimings: [], params: {} },
    slo: slo ?? [{ id: "no-outage", maxGap: "1s" }],
    expect: "pass",
    versions: {},
    start: START,
    end,
    steps: [{ kind: "observe", description: `observe for ${seconds}s`, start: START, end, failed: false }],
    streams: Array.from({ length: streams }, stream),
    powerCuts: [],
    journal,
    clocks: {},
    sampleFiles,
    problems: [],
  };
  fs.writeFileSync(path.join(dir, "history.json"), JSON.stringify(history));
  return dir;
}

export const losesHalf = (at, stream) => at % 60_000 >= 20_000 && at % 60_000 < 30_000 && scramble(at + stream, 2) === 0;

/**
 * An hour with 50 streams, each of which loses half of its queries for 10 s in every minute, with an event and
 * a line of a log in every second.
 */
export function badHour(intervalMs) {
  const said = Array.from({ length: 3600 }, (_, second) => ({ at: START + second * 1e6, object: "pod/coredns", text: `${second} `.repeat(40) }));
  const journal = { opened: START, changes: [], events: said, logs: said, blind: [] };
  return synthetic({ seconds: 3600, streams: 50, intervalMs, fails: losesHalf, journal });
}
