// Drawing one frame: the video with the skeleton over it, the skeleton alone, sound or traces.

import { $, clamp, prepared } from "./dom.js";

const ANIMALS = ["#ffffff", "#7fd1ff", "#ffd166", "#ff9eb5"];
const TRAIL_SECONDS = 0.6;
const HEAT = [[0, 0, 4], [81, 18, 124], [183, 55, 121], [252, 137, 97], [252, 253, 191]];

export const stage = { skeleton: true };

// `focus` has the frames that are being judged.
export function drawStage(media, frame, focus) {
  const surface = prepared($("picture"));
  if (!media) return;
  const picture = media.picture(frame);
  const bounds = picture ? [0, 0, ...media.video] : media.bounds && closeUp(media, focus);
  const place = bounds && fitted(bounds, surface);
  if (picture) {
    const [[left, top], [right, bottom]] = [place(0, 0), place(...media.video)];
    surface.pen.drawImage(picture, left, top, right - left, bottom - top);
  }
  if (media.kind === "pose" && (stage.skeleton || !picture)) drawSkeletons(surface.pen, media, frame, place, !picture);
  if (media.kind === "sound" || media.kind === "traces") drawSignals(surface, media, frame, focus, Boolean(picture));
}

function fitted([left, top, right, bottom], { width, height }) {
  const scale = Math.min(width / (right - left), height / (bottom - top));
  return (x, y) => [width / 2 + (x - (left + right) / 2) * scale, height / 2 + (y - (top + bottom) / 2) * scale];
}

// For a short stretch, the part of the arena that the animals are in. It stays still meanwhile.
function closeUp(media, focus) {
  if (focus.bounds || !focus.to || focus.to - focus.from > 1000) return focus.bounds ?? media.bounds;
  const box = [Infinity, Infinity, -Infinity, -Infinity];
  for (let frame = focus.from; frame < focus.to; frame++) {
    const values = media.values(frame);
    if (!values) return media.bounds;
    for (let i = 0; i < 2 * media.animals.length * media.parts; i++) {
      if (Number.isNaN(values[i])) continue;
      box[i % 2] = Math.min(box[i % 2], values[i]);
      box[2 + (i % 2)] = Math.max(box[2 + (i % 2)], values[i]);
    }
  }
  const reach = [0, 1].map((i) => Math.max(0.58 * (box[i + 2] - box[i]), 0.25 * (media.bounds[i + 2] - media.bounds[i])));
  const around = [-1, -1, 1, 1].map((side, i) => (box[i % 2] + box[2 + (i % 2)]) / 2 + side * reach[i % 2]);
  return (focus.bounds = around.every(Number.isFinite) ? around : media.bounds);
}

function line(pen, points, closed = false) {
  pen.beginPath();
  points.forEach((point, i) => point && pen[points[i - 1] ? "lineTo" : "moveTo"](...point));
  if (closed) pen.closePath();
  pen.stroke();
}

function drawSkeletons(pen, media, frame, place, alone) {
  const pointAt = (at, i) => {
    const values = media.values(at);
    return values && !Number.isNaN(values[2 * i]) ? place(values[2 * i], values[2 * i + 1]) : null;
  };
  const disc = (point, radius) => {
    pen.beginPath();
    pen.arc(...point, radius, 0, 7);
    pen.fill();
  };
  const [left, top, right, bottom] = media.bounds;
  const arena = alone ? [[[left, top], [right, top], [right, bottom], [left, bottom]]] : [];
  Object.assign(pen, { strokeStyle: "#ffffff30", lineWidth: 1, lineCap: "round", lineJoin: "round" });
  for (const corners of [...arena, ...media.zones]) line(pen, corners.map((corner) => place(...corner)), true);

  pen.fillStyle = "#e69f00";
  for (let i = media.animals.length * media.parts; i < media.width / 2; i++) {
    if (pointAt(frame, i)) disc(pointAt(frame, i), 8);
  }
  media.animals.forEach((name, animal) => {
    const first = animal * media.parts;
    const points = Array.from({ length: media.parts }, (_, part) => pointAt(frame, first + part));
    const strength = media.subject === null || media.subject === animal ? 1 : 0.45;
    pen.strokeStyle = pen.fillStyle = ANIMALS[animal % ANIMALS.length];
    if (alone) {
      Object.assign(pen, { globalAlpha: 0.25 * strength, lineWidth: 1.5 });
      const length = Math.min(60, Math.ceil(TRAIL_SECONDS * media.fps));
      line(pen, Array.from({ length }, (_, ago) => pointAt(frame - ago, first + media.front)));
    }
    Object.assign(pen, { globalAlpha: 0.85 * strength, lineWidth: alone ? 3 : 2 });
    for (const [a, b] of media.bones) line(pen, [points[a], points[b]]);
    pen.globalAlpha = strength;
    points.forEach((point, part) => point && disc(point, (alone ? 4 : 3) * (part === media.front ? 1.6 : 1)));
    const anchor = points[media.front] ?? points.find(Boolean);
    if (anchor && media.animals.length > 1) pen.fillText(name, anchor[0] + 11, anchor[1] - 11);
  });
  pen.globalAlpha = 1;
}

// A short stretch stands still under a moving line. Otherwise the signal moves past the middle.
function drawSignals({ pen, width, height }, media, frame, focus, underVideo) {
  const short = focus.to - focus.from <= 1500 && frame >= focus.from && frame < focus.to;
  const span = short ? Math.max(24, Math.ceil(1.3 * (focus.to - focus.from))) : clamp(Math.round(10 * media.fps), 60, 750);
  const first = Math.round((short ? (focus.from + focus.to) / 2 : frame) - span / 2);
  const [top, tall] = underVideo ? [0.75 * height, 0.25 * height] : [48, height - 56];
  const x = (at) => ((at - first) / span) * width;
  const rows = Array.from({ length: span }, (_, i) => media.values(first + i));
  if (media.kind === "sound") {
    pen.drawImage(spectrogram(rows, media.width), 0, top, width, tall);
  } else {
    Object.assign(pen, { strokeStyle: ANIMALS[1], lineWidth: 1.5, lineJoin: "round" });
    media.names.forEach((_, lane) => {
      const y = (value) => top + ((lane + 0.9 - 0.8 * clamp(value, -0.1, 1.1)) * tall) / media.width;
      line(pen, rows.map((row, i) => row && [x(first + i + 0.5), y(row[lane])]));
    });
  }
  if (short && focus.end - focus.start > 1) {
    pen.fillStyle = "#14181d99";
    pen.fillRect(0, top, x(focus.start), tall);
    pen.fillRect(x(focus.end), top, width, tall);
  } else if (short) {
    pen.fillStyle = "#f0e442";
    pen.fillRect(x(focus.start + 0.5) - 1, top, 2, tall);
  }
  pen.fillStyle = "#ffffff";
  pen.fillRect(x(frame + 0.5) - 0.5, top, 1, tall);
  if (!underVideo) media.names?.forEach((name, lane) => pen.fillText(name, 8, top + ((lane + 0.15) * tall) / media.width));
}

function spectrogram(rows, bands) {
  const image = new ImageData(rows.length, bands);
  rows.forEach((row, column) => row?.forEach((value, band) => {
    const level = clamp(value, 0, 0.999) * (HEAT.length - 1);
    const [low, high, part] = [HEAT[level | 0], HEAT[(level | 0) + 1], level % 1];
    const at = 4 * ((bands - 1 - band) * rows.length + column);
    for (let i = 0; i < 3; i++) image.data[at + i] = low[i] + part * (high[i] - low[i]);
    image.data[at + 3] = 255;
  }));
  const canvas = new OffscreenCanvas(rows.length, bands);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}
