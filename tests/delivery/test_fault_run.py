import pytest

from tests.delivery import fault_run


@pytest.mark.timeout(900)
def test_no_job_is_lost_and_no_verdicts_conflict(kafka, redis_server, tmp_path):
    kills = ["loaded-file", "examined-segment", "saved-segment", "published-file", "committed-any"]
    summary = fault_run.run(kafka, redis_server, tmp_path, 30, 4, kills + fault_run.OTHERS, seed=0)
    assert "10 faults (5 kills)" in summary
