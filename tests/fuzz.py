"""Fuzz the readers of users' files: pip install atheris; python -m tests.fuzz FOLDER SECONDS

Any input is to give a result or an InputError, within the limits below. Each kind of fault leaves
its first input and traceback in FOLDER/faults. Another run goes on from FOLDER/corpus.
"""

import pickle
import random
import re
import resource
import signal
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

import numpy as np

SECONDS, MEMORY = 10, 6 * 2**30
FRAMES = 40
TOKEN = re.compile(rb"-?[\d.]+|[A-Za-z_]+")
ODD_TOKENS = (
    b"",
    *b'0 -1 1 0.5 1e-320 1e9 99999999 1e308 -1e308 1e999 nan inf null true [] {} [[]] ""'.split(),
    *b"\" ' , ; : * .. / # - 1,5 99:99:99 other untracked .nan .inf".split(),
    "²٣é".encode(),
    b"9" * 5000,
    b"[" * 2000,
)
DESCRIPTION = b"""features: a.npy
annotations: bouts.csv
fps: 30
metadata: metadata.csv
watched: watched.csv
classes: [background, action1, action2, action3, action4]
rename: {x: action2}
ignore: [action1]
gaps: other
pose: {fps: 10, zones: {centre: [[1, 1], [3, 1], [3, 3]]}, pixels_per_cm: 12.5}
"""
JOURNAL = b"""{"id":"1","track":"behaviour","do":"label","recording":"a","spans":[[0,9,"rear"]]}
{"id":"2","track":"behaviour","do":"name","label":"groom"}
{"id":"3","track":"behaviour","do":"undo","target":"2"}
"""
BORIS_TABLE = b"""Observation id,Subject,Behavior,Behavior type,Start (s),Stop (s),FPS,Total length
a,rat,rear,STATE,0.1,0.5,30,1.333
a,rat,bite,POINT,0.7,0.7,30,1.333
"""
CHECKS = b"""recording,time_s,label,subject,track,number,weight_s,drawn_from_s
a,0.5,rear,,,1,1.5,1.3
a,0.9,,,,2,1.5,1.3
"""


def targets(root):
    """Write a valid file of each kind under `root`. Gives each with what reads it."""
    from boutline.bench import files
    from boutline.data.formats.checks import read_checks
    from boutline.data.formats.unpickle import loads_plain
    from boutline.data.opening import open_dataset, read_features
    from boutline.predictions.labels import read_predicted

    def study(path):
        dataset = open_dataset(path)
        return [dataset.read(name) for name in dataset.names]

    def described(path):
        description = root / "other.yaml"
        description.write_text(f"features: a.npy\nannotations: {path.name}\nfps: 30\n")
        return study(description)

    def features(path):
        recording, _ = read_features(path, fps=None if path.suffix == ".wav" else 30)
        assert np.isfinite(recording.features).all()
        return recording

    found = {}

    def add(name, read, content=None, write=None):
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        write(path) if write else path.write_bytes(content)
        found[path] = read

    labels = np.arange(FRAMES) // 8
    add("a.npy", features, write=lambda path: np.save(path, np.eye(FRAMES, 2)))
    suffixes = {"boris": "boris", "elan": "eaf", "caltech": "txt", "bento": "annot"}
    for kind in (*suffixes, "events", "bouts", "frames"):
        text = files.annotation_text(kind, labels).encode()
        add(f"a {kind}.{suffixes.get(kind, 'csv')}", described, text)
    add("a boris.csv", described, BORIS_TABLE)
    add("a lines.txt", described, b"rear\ngroom\n" * (FRAMES // 2))
    for kind in ("deeplabcut", "sleap_csv", "anipose"):
        write = getattr(files, f"write_{kind}")
        add(f"{kind}.csv", features, write=lambda path, write=write: write(path, 3))
    add("table.csv", features, b"time,x,y\n0,1,2\n0.0333,3,4\n0.0667,5,6\n")
    add("sound.wav", features, write=lambda path: files.write_wav(path, 1))
    add("checks.csv", read_checks, CHECKS)
    add("names", lambda path: loads_plain(path.read_bytes()), pickle.dumps([("a", "x", 1)], 0))

    add("lab/a.npy", lambda path: study(path.parent), (root / "a.npy").read_bytes())
    for name, content in {
        "lab/dataset.yaml": DESCRIPTION.replace(b"bouts.csv", b"a.csv"),
        "lab/a.csv": files.annotation_text("bouts", labels).encode(),
        "lab/metadata.csv": b"recording,group,animal,start,end,fps\na,control,1,0,1.2,30\n",
        "lab/watched.csv": b"recording,start,end\na,0,0.5\na,0:00.7,0.7\n",
        "lab/review.jsonl": JOURNAL,
    }.items():
        add(name, lambda path: study(path.parent), content)

    for name, content in {
        "features/a.npy": (root / "a.npy").read_bytes(),
        "groundTruth/a.txt": b"rear\ngroom\n" * (FRAMES // 2),
        "mapping.txt": b"0 rear\n1 groom\n",
        "splits/train.split1.bundle": b"a.txt\n",
    }.items():
        add(f"benchmark/{name}", lambda _: study(root / "benchmark"), content)
    add("sleap.h5", features, write=lambda path: files.write_sleap(path, 3))
    predicted = b"### Frame level recognition: ###\nrear rear groom\n"
    add(
        "predicted/a.txt",
        lambda path: read_predicted(path.parent, "a", ["rear", "groom"]),
        predicted,
    )
    (root / "benchmark/splits/test.split1.bundle").write_text("")
    return list(found.items())


def mutated(content, rng):
    """Changes that keep most of a file's structure, which random bytes seldom do."""
    lines, tokens = content.split(b"\n"), list(TOKEN.finditer(content))
    if tokens and rng.random() < 0.7:
        old = rng.choice(tokens)
        new = rng.choice(ODD_TOKENS) if rng.random() < 0.7 else rng.choice(tokens)[0]
        if rng.random() < 0.2:
            return content.replace(old[0], new, 50)
        return content[: old.start()] + new + content[old.end() :]
    place = rng.randrange(len(lines))
    lines[place : place + rng.randrange(3)] = rng.choices(lines, k=rng.randrange(3))
    return b"\n".join(lines)


def main(folder, seconds):
    import atheris

    corpus, faults = folder / "corpus", folder / "faults"
    for made in (corpus, faults):
        made.mkdir(parents=True, exist_ok=True)
    with atheris.instrument_imports(include=["boutline"]):
        found = targets(Path(tempfile.mkdtemp(dir=folder)))
        for path, read in found:
            read(path)
    valid = [path.read_bytes() for path, _ in found]
    for number, content in enumerate(valid):
        (corpus / str(number)).write_bytes(bytes([number]) + content)

    from boutline.core.errors import InputError

    def too_slow(*_):
        raise TimeoutError

    def attempt(data):
        number = data[0] % len(found) if data else 0
        path, read = found[number]
        path.write_bytes(data[1:])
        signal.setitimer(signal.ITIMER_PROF, SECONDS)
        try:
            read(path)
        except InputError:
            pass
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            ours = [frame for frame in frames if "boutline" in frame.filename] or frames
            name = f"{type(error).__name__}-{Path(ours[-1].filename).stem}-{ours[-1].name}"
            if not (faults / name).exists():
                (faults / name).write_bytes(data)
                (faults / f"{name}.txt").write_text(f"{path.name}\n{traceback.format_exc()}")
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            path.write_bytes(valid[number])

    def mutate(data, most, seed):
        rng, content = random.Random(seed), data[1:]
        changed = mutated(content, rng) if rng.random() < 0.7 else atheris.Mutate(content, most)
        return (data[:1] + changed)[:most]

    warnings.simplefilter("ignore")
    signal.signal(signal.SIGPROF, too_slow)
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    options = [f"-max_total_time={seconds}", "-max_len=12000", f"-artifact_prefix={faults}/"]
    options += ["-rss_limit_mb=0", "-report_slow_units=1000", "-close_fd_mask=3"]
    atheris.Setup([sys.argv[0], str(corpus), *options], attempt, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
