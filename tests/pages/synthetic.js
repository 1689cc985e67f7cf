// Gets synthetic runs from examples/synthetic-run.

import { execFileSync } from "node:child_process";
import path from "node:path";

import { ROOT, newFolder } from "./common.js";

const PROGRAM = path.resolve(process.env.SYNTHETIC_RUN ?? path.join(ROOT, "target/debug/examples/synthetic-run"));

/** Writes a run, and returns its folder. `run` has the fields of the program's `SyntheticRun`. */
export function synthetic(run) {
  const dir = newFolder();
  execFileSync(PROGRAM, [dir, JSON.stringify(run)]);
  return dir;
}

/**
 * An hour with 50 streams, each of which loses half of its queries for 10 s in every minute, with an event and
 * a line of a log in every second.
 */
export const badHour = (intervalMs) => synthetic({ seconds: 3600, streams: 50, intervalMs, loss: "halfEveryMinute", busyJournal: true });
