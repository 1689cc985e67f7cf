// Runs the binary, and opens its pages as a reader would.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
/** Real runs, as dnsdrill stored them. */
export const STORED = path.join(ROOT, "tests/data/runs");
export const BINARY = path.resolve(process.env.DNSDRILL ?? path.join(ROOT, "target/debug/dnsdrill"));

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "dnsdrill-pages-"));
process.on("exit", () => fs.rmSync(scratch, { recursive: true }));

export const newFolder = () => fs.mkdtempSync(path.join(scratch, "run-"));

export function dnsdrill(...args) {
  return spawnSync(BINARY, args, { encoding: "utf8", maxBuffer: 1 << 30, env: { ...process.env, GITHUB_STEP_SUMMARY: "" } });
}

export function report(...args) {
  const out = newFolder();
  const ran = dnsdrill("report", ...args, "--out", out);
  const page = path.join(out, "report.html");
  assert.ok(fs.existsSync(page), ran.stderr);
  const read = (name) => fs.readFileSync(path.join(out, name), "utf8");
  return { page, read, terminal: ran.stdout, result: () => JSON.parse(read("result.json")) };
}

export function launch() {
  const places = ["google-chrome", "chromium"].flatMap((name) => process.env.PATH.split(path.delimiter).map((dir) => path.join(dir, name)));
  const executablePath = process.env.CHROMIUM ?? places.find((place) => fs.existsSync(place));
  assert.ok(executablePath, "put chromium on PATH, or name it in CHROMIUM");
  // Chromium does not start as root with its sandbox on.
  return chromium.launch({ executablePath, chromiumSandbox: process.getuid() !== 0, args: ["--disable-gpu", "--disable-quic"] });
}

/** Lets `use` have the page, and then fails on anything that the page logged, threw or fetched. */
export async function visit(browser, file, options, use) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 900 }, offline: true, ...options });
  try {
    const page = await context.newPage();
    const url = pathToFileURL(file).href;
    const troubles = [];
    page.on("console", (message) => troubles.push(`logged: ${message.text()}`));
    page.on("pageerror", (error) => troubles.push(`threw: ${error.stack}`));
    page.on("request", (request) => request.url().split("#")[0] === url || troubles.push(`fetched: ${request.url()}`));
    await page.goto(url);
    if (options.javaScriptEnabled !== false) await painted(page);
    const result = await use(page);
    assert.deepEqual(troubles, []);
    return result;
  } finally {
    await context.close();
  }
}

export function painted(page) {
  return page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
}

export const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };
export const tip = (page) => page.locator(".tip:visible").innerText();
export const inView = async (page) => (await page.locator(".range").first().innerText()).match(/[0-9.]+/g)?.map((seconds) => 1000 * seconds);
