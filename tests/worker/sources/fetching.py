from facesift.worker.settings.inputs import InputSettings
from facesift.worker.sources import fetch


def get(uri, **settings):
    with fetch(uri, InputSettings(**{"fetch_backoff_s": 0, **settings})) as path:
        return path.read_bytes()
