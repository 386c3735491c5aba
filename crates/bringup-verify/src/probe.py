"""Runs under torchrun in each pod of `bringup verify`. It only measures, and prints each result as a line of JSON.

Kubernetes and torchrun both expand dollar signs in a command's arguments, so this file must have none.
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

HEALTH = (
    "pci",
    "ecc_errors",
    "remapped_rows",
    "retired_pages",
    "clocks_event_reasons",
    "clocks_throttle_reasons",
    "fabric",
    "reset_status",
    "gpu_recovery_action",
)
LOAD_SECONDS = 3
MEASURE_SECONDS = 5
PATIENCE = timedelta(minutes=2)


def tell(**record: object) -> None:
    # One short write can't be torn by the other processes' output.
    os.write(1, f"\nbringup-verify {json.dumps(record, separators=(',', ':'))}\n".encode())


def tree(element: ElementTree.Element) -> object:
    if len(element) == 0:
        return (element.text or "").strip()
    return {child.tag: tree(child) for child in element if child.text != "N/A"}


def tell_devices() -> None:
    query = subprocess.run(["nvidia-smi", "-q", "-x"], capture_output=True, text=True, timeout=60, check=False)
    if query.returncode != 0:
        words = (query.stdout + query.stderr).strip()[-500:]
        raise RuntimeError(f"nvidia-smi exited with code {query.returncode}: {words}")
    for gpu in ElementTree.fromstring(query.stdout).findall("gpu"):
        tell(device={"id": gpu.get("id"), **{part.tag: tree(part) for part in gpu if part.tag in HEALTH}})


def rdma_ports() -> int:
    """Ethernet ports don't count, since such adapters have them whether or not the network is made for RDMA."""
    ports = Path("/sys/class/infiniband").glob("*/ports/*")
    return sum(
        "ACTIVE" in (p / "state").read_text() and "Ethernet" not in (p / "link_layer").read_text() for p in ports
    )


def multiply(torch: Any, device: Any, reads_devices: bool) -> None:
    """Such small whole numbers give exact products. The devices are read meanwhile, as only load shows throttling."""
    side = 256 if device.type == "cpu" else 4096
    torch.backends.cuda.matmul.allow_tf32 = True
    left, right = torch.randint(7, (2, side, side), dtype=torch.float64)
    expected = (left @ right.sum(1)).to(device)
    left, right = left.float().to(device), right.float().to(device)
    end = time.monotonic() + (0 if device.type == "cpu" else LOAD_SECONDS)
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(tell_devices if reads_devices else lambda: None)
        while True:
            if not torch.equal((left @ right).double().sum(1), expected):
                raise RuntimeError(f"{device} multiplied two matrices wrongly")
            if time.monotonic() > end and reading.done():
                break
        reading.result()


def all_reduce(torch: Any, device: Any, size: int) -> float:
    """The bus bandwidth in GB/s, as nccl-tests defines it."""
    group = torch.distributed
    group.init_process_group("gloo" if device.type == "cpu" else "nccl", timeout=PATIENCE)
    ranks = group.get_world_size()
    data = torch.full((size // 4,), group.get_rank() % 4 + 1.0, device=device)
    group.all_reduce(data)
    if not data.min().item() == data.max().item() == sum(rank % 4 + 1 for rank in range(ranks)):
        raise RuntimeError("the all-reduce gave a wrong sum")
    data.zero_()
    times: list[float] = []
    while len(times) < 3 or (len(times) < 200 and sum(times) < MEASURE_SECONDS):
        start = time.perf_counter()
        group.all_reduce(data)
        data[0].item()
        # All take the slowest one's time, so that all leave the loop together.
        took = torch.tensor(time.perf_counter() - start, device=device)
        group.all_reduce(took, op=group.ReduceOp.MAX)
        times.append(took.item())
    group.destroy_process_group()
    return float(size / statistics.median(times) * 2 * (ranks - 1) / ranks / 1e9)


def main(scope: str, hardware: str, size: str) -> None:
    local_rank = int(os.environ["LOCAL_RANK"])
    is_first = local_rank == 0
    # One process for each node is enough to show the transport.
    os.environ.setdefault("NCCL_DEBUG", "INFO" if is_first else "WARN")
    import torch

    if is_first:
        tell(started=True, rdmaPorts=rdma_ports())
    device = torch.device("cpu") if hardware == "cpu" else torch.device("cuda", local_rank)
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if scope == "node":
        multiply(torch, device, reads_devices=is_first and device.type == "cuda")
    bandwidth = all_reduce(torch, device, int(size)) if int(os.environ["WORLD_SIZE"]) > 1 else None
    if is_first:
        tell(bandwidth=bandwidth, done=True)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Exception as error:
        tell(error=f"{type(error).__name__}: {error}"[:1000])
        raise
