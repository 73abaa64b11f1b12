"""The tutorial's commands, as its page has them, run on a real Slurm cluster."""

import csv
import re
import shlex
from pathlib import Path

from cluster import network
from harness import BIN, ROOT, run
from studies import stand_in

PAGE = (ROOT / "docs/guides/tutorial.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"^```sh\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)
# The page tells its reader to change this block, and no other.
(SITE,) = [block for block in BLOCKS if block.startswith("site=")]
TEST_SITE = f"""
site=(--ranks-per-node 1 --sbatch='-p sandbox')
networks=(--interconnect {shlex.quote(network("fast0"))})
networks+=(--interconnect {shlex.quote(network("slow0"))})
problem=(--device host -n 256 --type f64 --max-time 0)
"""


def test_the_tutorial_leads_from_module_load_to_a_report(cluster):
    # The build under test stands in for the one that quickstart would make.
    stand_in("quickstart", f"[[ $* == build ]] && ln -s {shlex.quote(str(BIN.parent))} build")
    Path("stand-ins/quickstart").rename("quickstart")
    env = stand_in("module", 'echo "$1 $(hostname)" >> module.log')
    script = "".join(TEST_SITE if block == SITE else block for block in BLOCKS)
    outcome = cluster.run(["bash", "-euo", "pipefail", "-c", script], env).expect(0)

    assert "report/index.html" in outcome.out.splitlines()
    assert Path("report/figures/strong-scaling.png").exists()
    assert Path("report/figures/interconnects.png").exists()
    with open("runs/scaling.csv", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    keys = ["nodes", "interconnect", "scaling", "status"]
    assert sorted([row[key] for key in keys] for row in rows) == [
        [nodes, interconnect, scaling, "ok"]
        for nodes in "124"
        for interconnect in ("fast", "slow")
        for scaling in ("strong", "weak")
    ]
    # The login node loaded the modules, and so did each of the four jobs.
    loads = Path("module.log").read_text().splitlines()
    assert (loads[0], len(loads)) == ("load head", 5)


def test_the_pages_own_site_gives_a_study_that_can_be_planned():
    options = '"${site[@]}" "${networks[@]}" -- gemm "${problem[@]}"'
    script = f"{SITE}gemmscale study --launcher slurm --dry-run --nodes 4 {options}"
    # A real srun would look for this machine's own cluster.
    run(["bash", "-euc", script], stand_in("srun", "echo pmix")).expect(0)
    assert "--gpus-per-node=4" in Path("runs/dry-run-1/ranks-16.1.sh").read_text()
