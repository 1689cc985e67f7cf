// A warm run in the sandbox, less kind's creating the cluster, its deletion, and the scenario's wait.

import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import readline from "node:readline";

import { BINARY, newFolder } from "../pages/common.js";
import { row, timed } from "./common.js";

/** Each phase, by the line of progress with which it begins. */
const PHASES = [
  [/^/, "starting the engine"],
  [/adding the agent/, "adding the agent to the node image"],
  [/creating a kind cluster/, "the network and the upstream resolver"],
  [/preparing the nodes/, "routes and images, until the nodes are ready"],
  [/installing the DNS/, "until CoreDNS is ready"],
  [/starting the probes/, "until the probe pods have a baseline of 2 s"],
  [/step 1\/1/, "the last samples"],
  [/collecting samples/, "collecting"],
  [/deleting the cluster/, "judging, reporting and ending the engine"],
];
const [CREATE, DELETE] = [/kind\0create\0cluster/, /docker\0rm\0--force/];

function children(pid) {
  const read = (file) => {
    try {
      return fs.readFileSync(file, "utf8");
    } catch {
      return "";
    }
  };
  return read(`/proc/${pid}/task/${pid}/children`).split(" ").filter(Boolean).map((child) => [child, read(`/proc/${child}/cmdline`)]);
}

// Builds the sandbox if the cache lacks it.
timed([BINARY, "sandbox", "--", "true"]);

const now = () => performance.now() / 1000;
const scenario = new URL("idle.yaml", import.meta.url).pathname;
const starts = [now()];
const run = spawn(BINARY, ["scenario", scenario, "--engine", "sandbox", "--out", newFolder()], { stdio: ["ignore", "ignore", "pipe"] });
const said = [];
readline.createInterface(run.stderr).on("line", (line) => {
  said.push(line);
  if (PHASES[starts.length]?.[0].test(line)) starts.push(now());
});
// The first process of each kind, and when it was first and last seen. The first removal is that of the nodes.
const seen = new Map();
const watch = setInterval(() => {
  for (const [pid, command] of children(run.pid)) {
    const kind = [CREATE, DELETE].find((pattern) => pattern.test(command));
    if (kind && !seen.has(kind)) seen.set(kind, { pid, from: now() });
    if (seen.get(kind)?.pid === pid) seen.get(kind).to = now();
  }
}, 20);
const [code] = await once(run, "close");
clearInterval(watch);
if (code !== 0 || starts.length !== PHASES.length || seen.size !== 2) throw new Error(`the run went otherwise:\n${said.join("\n")}`);
starts.push(now());

const [create, remove] = [CREATE, DELETE].map((kind) => seen.get(kind).to - seen.get(kind).from);
const excused = { 2: create, 6: 1, 8: remove };
const times = PHASES.map((_, index) => starts[index + 1] - starts[index] - (excused[index] ?? 0));
const own = times.reduce((sum, time) => sum + time);
const measured = `${own.toFixed(1)} s, beside ${create.toFixed(1)} s to create two nodes and ${remove.toFixed(1)} s to delete them`;
row("The harness's own time", measured, "at most 10 s", own <= 10);
PHASES.forEach(([, name], index) => row(`… ${name}`, `${times[index].toFixed(1)} s`));
