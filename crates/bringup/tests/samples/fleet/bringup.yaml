version: 1
name: fleet
include: [shared.yaml]
environments:
  base: {vars: {size: 2}}
  west: {extends: base, target: gke, vars: {size: 3}}
