// The committed schemas, in a validator such as editors use. `cargo test` keeps them equal to the binary's.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import Ajv from "ajv";
import YAML from "yaml";

import { ROOT, STORED, dnsdrill, newFolder, report } from "./common.js";
import { synthetic } from "./synthetic.js";

const read = (file) => fs.readFileSync(path.join(ROOT, file), "utf8");

function validator(name) {
  const ajv = new Ajv({ strictTypes: false, validateFormats: false });
  const validate = ajv.compile(JSON.parse(read(`reports/schemas/${name}.schema.json`)));
  return (value) => (validate(value) ? [] : validate.errors.map((error) => `${error.instancePath} ${error.message}`));
}

const [scenarioErrors, resultErrors] = ["scenario", "result"].map(validator);

test("every scenario in the tree fits the schema, also as a dry run prints it", () => {
  const below = (dir) => fs.readdirSync(path.join(ROOT, dir), { recursive: true }).map((name) => path.join(dir, name));
  const files = ["scenarios", "docs", "tests/clusters", "tests/data"].flatMap(below);
  const texts = [
    ...files.filter((file) => file.endsWith(".yaml")).map(read),
    ...files.filter((file) => file.endsWith(".md")).flatMap((file) => [...read(file).matchAll(/```yaml\n(.*?)```/gs)].map((block) => block[1])),
    dnsdrill("scenario", "--all", "--dry-run").stdout,
  ];
  const documents = texts.filter((text) => /^kind: Scenario/m.test(text)).flatMap((text) => YAML.parseAllDocuments(text, { merge: true }));
  assert.ok(documents.length > 30);
  for (const scenario of documents.map((document) => document.toJS())) assert.deepEqual(scenarioErrors(scenario), [], scenario.name);
});

const EDITS = [
  ["workers: 2", "wokers: 2", false],
  ["workers: 2", "workers: two", false],
  ["powerOn:", "poweron:", false],
  ["powerOn: {node: worker-1}", "powerOn: {node: worker-1}\n    observe: 1s", false],
  ["powerOn: {node: worker-1}", "powerOn: {}", false],
  ["powerOff: {node: worker-1}", "powerOff: {node: worker1}", false],
  ["interval: 10ms", "interval: 10", false],
  ["maxGap: 5s", "probes: service", false],
  ["outcome: timeout", "outcome: timout", false],
  ["default: true", "name: other", false],
  ["setup: []", "setpu: []", false],
  ["dnsdrill/v1", "dnsdrill/v2", false],
  ["setup: []", "setup:", true],
  ["nodes: [worker-2]", "nodes: worker-2", true],
  ["nodes: [worker-2]", "ask: {name: a.test, expect: 192.0.2.1}", true],
  ["workers: 2", "workers: 2, kubernetes: 1.34", true],
  ["maxGap: 5s", "minAvailability: 99.9, probes: service", true],
  ["maxGap: 5s", "maxGap: $(outage)", true],
  ["observe: $(outage)", "stopApiserver:", true],
  ["observe: $(outage)", "dropTraffic: {protocol: UDP, percent: 50%}", true],
];

for (const [old, edit, valid] of EDITS) {
  test(`the schema and dnsdrill both ${valid ? "take" : "refuse"} ${JSON.stringify(edit)}`, () => {
    const file = path.join(newFolder(), "drill.yaml");
    const text = read("tests/data/worker-loss.yaml").replace(old, () => edit);
    assert.ok(text.includes(edit));
    fs.writeFileSync(file, text);
    assert.deepEqual([dnsdrill("scenario", file, "--dry-run").status, scenarioErrors(YAML.parse(text)).length === 0], [valid ? 0 : 2, valid]);
  });
}

test("a result with repeats, a baseline, checks and diagnoses fits its schema, and a damaged one does not", () => {
  const repeats = [20, 30].map((seconds) => synthetic({ seconds, loss: { between: { fromMs: 15_000, toMs: 60_000 } } }));
  const result = report(STORED, ...repeats, "--baseline", synthetic({ seconds: 20 })).result();
  const some = (key) => result.runs.some((run) => run[key].length);
  assert.ok(result.repeats.length && result.baseline.worse.length && some("checks") && some("diagnoses"));
  assert.deepEqual(resultErrors(result), []);
  result.runs[0].verdict = "fine";
  assert.notDeepEqual(resultErrors(result), []);
});
