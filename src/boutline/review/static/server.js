// Talking to the server. An action waits in the browser's storage until the server has saved it.

export class Refusal extends Error {}

export async function ask(path, query = {}, options = {}) {
  const response = await fetch(`${path}?${new URLSearchParams(query)}`, options);
  if (response.ok) return response;
  const cause = await response.text();
  throw [400, 413].includes(response.status) ? new Refusal(cause) : new Error(cause);
}

export const get = async (path, query) => (await ask(path, query)).json();
export const post = (path, query, body) => ask(path, query, { method: "POST", body });

// Each action has a key of its own, so that two tabs never overwrite each other's.
const PREFIX = `boutline ${location.pathname} `;
const RETRY_MS = 1000;

export const outbox = {
  sending: false,
  fault: null,
  onchange() {},
  onrefusal() {},

  waiting() {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX)).sort();
    return keys.map((key) => ({ key, action: JSON.parse(localStorage.getItem(key)) })).filter((e) => e.action);
  },

  add(action) {
    this.clock = Math.max(Date.now(), (this.clock ?? 0) + 1);
    const saved = { id: crypto.randomUUID().replaceAll("-", "").slice(0, 16), ...action };
    localStorage.setItem(`${PREFIX}${this.clock} ${saved.id}`, JSON.stringify(saved));
    this.send();
    return saved;
  },

  // Resolves once nothing waits, or the server has stopped answering.
  async sent() {
    while (this.sending) await new Promise((resolve) => setTimeout(resolve, 10));
  },

  async send() {
    if (this.sending) return;
    this.sending = true;
    for (let next; (next = this.waiting()[0]); ) {
      this.onchange();
      try {
        await post("act", {}, JSON.stringify(next.action));
        this.fault = null;
      } catch (error) {
        if (!(error instanceof Refusal)) {
          this.fault = error;
          setTimeout(() => this.send(), RETRY_MS);
          break;
        }
        this.onrefusal(next.action, error);
      }
      localStorage.removeItem(next.key);
    }
    this.sending = false;
    this.onchange();
  },
};
