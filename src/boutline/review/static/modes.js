// What the keys do in each of the four modes. A mode is handed the page, whose `item` is on show.

import { clock, toast } from "./dom.js";

const NEXT = { key: "Enter", title: "Next", run: (page) => page.move(1) };
const UNDO = { key: "z", title: "Undo", run: (page) => page.undo() };

function label(page, spans) {
  page.save({ do: "label", recording: page.item.recording, spans });
}

// The frames to loop over: the item's, with some seconds on either side.
function around(item, media, seconds) {
  const margin = Math.ceil(seconds * media.fps);
  return { from: Math.max(0, item.start - margin), to: Math.min(media.frames, item.end + margin) };
}

function waiting(track, otherwise) {
  if (track.doing) return { title: `${track.doing}…`, text: "This runs in the background. You can name the behaviours meanwhile." };
  return track.fault ? { title: "That did not work", text: track.fault, button: "Try again", run: (page) => page.learn() } : otherwise;
}

const NO_MODEL = {
  title: "There is no model yet",
  text: "Annotate some clips first. A model then learns from them by itself.",
  button: "Annotate",
  run: (page) => page.enter("annotate"),
};

const annotate = {
  task: "What happens here?",
  hint: "A key labels the whole clip. If it changes, pause there: a key then labels from that frame on.",
  commands: [NEXT, UNDO],
  renewedBy: (track) => track.clips,
  range: (item, media) => ({ ...around(item, media, 0), first: item.start }),
  count: (page) => `${clock(page.track.seconds)} labelled`,
  label(page, name) {
    const { item, player } = page;
    const start = player.playing ? item.start : Math.max(item.start, player.frame);
    if (start < item.end) label(page, [[start, item.end, name]]);
    else toast("This frame is after the clip. Step back into it.");
  },
  empty: ({ track }) =>
    waiting(track, {
      title: track.unlearnt ? "These clips are done" : "There is no clip left to suggest",
      text: track.unlearnt ? "The model learns from them, and then chooses the next." : "Go on to Correct, or to Check.",
      button: track.unlearnt ? "Learn now" : "",
      run: (page) => page.learn(),
    }),
};

// Only the frames that were on the screen are saved. Those that an edge gives up go to its neighbour.
function saveBout(page, changes = {}) {
  const { item, player } = page;
  const { start, end, label: name } = { ...item, ...changes };
  const inside = player.seenSpans(start, end, name);
  if (!inside.length) return toast("Watch the bout first. Only what you have seen is saved.");
  const givenUp = [...player.seenSpans(item.start, start, item.before), ...player.seenSpans(end, item.end, item.after)];
  label(page, [...givenUp, ...inside]);
  const seen = inside.reduce((sum, [first, last]) => sum + last - first, 0);
  if (seen < end - start) toast(`Saved what you have seen of this bout: ${seen} of ${end - start} frames.`);
  Object.assign(item, changes, { saved: seen });
  return true;
}

function moveEdge(page, changes) {
  const { start, end } = { ...page.item, ...changes };
  if (start < end) saveBout(page, changes);
  else toast("A bout must start before it ends.");
}

function accept(page) {
  const { item, player } = page;
  const seen = player.seenSpans(item.start, item.end, "").reduce((sum, [first, last]) => sum + last - first, 0);
  if (item.saved >= seen || saveBout(page)) page.move(1);
}

const correct = {
  task: "Is this bout right?",
  hint: "Accept it, give it another label, or pause on a frame and move an edge there.",
  commands: [
    { key: "Enter", title: "Accept", run: accept },
    { key: "n", title: "Skip", run: (page) => page.move(1) },
    { key: ",", title: "Starts here", run: (page) => moveEdge(page, { start: page.player.frame }) },
    { key: ".", title: "Ends here", run: (page) => moveEdge(page, { end: page.player.frame + 1 }) },
    UNDO,
    { title: "Export bouts", run: (page) => page.exportVideo({ behaviour: page.choice || page.item.label }) },
  ],
  renewedBy: (track) => track.predictions,
  choices: (page) => [["", "The least certain bouts"], ...page.track.behaviours.map((name) => [name, `Every bout of ${name}`])],
  query: (page) => (page.choice ? { behaviour: page.choice } : {}),
  range(item, media) {
    const range = around(item, media, 1);
    return { ...range, first: Math.max(range.from, item.start - Math.ceil(0.3 * media.fps)) };
  },
  count: ({ item }) => (item ? `${Math.round(100 * item.confidence)}% sure` : ""),
  label: (page, name) => saveBout(page, { label: name }),
  empty: ({ track }) => (track.predictions ? { title: "No bout is left here", text: "Choose other bouts, or go on to Check." } : waiting(track, NO_MODEL)),
};

const check = {
  task: "What happens now?",
  hint: "The picture stops in a yellow frame at the moment. Checks correct the report, and never train the model.",
  commands: [UNDO],
  blind: true,
  renewedBy: (track) => track.drawn,
  range: (item, media) => ({ ...around(item, media, 1), first: item.start, moment: item.start }),
  count: ({ track }) => (track.drawn ? `${track.checked} of ${track.drawn}` : ""),
  label(page, name) {
    page.save({ do: "check", draw: page.item.draw, number: page.item.number, label: name });
    page.move(1);
  },
  empty({ track }) {
    if (!track.predictions) return waiting(track, NO_MODEL);
    return {
      title: track.drawn ? "Every moment is checked" : "Check the model at random moments",
      text: track.drawn
        ? "The report is now corrected by them, and says what more would gain."
        : "Your answers let the report correct the model’s errors. You can stop at any time, and those so far still count.",
      button: track.drawn ? "Draw 400 more" : "Draw 400 moments",
      run: (page) => page.drawChecks(400),
    };
  },
};

function mark(page, edge) {
  const { item, player } = page;
  if (edge === "start") Object.assign(item, { start: player.frame, end: Math.max(item.end ?? 0, player.frame + 1) });
  else Object.assign(item, { start: Math.min(item.end ? item.start : Infinity, player.frame), end: player.frame + 1 });
}

const watch = {
  task: "Watch a recording",
  hint: "Mark the start and the end of a stretch. Then give it a label, or export it as a video.",
  commands: [
    { key: ",", title: "Starts here", run: (page) => mark(page, "start") },
    { key: ".", title: "Ends here", run: (page) => mark(page, "end") },
    UNDO,
    {
      title: "Export video",
      run(page) {
        const { start, end } = page.item.end ? page.item : page.timeline;
        page.exportVideo({ recording: page.item.recording, start, end });
      },
    },
  ],
  renewedBy: () => 0,
  choices: (page) => page.items.map((item) => [item.recording, item.recording]),
  range: (item, media) => ({ from: 0, to: media.frames, first: item.start }),
  view: (media) => [0, Math.min(media.frames, Math.ceil(Math.min(60 * media.fps, 3000)))],
  count: () => "",
  label(page, name) {
    const { item } = page;
    if (!item.end) return toast("First mark where the stretch starts and ends.");
    label(page, [[item.start, item.end, name]]);
    item.end = null;
  },
  empty: () => ({ title: "Opening…", text: "" }),
};

export const MODES = { annotate, correct, check, watch };
