// The state of the page: which track and mode, the queue of things to look at, and what was done.

import { element, toast } from "./dom.js";
import { openMedia } from "./media.js";
import { MODES } from "./modes.js";
import { Player } from "./player.js";
import { get, outbox, post } from "./server.js";
import { Timeline } from "./timeline.js";

const AHEAD = 3;
const UNDOABLE = 200;
const sameItem = (a, b) => a.recording === b.recording && a.start === b.start && a.number === b.number;

export class Page {
  state = null;
  items = [];
  index = 0;
  choice = "";
  fault = null;
  dirty = true;
  player = new Player();
  timeline = new Timeline(this);
  // What this tab has done. It outlives a reload, so that undo does too.
  done = JSON.parse(sessionStorage.getItem("done") ?? "[]");
  undone = new Set();

  get track() {
    return this.state.tracks.find((track) => track.name === this.trackName) ?? this.state.tracks[0];
  }

  get mode() {
    return MODES[this.modeName];
  }

  get item() {
    return this.items[this.index];
  }

  // The saved behaviours, and those that are on their way to the server.
  behaviours(track = this.track) {
    const waiting = outbox.waiting().map((entry) => entry.action);
    const named = waiting.filter((action) => action.do === "name" && action.track === track.name);
    return [...new Set([...track.behaviours, ...named.map((action) => action.label)])];
  }

  colour(trackName, label) {
    const { colours, neutral, tracks } = this.state;
    const place = tracks.find((track) => track.name === trackName).behaviours.indexOf(label);
    return place < 0 ? neutral : colours[place % colours.length];
  }

  // The `saved` labellings of a recording, as this tab has since changed them.
  edits(track, recording, saved) {
    const known = new Set(saved.map((action) => action.id));
    const recent = this.done.filter(({ action, settled }) => !settled && !known.has(action.id)).map((entry) => entry.action);
    const own = recent.filter((action) => action.do === "label" && action.track === track && action.recording === recording);
    return [...saved, ...own].filter((action) => !this.undone.has(action.id));
  }

  async poll() {
    const before = this.state && this.track;
    const version = this.state?.version;
    this.state = await get("state");
    this.dirty = true;
    if (!before) return;
    if (version !== this.state.version || before.predictions !== this.track.predictions) this.timeline.refresh();
    const drawnOut = !this.item && this.modeName === "check" && this.track.checked < this.track.drawn && !outbox.waiting().length;
    if (drawnOut || this.mode.renewedBy(before) !== this.mode.renewedBy(this.track)) await this.renew();
  }

  async enter(modeName, { trackName = this.track.name, choice = "", item = null } = {}) {
    Object.assign(this, { modeName, trackName, choice, items: [], index: 0, loading: true });
    history.replaceState(null, "", `#${new URLSearchParams({ mode: modeName, track: trackName })}`);
    if (item) this.items = [item];
    this.open();
    await this.renew();
  }

  // Takes the server's queue, and keeps what is on show and what came before it.
  async renew() {
    const { modeName, trackName, choice } = this;
    const query = { track: trackName, mode: modeName, ...this.mode.query?.(this) };
    const queue = await get("queue", query).catch((error) => this.complain(error));
    if (modeName !== this.modeName || trackName !== this.trackName || choice !== this.choice) return;
    const [kept, wasEmpty] = [this.items.slice(0, this.index + 1), !this.item];
    const fresh = (queue ?? []).filter((item) => !kept.some((other) => sameItem(item, other)));
    Object.assign(this, { items: [...kept, ...fresh], loading: false, dirty: true });
    if (wasEmpty) this.open();
    else this.fetchAhead();
  }

  move(steps) {
    const last = this.items.length - (this.modeName === "watch" ? 1 : 0);
    const index = Math.max(0, Math.min(last, this.index + steps));
    if (index === this.index) return;
    this.index = index;
    this.open();
    if (!this.item && this.modeName === "annotate" && this.track.unlearnt) this.learn();
    else if (!this.item) this.renew();
  }

  async open() {
    const { item, mode, player, timeline } = this;
    player.close();
    timeline.open(null);
    Object.assign(this, { fault: null, dirty: true, openedAt: performance.now() });
    if (!item) return;
    try {
      const media = await openMedia(this.trackName, item.recording);
      if (item !== this.item) return;
      const range = mode.range(item, media);
      const margin = Math.ceil(Math.max(0.5 * (range.to - range.from), 4));
      this.range = { from: range.from, to: range.to };
      player.open(media, range);
      timeline.dragged = false;
      timeline.open(media, ...(mode.view?.(media) ?? [range.from - margin, range.to + margin]), Boolean(mode.blind));
      this.dirty = true;
      await media.load(range.first, range.first + 1);
      this.fetchAhead();
    } catch (error) {
      if (item === this.item) Object.assign(this, { fault: error, dirty: true });
    }
  }

  async fetchAhead() {
    const { mode, trackName, index } = this;
    for (const item of this.items.slice(index + 1, index + 1 + (this.modeName === "watch" ? 1 : AHEAD))) {
      const media = await openMedia(trackName, item.recording).catch(() => null);
      if (index !== this.index || mode !== this.mode) return;
      if (!media) continue;
      const { first, to } = mode.range(item, media);
      await media.load(first, Math.min(to, first + 2 * media.fps));
      if (media.video) media.decode(first);
    }
  }

  goTo(frame) {
    this.player.seek(frame);
    this.player.playing &&= frame >= this.player.from && frame < this.player.to;
    this.timeline.dragged = false;
    this.dirty = true;
  }

  save(action) {
    const saved = outbox.add({ ...action, track: this.track.name });
    const item = action.do === "name" ? null : structuredClone(this.item);
    this.done = [...this.done.slice(-UNDOABLE), { action: saved, item, index: this.index, mode: this.modeName, choice: this.choice }];
    this.remember();
  }

  remember() {
    // After a reload, only the server knows what still stands.
    const waiting = new Set(outbox.waiting().map((entry) => entry.action.id));
    sessionStorage.setItem("done", JSON.stringify(this.done.map((entry) => ({ ...entry, settled: !waiting.has(entry.action.id) }))));
    this.dirty = true;
  }

  forget(action) {
    this.done = this.done.filter((entry) => entry.action.id !== action.id);
    this.remember();
  }

  // Takes back the last action, and goes to where it was done.
  undo() {
    const last = this.done.at(-1);
    if (!last) return toast("There is nothing to undo.");
    const { action, item, index, mode, choice } = last;
    outbox.add({ do: "undo", track: action.track, target: action.id });
    this.undone.add(action.id);
    this.forget(action);
    toast(action.do === "name" ? `Removed ${action.label}.` : "Undone.");
    if (!item) return;
    const here = mode === this.modeName && action.track === this.trackName && choice === this.choice;
    if (!(here && this.items[index]?.recording === item.recording)) return this.enter(mode, { trackName: action.track, choice, item });
    Object.assign(this.items[index], { saved: undefined }, item);
    this.move(index - this.index);
  }

  name(typed) {
    const label = typed.normalize("NFC").trim().replace(/\s+/g, " ");
    const known = [...this.behaviours(), "other"].find((name) => name.toLowerCase() === label.toLowerCase());
    if (known) toast(`There is ${known} already.`);
    else if (label) this.save({ do: "name", label });
  }

  // Runs a request that takes a while, under a title that the stage shows meanwhile.
  async busy(title, work) {
    if (this.working) return;
    Object.assign(this, { working: title, dirty: true });
    await work().catch((error) => this.complain(error));
    Object.assign(this, { working: "", dirty: true });
  }

  async learn() {
    await outbox.sent();
    await post("learn", { track: this.trackName }).then(() => this.poll(), (error) => this.complain(error));
  }

  drawChecks(count) {
    return this.busy("Drawing moments…", () => post("draw", { track: this.trackName, count }).then(() => this.poll()));
  }

  exportVideo(what) {
    return this.busy("Making the video…", async () => {
      await outbox.sent();
      const video = await (await post("export", { track: this.trackName, ...what })).blob();
      const href = URL.createObjectURL(video);
      element("a", { href, download: `${what.behaviour ?? what.recording}.mp4` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60000);
    });
  }

  // A server that does not answer has the alarm to itself.
  complain(error) {
    if (!(error instanceof TypeError)) toast(error.message);
  }
}
