// Wires the keys and the buttons to the page, and draws it.

import { $, toast } from "./dom.js";
import { MODES } from "./modes.js";
import { Page } from "./page.js";
import { choicesOfLabel, drawCaptions, drawPanel, perform } from "./panel.js";
import { SPEEDS } from "./player.js";
import { outbox } from "./server.js";
import { drawStage, stage } from "./stage.js";

const POLL_MS = 1000;
const ALIASES = { "[": ",", "]": ".", "=": "+", PageDown: "n", PageUp: "b" };
const page = new Page();
const { player, timeline } = page;

function run(change) {
  change();
  page.dirty = true;
}

function step(frames) {
  player.step(frames);
  timeline.dragged = false;
}

const KEYS = {
  " ": () => {
    player.toggle();
    timeline.dragged = false;
  },
  ArrowLeft: (event) => step(event.shiftKey ? -10 : -1),
  ArrowRight: (event) => step(event.shiftKey ? 10 : 1),
  ArrowUp: () => player.changeSpeed(1),
  ArrowDown: () => player.changeSpeed(-1),
  "+": () => timeline.zoom(0.5),
  "-": () => timeline.zoom(2),
  n: () => page.move(1),
  b: () => page.move(-1),
  v: () => (stage.skeleton = !stage.skeleton),
  "?": () => $("help").showModal(),
};

function press(event) {
  const typed = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const labels = choicesOfLabel(page);
  const known = (key) => key in KEYS || key in ALIASES || [...labels, ...page.mode.commands].some((each) => each.key === key);
  // On some keyboards the digits need Shift, so the key's place counts too.
  const key = known(typed) ? (ALIASES[typed] ?? typed) : event.code.replace("Digit", "");
  const { target } = event;
  if (target === $("name") && key === "Escape") target.blur();
  if ($("help").open || target.matches("input, select") || (target.matches("button:focus-visible") && [" ", "Enter"].includes(key))) return;
  if ((event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph") && key !== "z") return;
  const command = page.mode.commands.find((each) => each.key === key);
  const choice = labels.find((each) => each.key === key);
  if (!(command || choice || key in KEYS)) return;
  event.preventDefault();
  if (event.repeat && (command || choice)) return; // A held key must not answer a run of checks.
  run(() => (command ? perform(page, command) : choice ? player.media && page.mode.label(page, choice.label) : KEYS[key](event)));
}

function listen() {
  document.addEventListener("keydown", press);
  // After a click, the keys go back to the page.
  document.addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
  addEventListener("resize", () => (page.dirty = true));
  const clicks = {
    back: () => step(-1),
    forward: () => step(1),
    play: KEYS[" "],
    speed: () => (player.speed = SPEEDS[(SPEEDS.indexOf(player.speed) + 1) % SPEEDS.length]),
    "zoom-in": KEYS["+"],
    "zoom-out": KEYS["-"],
    "help-button": KEYS["?"],
    learn: () => page.learn(),
    report: () => open(`report?${new URLSearchParams({ track: page.trackName })}`, "_blank", "noopener"),
  };
  for (const [id, change] of Object.entries(clicks)) $(id).onclick = () => run(change);
  for (const button of $("modes").children) button.onclick = () => page.enter(button.dataset.mode);
  $("track").onchange = ({ target }) => {
    page.enter(page.modeName, { trackName: target.value });
    target.blur();
  };
  $("choice").onchange = ({ target }) => {
    if (page.modeName === "watch") page.move(target.selectedIndex - page.index);
    else page.enter(page.modeName, { choice: target.value });
    target.blur();
  };
  // Enter adds a name and waits for another. On an empty field, it hands the keys back.
  $("naming").onsubmit = (event) => {
    event.preventDefault();
    if ($("name").value.trim()) toast("Name another, or press Enter again to start labelling.");
    else $("name").blur();
    page.name($("name").value);
    $("name").value = "";
  };
  outbox.onchange = () => {
    page.remember();
    if (!outbox.sending && !outbox.fault) poll();
  };
  outbox.onrefusal = (action, error) => {
    page.forget(action);
    toast(`Not saved: ${error.message}`);
  };
}

let [lastTime, drawnFrame] = [0, null];

function draw(now) {
  requestAnimationFrame(draw);
  const ready = player.advance(now, now - lastTime);
  const waiting = Boolean(page.item) && !ready;
  lastTime = now;
  if (!(page.dirty || waiting || drawnFrame !== player.frame)) return;
  if (page.dirty || waiting) drawPanel(page, run);
  const focus = Object.assign(page.range ?? {}, { start: page.item?.start, end: page.item?.end });
  if (player.media) timeline.follow(player.frame);
  if (ready || !player.media) drawStage(player.media, player.frame, focus);
  timeline.draw(player.frame, focus);
  drawCaptions(page);
  document.body.dataset.showing = ready ? `${page.item.recording} ${player.frame}` : "";
  [page.dirty, drawnFrame] = [false, ready ? player.frame : null];
}

async function poll() {
  try {
    await page.poll();
    if (page.unreachable && page.fault) page.open();
    page.unreachable = null;
  } catch (error) {
    page.unreachable = error;
  }
  page.dirty = true;
}

for (await poll(); !page.state; await poll()) {
  Object.assign($("alarm"), { hidden: false, textContent: page.unreachable.message });
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
const asked = new URLSearchParams(location.hash.slice(1));
page.trackName = asked.get("track");
page.enter(Object.hasOwn(MODES, asked.get("mode")) ? asked.get("mode") : "annotate");
listen();
$("name").disabled = false;
if (!page.behaviours().length) $("name").focus();
outbox.send();
setInterval(poll, POLL_MS);
requestAnimationFrame(draw);
