kinds:
  NodeSet.slinky.slurm.net:
    scheduling: {pods: [spec.template.spec], nodes: gpu}
    images: &images [{path: spec.*.image}]
  Controller.slinky.slurm.net: &service
    scheduling: {pods: [spec.template.spec]}
    images: *images
  RestApi.slinky.slurm.net: *service
