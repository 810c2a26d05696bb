// The zoomable timeline: annotation, prediction and confidence for each track.

import { $, clamp, clock, prepared } from "./dom.js";
import { get } from "./server.js";

const GUTTER = 92;
const RULER = 20;
const OVERVIEW = 8;
const FEWEST_FRAMES = 12;
const TICKS = [0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 14400, 43200];

export class Timeline {
  // `page` has `state`, `track`, `player`, `colour(track, label)` and `edits(track, recording, saved)`.
  constructor(page) {
    Object.assign(this, { page, canvas: $("timeline"), media: null, data: null, blind: false });
    this.canvas.addEventListener("wheel", (event) => this.turn(event), { passive: false });
    this.canvas.addEventListener("pointerdown", (event) => this.drag(event));
  }

  // A `blind` timeline neither shows nor fetches any label.
  open(media, start, end, blind) {
    Object.assign(this, { media, blind, data: null });
    if (media) this.show(start, end - start);
  }

  show(start, span) {
    const frames = clamp(Math.round(span), Math.min(FEWEST_FRAMES, this.media.frames), this.media.frames);
    this.start = clamp(Math.round(start), 0, this.media.frames - frames);
    this.end = this.start + frames;
    this.refresh();
  }

  zoom(factor, around = this.page.player.frame) {
    if (this.media) this.show(around - (around - this.start) * factor, (this.end - this.start) * factor);
  }

  follow(frame) {
    const span = this.end - this.start;
    if (this.media && !this.dragged && (frame < this.start || frame >= this.end)) this.show(frame - span / 10, span);
  }

  // One request at a time. If the view has moved meanwhile, another follows.
  async refresh() {
    this.stale = true;
    while (this.stale && !this.fetching && this.media && !this.blind) {
      const { media, start, end } = this;
      [this.stale, this.fetching] = [false, true];
      const data = await get("timeline", { ...media.query, start, end }).catch((error) => this.page.complain(error));
      this.fetching = false;
      if (data && media === this.media && !this.blind) this.data = data;
      this.page.dirty = true;
    }
  }

  // A track's label at a frame, as annotated and as predicted, and the confidence.
  reader(name) {
    const { data, page } = this;
    const row = data?.tracks.find((each) => each.track === name);
    const edits = page.edits(name, this.media.query.recording, row?.actions ?? []);
    const spans = edits.flatMap((edit) => edit.spans).filter(([start, end]) => start < this.end && end > this.start).reverse();
    const column = (frame) => Math.floor(((frame + 0.5 - data.start) * data.count) / (data.end - data.start));
    const from = (source, frame) => row && (row[source].classes[row[source].labels[column(frame)]] ?? "");
    return {
      annotated: (frame) => spans.find(([start, end]) => start <= frame && frame < end)?.[2] ?? from("files", frame),
      predicted: (frame) => from("model", frame),
      confidence: (frame) => (from("model", frame) ? row.confidence[column(frame)] : 0),
    };
  }

  draw(frame, focus) {
    const tracks = this.page.state.tracks.map((track) => track.name);
    const tall = tracks.length > 2 ? 12 : tracks.length > 1 ? 16 : 24;
    const heading = tracks.length > 1 ? 16 : 0;
    const each = heading + 3 * (tall + 2);
    this.canvas.style.height = `${RULER + tracks.length * each + OVERVIEW + 4}px`;
    const { pen, width, height } = prepared(this.canvas);
    if (!this.media) return;
    const [span, across, bottom] = [this.end - this.start, width - GUTTER, height - OVERVIEW - 4];
    const x = (at) => GUTTER + ((at - this.start) / span) * across;

    tracks.forEach((name, i) => {
      if (this.blind) return;
      let top = RULER + i * each + heading;
      pen.fillStyle = name === this.page.track.name ? "#1d2329" : "#56616b";
      if (heading) pen.fillText(name, 0, top - 8);
      const reader = this.reader(name);
      for (const row of ["annotated", "predicted", "confidence"]) {
        pen.fillStyle = "#56616b";
        pen.fillText(row[0].toUpperCase() + row.slice(1), heading / 2, top + tall / 2);
        pen.fillStyle = "#f1f3f5";
        pen.fillRect(GUTTER, top, across, tall);
        for (const [value, first, last] of this.runs(reader[row], across)) {
          const [left, wide] = [x(first), Math.max(1, x(last) - x(first))];
          const level = row === "confidence" ? value : 1;
          pen.fillStyle = row === "confidence" ? "#8fa0ae" : this.page.colour(name, value);
          pen.fillRect(left, top + tall * (1 - level), wide, tall * level);
          if (row === "confidence" || tall < 16 || pen.measureText(value).width > wide - 10) continue;
          pen.fillStyle = isDark(pen.fillStyle) ? "#ffffff" : "#14181d";
          pen.fillText(value, left + 5, top + tall / 2 + 1);
        }
        top += tall + 2;
      }
    });
    if (this.blind) {
      pen.fillStyle = "#f1f3f5";
      pen.fillRect(GUTTER, RULER, across, bottom - RULER - 2);
      pen.fillStyle = "#56616b";
      pen.fillText("Labels are hidden while you check.", GUTTER + 12, (RULER + bottom) / 2);
    }

    pen.fillStyle = "#e3e7ea";
    pen.fillRect(GUTTER, height - OVERVIEW, across, 5);
    pen.fillStyle = "#0b6e99";
    const shown = Math.max(3, (span / this.media.frames) * across);
    pen.fillRect(Math.min(width - shown, GUTTER + (this.start / this.media.frames) * across), height - OVERVIEW, shown, 5);

    pen.beginPath();
    pen.rect(GUTTER - 2, 0, across + 2, bottom);
    pen.clip();
    const fps = this.media.fps;
    const tick = TICKS.find((seconds) => (seconds * fps * across) / span > 80) ?? 86400;
    for (let n = Math.ceil(this.start / fps / tick); n * tick * fps < this.end; n++) {
      pen.fillStyle = "#56616b";
      pen.fillRect(x(n * tick * fps), 4, 1, RULER - 6);
      pen.fillText(clock(n * tick, tick < 1 ? 2 : 0), x(n * tick * fps) + 4, 9);
    }
    if (focus.end) {
      Object.assign(pen, { strokeStyle: "#0b6e99", lineWidth: 2 });
      pen.strokeRect(x(focus.start), RULER - 1, Math.max(2, x(focus.end) - x(focus.start)), bottom - RULER);
    }
    pen.fillStyle = "#14181d";
    pen.fillRect(x(frame + 0.5) - 1, RULER - 5, 2, bottom);
  }

  // The stretches over which `read` gives one value, looked at once for each frame or pixel.
  *runs(read, pixels) {
    const stride = Math.max(1, (this.end - this.start) / pixels);
    let [value, first] = [null, this.start];
    for (let at = this.start; at < this.end + stride; at += stride) {
      const next = at < this.end ? read(Math.floor(at)) : null;
      if (next === value) continue;
      if (value) yield [value, first, Math.min(at, this.end)];
      [value, first] = [next, at];
    }
  }

  frameAt(event) {
    const { left, width } = this.canvas.getBoundingClientRect();
    return this.start + clamp((event.clientX - left - GUTTER) / (width - GUTTER), 0, 1) * (this.end - this.start);
  }

  turn(event) {
    event.preventDefault();
    if (!this.media) return;
    const span = this.end - this.start;
    this.dragged = true;
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.show(this.start + (event.deltaX * span) / 1000, span);
    else this.zoom(Math.exp(clamp(event.deltaY, -200, 200) / 400), this.frameAt(event));
    this.page.dirty = true;
  }

  // A click moves the playhead, and a drag the view. On the overview, a click goes to that place.
  drag(down) {
    if (!this.media) return;
    const [start, span, box] = [this.start, this.end - this.start, this.canvas.getBoundingClientRect()];
    let moved = false;
    this.canvas.setPointerCapture(down.pointerId);
    this.canvas.onpointermove = (event) => {
      moved ||= Math.abs(event.clientX - down.clientX) > 4;
      if (!moved) return;
      this.dragged = this.page.dirty = true;
      this.show(start - ((event.clientX - down.clientX) * span) / (box.width - GUTTER), span);
    };
    this.canvas.onpointerup = (event) => {
      this.canvas.onpointermove = this.canvas.onpointerup = null;
      if (moved) return;
      const share = (this.frameAt(event) - this.start) / span;
      const frame = event.clientY > box.bottom - OVERVIEW - 4 ? share * this.media.frames : this.frameAt(event);
      this.page.goTo(Math.floor(frame));
    };
  }
}

function isDark(colour) {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return 0.3 * red + 0.59 * green + 0.11 * blue < 110;
}
