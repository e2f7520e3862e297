'use strict';
const $ = id => document.getElementById(id);
const data = JSON.parse($('data').textContent);

function add(parent, tag, text = '', className = '') {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

/** A test for text that holds every word in the filter box. */
function filterTest() {
  const words = $('filter').value.toLowerCase().split(/\s+/).filter(Boolean);
  return describe => {
    const text = words.length ? describe().toLowerCase() : '';
    return words.every(word => text.includes(word));
  };
}
