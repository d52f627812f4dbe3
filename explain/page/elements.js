'use strict';
// Builds elements. Strings become text nodes and are never parsed, so users' text stays text.

/** @typedef {Element | string | false} Child */

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {(Child | Child[])[]} children
 */
function el(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  fill(element, children.flat());
  return element;
}

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
function fill(parent, children) {
  parent.replaceChildren();
  for (const child of children) {
    if (child !== false) parent.append(child);
  }
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} key Finds the button again after a refresh, to give it the focus.
 * @param {string} className
 * @param {() => void} action
 * @param {(Child | Child[])[]} children
 */
function button(key, className, action, ...children) {
  const element = el('button', {'type': 'button', 'class': className, 'data-key': key}, ...children);
  element.addEventListener('click', action);
  return element;
}

/**
 * @param {string} words
 * @param {number} matching
 * @param {number} all
 */
function heading(words, matching, all) {
  return el(
      'h2', {}, words, ' ',
      el('small', {}, matching < all ? `${count(matching)} of ${count(all)}` : count(all)));
}

/**
 * @param {Child[]} columns
 * @param {Child[][]} rows
 */
function table(columns, rows) {
  const head = el('tr', {}, columns.map((column) => el('th', {scope: 'col'}, column)));
  const body = rows.map((row) => el('tr', {}, row.map((cell) => el('td', {}, cell))));
  return el('div', {class: 'table card'}, el('table', {}, el('thead', {}, head), el('tbody', {}, body)));
}

const FIRST_ROWS = 15;
const MORE_ROWS = 100;
/** @type {Map<string, number>} */
const rowLimits = new Map();

/**
 * Returns a table of the first items, and a button for more. Only those rows are ever built.
 * @template Item
 * @param {string} id
 * @param {Child[]} columns
 * @param {Item[]} items
 * @param {(item: Item) => Child[]} rowOf
 * @returns {Child[]}
 */
function pagedTable(id, columns, items, rowOf) {
  const limit = rowLimits.get(id) ?? FIRST_ROWS;
  const left = items.length - limit;
  const showMore = () => {
    rowLimits.set(id, limit + MORE_ROWS);
    draw();
    // The keyboard goes on from the first new row.
    byId(id).querySelectorAll('tbody tr')[limit]?.querySelector('button')?.focus();
  };
  return [
    items.length > 0 && table(columns, items.slice(0, limit).map(rowOf)),
    left > 0 &&
        button(
            `more ${id}`, 'more', showMore,
            left > MORE_ROWS ? `Show ${MORE_ROWS} more of ${count(left)}` : `Show ${left} more`),
  ];
}

/**
 * @param {string} title
 * @param {Child[]} children
 */
function openDetails(title, children) {
  byId('details-title').textContent = title;
  fill(byId('details-body'), children);
  const dialog = /** @type {HTMLDialogElement} */ (byId('details'));
  if (!dialog.open) dialog.showModal();
  dialog.querySelector('button')?.focus();
}

const NUMBERS = new Intl.NumberFormat('en', {maximumFractionDigits: 2});

/** @param {number} value */
function count(value) {
  return NUMBERS.format(value);
}

/**
 * @param {number} value
 * @param {string} noun
 */
function counted(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? '' : 's'}`;
}

/**
 * Returns a span in its two largest units, as `muster queue` does.
 * @param {number} seconds
 */
function roughSpan(seconds) {
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (minutes < 1) return `${Math.max(0, Math.round(seconds))}s`;
  if (hours < 1) return `${minutes}m`;
  if (hours < 24) return `${hours}h${minutes % 60 ? `${minutes % 60}m` : ''}`;
  return `${Math.floor(hours / 24)}d${hours % 24 ? `${hours % 24}h` : ''}`;
}

const TIMES =
    new Intl.DateTimeFormat('en-GB', {day: 'numeric', month: 'short', hour: '2-digit', minute: '2-digit'});

/** @param {number} time In Unix seconds. */
function clock(time) {
  return TIMES.format(time * 1000);
}
