const tokenKey = 'hivetail-token';

export const hasToken = () => sessionStorage.getItem(tokenKey) !== null;

export const setToken = (token) => sessionStorage.setItem(tokenKey, token);

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// get asks the API. The path is relative, so the page also works below a proxy's prefix.
export async function get(path, query = {}, { signal, reviver } = {}) {
  const headers = {};
  if (hasToken()) {
    // A header's value is bytes.
    headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(sessionStorage.getItem(tokenKey)))}`;
  }
  const response = await fetch(`api/v1/${path}?${new URLSearchParams(query)}`, { headers, signal });
  const isJSON = response.headers.get('Content-Type')?.startsWith('application/json');
  const body = isJSON ? JSON.parse(await response.text(), reviver) : {};
  if (!response.ok || !isJSON) throw new Refusal(response.status, body.error ?? `the server answered ${response.status}`);
  return body;
}

export const pipelinePath = (name, route) => `pipelines/${encodeURIComponent(name)}/${route}`;

// exactNumbers is a reviver that keeps a bigint or a decimal as it was sent, where a double would change it.
export function exactNumbers(_, value, context) {
  return typeof value === 'number' && context && String(value) !== context.source ? JSON.rawJSON(context.source) : value;
}
