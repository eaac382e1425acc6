// Asking the server, and saying so when that fails.
import { byId } from "./table.js";

const PATIENCE_MS = 30_000;
const RETRY_MS = 1500;
const SILENT =
  "The server does not answer. Every move is saved: start scopa serve again, and this page goes on by itself.";

export class Refusal extends Error {
  /** `status` is 0 if no answer came. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export async function request(path, options = {}) {
  let response, text;
  try {
    response = await fetch(`/api/${path}`, { ...options, signal: AbortSignal.timeout(PATIENCE_MS) });
    text = await response.text();
  } catch {
    throw new Refusal(SILENT, 0);
  }
  if (byId("alert").textContent === SILENT) alertOf("");
  if (response.ok) return text;
  const isOurs = response.headers.get("Content-Type") === "application/json";
  throw new Refusal(isOurs ? JSON.parse(text).error : response.statusText, response.status);
}

export const get = async (path) => JSON.parse(await request(path));

export async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  return JSON.parse(await request(path, { method: "POST", headers, body: JSON.stringify(body) }));
}

/** As `get`, but it waits for a server that has been stopped to come back. */
export async function persistently(path) {
  for (;;) {
    try {
      return await get(path);
    } catch (error) {
      report(error);
      await sleep(RETRY_MS);
    }
  }
}

/** Show a message above the page. "" takes it away. */
export function alertOf(message) {
  if (byId("alert").textContent !== message) byId("alert").textContent = message;
}

/** For a `catch`: a refusal is the person's to read, and any other error is a fault of the page. */
export function report(error) {
  if (!(error instanceof Refusal)) throw error;
  alertOf(error.message);
}

export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));
