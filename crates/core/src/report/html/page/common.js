'use strict';
// Helpers for both pages. Text reaches the document only through `textContent`, never as markup.

const data = JSON.parse(document.getElementById('data').textContent);

function byId(id) {
  return document.getElementById(id);
}

/** Appends a new element to `parent`, and returns it. */
function add(parent, tag, text = '', className = '') {
  const element = document.createElement(tag);
  element.textContent = text;
  element.className = className;
  return parent.appendChild(element);
}

function addItems(list, texts, className = '') {
  for (const text of texts) add(list, 'li', text, className);
}

/** The rows of a `Table` from table.rs, as objects. */
function unpack(table) {
  // Copying one blank row is several times quicker than adding each field to each row.
  const blank = Object.fromEntries(table.columns.map(column => [column.name, null]));
  const rows = Array.from({ length: table.length }, () => ({ ...blank }));
  for (const { name, cells, choices } of table.columns) {
    for (let index = 0; index < rows.length; index++) {
      const cell = cells[index];
      rows[index][name] = choices.length > 0 && cell !== null ? choices[cell] : cell;
    }
  }
  return rows;
}

/** Passes the text that holds every word typed into the page's filter box. */
class TextFilter {
  constructor(typed = '') {
    this.words = typed.toLowerCase().split(/\s+/).filter(word => word !== '');
  }

  /** `describe` makes the text of `item`. With no words it is not called, which saves time. */
  passes(item, describe) {
    if (this.words.length === 0) return true;
    const text = describe(item).toLowerCase();
    return this.words.every(word => text.includes(word));
  }
}

function formatTime(seconds) {
  return `${seconds.toFixed(3)}s`;
}

