platforms:
  k3s:
    versionMarks: [+k3s]
    provides: [RuntimeClass/nvidia, RuntimeClass/nvidia-experimental, RuntimeClass/crun]
    apis:
      - {apiVersion: helm.cattle.io/v1, kinds: {HelmChart: helmcharts, HelmChartConfig: helmchartconfigs}}
