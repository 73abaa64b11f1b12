"""peer_dtensor.py N ITERATIONS STORE TYPE...: prints the median seconds of 2x2 DTensor products.

Start it with mpirun -np 4. The ranks share GPU 0 over NCCL, as `gemmscale --share-gpu` makes them.
A, B and C are all cut into 2D blocks, and an iteration costs its slowest rank's time.
"""

import os
import statistics
import sys

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor, Shard


def median_seconds(mesh, n, type_name, iterations):
    blocks = [Shard(0), Shard(1)]
    dtype = {"f64": torch.float64, "bf16": torch.bfloat16}[type_name]
    a, b = (
        DTensor.from_local(
            torch.empty(n // 2, n // 2, dtype=dtype, device="cuda").uniform_(-1, 1), mesh, blocks
        )
        for _ in "ab"
    )
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    seconds = []
    for _ in range(1 + iterations):
        dist.barrier()
        torch.cuda.synchronize()
        start.record()
        (a @ b).redistribute(mesh, blocks).to_local()[0, 0].clone()  # using it waits for it
        end.record()
        torch.cuda.synchronize()
        slowest = torch.tensor([start.elapsed_time(end) * 1e-3], device="cuda")
        dist.all_reduce(slowest, dist.ReduceOp.MAX)
        seconds.append(slowest.item())
    return statistics.median(seconds[1:])


def main():
    n, iterations, store = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
    rank = int(os.environ.get("OMPI_COMM_WORLD_RANK") or os.environ["PMI_RANK"])
    os.environ.update(NCCL_HOSTID=f"rank-{rank}", NCCL_SOCKET_IFNAME="lo", LOCAL_RANK="0")
    torch.cuda.set_device(0)
    dist.init_process_group("nccl", init_method=f"file://{store}", rank=rank, world_size=4)
    mesh = init_device_mesh("cuda", (2, 2))
    seconds = [median_seconds(mesh, n, type_name, iterations) for type_name in sys.argv[4:]]
    if rank == 0:
        print(*seconds)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
