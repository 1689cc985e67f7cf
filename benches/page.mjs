// The report of a synthetic hour with 50 streams of 100 queries a second.

import fs from "node:fs";

import { launch, painted, report, visit } from "../tests/pages/common.js";
import { badHour } from "../tests/pages/synthetic.js";

const OPENINGS = 5;

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const whole = (number) => number.toLocaleString("en-US");
const row = (what, measured) => console.log(`| ${what} | ${measured} |  |  |`);

const { page: file } = report(badHour(10));
row("The report page of a bad hour with 50 streams", `${(fs.statSync(file).size / 1e6).toFixed(1)} MB`);

const browser = await launch();
const times = [];
for (let opening = 0; opening < OPENINGS; opening++) {
  times.push(await visit(browser, file, {}, async (page) => {
    await page.locator(".stream .layer").last().waitFor({ state: "attached" });
    const open = await page.evaluate(() => performance.now());
    await page.evaluate(() => document.querySelector("[data-do=zoomIn]").click());
    await painted(page);
    return { open, zoom: (await page.evaluate(() => performance.now())) - open };
  }));
}
await browser.close();
for (const [key, what] of [["open", "until Chromium has painted every lane"], ["zoom", "one step of zoom"]]) {
  const taken = times.map((time) => Math.round(time[key]));
  row(`… ${what}`, `${whole(median(taken))} ms (${whole(Math.min(...taken))} to ${whole(Math.max(...taken))})`);
}
