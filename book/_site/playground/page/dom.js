// Making elements. Strings enter the page only as text nodes, so none is ever read as markup.

/**
 * An attribute that is a function listens for its event, and one that is false is left out.
 * @param {string} tag A name, and any classes: "p.note".
 * @param {Record<string, string | number | boolean | ((event: never) => void)>} attributes
 * @param {Child[]} children
 */
function make(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") Object.assign(element, { [key]: value });
    else if (value !== false) element.setAttribute(key, `${value}`);
  }
  element.append(...children.filter((child) => child !== false));
  return element;
}

/** @param {string} name One of the places that playground.md leaves for a view. */
function slot(name) {
  return /** @type {HTMLElement} */ (document.querySelector(`[data-view="${name}"]`));
}

// Asking how far an element is scrolled lays it out, even far off the screen. So ask only these.
const everScrolled = new Set();
addEventListener("scroll", ({ target }) => everScrolled.add(/** @type {Element} */ (target).id), {
  capture: true,
});

/**
 * Replace what a view holds. An element with the id of an old one keeps its focus, its scrolling
 * and whether it is unfolded.
 * @type {(view: HTMLElement, ...children: Child[]) => void}
 */
function redraw(view, ...children) {
  const focused = view.contains(document.activeElement) && document.activeElement?.id;
  const unfolded = [...view.querySelectorAll("details[open]")].map(({ id }) => id);
  const scrolled = [...view.querySelectorAll(".scroller")]
    .filter(({ id }) => everScrolled.has(id))
    .map(({ id, scrollLeft }) => ({ id, scrollLeft }));
  view.replaceChildren(...children.filter((child) => child !== false));
  for (const id of unfolded) document.getElementById(id)?.setAttribute("open", "");
  for (const { id, scrollLeft } of scrolled) {
    if (scrollLeft) document.getElementById(id)?.scrollTo(scrollLeft, 0);
  }
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}
