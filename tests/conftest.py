import gc
import os
import socket
import tempfile
from pathlib import Path

import pytest

# Set before TensorFlow loads, and inherited by the commands that tests start. The proxy is a
# closed port on loopback, so nothing can reach a network by accident.
_SCRATCH = tempfile.TemporaryDirectory(prefix="rwta-tests-")
os.environ["RWTA_TF_CACHE"] = f"{_SCRATCH.name}/cache"
os.environ["TFDS_DATA_DIR"] = f"{_SCRATCH.name}/tfds"
for _name in ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"):
    os.environ[_name] = "http://127.0.0.1:9"
os.environ["no_proxy"] = os.environ["NO_PROXY"] = "localhost,127.0.0.1"
os.environ["PYTHONPATH"] = os.pathsep.join(map(str, Path(__file__).absolute().parents[:2]))
# For the workers and commands: glibc would hand every large tensor's pages back to the system.
os.environ["GLIBC_TUNABLES"] = (
    f"glibc.malloc.trim_threshold={2**28}:glibc.malloc.mmap_threshold={2**25}"
)
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # As in the commands, which tests compare with.
if "PYTEST_XDIST_WORKER" in os.environ:  # Each has a core; more threads would only spin.
    os.environ["TF_NUM_INTRAOP_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
gc.set_threshold(50_000)  # Traced graphs are many lasting objects, and slow to search for garbage.

import keras  # noqa: E402
import support  # noqa: E402


def pytest_runtest_setup():
    """Runs before a test's fixtures, so their random weights do not depend on earlier tests."""
    keras.utils.set_random_seed(0)


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """Fails any test in which Python looks up a host other than this one."""
    asked, lookup = [], socket.getaddrinfo

    def guarded(host, *args, **kwargs):
        if host not in ("localhost", "127.0.0.1", "::1", None):
            asked.append(host)
            raise OSError("Tests have no network.")
        return lookup(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    yield
    assert not asked


@pytest.fixture
def no_signatures(monkeypatch):
    """For tests that read only the weights of their exports. Tracing is half of a small run."""
    monkeypatch.setattr("rwta_tf.saving.signatures.build", lambda model, limits: {})


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("RWTA_TF_TEST_DATA")
    if not folder:
        pytest.skip("RWTA_TF_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def videos(tmp_path_factory):
    """Two class folders of four videos: stripes that are upright, and stripes that lie flat."""
    root = tmp_path_factory.mktemp("videos")
    for number in range(4):
        support.write_video(root / "upright" / f"{number}.mkv", support.stripes(number))
        flat = support.stripes(10 + number).swapaxes(1, 2)
        support.write_video(root / "flat" / f"{number}.mkv", flat)
    return root
