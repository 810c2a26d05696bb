import copy
import hashlib
import os
import shutil
import subprocess
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml

from boutline.data.benchmarks.simulated import class_names, simulate, write_mstcn

ROOT = Path(__file__).parents[2]
FOLDERS = ("configs", "envs", "profiles", "rules", "slurm", "src", "workflow_scripts")
FILES = (
    "Snakefile",
    "dvc.yaml",
    "params.yaml",
    ".dvc/config",
    ".dvc/.gitignore",
    ".dvcignore",
    ".gitignore",
)

TINY = """
experiment: tiny
benchmarks: [sim]
fractions: [40]
selections: 1
curve_points: 0
threads: 1
only: [table-smc-nca-V]
settings:
  width: 8
  window: 4
  precision: fp32
  sampling: {clusters: 4}
  pretrain: {epochs: 1, grid: 6}
  classify: {epochs: 2, grid: 6, iterations: 2}
  refine: {epochs: 1, grid: 6}
  supervised: {epochs: 4, rate: 0.01}
datasets:
  sim: {source: simulated, options: {recordings: 8, frames: 160, width: 6, classes: 3, bout: 20}}
variants:
  supervised: {method: supervised}
  smc-nca: {method: smc-nca}
"""


@pytest.fixture
def tiny():
    """A whole config, of one table and three short runs on simulated data."""
    return yaml.safe_load(TINY)


@dataclass
class Checkout:
    root: Path
    env: dict

    def run(self, *command, status=0):
        """The command's output, with both streams together."""
        done = subprocess.run(
            [str(word) for word in command],
            cwd=self.root,
            env=self.env,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=600,
        )
        assert done.returncode == status, done.stdout
        return done.stdout

    def configure(self, config):
        (self.root / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))

    def edit(self, name, old, new):
        text = (self.root / name).read_text(encoding="utf-8")
        assert old in text
        (self.root / name).write_text(text.replace(old, new, 1), encoding="utf-8")

    def at(self, root):
        return Checkout(root, copy.copy(self.env))


@pytest.fixture
def checkout(tmp_path, tiny):
    """A copy of the project whose config.yaml is `tiny`."""
    root = tmp_path / "checkout"
    for name in FOLDERS:
        # Bytecode comes along, but not what another process is just writing.
        shutil.copytree(ROOT / name, root / name, ignore=shutil.ignore_patterns("*.pyc.*"))
    for name in FILES:
        (root / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, root / name)
    env = {
        key: value
        for key, value in os.environ.items()
        if not key.startswith(("BOUTLINE_", "GIT_", "SLURM_", "SNAKEMAKE_"))
    }
    env |= {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), env["PATH"]]),
        "CUDA_VISIBLE_DEVICES": "",
        "DVC_NO_ANALYTICS": "1",
        "DVC_SITE_CACHE_DIR": str(tmp_path / "dvc"),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "no_proxy": "127.0.0.1",
    }
    made = Checkout(root, env)
    made.configure(tiny)
    return made


@dataclass
class Site:
    url: str = ""
    files: dict = field(default_factory=dict)
    ranges: bool = True
    faults: list = field(default_factory=list)
    """For the next requests in turn: a status, a Retry-After, or the share of the body to send."""
    asked: list = field(default_factory=list)
    """The first byte that each request asked for."""


@pytest.fixture
def site(monkeypatch):
    """A web server on the loopback address."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    site = Site()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=")[:-1])
            site.asked.append(start)
            fault = site.faults.pop(0) if site.faults else 1.0
            if self.headers["User-Agent"].startswith("python-requests"):  # as Zenodo does
                fault = 403
            if isinstance(fault, str):
                self.send_response(429)
                self.send_header("Retry-After", fault)
                self.end_headers()
                return
            body, start = site.files.get(self.path[1:]), start * site.ranges
            if isinstance(fault, int) or body is None or (start and start >= len(body)):
                self.send_error(fault if isinstance(fault, int) else 416 if body else 404)
                return
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(body) - start))
            self.end_headers()
            self.wfile.write(body[start:][: round(fault * (len(body) - start))])

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        site.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield site
        server.shutdown()


@pytest.fixture
def official(site, tmp_path):
    """The config entry of a part of a simulated archive, laid out like the official one."""
    for part in ("gtea", "50salads"):
        recordings = simulate([120] * 6, width=6, classes=3)
        write_mstcn(tmp_path / "served/data" / part, recordings, class_names(3))
    archive = Path(shutil.make_archive(tmp_path / "data", "zip", tmp_path / "served")).read_bytes()
    site.files["data.zip"] = archive
    options = {"url": f"{site.url}/data.zip", "md5": hashlib.md5(archive).hexdigest()}
    return lambda part: {"source": "official", "options": {"part": part, **options}}


@pytest.fixture
def build(tmp_path, monkeypatch):
    """Plan a config in an empty folder, and run its bundles in this process."""
    from workflow_scripts.engine.bundle import run_bundle
    from workflow_scripts.engine.plan import Plan

    monkeypatch.chdir(tmp_path)

    def run(config):
        plan = Plan(config)
        run_bundle(plan.remaining(), plan.config)
        return plan

    return run
