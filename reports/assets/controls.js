// Connects the mouse, fingers, keys and buttons to the timelines, and unfolds what a printer needs.

/** A shorter drag, in pixels, is a click. */
const LEAST_DRAG = 6;

/** @type {Record<string, (timeline: Timeline) => void>} */
const ACTIONS = {
  zoomIn: (timeline) => timeline.zoom(1 / 2),
  zoomOut: (timeline) => timeline.zoom(2),
  earlier: (timeline) => timeline.pan(-1 / 2),
  later: (timeline) => timeline.pan(1 / 2),
  whole: (timeline) => timeline.show(0, timeline.length),
  nextEdge: (timeline) => timeline.toEdge(1),
  previousEdge: (timeline) => timeline.toEdge(-1),
};

/** @type {Record<string, ((timeline: Timeline) => void) | undefined>} */
const KEYS = {
  "+": ACTIONS.zoomIn,
  "=": ACTIONS.zoomIn,
  "-": ACTIONS.zoomOut,
  0: ACTIONS.whole,
  n: ACTIONS.nextEdge,
  p: ACTIONS.previousEdge,
  ArrowLeft: (timeline) => timeline.step(-1),
  ArrowRight: (timeline) => timeline.step(1),
  ArrowUp: (timeline) => timeline.changeRow(-1),
  ArrowDown: (timeline) => timeline.changeRow(1),
};

/**
 * @param {Timeline} timeline
 * @param {HTMLElement} area
 */
function listenToKeys(timeline, area) {
  area.tabIndex = 0;
  // A screen reader then leaves the arrow keys to the page.
  area.setAttribute("role", "application");
  area.addEventListener("focus", () => area.matches(":focus-visible") && timeline.point(timeline.cursor.at, timeline.cursor.row));
  area.addEventListener("blur", () => timeline.hide());
  // The keys also work from the buttons.
  timeline.figure.addEventListener("keydown", (event) => {
    if (event.key === "Escape") timeline.hide();
    const action = KEYS[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action(timeline);
    timeline.point(timeline.cursor.at, timeline.cursor.row);
    timeline.tip.scrollIntoView({ block: "nearest" });
  });
}

/**
 * @param {Timeline} timeline
 * @param {HTMLElement} area
 */
function listenToPointers(timeline, area) {
  const selection = part(area, ".selection");
  /** @type {number | undefined} */
  let dragStart;
  const point = (/** @type {PointerEvent} */ event) => {
    const row = timeline.rows.find((row) => event.clientY <= row.getBoundingClientRect().bottom);
    if (row) timeline.point(timeline.momentAt(event.clientX), row);
    else timeline.hide();
  };
  /** @returns {[number, number] | undefined} */
  const dragged = (/** @type {PointerEvent} */ { clientX }) => {
    if (dragStart === undefined || Math.abs(clientX - dragStart) < LEAST_DRAG) return undefined;
    return [timeline.momentAt(Math.min(dragStart, clientX)), timeline.momentAt(Math.max(dragStart, clientX))];
  };
  const endDrag = () => {
    dragStart = undefined;
    selection.hidden = true;
  };

  area.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    dragStart = event.clientX;
    area.setPointerCapture(event.pointerId);
  });
  area.addEventListener("pointermove", (event) => {
    const stretch = dragged(event);
    if (!stretch) return point(event);
    timeline.hide();
    place(selection, ...stretch);
  });
  area.addEventListener("pointerup", (event) => {
    const stretch = dragged(event);
    endDrag();
    if (stretch) timeline.show(...stretch);
    else point(event);
  });
  area.addEventListener("pointercancel", endDrag);
  // A finger leaves with every tap, and what it asked for should stay.
  area.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && timeline.hide());
  area.addEventListener("dblclick", () => ACTIONS.whole(timeline));
  // The plain wheel stays with the page. A pinch on a touchpad arrives as a wheel with Ctrl.
  area.addEventListener("wheel", (event) => {
    if (event.ctrlKey) timeline.zoom(2 ** clamp(event.deltaY / 100, -1, 1), timeline.momentAt(event.clientX));
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) timeline.pan(event.deltaX / area.clientWidth);
    else return;
    event.preventDefault();
  }, { passive: false });
}

/** @param {HTMLElement} figure */
function bringToLife(figure) {
  const timeline = new Timeline(figure);
  const area = part(figure, ".rows");
  listenToKeys(timeline, area);
  listenToPointers(timeline, area);
  for (const button of parts(figure, "[data-do]")) {
    button.addEventListener("click", () => ACTIONS[button.dataset.do ?? ""](timeline));
  }
  keepInAddress(figure.closest(".run") ?? figure, timeline);
  // This also draws it for the first time, once its run is unfolded.
  new ResizeObserver(() => timeline.draw()).observe(timeline.axis);
  addEventListener("beforeprint", () => timeline.draw());
}

/** Paper cannot be unfolded. The longest lists, and the runs that an index keeps folded, are left to the reader. */
function unfoldForPrinting() {
  const folded = parts(document, ".run details:not([open], .long)");
  folded.forEach((details) => details.setAttribute("open", ""));
  addEventListener("afterprint", () => folded.forEach((details) => details.removeAttribute("open")), { once: true });
}

document.documentElement.classList.add("scripted");
addEventListener("beforeprint", unfoldForPrinting);
addEventListener("DOMContentLoaded", () => parts(document, ".timeline").forEach(bringToLife));
