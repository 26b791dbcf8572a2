import subprocess
import sys
from pathlib import Path

import pytest

import metricval as mv

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
@pytest.mark.download
def test_wheel_runs_the_demo_in_a_clean_environment_without_torch(tmp_path):
    def run_program(name, *arguments, check=True):
        command = [tmp_path / "clean" / "bin" / name, *arguments]
        return subprocess.run(command, cwd=tmp_path, check=check, capture_output=True, text=True)

    subprocess.run([sys.executable, "-m", "venv", tmp_path / "clean"], check=True)
    run_program("pip", "wheel", "--no-deps", ROOT)
    run_program("pip", "install", *tmp_path.glob("*.whl"))
    assert "Synthetic data" in run_program("metricval", "demo").stdout
    assert (tmp_path / "results/demo/figures/correlation.pdf").exists()

    mv.datasets.demo().drop("bertscore").write_csv(tmp_path / "pairs.csv")
    run_program("metricval", "inject", "pairs.csv", "--text", "reference", "--out", "injected.csv")
    result = run_program("metricval", "score", "pairs.csv", "--metrics", "bertscore", check=False)
    assert result.returncode == 2
    assert 'pip install ".[neural]"' in result.stderr
    assert "Traceback" not in result.stderr
