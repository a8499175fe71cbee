// Everything on the page is made here, from text nodes and attributes. Nothing is parsed as markup.

const svgTags = new Set(['svg', 'path', 'line', 'text']);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

// h('td.number.muted', {title: 'x'}, ...children) makes an element. The attributes are optional.
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const element = svgTags.has(tag) ? document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (value !== undefined) element.setAttribute(name, value);
    }
  }
  element.append(...present(children));
  return element;
}

export const byId = (id) => document.getElementById(id);

// fill gives an element new content by changing only what differs, so that a selection, the focus
// and a scrolled table survive each refresh.
export function fill(element, ...children) {
  const wanted = document.createDocumentFragment();
  wanted.append(...present(children));
  patchChildren(element, wanted);
}

function patchChildren(parent, model) {
  const wanted = [...model.childNodes];
  wanted.forEach((node, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.append(node);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (!old.isEqualNode(node)) patch(old, node);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function patch(node, model) {
  if (node.nodeType === Node.TEXT_NODE) {
    node.data = model.data;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (!model.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  patchChildren(node, model);
}

// data shows users' text. Characters that are invisible or reorder their neighbours are spelled out.
export function data(text) {
  const spell = (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return h('bdi', text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, spell));
}

// sentence shows a message, in which commands stand between backticks.
export function sentence(text) {
  const parts = text.split('`');
  return parts.length % 2 === 0 ? data(text) : parts.map((part, i) => (i % 2 ? h('code', data(part)) : data(part)));
}

export const heading = (title, ...beside) => h('div.heading', h('h2', title), ...beside);

export const button = (action, label) => h('button', { type: 'button', 'data-action': action }, label);

// table takes column titles, which start with '>' for numbers, and rows of cells' content.
export function table(titles, rows) {
  const kind = titles.map((title) => (title.startsWith('>') ? '.number' : ''));
  return h('div.scroll', h('table',
    h('thead', h('tr', titles.map((title, i) => h(`th${kind[i]}`, title.replace('>', ''))))),
    h('tbody', rows.map((row) => h('tr', row.map((cell, i) => h(`td${kind[i]}`, cell)))))));
}
