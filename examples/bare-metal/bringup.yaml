# From a spreadsheet of servers to the GPU operator: OpenCHAMI boots the nodes, a playbook makes a cluster of them, and the
# chart goes into that cluster. `bringup apply --only nodes` stops after the first step.
version: 1
name: bare-metal
vars:
  token: {secret: {env: DEMO_ACCESS_TOKEN}}
  images: http://172.16.0.254:9000/boot-images
  metadata: http://172.16.0.254:8081/metadata-service

components:
  - name: nodes
    openchami:
      url: https://demo.openchami.cluster:8443
      token: ${{ token }}
      # ca: /etc/pki/ca-trust/source/anchors/openchami.pem
      mapping: pxe_mapping_file.csv
      subnet: 172.16.0.0/24
      bmcSubnet: 172.17.0.0/24
      groups:
        kube_control_plane_x86_64:
          kernel: ${{ images }}/control/vmlinuz
          initrd: ${{ images }}/control/initramfs.img
          params: root=live:${{ images }}/control/rootfs ip=dhcp ds=nocloud-net;s=${{ metadata }}/
          cloudInit: node.yaml
        kube_gpu_node_x86_64:
          kernel: ${{ images }}/gpu/vmlinuz
          initrd: ${{ images }}/gpu/initramfs.img
          params: root=live:${{ images }}/gpu/rootfs ip=dhcp ds=nocloud-net;s=${{ metadata }}/ iommu=pt
          cloudInit: node.yaml

  - name: kubernetes
    ansible: {playbook: kubernetes.yml, nodes: nodes, outputs: [config], kubeconfig: config}

  - name: gpu-operator
    namespace: gpu-operator
    helm:
      chart: gpu-operator
      repo: https://helm.ngc.nvidia.com/nvidia
      version: v25.10.1
      values:
        # The image has the driver.
        - driver: {enabled: false}
