---
extra_links:
  - description: How an apiserver reaches kubelets
    url: https://kubernetes.io/docs/concepts/architecture/control-plane-node-communication/
  - description: CoreDNS's plugin hosts
    url: https://coredns.io/plugins/hosts/
