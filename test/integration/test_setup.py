"""The guards of quickstart's parts, run in a scratch checkout against stand-in programs."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PARTS = "common probe apt conda setup launcher build venv install study check"
UTILITIES = (
    "bash cat cksum cut date dirname env find grep mkdir mktemp nproc readlink rm sed sort wc"
)

# The probes answer from the file `lacks`, less what the prefix that they are given holds.
FAKE_PROBES = """
probe_tools() { MISSING=(); }
probe_libraries() {
    MISSING=()
    for need in $(<lacks); do
        [[ -n ${1-} ]] && grep -qx "$need" "$1/needs" || MISSING+=("$need")
    done
}
find_launcher() { :; }
"""


class Machine:
    """A checkout, and a PATH with only basic utilities and stand-ins that log their calls."""

    def __init__(self, folder: Path) -> None:
        self.root = folder / "checkout"
        self.bin = folder / "bin"
        self.log = folder / "calls"
        self.env = {"PATH": str(self.bin), "HOME": str(folder)}
        shutil.copytree(ROOT / "scripts", self.root / "scripts")
        shutil.copy(ROOT / "quickstart", self.root)
        self.bin.mkdir()
        self.log.touch()
        for name in UTILITIES.split():
            (self.bin / name).symlink_to(shutil.which(name) or name)
        self.add("id", "echo 1000")

    def add(self, name: str, body: str = "", folder: Path | None = None) -> Path:
        path = (folder or self.bin) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/usr/bin/env bash\necho \"{name} $*\" >>'{self.log}'\n{body}\n")
        path.chmod(0o755)
        return path

    def add_conda(self) -> None:
        self.add("micromamba", 'while [[ $1 != --prefix ]]; do shift; done; mkdir -p "$2"')

    def add_apt_as_root(self, body: str = "") -> None:
        self.add("id", "echo 0")
        self.add("apt-get", body)

    def calls(self, name: str) -> list[str]:
        return [line for line in self.log.read_text().splitlines() if line.startswith(name + " ")]

    def run(self, *command: str, **env: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.bin / "bash", *command],
            cwd=self.root,
            env=self.env | env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )

    def shell(self, code: str, **env: str) -> subprocess.CompletedProcess[str]:
        load = f"set -euo pipefail; for part in {PARTS}; do source scripts/$part.sh; done\n"
        return self.run("-c", load + code, **env)

    def set_up(
        self, lacks: str, goal: str = "build", **env: str
    ) -> subprocess.CompletedProcess[str]:
        (self.root / "lacks").write_text(lacks)
        return self.shell(FAKE_PROBES + "set_up", GOAL=goal, **env)


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.mark.parametrize(
    "arguments", [["biuld"], ["build", "test"], [""], ["install"], ["install", ""]]
)
def test_bad_arguments_change_nothing(machine, arguments):
    result = machine.run("quickstart", *arguments)
    assert result.returncode == 2
    assert "usage" in result.stderr
    assert not (machine.root / "build").exists()


def test_a_prefix_that_cannot_be_made_is_refused_before_the_build(machine):
    result = machine.run("quickstart", "install", "quickstart/below")
    assert result.returncode == 1
    assert "no writable folder" in result.stderr
    assert not (machine.root / "build").exists()


@pytest.mark.parametrize("pip_status", [0, 1])
def test_both_parts_are_installed_under_the_prefix(machine, tmp_path, pip_status):
    prefix = tmp_path / "my prefix"
    venv = prefix / "libexec/gemmscale/venv"
    (machine.bin / "ln").symlink_to(shutil.which("ln"))
    machine.add("cmake", 'mkdir -p "$4/bin"')
    machine.add("python3")
    machine.add("python", f"exit {pip_status}", venv / "bin")
    tools = {"CMAKE": "cmake", "PYTHON": "python3", "LIBRARY_PREFIX": ""}
    result = machine.shell(f"install_under '{prefix}'", **tools)
    assert result.returncode == pip_status
    assert machine.calls("python")[0].endswith(
        f"{prefix}/share/gemmscale/gemmscale-analysis.tar.gz"
    )
    if pip_status:
        assert "PIP_FIND_LINKS" in result.stderr
    else:
        link = prefix / "bin/gemmscale-analysis"
        assert link.resolve() == venv.resolve() / "bin/gemmscale-analysis"


def test_bad_cuda_wish_is_refused(machine):
    result = machine.run("quickstart", GEMMSCALE_CUDA="maybe")
    assert result.returncode == 2
    assert "AUTO, ON or OFF" in result.stderr


def test_a_broken_cc_is_not_replaced(machine):
    machine.add_apt_as_root()
    result = machine.run("quickstart", CC="no-such-compiler")
    assert result.returncode == 1
    assert "CC=no-such-compiler" in result.stderr
    assert not machine.calls("apt-get")


def test_only_the_missing_tools_are_named(machine):
    machine.add("cc")
    machine.add("make")
    result = machine.run("quickstart")
    assert result.returncode == 1
    assert "  CMake 3.20" in result.stderr
    assert "C11 compiler" not in result.stderr


def test_apt_installs_only_what_is_missing(machine):
    machine.add_apt_as_root("[[ $* != *install* ]] || : >lacks")
    machine.add_conda()
    assert machine.set_up("hdf5 cmocka").returncode == 0
    assert machine.calls("apt-get")[-1].endswith("--no-remove libhdf5-dev")
    assert not machine.calls("micromamba")


def test_a_slow_blas_is_replaced_if_it_can_be_and_else_kept(machine):
    assert machine.set_up("fast_blas").returncode == 0
    machine.add_apt_as_root("[[ $* != *install* ]] || : >lacks")
    assert machine.set_up("fast_blas").returncode == 0
    assert machine.calls("apt-get")[-1].endswith("--no-remove libopenblas-dev")


@pytest.mark.parametrize(
    ("file", "slow"), [("blas/libblas.so.3", True), ("openblas-pthread/libblas.so.3", False)]
)
def test_the_probe_tells_the_reference_blas_from_a_link_to_a_tuned_one(tmp_path, file, slow):
    if not shutil.which("cmake") or not shutil.which("cc"):
        pytest.skip("needs cmake and cc on PATH")
    library = tmp_path / "lib" / file
    library.parent.mkdir(parents=True)
    (tmp_path / "lib/libblas.so").symlink_to(library)
    code = "void sgemm_(void) {} void cblas_dgemm(void) {}"
    subprocess.run(["cc", "-shared", "-xc", "-", "-o", library], input=code, text=True, check=True)
    (tmp_path / "include").mkdir()
    (tmp_path / "include/cblas.h").write_text("void cblas_dgemm(void);\n")
    options = ["-DBLA_VENDOR=Generic", f"-DCMAKE_PREFIX_PATH={tmp_path}"]
    subprocess.run(["cmake", "-S", ROOT / "scripts/probe", "-B", "probe", *options], check=True)
    assert ("fast_blas" in Path("probe/missing.txt").read_text()) == slow


def test_a_sudo_that_wants_a_password_is_left_alone(machine):
    machine.add("apt-get")
    machine.add("sudo", "exit 1")
    result = machine.set_up("hdf5 cmocka", goal="test")
    assert result.returncode == 1
    assert "libhdf5-dev" in result.stderr
    assert "libcmocka-dev" in result.stderr
    assert machine.calls("sudo") == ["sudo -n true"]


def test_conda_follows_a_failed_apt_and_neither_runs_again(machine):
    machine.add_apt_as_root("exit 100")
    machine.add_conda()
    assert machine.set_up("hdf5").returncode == 0
    (call,) = machine.calls("micromamba")
    assert call.endswith("--override-channels --channel conda-forge hdf5=*=nompi*")
    machine.log.write_text("")
    assert machine.set_up("hdf5").returncode == 0
    assert not machine.calls("apt-get") + machine.calls("micromamba")


@pytest.mark.parametrize("sign", ["mpirun", "mpicc", "variable", "module"])
def test_the_sites_mpi_is_never_replaced(machine, tmp_path, sign):
    machine.add_apt_as_root()
    machine.add_conda()
    env = {}
    if sign == "variable":
        env["CRAY_MPICH_DIR"] = str(tmp_path)
    elif sign == "module":
        (tmp_path / "modules/openmpi").mkdir(parents=True)
        env["MODULEPATH"] = f"{tmp_path}/absent:{tmp_path}/modules"
    else:
        machine.add(sign)
    result = machine.set_up("mpi", **env)
    assert result.returncode == 1
    assert "there is an MPI at" in result.stderr
    assert not machine.calls("apt-get") + machine.calls("micromamba")


def test_an_mpi_from_apt_gets_its_own_headers(machine):
    machine.add_apt_as_root("[[ $* != *install* ]] || : >lacks")
    machine.add("mpirun")
    machine.add("dpkg-query", "echo 'mpich: /usr/bin/mpiexec.hydra'")
    assert machine.set_up("mpi").returncode == 0
    assert machine.calls("apt-get")[-1].endswith("--no-remove libmpich-dev")


def test_condas_mpi_gives_way_to_one_loaded_later(machine):
    machine.add_conda()
    assert machine.set_up("mpi hdf5").returncode == 0
    assert machine.set_up("hdf5").returncode == 0
    first, second = machine.calls("micromamba")
    assert "openmpi" in first
    assert "openmpi" not in second


@pytest.mark.parametrize("name", ["srun", "mpiexec"])
def test_a_schedulers_launcher_is_refused(machine, name):
    result = machine.shell("find_launcher", MPIEXEC=str(machine.add(name, "echo slurm 23.02")))
    assert result.returncode == 1
    assert not machine.calls("srun")


def test_the_launcher_matches_the_compiler_wrapper(machine):
    other = machine.add("mpiexec", "echo 'mpiexec (OpenRTE) 4.1.4'")
    own = machine.add("mpirun.mpich", "echo 'HYDRA build details:'")
    cache = machine.root / "build/probe/libraries/CMakeCache.txt"
    cache.parent.mkdir(parents=True)
    cache.write_text(
        f"MPIEXEC_EXECUTABLE:FILEPATH={other}\nMPI_C_COMPILER:FILEPATH={machine.bin}/mpicc.mpich\n"
    )
    assert machine.shell('find_launcher; echo "$MPIEXEC"').stdout == f"{own}\n"


def study(machine, gpus=0, devices="cuda host", launch="", **env):
    """Runs the study on two cores, with `launch` as the body of mpirun and of `gemmscale study`."""
    body = f"if [[ $1 == study ]]; then :; {launch}\nelse echo 'devices: {devices}'; fi"
    machine.add("gemmscale", body, machine.root / "build/bin")
    machine.add("lscpu", "printf '0,0\\n1,0\\n'")
    machine.add("nvidia-smi", f'for ((i = 0; i < {gpus}; i++)); do echo "GPU $i: H100"; done')
    result = machine.shell("run_study", MPIEXEC=str(machine.add("mpirun", launch)), **env)
    return result, [call for call in machine.calls("gemmscale") if "--scaling" in call]


@pytest.mark.parametrize(
    ("setting", "ranks", "options"),
    [
        ({}, "1 2 4", "--device host -n 1536 --type"),
        ({"gpus": 1}, "1 2 4", "--device cuda -n 8192 --share-gpu"),
        ({"gpus": 2}, "1 2", "--device cuda -n 8192 --type"),
        ({"gpus": 8}, "1 2 4 8", "--device cuda -n 8192 --type"),
        ({"gpus": 8, "CUDA_VISIBLE_DEVICES": "2,5,6"}, "1 2", "--device cuda"),
        ({"gpus": 8, "CUDA_VISIBLE_DEVICES": ""}, "1 2 4", "--device host"),
        ({"gpus": 8, "devices": "host"}, "1 2 4", "--device host"),
        ({"gpus": 8, "launch": "[[ $* != *'--device cuda'* ]]"}, "1 2 4", "--device host"),
    ],
)
def test_the_study_fits_the_machine(machine, setting, ranks, options):
    result, launches = study(machine, **setting)
    assert result.returncode == 0, result.stderr
    (launch,) = launches
    assert f"study --launcher local --ranks {ranks.replace(' ', ',')} " in launch
    assert options in launch
    assert result.stdout.endswith("/report/index.html\n")


def test_the_launcher_sees_no_allocation(machine):
    result, _ = study(machine, launch="env", SLURM_JOB_ID="7", SLURM_NODELIST="node[1-4]")
    assert "HYDRA_BOOTSTRAP=fork" in result.stdout
    assert "SLURM_" not in result.stdout


def test_a_failed_launch_ends_the_study_with_its_status(machine):
    result, launches = study(machine, launch="exit 3")
    assert (result.returncode, len(launches), result.stdout) == (3, 1, "")


@pytest.mark.parametrize(
    ("unshare", "site", "installs"), [("", None, 1), ("exit 1", None, 0), ("", "sbatch", 0)]
)
def test_slurm_is_installed_only_where_the_sandbox_can_run(machine, unshare, site, installs):
    machine.add_apt_as_root()
    machine.add("unshare", unshare)
    if site:
        machine.add(site)
    machine.shell("provide_slurm")
    assert sum("slurmctld" in call for call in machine.calls("apt-get")) == installs


def test_stages_go_on_after_a_failure(machine):
    result = machine.shell("stage first false; stage second true; stage third exit 77; summarise")
    assert result.returncode == 1
    rows = [line.split()[:2] for line in result.stdout.strip().splitlines()]
    assert rows == [["first", "FAILED"], ["second", "ok"], ["third", "skipped"]]


def test_shell_scripts_are_found_without_git(machine):
    machine.add("a job", folder=machine.root / "jobs")
    machine.add("foreign.sh", folder=machine.root / ".deps")
    (machine.root / "tool").write_text("#!/usr/bin/env python3\n# not sh\n")
    found = machine.shell("shell_scripts").stdout.strip("\0").split("\0")
    assert {path for path in found if "/scripts/" not in path} == {"./quickstart", "./jobs/a job"}
    assert "./scripts/common.sh" in found
