import os
import sys

import pytest
import standin_cupy

os.environ["STANDIN_CARDS"] = "2"
# PyTorch may load the real NVRTC, which would then be the first to be found.
os.environ["AKD_NVRTC"] = os.environ["AKD_BUILD_DIR"] + "/standin/cuda/libnvrtc.so.13"
# This PyTorch is built for CUDA.
collect_ignore = ["test_pytorch.py"] if standin_cupy.IS_HIP else []
# Anything that needed a daemon would fail.
os.environ["AKD_SOCKET"] = "/nonexistent/akd.sock"


@pytest.fixture(scope="session")
def card():
    sys.modules["cupy"] = standin_cupy
    return standin_cupy.Device(0)


@pytest.fixture(autouse=True)
def stream(card):
    """Each test has a stream of its own, which is current."""
    card.use()
    card.used = 0
    with standin_cupy.Stream(card) as made:
        yield made
        made.synchronize()
