# What the logs of NVIDIA's driver, its operands and NCCL say when they fail, and the kubelet's events about them.
logSignatures:
  no-driver-image:
    lines: ["nvidia/driver:*not found"]
    cause: there is no driver image of this version for the nodes' operating system, whose name ends the tag
    fix: choose a version that is published for this system, or install the driver on the nodes and set `driver.enabled=false`
  # It isn't final, since the same words follow when the package servers can't be reached.
  kernel-repository-unreachable:
    lines: [Failed to reach Ubuntu package repositories, Failed to download metadata for repo]
    cause: the driver's container can't reach its package repositories
    fix: give it a proxy in `driver.env` or a mirror in `driver.repoConfig`, or use a precompiled driver
  no-kernel-headers:
    lines: [Could not resolve Linux kernel version]
    cause: the package repositories have no headers for the node's kernel
    fix: upgrade the node's kernel, add a repository that has its headers with `driver.repoConfig`, or use a precompiled driver
    final: true
  driver-too-old-for-kernel:
    lines: [GPL-incompatible module nvidia*uses GPL-only symbol]
    cause: the driver is too old to be built for the node's kernel
    fix: raise `driver.version`
    final: true
  compiler-too-old:
    lines: ["error: unrecognized command*line option*-ftrivial-auto-var-init", "error: unrecognized command*line option*-mharden-sls"]
    cause: the image's compiler is older than the one that built the node's kernel
    fix: use a newer driver image or a precompiled driver, or the distribution's default kernel
    final: true
  secure-boot:
    lines: [Loading of unsigned module is rejected, not signed by a key that is trusted, "nvidia*Key was rejected by service", "modprobe*Key was rejected by service"]
    cause: Secure Boot refuses the driver's unsigned kernel module
    fix: switch Secure Boot off, or use a signed driver, such as a precompiled one or the node's own
    final: true
  gpu-held-by-another-driver:
    lines: [The NVIDIA probe routine was not called for, The Nouveau kernel driver is currently in use]
    cause: nouveau or another driver holds the GPU
    fix: blacklist nouveau in `/etc/modprobe.d`, rebuild the initramfs, and reboot the node
    final: true
  needs-open-module:
    lines: [requires use of the NVIDIA open kernel modules]
    cause: this GPU works only with the open kernel module
    fix: set `driver.kernelModuleType=open`
    final: true
  gpu-too-old:
    lines: [supported through the NVIDIA *Legacy drivers]
    cause: this branch of the driver no longer supports the GPU
    fix: set `driver.version` to the branch that the line names
    final: true
  gpu-unknown-to-driver:
    lines: [installed in this system is not supported by]
    cause: the driver doesn't support this GPU
    fix: raise `driver.version` for a new GPU, or set `driver.kernelModuleType=proprietary` for one older than Turing
    final: true
  driver-in-use:
    lines: ["Could not unload NVIDIA driver kernel modules, driver is in use"]
    cause: a process on the node still uses the old driver
    fix: drain the node's GPU workloads and stop host services that use the GPUs, or reboot it
  driver-library-mismatch:
    lines: [Driver/library version mismatch]
    cause: the kernel module that is loaded is not of the driver that is installed
    fix: reboot the node, and keep its package manager from upgrading the driver
  cdi-device-missing:
    lines: [unresolvable CDI devices]
    cause: the node's CDI file is missing, or lacks this device
    fix: restart the container toolkit's and the device plugin's pods on the node, and check that its runtime has CDI on
  cuda-too-new:
    lines: ["unsatisfied condition: cuda>=", CUDA driver version is insufficient for CUDA runtime version, The NVIDIA driver on your system is too old]
    cause: the image's CUDA is too new for the node's driver, or the container sees no driver
    fix: use an image with an older CUDA, or upgrade the driver
  devices-taken-away:
    lines: ["Failed to initialize NVML: Unknown Error"]
    cause: the container has lost its GPUs, as it does when systemd reloads
    fix: delete the pod, and switch CDI on to keep it from happening again
  fabric-manager-down:
    lines: [system not yet initialized]
    cause: Fabric Manager isn't running, which a machine with NVSwitches needs
    fix: start the Fabric Manager of the driver's own version on the node, and read its log
  fabric-manager-mismatch:
    lines: [driver interface version *match with driver version]
    cause: Fabric Manager's version is not the driver's
    fix: install the Fabric Manager of the driver's own version
    final: true
  gpu-off-the-bus:
    lines: [GPU has fallen off the bus, "NVRM: Xid (*): 79,"]
    cause: a GPU has fallen off the PCIe bus
    fix: power-cycle the node; if it happens again, have the GPU, its riser and its power supply checked
  # The other Xids come from an application's own bugs.
  hardware-xid:
    lines:
      - "NVRM: Xid (*): 48,"
      - "NVRM: Xid (*): 56,"
      - "NVRM: Xid (*): 57,"
      - "NVRM: Xid (*): 58,"
      - "NVRM: Xid (*): 62,"
      - "NVRM: Xid (*): 63,"
      - "NVRM: Xid (*): 64,"
      - "NVRM: Xid (*): 65,"
      - "NVRM: Xid (*): 69,"
      - "NVRM: Xid (*): 73,"
      - "NVRM: Xid (*): 74,"
      - "NVRM: Xid (*): 80,"
      - "NVRM: Xid (*): 81,"
      - "NVRM: Xid (*): 92,"
      - "NVRM: Xid (*): 95,"
      - "NVRM: Xid (*): 119,"
      - "NVRM: Xid (*): 120,"
    cause: a GPU has reported a hardware or firmware error
    fix: look the Xid's number up in NVIDIA's catalogue, and reset the GPU or reboot the node
  marked-unhealthy:
    lines: ["XidCriticalError: Xid=*marking device as unhealthy"]
    cause: the device plugin has withdrawn a GPU after an Xid error
    fix: reset the GPU or reboot the node, and then restart the device plugin
  inforom-corrupted:
    lines: [infoROM is corrupted]
    cause: a GPU's infoROM is corrupted, so `nvidia-smi` exits with code 14
    fix: have the vendor repair or replace the GPU
  peermem-mismatch:
    lines: ["could not insert 'nvidia_peermem': Invalid argument"]
    cause: "`nvidia-peermem` was built against other RDMA modules than those that are loaded"
    fix: install the OFED driver before the GPU driver, or set `driver.rdma.enabled=false` and use DMA-BUF
  pcie-acs:
    lines: ["Got completion*with error 4,", "Got completion*with status=4 ", "Got completion*IBV_WC_LOC_PROT_ERR"]
    cause: the adapter can't reach the GPU's memory, usually because PCIe ACS is on
    fix: switch ACS off where `lspci -vvv` shows `SrcValid+`, or in the BIOS
  rdma-unreachable:
    lines: ["Got completion*with error 12,", "Got completion*with status=12 ", "Got completion*IBV_WC_RETRY_EXC_ERR"]
    cause: the RDMA adapters of two nodes can't reach each other
    fix: check their links, and on RoCE the GID and the routes between the rails
  wrong-gid:
    lines: [Call to ibv_modify_qp failed]
    unless: [retrying]
    cause: an RDMA connection can't be set up, usually because of a wrong RoCE GID
    fix: leave `NCCL_IB_GID_INDEX` unset from NCCL 2.21 on, and check the adapters' addresses
  memlock:
    lines: [Call to ibv_reg_mr*failed with error Cannot allocate memory, Call to ibv_create_*failed with error Cannot allocate memory]
    cause: the container may not lock enough memory for RDMA
    fix: add the capability `IPC_LOCK` and run as root, or set `LimitMEMLOCK=infinity` for containerd
    final: true
  small-dev-shm:
    lines: [failed to extend /dev/shm/nccl-, "Error while creating shared memory segment /dev/shm/nccl-*No space left"]
    cause: "`/dev/shm` is too small for NCCL"
    fix: "mount an `emptyDir` with `medium: Memory` at `/dev/shm`"
    final: true
  no-socket-interface:
    lines: ["Bootstrap*no socket interface found"]
    cause: "`NCCL_SOCKET_IFNAME` matches none of the pod's interfaces"
    fix: set it to the pod's own interface, which is usually `eth0`
    final: true
  nvls-multicast:
    lines: [Failed to bind NVLink SHARP (NVLS) Multicast memory]
    cause: Fabric Manager or an NVSwitch is at fault
    fix: restart Fabric Manager and reset the GPUs; `NCCL_NVLS_ENABLE=0` gets a job past it, at a lower speed
  no-imex-channel:
    lines: [is available but not working on this system]
    cause: NVLink between nodes is there, and the pod has no IMEX channel
    fix: give the pods a ComputeDomain's claim, or set `NCCL_MNNVL_ENABLE=0`
