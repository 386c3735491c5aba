version: 1
name: nodes
components:
  - name: nodes
    openchami:
      url: http://127.0.0.1:1
      mapping: nodes.csv
      subnet: [10.0.0.0/24]
      groups:
        gpu: {kernel: /vmlinuz, params: "quiet ds=nocloud;s=/seed/", priority: 1, cloudInit: gpu.yaml}
