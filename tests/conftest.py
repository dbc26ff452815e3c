import os
import shutil
import signal
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from hypothesis import settings

# A shell's background job ignores Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _private_home():
    """No test sees the developer's settings, gallery or daemon."""
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory(prefix="crc") as home:
        for variable in os.environ.copy():
            if variable.startswith("CRCSTREAM_") and not variable.startswith("CRCSTREAM_TEST"):
                patch.delenv(variable)
        for variable in ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR"):
            patch.setenv(variable, home)
        patch.setenv("CRCSTREAM_CONFIG", os.devnull)
        yield


@pytest.fixture(scope="session")
def models(_private_home):
    from tests.support.models import fetch_models

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CRCSTREAM_MODELS", str(folder := fetch_models()))
        yield folder


@pytest.fixture(scope="session")
def enrolled(models, tmp_path_factory):
    """A gallery of three ORL people with five photos each, shared by every test: don't change it."""
    from crcstream import Gallery
    from tests.support.faces import NAMES, PEOPLE

    people = Gallery.open(tmp_path_factory.mktemp("enrolled") / "gallery", create=True)
    list(people.enroll_many((name, photos[:5]) for name, photos in zip(NAMES, PEOPLE, strict=False)))
    return people.path


@pytest.fixture
def gallery(enrolled, tmp_path):
    """The path of this test's own copy of `enrolled`."""
    return Path(shutil.copytree(enrolled, tmp_path / "gallery"))


@pytest.fixture
def own():
    """`own(thing)` returns it, and closes it when the test ends."""
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture(scope="session")
def data():
    """Public benchmark data, which is no part of a clone."""
    folder = Path(os.environ.get("CRCSTREAM_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    return folder if folder.is_dir() else pytest.skip("the benchmark data is not here")
