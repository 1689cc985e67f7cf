// What the benchmarks share: running programs, and rows of the table.

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import readline from "node:readline";

import { BINARY, newFolder } from "../pages/common.js";

export const [NAME, ADDRESS] = ["db.example", "192.0.2.1"];
/** ci/bench gives the parts that send a network of their own, in which every port is free. */
export const PORT = 5353;
export const SERVER = `127.0.0.1:${PORT}`;

/** Below 1 for a quick and rough look: it shortens what is measured over time. */
export const SCALE = Number(process.env.BENCH_SCALE ?? 1);

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
export const whole = (number) => Math.round(number).toLocaleString("en-US");

/** `met` is left out for a figure that has no target. */
export function row(what, measured, target = "", met = undefined) {
  console.log(`| ${what} | ${measured} | ${target} | ${{ true: "met", false: "**missed**" }[met] ?? ""} |`);
}

const allowed = fs.readFileSync("/proc/self/status", "utf8").match(/Cpus_allowed_list:\s*(\S+)/)[1].match(/\d+/g);
/** A server and its client get a core each. */
export const onCore = (side, command) => ["taskset", "--cpu-list", side === "server" ? allowed[0] : allowed.at(-1), ...command];

/** Runs a command to its end. Times are in seconds, and its peak memory is in MB. */
export function timed(command, exits = [0]) {
  const file = path.join(newFolder(), "time");
  const began = performance.now();
  const options = { encoding: "utf8", maxBuffer: 1 << 30, env: { ...process.env, GITHUB_STEP_SUMMARY: "" } };
  const ran = spawnSync("time", ["--quiet", "--format=%U %S %M", `--output=${file}`, ...command], options);
  const wall = (performance.now() - began) / 1000;
  if (!exits.includes(ran.status)) throw new Error(`${command.join(" ")} exited with ${ran.status}\n${ran.error ?? ran.stderr}`);
  const [user, system, kibibytes] = fs.readFileSync(file, "utf8").split(" ").map(Number);
  return { stdout: ran.stdout, wall, cpu: user + system, memory: (kibibytes * 1024) / 1e6 };
}

/** The stream of one `dnsdrill probe`, whatever its verdict, with the CPU time of sending, recording and judging it. */
export function probe(...flags) {
  const command = [BINARY, "probe", "--format", "json", "--server", SERVER, "--name", NAME, "--expect", ADDRESS, ...flags];
  const { stdout, cpu } = timed(onCore("client", command), [0, 1, 3]);
  return { ...JSON.parse(stdout).runs[0].streams[0], cpu };
}

export function dnsperf(seconds, ...flags) {
  const file = path.join(newFolder(), "queries");
  fs.writeFileSync(file, `${NAME} A\n`);
  const { stdout, cpu } = timed(onCore("client", ["dnsperf", "-s", "127.0.0.1", "-p", `${PORT}`, "-d", file, "-l", `${seconds}`, ...flags]));
  const figure = (label) => Number(stdout.match(new RegExp(`${label}:\\s+([\\d.]+)`))[1]);
  return { sent: figure("Queries sent"), answered: figure("Queries completed"), rate: figure("Queries per second"), cpu };
}

/** Keeps a program running while `use` works. */
export async function beside([program, ...args], use) {
  const child = spawn(program, args, { stdio: ["ignore", "pipe", "inherit"] });
  const ended = once(child, "exit");
  try {
    return await use(child);
  } finally {
    child.kill();
    await ended;
  }
}

/** A server is ready once it has printed a line. */
export function serving(command, use) {
  return beside(onCore("server", command), async (child) => {
    const { done } = await readline.createInterface(child.stdout)[Symbol.asyncIterator]().next();
    if (done) throw new Error(`${command[0]} did not start`);
    return use();
  });
}

export function withCoreDns(use) {
  const file = path.join(newFolder(), "Corefile");
  fs.writeFileSync(file, `.:${PORT} {\n  bind 127.0.0.1\n  hosts /dev/null {\n    ${ADDRESS} ${NAME}\n  }\n}\n`);
  return serving(["coredns", "-conf", file], use);
}

/** Compiles a C program of this folder. */
export function compiled(name) {
  const program = path.join(newFolder(), name);
  timed(["cc", "-O2", "-Wall", "-Wextra", "-Werror", "-o", program, new URL(`${name}.c`, import.meta.url).pathname]);
  return program;
}
