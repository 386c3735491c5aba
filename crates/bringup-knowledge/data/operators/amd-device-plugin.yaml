gpuMarks: [amd.com/gpu]
