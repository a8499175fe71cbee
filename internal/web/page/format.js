const whole = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 });
const clock = new Intl.DateTimeFormat('en-GB', { timeStyle: 'medium' });

export const number = (n) => whole.format(n);

export const short = (n) => compact.format(n);

export const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;

export const time = (at) => clock.format(new Date(at));

export function bytes(n) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'];
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), units.length - 1);
  const scaled = n / 1024 ** power;
  return `${scaled.toFixed(power > 0 && scaled < 10 ? 1 : 0)} ${units[power]}`;
}

export function duration(seconds) {
  if (seconds < 10) return `${Number(seconds.toFixed(1))} s`;
  const s = Math.round(seconds);
  for (const [size, unit, part, partUnit] of [[86400, 'd', 3600, 'h'], [3600, 'h', 60, 'min'], [60, 'min', 1, 's']]) {
    const rest = Math.floor((s % size) / part);
    if (s >= size) return `${Math.floor(s / size)} ${unit}${rest ? ` ${rest} ${partUnit}` : ''}`;
  }
  return `${s} s`;
}
