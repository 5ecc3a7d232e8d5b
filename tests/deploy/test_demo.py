import re

from deploy import demo


def test_the_demo_tells_its_forgery_from_the_original(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    assert demo.main() == 0
    decisions = dict(re.findall(r"^build/demo/(\w+)\.mp4 +(\w+)", capfd.readouterr().out, re.M))
    assert decisions["real"] == "clear" and decisions["forged"] in ("fake", "review")
    assert (demo.FOLDER / "report.html").exists()
