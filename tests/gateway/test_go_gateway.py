import json
import shutil
import subprocess
import sys
from pathlib import Path

from tests.harness import require

HERE = Path(__file__).parent


def test_a_gateway_generated_for_go_ranks_and_records_a_click(nodes, tmp_path):
    require(shutil.which("go"), "Go is not on PATH")
    folder = shutil.copytree(HERE, tmp_path / "gateway")
    buf = Path(sys.executable).with_name("buf")
    subprocess.run([buf, "generate", HERE.parents[1] / "protos"], cwd=folder, check=True)
    node = nodes.start()
    node.stocked()
    printed = subprocess.check_output(["go", "run", ".", node.address, "gopher"], cwd=folder, text=True)
    before, after = (json.loads(line)["items"] for line in printed.splitlines())
    assert node.client.get_user("gopher").click_ids == [before[0]["articleId"]]
    assert before[0]["articleId"] not in [item["articleId"] for item in after]
    assert any("you " in item["explanation"]["text"] for item in after)
