"""UNTESTED: Spack has never run this recipe. See docs/guides/install.md."""

from spack.package import conflicts, depends_on, extends, run_after, variant, version, when
from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage

PYTHON_PACKAGES = [
    "py-clustershell@1.9:",
    "py-h5py@3.8:",
    "py-jinja2@3:",
    "py-matplotlib@3.7:",
    "py-numpy@1.23:",
    "py-pandas@2:",
    "py-pylatexenc@2.10:",
]


class Gemmscale(CMakePackage, CudaPackage):
    """Scaling of matrix products and tensor contractions on GPU clusters."""

    version("develop")  # from a checkout, with `spack dev-build`

    variant("host", default=True, description="Build the host device, on a CBLAS")
    variant("analysis", default=True, description="Install report, export and compare")
    conflicts("~cuda~host", msg="one device is needed")

    depends_on("c", type="build")
    depends_on("cxx", type="build", when="+cuda")
    depends_on("cmake@3.20:", type="build")
    depends_on("mpi@3:")
    depends_on("hdf5@1.10.2:")
    depends_on("hwloc@2:")
    depends_on("iconv")
    depends_on("libyaml")
    depends_on("blas", when="+host")
    depends_on("cuda@12.2:", when="+cuda")
    depends_on("nccl@2.18:", when="+cuda")

    with when("+analysis"):
        extends("python@3.10:")
        depends_on("py-pip", type="build")
        depends_on("py-setuptools@64:", type="build")
        depends_on("py-wheel", type="build")
        for package in PYTHON_PACKAGES:
            depends_on(package, type=("build", "run"))

    def cmake_args(self):
        arguments = [
            self.define_from_variant("GEMMSCALE_CUDA", "cuda"),
            self.define_from_variant("GEMMSCALE_HOST", "host"),
        ]
        if self.spec.satisfies("+cuda") and not self.spec.satisfies("cuda_arch=none"):
            architectures = self.spec.variants["cuda_arch"].value
            arguments.append(self.define("CMAKE_CUDA_ARCHITECTURES", architectures))
        return arguments

    @run_after("install", when="+analysis")
    def install_analysis(self):
        offline = ["--no-deps", "--no-index", "--no-build-isolation"]
        archive = self.prefix.share.gemmscale.join("gemmscale-analysis.tar.gz")
        self.spec["python"].command(
            "-m", "pip", "install", *offline, "--prefix", self.prefix, archive
        )
