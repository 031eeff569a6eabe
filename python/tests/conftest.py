import os

import device_array
import numpy as np
import pytest
from hypothesis import HealthCheck, settings

os.environ["ACCY_TUNING"] = "none"
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"  # Compiling is most of what JAX's tests cost.
settings.register_profile(
    "quick",
    max_examples=25,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=1000, derandomize=False)
settings.load_profile("quick")


class Host:
    """NumPy arrays, sent to a device."""

    def __init__(self, device):
        self.options = {"device": device}

    def put(self, array):
        return np.array(array, order="C")

    def view(self, array, function):
        return function(array)

    def get(self, array):
        assert type(array) is np.ndarray
        return array


class Device:
    """Arrays in GPU memory."""

    def __init__(self):
        self.options = {}

    put = staticmethod(device_array.upload)
    view = staticmethod(device_array.DeviceArray.view)
    get = staticmethod(device_array.DeviceArray.get)


@pytest.fixture(scope="session")
def gpu():
    if not device_array.driver():
        pytest.skip("there is no GPU")
    return Device()


@pytest.fixture(scope="session", params=["oracle", "dlpack"])
def place(request):
    return Host("oracle") if request.param == "oracle" else request.getfixturevalue("gpu")
