import os

import pytest
from hypothesis import HealthCheck, settings

USUAL_EXAMPLES = 1000 if "AKD_TEST_THOROUGH" in os.environ else 40

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("AKD_EXAMPLES", USUAL_EXAMPLES)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _use_the_tests_daemon(daemon):
    os.environ["AKD_SOCKET"] = daemon.socket
