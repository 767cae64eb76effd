---
apiVersion: v1
kind: Pod
metadata: {name: agent, namespace: watchers}
spec:
  hostNetwork: true
  containers:
    - {name: main, image: "lab.invalid/busybox:1", imagePullPolicy: Never, args: [sleep, "86399"]}
