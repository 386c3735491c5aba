# What runs the jobs.
layers:
  - when: {with: [queues, slurm]}
    stack:
      vars: {"#": "The size of the cluster.", gpu_nodes: 2, gpus_per_node: 8}
  - when: {with: [queues, slurm], gpu: gb200}
    stack:
      vars: {gpus_per_node: 4}
  - when: {with: [queues, slurm], gpu: [l40s, l4, a10g, t4]}
    stack:
      vars: {gpus_per_node: 1}
  - when: {with: model-server}
    note: The model server downloads its model from Hugging Face, and takes one GPU.
    stack:
      vars: {model: Qwen/Qwen3-0.6B}

  - components:
      kueue:
        "#": Holds each job back until there is quota for all of it.
        namespace: kueue-system
        helm: {chart: kueue, repo: "oci://registry.k8s.io/kueue/charts", version: 0.19.2}
      queues:
        "#": "One queue for all GPUs. A job joins it with the label `kueue.x-k8s.io/queue-name: gpus`."
        namespace: training
        manifests: manifests/queues.yaml.j2
      trainer:
        "#": Kubeflow Trainer, with JobSet.
        namespace: kubeflow-system
        helm:
          chart: kubeflow-trainer
          repo: oci://ghcr.io/kubeflow/charts
          version: 2.3.0
          release: kubeflow-trainer
      training-runtime:
        "#": What a TrainJob runs. The chart would install it by a Job that needs root and the internet.
        manifests: manifests/training-runtime.yaml
      kuberay:
        "#": Runs Ray clusters, jobs and services.
        namespace: kuberay-system
        helm: {chart: kuberay-operator, repo: "https://ray-project.github.io/kuberay-helm", version: 1.7.0}
      model-server:
        "#": vLLM, with OpenAI's API and no login, at `model-server.inference:8000` within the cluster.
        namespace: inference
        manifests: manifests/model-server.yaml.j2
      leader-worker-set:
        "#": Serves a model that spans several nodes.
        namespace: lws-system
        helm: {chart: lws, repo: "oci://registry.k8s.io/lws/charts", version: 0.10.0, release: lws}
      slurm-operator-crds:
        namespace: slinky
        helm: {chart: slurm-operator-crds, repo: "oci://ghcr.io/slinkyproject/charts", version: 1.2.1}
      slurm-operator:
        "#": Slinky, which runs Slurm on Kubernetes.
        namespace: slinky
        helm: {chart: slurm-operator, repo: "oci://ghcr.io/slinkyproject/charts", version: 1.2.1}
      slurm:
        "#": A Slurm cluster, whose workers take whole GPU nodes.
        namespace: slurm
        helm:
          chart: slurm
          repo: oci://ghcr.io/slinkyproject/charts
          version: 1.2.1
          values:
            - configFiles: {gres.conf: "AutoDetect=nvidia"}
              partitions: {all: {enabled: true}}
              nodesets:
                gpu:
                  replicas: ${{ gpu_nodes }}
                  slurmd: {resources: {limits: {nvidia.com/gpu: "${{ gpus_per_node }}"}}}
                  extraConfMap: {Gres: ["gpu:${{ gpus_per_node }}"]}
      smoke-test:
        "#": Adds two vectors on one GPU. The install succeeds only if this does.
        namespace: smoke-test
        manifests: manifests/smoke-test.yaml
    files:
      manifests/queues.yaml.j2: |
        apiVersion: kueue.x-k8s.io/v1beta2
        kind: ResourceFlavor
        metadata:
          name: default
        ---
        apiVersion: kueue.x-k8s.io/v1beta2
        kind: ClusterQueue
        metadata:
          name: gpus
        spec:
          namespaceSelector: {}
          resourceGroups:
            # A job is admitted only if all that it requests is listed here. Only the GPUs are meant to be a limit.
            - coveredResources:
                [nvidia.com/gpu, cpu, memory, ephemeral-storage, hugepages-2Mi, rdma/shared, vpc.amazonaws.com/efa]
              flavors:
                - name: default
                  resources:
                    - name: nvidia.com/gpu
                      nominalQuota: {{ gpu_nodes * gpus_per_node }}
                    - {name: cpu, nominalQuota: 1M}
                    - {name: memory, nominalQuota: 1Pi}
                    - {name: ephemeral-storage, nominalQuota: 1Pi}
                    - {name: hugepages-2Mi, nominalQuota: 1Pi}
                    - {name: rdma/shared, nominalQuota: 1M}
                    - {name: vpc.amazonaws.com/efa, nominalQuota: 1M}
        ---
        apiVersion: kueue.x-k8s.io/v1beta2
        kind: LocalQueue
        metadata:
          name: gpus
        spec:
          clusterQueue: gpus
      manifests/training-runtime.yaml: |
        apiVersion: trainer.kubeflow.org/v1alpha1
        kind: ClusterTrainingRuntime
        metadata:
          name: torch-distributed
          labels: {trainer.kubeflow.org/framework: torch}
        spec:
          mlPolicy: {numNodes: 1, torch: {}}
          template:
            spec:
              replicatedJobs:
                - name: node
                  template:
                    metadata:
                      labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}
                    spec:
                      template:
                        spec:
                          tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
                          containers:
                            - name: node
                              image: pytorch/pytorch:2.13.0-cuda13.0-cudnn9-runtime
                              volumeMounts: [{name: shared-memory, mountPath: /dev/shm}]
                          volumes: [{name: shared-memory, emptyDir: {medium: Memory}}]
      manifests/model-server.yaml.j2: |
        apiVersion: apps/v1
        kind: Deployment
        metadata:
          name: model-server
        spec:
          # A new pod may find no free GPU beside the old one.
          strategy: {type: Recreate}
          progressDeadlineSeconds: 1800
          selector:
            matchLabels: {app: model-server}
          template:
            metadata:
              labels: {app: model-server}
            spec:
              containers:
                - name: vllm
                  image: vllm/vllm-openai:v0.27.1
                  args:
                    - {{ model }}
                  env:
                    - {name: HOME, value: /cache}
                    - {name: VLLM_NO_USAGE_STATS, value: "1"}
                  ports: [{name: http, containerPort: 8000}]
                  readinessProbe: {httpGet: {path: /health, port: http}}
                  resources:
                    limits: {nvidia.com/gpu: 1}
                  volumeMounts:
                    - {name: cache, mountPath: /cache}
                    - {name: shared-memory, mountPath: /dev/shm}
              volumes:
                - {name: cache, emptyDir: {}}
                - {name: shared-memory, emptyDir: {medium: Memory}}
        ---
        apiVersion: v1
        kind: Service
        metadata:
          name: model-server
        spec:
          selector: {app: model-server}
          ports: [{name: http, port: 8000}]
      manifests/smoke-test.yaml: |
        apiVersion: batch/v1
        kind: Job
        metadata:
          name: smoke-test
        spec:
          backoffLimit: 1
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: vector-add
                  image: nvcr.io/nvidia/k8s/cuda-sample:vectoradd-cuda12.5.0-ubuntu22.04
                  resources:
                    limits: {nvidia.com/gpu: 1}

  - when: {with: cert-manager}
    components:
      kueue: {helm: {values: [{enableCertManager: true}]}}
  - when: {with: monitoring}
    components:
      kueue: {helm: {values: [{enablePrometheus: true}]}}
  - when: {target: [generic, eks]}
    components:
      slurm:
        helm:
          values:
            - "#": This platform has no default StorageClass. Until you switch this on, a restart empties the queue.
              controller: {persistence: {enabled: false}}
  - when: {with: smoke-test}
    components:
      slurm: {needs: [smoke-test]}
      model-server: {needs: [smoke-test]}
