apiVersion: apps/v1
kind: Deployment
metadata:
  name: kueue
spec:
  selector:
    matchLabels: {app: kueue}
  template:
    metadata:
      labels: {app: kueue}
    spec:
      containers:
        - name: main
          image: example.com/kueue:v0.15.0
          volumeMounts:
            - {name: tls, mountPath: /tls}
      volumes:
        - name: tls
          secret: {secretName: kueue-tls}
---
apiVersion: v1
kind: Service
metadata:
  name: kueue
spec:
  selector: {app: kueue}
  ports:
    - {port: 443, targetPort: 9443}
