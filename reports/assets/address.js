// The address of the page names a run, and the stretch of its timeline that is in view: #RUN@FROM,TO in milliseconds.

/** Browsers refuse a page that changes its address at every turn of a wheel. */
const ADDRESS_DELAY = 150;
/** @type {Map<Element, Timeline>} */
const TIMELINES = new Map();
let addressTimer = 0;

/**
 * @param {Element} run
 * @param {Timeline} timeline
 */
function keepInAddress(run, timeline) {
  TIMELINES.set(run, timeline);
  timeline.onMove = () => {
    const stretch = [timeline.view.from, timeline.view.to].map((at) => Number(at.toFixed(3)));
    clearTimeout(addressTimer);
    addressTimer = setTimeout(() => history.replaceState(null, "", timeline.isWhole ? `#${run.id}` : `#${run.id}@${stretch}`), ADDRESS_DELAY);
  };
}

/**
 * Unfolds the run that an address names, and shows its stretch.
 * @param {string} hash
 */
function follow(hash) {
  const [id, stretch] = new URLSearchParams(`id=${hash.slice(1)}`).get("id")?.split("@") ?? [];
  const run = document.getElementById(id);
  if (!run) return;
  run.setAttribute("open", "");
  const [from, to] = stretch?.split(",").map(Number) ?? [];
  const timeline = TIMELINES.get(run);
  if (!timeline || !Number.isFinite(to - from)) return run.scrollIntoView();
  timeline.show(from, to);
  part(timeline.figure, ".rows").focus({ preventScroll: true });
  timeline.figure.scrollIntoView({ block: "nearest" });
}

addEventListener("load", () => follow(location.hash));
addEventListener("hashchange", () => follow(location.hash));
// A link to the present address changes nothing, and its run may have been folded since.
addEventListener("click", ({ target }) => {
  const link = target instanceof Element ? target.closest("a") : null;
  clearTimeout(link ? addressTimer : undefined);
  if (link?.href === location.href) follow(link.hash);
});
