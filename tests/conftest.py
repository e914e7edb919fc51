import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# LiteLLM otherwise downloads its price list on import.
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """Every test gets its own empty data and runs folders, and none of the user's keys."""
    monkeypatch.setenv("MEDBENCH_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("MEDBENCH_RUNS_DIR", str(tmp_path / "runs"))
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the real benchmarks and model outputs in ../shared")
    return SHARED


@pytest.fixture
def real_data(shared, workspace, monkeypatch):
    monkeypatch.setenv("MEDBENCH_DATA_DIR", str(shared / "data"))
    return shared / "data"


@pytest.fixture(scope="session")
def chromium():
    found = shutil.which("chromium") or shutil.which("google-chrome")
    if not found:
        pytest.skip("needs chromium or google-chrome on PATH")
    return found


@pytest.fixture(scope="session")
def mab_outputs(shared, tmp_path_factory):
    """The MedicalAgentsBench authors' `output` folder. Set MAB_OUTPUTS to skip the unpacking."""
    if unpacked := os.environ.get("MAB_OUTPUTS"):
        yield Path(unpacked)
        return
    folder = tmp_path_factory.mktemp("medagentsbench")
    shutil.unpack_archive(shared / "outputs/medagentsbench-output.tar.xz", folder, filter="data")
    yield folder / "output"
    shutil.rmtree(folder)
