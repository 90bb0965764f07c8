import os
import re
import shutil
import signal
import subprocess
import sys
from itertools import takewhile

import pytest
import requests

from suffice_label_studio.client import Client
from suffice_label_studio.demo import processes, studio
from tests.label_studio.helpers import Annotator, Project, advice_in


@pytest.mark.usefixtures("backend_variables")
def test_the_demo_serves_a_planned_project_to_the_logins_it_prints_and_stops_on_ctrl_c(tmp_path, photos):
    (tmp_path / "mine").mkdir()
    shutil.copy(photos["flower"], tmp_path / "mine" / "flower.JPG")
    shutil.copy(photos["coins"], tmp_path / "mine")
    (tmp_path / "mine" / "broken.png").touch()
    variables = {"SUFFICE_HOME": str(tmp_path), "SUFFICE_PORT": str(processes.free_port()), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-m", "suffice", "demo", "--images", "mine", "--port", str(processes.free_port())]

    with subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.PIPE, text=True) as demo:
        try:
            printed = "".join(takewhile(lambda line: "Ctrl-C" not in line, demo.stdout))
            url, number = re.search(r"Open (\S+)/projects/(\d+)/", printed).groups()
            password, token = (re.search(pattern, printed)[1] for pattern in (r"Password +(\S+)", r"KEY=(\S+)"))
            project = Project(Client(url, token), int(number))
            backend = project.backends()[0]["url"]
            emails = re.findall(r"\S+@example\.com", printed)
            tasks = [Annotator(studio.Studio(url, password, token), email).next_task(project) for email in emails]
            assert len(project.tasks()) == 2 and len(tasks) == 3
            assert "flower" in tasks[0]["data"]["image"] and "coins" in tasks[1]["data"]["image"]
            assert "Ambiguity" in advice_in(tasks[0]["predictions"][0]["result"])
        finally:
            demo.send_signal(signal.SIGINT)
    assert demo.returncode == 0
    for address in (url, backend):
        with pytest.raises(requests.ConnectionError):
            requests.get(f"{address}/health")
