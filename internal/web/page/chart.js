import { fill, h, heading } from './dom.js';
import { time } from './format.js';

const height = 150;
const margin = { top: 8, right: 6, bottom: 22, left: 52 };
const leastSpan = 60_000;

// A chart draws lines over time in an element. Its legend has the values under the pointer, or the latest.
export class Chart {
  #element;
  #options;
  #times = [];
  #series = [];
  #pointer = null;

  // options has title, label (which spells a value) and step (which gives a round distance between grid lines).
  constructor(element, options) {
    this.#element = element;
    this.#options = options;
    element.addEventListener('pointermove', (event) => this.#point(event.clientX));
    element.addEventListener('pointerleave', () => this.#point(null));
    addEventListener('resize', () => this.#draw());
  }

  // series is a list of {name, values}, with a value for each time.
  show(times, series) {
    this.#times = times;
    this.#series = series;
    this.#draw();
  }

  #point(x) {
    const plot = this.#element.querySelector('svg');
    this.#pointer = x === null || !plot ? null : x - plot.getBoundingClientRect().left;
    this.#draw();
  }

  #draw() {
    const { title, label, step } = this.#options;
    const times = this.#times;
    if (times.length < 2) {
      fill(this.#element, heading(title), h('p.empty', 'Collecting readings…'));
      return;
    }
    const style = getComputedStyle(this.#element);
    const width = Math.max(this.#element.clientWidth - parseFloat(style.paddingLeft) - parseFloat(style.paddingRight), 200);
    const [right, bottom] = [width - margin.right, height - margin.bottom];
    const end = times.at(-1);
    const span = Math.max(end - times[0], leastSpan);
    const highest = Math.max(1, ...this.#series.flatMap((s) => s.values));
    const grid = step(highest / 3);
    const lines = Math.ceil(highest / grid);
    const x = (at) => Math.round(right - ((end - at) / span) * (right - margin.left));
    const y = (value) => Math.round(bottom - (value / (lines * grid)) * (bottom - margin.top)) + 0.5;

    let shown = times.length - 1;
    if (this.#pointer !== null) {
      const distances = times.map((at) => Math.abs(x(at) - this.#pointer));
      shown = distances.indexOf(Math.min(...distances));
    }
    const legend = this.#series.map((s) => h(`span.key.${s.name}`, s.name, ' ', h('b', label(s.values[shown]))));
    const gridLines = Array.from({ length: lines + 1 }, (_, i) => [
      h('line.grid', { x1: margin.left, x2: right, y1: y(i * grid), y2: y(i * grid) }),
      h('text', { x: margin.left - 8, y: y(i * grid) + 4, 'text-anchor': 'end' }, label(i * grid)),
    ]);
    const ticks = this.#pointer === null ? [[end - span, 'start'], [end - span / 2, 'middle'], [end, 'end']]
      : [[times[shown], x(times[shown]) > width / 2 ? 'end' : 'start']];
    fill(this.#element, heading(title, h('div.legend', legend)), h('svg', { viewBox: `0 0 ${width} ${height}`, height, role: 'img', 'aria-label': title },
      gridLines,
      this.#series.map((s) => h(`path.${s.name}`, { d: `M${s.values.map((value, i) => `${x(times[i])} ${y(value)}`).join('L')}` })),
      ticks.map(([at, anchor]) => h('text', { x: x(at), y: height - 4, 'text-anchor': anchor }, time(at))),
      this.#pointer !== null && h('line.cursor', { x1: x(times[shown]), x2: x(times[shown]), y1: margin.top, y2: bottom })));
  }
}

// decimalStep is the first of 1, 2, 5, 10, 20 … that is at least n.
export function decimalStep(n) {
  const power = 10 ** Math.floor(Math.log10(n));
  return [1, 2, 5, 10].map((m) => m * power).find((candidate) => candidate >= n);
}

// timeStep is the same for seconds.
export function timeStep(seconds) {
  const steps = [0.5, 1, 2, 5, 10, 15, 20, 60, 120, 300, 600, 1200, 3600, 7200, 21600];
  return steps.find((candidate) => candidate >= seconds) ?? 86400 * Math.ceil(decimalStep(seconds / 86400));
}
