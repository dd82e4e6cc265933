// Makes and changes elements. Strings only ever become text nodes.

const UNSEEN = /(?![\t\n\r])[\p{Cc}\u200b\u202a-\u202e\u2066-\u2069\ufeff\u{e0000}-\u{e007f}]/gu;

/**
 * Spells out the characters with which a tool could hide text or reorder it.
 * @param {string} text
 */
function visible(text) {
  return text.replace(UNSEEN, (character) => `‹U+${character.codePointAt(0)?.toString(16).toUpperCase()}›`);
}

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child instanceof Node) return [child];
  return child == null || child === "" || typeof child === "boolean" ? [] : [visible(String(child))];
}

/**
 * An element, from "tag.class.class", optional attributes and `on…` handlers, and children.
 * @template {string} Name
 * @param {Name} name
 * @param {Attributes | Child} [first]
 * @param {Child[]} children
 */
export function el(name, first, ...children) {
  const [tag = name, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const hasAttributes = first?.constructor === Object;
  for (const [key, value] of hasAttributes ? Object.entries(first) : []) {
    if (typeof value === "function") element.addEventListener(key.slice("on".length), value);
    else if (value != null && value !== false) element.setAttribute(key, value);
  }
  element.append(...nodes([!hasAttributes && /** @type {Child} */ (first), children]));
  return /** @type {ElementOf<Name>} */ (element);
}

/**
 * Replaces an element's children. The focus stays on its element, or on a new one with the same `data-key` or link.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  parent.replaceChildren(...nodes(children));
  if (!(focused instanceof HTMLElement) || focused === document.activeElement) return;
  const key = (/** @type {Element} */ element) => element.getAttribute("data-key") ?? element.getAttribute("href");
  const twin = () => all("[data-key], [href]", parent).find((element) => key(element) === key(focused));
  (focused.isConnected ? focused : twin())?.focus({ preventScroll: true });
}

/**
 * @param {string} selector
 * @param {ParentNode} within
 * @returns {HTMLElement[]}
 */
export function all(selector, within = document) {
  return [...within.querySelectorAll(selector)].filter((element) => element instanceof HTMLElement);
}

/**
 * An element that index.html always has.
 * @template {string} Name
 * @param {Name} selector
 */
export function fixture(selector) {
  return /** @type {ElementOf<Name>} */ (document.querySelector(selector));
}

/**
 * The content policy forbids `style` attributes, and allows this.
 * @template {HTMLElement} Styled
 * @param {Styled} element
 * @param {Partial<CSSStyleDeclaration>} style
 */
export function styled(element, style) {
  Object.assign(element.style, style);
  return element;
}

/**
 * A handler that acts once the typing in a field has paused.
 * @param {() => unknown} action
 */
export function afterTyping(action, pauseMs = 200) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, pauseMs);
  };
}
