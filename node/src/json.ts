/** Any value as text, in pieces, so that writing a large one never holds up the event loop. */

import { Buffer, isUtf8 } from "node:buffer";
import { setImmediate } from "node:timers/promises";
import { types } from "node:util";

/** So many characters are written between two turns of the event loop. */
const PIECE = 1 << 18;
/** What one value counts for towards that, beside its text. */
const VALUE = 32;

/** Text, bytes, or the pieces of a long text. */
export type Data = string | Uint8Array | Iterable<string>;

/** A result as a tool would print it: text as it is, and anything else as JSON. */
export function dataOf(value: unknown): Data {
  if (typeof value === "string") return value;
  if (value instanceof Uint8Array && isText(value)) return value;
  return roomAfter(value, PIECE) >= 0 ? (JSON.stringify(value) ?? "null") : pieces(value, new Set());
}

/** A call's arguments. Text is the model's own JSON. What has no JSON form at all is for the toolbox to refuse. */
export function argumentsOf(input: unknown): string {
  try {
    const data = dataOf(input ?? {});
    return data instanceof Uint8Array ? "[]" : typeof data === "string" ? data : [...data].join("");
  } catch (error) {
    return JSON.stringify(String(error));
  }
}

/** Gives `write` all of `data`. It returns a promise only if that takes more than one turn of the event loop. */
export function writeAll(data: Data, write: (piece: string | Uint8Array) => void): Promise<void> | undefined {
  if ((typeof data === "string" || data instanceof Uint8Array) && data.length <= PIECE) {
    write(data);
    return undefined;
  }
  return writeInTurns(data, write);
}

async function writeInTurns(data: Data, write: (piece: string | Uint8Array) => void): Promise<void> {
  if (data instanceof Uint8Array) {
    for (let start = 0; start < data.length; start += PIECE) {
      write(data.subarray(start, start + PIECE));
      await setImmediate();
    }
    return;
  }
  let [text, count] = ["", 0];
  for (const piece of typeof data === "string" ? slices(data) : data) {
    text += piece;
    if (text.length + VALUE * ++count >= PIECE) {
      write(text);
      [text, count] = ["", 0];
      await setImmediate();
    }
  }
  write(text);
}

export function isError(value: unknown): value is Error {
  return value instanceof Error || types.isNativeError(value);
}

/** Negative if the value is too large to write at once, or `JSON.stringify` would lose a part of it. */
function roomAfter(value: unknown, room: number, depth = 0): number {
  if (typeof value === "string") return room - VALUE - value.length;
  if (typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value))) return -1;
  if (typeof value !== "object" || value === null) return room - VALUE;
  if ("toJSON" in value) return -1;
  const isList = Array.isArray(value);
  if (depth > 64 || !(isList || Object.getPrototypeOf(value) === Object.prototype)) return -1;
  let left = room - VALUE;
  for (const item of isList ? value : Object.values(value)) {
    left = roomAfter(item, left, depth + 1);
    if (left < 0) break;
  }
  return left;
}

function* pieces(given: unknown, enclosing: Set<unknown>): Generator<string> {
  if (roomAfter(given, PIECE) >= 0) return yield JSON.stringify(given) ?? "null";
  if (enclosing.has(given)) return yield '"[circular]"';
  const value = simpler(given);
  if (typeof value === "string") {
    yield '"';
    for (const slice of slices(value)) yield JSON.stringify(slice).slice(1, -1);
    return yield '"';
  }
  if (typeof value !== "object" || value === null) return yield String(value ?? null);
  enclosing.add(given);
  const isList = Array.isArray(value);
  let separator = "";
  yield isList ? "[" : "{";
  for (const key of isList ? value.keys() : Object.keys(value)) {
    const item: unknown = Reflect.get(value, key);
    if (!isList && ["undefined", "function", "symbol"].includes(typeof item)) continue;
    yield isList ? separator : `${separator}${JSON.stringify(key)}:`;
    yield* pieces(item, enclosing);
    separator = ",";
  }
  yield isList ? "]" : "}";
  enclosing.delete(given);
}

/** One step towards JSON, for a value that has no form of its own there. */
function simpler(value: unknown): unknown {
  if (typeof value === "number") return String(value);
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set) return [...value];
  // Before `toJSON`, by which some libraries' errors show a request's credentials.
  if (isError(value)) return `${value.name}: ${value.message}`;
  if (value instanceof Uint8Array) {
    const bytes = Buffer.from(value.buffer, value.byteOffset, value.length);
    return isText(bytes) ? bytes.toString() : { bytes: bytes.length, base64: bytes.toString("base64") };
  }
  const toJSON = (value as { toJSON?: unknown }).toJSON;
  return typeof toJSON === "function" ? toJSON.call(value) : value;
}

function isText(bytes: Uint8Array): boolean {
  return isUtf8(bytes) && !Buffer.prototype.includes.call(bytes, 0);
}

/** No slice ends in the first half of a surrogate pair. */
function* slices(text: string): Generator<string> {
  for (let start = 0, end = 0; start < text.length; start = end) {
    end = start + PIECE;
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end += 1;
    yield text.slice(start, end);
  }
}
