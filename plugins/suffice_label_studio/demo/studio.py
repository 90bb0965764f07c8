"""Label Studio from PyPI, in an environment of its own, on loopback and with its outbound calls off."""

import logging
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import platformdirs
import requests
from filelock import FileLock

from suffice.errors import SufficeError
from suffice_label_studio.demo.processes import LOOPBACK, running

log = logging.getLogger(__name__)

RELEASE = "1.23.2"
LEAD = "lead@example.com"
ANNOTATORS = tuple(f"annotator{number}@example.com" for number in (1, 2, 3))
OFFLINE = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "FEATURE_FLAGS_OFFLINE": "true",
    "AWS_EC2_METADATA_DISABLED": "true",
    # No setting stops the server from fetching tips. A proxy without a host fails before it connects.
    "http_proxy": "http://",
    "https_proxy": "http://",
    "no_proxy": LOOPBACK,
}
LOCAL_BACKENDS = {"ML_BLOCK_LOCAL_IP": "false", "SSRF_PROTECTION_ENABLED": "false"}
# Nothing else is passed on: the user's variables could point it at their real database.
INHERITED = ("PATH", "HOME", "LANG", "TMPDIR", "LD_LIBRARY_PATH")


@dataclass(frozen=True)
class Studio:
    """A running Label Studio."""

    url: str
    password: str  # of every account
    token: str  # the lead's

    def log_in(self, email: str) -> requests.Session:
        """Return a browser's session for that account, which is made if it is new."""
        session = requests.Session()
        for form in ("login", "signup"):
            address = f"{self.url}/user/{form}/"
            session.get(address, timeout=30)
            fields = {"email": email, "password": self.password, "csrfmiddlewaretoken": session.cookies["csrftoken"]}
            if session.post(address, data=fields, timeout=30, allow_redirects=False).is_redirect:
                return session
        raise SufficeError(f"Label Studio let {email} neither log in nor sign up.")


def environment(name: str, *installs: Sequence[str]) -> Path:
    """Return the `bin` of a cached virtual environment, built on first use by one `pip install` for each list."""
    folder = platformdirs.user_cache_path("suffice") / f"{name}-python{sys.version_info.minor}"
    pip = [str(folder / "bin" / "python"), "-m", "pip", "install"]
    with FileLock(f"{folder}.lock"):
        if not (folder / "ready").exists():
            log.info("Installing %s into %s. This takes a few minutes, once.", name, folder)
            create = [sys.executable, "-m", "venv", "--clear", str(folder)]
            for command in [create, *([*pip, *packages] for packages in installs)]:
                done = subprocess.run(command, capture_output=True, text=True, check=False)
                if done.returncode:
                    raise SufficeError(f"{name} could not be installed: {done.stderr.strip()[-500:]}")
            (folder / "ready").touch()
    return folder / "bin"


def install(release: str = RELEASE) -> Path:
    """Return the `bin` that has Label Studio, which is installed on first use."""
    return environment(f"label-studio-{release}", [f"label-studio=={release}"])


@contextmanager
def start(
    folder: Path,
    port: int,
    password: str,
    token: str,
    variables: Mapping[str, str],
    release: str = RELEASE,
    gateway: str | None = None,
) -> Iterator[Studio]:
    """Run a server whose data and log are in `folder`. `gateway` is the address of a proxy to its port."""
    url = gateway or f"http://{LOOPBACK}:{port}"
    command = [str(install(release) / "label-studio"), "start", "--no-browser"]
    command += ["--internal-host", LOOPBACK, "--port", str(port), "--host", url]
    if tuple(map(int, release.split("."))) >= (1, 18):  # which takes the lead's kind of token only on request
        command.append("--enable-legacy-api-token")
    ours = {"BASE_DATA_DIR": str(folder), "USERNAME": LEAD, "PASSWORD": password, "USER_TOKEN": token}
    settings = {name: os.environ[name] for name in INHERITED if name in os.environ}
    settings |= OFFLINE | {f"LABEL_STUDIO_{name}": value for name, value in ours.items()} | dict(variables)
    folder.mkdir(parents=True, exist_ok=True)
    log.info("Starting Label Studio. Its first start takes about a minute.")
    with running(command, settings, url, folder / "label-studio.log"):
        yield Studio(url, password, token)
