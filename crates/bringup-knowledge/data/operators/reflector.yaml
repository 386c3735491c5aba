copyMarks: [reflector.v1.k8s.emberstack.com/*]
