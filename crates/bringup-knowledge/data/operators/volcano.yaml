operators:
  volcano:
    images: [vc-controller-manager]
    groups: [batch.volcano.sh, scheduling.volcano.sh, bus.volcano.sh, flow.volcano.sh]

kinds:
  Job.batch.volcano.sh:
    ready:
      # Volcano suspends a job by aborting it, and can resume it.
      suspended: status.state.phase in ['Aborting', 'Aborted']
      troubled: status.state.phase == 'Restarting'
      failed: status.state.phase in ['Failed', 'Terminated']
      current: status.state.phase == 'Completed'
    operands: [Pod, PodGroup.scheduling.volcano.sh]
    # The webhook refuses it until its queue is open. The scheduler makes the queues `default` and `root` as it starts.
    refers: &queue
      - {kind: Queue.scheduling.volcano.sh, path: spec.queue, when: "!(spec.queue in ['default', 'root'])"}
      - kind: Queue.scheduling.volcano.sh
        name: default
        when: "!has(spec.queue) || spec.queue in ['', 'default']"
        optional: true
    scheduling: {pods: [spec.tasks.*.template.spec]}
  PodGroup.scheduling.volcano.sh:
    ready:
      # `Unschedulable` stays true after the pods have been placed.
      troubled: >-
        !(status.phase in ['Running', 'Completed'])
        && status.conditions.exists(c, c.type == 'Unschedulable' && c.status == 'True')
      current: status.phase in ['Running', 'Completed']
    refers: *queue
  Queue.scheduling.volcano.sh:
    ready:
      suspended: status.state in ['Closing', 'Closed']
      current: status.state == 'Open'
    refers:
      - {kind: Queue.scheduling.volcano.sh, path: spec.parent, when: "!(spec.parent in ['default', 'root'])"}
