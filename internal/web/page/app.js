// Polls the API and keeps the page current.

import { Refusal, get, pipelinePath, setToken } from './api.js';
import { Chart, decimalStep, timeStep } from './chart.js';
import { byId, fill, h } from './dom.js';
import { duration, short, time } from './format.js';
import { RowData } from './rows.js';
import * as views from './views.js';

const pollInterval = 2000;
const pollTimeout = 20_000;
const firstPartitions = 20;

const lagChart = new Chart(byId('lag'), { title: 'Lag', label: duration, step: timeStep });
const rateChart = new Chart(byId('rates'), { title: 'Rows per second', label: short, step: decimalStep });

let pipelines = [];
let shown = null; // the pipeline on show: {name, partitions, rowData}
let polling = new AbortController();
let nextPoll;

function choose() {
  const name = [(p) => `#${encodeURIComponent(p.name)}` === location.hash, (p) => p.name === shown?.name, () => true]
    .map((wanted) => pipelines.find(wanted)).find(Boolean)?.name;
  if (name !== shown?.name) {
    shown?.rowData.close();
    shown = name === undefined ? null : { name, partitions: firstPartitions, rowData: new RowData() };
  }
}

function showList() {
  const wanted = byId('filter').value.trim().toLowerCase();
  const matching = pipelines.filter((p) => p.name.toLowerCase().includes(wanted));
  byId('nav').hidden = pipelines.length < 2;
  byId('filter').hidden = pipelines.length < 8;
  fill(byId('pipelines'), matching.map((p) => views.listItem(p, p.name === shown?.name)));
  fill(byId('summary'), views.summary(pipelines));
}

function showNothing(why) {
  byId('main').hidden = Boolean(why);
  byId('nothing').hidden = !why;
  fill(byId('nothing'), why);
}

function showPipeline(p, points) {
  showNothing('');
  document.title = `${p.name}: ${views.standing(p)[0]} · hivetail`;
  const rated = points.filter((point) => point.rows_per_second);
  fill(byId('title'), views.title(p));
  fill(byId('alerts'), views.alerts(p));
  fill(byId('totals'), views.totals(p));
  fill(byId('stages'), views.stages(p, p.verdict === 'unknown' ? undefined : rated.at(-1)?.rows_per_second));
  fill(byId('partitions'), views.partitions(p));
  fill(byId('shards'), views.shards(p));
  const times = (list) => list.map((point) => Date.parse(point.at));
  lagChart.show(times(points), p.stages.map(({ stage }) => ({ name: stage, values: points.map((point) => point.lag_seconds[stage]) })));
  rateChart.show(times(rated), ['read', 'loaded'].map((name) => ({ name, values: rated.map((point) => point.rows_per_second[name]) })));
  shown.rowData.update(p);
}

async function refresh(signal) {
  ({ pipelines } = await get('status', { max_partitions: 0, max_age: 30 }, { signal }));
  choose();
  if (!shown) {
    showNothing('This process watches no pipelines.');
  } else {
    const { pipelines: [p] } = await get('status', { pipeline: shown.name, max_partitions: shown.partitions, max_age: 1 }, { signal });
    const { points } = await get(pipelinePath(p.name, 'history'), {}, { signal });
    pipelines = pipelines.map((other) => (other.name === p.name ? p : other));
    showPipeline(p, points);
  }
  showList();
}

// poll refreshes the page now, in place of a refresh under way, and then for as long as it is seen.
async function poll() {
  polling.abort();
  clearTimeout(nextPoll);
  const { signal } = (polling = new AbortController());
  let failure = '';
  try {
    await refresh(AbortSignal.any([signal, AbortSignal.timeout(pollTimeout)]));
  } catch (error) {
    failure = error instanceof Refusal ? error.message : `no answer from the server (${error.message})`;
  }
  if (signal.aborted) return;
  document.body.classList.toggle('stale', Boolean(failure));
  if (failure) {
    document.title = 'No answer · hivetail';
    fill(byId('connection'), h('span.bad', `Not updating: ${failure}`));
  } else {
    fill(byId('connection'), h('span.muted', { 'aria-hidden': true }, `Updated ${time(Date.now())}`));
  }
  if (!document.hidden) nextPoll = setTimeout(poll, pollInterval);
}

addEventListener('hashchange', poll);
document.addEventListener('visibilitychange', () => document.hidden || poll());
byId('filter').addEventListener('input', showList);
byId('main').addEventListener('click', ({ target }) => {
  const { action } = target.dataset;
  if (action === 'partitions') {
    shown.partitions *= 5;
    poll();
  } else if (action) {
    shown.rowData.act(action);
  }
});
byId('login').addEventListener('submit', (event) => {
  event.preventDefault();
  setToken(byId('token').value.trim());
  byId('login').reset();
  shown.rowData.close();
  shown.rowData = new RowData();
  poll();
});
poll();
