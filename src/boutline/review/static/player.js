// The playhead. It loops over a range, waits for frames that have not arrived, and notes what was seen.

import { clamp } from "./dom.js";

export const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 4, 8];
const HOLD_MS = 800;

export class Player {
  media = null;
  frame = 0;
  playing = false;
  speed = 1;

  // It stays a while on any `moment`, each time that it comes by.
  open(media, { from, to, first, moment = null }) {
    Object.assign(this, { media, from, to, moment, frame: first, position: first, playing: true, seen: new Set() });
    this.heldUntil = moment === null ? 0 : performance.now() + HOLD_MS;
  }

  close() {
    Object.assign(this, { media: null, playing: false });
  }

  seek(frame) {
    if (!this.media) return;
    this.position = this.frame = clamp(Math.round(frame), 0, this.media.frames - 1);
  }

  step(frames) {
    this.playing = false;
    this.seek(this.frame + frames);
  }

  toggle() {
    this.playing = Boolean(this.media) && !this.playing;
    // A check that is paused shows its moment.
    if (!this.playing && this.moment !== null) this.seek(this.moment);
  }

  changeSpeed(steps) {
    this.speed = SPEEDS[clamp(SPEEDS.indexOf(this.speed) + steps, 0, SPEEDS.length - 1)];
  }

  // Moves on by the time that has passed. Returns whether the frame can be drawn.
  advance(now, elapsed) {
    if (!this.media?.isReady(this.frame, this.speed)) return false;
    this.seen.add(this.frame);
    if (!this.playing || now < this.heldUntil) return true;
    let position = this.position + (Math.min(elapsed, 100) / 1000) * this.media.fps * this.speed;
    const arrives = this.moment !== null && this.frame < this.moment && position >= this.moment;
    const loops = !arrives && (position >= this.to || position < this.from);
    if (arrives) position = this.moment;
    // Jumping ahead onto a frame that is not there would make it the next target, for ever.
    if (this.wanted?.from === this.frame) position = this.wanted.position;
    else if (loops) position = this.from;
    const frame = Math.floor(position);
    this.wanted = this.media.isReady(frame, this.speed) ? null : { from: this.frame, position };
    if (this.wanted) return true;
    const passed = loops ? this.to - 1 : frame;
    if (this.frame >= this.from) for (let shown = this.frame; shown <= passed; shown++) this.seen.add(shown);
    if (frame === this.moment && frame !== this.frame) this.heldUntil = now + HOLD_MS;
    Object.assign(this, { position, frame });
    return true;
  }

  // The runs of seen frames from `start` up to `end`, each with this label.
  seenSpans(start, end, label) {
    const spans = [];
    for (const frame of [...this.seen].filter((f) => f >= start && f < end).sort((a, b) => a - b)) {
      if (spans.at(-1)?.[1] === frame) spans.at(-1)[1]++;
      else spans.push([frame, frame + 1, label]);
    }
    return spans;
  }
}
