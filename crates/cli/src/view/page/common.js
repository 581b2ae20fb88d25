// What every part of the page uses. Text only ever enters the page as text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Tells the server which page is asking, since each has its own buffers and trace. */
const tab = crypto.randomUUID();

const STOPPED = 409;

/** Work that was stopped for something newer, which is no fault. */
export class Stopped extends Error {}

/** Sends a request to the server. A refusal is thrown, with the server's own words. */
export async function post(path, body) {
  const response = await fetch(path, { method: "POST", body: JSON.stringify({ tab, ...body }) });
  if (response.status === STOPPED) throw new Stopped();
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export const ask = async (path, body) => (await post(path, body)).json();

addEventListener("pagehide", () => navigator.sendBeacon("/close", JSON.stringify({ tab })));

/** A value that outlasts a reload of this tab. */
export function kept(key, usual) {
  return {
    value: JSON.parse(sessionStorage.getItem(key)) ?? usual,
    save() {
      sessionStorage.setItem(key, JSON.stringify(this.value));
    },
  };
}

export const shortName = (file) => file.split(/[\\/]/).at(-1);
