// Everything around the picture: the header, the behaviours and their keys, and the model's progress.

import { $, clock, dot, element, prepared, refill } from "./dom.js";
import { outbox } from "./server.js";

const BEHAVIOUR_KEYS = "123456789qwertyuiopasdfghjkl";
const OPENING_MS = 300;

// Each label that can be given, with its key. Beyond the keys, a behaviour is clicked.
export function choicesOfLabel(page) {
  return [
    ...page.behaviours().map((label, i) => ({ label, key: BEHAVIOUR_KEYS[i], title: label })),
    { label: "other", key: "0", title: "none of these (other)" },
    { label: "", key: "x", title: "cannot tell" },
  ];
}

const keyCap = (key) => element("kbd", { textContent: key.length > 1 ? key : key.toUpperCase() });
const options = (choices) => choices.map(([value, textContent]) => element("option", { value, textContent }));

// `run` does something to the page, and shows its effect.
export function drawPanel(page, run) {
  const { state, track, mode } = page;
  document.title = `${state.study} · Boutline`;
  $("study").textContent = state.study;
  const names = state.tracks.map((each) => each.name);
  refill($("track"), names, () => options(names.map((name) => [name, name])));
  Object.assign($("track"), { hidden: names.length < 2, value: track.name });
  for (const button of $("modes").children) button.ariaPressed = button.dataset.mode === page.modeName;

  $("task").textContent = mode.task;
  $("count").textContent = mode.count(page);
  $("hint").textContent = page.behaviours().length ? mode.hint : "First name the behaviours that you want to find. Each gets a key.";
  const choices = mode.choices?.(page) ?? [];
  refill($("choice"), choices, () => options(choices));
  Object.assign($("choice"), { hidden: !choices.length, value: page.modeName === "watch" ? page.item?.recording : page.choice });

  $("naming").hidden = page.modeName === "correct";
  const labels = choicesOfLabel(page);
  refill($("behaviours"), [labels, track.behaviours], () =>
    labels.map(({ label, key, title }) => {
      const parts = [keyCap(key ?? "·"), dot(label ? page.colour(track.name, label) : "none"), element("span", { textContent: title })];
      return element("button", { value: label, onclick: () => run(() => page.player.media && page.mode.label(page, label)) }, ...parts);
    }),
  );
  refill($("commands"), page.modeName, () =>
    mode.commands.map((command) => {
      const onclick = () => run(() => perform(page, command));
      return element("button", { onclick }, command.title, ...(command.key ? [keyCap(command.key)] : []));
    }),
  );
  drawSaving(page);
  drawNotice(page, run);
  drawLearning(page);
}

// Without a picture, only undoing and going on make sense.
export function perform(page, command) {
  if (page.player.media || command.key === "z") command.run(page);
  else if (["Enter", "n"].includes(command.key)) page.move(1);
}

function drawSaving(page) {
  const waiting = outbox.waiting().length;
  const fault = outbox.fault ?? page.unreachable;
  $("saved").textContent = !waiting ? "All saved" : fault ? `${waiting} not saved yet` : "Saving…";
  const cause = fault instanceof TypeError ? "Boutline does not answer. Run the same “boutline review” again." : fault?.message;
  const kept = waiting ? " This browser keeps what you did, and saves it as soon as it can." : "";
  Object.assign($("alarm"), { hidden: !fault, textContent: fault ? cause + kept : "" });
}

function noticeOf(page) {
  const fault = page.fault ?? page.player.media?.fault;
  if (page.working) return { title: page.working };
  if (fault instanceof TypeError) return page.fault && { title: "Waiting for Boutline…", button: "Try again", run: () => page.open() };
  if (fault) return { title: `${page.item.recording} cannot be shown`, text: fault.message, button: "Skip it", run: () => page.move(1) };
  if (!page.item) return page.loading ? { title: "" } : page.mode.empty(page);
  const slow = !page.player.media && performance.now() - page.openedAt > OPENING_MS;
  return slow ? { title: `Opening ${page.item.recording}…`, text: "A long recording takes a while the first time." } : null;
}

function drawNotice(page, run) {
  const notice = noticeOf(page);
  $("notice").hidden = !notice;
  if (!notice) return;
  const [title, text, button] = $("notice").children;
  title.textContent = notice.title;
  text.textContent = notice.text ?? "";
  Object.assign(button, { hidden: !notice.button, textContent: notice.button ?? "", onclick: () => run(() => notice.run(page)) });
}

function drawLearning(page) {
  const { state, track } = page;
  const latest = track.rounds.at(-1);
  const due = Math.max(1, state.learnAfter - track.unlearnt);
  const resting = latest
    ? `Held-out F1 after ${latest.minutes.toFixed(1)} minutes of labels:`
    : track.predictions
      ? "Its error is estimated once it has learnt here, from enough labels."
      : `It starts to learn after ${due} more label${due > 1 ? "s" : ""}.`;
  $("status").textContent = track.doing ? `${track.doing}…` : track.fault || resting;
  $("status").classList.toggle("fault", Boolean(track.fault) && !track.doing);
  $("learn").disabled = Boolean(track.doing) || !(track.seconds || track.has_files);
  $("chart").hidden = !latest;
  if (latest) drawChart(track.rounds, (name) => page.colour(track.name, name));
}

// A line for each behaviour. The weakest few are named, as they are the ones to annotate.
function drawChart(rounds, colour) {
  const { pen, width, height } = prepared($("chart"));
  const [left, right, top, bottom, latest] = [26, width - 104, 7, height - 18, rounds.at(-1)];
  const x = (minutes) => left + (minutes / latest.minutes) * (right - left);
  const y = (f1) => bottom - (f1 / 100) * (bottom - top);
  pen.font = "11px system-ui, sans-serif";
  for (const level of [0, 50, 100]) {
    pen.fillStyle = "#e3e7ea";
    pen.fillRect(left, y(level), right - left, 1);
    Object.assign(pen, { fillStyle: "#56616b", textAlign: "right" }).fillText(level, left - 5, y(level));
  }
  pen.fillText(`${latest.minutes.toFixed(1)} min`, right, height - 6);
  pen.textAlign = "left";
  pen.fillText("0", left, height - 6);
  const names = Object.keys(latest.f1).sort((a, b) => latest.f1[b] - latest.f1[a]);
  for (const name of names) {
    const points = rounds.filter((round) => name in round.f1).map((round) => [x(round.minutes), y(round.f1[name])]);
    Object.assign(pen, { strokeStyle: colour(name), fillStyle: colour(name), lineWidth: 2 }).beginPath();
    for (const point of points) pen.lineTo(...point);
    pen.stroke();
    for (const [across, down] of points) pen.fillRect(across - 2.5, down - 2.5, 5, 5);
  }
  names.slice(-7).forEach((name, i) => {
    pen.fillStyle = colour(name);
    pen.fillRect(right + 10, 3 + 14 * i, 8, 8);
    pen.fillStyle = "#1d2329";
    pen.fillText(`${Math.round(latest.f1[name])} ${name}`, right + 22, 8 + 14 * i);
  });
}

// What changes with every frame.
export function drawCaptions(page) {
  const { player, timeline, track, item, mode } = page;
  const { media, frame } = player;
  const reader = media && !mode.blind ? timeline.reader(track.name) : null;
  const [annotated, predicted] = [reader?.annotated(frame), reader?.predicted(frame)];
  const inBout = page.modeName === "correct" && media && frame >= item.start && frame < item.end;
  const atMoment = Boolean(media) && frame === player.moment;
  const captions = [
    annotated && [annotated, annotated],
    !annotated && inBout && [`${item.label}?`, item.label],
    !annotated && predicted && page.modeName === "watch" && [`${predicted} (predicted)`, predicted],
    atMoment && ["This moment"],
    media?.warning && [media.warning],
  ].filter(Boolean);
  refill($("captions"), captions, () =>
    captions.map(([text, label]) => element("span", {}, ...(label ? [dot(page.colour(track.name, label))] : []), text)),
  );
  $("stage").classList.toggle("moment", atMoment);
  for (const button of $("behaviours").children) button.ariaPressed = Boolean(annotated) && button.value === annotated;
  $("play").textContent = player.playing ? "Pause" : "Play";
  $("speed").textContent = `${player.speed}×`;
  $("place").textContent = media ? `${item.recording}  ·  ${clock(frame / media.fps, 2)}  ·  frame ${frame}` : "";
}
