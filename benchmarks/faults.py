"""What `suffice serve --run` does when Label Studio restarts, its disk fills up, and its store is damaged.

Usage: python benchmarks/faults.py IMAGES DISK

DISK is an empty folder on a file system of its own, of at most 100 MB, such as a tmpfs. It is filled to the last byte.
"""

import json
import os
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

from stage import BOX, staged, suffice, wait_for

from suffice.sources.folder import image_files

OUTAGE = 30  # seconds


class Trial:
    def __init__(self, stage, number):
        self.stage, self.client, self.number, self.project = stage, stage.client, number, f"label-studio:{number}"
        self.answers = self.logged = 0

    def answer(self):
        task = next(each for each in self.client.tasks(self.number) if not each["is_labeled"])
        self.client.call("POST", f"/api/tasks/{task['id']}/annotations/", {"result": [BOX], "lead_time": 7})
        self.answers += 1

    def recovers(self):
        def has_caught_up():
            done, _ = suffice("status --json", check=False)
            return not done.returncode and json.loads(done.stdout)[0]["spent"] == 7 * self.answers

        print(f"  Every answer is counted after {wait_for(has_caught_up):.0f} s")
        work = [each["result"] for task in self.client.tasks(self.number) for each in task["annotations"]]
        print(f"  Answers with their box and one mask: {sum(len(each) == 2 for each in work)} of {self.answers}")

    def report(self):
        (backend,) = self.client.call("GET", "/api/ml/", project=self.number)
        body = {"task": self.client.tasks(self.number)[-1]["id"], "context": {"result": [BOX]}}
        reply = self.client.call("POST", f"/api/ml/{backend['id']}/interactive-annotating", body)
        got = [each["value"].get("text", "a mask") for each in reply.get("data", {}).get("result", [])]
        print(f"  A prompt gets: {got[:1] or reply['errors']}")
        checks = json.loads(suffice(f"doctor {self.project} --json", check=False)[0].stdout)
        print(f"  The doctor finds: {[each['finding'] for each in checks if each['state'] != 'ok']}")
        lines = self.stage.log.read_text().splitlines()
        print(*(f"  {each}" for each in lines[self.logged :] if "Warning" in each or "Traceback" in each), sep="\n")
        self.logged = len(lines)


def restart(trial):
    trial.stage.stop_studio()
    time.sleep(OUTAGE)
    trial.stage.start_studio()
    trial.answer()
    trial.recovers()
    trial.report()


def full_disk(trial):
    filler = Path(os.environ["SUFFICE_HOME"], "filler")
    with suppress(OSError), filler.open("wb", buffering=0) as file:
        while file.write(bytes(4096)):
            pass
    trial.answer()
    time.sleep(OUTAGE)
    trial.report()
    filler.unlink()
    trial.recovers()


def damaged_store(trial):
    """Damage the store, and then mend it as its message says for someone who has no copy."""
    store = Path(os.environ["SUFFICE_HOME"], "store.sqlite3")
    store.write_bytes(store.read_bytes()[:4096].ljust(store.stat().st_size, b"?"))
    trial.answer()
    time.sleep(OUTAGE)
    trial.report()
    start = time.perf_counter()
    trial.stage.stop_backend()
    print(f"  SIGTERM ends it in {time.perf_counter() - start:.1f} s, with status {trial.stage.process.returncode}")
    store.unlink()
    trial.stage.start_backend()
    suffice(f"connect {trial.project} --budget 10m")
    suffice(f"plan {trial.project} --budget 10m --apply")
    suffice(f"run {trial.project} --once")
    trial.recovers()


def main(images, disk):
    assert shutil.disk_usage(disk).total <= 100e6 and not any(disk.iterdir()), __doc__
    with staged(images, disk) as stage:
        trial = Trial(stage, stage.project(map(stage.address, image_files(images)[:20])))
        suffice(f"connect {trial.project} --budget 10m")
        suffice(f"run {trial.project} --once")
        stage.stop_backend()
        stage.start_backend("--run", trial.project)
        for fault in restart, full_disk, damaged_store:
            print(fault.__name__, flush=True)
            fault(trial)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
