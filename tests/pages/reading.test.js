// What somebody who did not run the test looks for in a report.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { after, test } from "node:test";

import { PHONE, ROOT, STORED, dnsdrill, inView, launch, newFolder, painted, report, tip, visit } from "./common.js";
import { synthetic } from "./synthetic.js";

const browser = await launch();
after(() => browser.close());

/** A copy of real runs of a built-in scenario. */
function stored(scenario) {
  const dir = newFolder();
  execFileSync("tar", ["-xzf", path.join(ROOT, "tests/data/catalogue.tar.gz"), "-C", dir, "--wildcards", `*${scenario}/*`]);
  return path.join(dir, scenario);
}

const edge = report(stored("edge-reboot"));
const [cached, uncached] = ["cached-discovery", "uncached-discovery"].map((name) => edge.result().runs.find((run) => run.variant === name));
const section = (page, run) => page.locator(`[id="${run.scenario}.${run.variant}"]`);
const step = (run, id) => run.steps.find((step) => step.id === id);
const near = (a, b, tolerance) => assert.ok(Math.abs(a - b) <= tolerance, `${a} is not ${b}`);

test("a fault has a band for as long as it held, and the power being off is apart from booting", () => visit(browser, edge.page, {}, async (page) => {
  const said = async (mark, words) => {
    await mark.scrollIntoViewIfNeeded();
    await mark.hover({ force: true });
    return (await tip(page)).match(new RegExp(`([0-9.]+) s to ([0-9.]+) s .*: ${words}`)).slice(1).map((seconds) => 1000 * seconds);
  };
  const run = section(page, cached);
  const [cutFrom, cutTo] = await said(run.locator(".step .held").first(), "the fault held");
  near(cutFrom, step(cached, "cut").startMs, 1);
  near(cutTo, step(cached, "link-back").endMs, 20);
  const [, offTo] = await said(run.locator(".step .held").nth(1), "without power");
  const [bootFrom, bootTo] = await said(run.locator(".stream .booting"), "its node was booting");
  near(offTo, bootFrom, 1);
  assert.ok(bootTo > step(cached, "power-on").endMs && bootTo < cutTo);
}));

test("the address of a zoomed view opens the same view", () => visit(browser, edge.page, {}, async (page) => {
  const range = (page) => section(page, uncached).locator(".range").innerText();
  for (const move of [section(page, uncached).getByRole("link", { name: "Show" }).first(), section(page, uncached).getByRole("button", { name: "Zoom in" })]) {
    const before = page.url();
    await move.click();
    await page.waitForURL((url) => url.href !== before && url.hash.includes("@"));
    const copy = await page.context().newPage();
    await copy.goto(page.url());
    await copy.locator(".zoomed").waitFor();
    assert.equal(await range(copy), await range(page));
    assert.equal(await section(copy, cached).locator(".zoomed").count(), 0);
    await copy.close();
  }
}));

test("a link to a folded run works each time", () => visit(browser, edge.page, {}, async (page) => {
  for (const _ of [1, 2, 3]) {
    await section(page, cached).evaluate((run) => (run.open = false));
    await page.locator(".story").getByRole("link", { name: cached.variant, exact: true }).click();
    await section(page, cached).locator(".timeline").waitFor();
  }
}));

test("each log is there with its path, an excerpt says that it is one, and so does missing evidence", async () => {
  const logs = path.join(stored("edge-reboot"), "uncached-discovery/logs");
  fs.mkdirSync(logs);
  const lines = (count) => Array.from({ length: count }, (_, index) => `line ${index + 1} <b>\n`).join("");
  for (const [name, text] of [["coredns-a.log", lines(34)], ["hub-edge-1.log", lines(250)], ["incomplete.txt", "Not all evidence could be collected: too slow\n"]]) {
    fs.writeFileSync(path.join(logs, name), text);
  }
  fs.symlinkSync(path.join(ROOT, "LICENSE"), path.join(logs, "elsewhere.log"));
  await visit(browser, report(path.dirname(logs)).page, {}, async (page) => {
    assert.match(await page.locator("main").innerText(), /This is an excerpt[^]*Not all evidence could be collected: too slow/);
    await page.getByText("Logs", { exact: true }).click();
    assert.deepEqual(await page.locator(".logs details summary").allInnerTexts(), ["logs/coredns-a.log 34 lines", "logs/hub-edge-1.log the last 100 of 250 lines"]);
    assert.match(await page.locator(".logs").innerText(), /edge-reboot\/uncached-discovery\//);
    assert.equal(await page.locator(".logs pre").first().textContent(), lines(34).trimEnd());
  });
});

test("the command that repeats a run is that of its variant alone", async () => {
  const dir = newFolder();
  const files = [["one", "params: {wait: 1s}\nvariants: {a: {}, b: {}}"], ["other", "params: {size: 1}"]].map(([name, rest]) => {
    const file = path.join(dir, `${name}.yaml`);
    fs.writeFileSync(file, `apiVersion: dnsdrill/v1\nkind: Scenario\nname: ${name}\nskip: no cluster\nsteps: [{observe: 1s}]\nslo: [{maxGap: 1s}]\n${rest}\n`);
    return file;
  });
  dnsdrill("--format=json", "scenario", ...files, "--jobs", "2", "--set", "wait=2s", "--set=size=3", "--fresh", "--engine", "docker", "--out", path.join(dir, "out"));
  await visit(browser, path.join(dir, "out/report.html"), {}, async (page) => {
    const own = [`${files[0]} --variant a --set 'wait=2s'`, `${files[0]} --variant b --set 'wait=2s'`, `${files[1]} --set 'size=3'`];
    assert.deepEqual(await page.locator(".run pre").allTextContents(), own.map((words) => `dnsdrill scenario ${words} --fresh --engine docker`));
  });
});

test("a run that is as expected and worse than its baseline says so in the headline", async () => {
  const earlier = newFolder();
  fs.cpSync(path.join(STORED, "v1/plain/coredns-upgrade/migrated"), earlier, { recursive: true });
  const history = path.join(earlier, "history.json");
  fs.writeFileSync(history, fs.readFileSync(history, "utf8").replace('"migrated"', '"unmigrated"'));
  await visit(browser, report(path.join(STORED, "v1/diagnosed"), "--baseline", earlier).page, {}, async (page) => {
    assert.match(await page.locator("h1.surprise").innerText(), /1 as expected; much worse than the baseline/);
  });
});

test("an SLO's row has its window, its stream and its percentile, and a surprise has the limit and the value", async () => {
  await visit(browser, edge.page, {}, async (page) => {
    const row = await page.locator(".variants tr", { hasText: "offline-recovery" }).innerText();
    for (const part of ["from power-on until link-back", "service on edge-1", "not over when link-back began"]) assert.ok(row.includes(part), row);
  });
  const slos = path.join(newFolder(), "slos.yaml");
  const limits = "[{id: quick, maxLatency: {percentile: 99.9, within: 50ms}}, {id: short, maxGap: 2s}]";
  fs.writeFileSync(slos, `apiVersion: dnsdrill/v1\nkind: Scenario\nname: edge-reboot\nsteps: [{observe: 1s}]\nslo: ${limits}\n`);
  await visit(browser, report(stored("edge-reboot"), "--scenario", slos).page, {}, async (page) => {
    assert.match(await page.locator(".variants tr", { hasText: "quick" }).innerText(), /maxLatency 50 ms at p99\.9/);
    assert.match(await page.locator(".reason", { hasText: "SLO short failed" }).innerText(), /: [0-9.]+ s, and its limit is 2 s$/);
  });
});

test("what differs between variants stands first, and their timelines have one scale", () => visit(browser, edge.page, {}, async (page) => {
  assert.match(await page.locator(".variants tbody tr").first().innerText(), /^\$\(cacheDiscovery\)\s+(true\s+false|false\s+true)$/);
  const pixelsPerSecond = async (run) => {
    const [longest, place] = run.steps.map((step, index) => [step.endMs - step.startMs, index]).sort((a, b) => b[0] - a[0])[0];
    return (1000 * (await section(page, run).locator(".step").nth(place).locator("i").last().boundingBox()).width) / longest;
  };
  assert.ok(uncached.durationMs > 1.2 * cached.durationMs);
  near(await pixelsPerSecond(cached), await pixelsPerSecond(uncached), 0.1);
}));

test("the next edge is where an outage begins or ends, and the keys work on from the button", async () => {
  const lossy = report(synthetic({ seconds: 150, streams: 3, loss: "halfEveryMinute" }));
  const edges = lossy.result().runs[0].streams[0].disruptions.flatMap(({ startMs, lengthMs }) => [startMs, startMs + lengthMs]);
  assert.ok(edges.length >= 4);
  await visit(browser, lossy.page, {}, async (page) => {
    const button = page.getByRole("button", { name: "Next edge" });
    for (const [index, at] of [...edges, edges[0]].entries()) {
      await (index ? page.keyboard.press("n") : button.click());
      const [from, to] = await inView(page);
      near((from + to) / 2, at, 500);
    }
    assert.ok(await button.evaluate((button) => button === document.activeElement));
    await page.getByRole("button", { name: "All" }).click();
    await page.keyboard.press("+");
    assert.ok(await inView(page));
  });
});

test("on a phone no number is parted from its unit, and a finger can hit each button", () => visit(browser, edge.page, PHONE, async (page) => {
  await page.evaluate(() => document.querySelectorAll("details:not(.long)").forEach((details) => (details.open = true)));
  for (const width of [320, 340, 360, 390]) {
    await page.setViewportSize({ width, height: 740 });
    await painted(page);
    const parted = await page.evaluate(() => {
      const [texts, found] = [document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT), []];
      while (texts.nextNode()) {
        for (const { 0: figure, index } of texts.currentNode.data.matchAll(/\b[0-9][0-9.]* (ms\b|s\b|%)/g)) {
          const range = new Range();
          range.setStart(texts.currentNode, index);
          range.setEnd(texts.currentNode, index + figure.length);
          if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) found.push(texts.currentNode.data);
        }
      }
      return found;
    });
    assert.deepEqual(parted, []);
  }
  for (const button of await page.locator(".tools button, .show").all()) {
    const { width, height } = await button.boundingBox();
    assert.ok(width >= 44 && height >= 44, `${width} by ${height}`);
  }
}));
