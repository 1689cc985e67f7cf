import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, test } from "node:test";

import { PHONE, STORED, inView, launch, painted, report, tip, visit } from "./common.js";
import { badHour, synthetic } from "./synthetic.js";

const browser = await launch();
after(() => browser.close());

const real = report(path.join(STORED, "v1/diagnosed"));
const [run] = real.result().runs;
/** Two queries of ten minutes fail: those at 300.00 s and 300.01 s. */
const blip = report(synthetic({ seconds: 600, loss: { between: { fromMs: 300_000, toMs: 300_020 } } }));

/** Where a share of the first stream's lane is on the screen. */
async function spot(page, share) {
  const lane = page.locator(".stream .lane").first();
  await lane.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await lane.boundingBox();
  return [x + share * width, y + height / 4];
}

/** The first stream's lane as the screen shows it: the brightness of each pixel along its upper part. */
async function brightness(page) {
  const picture = await page.locator(".stream .lane").first().screenshot();
  const blank = await browser.newPage();
  const row = await blank.evaluate(async (bytes) => {
    const image = await createImageBitmap(new Blob([new Uint8Array(bytes)]));
    const canvas = new OffscreenCanvas(image.width, image.height).getContext("2d");
    canvas.drawImage(image, 0, 0);
    const { data } = canvas.getImageData(0, 3, image.width, 1);
    return Array.from({ length: image.width }, (_, x) => 0.3 * data[4 * x] + 0.59 * data[4 * x + 1] + 0.11 * data[4 * x + 2]);
  }, [...picture]);
  await blank.close();
  return row;
}

test("a real run zooms by dragging, and hovering tells its queries", () => visit(browser, real.page, {}, async (page) => {
  const gap = run.streams[0].gaps.reduce((a, b) => (b.lengthMs > a.lengthMs ? b : a));
  await page.mouse.move(...(await spot(page, (gap.startMs + gap.lengthMs / 2) / run.durationMs)));
  assert.match(await tip(page), /all failed/);

  await page.mouse.move(...(await spot(page, (gap.startMs - 500) / run.durationMs)));
  await page.mouse.down();
  await page.mouse.move(...(await spot(page, (gap.startMs + 500) / run.durationMs)));
  await page.mouse.up();
  const [from, to] = await inView(page);
  assert.ok(Math.abs(from - (gap.startMs - 500)) < 100 && Math.abs(to - (gap.startMs + 500)) < 100, `${from} to ${to}`);

  await page.mouse.move(...(await spot(page, (gap.startMs + 3 - from) / (to - from))));
  const [, at, outcome] = (await tip(page)).match(/Query at ([0-9.]+) s: (\w+)/);
  assert.ok(Math.abs(1000 * at - gap.startMs) < 0.1 && outcome !== "ok", `${at} ${outcome}`);

  await page.mouse.dblclick(...(await spot(page, 0.5)));
  assert.equal(await inView(page), undefined);
}));

test("a disruption's link shows it in the timeline", () => visit(browser, real.page, {}, async (page) => {
  const disruption = run.streams[0].disruptions[0];
  await page.getByRole("link", { name: "Show" }).first().click();
  await page.locator(".zoomed").waitFor();
  const [from, to] = await inView(page);
  assert.ok(from > 0 && from < disruption.startMs && to + 1 >= Math.min(disruption.startMs + disruption.atLeastMs, run.durationMs), `${from} to ${to}`);
}));

test("the keyboard reaches the steps, the endpoints and the events", () => visit(browser, real.page, {}, async (page) => {
  await page.locator(".rows").first().focus();
  await page.keyboard.press("ArrowUp");
  assert.ok((await tip(page)).includes(run.steps.at(-1).description));
  for (const _ of [0, ...run.streams]) await page.keyboard.press("ArrowDown");
  assert.match(await tip(page), new RegExp(`: ${run.readyEndpoints[0].ready} ready`));
  for (const key of ["ArrowDown", "ArrowDown", "ArrowRight"]) await page.keyboard.press(key);
  assert.ok((await tip(page)).includes(run.events.find((event) => event.atMs > 0).subject));
}));

test("the keyboard goes from ten minutes to each query of a gap", () => visit(browser, blip.page, {}, async (page) => {
  await page.locator(".rows").focus();
  const said = [];
  for (const key of ["n", "ArrowLeft", "ArrowRight", "+", "ArrowRight", "ArrowRight", "p"]) {
    await page.keyboard.press(key);
    said.push((await tip(page)).match(/Query at (.*),/)[1]);
  }
  const [before, first, last, later] = ["299.9900 s: ok", "300.0000 s: timeout", "300.0100 s: timeout", "300.0200 s: ok"];
  assert.deepEqual(said, [first, before, first, first, last, later, last]);
  await page.keyboard.press("0");
  assert.equal(await inView(page), undefined);
}));

test("a tap finds a gap that is far narrower than a pixel", () => visit(browser, blip.page, PHONE, async (page) => {
  await page.touchscreen.tap(...(await spot(page, 0.5)));
  assert.match(await tip(page), /2 failed, mostly timeout/);
}));

for (const [name, options] of Object.entries({ light: {}, dark: { colorScheme: "dark" }, phone: PHONE, "no script": { javaScriptEnabled: false } })) {
  test(`20 ms of ten minutes stand out by brightness alone: ${name}`, () => visit(browser, blip.page, options, async (page) => {
    const row = await brightness(page);
    const calm = row[row.length >> 2];
    const marked = row.flatMap((value, x) => (x > 2 && x < row.length - 3 && Math.abs(value - calm) > 60 ? x : []));
    assert.ok(marked.length >= 2 && marked.every((x) => Math.abs(x - row.length / 2) < 7), `${marked} of ${row.length}`);
  }));
}

test("verdicts, tables and evidence are there without a script", () => visit(browser, real.page, { javaScriptEnabled: false }, async (page) => {
  const text = await page.locator("main").innerText();
  const [diagnosis] = run.diagnoses;
  for (const part of [run.variant, "fail, as expected", ...run.slo.map((slo) => slo.id), diagnosis.summary, diagnosis.evidence[0].subject]) {
    assert.ok(text.includes(part), part);
  }
  assert.equal(await page.locator("button:visible").count(), 0);
}));

test("nothing is wider than a phone, with everything unfolded", () => visit(browser, report(STORED, "--baseline", STORED).page, PHONE, async (page) => {
  await page.evaluate(() => document.querySelectorAll("details").forEach((details) => (details.open = true)));
  await painted(page);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.viewport.width);
}));

test("printing unfolds how to repeat it, on white, and folds it again", () => visit(browser, real.page, { colorScheme: "dark" }, async (page) => {
  const command = page.getByText(run.command).first();
  await page.emulateMedia({ media: "print" });
  await page.evaluate(() => dispatchEvent(new Event("beforeprint")));
  assert.ok(await command.isVisible());
  assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), "rgb(255, 255, 255)");
  await page.evaluate(() => dispatchEvent(new Event("afterprint")));
  assert.ok(!(await command.isVisible()));
}));

test("each link of an index leads to its run, and unfolds it", () => visit(browser, report(STORED).page, {}, async (page) => {
  await page.evaluate(() => document.querySelectorAll(".run").forEach((details) => (details.open = false)));
  const links = await page.locator(".index a").all();
  assert.ok(links.length > 1);
  for (const [index, link] of links.entries()) {
    await link.click();
    await page.locator(".run[open]").nth(index).waitFor();
  }
}));

// At 5 queries a second every budget of the page is used up already. ci/bench measures it at 100.
test("a bad hour with 50 streams is under 5 MB", () => {
  const { size } = fs.statSync(report(badHour(200)).page);
  assert.ok(size < 5e6, `${size} bytes`);
});
