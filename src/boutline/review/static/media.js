// One recording's numbers and pictures, fetched in chunks ahead of the playhead.

import { ask, get } from "./server.js";

const KEPT_RECORDINGS = 12;
const KEPT_CHUNKS = { values: 64, pictures: 48 };
const DECODED_AHEAD = 8;
const recordings = new Map();

function keepRecent(map, key, value, most, discard = () => {}) {
  map.delete(key);
  map.set(key, value);
  if (map.size <= most) return value;
  const [oldest, dropped] = map.entries().next().value;
  map.delete(oldest);
  discard(dropped);
  return value;
}

export function openMedia(track, recording) {
  const key = JSON.stringify([track, recording]);
  const opening = recordings.get(key) ?? get("about", { track, recording }).then((about) => new Media({ track, recording }, about));
  opening.catch(() => recordings.delete(key));
  return keepRecent(recordings, key, opening, KEPT_RECORDINGS);
}

class Media {
  constructor(query, about) {
    Object.assign(this, about, { query, loaded: { values: new Map(), pictures: new Map() }, bitmaps: new Map() });
    this.kinds = [...(about.width ? ["values"] : []), ...(about.video ? ["pictures"] : [])];
    this.turn = Promise.resolve();
    this.fault = null;
  }

  // Resolves when the frames from `start` up to `end` have arrived.
  load(start, end) {
    const waits = [];
    for (const kind of this.kinds) {
      const size = this.chunks[kind];
      const first = Math.floor(Math.max(0, start) / size);
      const last = Math.min(Math.floor((Math.min(end, this.frames) - 1) / size), first + KEPT_CHUNKS[kind] / 2);
      for (let number = first; number <= last; number++) waits.push(this.chunk(kind, number).arrival);
    }
    return Promise.all(waits);
  }

  chunk(kind, number) {
    const chunks = this.loaded[kind];
    const chunk = chunks.get(number) ?? this.request(kind, number);
    return keepRecent(chunks, number, chunk, KEPT_CHUNKS[kind]);
  }

  request(kind, number) {
    const chunk = { data: null };
    const fetchIt = async () => {
      try {
        const bytes = await (await ask(kind, { ...this.query, chunk: number })).arrayBuffer();
        chunk.data = kind === "values" ? new Float32Array(bytes) : jpegsIn(bytes);
        this.fault = null;
      } catch (error) {
        this.fault = error;
        setTimeout(() => this.loaded[kind].delete(number), 1000);
      }
    };
    // Pictures are asked for in turn, so that the server decodes straight on.
    chunk.arrival = kind === "pictures" ? (this.turn = this.turn.then(fetchIt)) : fetchIt();
    return chunk;
  }

  // The numbers of one frame, or null if they have not arrived.
  values(frame) {
    if (!this.width || frame < 0 || frame >= this.frames) return null;
    const size = this.chunks.values;
    const number = Math.floor(frame / size);
    const { data } = this.loaded.values.get(number) ?? this.chunk("values", number);
    return data?.subarray((frame % size) * this.width, ((frame % size) + 1) * this.width) ?? null;
  }

  // Resolves to the picture of one frame, and keeps it in `bitmaps`.
  decode(frame) {
    const size = this.chunks.pictures;
    let entry = this.bitmaps.get(frame);
    if (!entry) {
      const chunk = this.chunk("pictures", Math.floor(frame / size));
      entry = { bitmap: null };
      entry.arrival = chunk.arrival.then(async () => {
        if (chunk.data) entry.bitmap = await createImageBitmap(chunk.data[frame % size]);
        else this.bitmaps.delete(frame);
      });
    }
    return keepRecent(this.bitmaps, frame, entry, 5 * DECODED_AHEAD, (old) => old.bitmap?.close());
  }

  picture(frame) {
    return this.video ? this.decode(frame).bitmap : null;
  }

  // Whether a frame can be shown now. Asking also fetches it, and what follows it.
  isReady(frame, stride = 1) {
    this.load(frame, frame + Math.max(1, this.fps * stride));
    const ready = (!this.width || this.values(frame)) && (!this.video || this.picture(frame));
    for (let ahead = -1; this.video && ahead < DECODED_AHEAD; ahead++) {
      if (frame + ahead >= 0 && frame + ahead < this.frames) this.decode(frame + ahead);
    }
    return Boolean(ready);
  }
}

function jpegsIn(bytes) {
  const files = [];
  for (let at = 0; at < bytes.byteLength; ) {
    const length = new DataView(bytes).getUint32(at, true);
    files.push(new Blob([bytes.slice(at + 4, (at += 4 + length))], { type: "image/jpeg" }));
  }
  return files;
}
