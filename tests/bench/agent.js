// The process of a probe pod: its CPU time beside a loop that only sends, and its memory over an hour's samples.

import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { BINARY, newFolder } from "../pages/common.js";
import { NAME, PORT, SCALE, SERVER, beside, compiled, median, onCore, row, whole, withCoreDns } from "./common.js";

const SECONDS = 6 * SCALE;
const HOUR = 360_000 * SCALE;

function agent(interval, dir = newFolder()) {
  const stream = { key: "key", server: SERVER, name: NAME, type: "A", unique: false, client: "udp", interval, timeout: "1s" };
  return onCore("client", [BINARY, "agent", "record", dir, JSON.stringify([stream])]);
}

/** In percent of a core, once it has started up. */
function cpu(command) {
  return beside(command, async ({ pid }) => {
    const ofThread = (thread) => parseInt(fs.readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"));
    const nanoseconds = () => fs.readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + ofThread(thread), 0);
    await sleep(500);
    const [before, began] = [nanoseconds(), performance.now()];
    await sleep(1000 * SECONDS);
    return (nanoseconds() - before) / (performance.now() - began) / 1e4;
  });
}

/** The peak in MB, after a tenth of the samples and after all. They are taken a hundred times as fast. */
function memory() {
  const dir = newFolder();
  return beside(agent("100us", dir), async ({ pid }) => {
    const peak = () => (fs.readFileSync(`/proc/${pid}/status`, "utf8").match(/VmHWM:\s*(\d+)/)[1] * 1024) / 1e6;
    // A sample is three numbers, each of which ends with its only byte below 128.
    const count = (name) => fs.readFileSync(path.join(dir, name)).reduce((ends, byte) => ends + (byte < 128), 0) / 3;
    const after = async (samples) => {
      for (let waited = 0; !fs.readdirSync(dir).some((name) => count(name) >= samples); waited++) {
        if (waited > 120) throw new Error(`the agent did not record ${samples} samples in two minutes`);
        await sleep(1000);
      }
      return peak();
    };
    return [await after(HOUR / 10), await after(HOUR)];
  });
}

await withCoreDns(async () => {
  const loop = onCore("client", [compiled("send-only"), `${PORT}`]);
  const rounds = [];
  while (rounds.length < 3) rounds.push([await cpu(agent("10ms")), await cpu(loop)]);
  const [ours, least] = [0, 1].map((who) => median(rounds.map((round) => round[who])));
  const measured = `${(ours / least).toFixed(2)} times a loop that only sends: ${ours.toFixed(2)} and ${least.toFixed(2)} % of a core`;
  row("CPU of an agent with the default probe", measured, "at most 1.5", ours <= 1.5 * least);

  const [early, late] = await memory();
  const grown = `${early.toFixed(1)} MB after ${whole(HOUR / 10)} samples, ${late.toFixed(1)} MB after ${whole(HOUR)}`;
  row("Its memory", grown, "at most 20 MB, and flat (within 5 %)", late <= 20 && late <= 1.05 * early);
});
