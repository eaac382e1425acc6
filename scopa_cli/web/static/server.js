// Asking the server, and saying so when that fails.
import { byId } from "./table.js";

const RETRY_MS = 1500;
const SILENT = "The server does not answer. Start scopa serve again, and this page goes on by itself.";

// The token leaves the address, where it could be bookmarked or shared. Unlike a cookie, what is
// stored here is not sent to servers on other ports.
const token = new URLSearchParams(location.search).get("token");
if (token) {
  localStorage.setItem("token", token);
  history.replaceState(null, "", `/${location.hash}`);
}

let lostContact = null;

export class Refusal extends Error {
  /** `status` is 0 if no answer came. */
  constructor(message, status) {
    super(message);
    this.status = status;
    this.isLostContact = status === 0 || status === 403;
  }
}

export const downloadLink = (path) => `/api/${path}?token=${localStorage.getItem("token")}`;

export async function request(path, options = {}) {
  const headers = { ...options.headers, Authorization: `Bearer ${localStorage.getItem("token")}` };
  let response, text;
  try {
    response = await fetch(`/api/${path}`, { ...options, headers });
    text = await response.text();
  } catch {
    throw new Refusal(SILENT, 0);
  }
  if (response.status !== 403 && byId("alert").textContent === lostContact) alertOf("");
  if (response.ok) return text;
  const isOurs = response.headers.get("Content-Type") === "application/json";
  throw new Refusal(isOurs ? JSON.parse(text).error : response.statusText, response.status);
}

export const get = async (path) => JSON.parse(await request(path));

export async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  return JSON.parse(await request(path, { method: "POST", headers, body: JSON.stringify(body) }));
}

/** Ask again until a server that has been stopped is back. */
export async function persistently(ask) {
  for (;;) {
    try {
      return await ask();
    } catch (error) {
      if (!error.isLostContact) throw error;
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
  if (error.isLostContact) lostContact = error.message;
  alertOf(error.message);
}

export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));
