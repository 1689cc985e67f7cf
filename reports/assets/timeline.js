// One run's timeline: the stretch in view, and the cursor with its details.

/** The narrowest view, and the one that shows an edge, in intervals between queries. */
const NARROWEST = 8;
const AT_AN_EDGE = 50;
/** A mark counts as pointed at from this many pixels away. */
const REACH = 4;
const MOST_LINES = 6;

/**
 * @param {HTMLElement} mark
 * @returns {Stretch}
 */
function stretchOf(mark) {
  return { from: Number(mark.style.getPropertyValue("--a")), to: Number(mark.style.getPropertyValue("--b")) };
}

/**
 * @param {HTMLElement} mark
 * @param {number} from
 */
function place(mark, from, to = from) {
  mark.style.setProperty("--a", String(from));
  mark.style.setProperty("--b", String(to));
  mark.hidden = false;
  return mark;
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
function clamp(value, least, most) {
  return Math.min(Math.max(value, least), most);
}

class Timeline {
  /** @param {HTMLElement} figure */
  constructor(figure) {
    this.figure = figure;
    this.length = Number(figure.dataset.length);
    this.rows = parts(figure, ".row");
    this.streams = parts(figure, ".stream").map((row) => decode(row, figure.dataset.outcomes?.split(" ") ?? []));
    this.interval = Math.min(...this.streams.map((stream) => stream.interval));
    this.edges = edges(this.streams);
    this.axis = part(figure, ".axis");
    this.tip = part(figure, ".tip");
    /** @type {Stretch} */
    this.view = { from: 0, to: this.length };
    this.cursor = { at: 0, row: this.streams[0].row };
    /** The edge that was last gone to, as long as the view has not been moved since. */
    this.edge = -1;
    this.onMove = () => {};
  }

  get isWhole() {
    return this.span >= this.length - 1e-6;
  }

  get span() {
    return this.view.to - this.view.from;
  }

  /** The milliseconds in one pixel. */
  get grain() {
    return this.span / (this.axis.clientWidth || 1);
  }

  /** @param {number} clientX */
  momentAt(clientX) {
    return clamp(this.view.from + (clientX - this.axis.getBoundingClientRect().left) * this.grain, this.view.from, this.view.to);
  }

  /**
   * Shows as nearly this stretch as the run allows.
   * @param {number} from
   * @param {number} to
   */
  show(from, to) {
    const span = Math.min(Math.max(to - from, NARROWEST * this.interval), this.length);
    const start = clamp((from + to - span) / 2, 0, this.length - span);
    this.view = { from: start, to: start + span };
    this.edge = -1;
    this.hide();
    this.draw();
    this.onMove();
  }

  /**
   * Zooms so that a moment stays where it is: the cursor's, if that is shown.
   * @param {number} factor
   */
  zoom(factor, around = this.tip.hidden ? this.view.from + this.span / 2 : this.cursor.at) {
    const span = Math.max(this.span * factor, NARROWEST * this.interval);
    const from = around - ((around - this.view.from) * span) / this.span;
    this.show(from, from + span);
  }

  /** @param {number} share Of the view's width. */
  pan(share) {
    this.show(this.view.from + share * this.span, this.view.to + share * this.span);
  }

  draw() {
    this.figure.style.setProperty("--from", String(this.view.from));
    this.figure.style.setProperty("--span", String(this.span));
    paint(this.streams, part(this.figure, ".latency .lane"), this.view);
    this.drawAxis();
    const whole = this.isWhole;
    this.figure.classList.toggle("zoomed", !whole);
    part(this.figure, ".range").textContent = whole ? "" : `${moment(this.view.from)} to ${moment(this.view.to)}`;
    for (const button of parts(this.figure, ".tools button")) {
      const action = button.dataset.do ?? "";
      // A button that is really disabled would lose the focus.
      button.ariaDisabled = String(action.endsWith("Edge") ? !this.edges.length : whole && action !== "zoomIn");
    }
  }

  drawAxis() {
    const least = this.span / Math.max((this.axis.clientWidth || 800) / 80, 2);
    const decade = 10 ** Math.floor(Math.log10(least));
    const step = [1, 2, 5].map((times) => times * decade).find((step) => step >= least) ?? 10 * decade;
    const digits = Math.max(0, 3 - Math.floor(Math.log10(step)));
    const ticks = [];
    for (let count = Math.ceil(this.view.from / step); count * step < this.view.to - 0.7 * least; count++) {
      const tick = place(document.createElement("i"), count * step);
      tick.textContent = moment(count * step, digits);
      ticks.push(tick);
    }
    this.axis.replaceChildren(...ticks);
  }

  /**
   * Goes to the next or the previous edge of an outage, close enough to tell its queries apart.
   * @param {1 | -1} direction
   */
  toEdge(direction) {
    let index = this.edge + direction;
    if (this.edge < 0) {
      const from = this.tip.hidden ? (direction > 0 ? this.view.from : this.view.to) : this.cursor.at;
      const passed = this.edges.filter((edge) => edge.at < from).length;
      index = direction > 0 ? passed : passed - 1;
    }
    const edge = this.edges.at(index % this.edges.length);
    if (!edge) return;
    const half = (AT_AN_EDGE * edge.stream.interval) / 2;
    this.show(edge.at - half, edge.at + half);
    this.edge = this.edges.indexOf(edge);
    this.point(edge.at, edge.stream.row);
  }

  /**
   * Moves the cursor to the next query or mark of its row, or by a few pixels where those are too dense.
   * @param {1 | -1} direction
   */
  step(direction) {
    const { at, row } = this.cursor;
    const stream = this.streams.find((stream) => stream.row === row);
    const stops = stream ? stream.cells.map((cell) => cell.start) : parts(row, "[data-say]").map((mark) => stretchOf(mark).from);
    const isDense = stream ? stream.interval < COLUMN * this.grain : !stops.length;
    const beyond = at + direction * (isDense ? this.span / 100 : 1e-6);
    const stop = direction > 0 ? stops.find((stop) => stop >= beyond) : stops.findLast((stop) => stop <= beyond);
    const next = clamp(isDense ? beyond : (stop ?? at), 0, this.length);
    if (next < this.view.from || next > this.view.to) this.show(next - this.span / 2, next + this.span / 2);
    this.edge = -1;
    this.point(next, row);
  }

  /** @param {1 | -1} direction */
  changeRow(direction) {
    this.point(this.cursor.at, this.rows[this.rows.indexOf(this.cursor.row) + direction] ?? this.cursor.row);
  }

  /**
   * Puts the cursor on a row, and says what is there.
   * @param {number} at
   * @param {HTMLElement} row
   */
  point(at, row) {
    this.hide();
    this.cursor = { at: clamp(at, this.view.from, this.view.to), row };
    row.classList.add("current");
    place(part(this.figure, ".cursor"), this.cursor.at);

    const lines = this.details();
    const more = lines.length > MOST_LINES ? [`and ${lines.length - MOST_LINES} more: zoom in`] : [];
    const label = part(row, ".label").firstChild?.textContent ?? "";
    this.tip.textContent = [label, ...(lines.length ? lines.slice(0, MOST_LINES) : [`Nothing at ${moment(this.cursor.at)}`]), ...more].join("\n");
    this.tip.hidden = false;
    this.tip.style.left = "0";
    const x = this.axis.offsetLeft + (this.cursor.at - this.view.from) / this.grain;
    this.tip.style.left = `${clamp(x + 10, 0, this.axis.offsetLeft + this.axis.clientWidth - this.tip.offsetWidth)}px`;
    this.tip.style.top = `${row.offsetTop + row.offsetHeight + 4}px`;
  }

  hide() {
    this.tip.hidden = part(this.figure, ".cursor").hidden = true;
    this.cursor.row.classList.remove("current");
  }

  /** @returns {string[]} */
  details() {
    const { at, row } = this.cursor;
    const near = { from: at - REACH * this.grain, to: at + REACH * this.grain };
    /** A query that is wide enough to be hit is told alone. A narrower gap must not slip between two pixels. */
    const under = (/** @type {Stream} */ stream) => cellsIn(stream, stream.interval < COLUMN * this.grain ? near : { from: at, to: at });

    if (row.classList.contains("latency")) {
      const waits = this.streams.map((stream) => ({ stream, wait: Math.max(0, ...under(stream).map((cell) => cell.longest)) }));
      const slowest = waits.filter(({ wait }) => wait).sort((a, b) => b.wait - a.wait);
      return slowest.slice(0, MOST_LINES).map(({ stream, wait }) => `${stream.label}: up to ${duration(wait)} at ${moment(at)}`);
    }
    const cells = this.streams.filter((stream) => stream.row === row).flatMap(under);
    const marks = parts(row, "[data-say]").flatMap((mark) => {
      const { from, to } = stretchOf(mark);
      if (!row.classList.contains("step") && (to < near.from || from > near.to)) return [];
      return from === to ? `${moment(from)}: ${mark.dataset.say}` : `${moment(from)} to ${moment(to)} (${duration(to - from)}): ${mark.dataset.say}`;
    });
    return cells.length ? [describe(sum(cells)), ...marks] : marks;
  }
}
