// Row data: top values and rejected rows. It may need the token, and costs a scan, so it is not polled
// with the status.

import { Refusal, exactNumbers, get, hasToken, pipelinePath } from './api.js';
import { button, byId, data, fill, h, heading, sentence } from './dom.js';
import { counted, number } from './format.js';

const topValues = 8;
const rejectsPerPage = 20;
// Above this many rows, top values are counted only on request.
const cheapRows = 10_000_000;

// A panel loads again when its version changes, but rests many times as long as loading took.
class Panel {
  #version;
  #restUntil = 0;
  #loading = null;

  constructor(id, title, load) {
    Object.assign(this, { element: byId(id), title, load });
    this.element.hidden = true;
  }

  cancel() {
    this.#loading?.abort();
    this.#loading = null;
  }

  update(version) {
    if (version !== this.#version && !this.#loading && Date.now() >= this.#restUntil) this.reload(version);
  }

  async reload(version = this.#version) {
    this.cancel();
    const loading = (this.#loading = new AbortController());
    const began = Date.now();
    let content;
    try {
      content = await this.load(loading.signal);
      this.#version = version;
    } catch (error) {
      const locked = error instanceof Refusal && error.status === 401;
      content = !locked && [heading(this.title), h('p.empty', sentence(error.message))];
      this.#version = undefined;
      if (locked && !loading.signal.aborted) askForToken();
    }
    if (loading.signal.aborted) return;
    this.#loading = null;
    this.#restUntil = Date.now() + Math.max(5000, 30 * (Date.now() - began));
    this.element.hidden = !content;
    fill(this.element, content);
  }
}

function askForToken() {
  byId('login').hidden = false;
  fill(byId('refusal'), hasToken() && 'That token was refused.');
}

function value(v) {
  if (v === null) return h('i.muted', 'NULL');
  if (v === '') return h('i.muted', 'empty');
  return data(typeof v === 'string' ? v : JSON.stringify(v));
}

function bars(tally, values) {
  return h('div', h('h3', data(tally.key.map((column) => column.name).join(' + '))),
    values.length === 0 ? h('p.muted', 'No value repeats.') : h('div.bars', values.map((v) => [
      h('span.value', value(v.value)), h('progress', { max: values[0].count, value: v.count, 'aria-hidden': true }), h('span.number', number(v.count)),
    ])));
}

// RowData is both panels, for one pipeline.
export class RowData {
  #status;
  #counting = false;
  #before = null;
  #older = null;
  #top = new Panel('top', 'Top repeated values', (signal) => this.#loadTop(signal));
  #rejects = new Panel('rejects', 'Rejected rows', (signal) => this.#loadRejects(signal));

  constructor() {
    byId('login').hidden = true;
  }

  update(p) {
    this.#status = p;
    this.#top.update(p.rows.read > cheapRows ? 'large' : `${p.started} ${p.passed_dedup} ${p.rows.duplicate}`);
    this.#rejects.update(p.rows.rejected);
  }

  act(action) {
    if (action === 'count') {
      this.#counting = true;
      fill(this.#top.element, heading(this.#top.title), h('p.empty', 'Counting…'));
      this.#top.reload();
    } else {
      this.#before = action === 'older' ? this.#older : null;
      this.#rejects.reload();
    }
  }

  close() {
    this.#top.cancel();
    this.#rejects.cancel();
  }

  async #loadTop(signal) {
    const { name, rows, started } = this.#status;
    let tallies;
    try {
      ({ tallies } = await get(pipelinePath(name, 'tallies'), {}, { signal }));
    } catch (error) {
      // Even a pipeline with nothing to show asks, to learn whether the token is needed.
      if (error.status === 404 || (error.status === 503 && !started)) return null;
      throw error;
    }
    const counts = tallies.filter((tally) => !tally.column);
    if (counts.length === 0) return null;
    const large = rows.read > cheapRows;
    if (large && !this.#counting) return heading(this.#top.title, h('span.muted', 'reads every distinct value'), button('count', 'Count'));
    const lists = [];
    for (const tally of counts) {
      const { values } = await get(pipelinePath(name, `${tally.path}/top`), { min_count: 2, limit: topValues }, { signal, reviver: exactNumbers });
      lists.push(bars(tally, values));
    }
    return [heading(this.#top.title, large && button('count', 'Count again')), h('div.tallies', lists)];
  }

  async #loadRejects(signal) {
    const { name, rows } = this.#status;
    if (rows.rejected === 0) return null;
    const query = { limit: rejectsPerPage, ...(this.#before === null ? {} : { before: this.#before }) };
    const { total, rejects, next } = await get(pipelinePath(name, 'rejects'), query, { signal });
    this.#older = next;
    const list = rejects.map((r) => h('li',
      h('div', r.column && [h('b', data(r.column)), ': '], data(r.reason)),
      h('pre', data(r.text)),
      h('div.note', data(r.file), `, row ${number(r.row)}`)));
    return [
      heading(this.#rejects.title, h('span.muted', `${counted(total, 'row')} kept, newest first`),
        this.#before !== null && button('newest', 'Newest'), next !== null && button('older', 'Older')),
      h('ul', list),
    ];
  }
}
