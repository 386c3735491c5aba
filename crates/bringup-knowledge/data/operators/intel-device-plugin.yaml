gpuRequests: ["*gpu.intel.com/*"]
