# UNTESTED: this image has never been built. It is meant for Pyxis and Apptainer; see docs/guides/install.md.
#   docker build -f packaging/Dockerfile -t gemmscale .

# One of NVIDIA's `devel` images of Ubuntu, with a CUDA that the nodes' driver supports.
ARG BASE=nvidia/cuda:13.0.1-devel-ubuntu24.04
FROM ${BASE}

# NCCL loads libibverbs for InfiniBand and RoCE. EFA and Slingshot need the site's plugin as well.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        cmake git ibverbs-providers libhdf5-dev libhwloc-dev libopenblas-dev libopenmpi-dev \
        libyaml-dev make openmpi-bin python3-venv \
    && rm -rf /var/lib/apt/lists/*

# Not every such image has NCCL, and apt's newest may be for another CUDA.
RUN [ -e /usr/include/nccl.h ] || { apt-get update \
    && nccl=$(apt-cache madison libnccl2 | grep -om1 "[^ ]*+cuda${CUDA_VERSION%.*}") \
    && apt-get install -y --allow-change-held-packages "libnccl2=$nccl" "libnccl-dev=$nccl" \
    && rm -rf /var/lib/apt/lists/*; }

RUN --mount=type=bind,target=/source \
    cmake -S /source -B /tmp/build -DGEMMSCALE_CUDA=ON \
    && cmake --build /tmp/build --parallel "$(nproc)" \
    && cmake --install /tmp/build --prefix /usr/local \
    && rm -rf /tmp/build

RUN python3 -m venv /opt/gemmscale \
    && /opt/gemmscale/bin/pip install --no-cache-dir \
        /usr/local/share/gemmscale/gemmscale-analysis.tar.gz \
    && ln -s /opt/gemmscale/bin/gemmscale-analysis /usr/local/bin/

# srun and apptainer name the program themselves.
ENTRYPOINT []
CMD ["gemmscale", "--help"]
