"use strict";
// The queries of a timeline: reading them, painting them, and putting them into words. Times are milliseconds.

/**
 * One query, or several in a row. `end` is where its slot ends, and a wait of 0 means that nothing replied.
 * @typedef {{start: number, last: number, end: number, count: number, failed: number, outcome: string,
 *   median: number, longest: number}} Cell
 */
/** @typedef {{from: number, to: number}} Stretch */
/** @typedef {{row: HTMLElement, label: string, interval: number, cells: Cell[]}} Stream */

/** A failure is never painted narrower than this many pixels, nor lower than this share of its lane. */
const COLUMN = 3;
const LEAST_SHARE = 0.4;
/** The bottom of the latency's scale, which is logarithmic. */
const FASTEST = 0.05;
/** Failures belong together unless the quiet time of the verdict lies between them. */
const QUIET = 5000;
const QUIET_INTERVALS = 25;
/** Edges of different streams that are closer than this are one. */
const TOGETHER = 1000;

/**
 * The part that the template puts there.
 * @param {ParentNode} parent
 * @param {string} selector
 */
function part(parent, selector) {
  return /** @type {HTMLElement} */ (parent.querySelector(selector));
}

/**
 * @param {ParentNode} parent
 * @param {string} selector
 */
function parts(parent, selector) {
  return /** @type {HTMLElement[]} */ ([...parent.querySelectorAll(selector)]);
}

/**
 * Reads what `encode` in timeline.rs wrote.
 * @param {HTMLElement} row
 * @param {string[]} outcomes
 * @returns {Stream}
 */
function decode(row, outcomes) {
  const interval = Number(row.dataset.interval);
  let micros = 0;
  const cells = (row.dataset.cells?.split(" ") ?? []).filter(Boolean).map((text) => {
    const numbers = text.split(",").map((digits) => parseInt(digits, 36));
    const [delay, outcome, longest, median = longest, length = 0, count = 1, failed = outcome ? 1 : 0] = numbers;
    micros += delay;
    const [start, last] = [micros / 1000, (micros + length) / 1000];
    return { start, last, end: last + interval, count, failed, outcome: outcomes[outcome], median: median / 1000, longest: longest / 1000 };
  });
  // A probe sends a little early or late. That is no hole.
  cells.forEach((cell, index) => {
    const next = cells[index + 1];
    if (next && next.start - cell.last < 2 * interval) cell.end = next.start;
  });
  return { row, label: part(row, ".label").textContent ?? "", interval, cells };
}

/**
 * The index of the first cell that ends after a moment.
 * @param {Cell[]} cells
 * @param {number} moment
 */
function indexAt(cells, moment) {
  let [low, high] = [0, cells.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (cells[middle].end <= moment) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * @param {Stream} stream
 * @param {Stretch} stretch
 */
function cellsIn({ cells }, { from, to }) {
  const last = indexAt(cells, to);
  return cells.slice(indexAt(cells, from), last + 1).filter((cell) => cell.start <= to);
}

/**
 * Several cells as one.
 * @param {Cell[]} cells At least one.
 * @returns {Cell}
 */
function sum(cells) {
  if (cells.length === 1) return cells[0];
  const { last, end } = cells[cells.length - 1];
  const total = { ...cells[0], last, end, count: 0, failed: 0, longest: 0 };
  /** @type {Map<string, number>} */
  const failures = new Map();
  for (const cell of cells) {
    total.count += cell.count;
    total.failed += cell.failed;
    total.longest = Math.max(total.longest, cell.longest);
    failures.set(cell.outcome, (failures.get(cell.outcome) ?? 0) + cell.failed);
  }
  total.outcome = [...failures].reduce((a, b) => (b[1] > a[1] ? b : a))[0];
  // The median of the parts' medians is near enough to draw, and is never put into words.
  const medians = cells.map((cell) => cell.median).filter(Boolean).sort((a, b) => a - b);
  total.median = medians[medians.length >> 1] ?? 0;
  return total;
}

/**
 * What is in view, with cells that share a column of pixels summed up. `left` and `right` are shares of the width.
 * @param {Stream} stream
 * @param {Stretch} view
 * @param {number} pixels
 */
function bars(stream, view, pixels) {
  const span = view.to - view.from;
  const column = (span * COLUMN) / pixels;
  /** @type {Cell[][]} */
  const groups = [];
  for (const cell of cellsIn(stream, view)) {
    const group = groups[groups.length - 1];
    const joins = group && cell.end - cell.start < column && Math.floor(cell.start / column) === Math.floor(group[0].start / column);
    if (joins) group.push(cell);
    else groups.push([cell]);
  }
  return groups.map(sum).map((cell) => {
    const [left, right] = [(cell.start - view.from) / span, (cell.end - view.from) / span];
    // Single queries stand apart once there is room.
    const seam = cell.count === 1 && (right - left) * pixels > 2 * COLUMN ? 1 / pixels : 0;
    return { cell, left: Math.max(left, 0), right: Math.min(right - seam, 1) };
  });
}

/** Rectangles that hang from the top of a lane, or stand on its floor, as the outline of one element. */
class Layer {
  /** @param {0 | 1} base */
  constructor(base) {
    this.base = base;
    /** @type {[number, number, number][]} */
    this.boxes = [];
  }

  /**
   * @param {number} left
   * @param {number} right
   * @param {number} height
   */
  add(left, right, height) {
    const last = this.boxes[this.boxes.length - 1];
    if (last && last[2] === height && left <= last[1] + 1e-9) last[1] = Math.max(last[1], right);
    else this.boxes.push([left, right, height]);
  }

  /** @param {string} classes */
  element(classes) {
    const corner = (/** @type {number} */ x, /** @type {number} */ height) =>
      `${(100 * x).toFixed(3)}% ${(100 * Math.abs(this.base - height)).toFixed(1)}%`;
    const corners = this.boxes.flatMap(([left, right, height]) => [corner(left, 0), corner(left, height), corner(right, height), corner(right, 0)]);
    const element = document.createElement("i");
    element.className = `layer ${classes}`;
    element.style.clipPath = `polygon(${corners.join() || "0 0"})`;
    return element;
  }
}

/**
 * Paints every stream's lane, and the latency of all.
 * @param {Stream[]} streams
 * @param {HTMLElement} latency
 * @param {Stretch} view
 */
function paint(streams, latency, view) {
  const pixels = latency.clientWidth || 1000;
  const columns = Math.ceil(pixels / 2);
  const [longest, median] = [new Float64Array(columns), new Float64Array(columns)];
  for (const stream of streams) {
    const layers = new Map([["ok", new Layer(0)]]);
    for (const { cell, left, right } of bars(stream, view, pixels)) {
      if (cell.failed < cell.count) layers.get("ok")?.add(left, right, 1);
      if (cell.failed) {
        const layer = layers.get(cell.outcome) ?? new Layer(0);
        const start = Math.min(left, 1 - COLUMN / pixels);
        const share = cell.failed === cell.count ? 1 : Math.min(Math.max(cell.failed / cell.count, LEAST_SHARE), 0.85);
        layer.add(start, Math.max(right, start + COLUMN / pixels), share);
        layers.set(cell.outcome, layer);
      }
      const first = Math.floor(left * columns);
      for (let x = first; x < Math.max(Math.floor(right * columns), first + 1); x++) {
        longest[x] = Math.max(longest[x], cell.longest);
        median[x] = Math.max(median[x], cell.median);
      }
    }
    const elements = [...layers].map(([outcome, layer]) => layer.element(outcome === "ok" ? outcome : `failed ${outcome}`));
    part(stream.row, ".paint").replaceChildren(...elements);
  }
  paintLatency(part(latency, ".paint"), longest, median);
}

/**
 * @param {HTMLElement} target
 * @param {Float64Array} longest
 * @param {Float64Array} median
 */
function paintLatency(target, longest, median) {
  const decades = Math.max(1, Math.ceil(Math.log10(Math.max(...longest, 1))));
  const height = (/** @type {number} */ wait) => Math.max(Math.log(wait / FASTEST) / Math.log(10 ** decades / FASTEST), 0.03);
  const layers = Object.entries({ longest, median }).map(([name, waits]) => {
    const layer = new Layer(1);
    waits.forEach((wait, x) => wait && layer.add(x / waits.length, (x + 1) / waits.length, height(wait)));
    return layer.element(name);
  });
  const scale = [10 ** decades, 10 ** Math.floor((decades - 1) / 2)].map((wait) => {
    const line = document.createElement("div");
    line.className = "scale";
    line.style.top = `${100 * (1 - height(wait))}%`;
    line.appendChild(document.createElement("span")).textContent = duration(wait);
    return line;
  });
  target.replaceChildren(...scale, ...layers);
}

/** @param {number} millis */
function duration(millis) {
  return millis < 999.5 ? `${Number(millis.toPrecision(3))} ms` : `${Number((millis / 1000).toPrecision(4))} s`;
}

/** @param {number} millis */
function moment(millis, digits = 3) {
  return `${(millis / 1000).toFixed(digits)} s`;
}

/** @param {Cell} cell */
function describe({ start, last, count, failed, outcome, longest }) {
  if (count === 1) {
    return `Query at ${moment(start, 4)}: ${outcome}, ${longest ? `replied in ${duration(longest)}` : "no reply"}`;
  }
  const fate = failed ? `${failed === count ? "all" : failed} failed, mostly ${outcome}` : "all ok";
  return `${count} queries from ${moment(start)} to ${moment(last)}: ${fate}${longest ? `\nSlowest reply: ${duration(longest)}` : ""}`;
}

/**
 * The first and the last failure of each time with failures. Of edges that several streams have together, one is enough.
 * @param {Stream[]} streams
 */
function edges(streams) {
  const all = streams.flatMap((stream) => {
    const quiet = Math.max(QUIET, QUIET_INTERVALS * stream.interval);
    const failures = stream.cells.filter((cell) => cell.failed);
    return failures.flatMap((cell, index) => {
      const begins = cell.start - (failures[index - 1]?.last ?? -Infinity) >= quiet;
      const ends = (failures[index + 1]?.start ?? Infinity) - cell.last >= quiet;
      return begins || ends ? [{ at: begins ? cell.start : cell.last, begins, stream }] : [];
    });
  });
  const latest = [-Infinity, -Infinity];
  return all.sort((a, b) => a.at - b.at).filter(({ at, begins }) => {
    const isApart = at - latest[Number(begins)] > TOGETHER;
    if (isApart) latest[Number(begins)] = at;
    return isApart;
  });
}
