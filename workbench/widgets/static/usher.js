// For every panel on the page: bring what a click causes into view, and keep what is being typed.
const MESSAGES = ".wb-notice > * > :is(.wb-error, .wb-warning)";
const RESULTS = ".wb-result, .wb-verdict, .wb-figures, .wb-reply, .wb-table, .wb-plot";
const ENOUGH = 280; // pixels of a result that say what it is
const MARGIN = 12;

let following = null;

function viewport(element) {
  for (let each = element.closest(".wb-panel").parentElement; each; each = each.parentElement) {
    if (each.scrollHeight > each.clientHeight + 1 && /auto|scroll/.test(getComputedStyle(each).overflowY)) {
      const { top, bottom } = each.getBoundingClientRect();
      return { scroller: each, top: top + MARGIN, bottom: bottom - MARGIN };
    }
  }
  return { scroller: window, top: MARGIN, bottom: innerHeight - MARGIN };
}

// How far to scroll for the start of `element` to show.
function distance(element, view) {
  const { top, height } = element.getBoundingClientRect();
  const below = top + Math.min(height, ENOUGH) - view.bottom;
  return top < view.top ? top - view.top : Math.max(0, Math.min(below, top - view.top));
}

// As much of that as leaves `button` in view.
function within(wanted, button, view) {
  const { top, bottom } = button.getBoundingClientRect();
  return Math.max(Math.min(0, bottom - view.bottom), Math.min(wanted, Math.max(0, top - view.top)));
}

function showMessage(message, button, view) {
  const wanted = distance(message, view);
  if (Math.abs(within(wanted, button, view) - wanted) < 1) return view.scroller.scrollBy(0, wanted);
  button.parentElement.dataset.echo = message.firstChild.textContent; // too far apart, so say it here too
  view.scroller.scrollBy(0, distance(button.parentElement, view));
}

// As many results as can be seen with `button` or, if none can, the nearest.
function showResult(results, button, view) {
  const distances = results.map((each) => distance(each, view)).sort((a, b) => Math.abs(a) - Math.abs(b));
  const nearby = distances.filter((each) => Math.abs(each - within(each, button, view)) < ENOUGH / 2);
  view.scroller.scrollBy(0, nearby.length ? within(Math.max(...nearby), button, view) : distances[0]);
}

function follow(button, panel) {
  const changed = new Set();
  const shown = (selector) => [...panel.querySelectorAll(selector)].filter((each) => each.offsetHeight);
  const fresh = (each) => [...changed].some((node) => each.contains(node) || node.contains(each));
  let timer;

  function look() {
    if (!button.offsetHeight) return;
    const [message] = shown(MESSAGES).filter(fresh);
    const results = shown(RESULTS).filter((each) => fresh(each) && !each.closest(".wb-stale, .wb-preview"));
    if (message) showMessage(message, button, viewport(panel));
    else if (results.length) showResult(results, button, viewport(panel));
  }

  const observer = new MutationObserver((records) => {
    for (const record of records) record.addedNodes.forEach((node) => changed.add(node));
    for (const node of changed) if (!node.isConnected) changed.delete(node);
    if (!shown(MESSAGES).length) delete button.parentElement?.dataset.echo;
    timer ??= setTimeout(() => ((timer = null), look()), 150);
  });
  observer.observe(panel, { childList: true, subtree: true });
  return () => (observer.disconnect(), clearTimeout(timer));
}

function letGo() {
  following?.();
  following = null;
}

function clicked(event) {
  const button = event.target.closest?.(".wb-panel .jupyter-button");
  if (!button) return;
  if (event.detail > 1 && button.matches(".wb-once")) return event.stopPropagation(); // a double click is one
  const panel = button.closest(".wb-panel");
  for (const row of panel.querySelectorAll("[data-echo]")) delete row.dataset.echo;
  letGo();
  following = follow(button, panel);
}

function initialize() {
  if (window.workbenchUsher) return;
  window.workbenchUsher = true;
  document.addEventListener("click", clicked, true);
  // Once the reader moves on, a late result must not pull them back.
  for (const name of ["wheel", "pointerdown", "keydown"]) {
    document.addEventListener(name, letGo, { capture: true, passive: true });
  }
  // Some boxes send their text only when they are left.
  addEventListener("beforeunload", () => {
    if (document.activeElement?.matches(".wb-panel :is(textarea, input[type=text])")) {
      document.activeElement.dispatchEvent(new Event("change", { bubbles: true }));
    }
  });
}

export default revived({ initialize, render() {} });
