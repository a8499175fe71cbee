// What the page shows of a pipeline's status.

import { button, data, h, heading, sentence, table } from './dom.js';
import { bytes, counted, duration, number, short } from './format.js';

const verdicts = {
  unknown: ['Unknown', 'bad'],
  stalled: ['Stalled', 'bad'],
  falling_behind: ['Falling behind', 'warn'],
  catching_up: ['Catching up', 'busy'],
  paused: ['Paused', 'idle'],
  caught_up: ['Caught up', 'good'],
};
const partitionTones = { held: 'warn', replacing: 'busy', loading: 'busy', loaded: 'good', dropped: 'idle' };
const shownAlerts = 5;

// standing gives a pipeline's label and tone. One with a hold is never called caught up.
export function standing(p) {
  if (p.verdict === 'stalled' && !p.started && !p.error) return ['Not started', 'idle'];
  if (p.verdict === 'caught_up' && p.held_partitions > 0) return ['Held', 'warn'];
  return verdicts[p.verdict];
}

// isRead is false while the process has never had the log. The zeros then mean nothing.
const isRead = (p) => p.stages.length > 0;
const pill = ([label, tone]) => h(`span.pill.${tone}`, label);
const partitionName = (name) => (name ? data(name) : h('i', 'whole table'));
const ago = (p, since) => duration(Math.max((new Date(p.at) - new Date(since)) / 1000, 0));
const figure = (n, tone = '') => h(`span.${n === 0 ? 'muted' : tone}`, number(n));

export function summary(pipelines) {
  if (pipelines.length < 2) return '';
  const groups = Map.groupBy(pipelines, (p) => standing(p)[0].toLowerCase());
  return `${counted(pipelines.length, 'pipeline')}: ${[...groups].map(([label, group]) => `${group.length} ${label}`).join(', ')}`;
}

export function listItem(p, selected) {
  const [label, tone] = standing(p);
  const behind = ['stalled', 'falling_behind', 'catching_up'].includes(p.verdict) && p.lag_seconds >= 1;
  return h('li', h(`a.${tone}`, { href: `#${encodeURIComponent(p.name)}`, 'aria-current': selected ? 'page' : undefined },
    h('span.name', data(p.name)), h('span.muted', label, behind && `, ${duration(p.lag_seconds)}`)));
}

export function title(p) {
  return [
    h('div.heading', h('h1', data(p.name)), pill(standing(p))),
    p.started && h('p.muted', data(p.source), h('span.arrow', ' → '), data(p.target)),
  ];
}

const alert = (tone, headline, ...lines) => h(`div.alert.${tone}`, h('strong', headline), lines.map((line) => h('p', line)));

function limited(alerts, total, noun) {
  return [alerts.slice(0, shownAlerts), total > shownAlerts && h('p.muted', `and ${counted(total - shownAlerts, `more ${noun}`)}, listed below`)];
}

export function alerts(p) {
  if (p.verdict === 'unknown') {
    return alert('bad', `This process cannot read the pipeline's status${p.started ? `, so the figures are ${ago({ at: Date.now() }, p.at)} old` : ''}`, sentence(p.error));
  }
  const failures = [];
  for (const stage of p.stages.toReversed()) {
    for (const [error, shards] of Map.groupBy(stage.shards.filter((s) => s.error), (s) => s.error)) {
      const where = stage.shards.length === 1 ? '' : ` on ${shards.length} of ${stage.shards.length} shards`;
      const since = shards[0].error_since;
      failures.push(alert('bad', `${stage.stage} ${since ? `has been failing for ${ago(p, since)}` : 'is failing'}${where}`, sentence(error)));
    }
  }
  const holds = p.partitions.filter((partition) => partition.hold).map(({ name, hold }) => alert('warn',
    [partitionName(name), ` has been held for ${ago(p, hold.since)}`], sentence(hold.reason), [h('b', 'Remedy: '), sentence(hold.remedy)]));
  return [
    p.error && !p.blocked_stage && alert('bad', 'This process cannot run the pipeline', sentence(p.error)),
    !p.error && p.blocked_stage && alert('bad', `${p.blocked_stage} makes no progress`, 'It reports no error. Check that a process runs it, and that process\'s log.'),
    !p.error && !p.started && alert('idle', 'ingest has not run yet'),
    p.paused && alert('idle', 'The pipeline is paused', [h('code', 'hivetail resume ', data(p.name)), ' restarts it.']),
    limited(failures, failures.length, 'error'),
    limited(holds, p.held_partitions, 'held partition'),
  ];
}

export function totals(p) {
  if (!isRead(p)) return [];
  const total = (label, value, tone = '') => h('div', h('span.muted', label), h(`b.${tone}`, value));
  return [
    total('Lag', p.verdict === 'unknown' ? '?' : duration(p.lag_seconds)),
    total('Rows read', number(p.rows.read)),
    total('Loaded', number(p.rows.loaded)),
    total('Duplicates', number(p.rows.duplicate)),
    total('Rejected', number(p.rows.rejected), p.rows.rejected > 0 ? 'warn' : ''),
  ];
}

const waiting = (stage, lag) => (stage === 'ingest' ? bytes(lag.backlog_bytes) : counted(lag.lag_records, 'record'));

function toneOf(p, stage) {
  if (p.paused || !p.started || p.verdict === 'unknown') return 'idle';
  if (stage.shards.some((s) => s.error || s.stalled)) return 'bad';
  return stage.lag_seconds >= 10 ? 'warn' : 'good';
}

// stages shows the four services. rates is missing until there are two readings.
export function stages(p, rates) {
  if (!isRead(p)) return [];
  const card = (name, role, tone, rate, unit, facts) => h(`div.card.stage.${tone}`, { 'data-stage': name },
    h('div.heading', h('h2', name), h('span.muted', role)),
    h('p.rate', h('b', rates ? short(rate(rates)) : '–'), ` ${unit}`),
    h('dl', facts.map(([term, value]) => [h('dt', term), h('dd', value)])));
  const unused = (name, why) => h('div.card.stage.idle.unused', { 'data-stage': name }, h('div.heading', h('h2', name)), h('p.muted', why));
  const named = (name) => p.stages.find((stage) => stage.stage === name);
  const working = (name, role, rate) => card(name, role, toneOf(p, named(name)), rate, 'rows/s',
    [['Waiting', waiting(name, named(name))], ['Lag', duration(named(name).lag_seconds)]]);
  // idgen has no queue: its trouble shows as dedup's.
  const numbering = () => card('idgen', 'grants IDs', toneOf(p, named('dedup')) === 'good' ? 'good' : 'idle', (r) => r.passed_dedup, 'IDs/s',
    [['Column', data(p.id_column)], ['Numbered', number(p.passed_dedup)]]);
  return [
    working('ingest', 'reads Hive', (r) => r.read),
    named('dedup') ? working('dedup', 'drops repeats', (r) => r.passed_dedup + r.duplicate) : unused('dedup', 'Not used: rows go straight to the sink.'),
    p.id_column ? numbering() : unused('idgen', 'Not used: rows get no IDs.'),
    working('sink', 'loads ClickHouse', (r) => r.loaded),
  ];
}

function notes(partition) {
  return Object.entries(partition.notes ?? {}).map(([what, columns]) => h('div.note',
    `${what}: `, data(Object.entries(columns).map(([column, n]) => `${column} ${number(n)}`).join(', '))));
}

export function partitions(p) {
  if (!isRead(p)) return [];
  const more = p.partition_count - p.partitions.length;
  const rows = p.partitions.map((partition) => [
    [partitionName(partition.name), notes(partition)],
    pill([partition.state, partitionTones[partition.state]]),
    figure(partition.rows.read), figure(partition.rows.loaded), figure(partition.rows.duplicate), figure(partition.rows.rejected, 'warn'),
    h('div.offsets', partition.offsets.map((o) => h('span', h('span.muted', `${o.shard}: `), `${o.first}–${o.last}`))),
  ]);
  return [
    heading('Partitions', h('span.muted', more > 0 ? `the worst and newest ${number(rows.length)} of ${number(p.partition_count)}` : '')),
    rows.length === 0 ? h('p.empty', 'None has been read yet.')
      : table(['Partition', 'State', '>Read', '>Loaded', '>Duplicates', '>Rejected', 'Shard: offsets'], rows),
    more > 0 && button('partitions', 'Show more'),
  ];
}

export function shards(p) {
  if (!isRead(p)) return [];
  const rows = p.stages.flatMap(({ stage, shards: list }) => list.toSorted((a, b) => a.shard - b.shard).map((s) => [
    stage, s.shard, waiting(stage, s), duration(s.lag_seconds),
    stage !== 'ingest' && `${s.committed_offset} of ${s.end_offset}`,
    s.retention_seconds !== undefined && duration(s.retention_seconds),
    [h('span.muted', data(s.owner ?? 'none')), s.error ? h('div.note.bad', sentence(s.error)) : s.stalled && h('div.note.bad', 'no progress')],
  ]));
  return [heading('Shards'), table(['Stage', '>Shard', '>Waiting', '>Lag', '>Offset', '>Retention left', 'Last owner'], rows)];
}
