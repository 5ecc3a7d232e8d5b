"""The dashboard and the alerts, against a real Prometheus that scrapes a running worker."""

import json
import re
import subprocess
from pathlib import Path

import httpx
import yaml

from deploy.stack import HOST, Server, free_port
from facesift.schemas.job import Job
from tests import clips
from tests.pool import ROOT, eventually
from tests.services import need

ALERTS = ROOT / "deploy/monitoring/alerts.yaml"
DASHBOARD = ROOT / "deploy/monitoring/dashboard.json"


def test_promtool_accepts_the_rules_and_they_fire_when_they_should():
    for arguments in (
        ("check", "rules", ALERTS),
        ("test", "rules", Path(__file__).with_name("alerts_test.yaml")),
    ):
        done = subprocess.run([need("promtool"), *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_every_series_that_is_named_exists(pool, tmp_path):
    port = free_port()
    command = [need("prometheus"), f"--web.listen-address={HOST}:{port}"]
    worker = pool.start_worker().ready()
    clip = clips.write(tmp_path / "a.mp4", clips.portrait())
    pool.client.submit(Job(video_id="a", uri=clip.as_uri()))
    assert pool.verdicts("a")[-1].score is not None

    targets = [{"targets": [f"{HOST}:{worker.http_port}"]}]
    config = {
        "global": {"scrape_interval": "200ms"},
        "scrape_configs": [{"job_name": "facesift", "static_configs": targets}],
    }
    (tmp_path / "prometheus.yml").write_text(json.dumps(config))

    def query(expression):
        expression = expression.replace("$job", "facesift").replace("$__rate_interval", "1m")
        url = f"http://{HOST}:{port}/api/v1/query"
        reply = httpx.get(url, params={"query": expression}, trust_env=False, timeout=30)
        assert reply.status_code in (200, 503), reply.text
        return reply.is_success and reply.json()["data"]["result"]

    panels = json.loads(DASHBOARD.read_text())["panels"]
    charts = [target["expr"] for panel in panels for target in panel["targets"]]
    rules = [rule["expr"] for rule in yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]]
    with Server(command, tmp_path, port):
        eventually(lambda: query("count_over_time(facesift_lag_jobs[1m]) > 2"))
        assert [chart for chart in charts if not query(chart)] == []
        for expression in rules + charts:
            selectors = re.findall(r"(?:facesift|process)_\w+(?:\{[^}]*\})?", expression)
            assert selectors and all(map(query, selectors)), expression
            labels = {name for one in selectors for row in query(one) for name in row["metric"]}
            for grouping in re.findall(r"by \(([^)]*)\)", expression):
                assert set(grouping.split(", ")) <= labels, expression
        assert [rule for rule in rules if query(rule)] == []
